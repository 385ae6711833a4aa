#!/bin/sh
# Finds or receives the thin, and starts the agent.
#
# The build folds this file into one line that any login shell passes on unchanged. So outside
# comments it has no single quote, backslash or exclamation mark, each comment is a line of its
# own, and each arm of a case fits on one line.

# Starts every line that is meant for the master, among whatever the login prints.
marker=$1
# From the options package: part of the directory name, the directory if it is set, and 1 to wipe.
tag=$2
chosen=$3
wipe=$4
# The SHA-256 of each agent that the master has.
agents=$5
# The whole options package, for the agent.
options=$6

set -f

say() {
	echo
	echo "$marker $*"
}

fail() {
	say error "$*"
	exit 1
}

# uid=0(root) gid=...
identity=$(id) || fail "the id command failed"
identity=${identity%% *}
identity=${identity#uid=}
uid=${identity%%"("*}
user=${identity#*"("}
user=${user%")"}
dir=${chosen:-/var/tmp/.${user}_${tag}_thin}
run=$dir/thinctl-run-$$-${marker##*-}

# Whether the directory is our own, no link, and closed to others. A chosen one may be readable.
is_private() {
	# shellcheck disable=SC2046
	set -- $(ls -ldn "$dir" 2>/dev/null)
	case $1:$3:$chosen in
	d???------*:"$uid":*) return 0 ;;
	d????-??-?*:"$uid":?*) return 0 ;;
	esac
	return 1
}

has_digest() {
	case $(sha256sum 2>/dev/null <"$1") in
	"$2 "*) return 0 ;;
	esac
	return 1
}

# For the moments before the janitor runs, and for when it was killed.
# shellcheck disable=SC2317 # the trap calls it
clean_up() {
	is_private || return 0
	rm -rf "$run"
	[ "$wipe" = 1 ] || return 0
	set +f
	rm -rf "$dir"/thinctl-thin-*
	top=$dir
	if [ -n "$chosen" ]; then
		top=$(cat "$dir/thinctl-made" 2>/dev/null) || return 0
		rm -f "$dir/thinctl-made"
	fi
	while rmdir "$dir" 2>/dev/null; do
		[ "$dir" = "$top" ] && break
		dir=${dir%/*}
	done
}

# Returns only if the agent could not be run, as when another session has just wiped it.
start() {
	"$1" "$marker" "$options" "$dir" "$run" ${2:+"$2"}
	status=$?
	case $status in
	0) trap - EXIT ;;
	126 | 127) return ;;
	esac
	exit "$status"
}

# A wipe removes a chosen directory only as far as it was made here.
make_dir() {
	[ -e "$dir" ] && return
	top=$dir
	until [ -e "${top%/*}/" ]; do
		top=${top%/*}
	done
	[ "$top" = "$dir" ] || mkdir -p "${dir%/*}"
	mkdir -m 700 "$dir" || return
	[ -z "$chosen" ] || echo "$top" >"$dir/thinctl-made"
}

trap clean_up EXIT
trap "exit 1" HUP INT PIPE TERM

for digest in $agents; do
	agent=$dir/thinctl-thin-$digest/agent
	if [ -x "$agent" ] && is_private && has_digest "$agent" "$digest"; then
		start "$agent"
	fi
done

# The wipe of another session may take the directory away between the two steps.
for _ in 1 2 3 4 5; do
	reason=$(make_dir 2>&1)
	is_private && reason=$(mkdir -m 700 "$run" 2>&1) && break
done
[ -d "$run" ] || fail "cannot use $dir: ${reason:-it is a link, or is not private to $user}"

formats=tar
for tool in gzip zstd; do
	command -v $tool >/dev/null && formats=$formats,$tool
done
command -v sha256sum >/dev/null || fail "there is no sha256sum to check the thin with"
say upload "$(uname -sm)" "$formats"

read -r format size digest agent_digest || exit 1
dd bs="$size" count=1 iflag=fullblock of="$run/upload" 2>/dev/null || fail "cannot write in $dir"
has_digest "$run/upload" "$digest" || fail "the thin did not arrive whole"
case $format in
tar) tar -xof "$run/upload" -C "$run" ;;
*) "$format" -dc <"$run/upload" | tar -xof - -C "$run" ;;
esac || fail "cannot unpack the thin in $dir"
start "$run/thin/agent" "$agent_digest"
fail "cannot run the agent in $dir; is that mounted noexec?"
