/* Looks for passages, which are texts of one or more whole lines, in a file. */
#ifndef THINCTL_STATES_EDIT_PASSAGES_H
#define THINCTL_STATES_EDIT_PASSAGES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* Whether the file starts with exactly these lines, whatever they end in. */
bool passages_is_start(struct str file, struct str lines);
/*
 * For each item of a list, whether the file has it. With `exact`, only the indentation of the first
 * line may differ; otherwise all white space between the words may.
 */
const bool *passages_find(
    struct arena *, struct str file, const struct value *passages, bool exact) NONNULL_RESULT;

#endif
