/*
 * Runs a command in an image, so that nothing outside it changes. The helper is thinctl itself.
 * Its mounts and processes are in namespaces that end with the command, however the run ends, and
 * the command lacks the capabilities that reach the kernel, the clock and the network's settings.
 */
#ifndef THINCTL_FLEET_CONTAINER_CHROOT_H
#define THINCTL_FLEET_CONTAINER_CHROOT_H

#include <stdbool.h>

/* thinctl CHROOT_HELPER_OPTION DIR COMMAND... */
#define CHROOT_HELPER_OPTION "--enter-chroot"
/* What a login would give root. The master's own environment may hold secrets. */
#define ROOT_ENVIRONMENT \
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", \
	    "USER=root", "LOGNAME=root", "SHELL=/bin/sh"

bool chroot_is_helper(int argc, char **argv);
/* Exits with the command's status. */
_Noreturn void chroot_run_helper(char **argv);

#endif
