# shellcheck shell=sh disable=SC2034
# Goes in front of each script that a login runs.
#
# The build folds a script into one line that any login shell passes on unchanged. So outside
# comments it has no single quote or backslash, an exclamation mark only before a space, each
# comment is a line of its own, and each arm of a case fits on one line.

# Starts every line that is meant for the master, among whatever the login prints.
marker=$1
# The roster's set_path, with @ in place of $PATH, or nothing.
path=$2
# The master counts as gone after `count` silent intervals. An interval of 0 means no limit.
interval=$3
count=$4
shift 4
set -f
newline=$(echo && echo .)
newline=${newline%.}

# Prints a line for the master. It takes one write, so that a raw command's output cannot split it.
say() {
	printf %s "$newline$marker $*$newline"
}

fail() {
	say error "$*"
	exit 1
}

# shellcheck source=shim/require.sh
. ./require.sh

end_sleep() {
	woken=1
	[ -n "$sleeper" ] || return 0
	kill -9 "$sleeper"
	wait
	exit
} 2>/dev/null

# Sleeps in a background watchdog, which is needed since sh cannot read with a time limit. USR1 ends
# the watchdog, because a signal that its parent traps could be lost just after the fork.
watchdog_sleep() {
	trap end_sleep USR1
	sleep "$1" &
	sleeper=$!
	[ -z "$woken" ] || end_sleep
	wait "$sleeper"
	sleeper=
}

woken=
sleeper=

# After sudo to a service account, $SHELL may be one that runs nothing.
case $SHELL in
*/nologin | */false) SHELL=/bin/sh ;;
esac

case $path in
*@*) PATH=${path%%@*}$PATH${path#*@} ;;
?*) PATH=$path ;;
esac

[ "$interval" = 0 ] || require sleep
if [ -t 0 ]; then
	require stty
	stty raw -echo -iexten || fail "cannot set the terminal up"
fi
