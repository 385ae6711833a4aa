/*
 * The text that a state's `contents` stands for: a scalar, or a list of lines. Master and agent
 * must agree on it, since the master renders it ahead of the state's turn.
 */
#ifndef THINCTL_DATA_CONTENTS_H
#define THINCTL_DATA_CONTENTS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

struct value *contents_text(
    struct arena *, struct value *contents, bool final_newline, struct err *);
/* Combines the values of one or more pillar keys, or grains, into a state's `contents`. */
struct value *contents_of_keys(struct arena *, const struct value *values) NONNULL_RESULT;

#endif
