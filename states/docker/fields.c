#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "states/docker/fields.h"

struct value *
docker_field(const struct value *v, const char *path)
{
	struct str rest = str_of(path);
	struct value key = { .kind = VALUE_STR };
	struct value *member = NULL;

	while (str_next_field(&rest, ".", &key.str))
		v = member = dict_find(v, &key);
	return member != NULL ? member : value_none();
}

const char *
docker_text(const struct value *v, const char *path)
{
	v = docker_field(v, path);
	return v->kind == VALUE_STR ? v->str.ptr : "";
}

void
docker_put(struct arena *ar, struct value *dict, const char *path, struct value *item)
{
	struct str rest = str_of(path);
	struct str key;

	if (!value_given(item))
		return;
	while (str_cut(rest, ".", &key, &rest))
		dict = dict_ensure(dict, str_dup(ar, key), VALUE_DICT);
	dict_put(dict, value_str(ar, key), item);
}

struct value *
docker_dict(struct arena *ar, const char *path, struct value *item)
{
	struct value *dict = dict_new(ar);

	docker_put(ar, dict, path, item);
	return dict;
}

struct value *
docker_old_new(struct arena *ar, struct value *old, struct value *new)
{
	struct value *pair = dict_new(ar);

	dict_set(pair, "old", old != NULL ? old : value_none());
	dict_set(pair, "new", new != NULL ? new : value_none());
	return pair;
}

static bool
any_covers(const struct value *list, const struct value *wanted)
{
	for (size_t i = 0; i < list->len; i++)
		if (docker_covers(list->items[i], wanted))
			return true;
	return false;
}

bool
docker_covers(const struct value *found, const struct value *wanted)
{
	if (found == NULL)
		found = value_none();
	if (!value_is_container(wanted))
		return value_truthy(wanted) ? value_equal(found, wanted) : !value_truthy(found);
	for (size_t i = 0; i < wanted->len; i++) {
		const struct value *item = wanted->items[i];

		if (wanted->kind != VALUE_DICT) {
			if (!any_covers(found, item))
				return false;
			continue;
		}
		const struct value *member = dict_find(found, wanted->keys[i]);

		/* The key counts by itself in a set of ports, or for a label without a value. */
		if (member == NULL && (item->kind == VALUE_DICT || item->kind == VALUE_STR))
			return false;
		if (!docker_covers(member, item))
			return false;
	}
	return true;
}

bool
docker_same(const struct value *a, const struct value *b)
{
	return docker_covers(a, b) && docker_covers(b, a);
}
