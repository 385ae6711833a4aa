/*
 * How the agent tells the janitor of each process and temporary path, before that exists. The same
 * records go into a journal, from which a later run cleans up if the janitor could not.
 */
#ifndef THINCTL_THIN_REGISTER_H
#define THINCTL_THIN_REGISTER_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/err.h"
#include "base/proc.h"
#include "thin/agent.h"

#define RECORD_MAX (PATH_MAX + 1)

/* The first byte of a record, which ends with a NUL. */
enum record {
	RECORD_BOOT = 'b', /* the kernel's boot_id; first in a journal */
	RECORD_PATH = 'p',
	RECORD_PROGRAM = 's', /* its process, its start and its grace in milliseconds */
	RECORD_FORGET = '-', /* a path or a process */
};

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
