#!/bin/sh
# The start of a bundle: finds a directory for this host's engine, and runs it there.
#
# The builder puts two things in front of it: $script, the size of the whole script, and $engines,
# a table with a row for each engine: the machine types that run it, its offset, its size, and its
# SHA-256 compressed and uncompressed.
script=${script:?}
engines=${engines:?}
set -f

fail() {
	echo "$bundle: $*" >&2
	exit 64
}

# shellcheck source=shim/require.sh
. ./require.sh

bundle=$0
require head tail sha256sum gzip
case $0 in
/*) file=$0 ;;
*) file=$PWD/$0 ;;
esac
chosen=
wipe=1
login_uid=0
tag=$({ echo "$$ $PPID"; date; head -c 32 /dev/urandom; } 2>/dev/null | sha256sum | head -c 16)
run=thinctl-run-$$-$tag-1

# shellcheck source=shim/thin_dir.sh
. ./thin_dir.sh

choose_engine() {
	system=$(uname -sm)
	# shellcheck disable=SC2086 # a table
	set -- $engines
	while [ $# -gt 0 ]; do
		offset=$2 size=$3 packed=$4 digest=$5
		case ${system%% *},$1, in
		Linux*,"${system#* }",*) return ;;
		esac
		others="$others ${1%%,*}"
		shift 5
	done
	fail "this machine is $system, and the bundle is only for Linux on$others"
}

packed_engine() {
	tail -c +$((script + offset + 1)) "$file" 2>/dev/null | head -c "$size"
}

unpack_engine() {
	reason="it is full"
	packed_engine | gzip -dc >"$run/engine" && chmod 700 "$run/engine"
} 2>/dev/null

# Cleans up after a signal. The EXIT trap cannot, since a second signal would cut it short.
# shellcheck disable=SC2317 # the traps call it
stop() {
	trap "" HUP INT TERM
	leave
	exit "$1"
}

others=
choose_engine
[ "$(packed_engine | sha256sum)" = "$packed  -" ] || fail "the bundle is damaged or cut short"

trap leave EXIT
trap "stop 129" HUP
trap "stop 130" INT
trap "stop 143" TERM
mask=$(umask)
reasons=
rest=$temp_dirs:
while [ -n "$rest" ]; do
	dir=${rest%%:*}/.${user}_${tag}_thin
	rest=${rest#*:}
	[ -n "${dir%/*}" ] || continue
	umask 077
	if make_run_dir && can_execute && unpack_engine; then
		umask "$mask"
		cd "$origin" 2>/dev/null || cd / || exit
		exec "$dir/$run/engine" bundle "$bundle" "$file" "$dir/$run" "$digest" "$@"
	fi
	give_up_dir
done
fail "there is no usable directory for the engine:$reasons"
