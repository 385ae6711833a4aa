/* One call of state.orchestrate: a state run on the master, some of whose states are steps. */
#ifndef THINCTL_SLS_ORCHESTRATE_ORCHESTRATION_H
#define THINCTL_SLS_ORCHESTRATE_ORCHESTRATION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/orchestrate/step.h"

/* The function that gives an earlier state's return value. */
#define RESULT_FUNCTION "orchestrate.result"

/* What the master keeps of each state. */
struct progress_of_state {
	struct step step;
	bool is_running;
	bool is_forecast; /* the dry run for a `prereq` */
	int64_t number; /* the fleet's, while it is running */
	struct value *outcomes; /* of its hosts; NULL if it has reached none */
	struct value *changes; /* which no_log has not hidden; NULL if it has not run */
	const struct value
	    *earlier; /* its entry in the run that is retried, if that still counts */
};

struct orchestration {
	struct sls_host *host;
	const char *default_env; /* of a step that names none */
	struct lows lows;
	struct progress_of_state *states;
};

/* check.c: a list of all that would keep a step from starting, also in nested orchestrations. */
struct value *orchestration_check(const struct orchestration *) NONNULL_RESULT;

/* functions.c: as sls_function_call(), but state.check accepts steps and adds that list. */
struct value *orchestration_call(
    struct sls_call *, const char *function, struct value *positional, struct value *keywords);

/* serve.c: starts the step that the agent names, or gives its report. None while it is running. */
struct value *orchestration_serve(
    void *orchestration, struct arena *, const struct value *question, struct err *);

/* resume.c: settles the states that need not run again after the run with these results. */
void orchestration_resume(struct orchestration *, const struct value *earlier);
/* Adds what a later run needs for that to the results. */
void orchestration_annotate(const struct orchestration *, struct value *results);
/* The answers of the hosts on which a step that failed had succeeded, as a dict. */
struct value *orchestration_earlier_hosts(
    struct arena *, const struct progress_of_state *) NONNULL_RESULT;

#endif
