/*
 * Joins texts, for `~` and `+` and for what a template, macro or block writes.
 *
 * A long result is *open*: it has spare room around its bytes, and the next join that it is part
 * of writes into that room instead of copying it. So a text that grows in a loop takes linear time.
 * The older text keeps its bytes and its length, but may lose its final NUL. For that reason an
 * open text stays within the evaluator, in variables and in the attributes of namespaces, and goes
 * through joining_close() before any other code sees it.
 *
 * A dict that a template writes out is open too, and may hold open texts until it is closed.
 */
#ifndef THINCTL_JINJA_JOINING_H
#define THINCTL_JINJA_JOINING_H

#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

struct joining {
	struct value *pieces; /* a list of the texts up to the last long one, or NULL */
	struct buf rest;
	size_t len;
};

struct joining joining_new(struct arena *);
/* Adds the value as str() gives it, and returns that text. It may be open. */
struct str joining_add(struct joining *, struct value *);
/* The result may be open. */
struct value *joining_finish(struct joining *) NONNULL_RESULT;
/* dict_put(), which closes the item unless that is a text and the dict is open. */
void joining_put(struct value *dict, struct value *key, struct value *item);
/* Makes an open text or dict an ordinary one. Takes any value, or NULL, and returns it. */
struct value *joining_close(struct value *);

#endif
