/*
 * A run that may have to be rolled back has a watcher: a process outside the login, which shares
 * the janitor's locks and takes its place if it goes. A restart of sshd can end a whole login.
 */
#ifndef THINCTL_THIN_JANITOR_WATCHER_H
#define THINCTL_THIN_JANITOR_WATCHER_H

#include <stdbool.h>

#include "thin/agent.h"

/*
 * Call it with the run directory locked, and before becoming a subreaper. Returns a socket, or -1.
 * The watcher acts once every process that has that socket has ended.
 */
int watcher_start(const struct agent *);
/* Gives it the run lock's descriptor, which may be -1. Returns whether the watcher is there. */
bool watcher_share_lock(int watcher, int lock);
/* Tells it that it is not needed, and waits until it has gone. */
void watcher_dismiss(int *watcher);

/* Leaves the login's session, its standard streams and, for root under systemd, its cgroup. */
void watcher_leave_login(void);

#endif
