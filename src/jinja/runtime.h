/*
 * What filters, tests, functions and objects may use while a template renders. A function that
 * fails sets `j->err` and returns NULL or -1; the engine adds the file and line.
 */
#ifndef THINCTL_JINJA_RUNTIME_H
#define THINCTL_JINJA_RUNTIME_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "jinja/jinja.h"

struct engine;

struct jinja {
	struct arena *arena;
	struct err *err;
	const struct jinja_env *env;
	void *context; /* as given to jinja_render() */
	struct value *globals; /* what a template that is imported without context sees */
	bool autoescape;
	struct engine *engine;
};

/*
 * The class of an object. A member is NULL if the object does not support that operation.
 *
 * A template can store an object in a shared value such as the pillar, where a later render finds
 * it. So before an object changes, it must call arena_may_write() on the arena that it was made in,
 * as lists and dicts do. That call keeps the later render's memory alive, and refuses the change
 * while a template is only being tried.
 */
struct jinja_class {
	struct value_class base;
	/* Also for object[name]. Returns jinja_missing() for a name that it lacks. */
	struct value *(*attribute)(struct jinja *, struct value *self, struct value *name);
	/* For {% set object.name = v %}. */
	void (*assign)(struct value *self, struct value *name, struct value *v);
	struct value *(*call)(
	    struct jinja *, struct value *self, struct value *positional, struct value *keywords);
	int (*contains)(struct jinja *, struct value *self, struct value *part);
	/* Says whether the object is defined, if that is only found out when a template asks. */
	int (*exists)(struct jinja *, struct value *self);
	/*
	 * For an object that stands in for a dict whose values are costly to compute. Returns the
	 * dict, with at least `key` computed, or with all keys if `key` is NULL. Templates only
	 * ever see the dict.
	 */
	struct value *(*resolve)(struct jinja *, struct value *self, const struct value *key);
};

const struct jinja_class *jinja_class_of(const struct value *object) NONNULL_RESULT;

/* The undefined value for a key or attribute that `owner` lacks. */
struct value *jinja_missing(struct jinja *, struct value *owner, struct value *key) NONNULL_RESULT;
/* An undefined value whose use fails with `reason`. */
struct value *jinja_undefined(struct jinja *, const char *reason) NONNULL_RESULT;
/* An undefined value that prints as "" and is false or empty, like "a if b" without an else. */
struct value *jinja_blank(struct jinja *) NONNULL_RESULT;
bool jinja_is_undefined(const struct value *);
/* Returns `v`, or fails if it is undefined. A jinja_blank() becomes "", and NULL stays NULL. */
struct value *jinja_defined(struct jinja *, struct value *v);

/* These four take NULL and undefined values, and fail on them. */
int jinja_truth(struct jinja *, struct value *);
/* str() as a value. */
struct value *jinja_text(struct jinja *, struct value *);
/* The same with HTML's special characters escaped, unless it is markup already. */
struct value *jinja_escape(struct jinja *, struct value *);
/* The items that a loop sees, as a list or tuple. Do not change it: it may be the value itself. */
struct value *jinja_iterate(struct jinja *, struct value *);

/* value.name and value[key]. What is not there is undefined, not an error. */
struct value *jinja_attribute(struct jinja *, struct value *, struct value *name);
struct value *jinja_item(struct jinja *, struct value *, struct value *key);
/* `positional` is a list and `keywords` a dict, which the callee may change. */
struct value *jinja_call(
    struct jinja *, struct value *callee, struct value *positional, struct value *keywords);
/* Puts a dict, or pairs, into `dict`, as Python's dict.update() does. */
int jinja_update(struct jinja *, struct value *dict, struct value *more);

/* Call these before making a text or list whose size a template chose, or using a dict key. */
int jinja_check_text(struct jinja *, double bytes);
int jinja_check_items(struct jinja *, double count);
int jinja_check_key(struct jinja *, struct value *key);

#endif
