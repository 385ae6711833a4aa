/* Reads one run from the database. */
#ifndef THINCTL_CLI_HISTORY_LOAD_H
#define THINCTL_CLI_HISTORY_LOAD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "cli/history/db.h"
#include "data/value.h"

/* Its row of `runs`. NULL if there is none, or if the database has failed. */
struct value *load_run(struct db *, struct arena *, int64_t run);
/*
 * A list of dicts, in the order of the steps and then of the hosts: `host`, `step`, `outcome`,
 * `step_name`, `changed`, `seconds` and `states`. The outcome is None for a host that has not
 * finished.
 */
struct value *load_results(struct db *, struct arena *, int64_t run) NONNULL_RESULT;
/* The same without an orchestration's steps, which the master's result holds too. */
struct value *load_own_results(struct db *, struct arena *, int64_t run) NONNULL_RESULT;
/* Adds `return` to one of those. If it has expired, this does what load_lasting() does. */
void load_return(struct db *, struct arena *, struct value *result);
/*
 * Adds `expired`, and as `return` what has lasted: the states that changed or failed, or the error.
 * That is None for a function that succeeded.
 */
void load_lasting(struct db *, struct arena *, struct value *result);
/* Whether a host with that outcome, which may be NULL, had work to do and did not succeed. */
bool load_is_failure(const char *outcome);

#endif
