#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/jinja.h"
#include "jinja/library/library.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/filters/jmespath.h"

const char *
jmespath_type(const struct value *v)
{
	if (v->kind == VALUE_BOOL)
		return "boolean";
	if (value_is_number(v))
		return "number";
	if (value_is_sequence(v))
		return "array";
	if (v->kind == VALUE_DICT)
		return "object";
	return v->kind == VALUE_STR ? "string" : "null";
}

static bool
is_true(const struct value *v)
{
	return v->kind != VALUE_BOOL && value_is_number(v) ? true : value_truthy(v);
}

static struct value *
or_null(struct value *v)
{
	return v != NULL ? v : value_none();
}

static struct value *
compare(struct query_run *run, enum jinja_op op, struct value *a, struct value *b)
{
	const char *type = jmespath_type(a);
	bool alike = strcmp(type, jmespath_type(b)) == 0;

	if (op == OP_EQUAL || op == OP_NOT_EQUAL)
		return value_bool((alike && value_equal(a, b)) == (op == OP_EQUAL));
	if (!alike || !str_among(type, "number string"))
		return value_none();
	return value_bool(jinja_compare(run->jinja, op, a, b) > 0);
}

static struct value *
evaluate_binary(struct query_run *run, const struct query *q, struct value *current)
{
	struct value *left = jmespath_evaluate(run, q->left, current);

	if (left == NULL)
		return NULL;
	if (q->kind == QUERY_NOT)
		return value_bool(!is_true(left));
	if ((q->kind == QUERY_OR || q->kind == QUERY_AND) && is_true(left) == (q->kind == QUERY_OR))
		return left;
	struct value *right =
	    jmespath_evaluate(run, q->right, q->kind == QUERY_PIPE ? left : current);
	return right != NULL && q->kind == QUERY_COMPARISON ? compare(run, q->op, left, right) :
							      right;
}

/* A projection, a filter or a flattening of `items`. */
static struct value *
evaluate_each(struct query_run *run, const struct query *q, const struct value *items)
{
	const struct query *step = q->kind == QUERY_FILTER ? q->left : q->right;
	struct value *results = list_new(run->jinja->arena);

	if (!value_is_sequence(items))
		return items != NULL ? value_none() : NULL;
	for (size_t i = 0; i < items->len; i++) {
		struct value *item = items->items[i];
		struct value *result = step != NULL ? jmespath_evaluate(run, step, item) : item;

		if (result == NULL || jinja_check_items(run->jinja, (double)results->len) < 0)
			return NULL;
		if (q->kind == QUERY_FLATTEN && value_is_sequence(item))
			list_extend(results, item);
		else if (q->kind == QUERY_FILTER ? is_true(result) : value_given(result))
			list_add(results, q->kind == QUERY_FILTER ? item : result);
	}
	return results;
}

static struct value *
evaluate_members(struct query_run *run, const struct query *q, struct value *current)
{
	struct value *result = (q->kind == QUERY_LIST ? list_new : dict_new)(run->jinja->arena);
	size_t index = 0;

	for (const struct query *member = q->left; member != NULL; member = member->next) {
		struct value *v = jmespath_evaluate(run, member, current);

		if (v == NULL)
			return NULL;
		if (q->kind == QUERY_LIST)
			list_add(result, v);
		else
			dict_put(result, q->value->items[index++], v);
	}
	return result;
}

static struct value *
item_at(const struct value *list, int64_t index)
{
	if (index < 0)
		index += (int64_t)list->len;
	return value_is_sequence(list) && (uint64_t)index < list->len ? list->items[index] :
									value_none();
}

struct value *
jmespath_evaluate(struct query_run *run, const struct query *q, struct value *current)
{
	struct jinja *j = run->jinja;

	run->steps +=
	    1 + (q->kind == QUERY_CURRENT || q->kind == QUERY_FIELD ? 0 : current->len / 8);
	if (run->steps > JINJA_ITEMS_MAX)
		return err_null(j->err, "the query takes more than %d steps", JINJA_ITEMS_MAX);
	switch (q->kind) {
	case QUERY_CURRENT:
		return current;
	case QUERY_LITERAL:
		return q->value;
	case QUERY_FIELD:
		return or_null(dict_find(current, q->value));
	case QUERY_INDEX:
		return item_at(current, q->value->integer);
	case QUERY_SLICE:
		return value_is_sequence(current) ? jinja_slice(j, current, q->value->items) :
						    value_none();
	case QUERY_VALUES:
		return current->kind == VALUE_DICT ?
		    library_view(j->arena, current, FLAVOR_VALUES) :
		    value_none();
	case QUERY_FLATTEN:
	case QUERY_FILTER:
		return evaluate_each(run, q, current);
	case QUERY_PROJECTION:
		return evaluate_each(run, q, jmespath_evaluate(run, q->left, current));
	case QUERY_LIST:
	case QUERY_DICT:
		return value_given(current) ? evaluate_members(run, q, current) : current;
	case QUERY_CALL:
		return jmespath_call(run, q, current);
	case QUERY_REFERENCE:
		return err_null(
		    j->err, "in a query, & belongs before an argument such as sort_by's second");
	default:
		return evaluate_binary(run, q, current);
	}
}

static struct value *
filter_json_query(struct builtin_call *c)
{
	const struct query *q = jmespath_parse(c->arena, c->arg[1]->str, c->err);
	struct query_run run = { .jinja = c->jinja };

	return q != NULL ? jmespath_evaluate(&run, q, c->arg[0]) : NULL;
}

const struct jinja_builtin salt_query_filters[] = {
	{ "json_query", "data expr:s", filter_json_query, 0 },
	{ 0 },
};
