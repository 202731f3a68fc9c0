# Turns public headers into the Markdown of man pages: one for each "/* ---- Title ---- */" section
# that declares a call, or for a whole header that has no sections. A page is written to
# folder/FIRST_CALL.md, and each call is printed beside its page's name.

function finish_page(    file, count, names, i) {
    count = split(calls, names, ", ")
    if (count > 0) {
        file = folder "/" names[1] ".md"
        print "# NAME\n\n" escaped(calls) " - " title "\n\n# SYNOPSIS\n" >file
        print "```\n#include <" header ">\n```\n" >file
        print "Build with `pkg-config --cflags --libs " package "`.\n\n# DESCRIPTION\n" body >file
        if (sectioned)
            print "# NOTES\n\n" preface >file
        print "\n# SEE ALSO\n\n**shmrl**(3), **shmrl-policy**(5)" >file
        close(file)
    }
    for (i = 1; i <= count; i++)
        print names[i], names[1]
    calls = body = ""
}

# Underscores and stars are literal, but inside `code` a backslash is too.
function escaped(text,    pieces, count, i, out) {
    count = split(text, pieces, "`")
    out = ""
    for (i = 1; i <= count; i++) {
        if (i % 2)
            gsub(/[_*<]/, "\\\\&", pieces[i])
        out = out (i > 1 ? "`" : "") pieces[i]
    }
    return out
}

# A comment stands above its declarations in a header, and below them in a man page.
function finish_paragraph() {
    if (code != "")
        body = body "\n```\n" code "```\n"
    if (code != "" && prose != "")
        gsub(/\n/, "\n> ", prose)
    body = body prose "\n\n"
    if (preface == "")
        preface = prose
    code = prose = ""
}

FNR == 1 {
    finish_paragraph()
    finish_page()
    header = FILENAME
    sub(/.*\//, "", header)
    title = "the interface of " escaped(header)
    package = header ~ /conformance/ ? "shmrl-conformance" : "shmrl"
    preface = ""
    sectioned = in_comment = in_braces = 0
}

/^\/\* ---- / {
    finish_paragraph()
    sectioned = 1
    finish_page()
    title = $0
    gsub(/^\/\* ---- | ----.*/, "", title)
    in_comment = $0 !~ /\*\/$/
    next
}

/^\/\*/ && code != "" { finish_paragraph() }
/^\/\*/ || in_comment {
    in_comment = $0 !~ /\*\/$/
    sub(/ ?\*\/$/, "")
    sub(/^(\/| )\* ?/, "")
    prose = prose "\n" ($0 ~ /^    / ? $0 : escaped($0))
    next
}

/^#(if|endif|include|pragma|define [A-Z_]*_H$)|^extern "C"|^}$/ { next }
/^$/ && !in_braces { finish_paragraph(); next }
/\{$/ { in_braces = 1 }
/^}/ { in_braces = 0 }

/^[a-z]/ && !/^typedef/ && match($0, /shmrl_[a-z0-9_]*\(/) {
    calls = calls (calls == "" ? "" : ", ") substr($0, RSTART, RLENGTH - 1)
}
{ code = code $0 "\n" }

END {
    finish_paragraph()
    finish_page()
}
