/*
 * How the agent tells the janitor of each process and temporary path, before that exists. The same
 * records go into a journal, from which a later run cleans up if the janitor could not.
 */
#ifndef THINCTL_THIN_REGISTER_H
#define THINCTL_THIN_REGISTER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/err.h"
#include "base/proc.h"
#include "thin/agent.h"

/* A path outside the run directory that must not outlive the session, and its release. */
int janitor_watch_path(const struct agent *, const char *path, struct err *);
void janitor_forget_path(const struct agent *, const char *path);

/*
 * A program that is starting, with all that it goes on to start. If the run is cut short it gets
 * `grace` seconds to finish, during which the janitor reads its output. This allocates nothing.
 */
void janitor_watch_program(const struct agent *, const struct proc *, double grace);
void janitor_forget_program(const struct agent *, pid_t);

#endif
