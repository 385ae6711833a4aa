/*
 * The janitor cleans up on the target without being told to. It is the agent's parent, so ssh ends
 * only after it has. The agent registers each process group and temporary path with it before that
 * exists; when the agent ends in any way, or the master goes, it ends and removes what is left.
 */
#ifndef THINCTL_THIN_JANITOR_H
#define THINCTL_THIN_JANITOR_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/err.h"
#include "thin/agent.h"

/* Forks. Returns true in the agent; in the janitor returns false, with the exit status, when done.
 */
bool janitor_start(struct agent *, int *status, struct err *);

/* Without a call to work on, the agent ends by itself when the master goes, and is left to. */
void janitor_note_busy(const struct agent *, bool busy);

/* A path outside the run directory that must not outlive the session, and its release. */
int janitor_watch_path(const struct agent *, const char *path, struct err *);
void janitor_forget_path(const struct agent *, const char *path);

/*
 * A process group. One that is `delicate`, such as a package manager's, is given time to finish,
 * since killing it halfway damages the machine.
 */
void janitor_watch_group(const struct agent *, pid_t, bool delicate);
void janitor_forget_group(const struct agent *, pid_t);

#endif
