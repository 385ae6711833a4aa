#!/bin/sh
# For -r: runs a shell command without the thin, and ends it if the master disconnects.

# shellcheck source=shim/common.sh
. ./common.sh

# Adds this script's descendants to $descendants, including those that called setsid or setpgid.
find_descendants() {
	set +f
	for _ in 1 2 3; do
		for file in /proc/[0-9]*/stat; do
			read -r stat <"$file" || continue
			# shellcheck disable=SC2086 # its number, state and parent
			set -- ${stat%% *} ${stat##*") "}
			case " $$ $descendants " in
			*" $1 "*) ;;
			*" $3 "*) descendants="$descendants $1" ;;
			esac
		done
	done
} 2>/dev/null

# Without /proc there is only the process group, which includes this script.
# shellcheck disable=SC2086 # a list of numbers
stop() {
	trap "" HUP PIPE TERM
	descendants=
	find_descendants
	kill -TERM $descendants 0
	sleep 1
	kill -KILL $descendants 0
} 2>/dev/null

start_watchdog() {
	[ "$interval" = 0 ] && return
	watchdog_sleep $((interval * count)) && kill $$ &
	watchdog=$!
}

stop_watchdog() {
	[ "$interval" = 0 ] && return
	kill -USR1 "$watchdog"
	wait "$watchdog"
} 2>/dev/null

# Marks the end on both streams, since a daemon that the command started may keep them open.
report() {
	[ -t 0 ] || say end >&2
	say exit "$1"
}

run() {
	"${SHELL:-/bin/sh}" -c "$(printf %b "$line")" </dev/null
	report $?
}

# Answers a heartbeat. If the runner was killed, it could not report its status, so this does.
answer_beat() {
	if kill -0 "$runner" 2>/dev/null; then
		say alive
	else
		wait "$runner" || report $?
	fi
}

[ -z "$1" ] || umask "$1"
trap stop HUP INT PIPE TERM
exec 3<&0
start_watchdog
say ready
while read -r word line; do
	stop_watchdog
	case $word in
	run) run <&3 3<&- & runner=$! ;;
	beat) answer_beat ;;
	done) exit ;;
	stop) stop ;;
	esac
	start_watchdog
done
stop
