/* The ways in which one state went on different hosts: which is usual, and how the others differ.
 */
#ifndef THINCTL_CLI_OUTPUT_GROUPING_VARIANTS_H
#define THINCTL_CLI_OUTPUT_GROUPING_VARIANTS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/str.h"
#include "cli/output/grouping/groups.h"
#include "data/value.h"

/* Orders, marks and shortens the section's variants. `total` hosts could have had one. */
void variants_arrange(struct arena *, struct section *, size_t total);
/* Whether so many `hosts` are an exception beside the `usual` ones. */
bool variants_are_rare(size_t hosts, size_t usual, size_t total);
void variants_add_line(struct arena *, struct variant *, enum line_kind, struct str);
struct value *variants_line_set(struct arena *, const struct variant *);
/* Adds to the number under `key`. */
void variants_count(struct value *counts, const char *key, size_t more);

#endif
