#!/bin/sh
# Finds or receives the thin, and starts the agent.

# shellcheck source=shim/common.sh
. ./common.sh

# From the options package: part of the directory name, the directory if it is set, and 1 to wipe.
tag=$1
chosen=$2
wipe=$3
# The SHA-256 of each agent that the master has.
agents=$4
# The whole options package, for the agent.
options=$5
# After sudo, the user who logged in.
login_uid=${6:-0}

run=thinctl-run-$$-${marker##*-}-$wipe

# shellcheck source=shim/thin_dir.sh
. ./thin_dir.sh

IFS=:
# shellcheck disable=SC2086 # split at the colons
set -- $temp_dirs
unset IFS
[ -z "$chosen" ] || set -- "$chosen"

has_digest() {
	case $(sha256sum 2>/dev/null <"$1") in
	"$2 "*) return 0 ;;
	esac
	return 1
}

# Nobody else can write here, so a checksum is enough. cksum takes a tenth of sha256sum's time.
is_intact() {
	read -r sum <"${1%/*}/cksum" && [ "$sum" = "$(cksum <"$1") $2" ] && return
	has_digest "$1" "$2"
} 2>/dev/null

save_checksum() {
	[ "$wipe" = 1 ] && return
	sum=$(cksum <"$run/thin/agent") && echo "$sum $agent_digest" >"$run/thin/cksum"
} 2>/dev/null

stop_helpers() {
	[ -z "$reader" ] || kill -9 "$reader"
	[ -z "$watchdog" ] || kill -USR1 "$watchdog"
	wait
	reader=
	watchdog=
} 2>/dev/null

# With use_pty, sudo never exits while it has input that nobody reads.
# shellcheck disable=SC2317 # the trap calls it
drain_terminal() {
	[ -t 0 ] && stty min 0 time 5 && cat >/dev/null
} 2>/dev/null

# Returns only if the agent could not be run here, as when another session has just wiped it.
start() {
	agent=$1
	set -- "$marker" "$options" "$dir/$run" "$2" "$temp_dirs" "$origin"
	"$agent" serve "$@"
	status=$?
	case $status in
	0) trap - EXIT ;;
	3) inside="" status=0 ;;
	126 | 127) return 1 ;;
	*) "$agent" recover "$@" ;;
	esac
	exit "$status"
}

# Tells the master that the upload is making progress, or ends the shim if it has stalled.
watch_upload() {
	quiet=0
	while [ $quiet -lt "$count" ]; do
		watchdog_sleep "$interval"
		quiet=$((quiet + 1))
		before=$now
		now=$(ls -ln "$run/upload")
		[ "$now" = "$before" ] || [ -z "$before" ] || quiet=0
		say alive
	done
	kill $$
} 2>/dev/null

# receive SIZE COUNT
receive() {
	{ dd bs="$1" count="$2" iflag=fullblock <&3 >>"$run/upload" 2>/dev/null & } 3<&0
	reader=$!
	wait "$reader"
	status=$?
	reader=
	reason="it is full"
	return $status
}

upload() {
	if [ "$interval" -gt 0 ]; then
		watch_upload &
		watchdog=$!
	fi
	say upload "$formats"
	# Skip the rest of an earlier upload that did not fit on its disk.
	word=
	until [ "$word" = "$marker" ]; do
		read -r word format block blocks rest digest agent_digest offset size || exit 1
	done
	receive "$block" "$blocks" && receive "$rest" 1 || return
	stop_helpers
	has_digest "$run/upload" "$digest" || fail "the thin did not arrive whole"
	reason=$(unpack)
	[ -z "$reason" ]
}

# Cuts the agent out of the tarball, since minimal systems have no tar. It goes in blocks, so that
# it is written while the decompressor still works.
extract_agent() {
	mkdir "$run/thin" && true >"$run/thin/agent" && chmod 700 "$run/thin/agent" || return
	blocks=$(((size - 1) / block))
	dd bs="$offset" count=1 iflag=fullblock >/dev/null || return
	dd bs="$block" count="$blocks" iflag=fullblock >"$run/thin/agent" || return
	dd bs=$((size - blocks * block)) count=1 iflag=fullblock >>"$run/thin/agent"
}

# Prints the reason if it fails. The rest of the tarball is read, or the decompressor would fail.
unpack() {
	set -- "$format" -dc
	[ "$format" = tar ] && set -- cat
	{ "$@" <"$run/upload" || echo "$1 failed" >&4; } | {
		extract_agent || echo "it is full" >&4
		cat
	}
} 4>&1 >/dev/null 2>&1

# A signal's trap calls this itself: sudo sends two signals, and the second would end an EXIT trap.
# shellcheck disable=SC2317 # the traps call it
finish() {
	trap "" HUP INT PIPE TERM
	stop_helpers
	leave
	drain_terminal
}

reader=
watchdog=
trap finish EXIT
trap "finish; trap - EXIT; exit 1" HUP INT PIPE TERM

for temp_dir; do
	dir=${chosen:-$temp_dir/.${user}_${tag}_thin}
	for digest in $agents; do
		agent=thinctl-thin-$digest/agent
		[ -x "$dir/$agent" ] && enter && is_intact "$agent" "$digest" && start "./$agent"
	done
	inside=
done

say system "$(uname -sm)"
require sha256sum dd
formats=tar
for tool in gzip zstd; do
	command -v $tool >/dev/null && formats=$formats,$tool
done

mask=$(umask)
reasons=
for temp_dir; do
	dir=${chosen:-$temp_dir/.${user}_${tag}_thin}
	[ -n "$temp_dir" ] || continue
	umask 077
	if make_run_dir && can_execute && upload; then
		[ -z "$reasons" ] || say note "using $dir, after$reasons"
		save_checksum
		umask "$mask"
		start "$run/thin/agent" "$agent_digest"
		reason="the agent cannot run there"
	fi
	stop_helpers
	give_up_dir
done
fail "there is no usable directory for the thin:$reasons"
