/*
 * The one way to start a program. Each child leads a session of its own, so that it gets no signals
 * from the terminal and its whole process group can be killed.
 */
#ifndef THINCTL_BASE_PROC_H
#define THINCTL_BASE_PROC_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"

#define PROC_OUTPUT_MAX (16 * MIB)

struct proc_identity {
	uid_t uid;
	gid_t gid;
	const gid_t *groups;
	size_t group_count;
};

/* The parent's ends of the child's standard streams: non-blocking, or -1. */
struct proc {
	pid_t pid;
	int in;
	int out;
	int err;
};

struct proc_spec {
	const char *const *argv; /* argv[0] is looked up in the PATH of `env` */
	const char *const *env; /* NULL to inherit the environment */
	const char *cwd;
	const struct proc_identity *identity;
	const mode_t *umask;
	bool merge_stderr; /* into stdout */
	bool discard_output;
	bool die_with_parent;
	/*
	 * Called first in the child, with the pid and the parent's descriptors. It must not
	 * allocate.
	 */
	void (*announce)(const void *context, const struct proc *);
	const void *announce_context;

	/* For proc_run() only. */
	struct str input;
	double timeout; /* seconds until the child and its descendants are killed; 0 for no limit */
	const struct sink *output; /* if set, gets stdout instead of the result's `out` */
	/* If set, it also gets each piece of both outputs, and at the end an empty one of each. */
	void (*watch)(void *context, pid_t, bool is_stderr, struct str);
	void *watch_context;
};

struct proc_result {
	pid_t pid;
	int status; /* the exit status, or minus the number of the signal that ended it */
	bool timed_out;
	bool truncated; /* a stream went past PROC_OUTPUT_MAX, and the rest was dropped */
	struct str out; /* both are NUL-terminated */
	struct str err;
};

/* A program that cannot be started is an error. */
int proc_start(const struct proc_spec *, struct proc *, struct err *);
/* Does not reap the child, so that the ID of its process group cannot be reused yet. */
bool proc_has_exited(pid_t, int *status);
/* Closes what is still open, waits, and returns the status as in `struct proc_result`. */
int proc_finish(struct proc *);

/*
 * Runs a program and waits for it. A status other than 0 is not an error. Returns when the program
 * exits, even if a process that it started still holds its output open. The caller must ignore
 * SIGPIPE. Calls pulse() while it waits.
 */
int proc_run(struct arena *, const struct proc_spec *, struct proc_result *, struct err *);

/* Decodes a status from waitpid(). */
int proc_status(int wait_status);
/* "exit status 3" or "signal 9 (Killed)". */
const char *proc_describe(struct arena *, int status);
/* Where `name` is found in `search_path`, or in PATH if that is NULL. NULL if nowhere. */
const char *proc_which(struct arena *, const char *name, const char *search_path);

/* Sets up a recursive, robust mutex in memory that forks of this process share. */
void proc_share_mutex(pthread_mutex_t *);

#endif
