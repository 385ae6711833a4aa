# shellcheck shell=sh disable=SC2034,SC2154
# Functions that make, check and remove a thin directory, $dir, and the run directory $run in it.
# They also need $chosen (the setting thin_dir, or nothing), $wipe and $login_uid. A function that
# fails says why in $reason.

require id ls mkdir chmod rm rmdir cat uname

# uid=0(root) gid=...
identity=$(LC_ALL=C id 2>/dev/null)
[ -n "$identity" ] || fail "the id command failed"
identity=${identity%% *}
identity=${identity#uid=}
uid=${identity%%"("*}
user=${identity#*"("}
user=${user%")"}
origin=$PWD
temp_dirs=/var/tmp:/tmp:$HOME:/dev/shm
inside=

# Whether nobody but root, this user and the one who logged in can change $1. A link is judged by
# its owner, and a group counts as others unless it is the owner's own.
is_safe() {
	reason="others can change $1"
	# shellcheck disable=SC2046
	set -- $(ls -ldn "$1" 2>/dev/null) d--------- 0 0 0
	case $3 in
	0 | "$uid" | "$login_uid") ;;
	*) return 1 ;;
	esac
	case $1 in
	l* | d????????[tT]* | d????-??-*) ;;
	d???????-? | d???????-?.) [ "$3" = "$4" ] ;;
	*) return 1 ;;
	esac
}

# Whether nobody else could put another directory in the place of $1.
has_safe_parents() {
	parent=${1%/*}
	[ -z "$chosen" ] && [ -k "$parent" ] && return
	while [ -n "$parent" ]; do
		is_safe "$parent" || return
		parent=${parent%/*}
	done
}

# Enters $dir if we own it, it is not a link and others have no access. $chosen may be readable.
# After that only relative names are used: another session's wipe may remove the directory, and
# then any user could create one with the same path.
enter() {
	inside=
	has_safe_parents "$dir" || return
	reason="it is a link, or is not private to $user"
	[ -L "$dir" ] && return 1
	cd -P "$dir" 2>/dev/null || return
	[ "$PWD" = "$dir" ] || has_safe_parents "$PWD" || return
	# shellcheck disable=SC2046
	set -- $(ls -ldn . 2>/dev/null)
	case $1:$3:$chosen in
	d???------*:"$uid":* | d????-??-?*:"$uid":?*) inside=1 ;;
	*) return 1 ;;
	esac
}

# Removes the files of the thin in $1 by their names. "rm -r" would go into a mount.
remove_thin() {
	[ -L "$1" ] && return
	rm -f "$1/agent" "$1/cksum" "$1/manifest" "$1/salt"
	rmdir "$1"
}

remove_cached_thins() {
	for name; do
		case ${#name}:${name#thinctl-thin-} in
		*:*[g-zG-Z._-]*) ;;
		77:*) remove_thin "$name" ;;
		esac
	done
}

# Cleans up if the shim ends before the janitor runs. A run with a journal is left to the agent.
leave() {
	[ -n "$inside" ] || return 0
	inside=
	if ! [ -e "$run/journal" ]; then
		remove_thin "$run/thin"
		rm -f "$run/probe" "$run/upload" "$run/engine"
		rmdir "$run"
	fi
	set +f
	[ "$wipe" = 0 ] || remove_cached_thins thinctl-thin-*
	set -- thinctl-[tr]*-*
	set -f
	[ -e "$1" ] && return
	top=$dir
	if [ -n "$chosen" ]; then
		top=$(cat thinctl-made) || return 0
		rm -f thinctl-made
	fi
	while rmdir "$dir"; do
		[ "$dir" = "$top" ] && break
		dir=${dir%/*}
	done
} 2>/dev/null

# With $chosen, the file thinctl-made records the topmost directory that was new, so that
# a wipe removes no parent that existed before.
make_dir() {
	[ -e "$dir" ] && return
	has_safe_parents "$dir" || return 0
	top=$dir
	until [ -e "${top%/*}/" ]; do
		top=${top%/*}
	done
	[ "$top" = "$dir" ] || [ -z "$chosen" ] || mkdir -p "${dir%/*}"
	mkdir -m 700 "$dir" || return
	[ -z "$chosen" ] || { enter && echo "$top" >thinctl-made; }
}

# The wipe of another session may take the directory away between the steps.
make_run_dir() {
	for _ in 1 2 3 4 5 6 7 8; do
		output=$(make_dir 2>&1)
		enter && output=$(mkdir "$run" 2>&1) && return
		reason=${output:-$reason}
	done
	return 1
}

can_execute() {
	reason=$({ echo "#! /bin/sh" >"$run/probe" && chmod 700 "$run/probe"; } 2>&1) || return
	reason="it is mounted noexec"
	"$run/probe" 2>/dev/null
}

give_up_dir() {
	# shellcheck disable=SC2086,SC2116 # into one line
	reasons="$reasons $dir: $(echo $reason);"
	leave
}
