/*
 * Holds an orchestration's steps to the dry run that was approved. The orchestration itself is a
 * reviewed job (fleet/review/review.h), so each step is ordered three times: in the dry run that
 * is shown, in the dry run that must give the same, and in the real run.
 *
 * A step's preview is a dict of the hosts' `results` in the first of these, and of their
 * `evidence`, each by ID. A step that the dry run has not reached, such as one with onfail, has
 * none, and only the orchestration's own evidence holds it.
 */
#ifndef THINCTL_FLEET_ORCHESTRATE_PREVIEWS_H
#define THINCTL_FLEET_ORCHESTRATE_PREVIEWS_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/step.h"
#include "fleet/review/review.h"

struct previews {
	struct arena *arena;
	struct value *by_step;
	bool has_acted; /* the real run has begun */
};

/* Gives a new step its `preview`, and its job the terms that follow from the orchestration's. */
void previews_prepare(struct previews *, struct step *, const struct review_terms *);
/* For the second dry run: the result that stands for a host on which the first got nowhere. */
bool previews_recall_failure(const struct turn *, struct job_result *);
/* Keeps a result of the first dry run. Returns the one that the orchestration is to get. */
struct job_result previews_take(struct previews *, const struct turn *, struct job_result);

#endif
