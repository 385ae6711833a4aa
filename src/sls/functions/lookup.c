#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/lookup.h"

const struct arg_spec choice_spec[] = {
	ARG(struct choice, merge, ARG_ANY, "a dict to merge over the result"),
	ARG_NAMED("default", struct choice, fallback, ARG_ANY, "the key to use if none matches",
	    .fallback = "default"),
	ARG(struct choice, base, ARG_ANY, "the key of a dict to merge under the result"),
	{ 0 },
};

struct value *
lookup_each(struct arena *ar, struct value *data, const struct value *paths, struct value *fallback,
    const char *delimiter, struct err *e)
{
	struct value *found = dict_new(ar);

	for (size_t i = 0; i < paths->len; i++) {
		struct value *path = paths->items[i];

		if (!value_hashable(path))
			return err_null(e, "a key must be text, not a %s", value_type_name(path));
		struct value *item = value_traverse_by(ar, data, path, delimiter);
		dict_put(found, path, item != NULL ? item : fallback);
	}
	return found;
}

/* A key such as "a[1]" does not match itself as a glob. */
static bool
key_matches(const char *key, const char *text)
{
	return strcmp(key, text) == 0 || str_glob(key, text);
}

static struct value *
first_match(struct arena *ar, const struct value *table, const struct value *subjects)
{
	for (size_t i = 0; i < subjects->len; i++) {
		const char *text = value_show_text(ar, subjects->items[i]);
		size_t k = 0;

		while (k < table->len && !key_matches(value_show_text(ar, table->keys[k]), text))
			k++;
		if (k < table->len && value_given(table->items[k]))
			return table->items[k];
	}
	return NULL;
}

struct value *
lookup_merge_over(
    struct arena *ar, struct value *chosen, struct value *more, bool merge_lists, struct err *e)
{
	if (!value_truthy(more))
		return chosen != NULL ? chosen : value_none();
	if (more->kind != VALUE_DICT)
		return err_null(
		    e, "filter_by: merge must be a dict, not a %s", value_type_name(more));
	if (!value_given(chosen))
		return more;
	if (chosen->kind != VALUE_DICT)
		return err_null(e,
		    "filter_by: the entry that matches is a %s, so nothing can be merged into it",
		    value_type_name(chosen));
	merge_update(ar, chosen, value_copy(ar, more), merge_lists);
	return chosen;
}

struct value *
lookup_choose(struct arena *ar, const struct value *table, struct value *subject,
    const struct choice *how, struct err *e)
{
	struct value *subjects = value_is(subject, VALUE_LIST) ? subject : list_new(ar);
	struct value *base = value_truthy(how->base) ? dict_find(table, how->base) : NULL;

	if (subject != NULL && subject != subjects)
		list_add(subjects, subject);
	struct value *chosen = first_match(ar, table, subjects);
	if (chosen == NULL)
		chosen = dict_find(table, how->fallback);
	if (!value_given(chosen))
		chosen = base;
	else if (value_is(base, VALUE_DICT) &&
	    (chosen = merge_dicts(ar, base, chosen, "recurse", false, e)) == NULL)
		return err_null_wrap(e, "filter_by");
	return lookup_merge_over(ar, chosen, how->merge, false, e);
}
