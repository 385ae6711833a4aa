/*
 * A proposal is a dry run on many hosts that waits to be approved. --confirm keeps it in memory,
 * and --save-plan in a file. docs/plans.md describes its members.
 */
#ifndef THINCTL_CLI_APPROVAL_PROPOSAL_H
#define THINCTL_CLI_APPROVAL_PROPOSAL_H

#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/review/review.h"

struct proposal {
	struct arena *arena;
	struct value *members;
	struct value *numbers; /* while it is made: by the digest of a state's result, its number */
};

struct proposal proposal_new(struct arena *);
/* Copies the result. A state's result that many hosts share is kept once. */
void proposal_add(struct proposal *, const char *id, struct job_result);
/*
 * Before it is saved. `command` is what description_of_command() gives. The hosts were added as
 * they finished, and `order` maps each ID to its place.
 */
void proposal_complete(struct proposal *, struct value *command, const struct value *order);

/* A dict whose keys are the IDs. */
const struct value *proposal_hosts(const struct proposal *) NONNULL_RESULT;
/* The result of one of those. It has evidence unless the dry run never got to the states. */
struct job_result proposal_result(struct arena *, const struct proposal *, const char *id);
/* The terms of the dry run that makes it. `key` is the master's. */
struct review_terms proposal_terms(const struct proposal *, struct str key);
/* For the terms of the real run: by ID, the evidence of the hosts that have some. */
struct value *proposal_evidence(const struct proposal *) NONNULL_RESULT;

/* Adds lines that say what command it is of, and from when. */
void proposal_add_heading(struct buf *, const struct proposal *);
/* Whoever approves it must see all of it, so nothing is to be cut. */
void proposal_set_style(const struct proposal *, struct output_style *);
/* Adds one host's result. */
void proposal_print_host(const struct proposal *, struct printout *, struct buf *, const char *id);

#endif
