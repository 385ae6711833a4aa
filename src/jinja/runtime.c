#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/jinja.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

const struct jinja_class *
jinja_class_of(const struct value *object)
{
	return (const struct jinja_class *)object->class;
}

int
jinja_truth(struct jinja *j, struct value *v)
{
	v = jinja_defined(j, v);
	return v == NULL ? -1 : value_truthy(v);
}

struct value *
jinja_text(struct jinja *j, struct value *v)
{
	struct buf text = buf_new(j->arena);

	if ((v = jinja_defined(j, v)) == NULL || v->kind == VALUE_STR)
		return v;
	value_add_str(&text, v);
	return value_from_buf(&text);
}

struct value *
jinja_escape(struct jinja *j, struct value *v)
{
	static const char special[] = "&<>\"'";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&#34;", "&#39;" };
	struct buf text = buf_new(j->arena);

	if ((v = jinja_text(j, v)) == NULL || v->flavor == FLAVOR_MARKUP)
		return v;
	for (size_t i = 0; i < v->str.len; i++) {
		const char *found = memchr(special, v->str.ptr[i], sizeof(special) - 1);

		buf_add(&text,
		    found != NULL ? str_of(entities[found - special]) :
				    str_slice(v->str, i, i + 1));
	}
	v = value_from_buf(&text);
	v->flavor = FLAVOR_MARKUP;
	return v;
}

struct value *
jinja_iterate(struct jinja *j, struct value *v)
{
	if ((v = jinja_defined(j, v)) == NULL || value_is_sequence(v))
		return v;
	if (value_is_container(v))
		return dict_keys(j->arena, v);
	if (v->kind != VALUE_STR && v->kind != VALUE_BYTES)
		return err_null(j->err, "a list or the like is needed, not %s", value_type_name(v));
	if (jinja_check_items(j, (double)v->str.len) < 0)
		return NULL;

	struct value *items = list_new(j->arena);
	for (size_t at = 0; at < v->str.len;) {
		size_t start = at;

		if (v->kind == VALUE_BYTES) {
			list_add(items, value_int(j->arena, (unsigned char)v->str.ptr[at++]));
		} else {
			utf8_next(v->str, &at);
			list_add(items, value_str(j->arena, str_slice(v->str, start, at)));
		}
	}
	return items;
}

/* NULL if there is none. */
static struct value *
own_attribute(struct jinja *j, struct value *v, const struct value *name)
{
	if (name->kind != VALUE_STR)
		return NULL;
	if (v->flavor == FLAVOR_GROUP && v->len == 2 && str_among(name->str.ptr, "grouper list"))
		return v->items[str_is(name->str, "list")];
	return builtin_method(j, v, name->str.ptr);
}

/* NULL if there is none. */
static struct value *
own_item(struct jinja *j, struct value *v, const struct value *key)
{
	size_t len = v->len;
	int64_t index;

	if (v->kind == VALUE_DICT)
		return dict_find(v, key);
	if (!value_as_int(key, &index) || v->kind == VALUE_SET)
		return NULL;
	if (v->kind == VALUE_STR || v->kind == VALUE_BYTES)
		len = v->kind == VALUE_STR ? utf8_length(v->str) : v->str.len;
	if (index < 0)
		index += (int64_t)len;
	if (index < 0 || (uint64_t)index >= len)
		return NULL;
	if (v->kind == VALUE_BYTES)
		return value_int(j->arena, (unsigned char)v->str.ptr[index]);
	if (v->kind != VALUE_STR)
		return v->items[index];
	struct str rest = str_from(v->str, utf8_offset(v->str, (size_t)index));
	return value_str(j->arena, str_slice(rest, 0, utf8_offset(rest, 1)));
}

static struct value *
look_up(struct jinja *j, struct value *v, struct value *key, bool attribute_first)
{
	struct value *found = NULL;

	if (jinja_is_undefined(v))
		return engine_fail_undefined(j, v);
	if (v->kind == VALUE_OBJECT && jinja_class_of(v)->attribute != NULL &&
	    key->kind == VALUE_STR)
		return jinja_class_of(v)->attribute(j, v, key);
	if (attribute_first)
		found = own_attribute(j, v, key);
	if (found == NULL)
		found = own_item(j, v, key);
	if (found == NULL && !attribute_first)
		found = own_attribute(j, v, key);
	return found != NULL ? found : jinja_missing(j, v, key);
}

struct value *
engine_attribute(struct jinja *j, struct value *v, struct value *name)
{
	return look_up(j, v, name, true);
}

struct value *
jinja_attribute(struct jinja *j, struct value *v, struct value *name)
{
	return joining_close(engine_attribute(j, v, name));
}

struct value *
jinja_item(struct jinja *j, struct value *v, struct value *key)
{
	/* Jinja hashes a dict's key, which fails if it is undefined; a list just lacks the item. */
	if (v->kind == VALUE_DICT && jinja_defined(j, key) == NULL)
		return NULL;
	return joining_close(look_up(j, v, key, false));
}

struct value *
jinja_call(struct jinja *j, struct value *callee, struct value *positional, struct value *keywords)
{
	if (jinja_is_undefined(callee))
		return engine_fail_undefined(j, callee);
	if (callee->kind != VALUE_OBJECT || jinja_class_of(callee)->call == NULL)
		return err_null(j->err, "a %s cannot be called", value_type_name(callee));
	return joining_close(jinja_class_of(callee)->call(j, callee, positional, keywords));
}

int
jinja_update(struct jinja *j, struct value *dict, struct value *more)
{
	if (more->kind == VALUE_DICT) {
		dict_extend(dict, more);
		return 0;
	}
	const struct value *pairs = jinja_iterate(j, more);
	for (size_t i = 0; pairs != NULL && i < pairs->len; i++) {
		const struct value *pair = jinja_iterate(j, pairs->items[i]);

		if (pair == NULL || pair->len != 2)
			return err_set(j->err,
			    "a dict or a list of pairs is needed, and item %zu is no pair", i);
		if (jinja_check_key(j, pair->items[0]) < 0)
			return -1;
		dict_put(dict, pair->items[0], pair->items[1]);
	}
	return pairs != NULL ? 0 : -1;
}

int
jinja_check_text(struct jinja *j, double bytes)
{
	if (bytes > JINJA_TEXT_MAX)
		return err_set(
		    j->err, "the text would be above the limit of %zu MiB", JINJA_TEXT_MAX / MIB);
	return 0;
}

int
jinja_check_items(struct jinja *j, double count)
{
	if (count > JINJA_ITEMS_MAX)
		return err_set(
		    j->err, "the list would be above the limit of %d items", JINJA_ITEMS_MAX);
	return 0;
}

int
jinja_check_key(struct jinja *j, struct value *key)
{
	if (jinja_defined(j, key) == NULL)
		return -1;
	return value_hashable(key) ? 0 :
				     err_set(j->err, "a %s cannot be a key", value_type_name(key));
}
