/* Sending a host down, and logging in again once it is up in another boot. */
#ifndef THINCTL_FLEET_SESSION_NEXT_BOOT_H
#define THINCTL_FLEET_SESSION_NEXT_BOOT_H

#include "base/err.h"
#include "fleet/session/session.h"

/*
 * After session_wind_up(): has the janitor reboot the host. It fails only if the host has refused.
 * The janitor holds the run lock until the host goes down, or until next_boot_let_go().
 */
int next_boot_order(struct session *, struct err *);
void next_boot_let_go(struct session *);

/*
 * Opens the session once the host is up in another boot than `old`. The session is new, or has had
 * next_boot_order(). If `old` is NULL, it is the boot in which the host is up now, if any.
 */
int next_boot_log_in(struct session *, const char *old, double seconds, struct err *);

#endif
