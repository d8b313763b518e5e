# Completes ballast's commands, flags and fixed choices from its own help, and file names otherwise.
# shellcheck shell=bash
_ballast() {
    local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} words=()
    local before=${COMP_WORDS[COMP_CWORD - 1]} command=("${COMP_WORDS[1]}")
    [[ ${command[0]} == weigh ]] && command+=("${COMP_WORDS[2]:-}")

    if ((COMP_CWORD <= ${#command[@]})); then
        mapfile -t words < <("$program" --help 2>/dev/null |
            awk -v place="$COMP_CWORD" '/^Commands:/ { on = 1; next } !NF { on = 0 }
                on && (place == 1 || $1 == "weigh") && !seen[$place]++ { print $place }')
    elif [[ $word == -* ]]; then
        mapfile -t words < <("$program" "${command[@]}" --help 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
    elif [[ $before =~ ^--[a-z-]+$ ]]; then
        mapfile -t words < <("$program" "${command[@]}" --help 2>/dev/null |
            sed -nE "s/^      $before ([a-z0-9-]+(\|[a-z0-9-]+)+)( .*)?$/\1/p" | tr '|' '\n')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$word")
}
complete -o default -F _ballast ballast
