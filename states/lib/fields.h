/* The fields of a line in a system file, and checks that a value stays within its field. */
#ifndef THINCTL_STATES_LIB_FIELDS_H
#define THINCTL_STATES_LIB_FIELDS_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

/* The words that white space separates, as a list. */
struct value *fields_split(struct arena *, struct str line) NONNULL_RESULT;
/* A copy of `line` with `text` in place of `field`, which must be a slice of `line`. */
struct str fields_replace(struct arena *, struct str line, struct str field, const char *text);

/*
 * These keep a value from becoming a further line or field of a file, or an option of a program.
 * `what` names the value in the error, and a NULL `text` passes. A word is not empty, does not
 * start with a dash, and has neither white space nor any of the characters in `forbidden`.
 */
int fields_require_line(struct task *, const char *what, const char *text);
int fields_require_word(struct task *, const char *what, const char *text, const char *forbidden);

#endif
