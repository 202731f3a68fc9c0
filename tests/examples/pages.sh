# shellcheck shell=bash
# Takes code from the manual's pages, so that tests run what readers see.
# Source it after tests/support/shell.sh.

# page_blocks PAGE LANGUAGE FOLDER [HEADING]
# Writes each fenced block of that language, or only those under that heading, to
# FOLDER/LINE.LANGUAGE, and prints the files' names in the page's order.
page_blocks() {
    mkdir -p "$3"
    LANGUAGE=$2 FOLDER=$3 HEADING=${4:-} awk '
        fenced && /^ *```$/ { fenced = 0; close(file); next }
        fenced { if (file != "") print substr($0, indent) > file; next }
        /^#+ / { heading = $0; sub(/^#+ +/, "", heading) }
        /^ *```/ {
            fenced = 1
            indent = index($0, "`")
            file = ""
            if ($1 != "```" ENVIRON["LANGUAGE"]) next
            if (ENVIRON["HEADING"] != "" && ENVIRON["HEADING"] != heading) next
            file = ENVIRON["FOLDER"] "/" NR "." ENVIRON["LANGUAGE"]
            print file
        }' "$1"
}

# page_block PAGE LANGUAGE [HEADING [NUMBER]]: prints the first such block, or that one. It must exist.
page_block() {
    local files
    mapfile -t files < <(page_blocks "$1" "$2" "$(mktemp -d blocks.XXXXXX)" "${3:-}")
    ((${#files[@]} >= ${4:-1})) || fail "$1 has no $2 block ${4:-1}${3:+ under \"$3\"}"
    cat "${files[${4:-1} - 1]}"
}

# compile_example PROGRAM ARGUMENT...: builds against the shared library, with warnings fatal.
compile_example() {
    ${CC:-cc} -Wall -Wextra -Wconversion -Werror -g \
        ${SANITIZE:+"-fsanitize=$SANITIZE" -fno-sanitize-recover=all} -I"$ROOT/include" "${@:2}" \
        -L"$BUILD/lib" -lshmrl -Wl,-rpath,"$BUILD/lib" -o "$1"
}
