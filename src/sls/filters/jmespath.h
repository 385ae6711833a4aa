/* JMESPath, the query language of the filter json_query. */
#ifndef THINCTL_SLS_FILTERS_JMESPATH_H
#define THINCTL_SLS_FILTERS_JMESPATH_H

#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

/* The limit on a query's length also bounds the recursion of parsing and evaluation. */
#define JMESPATH_TOKENS_MAX 1000

enum query_kind {
	QUERY_CURRENT,
	QUERY_LITERAL, /* `value` */
	QUERY_FIELD, /* `value` is its name */
	QUERY_INDEX, /* `value` */
	QUERY_SLICE, /* `value` is a list of three bounds */
	QUERY_FLATTEN,
	QUERY_VALUES,
	QUERY_FILTER, /* keeps the items for which `left` holds */
	QUERY_PIPE, /* `right` on the result of `left` */
	QUERY_PROJECTION, /* `right` on each item of the result of `left` */
	QUERY_OR,
	QUERY_AND,
	QUERY_NOT,
	QUERY_COMPARISON,
	QUERY_LIST, /* of the chain that `left` starts */
	QUERY_DICT, /* the same, with the list `value` for keys */
	QUERY_CALL, /* the same for the arguments; `value` is the name */
	QUERY_REFERENCE, /* &`left` */
};

struct query {
	enum query_kind kind;
	enum jinja_op op;
	struct value *value;
	struct query *left;
	struct query *right;
	struct query *next;
};

struct query_run {
	struct jinja *jinja;
	size_t steps;
};

struct query *jmespath_parse(struct arena *, struct str, struct err *);
struct value *jmespath_evaluate(struct query_run *, const struct query *, struct value *current);
struct value *jmespath_call(struct query_run *, const struct query *call, struct value *current);
/* "number", "string", "boolean", "array", "object" or "null". */
const char *jmespath_type(const struct value *) NONNULL_RESULT;

#endif
