/* What the state.* functions share: their common arguments, and the start of compiling. */
#ifndef THINCTL_SLS_FUNCTIONS_STATE_OPTIONS_H
#define THINCTL_SLS_FUNCTIONS_STATE_OPTIONS_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"

struct run_options {
	struct value *test;
	struct value *pillar;
	const char *saltenv;
	const char *pillarenv;
	struct value *exclude;
	struct value *failhard;
	struct value *queue;
	struct value *concurrent;
	bool force;
};

/* These take effect before the login, as `test` does. */
#define QUEUE_HELP "wait for another state run on the host to end; with False, fail at once"
#define CONCURRENT_HELP "run even while another state run does"

extern const struct arg_spec state_options_spec[];

/* Applies the options, compiles the pillar, and makes `high` with the pillar's errors. */
void state_options_start(struct sls_call *, const struct run_options *, struct high *);
/* Adds an error if the host's own data asks for a dry run, and the command line does not. */
void state_options_check_dry_run(struct high *, const struct run_options *);

#endif
