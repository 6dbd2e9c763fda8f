# Bash completion for the tools of libresult. It asks each tool what it takes.
# shellcheck shell=bash

# Prints a line for each spelling of each option: the spelling, then the name of its argument.
_result_options() {
    "$1" --help 2>/dev/null | sed -nE '
        s/^  (-.), (--[a-z-]+)( [^ ]+)?.*/\1\3\n\2\3/p
        s/^      (--[a-z-]+)( [^ ]+)?.*/\1\2/p'
}

# A tool refuses an empty value with "--to takes a, b or c, not ''".
_result_choices() {
    "$1" "$2" '' 2>&1 </dev/null |
        sed -nE "s/.* takes (([^ ]+, )*[^ ]+) or ([^ ]+), not ''.*/\1 \3/p" | tr -d ,
}

# _result_offer WORDS: leaves the cursor behind a word that is only a beginning, such as label:KEY.
_result_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${1//:KEY/:}" -- "$cur")
    [[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace
}

# _result_value TOOL OPTION ARGUMENT
_result_value() {
    case ${1##*/}:$2:$3 in
    *:--analysis:*)
        _filedir xml
        _result_offer 'hotspots memory snapshot uarch'
        ;;
    rcollect:*:EVENT,...)
        local earlier=${cur%"${cur##*,}"}
        mapfile -t COMPREPLY < <(compgen -P "$earlier" \
            -W "$("$1" --list 2>/dev/null | awk 'NR > 1 { print $1 }')" -- "${cur##*,}")
        ;;
    rcollect:--process:*) _result_offer "$(grep -shx '[[:alnum:]_.-]*' /proc/[0-9]*/comm)" ;;
    *:PID | *:PID,...) _result_offer "$(cd /proc && echo [0-9]*)" ;;
    *:FILE | *:LIST) _filedir ;;
    *:DIR) _filedir -d ;;
    *) _result_offer "$(_result_choices "$1" "$2")" ;;
    esac
}

# shellcheck disable=SC2034  # _init_completion sets variables that we do not all use.
_result_tool() {
    local cur prev words cword split tool=$1
    _init_completion -s || return
    __expand_tilde_by_ref tool

    local -A arguments
    local option argument
    while read -r option argument; do
        arguments[$option]=$argument
    done < <(_result_options "$tool")

    # Where the first operand is. Unlike `words`, COMP_WORDS is split at = and : too.
    local at=1
    while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -?* ]]; do
        option=${COMP_WORDS[at++]}
        [[ $option != -- ]] || break
        [[ ! ${arguments[$option]-} || ${COMP_WORDS[at]} == = ]] || ((at++))
        while ((at <= COMP_CWORD)) && [[ ${COMP_WORDS[at]} == [=:] ]]; do
            ((at += 2))
        done
    done

    if [[ ${tool##*/} == rcollect && ($at -lt $COMP_CWORD || $at == "$COMP_CWORD" && $cur != -*) ]]
    then
        _command_offset "$at"
    elif [[ $prev && ${arguments[$prev]-} ]]; then
        _result_value "$tool" "$prev" "${arguments[$prev]}"
    elif [[ $cur == -* ]]; then
        _result_offer "$(printf '%s\n' "${!arguments[@]}" | grep -e '^--')"
    else
        _filedir
        [[ ${tool##*/} != rreport || $at != "$COMP_CWORD" ]] ||
            _result_offer "$("$tool" --help | sed -n '/^Views:/,/^$/s/^  \([a-z-]*\).*/\1/p')"
    fi
}

complete -F _result_tool rcollect rconvert rdiff rmerge rreport
