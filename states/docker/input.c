#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "data/container.h"
#include "data/show.h"
#include "states/docker/fields.h"
#include "states/docker/input.h"

static struct value *
expected(struct task *t, const struct value *v, const char *form)
{
	return err_null(t->err, "%s is not %s", value_repr(t->arena, v), form);
}

static struct value *
each(struct task *t, struct value *v, docker_input *convert)
{
	struct value *list = list_new(t->arena);

	v = list_split(t->arena, v, ",");
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = convert(t, v->items[i]);

		if (item == NULL)
			return NULL;
		list_add(list, item);
	}
	return list;
}

struct value *
docker_as_bool(UNUSED struct task *t, struct value *v)
{
	return value_bool(value_truthy(v));
}

struct value *
docker_as_text(struct task *t, struct value *v)
{
	if (value_is_container(v))
		return err_null(t->err, "expected text, not a %s", value_type_name(v));
	return value_str(t->arena, value_show(t->arena, v));
}

struct value *
docker_as_int(struct task *t, struct value *v)
{
	int64_t number;

	if (!str_to_int(str_trim(value_show(t->arena, v)), 10, &number))
		return expected(t, v, "a whole number");
	return value_int(t->arena, number);
}

struct value *
docker_as_bytes(struct task *t, struct value *v)
{
	static const char units[] = "kmg";
	char *unit;
	double size = strtod(str_ascii_lower(t->arena, value_show(t->arena, v)), &unit);
	const char *power = *unit != '\0' ? strchr(units, *unit) : NULL;

	if (power != NULL) {
		size *= (double)(KIB << 10 * (power - units));
		unit++;
	}
	if ((*unit != '\0' && strcmp(unit, "b") != 0) || !(size >= -1 && size < 0x1p62))
		return expected(t, v, "a size such as 512m");
	return value_int(t->arena, (int64_t)size);
}

struct value *
docker_as_list(struct task *t, struct value *v)
{
	return each(t, v, docker_as_text);
}

struct value *
docker_as_words(struct task *t, struct value *v)
{
	if (value_is_container(v))
		return docker_as_list(t, v);
	const char **words = shell_split(t->arena, value_show(t->arena, v), t->err);
	struct value *list = list_new(t->arena);

	if (words == NULL)
		return NULL;
	while (*words != NULL)
		list_add_text(list, *words++);
	return list;
}

struct value *
docker_as_dict(struct task *t, struct value *v)
{
	struct value *dict = dict_new(t->arena);

	v = list_split(t->arena, v, ",");
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = v->items[i];

		if (item->kind == VALUE_DICT)
			dict_extend(dict, item);
		else if ((item = docker_as_text(t, item)) != NULL)
			dict_put(dict, item, value_none());
		else
			return NULL;
	}
	return dict;
}

/* `bare` is the value of an item without the separator, or NULL if that is an error. */
static struct value *
pairs(struct task *t, struct value *v, const char *separator, const char *bare)
{
	struct arena *ar = t->arena;
	struct value *dict = dict_new(ar);

	v = list_split(ar, v, ",");
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = v->items[i];
		struct str name;
		struct str rest;

		for (size_t k = 0; item->kind == VALUE_DICT && k < item->len; k++)
			if (value_given(item->items[k]))
				dict_set_text(dict, value_show_text(ar, item->keys[k]),
				    value_show_text(ar, item->items[k]));
		if (item->kind == VALUE_DICT)
			continue;
		bool has_value = str_cut(value_show(ar, item), separator, &name, &rest);

		if ((!has_value && bare == NULL) || name.len == 0 || value_is_container(item))
			return err_null(t->err, "item %zu is not NAME%sVALUE", i + 1, separator);
		dict_put(dict, value_str(ar, str_trim(name)),
		    value_str(ar, has_value ? str_trim(rest) : str_of(bare)));
	}
	return dict;
}

struct value *
docker_as_pairs(struct task *t, struct value *v)
{
	return pairs(t, v, "=", NULL);
}

struct value *
docker_as_labels(struct task *t, struct value *v)
{
	return pairs(t, v, "=", "");
}

struct value *
docker_as_links(struct task *t, struct value *v)
{
	struct value *list = list_new(t->arena);

	if ((v = pairs(t, v, ":", "")) == NULL)
		return NULL;
	for (size_t i = 0; i < v->len; i++)
		list_add(list,
		    value_printf(t->arena, "%s:%s", v->keys[i]->str.ptr,
			(value_truthy(v->items[i]) ? v->items : v->keys)[i]->str.ptr));
	return list;
}

struct value *
docker_as_record(struct task *t, struct value *v)
{
	struct value *record = dict_new(t->arena);

	if ((v = docker_as_dict(t, v)) == NULL)
		return NULL;
	for (size_t i = 0; i < v->len; i++) {
		const char *key = value_show_text(t->arena, v->keys[i]);
		struct buf field = buf_new(t->arena);

		if (!value_given(v->items[i]))
			return err_null(t->err, "%s has no value", key);
		for (const char *c = key; *c != '\0'; c++)
			if (*c != '_')
				buf_add_char(&field,
				    c == key || c[-1] == '_' ? toupper((unsigned char)*c) : *c);
		dict_set(record, buf_text(&field), v->items[i]);
	}
	return record;
}

struct value *
docker_as_records(struct task *t, struct value *v)
{
	return each(t, v, docker_as_record);
}

/* HOST:CONTAINER[:MODE], or {HOST: CONTAINER}, or {HOST: {bind: CONTAINER, mode: MODE}}. */
struct value *
docker_as_binds(struct task *t, struct value *v)
{
	struct value *list = list_new(t->arena);

	v = list_split(t->arena, v, ",");
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = v->items[i];

		if (item->kind != VALUE_DICT)
			list_add_text(list, value_show_text(t->arena, item));
		for (size_t k = 0; item->kind == VALUE_DICT && k < item->len; k++) {
			struct value *to = item->items[k];
			const char *path =
			    to->kind == VALUE_STR ? to->str.ptr : dict_text(to, "bind");
			const char *mode =
			    value_truthy(dict_get(to, "ro")) ? "ro" : dict_text(to, "mode");

			if (path == NULL)
				return expected(t, to, "a path, or a dict with 'bind'");
			list_add(list,
			    value_printf(t->arena, "%s:%s%s%s",
				value_show_text(t->arena, item->keys[k]), path,
				mode != NULL ? ":" : "", mode != NULL ? mode : ""));
		}
	}
	return list;
}

struct value *
docker_as_volumes(struct task *t, struct value *v)
{
	struct value *set = dict_new(t->arena);

	if ((v = docker_as_list(t, v)) == NULL)
		return NULL;
	for (size_t i = 0; i < v->len; i++) {
		if (!str_starts(v->items[i]->str, "/"))
			return expected(t, v->items[i], "an absolute path");
		dict_put(set, v->items[i], dict_new(t->arena));
	}
	return set;
}

struct column {
	const char *field;
	docker_input *convert;
};

/* A dict from text such as "a:b", with at least `least` of the columns. They end with zeros. */
static struct value *
columns(struct task *t, struct value *v, size_t least, const struct column *column)
{
	if (v->kind == VALUE_DICT)
		return docker_as_record(t, v);
	const struct value *parts =
	    list_split(t->arena, value_str(t->arena, value_show(t->arena, v)), ":");
	struct value *record = dict_new(t->arena);

	for (size_t i = 0; i < parts->len; i++) {
		if (column[i].field == NULL)
			return err_null(t->err, "%s has too many parts", value_repr(t->arena, v));
		struct value *part = column[i].convert(t, parts->items[i]);

		if (part == NULL)
			return NULL;
		dict_set(record, column[i].field, part);
	}
	if (parts->len < least)
		return err_null(
		    t->err, "%s lacks its %s", value_repr(t->arena, v), column[parts->len].field);
	return record;
}

static struct value *
as_device(struct task *t, struct value *v)
{
	static const struct column form[] = { { "PathOnHost", docker_as_text },
		{ "PathInContainer", docker_as_text }, { "CgroupPermissions", docker_as_text },
		{ 0 } };

	if ((v = columns(t, v, 1, form)) == NULL)
		return NULL;
	if (v->len == 1)
		dict_set(v, form[1].field, v->items[0]);
	if (v->len == 2)
		dict_set_text(v, form[2].field, "rwm");
	return v;
}

struct value *
docker_as_devices(struct task *t, struct value *v)
{
	return each(t, v, as_device);
}

static struct value *
as_rate(struct task *t, struct value *v)
{
	static const struct column form[] = { { "Path", docker_as_text },
		{ "Rate", docker_as_bytes }, { 0 } };

	return columns(t, v, 2, form);
}

struct value *
docker_as_rates(struct task *t, struct value *v)
{
	return each(t, v, as_rate);
}

static struct value *
as_weight(struct task *t, struct value *v)
{
	static const struct column form[] = { { "Path", docker_as_text },
		{ "Weight", docker_as_int }, { 0 } };

	return columns(t, v, 2, form);
}

struct value *
docker_as_weights(struct task *t, struct value *v)
{
	return each(t, v, as_weight);
}

struct value *
docker_as_restart_policy(struct task *t, struct value *v)
{
	static const struct column form[] = { { "Name", docker_as_text },
		{ "MaximumRetryCount", docker_as_int }, { 0 } };

	if (value_is_sequence(v) && v->len == 1)
		v = v->items[0];
	/* YAML reads a bare `no` as False. */
	if ((v = columns(t, value_truthy(v) ? v : value_text(t->arena, "no"), 1, form)) == NULL)
		return NULL;
	const char *name = docker_text(v, "Name");

	if (!str_among(name, "no always on-failure unless-stopped"))
		return err_null(t->err, "there is no policy '%s'", name);
	return strcmp(name, "no") != 0 ? v : dict_new(t->arena);
}

/* NAME=SOFT[:HARD]. */
static struct value *
as_ulimit(struct task *t, struct value *v)
{
	static const struct column form[] = { { "Name", docker_as_text }, { "Soft", docker_as_int },
		{ "Hard", docker_as_int }, { 0 } };

	if (v->kind == VALUE_STR)
		v = value_text(t->arena, str_replace(t->arena, v->str, "=", ":"));
	if ((v = columns(t, v, 2, form)) != NULL && v->len == 2)
		dict_set(v, "Hard", v->items[1]);
	return v;
}

struct value *
docker_as_ulimits(struct task *t, struct value *v)
{
	return each(t, v, as_ulimit);
}
