#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/exclude.h"
#include "sls/compile/high.h"

struct excludes
exclude_read(const struct high *high)
{
	struct arena *ar = high->arena;
	struct excludes ex = { ar, container_new(ar, VALUE_SET), list_new(ar), dict_new(ar) };

	for (size_t i = 0; i < high->excludes->len; i++) {
		struct value *exclude = high->excludes->items[i];
		struct value *sls = exclude->kind == VALUE_STR ? exclude : dict_get(exclude, "sls");

		if (dict_get(exclude, "id") != NULL)
			set_add(ex.ids, dict_get(exclude, "id"));
		if (value_is(sls, VALUE_STR) && str_is_glob(sls->str.ptr))
			list_add(ex.globs, sls);
		else if (value_is(sls, VALUE_STR))
			dict_put(ex.verdicts, sls, value_bool(true));
	}
	return ex;
}

bool
exclude_covers(const struct excludes *ex, const struct value *id, const struct value *body)
{
	const char *sls = value_show_text(ex->arena, dict_get(body, "__sls__"));

	if (dict_get(ex->verdicts, sls) == NULL) {
		bool matches = false;

		for (size_t i = 0; !matches && i < ex->globs->len; i++)
			matches = str_glob(ex->globs->items[i]->str.ptr, sls);
		dict_set_bool(ex->verdicts, sls, matches);
	}
	return value_truthy(dict_get(ex->verdicts, sls)) ||
	    (id != NULL && dict_find(ex->ids, id) != NULL);
}

void
high_exclude(struct high *high)
{
	struct excludes excludes = exclude_read(high);
	struct value *kept = dict_new_ordered(high->arena);

	for (size_t i = 0; i < high->ids->len; i++)
		if (!exclude_covers(&excludes, high->ids->keys[i], high->ids->items[i]))
			dict_put(kept, high->ids->keys[i], high->ids->items[i]);
	high->ids = kept;
	container_clear(high->excludes);
}
