# Completion for fish. thinctl works the candidates out itself, and fails where files are wanted.

function __thinctl_candidates
    set -l words (commandline -opc)
    set -l partial (commandline -ct)
    set -l program $words[1]
    set -e words[1]
    $program --complete $words "$partial" 2>/dev/null
    or __fish_complete_path "$partial"
end

complete -c thinctl -f -a '(__thinctl_candidates)'
