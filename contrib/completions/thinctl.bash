# shellcheck shell=bash
# Completion for bash. thinctl works the candidates out itself, and fails where files are wanted.

_thinctl() {
	local line=${COMP_LINE:0:COMP_POINT} words candidates
	# Not COMP_WORDS, which bash also splits at "=", ":" and "@".
	read -ra words <<<"$line"
	[[ $line != *" " ]] || words+=("")
	words=("${words[@]//[\'\"]/}")
	local last=${words[-1]}
	if candidates=$("$1" --complete "${words[@]:1}" 2>/dev/null); then
		mapfile -t COMPREPLY < <(printf %s "$candidates")
		# Readline replaces only what follows the last of those characters.
		COMPREPLY=("${COMPREPLY[@]#"${last%"$2"}"}")
	else
		compopt -o default
	fi
}

complete -F _thinctl thinctl
