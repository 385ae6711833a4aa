/* The filters that reach into nested data, or make dicts. */

#include <strings.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"

enum key_action {
	KEY_SET,
	KEY_UPDATE,
	KEY_APPEND,
	KEY_EXTEND,
};

static int
check_delimiter(struct builtin_call *c)
{
	return builtin_str(c->arg[3], ":").len > 0 ?
	    0 :
	    err_set(c->err, "the delimiter cannot be empty");
}

static struct value *
filter_traverse(struct builtin_call *c)
{
	if (check_delimiter(c) < 0)
		return NULL;
	struct value *found =
	    value_traverse_by(c->arena, c->arg[0], c->arg[1], builtin_str(c->arg[3], ":").ptr);
	if (found != NULL)
		return found;
	return c->arg[2] != NULL ? c->arg[2] : value_none();
}

static struct value *
new_level(struct builtin_call *c)
{
	return (value_truthy(c->arg[4]) ? dict_new_ordered : dict_new)(c->arena);
}

/* Returns the dict that holds the path's last key, and creates missing dicts on the way. */
static struct value *
descend(struct builtin_call *c, struct value **last_key)
{
	struct value *dict = c->arg[0];
	struct str rest = c->arg[1]->str;
	struct str name;

	while (str_cut(rest, builtin_str(c->arg[3], ":").ptr, &name, &rest)) {
		struct value *key = value_str(c->arena, name);
		struct value *inner = dict_find(dict, key);

		if (!value_is(inner, VALUE_DICT)) {
			inner = new_level(c);
			dict_put(dict, key, inner);
		}
		dict = inner;
	}
	*last_key = value_str(c->arena, name);
	return dict;
}

static struct value *
filter_change_key(struct builtin_call *c)
{
	static const char *const methods[] = {
		[KEY_UPDATE] = "update", [KEY_APPEND] = "append", [KEY_EXTEND] = "extend"
	};
	struct value *arguments = list_new(c->arena);
	struct value *key;

	if (check_delimiter(c) < 0)
		return NULL;
	struct value *dict = descend(c, &key);
	struct value *held = c->variant == KEY_SET ? c->arg[2] : dict_find(dict, key);

	if (c->variant != KEY_SET && !value_given(held))
		held = c->variant == KEY_UPDATE ? new_level(c) : list_new(c->arena);
	dict_put(dict, key, held);
	if (c->variant == KEY_SET)
		return c->arg[0];
	struct value *method = builtin_method(c->jinja, held, methods[c->variant]);
	if (method == NULL)
		return err_null(c->err, "cannot %s the %s at '%s'", methods[c->variant],
		    value_type_name(held), c->arg[1]->str.ptr);
	list_add(arguments, c->arg[2]);
	return jinja_call(c->jinja, method, arguments, dict_new(c->arena)) != NULL ? c->arg[0] :
										     NULL;
}

static struct value *
filter_compare_dicts(struct builtin_call *c)
{
	struct value *all = dict_new(c->arena);
	struct value *changes = dict_new(c->arena);

	dict_extend(all, c->arg[1]);
	dict_extend(all, c->arg[0]);
	for (size_t i = 0; i < all->len; i++) {
		struct value *before = dict_find(c->arg[0], all->keys[i]);
		struct value *after = dict_find(c->arg[1], all->keys[i]);
		struct value *change = dict_new(c->arena);

		if (value_equal(before, after))
			continue;
		/* Salt lists the missing side first, so that key is inserted first. */
		dict_set_text(change, after == NULL ? "new" : "old", "");
		dict_set(change, "old", before != NULL ? before : value_text(c->arena, ""));
		dict_set(change, "new", after != NULL ? after : value_text(c->arena, ""));
		dict_put(changes, all->keys[i], change);
	}
	return changes;
}

static struct value *
encode_deeply(struct builtin_call *c, struct value *v, bool is_key)
{
	if (v->kind == VALUE_STR)
		return value_bytes(c->arena, v->str);
	if (!value_is_container(v) || v->kind == VALUE_SET || !value_descend(v))
		return v;
	bool stays = v->kind != VALUE_TUPLE || is_key || value_truthy(c->arg[1]);
	struct value *copy = container_new(c->arena, stays ? v->kind : VALUE_LIST);

	for (size_t i = 0; i < v->len; i++) {
		struct value *item = encode_deeply(c, v->items[i], is_key);

		if (v->kind == VALUE_DICT)
			dict_put(copy, encode_deeply(c, v->keys[i], true), item);
		else
			list_add(copy, item);
	}
	value_ascend();
	return copy;
}

static struct value *
filter_encode(struct builtin_call *c)
{
	struct value *copy = encode_deeply(c, c->arg[0], false);

	return value_check_walk(c->err) < 0 ? NULL : copy;
}

static struct value *
filter_to_entries(struct builtin_call *c)
{
	const struct value *data = c->arg[0];
	struct value *entries = list_new(c->arena);

	if (data->kind != VALUE_DICT && data->kind != VALUE_LIST)
		return err_null(
		    c->err, "to_entries needs a dict or a list, not a %s", value_type_name(data));
	for (size_t i = 0; i < data->len; i++) {
		struct value *entry = dict_new(c->arena);

		dict_set(entry, "key",
		    data->kind == VALUE_DICT ? data->keys[i] : value_int(c->arena, (int64_t)i));
		dict_set(entry, "value", data->items[i]);
		list_add(entries, entry);
	}
	return entries;
}

static struct value *
member_in_any_case(const struct value *entry, const char *name)
{
	for (size_t i = entry->len; i-- > 0;)
		if (entry->keys[i]->kind == VALUE_STR &&
		    strcasecmp(entry->keys[i]->str.ptr, name) == 0)
			return entry->items[i];
	return value_none();
}

/* As in Salt, an entry whose key is false is left out. */
static struct value *
filter_from_entries(struct builtin_call *c)
{
	struct value *dict = dict_new(c->arena);

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		const struct value *entry = c->arg[0]->items[i];

		if (entry->kind != VALUE_DICT)
			return err_null(c->err, "from_entries: an entry must be a dict, not a %s",
			    value_type_name(entry));
		struct value *key = member_in_any_case(entry, "key");

		if (!value_truthy(key))
			key = member_in_any_case(entry, "name");
		if (!value_truthy(key))
			continue;
		if (!value_hashable(key))
			return err_null(
			    c->err, "from_entries: a %s cannot be a key", value_type_name(key));
		dict_put(dict, key, member_in_any_case(entry, "value"));
	}
	return dict;
}

/* What stands between the bars of a table's line. */
static struct value *
cells_of(struct arena *ar, struct str line)
{
	struct value *cells = list_new(ar);
	struct str cell;

	str_cut(line, "|", &cell, &line);
	while (str_cut(line, "|", &cell, &line))
		list_add(cells, value_str(ar, str_trim(cell)));
	return cells;
}

static struct value *
filter_mysql_to_dict(struct builtin_call *c)
{
	struct value *rows = dict_new(c->arena);
	const struct value *headings = NULL;

	for (size_t i = 0; i < c->arg[0]->len; i++) {
		const struct value *line = c->arg[0]->items[i];

		if (filters_check_string(c, line) < 0)
			return NULL;
		if (line->str.len == 0 || str_starts(line->str, "+"))
			continue;
		const struct value *cells = cells_of(c->arena, line->str);
		if (headings == NULL || headings->len == 0) {
			headings = cells;
			continue;
		}
		struct value *row = dict_new(c->arena);
		for (size_t n = 0; n < MIN_OF(cells->len, headings->len); n++)
			dict_put(
			    row, headings->items[n], filters_to_number(c->arena, cells->items[n]));
		if (cells->len < headings->len || dict_find(row, c->arg[1]) == NULL)
			return err_null(c->err, "mysql_to_dict: line %zu lacks a column", i + 1);
		dict_put(rows, dict_find(row, c->arg[1]), row);
	}
	return rows;
}

/* Finds only methods, and never a dict's key of the same name. */
static struct value *
filter_method_call(struct builtin_call *c)
{
	struct value *owner = c->arg[0];
	struct value *method = owner->kind == VALUE_OBJECT ?
	    jinja_attribute(c->jinja, owner, c->arg[1]) :
	    builtin_method(c->jinja, owner, c->arg[1]->str.ptr);

	if (method == NULL || jinja_is_undefined(method))
		return method == NULL && owner->kind == VALUE_OBJECT ? NULL : value_none();
	return jinja_call(c->jinja, method, c->arg[2], c->arg[3]);
}

#define KEY_PARAMETERS "in_dict:d keys:s value:u delimiter:s? ordered_dict?"

const struct jinja_builtin salt_dict_filters[] = {
	{ "append_dict_key_value", KEY_PARAMETERS, filter_change_key, KEY_APPEND },
	{ "compare_dicts", "old:d? new:d?", filter_compare_dicts, 0 },
	{ "extend_dict_key_value", KEY_PARAMETERS, filter_change_key, KEY_EXTEND },
	{ "from_entries", "entries:l", filter_from_entries, 0 },
	{ "json_decode_dict", "data:d preserve_tuples?", filter_encode, 0 },
	{ "json_decode_list", "data:l preserve_tuples?", filter_encode, 0 },
	{ "json_encode_dict", "data:d preserve_tuples?", filter_encode, 0 },
	{ "json_encode_list", "data:l preserve_tuples?", filter_encode, 0 },
	{ "method_call", "obj f_name:s *f_args **f_kwargs", filter_method_call, 0 },
	{ "mysql_to_dict", "data:l key:s", filter_mysql_to_dict, 0 },
	{ "set_dict_key_value", KEY_PARAMETERS, filter_change_key, KEY_SET },
	{ "to_entries", "data", filter_to_entries, 0 },
	{ "traverse", "data key default:u? delimiter:s?", filter_traverse, 0 },
	{ "update_dict_key_value", KEY_PARAMETERS, filter_change_key, KEY_UPDATE },
	{ 0 },
};
