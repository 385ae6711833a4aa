/*
 * Holds one host's state run to what the operator has approved. A dry run leaves evidence: the
 * compiled states, their sources and the pending changes. Before the real run, a second dry run
 * must leave the same evidence, and the real run must then use those very states and files.
 */
#ifndef THINCTL_FLEET_REVIEW_REVIEW_H
#define THINCTL_FLEET_REVIEW_REVIEW_H

#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/host.h"

struct review_terms {
	struct str key; /* of SEAL_KEY_SIZE bytes; empty if the job is not reviewed */
	int64_t time; /* what templates take for the present, so that each run renders alike */
	/* By host ID, the evidence of the approved dry run. NULL while that is being made. */
	const struct value *approved;
	/* Approved steps have run since the dry run, so other changes may be pending by now. */
	bool follows_changes;
};

struct review;

struct review *review_new(
    struct arena *, const struct review_terms *, const char *id) NONNULL_RESULT;

/*
 * Follows the host's dry run. The next two functions take its results, while the host still exists.
 */
void review_watch(struct review *, struct sls_host *);
/* Marks what the results cannot foresee. Returns the sealed evidence, as a text. */
struct value *review_conclude(struct review *, struct value *results, struct err *);
/* Fails if the evidence is not what was approved. */
int review_check(struct review *, struct value *results, struct err *);

/* After review_check(), for the real run, which fails before its first state if it differs. */
void review_enforce(struct review *, struct sls_host *);
/* The differences for which the host was refused, which may not fit into an error; or NULL. */
const char *review_refusal(const struct review *);

#endif
