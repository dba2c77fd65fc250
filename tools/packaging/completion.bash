# shellcheck shell=bash
# Completion for trackd and trackctl. Commands, options and choices are read from --help.

_trackd() {
    local current=$2 previous=$3 command=("$1") help words=
    if [[ ${1##*/} == trackctl ]] && ((COMP_CWORD > 1)); then
        command+=("${COMP_WORDS[1]}")
    fi
    help=$("${command[@]}" --help 2>/dev/null)
    if [[ $current == -* ]]; then
        words=$(sed -nE 's/^ +(-[a-zA-Z], )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
        words=$(sed -nE "s/^ +${previous}[ =]([a-z0-9-]+(\|[a-z0-9-]+)+).*/\1/p" <<<"$help" | tr '|' ' ')
    elif [[ ${1##*/} == trackctl ]] && ((COMP_CWORD == 1)); then
        words=$(sed -nE 's/^  ([a-z]+)  .*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _trackd trackd trackctl
