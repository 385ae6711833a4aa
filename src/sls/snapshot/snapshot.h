/*
 * A snapshot describes a host's compiled states and the files that they use, so that two of them
 * can be compared. It is a dict from the keys of the states' results, in their order, to dicts of:
 *
 *	id, name, sls, module	as a result shows them
 *	arguments		by name, with the requisites and the function, without the order
 *	digests			one for each argument
 *	files			see files.h
 *	hides			"contents" for show_changes: False, and "all" for no_log
 */
#ifndef THINCTL_SLS_SNAPSHOT_SNAPSHOT_H
#define THINCTL_SLS_SNAPSHOT_SNAPSHOT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * For a run. `plan` is what plan_build() has made of the states. It has no side effect, so a
 * template that calls the host is described by its own text.
 */
struct value *snapshot_take(
    struct sls_host *, const struct lows *, const struct value *plan) NONNULL_RESULT;
/* In place of a run. Every template is rendered, in the order of the states. */
struct value *snapshot_render(struct sls_host *, const struct lows *) NONNULL_RESULT;
/*
 * A copy that may be stored, as JSON too. It has no secret and no text of a file, and without `key`
 * none of its digests can be tested against a guess.
 */
struct value *snapshot_seal(struct arena *, const struct value *, struct str key) NONNULL_RESULT;
/* Whether the value of a state's argument must not be shown. */
bool snapshot_hides(const struct value *state, const char *argument);

/*
 * The states that differ, as the results of a dry run; empty if there is none. If one snapshot is
 * sealed, both must be, with one key.
 */
struct value *snapshot_compare(
    struct arena *, const struct value *old, const struct value *new) NONNULL_RESULT;
/* What snapshot_compare() has found, as lines of text. */
const char *snapshot_explain(struct arena *, const struct value *differences) NONNULL_RESULT;

struct snapshot_side {
	const struct value *snapshot;
	bool is_partial; /* some SLS file did not compile, so a missing state proves nothing */
};

/*
 * Adds a result for every state of either side to the dict `results`: True if it is the same, None
 * if it differs, and False if one of its files fails or is not known.
 */
void snapshot_review(
    struct arena *, struct snapshot_side old, struct snapshot_side new, struct value *results);

#endif
