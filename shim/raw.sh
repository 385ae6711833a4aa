#!/bin/sh
# For -r: runs a shell command without the thin, and ends it if the master goes.

# shellcheck source=shim/common.sh
. ./common.sh

# The command is in this process group, and so is whatever it has started and not detached.
# shellcheck disable=SC2317 # the trap calls it
stop() {
	trap "" HUP PIPE TERM
	kill -TERM 0
	sleep 1
	kill -KILL 0
}

start_watchdog() {
	[ "$interval" = 0 ] && return
	nap $((interval * count)) && stop &
	watchdog=$!
}

stop_watchdog() {
	[ "$interval" = 0 ] && return
	kill -USR1 "$watchdog"
	wait "$watchdog"
} 2>/dev/null

run() {
	"${SHELL:-/bin/sh}" -c "$(printf %b "$line")"
	say exit $?
}

[ -z "$1" ] || umask "$1"
trap stop HUP INT PIPE TERM
start_watchdog
say ready
while read -r word line; do
	stop_watchdog
	case $word in
	run) run & ;;
	beat) say alive ;;
	done) exit ;;
	stop) stop ;;
	esac
	start_watchdog
done
stop
