/*
 * What each host last answered to mine.get, for --mine-stale. The data of the kind "mine" in
 * fleet/job/kept.h has `functions`, by name, and `targets`, by a digest of the target. Each of
 * their items has the `time` when it was answered, and the `answer`.
 */
#ifndef THINCTL_FLEET_POOL_LAST_ANSWERS_H
#define THINCTL_FLEET_POOL_LAST_ANSWERS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"

/* What has been learnt of a host in this run, and is not yet kept. */
struct value *last_answers_new(struct arena *);
/* `functions` is what mine_collect() gave. Errors and secrets only void the earlier answer. */
void last_answers_add_functions(struct arena *, struct value *news, const struct value *functions);
void last_answers_add_match(
    struct arena *, struct value *news, const struct target *, bool matches);
/* Lays the news over what is kept. A failure is only a warning. */
void last_answers_keep(const struct job *, const char *id, const struct value *news);

/*
 * Returns the answers to `names` as mine_collect() gave them, None if the host did not match, or
 * NULL if what is kept is too little or too old. `target` is NULL if the host is known to match.
 */
struct value *last_answers_find(struct arena *, const struct job *, const char *id,
    const struct target *, const struct value *names, struct err *);

#endif
