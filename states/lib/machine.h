/* What the modules of this family ask of the machine, and how they check what they are given. */
#ifndef THINCTL_STATES_LIB_MACHINE_H
#define THINCTL_STATES_LIB_MACHINE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

bool machine_is(const struct task *, const char *os_families);
/* A path that `config.option` has under `key`, or else `fallback`. */
const char *machine_configured_path(struct task *, const char *key, const char *fallback);
/* The path without links, or just normalized if it leads nowhere. */
const char *machine_real_path(struct arena *, const char *path) NONNULL_RESULT;

/*
 * These keep a value from becoming a further line or field of a file, or an option of a program.
 * `what` names it in the error, and NULL passes. A word is not empty, does not start with a dash,
 * and has neither white space nor any of the characters in `forbidden`.
 */
int require_line(struct task *, const char *what, const char *text);
int require_word(struct task *, const char *what, const char *text, const char *forbidden);

/* The words of a text, as a list. */
struct value *split_words(struct arena *, struct str) NONNULL_RESULT;
/* str() of each item, as a list. */
struct value *as_texts(struct arena *, const struct value *items) NONNULL_RESULT;

#endif
