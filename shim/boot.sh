#!/bin/sh
# For a login that waits for a reboot: prints the boot ID, process 1, and whether the system is up.

# shellcheck source=shim/common.sh
. ./common.sh

phase=up
[ -e /run/nologin ] || [ -e /run/openrc/rc.starting ] && phase=starting
# Where systemd answers, it knows better.
answer=$(systemctl is-system-running 2>/dev/null)
case $answer in
running | degraded) phase=up ;;
initializing | starting | stopping | maintenance) phase=$answer ;;
esac

say ready
for file in /proc/sys/kernel/random/boot_id /proc/1/stat; do
	line=
	{ read -r line <$file; } 2>/dev/null
	echo "$line"
done
echo "$phase"
say end
