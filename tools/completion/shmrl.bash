# Completes shmrl and shmrl-watchdog, from their own help and from the running rules.
# shellcheck shell=bash

# _shmrl_value HELP OPTION: prints how the help names that option's value, such as FILE.
_shmrl_value() {
    [[ $2 =~ ^-[a-z-]+$ ]] || return 0
    sed -En "/^ +(-., )?$2[, ]/s/^ +(-., )?--[a-z-]+ ([A-Z_]+) .*/\2/p" <<<"$1"
}

# _shmrl_names rule|plan|store PROGRAM: from the policy file on the line, or else from the segment.
_shmrl_names() {
    local ask=(rules ${segment:+"--segment=$segment"})
    [[ -z $policy ]] || ask=(check "--policy=${policy/#\~\//$HOME/}")
    "$2" "${ask[@]}" --json 2>/dev/null | grep -oE "\"$1\":\"[A-Za-z0-9._-]+\"" | cut -d '"' -f 4
}

# _shmrl_offer KIND PROGRAM
_shmrl_offer() {
    local choices=
    case $1 in
    FILE | EVENTS | ACCESS_LOG) _filedir && return ;;
    DIR) _filedir -d && return ;;
    OPTION) choices=$(sed -En 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help") ;;
    COMMAND) choices=$("$2" help | sed -En '/^Commands:/,/^$/s/^  ([a-z-]+).*/\1/p') ;;
    RULE | PLAN | STORE) choices=$(_shmrl_names "${1,,}" "$2") ;;
    NAME) choices=$(compgen -G '/dev/shm/shmrl.*' | sed -En 's|^/dev/shm/shmrl\.([A-Za-z0-9._-]+)$|\1|p') ;;
    esac
    [[ -z $choices ]] || mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

# _shmrl_operand HELP POSITION: prints how the usage line names that operand, counted from 0.
_shmrl_operand() {
    local names
    read -ra names < <(sed -En '/^Usage:/{s/^Usage: [a-z-]+( [a-z]+)?//; s/\[OPTION...\]//;
        s/[][]//g; s/ --?[a-z-]+ [A-Z_]+//g; p;}' <<<"$1")
    if (($2 < ${#names[@]})); then
        echo "${names[$2]%...}"
    elif [[ ${names[*]} == *... ]]; then
        echo "${names[-1]%...}"
    fi
}

_shmrl() {
    local cur prev words cword split help kind i segment='' policy='' command='' position=0 ended=''
    _init_completion -s -n : || return
    local program=${1/#\~\//$HOME/}
    help=$("$program" --help 2>/dev/null)

    # Options may stand anywhere, so the segment may be named after the cursor too.
    for ((i = 1; i < ${#words[@]}; i++)); do
        case ${words[i]} in
        -s | --segment) segment=${words[i + 1]-} ;;
        -p | --policy) policy=${words[i + 1]-} ;;
        --segment=*) segment=${words[i]#*=} ;;
        --policy=*) policy=${words[i]#*=} ;;
        esac
    done
    for ((i = 1; i < cword; i++)); do
        if [[ -z $ended && ${words[i]} == -- ]]; then
            ended=yes
        elif [[ -z $ended && ${words[i]} == -?* ]]; then
            [[ -z $(_shmrl_value "$help" "${words[i]}") ]] || i=$((i + 1))
        elif [[ -z $command ]]; then
            command=${words[i]}
            help=$("$program" --help -- "$command" 2>/dev/null)
        else
            position=$((position + 1))
        fi
    done

    [[ -n $ended ]] || kind=$(_shmrl_value "$help" "$prev")
    if [[ -z ${kind-} && -z $ended && $cur == -* ]]; then
        kind=OPTION
    elif [[ -z ${kind-} && $split != true ]]; then
        kind=$(_shmrl_operand "$help" "$position")
    fi
    _shmrl_offer "${kind-}" "$program"
}

complete -F _shmrl shmrl shmrl-watchdog
