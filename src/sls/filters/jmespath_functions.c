/* The built-in functions of JMESPath, for the filter json_query. */

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/number.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/filters/jmespath.h"

struct query_call {
	struct query_run *run;
	struct jinja *jinja;
	struct arena *arena;
	int variant;
	struct value *arguments; /* without the reference */
	struct value *first;
	const struct query *reference;
};

/*
 * Parameters are separated by commas, and the types that one takes by spaces. "numbers" and
 * "strings" are arrays of them, "&" is a reference, and "..." at the end repeats the last one.
 */
struct query_function {
	const char *name;
	const char *parameters;
	struct value *(*run)(struct query_call *);
	int variant;
};

static bool
holds_only(const struct value *list, const char *type)
{
	for (size_t i = 0; i < list->len; i++)
		if (strcmp(jmespath_type(list->items[i]), type) != 0)
			return false;
	return value_is_sequence(list);
}

static bool
fits(const struct value *v, const char *types)
{
	return str_among("any", types) || str_among(jmespath_type(v), types) ||
	    (str_among("numbers", types) && holds_only(v, "number")) ||
	    (str_among("strings", types) && holds_only(v, "string"));
}

static struct value *
apply_filter(
    struct query_call *c, const char *name, struct value *input, const struct value *arguments)
{
	return builtin_run(
	    c->jinja, builtin_find(c->jinja->env, BUILTIN_FILTER, name), input, arguments, NULL);
}

enum {
	AS_ABS,
	AS_AVG,
	AS_LENGTH,
	AS_MAX,
	AS_MIN,
	AS_SUM,
};

static struct value *
function_like_filter(struct query_call *c)
{
	static const char *const filters[] = { "abs", "avg", "length", "max", "min", "sum" };
	bool needs_items = c->variant == AS_AVG || c->variant == AS_MAX || c->variant == AS_MIN;

	return needs_items && c->first->len == 0 ?
	    value_none() :
	    apply_filter(c, filters[c->variant], c->first, NULL);
}

static struct value *
function_round(struct query_call *c)
{
	struct value *number = c->first;

	if (number->kind == VALUE_FLOAT)
		number = value_float(c->arena, (c->variant ? ceil : floor)(number->real));
	return number_truncate(c->arena, number, c->jinja->err);
}

static struct value *
function_contains(struct query_call *c)
{
	int found = jinja_compare(c->jinja, OP_IN, c->arguments->items[1], c->first);

	return found < 0 ? NULL : value_bool(found);
}

static struct value *
function_has_affix(struct query_call *c)
{
	return value_bool(
	    (c->variant ? str_ends : str_starts)(c->first->str, c->arguments->items[1]->str.ptr));
}

static struct value *
function_join(struct query_call *c)
{
	return apply_filter(c, "join", c->arguments->items[1], list_of(c->arena, c->first));
}

static struct value *
function_view(struct query_call *c)
{
	return container_clone(
	    c->arena, library_view(c->arena, c->first, (enum value_flavor)c->variant));
}

static struct value *
function_map(struct query_call *c)
{
	struct value *results = list_new(c->arena);

	for (size_t i = 0; i < c->first->len; i++) {
		struct value *result = jmespath_evaluate(c->run, c->reference, c->first->items[i]);

		if (result == NULL)
			return NULL;
		list_add(results, result);
	}
	return results;
}

/* Sorts, in reverse if the function's `variant` says so. */
static struct value *
function_sort(struct query_call *c)
{
	const struct value *keys = c->reference != NULL ? function_map(c) : c->first;

	if (keys != NULL && !fits(keys, "numbers strings"))
		return err_null(
		    c->jinja->err, "a query can order only by numbers, or only by strings");
	return keys != NULL ? value_sorted(c->arena, c->first, keys, c->variant, c->jinja->err) :
			      NULL;
}

static struct value *
function_extreme_by(struct query_call *c)
{
	const struct value *sorted = function_sort(c);

	if (sorted == NULL)
		return NULL;
	return sorted->len > 0 ? sorted->items[0] : value_none();
}

static struct value *
function_merge(struct query_call *c)
{
	struct value *merged = dict_new(c->arena);

	for (size_t i = 0; i < c->arguments->len; i++)
		dict_extend(merged, c->arguments->items[i]);
	return merged;
}

static struct value *
function_not_null(struct query_call *c)
{
	for (size_t i = 0; i < c->arguments->len; i++)
		if (value_given(c->arguments->items[i]))
			return c->arguments->items[i];
	return value_none();
}

static struct value *
function_reverse(struct query_call *c)
{
	return jinja_slice(c->jinja, c->first,
	    (struct value *const[]){ value_none(), value_none(), value_int(c->arena, -1) });
}

static struct value *
function_to_array(struct query_call *c)
{
	return value_is_sequence(c->first) ? c->first : c->arguments;
}

static struct value *
function_to_number(struct query_call *c)
{
	struct value *number =
	    c->first->kind == VALUE_STR ? filters_to_number(c->arena, c->first) : c->first;

	return fits(number, "number") ? number : value_none();
}

static struct value *
function_to_string(struct query_call *c)
{
	struct json_format compact = { .item_separator = ",", .key_separator = ":", .ascii = true };
	struct buf out = buf_new(c->arena);

	if (c->first->kind == VALUE_STR)
		return c->first;
	return json_write(&out, c->first, compact, c->jinja->err) < 0 ? NULL : value_from_buf(&out);
}

static struct value *
function_type(struct query_call *c)
{
	return value_text(c->arena, jmespath_type(c->first));
}

static const struct query_function functions[] = {
	{ "abs", "number", function_like_filter, AS_ABS },
	{ "avg", "numbers", function_like_filter, AS_AVG },
	{ "ceil", "number", function_round, true },
	{ "contains", "array string,any", function_contains, 0 },
	{ "ends_with", "string,string", function_has_affix, true },
	{ "floor", "number", function_round, false },
	{ "join", "string,strings", function_join, 0 },
	{ "keys", "object", function_view, FLAVOR_KEYS },
	{ "length", "string array object", function_like_filter, AS_LENGTH },
	{ "map", "&,array", function_map, 0 },
	{ "max", "numbers strings", function_like_filter, AS_MAX },
	{ "max_by", "array,&", function_extreme_by, true },
	{ "merge", "object ...", function_merge, 0 },
	{ "min", "numbers strings", function_like_filter, AS_MIN },
	{ "min_by", "array,&", function_extreme_by, false },
	{ "not_null", "any ...", function_not_null, 0 },
	{ "reverse", "array string", function_reverse, 0 },
	{ "sort", "numbers strings", function_sort, false },
	{ "sort_by", "array,&", function_sort, false },
	{ "starts_with", "string,string", function_has_affix, false },
	{ "sum", "numbers", function_like_filter, AS_SUM },
	{ "to_array", "any", function_to_array, 0 },
	{ "to_number", "any", function_to_number, 0 },
	{ "to_string", "any", function_to_string, 0 },
	{ "type", "any", function_type, 0 },
	{ "values", "object", function_view, FLAVOR_VALUES },
};

static int
bind_arguments(struct query_call *c, const struct query_function *f, const struct query *argument,
    struct value *current)
{
	struct str rest = str_of(f->parameters);
	struct str types = STR("");
	struct err *e = c->jinja->err;

	for (; argument != NULL; argument = argument->next) {
		if (!str_next_field(&rest, ",", &types) && !str_ends(types, "..."))
			return err_set(e, "%s() has too many arguments", f->name);
		if (str_is(types, "&")) {
			if (argument->kind != QUERY_REFERENCE)
				return err_set(
				    e, "%s() needs an expression with & before it", f->name);
			c->reference = argument->left;
			continue;
		}
		struct value *v = jmespath_evaluate(c->run, argument, current);
		if (v == NULL)
			return -1;
		if (!fits(v, str_dup(c->arena, types)))
			return err_set(e, "%s() does not take this %s; it takes: %.*s", f->name,
			    jmespath_type(v), STR_ARG(types));
		list_add(c->arguments, v);
	}
	return rest.len == 0 ? 0 : err_set(e, "%s() needs more arguments", f->name);
}

struct value *
jmespath_call(struct query_run *run, const struct query *call, struct value *current)
{
	struct jinja *j = run->jinja;
	struct query_call c = {
		.run = run, .jinja = j, .arena = j->arena, .arguments = list_new(j->arena)
	};

	for (const struct query_function *f = functions; f < functions + COUNT_OF(functions); f++) {
		if (!value_is_text(call->value, f->name))
			continue;
		if (bind_arguments(&c, f, call->left, current) < 0)
			return NULL;
		c.variant = f->variant;
		c.first = c.arguments->items[0];
		return f->run(&c);
	}
	return err_null(j->err, "a query has no function %s()", call->value->str.ptr);
}
