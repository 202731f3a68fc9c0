#!/usr/bin/env bash
# No example in the manual goes unrun: each is in tests/examples/index, beside the test that runs it.
# Its links lead somewhere, too.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Prints "PAGE | HEADING | LANGUAGE | COUNT" for the examples of those pages. Blocks of plain text are
# output or pictures, and pages_test.sh finds whole policies by itself.
examples() {
    awk '
        fenced && /^ *```$/ {
            fenced = 0
            if (language !~ /^(text)?$/ && !is_policy) count[FILENAME " | " heading " | " language]++
            next
        }
        fenced { is_policy = is_policy || (language == "yaml" && substr($0, indent) ~ /^rules:/); next }
        /^#+ / { heading = $0; sub(/^#+ +/, "", heading) }
        /^ *```/ { fenced = 1; is_policy = 0; indent = index($0, "`"); language = substr($1, 4) }
        END { for (place in count) print place " | " count[place] }' "$@" | sort
}

rows() {
    grep -v '^\(#\|$\)' "$ROOT/tests/examples/index"
}

test_every_example_is_in_the_index() {
    cd "$ROOT"
    diff <(rows | sed 's/ | [^|]*$//' | sort) <(examples ./*.md docs/*.md | sed 's|^\./||' | sort) ||
        fail 'write a test that runs each example marked >, and add its row to tests/examples/index'
}

test_every_row_names_a_test_that_reads_its_page() {
    local row tests test
    while read -r row; do
        read -ra tests <<<"${row##* | }"
        for test in "${tests[@]}"; do
            [[ $test == .ci/run ]] ||
                grep -qF "${row%% | *}" "$ROOT/tests/${test%:*}" ||
                fail "$test does not read ${row%% | *}"
            [[ $test != *:* ]] || grep -q "^test_${test#*:}()" "$ROOT/tests/${test%:*}" ||
                fail "there is no test $test"
        done
    done < <(rows)
}

test_a_new_example_is_noticed() {
    printf '%s\n' '# One' '```sh' '# Two' '```' '```yaml' 'rules: {}' '```' '```text' '```' '## Three' \
        '```c' '```' '```c' '```' '```yaml' 'services:' '```' >page.md
    assert_equal "$(examples page.md)" $'page.md | One | sh | 1\npage.md | Three | c | 2\npage.md | Three | yaml | 1'
}

anchors() {
    sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_every_link_leads_somewhere() {
    local page link target checked=0
    for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
        while read -r link; do
            target=${page%/*}/${link%#*}
            [[ $link != '#'* ]] || target=$page
            [[ -e $target ]] || fail "$page links to $link, which is not there"
            [[ $link != *'#'* ]] || grep -qx -- "${link#*#}" <<<"$(anchors "$target")" ||
                fail "$page links to $link, which has no such heading"
            checked=$((checked + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' "$page" || true)
    done
    ((checked > 50)) || fail "found only $checked links"
}

test_the_readme_lists_every_page() {
    local page
    for page in "$ROOT"/docs/*.md; do
        grep -q "^|.*(docs/${page##*/})" "$ROOT/README.md" || fail "the README's table lacks $page"
    done
}

run_tests
