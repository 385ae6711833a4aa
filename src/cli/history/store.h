/*
 * Writes runs into the database, inside the caller's transaction. Storing something again changes
 * nothing, so work that was cut short is simply repeated.
 */
#ifndef THINCTL_CLI_HISTORY_STORE_H
#define THINCTL_CLI_HISTORY_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "cli/history/db.h"
#include "data/value.h"

/* Whether it is the description (description.h) of that run, with all that a repetition needs. */
bool store_is_description(const struct value *, int64_t run);
/* `run` is the time in its name. Each selected host gets a result without an outcome. */
void store_run(struct db *, int64_t run, const struct value *description);
/* Takes `roots`, `ended` and `status` from a dict that has any of them. */
void store_note(struct db *, int64_t run, const struct value *note);
/* Sets the time from which the run's age counts. */
void store_updated(struct db *, int64_t run, time_t);
/*
 * A dict of `host`, `outcome`, `changed`, `seconds` and `return`. It may have a `step`, and what
 * load.h adds to a result whose return has expired. Returns false if it is no such dict.
 */
bool store_result(struct db *, int64_t run, const struct value *result);

#endif
