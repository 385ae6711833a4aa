/* What the outputters `grouped` and `markdown` say alike, and how they shorten a long text. */
#ifndef THINCTL_CLI_OUTPUT_EXCERPT_H
#define THINCTL_CLI_OUTPUT_EXCERPT_H

#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"
#include "cli/output/grouping/groups.h"

/*
 * The variant with its head and its tail, `limit` lines together, and with up to as many of the
 * lines that set it apart in its section. A note stands for each gap. 0 is no limit.
 */
struct variant excerpt_of(
    struct arena *, const struct section *, const struct variant *, size_t limit);

/* "changed", "would change", and so on. */
const char *excerpt_verdict(enum verdict) NONNULL_RESULT;
/* "3 hosts", or for a rare variant "1 host differs" or "only 2 hosts". */
const char *excerpt_host_count(
    struct arena *, const struct section *, const struct variant *) NONNULL_RESULT;
/* How to read a variant that is not shown in full, or NULL. */
const char *excerpt_form(const struct section *, const struct variant *);
/* Such as "States on 30 hosts: 30 changed, 2970 unchanged". NULL if no states ran. */
const char *excerpt_totals(struct arena *, const struct groups *, struct sections);

#endif
