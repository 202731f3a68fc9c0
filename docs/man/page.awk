# Turns a page of the manual into the Markdown of a man page, for lowdown.
# Variables: name, summary, and optionally synopsis and part, the one "## " section to take.

BEGIN {
    print "# NAME\n\n" name " - " summary
    if (synopsis != "")
        print "\n# SYNOPSIS\n\n`" synopsis "`"
    print "\n# DESCRIPTION"
    taking = part == ""
    fenced = columns = 0
}

function without_links(text,    link, target) {
    while (match(text, /\[[^][]*\]\([^)]*\)/)) {
        link = target = substr(text, RSTART, RLENGTH)
        sub(/^\[/, "", link)
        sub(/\]\(.*/, "", link)
        sub(/.*\]\((\.\.\/)?/, "", target)
        sub(/(#.*)?\)$/, "", target)
        if (target != "" && target != link)
            link = link " (" target ")"
        text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
    }
    return text
}

function split_row(row, cells,    count, i) {
    gsub(/\\\|/, SUBSEP, row)
    count = split(row, cells, / *\| */) - 1
    for (i = 2; i <= count; i++)
        gsub(SUBSEP, "|", cells[i])
    return count
}

# Tables are too wide for a terminal, so a row becomes a term and its definition. Each cell gets its
# column's heading, but for a last one that just describes the term, which goes first.
function print_row(row,    cells, text, last, i) {
    split_row(row, cells)
    last = columns
    text = ""
    if (headings[last] == "" || headings[last] ~ /^(Meaning|Does)$/)
        text = cells[last--]
    for (i = 3; i <= last; i++) {
        if (cells[i] != "")
            text = text (text == "" ? "" : "  \n    ") headings[i] ": " cells[i]
    }
    print "\n" cells[2] "\n: " text
}

/^ *```/ { fenced = !fenced }
!fenced && /^## / && part != "" { taking = $0 == "## " part; next }
!taking { next }
fenced || /^ *```/ { print; next }

/^# / { next }
/^## / { print "# " toupper(substr($0, 4)); next }
/^###/ { print substr($0, 2); next }
/^\|[-:|]*$/ { next }
/^\|/ && !columns { columns = split_row($0, headings); next }
/^\|/ { print_row(without_links($0)); next }
{ columns = 0; print without_links($0) }

END {
    print "\n# SEE ALSO\n\n**shmrl**(1), **shmrl**(3), **shmrl-policy**(5), **shmrl-stores**(5),"
    print "**shmrl-watchdog**(8)\n"
    print "The whole manual, with the `.md` pages named here, is installed in `share/doc/shmrl`."
}
