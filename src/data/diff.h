/* Differences between texts, as Python's difflib finds and prints them. */
#ifndef THINCTL_DATA_DIFF_H
#define THINCTL_DATA_DIFF_H

#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

/* Larger files are not compared line by line. */
#define DIFF_INPUT_MAX ((int64_t)(5 * MIB))

/* A unified diff, cut short if it is long, or a line that says why there is none. */
const char *diff_unified(struct arena *, struct str old, struct str new) NONNULL_RESULT;
/* A diff hides the lines of a private key. This makes them secrets for any other output too. */
void diff_note_private_keys(struct str text);

#endif
