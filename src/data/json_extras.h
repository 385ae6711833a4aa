/*
 * What Python's JSON has and Jansson refuses: integers beyond 64 bits, NaN and Infinity, and lone
 * surrogates, which stand for bytes that are not UTF-8. They pass Jansson inside strings, after a
 * random tag.
 */
#ifndef THINCTL_DATA_JSON_EXTRAS_H
#define THINCTL_DATA_JSON_EXTRAS_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* It keeps its lines. */
struct str json_extras_hide(struct arena *, struct str text, const char *tag);
/* What one of that text's strings stands for. */
struct value *json_extras_reveal(struct arena *, struct str string, const char *tag) NONNULL_RESULT;

#endif
