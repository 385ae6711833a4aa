/* The state.* functions: from the command line's arguments to a run, or to what a run would be. */
#ifndef THINCTL_SLS_FUNCTIONS_STATE_H
#define THINCTL_SLS_FUNCTIONS_STATE_H

#include "sls/compile/high.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/plan/check.h"

extern const struct sls_function sls_state_functions[];

bool sls_function_is_orchestration(const char *name);
bool sls_function_runs_states(const char *name);
/* Whether it returns the results of states, or else a list of errors. */
bool sls_function_gives_results(const char *name);
/* Whether it is state.check, state.diff or state.render: a dry run whose result is masked. */
bool sls_function_is_preview(const char *name);
/* Renders the SLS files of a list, or of a text with commas. */
void sls_load_named(struct high *, struct value *mods);
/* The states of SLS files, or of the top file for NULL, as far as they compile. */
struct compiled sls_compile_leniently(
    struct sls_call *, struct value *mods, const struct run_options *);

#endif
