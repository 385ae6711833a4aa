/* The state runner: it runs the states of a plan in the order that their requisites say. */
#ifndef THINCTL_THIN_RUNNER_PLAN_H
#define THINCTL_THIN_RUNNER_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "wire/channel.h"

enum step_progress {
	STEP_WAITING,
	STEP_ACTIVE, /* its requisites are being run */
	STEP_PARALLEL,
	STEP_DONE,
};

/* The part of a state's result that other states' requisites depend on. */
struct outcome {
	enum state_result result;
	bool changed;
	bool skipped; /* by onchanges or onfail */
};

struct step {
	const struct value *entry;
	struct value *low;
	const char *function;
	const char *id;
	const char *name;
	const char *saltenv;
	const struct state_def *def; /* NULL if there is no such function */

	enum step_progress progress;
	const struct step *needed_by; /* while it is active */
	struct outcome outcome;
	struct value *managed; /* the paths that it has noted with state_note_managed() */
	const struct value *arguments; /* with slots filled in; NULL until its function has run */
	bool has_listened;
	bool is_outdated; /* a file that the master read for its entry has changed since */
	bool has_unchecked_inputs; /* only the master can tell whether one has */
	size_t search_number; /* of the latest search through the requisites that came by it */
	/* The dry run that a `prereq` asked for. */
	enum step_progress forecast_progress;
	struct outcome forecast;

	/* If an earlier step has worked ahead for it; see neighbours.h. */
	struct value *note;
	bool is_announced;
	bool must_report;

	/* While it runs in parallel. */
	pid_t pid;
	struct channel from_child;
	int64_t run_number;
};

/* What the states that a dry run has found pending would change. */
struct pending {
	bool any;
	bool beyond_paths; /* such as packages or accounts, or whatever a command does */
	bool facts; /* grains or pillar */
	struct value
	    *paths; /* each with True, or False for a folder that is only made on the way */
};

struct plan {
	struct task *task;
	struct step *steps;
	size_t len;
	const char *only; /* the ID that state.sls_id runs, or NULL */
	const struct value *aggregate; /* the setting state_aggregate, or NULL */
	bool failhard;
	bool stopped; /* by failhard, or by the master */
	bool interrupted; /* a state was left out because the master said to stop */
	bool has_failed; /* some state has */
	bool has_failed_hard; /* unlike `stopped`, it holds while the listeners run */
	bool is_listening; /* the states are over, and the listeners have their turn */

	/* See reboot.h. */
	bool outlasts_reboots;
	bool is_suspended;
	struct value *reboot; /* the request, once a state has made one */
	struct step *final; /* that of --reboot-if-needed, which follows the listeners; or NULL */

	struct pending pending;
	/* What the master says of each step's inputs; NULL until it has been asked. */
	const struct value *inputs;
	size_t search_count;

	size_t prefetched; /* the sources of the steps before this one were considered for
			      prefetching */
	size_t parallel_count; /* how many steps are running in parallel */
	size_t parallel_max; /* the setting state_max_parallel; 0 for none */
	int64_t next_run_number;
	int64_t report_count;
	struct value *results; /* for Python's __running__; empty if nothing reads it */
	struct value **consumers; /* file.accumulated: a list for each step; NULL until needed */
};

enum invocation {
	INVOKE_PLAIN,
	INVOKE_WATCH, /* a watched state has changed */
	INVOKE_LISTENER, /* only the watch function */
	INVOKE_CHECK, /* only `check_cmd` and the reloads, after the state's reboot */
	INVOKE_FORECAST,
	INVOKE_INQUIRY, /* a dry run of the function alone, to learn which paths it manages */
};

/* plan.c: runs the plan, and returns how many results were sent. */
struct value *plan_run(struct task *, const struct value *plan);
/* Whether a step may start. If so, the master is told, since its outcome might never arrive. */
bool plan_begin(struct plan *, const struct step *);
/* Whether the run stops if the step fails. */
bool plan_fails_hard(const struct plan *, const struct step *);
/* Sends a result to the master, and returns what other states need of it. */
struct outcome plan_report(
    struct plan *, const struct step *, struct value *report, int64_t run_number);

/* Waits for every step that runs in parallel, and reports it. */
void plan_finish_parallel(struct plan *);

/* order.c: runs a step, after whatever it needs. */
void order_run(struct plan *, struct step *, const struct step *needed_by);
/*
 * Whether its requisites are done and let it run. Those that it only requires may instead be in
 * `assumed`, a set of numbers or NULL.
 */
bool order_is_sure_to_run(const struct plan *, const struct step *, const struct value *assumed);
/* The numbers of the steps in one kind of requisite. */
const struct value *order_requisites(const struct step *, const char *kind) NONNULL_RESULT;

/* invoke.c: runs a step's own function, with its conditions and retries. Returns its report. */
struct value *invoke_step(
    struct plan *, const struct step *, enum invocation, struct arena *) NONNULL_RESULT;
struct value *invoke_report(struct arena *, enum state_result, const char *comment) NONNULL_RESULT;
struct outcome invoke_outcome(const struct value *report);
/* Sleeps within a state. Returns false, and early, if the master has said to stop. */
bool invoke_pause(const struct state *, double seconds);

/*
 * inputs.c: sets `is_outdated` if an earlier state has changed one of the step's sources, templates
 * or imports. In a detached job, that is an error.
 */
int inputs_check(struct state *, struct step *);
/* Asks for the inputs of a plan that is about to be detached, and stores them in it. */
int inputs_take_along(struct task *, struct value *plan);

/* conditions.c. Returns 1 if onlyif, unless or creates says to skip the state, 0 if not, or -1. */
int conditions_skip(struct state *);
/* Lets `check_cmd` decide the result. */
int conditions_check_result(struct state *);

/* slots.c: replaces each "__slot__:salt:..." in the state's arguments by its value. */
int slots_fill(struct state *);
/* The same in one value. Returns `v` itself if it has no slots. */
struct value *slots_in(struct task *, struct value *v);

/* undo_scope.c: around a state's attempts. */
void undo_scope_begin(struct state *, const struct step *, enum invocation);
void undo_scope_end(struct state *, const struct step *);

/* parallel.c */
int parallel_start(struct plan *, struct step *, enum invocation, struct err *);
/* Waits for the step, and reports it. */
void parallel_finish(struct plan *, struct step *);

#endif
