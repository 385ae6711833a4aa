/* The agent: one process on the host that serves the master's calls until the session ends. */
#ifndef THINCTL_THIN_AGENT_H
#define THINCTL_THIN_AGENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "wire/channel.h"
#include "wire/options.h"

/* Memory that the agent shares with its janitor. */
struct agent_flags {
	atomic_bool stopping; /* the master wants nothing new started */
	atomic_bool rollback_is_due; /* a dry run has found an abandoned run, and left it */
	atomic_bool pre_flight_done; /* the pre-flight script has succeeded */
	atomic_bool reboot_is_due; /* the agent's last answer has asked for one */
	char reboot_message[512];
};

struct agent {
	struct arena *arena; /* lives as long as the session */
	struct channel channel;
	struct options options;
	const char *run_dir; /* this session's own, in the thin directory */
	const char *thin; /* the folder that this program is in */
	const char *run_tag; /* makes its temporary names differ from other sessions' */
	bool uploaded; /* this session had to upload the thin */
	bool is_fork; /* this process runs one state that has `parallel: True` */
	bool is_detached; /* a detached job: it has no master, and reports to a file */
	int janitor; /* the socket to the janitor */
	int journal;
	struct agent_flags *shared;
	struct value *grains;
	/* What back ends want to remember between states, by a name of their own; in `arena`. */
	struct value *memory;
	/* What gate_remember() keeps, in an arena of its own; both are NULL if there is nothing. */
	struct value *readings;
	struct arena *readings_arena;
	size_t unwaited; /* parallel states and `bg` commands that may be changing the host now */
	/* While a plan runs: the master's descriptions of its sources, by "ENV|URL". */
	const struct value *files;
	/* The values of the settings that master_setting() has looked up. */
	struct value *settings;
	/* Contents that were fetched before their state's turn, by digest. */
	struct value *kept;
	struct arena *kept_arena;
	/* Grains or pillar have changed since the master rendered the plan's templates. */
	bool prepared_outdated;
	/* A state has passed the gate, so the host may not be as it was when the plan was made. */
	bool has_changed_host;
	int64_t
	    template_calls; /* how many functions the master has called in the middle of a state */
	int64_t facts_version; /* grows whenever the master's grains or pillar are reloaded */
	struct value *reboot; /* what the running state or function asks for: see runner/reboot.h */
	struct agent_python *python; /* NULL for a tree without Python */
	struct link_lock *lock; /* lets parallel states take turns on the connection */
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
	double program_timeout; /* for programs that have none of their own; 0 for no limit */
	struct undoable *undo; /* see undoable.h; NULL unless a state's changes are journalled */
	bool is_covered; /* what passes the gate is in the undo journal, or need not be */
	bool from_command_line;
	bool gate_open; /* see gate.h */
	/* What the running function's signature allows; see master_permit(). */
	bool may_ask_master;
	const char *settings;
	int retcode; /* a function that returns a value but has failed sets it */
};

/* Greets the master and serves it. Returns the exit status. */
int agent_serve(struct agent *);
/* Answers one call. Returns 1 if it failed, 0 if not, or -1 if the connection is lost. */
int agent_answer(struct agent *, struct arena *, struct value *call, struct err *);

#endif
