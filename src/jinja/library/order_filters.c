/* The filters that sort and group. Salt replaces min, max and unique, so they are not here. */

#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

static struct value *
sort_key(struct builtin_call *c, struct value *v, const struct value *case_sensitive)
{
	v = jinja_defined(c->jinja, v);
	return value_truthy(case_sensitive) || !value_is(v, VALUE_STR) ?
	    v :
	    text_restyle(c->arena, v, STYLE_LOWER);
}

static struct value *
attribute_paths(struct arena *ar, struct value *attribute)
{
	struct value *paths = list_new(ar);
	struct str path;

	if (!value_is(attribute, VALUE_STR)) {
		list_add(paths, attribute != NULL ? attribute : value_none());
		return paths;
	}
	for (struct str rest = attribute->str; str_next_field(&rest, ",", &path);)
		list_add(paths, value_str(ar, path));
	return paths;
}

static struct value *
filter_sort(struct builtin_call *c)
{
	const struct value *items = c->arg[0];
	const struct value *paths = attribute_paths(c->arena, c->arg[3]);
	struct value *keys = list_new(c->arena);

	if (jinja_check_items(c->jinja, (double)items->len * (double)paths->len) < 0)
		return NULL;
	for (size_t i = 0; i < items->len; i++) {
		struct value *key = list_new(c->arena);

		for (size_t p = 0; p < paths->len; p++) {
			struct value *part =
			    library_follow(c->jinja, items->items[i], paths->items[p], NULL);

			/* A single item is never compared, so it may lack the attribute. */
			if (part == NULL ||
			    (items->len > 1 && (part = sort_key(c, part, c->arg[2])) == NULL))
				return NULL;
			list_add(key, part);
		}
		list_add(keys, key);
	}
	return value_sorted(c->arena, items, keys, value_truthy(c->arg[1]), c->err);
}

static struct value *
filter_dictsort(struct builtin_call *c)
{
	const struct value *dict = c->arg[0];
	struct str by = builtin_str(c->arg[2], "key");
	struct value *keys = list_new(c->arena);

	if (!str_is(by, "key") && !str_is(by, "value"))
		return err_null(c->err, "dictsort sorts by 'key' or by 'value'");
	for (size_t i = 0; i < dict->len; i++) {
		struct value *key =
		    sort_key(c, str_is(by, "key") ? dict->keys[i] : dict->items[i], c->arg[1]);

		if (key == NULL)
			return NULL;
		list_add(keys, key);
	}
	return value_sorted(c->arena, library_view(c->arena, dict, FLAVOR_PLAIN), keys,
	    value_truthy(c->arg[3]), c->err);
}

static struct value *
grouper_of(struct builtin_call *c, struct value *item)
{
	return library_follow(c->jinja, item, c->arg[1], c->arg[2]);
}

static struct value *
filter_groupby(struct builtin_call *c)
{
	struct value *keys = list_new(c->arena);
	struct value *keyed = list_new(c->arena);
	struct value *groups = list_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		struct value *key = sort_key(c, grouper_of(c, c->arg[0]->items[i]), c->arg[3]);

		if (key == NULL)
			return NULL;
		list_add(keys, key);
		list_add(keyed, tuple_pair(c->arena, key, c->arg[0]->items[i]));
	}
	if ((keyed = value_sorted(c->arena, keyed, keys, false, c->err)) == NULL)
		return NULL;
	for (size_t i = 0; i < keyed->len; i++) {
		struct value *const *entry = keyed->items[i]->items;

		if (i == 0 || !value_equal(entry[0], keyed->items[i - 1]->items[0])) {
			struct value *group =
			    tuple_pair(c->arena, grouper_of(c, entry[1]), list_new(c->arena));

			group->flavor = FLAVOR_GROUP;
			list_add(groups, group);
		}
		list_add(groups->items[groups->len - 1]->items[1], entry[1]);
	}
	return groups;
}

const struct jinja_builtin library_order_filters[] = {
	{ "dictsort", "value:d case_sensitive? by:s? reverse?", filter_dictsort, 0 },
	{ "groupby", "value:l attribute default? case_sensitive?", filter_groupby, 0 },
	{ "sort", "value:l reverse? case_sensitive? attribute?", filter_sort, 0 },
	{ 0 },
};
