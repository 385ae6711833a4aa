/*
 * The one value type, with the meaning of Python's values. Scalars never change. Lists, dicts and
 * sets are shared by reference and grow in the arena that they were made in, so whatever is put
 * into one must live as long as it does.
 */
#ifndef THINCTL_DATA_VALUE_H
#define THINCTL_DATA_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

#define VALUE_DEPTH_MAX 500
#define VALUE_DIGITS_MAX 4300

/* Both enums take one byte, which keeps `struct value` at 64 bytes. */
enum __attribute__((packed)) value_kind {
	VALUE_NONE,
	VALUE_BOOL,
	VALUE_INT,
	VALUE_BIGINT, /* beyond 64 bits: its decimal digits, in `str` */
	VALUE_FLOAT,
	VALUE_STR,
	VALUE_BYTES,
	VALUE_LIST,
	VALUE_TUPLE,
	VALUE_DICT,
	VALUE_SET,
	VALUE_OBJECT, /* the template engine's macros, functions and the like */
};

/* Python types that behave like their kind, except in how they print or in tests of their type. */
enum __attribute__((packed)) value_flavor {
	FLAVOR_PLAIN,
	FLAVOR_ORDERED, /* a dict whose keys serializers do not sort, as those of SLS files */
	FLAVOR_MARKUP, /* a str that is not escaped again */
	FLAVOR_KEYS, /* lists that stand for a dict's views, a range or a generator */
	FLAVOR_VALUES,
	FLAVOR_ITEMS,
	FLAVOR_RANGE,
	FLAVOR_GENERATOR,
	FLAVOR_GROUP, /* a tuple with the attributes `grouper` and `list` */
};

struct origin {
	const char *file;
	size_t line;
};

struct value;

/* The start of every object's class; the rest is the template engine's. */
struct value_class {
	const char *name;
	void (*show)(struct buf *, const struct value *); /* NULL: "<name>" */
};

struct value {
	enum value_kind kind;
	enum value_flavor flavor;
	bool is_secret; /* a text that was made from a secret; see data/derived_secret.h */
	bool is_open; /* a dict that only the evaluator has seen so far; see jinja/joining.h */
	uint32_t generation; /* see value_start_generation() */
	const struct origin *origin; /* where a key was written, if it came from YAML */
	union {
		bool boolean;
		int64_t integer;
		double real;
		struct str str; /* always NUL-terminated */
		struct {
			const struct value_class *class;
			void *self;
		};
	};
	/* Containers; `len` is 0 for all else. A set's members are both its keys and its items. */
	size_t len;
	struct value **items;
	struct value **keys;
	union {
		struct value_store *store;
		struct text_room *room; /* of a str; NULL outside the evaluator (jinja/joining.h) */
	};
};

/*
 * Starts a new generation and returns its number. Values created from now on have that `generation`
 * or a higher one, so a caller can tell values that a function created from those that it only
 * passed on. A copy of a scalar keeps the original's generation.
 */
uint32_t value_start_generation(void);

/* For the constructors: a value that is empty but for its kind and generation. */
struct value *value_new(struct arena *, enum value_kind) NONNULL_RESULT;
struct value *value_none(void) NONNULL_RESULT;
struct value *value_bool(bool) NONNULL_RESULT;
struct value *value_int(struct arena *, int64_t) NONNULL_RESULT;
struct value *value_float(struct arena *, double) NONNULL_RESULT;
/* These copy their bytes. value_text() returns None for NULL. */
struct value *value_str(struct arena *, struct str) NONNULL_RESULT;
struct value *value_text(struct arena *, const char *) NONNULL_RESULT;
struct value *value_bytes(struct arena *, struct str) NONNULL_RESULT;
struct value *value_printf(struct arena *, const char *fmt, ...) PRINTF_LIKE(2, 3) NONNULL_RESULT;
/* A str that takes over the buffer, which must not change afterwards. */
struct value *value_from_buf(struct buf *) NONNULL_RESULT;
/* An integer of any size up to VALUE_DIGITS_MAX from a sign and decimal digits, or NULL. */
struct value *value_decimal(struct arena *, struct str);
struct value *value_object(struct arena *, const struct value_class *, void *self) NONNULL_RESULT;

/* The predicates below accept NULL, which stands for an absent value. */
static inline bool
value_is(const struct value *v, enum value_kind kind)
{
	return v != NULL && v->kind == kind;
}

/* Neither absent nor None. */
static inline bool
value_given(const struct value *v)
{
	return v != NULL && v->kind != VALUE_NONE;
}

/* A str or bytes. */
static inline bool
value_is_string(const struct value *v)
{
	return value_is(v, VALUE_STR) || value_is(v, VALUE_BYTES);
}

/* A list or a tuple. */
static inline bool
value_is_sequence(const struct value *v)
{
	return value_is(v, VALUE_LIST) || value_is(v, VALUE_TUPLE);
}

/* As in Python, a bool is a number. */
static inline bool
value_is_number(const struct value *v)
{
	return v != NULL && v->kind >= VALUE_BOOL && v->kind <= VALUE_FLOAT;
}

static inline bool
value_is_container(const struct value *v)
{
	return v != NULL && v->kind >= VALUE_LIST && v->kind <= VALUE_SET;
}

bool value_truthy(const struct value *);
bool value_is_text(const struct value *, const char *);
const char *value_type_name(const struct value *) NONNULL_RESULT;
/* An int or a bool. */
bool value_as_int(const struct value *, int64_t *);
/* Any number. */
double value_as_float(const struct value *);

/*
 * A template can build a value that contains itself, or one that doubles in size at each of many
 * levels. So code that walks a value calls value_descend() before it enters a container. That
 * returns false once the walk is too deep or too long. The walk's result is then meaningless, and
 * the next call of value_check_walk() reports the error.
 */
bool value_descend(const struct value *container);
void value_ascend(void);
void value_abandon_walk(void);
int value_check_walk(struct err *);

#endif
