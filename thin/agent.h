/* The agent: one process on the target that serves the master's calls until the session ends. */
#ifndef THINCTL_THIN_AGENT_H
#define THINCTL_THIN_AGENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "wire/channel.h"
#include "wire/options.h"

/* Memory that the agent shares with its janitor. */
struct agent_flags {
	atomic_bool stopping; /* the master wants nothing new started */
	atomic_bool flown; /* the pre-flight script has succeeded */
};

struct agent {
	struct arena *arena; /* lives as long as the session */
	struct channel channel;
	struct options options;
	const char *run_dir; /* this session's own, in the thin directory */
	const char *run_tag; /* what sets its temporary names apart */
	bool uploaded; /* the thin was not there before */
	bool is_fork; /* it runs one state, in parallel */
	bool is_detached; /* a file stands in for the master */
	int janitor; /* the socket to it */
	int journal;
	struct agent_flags *shared;
	struct value *grains;
	/* What back ends want to remember between states, by a name of their own; in `arena`. */
	struct value *memory;
	/*
	 * While a plan runs: what the master has said of its files, and contents that came early.
	 */
	const struct value *files;
	struct value *kept;
	struct arena *kept_arena;
	bool prepared_void; /* what the master rendered ahead is out of date */
	struct link_lock *lock;
};

/* What an execution function, a state or a back end works with. Its memory ends with the task. */
struct task {
	struct arena *arena;
	struct err *err;
	struct agent *agent;
	const char *saltenv;
	const char *runas; /* a state's `runas`: the user for commands that name none */
	const double *stop_grace; /* a state's own, or NULL */
	struct value *managed; /* a set of paths, see state_note_managed(); NULL outside a plan */
	bool from_command_line;
	bool gate_open; /* see gate.h */
	int retcode; /* a function that returns a value but has failed sets it */
};

/* Greets the master and serves it. Returns the exit status. */
int agent_serve(struct agent *);
/* Answers one call. Returns 1 if it failed, 0 if not, or -1 if the connection is lost. */
int agent_answer(struct agent *, struct arena *, struct value *call, struct err *);

#endif
