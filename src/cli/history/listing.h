/* What a query has found: as text for people, as data, and as rows. */
#ifndef THINCTL_CLI_HISTORY_LISTING_H
#define THINCTL_CLI_HISTORY_LISTING_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "cli/history/query.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "data/value.h"

/* A few lines for each run. With a state's glob, they hold the changes themselves. */
void listing_add_text(struct buf *, const struct output_style *, const struct query *);
/* When, who, what and from which commits, for a run of that name and origin (query.h). */
void listing_add_heading(
    struct buf *, const struct output_style *, const char *id, const struct value *origin);

/* A dict of what is known of the run, but its ID. */
struct value *listing_data(struct arena *, const struct past_run *) NONNULL_RESULT;
/* A row for each of a host's changes, or one if it had none. */
void listing_add_rows(struct printout *, struct buf *, const struct past_run *);

/* "changed", "would change", "failed" or "rolled back", for one of a run's `changes`. */
const char *listing_verdict(const struct value *change) NONNULL_RESULT;
/* Why it failed, or a state's comment. */
struct str listing_comment(struct arena *, const struct value *change);
/* A list of an orchestration's steps, in the order in which they began. */
struct value *listing_steps(struct arena *, const struct past_run *) NONNULL_RESULT;

#endif
