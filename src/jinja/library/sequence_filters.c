#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"

static struct value *
sort_key(struct builtin_call *c, struct value *v, bool case_sensitive)
{
	if (case_sensitive || v->kind != VALUE_STR)
		return v;
	return value_text(c->arena, str_ascii_lower(c->arena, v->str));
}

static struct value *
filter_sort(struct builtin_call *c)
{
	struct value *keys = list_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++)
		list_add(keys, sort_key(c, c->arg[0]->items[i], value_truthy(c->arg[2])));
	return value_sorted(c->arena, c->arg[0], keys, value_truthy(c->arg[1]), c->err);
}

static struct value *
filter_dictsort(struct builtin_call *c)
{
	const struct value *dict = c->arg[0];
	struct str by = builtin_str(c->arg[2], "key");
	struct value *pairs = list_new(c->arena);
	struct value *keys = list_new(c->arena);

	if (!str_is(by, "key") && !str_is(by, "value"))
		return err_null(c->err, "dictsort sorts by 'key' or by 'value'");
	for (size_t i = 0; i < dict->len; i++) {
		list_add(pairs, tuple_pair(c->arena, dict->keys[i], dict->items[i]));
		list_add(keys,
		    sort_key(c, str_is(by, "key") ? dict->keys[i] : dict->items[i],
			value_truthy(c->arg[1])));
	}
	return value_sorted(c->arena, pairs, keys, value_truthy(c->arg[3]), c->err);
}

const struct jinja_builtin library_sequence_filters[] = {
	{ "dictsort", "value:d case_sensitive? by:s? reverse?", filter_dictsort, 0 },
	{ "sort", "value:l reverse? case_sensitive?", filter_sort, 0 },
	{ 0 },
};
