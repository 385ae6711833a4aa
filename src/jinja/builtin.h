/* Filters, tests, global functions and methods that are written in C. */
#ifndef THINCTL_JINJA_BUILTIN_H
#define THINCTL_JINJA_BUILTIN_H

#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"

#define BUILTIN_PARAMETERS_MAX 12

enum builtin_role {
	BUILTIN_FILTER,
	BUILTIN_TEST,
	BUILTIN_GLOBAL,
};

struct builtin_call {
	struct jinja *jinja;
	struct arena *arena;
	struct err *err;
	int variant;
	/* One for each parameter, in order. A filter's input, or a method's owner, comes first. */
	struct value *arg[BUILTIN_PARAMETERS_MAX];
};

/*
 * `parameters` are separated by spaces. "name" takes any defined value, and "name:T" one of type T:
 *
 *   s  a str                     t  anything, as str() gives it
 *   i  an int or bool, as int    n  a number
 *   d  a dict                    l  anything iterable, as jinja_iterate() gives it
 *   u  anything, even undefined
 *
 * A final "?" makes it optional: it is NULL if it is left out, or if it has one of the first six
 * types and is None. "*name" and "**name" collect the rest in a list and a dict.
 * A table ends with a row of zeros.
 */
struct jinja_builtin {
	const char *name;
	const char *parameters;
	struct value *(*run)(struct builtin_call *);
	int variant; /* for a function that serves several rows */
};

/* The engine's only link to library/, which defines this struct and depends on the engine. */
extern const struct jinja_library {
	/* Lists of tables, ended by NULL. A value without methods gives NULL. */
	const struct jinja_builtin *const *tables[BUILTIN_GLOBAL + 1];
	const struct jinja_builtin *const *(*methods_of)(const struct value *owner);
	/* The operator % on a str. */
	struct value *(*format)(
	    struct jinja *, const struct value *layout, struct value *arguments);
} jinja_library;

/* NULL if there is none. */
const struct jinja_builtin *builtin_find(
    const struct jinja_env *, enum builtin_role, const char *name);
/* The same, but an unknown name is an error with the likely spelling. */
const struct jinja_builtin *builtin_require(struct jinja *, enum builtin_role, const char *name);
/* `first` comes before the positional arguments. Any of the three may be NULL. */
struct value *builtin_run(struct jinja *, const struct jinja_builtin *, struct value *first,
    const struct value *positional, const struct value *keywords);

/* The builtin as a value that can be called, with `first` bound unless it is NULL. */
struct value *builtin_bind(
    struct jinja *, const struct jinja_builtin *, struct value *first) NONNULL_RESULT;
/* A value's method, bound to it, or NULL. */
struct value *builtin_method(struct jinja *, struct value *owner, const char *name);
void builtin_consider_methods(const struct value *owner, struct spelling *);

/* The value of an optional "i" parameter. */
static inline int64_t
builtin_int(const struct value *arg, int64_t fallback)
{
	return arg != NULL ? arg->integer : fallback;
}

/* The value of an optional "s" or "t" parameter. */
static inline struct str
builtin_str(const struct value *arg, const char *fallback)
{
	return arg != NULL ? arg->str : str_of(fallback);
}

#endif
