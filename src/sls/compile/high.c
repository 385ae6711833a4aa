#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/files/roots_list.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"

#define FIRST_ORDER 10000
#define INCLUDE_DEPTH_MAX 500

static void load_sls(
    struct high *, const char *env, const char *pattern, const struct value *included_at);

struct high
high_new(struct sls_host *h)
{
	struct arena *ar = h->arena;

	return (struct high){ .arena = ar,
		.host = h,
		.ids = dict_new_ordered(ar),
		.extends = list_new(ar),
		.excludes = list_new(ar),
		.errors = list_new(ar),
		.loaded = container_new(ar, VALUE_SET),
		.listings = sls_flag(h, "shortcuts") ? dict_new(ar) : NULL,
		.unloaded = dict_new(ar),
		.next_order = FIRST_ORDER };
}

bool
high_is_module(const struct value *key)
{
	return !(key->kind == VALUE_STR && str_starts(key->str, "__"));
}

static struct value *
key_like(struct arena *ar, struct str text, const struct value *model)
{
	struct value *key = value_str(ar, text);

	key->origin = model->origin;
	return key;
}

static bool
is_dotted(const struct value *key, const struct value *arguments)
{
	return key->kind == VALUE_STR && high_is_module(key) && strchr(key->str.ptr, '.') != NULL &&
	    arguments->kind == VALUE_LIST;
}

static void
add_module(struct high *high, const struct value *id, struct value *normal, struct value *key,
    struct value *arguments)
{
	struct arena *ar = high->arena;
	struct str module;
	struct str function;

	if (arguments->kind == VALUE_LIST)
		arguments = container_clone(ar, arguments);
	if (is_dotted(key, arguments)) {
		str_cut(key->str, ".", &module, &function);
		list_add(arguments, value_str(ar, function));
		key = key_like(ar, module, key);
	}
	if (dict_find(normal, key) != NULL)
		location_add_error(ar, high->errors, key,
		    "ID %s has two states of the module %s; give one of them an ID of its own",
		    value_repr(ar, id), value_repr(ar, key));
	dict_put(normal, key, arguments);
}

/*
 * Copies a declaration, with "module.function: [...]" turned into "module: [..., function]". As in
 * Salt, those come after the modules that were written in the second form, and so run after them.
 */
static struct value *
normalize(struct high *high, const struct value *id, const struct value *body,
    const struct sls_source *source)
{
	struct value *normal = dict_new_ordered(high->arena);

	for (int dotted = 0; dotted <= 1; dotted++)
		for (size_t i = 0; i < body->len; i++)
			if (is_dotted(body->keys[i], body->items[i]) == dotted)
				add_module(high, id, normal, body->keys[i], body->items[i]);
	if (dict_get(normal, "__sls__") == NULL)
		dict_set_text(normal, "__sls__", source->sls);
	if (dict_get(normal, "__env__") == NULL)
		dict_set_text(normal, "__env__", source->env);
	return normal;
}

/* Returns NULL if the body is malformed. */
static struct value *
declaration(
    struct high *high, const struct value *id, struct value *body, const struct sls_source *source)
{
	struct arena *ar = high->arena;

	if (body->kind == VALUE_STR && strchr(body->str.ptr, '.') != NULL) {
		struct value *key = key_like(ar, body->str, id);

		body = dict_new(ar);
		dict_put(body, key, list_new(ar));
	}
	if (body->kind == VALUE_DICT)
		return normalize(high, id, body, source);
	location_add_error(ar, high->errors, id,
	    "ID %s in SLS '%s' must map state functions to their arguments, but is %s",
	    value_repr(ar, id), source->sls,
	    value_given(body) ? str_printf(ar, "a %s", value_type_name(body)) : "empty");
	return NULL;
}

static void
add_id(struct high *high, struct value *id, struct value *body)
{
	size_t earlier = dict_index(high->ids, id);

	if (earlier == CONTAINER_NOT_FOUND) {
		dict_put(high->ids, id, body);
		return;
	}
	const char *other =
	    value_show_text(high->arena, dict_get(high->ids->items[earlier], "__sls__"));
	location_add_error(high->arena, high->errors, id,
	    "ID %s is declared in SLS '%s' too, at %s; IDs must be unique",
	    value_repr(high->arena, id), other,
	    location_of_key(high->arena, high->ids->keys[earlier], "an unknown line"));
}

static void
add_extends(struct high *high, const struct value *key, const struct value *extends,
    const struct sls_source *source)
{
	if (extends->kind != VALUE_DICT) {
		location_add_error(
		    high->arena, high->errors, key, "extend must map IDs to declarations");
		return;
	}
	for (size_t i = 0; i < extends->len; i++) {
		struct value *body = declaration(high, extends->keys[i], extends->items[i], source);
		struct value *extend = dict_new(high->arena);

		if (body != NULL) {
			dict_put(extend, extends->keys[i], body);
			list_add(high->extends, extend);
		}
	}
}

/* Each leading dot goes up one level, where an init.sls counts as a level of its own. */
static const char *
absolute_name(struct arena *ar, const char *name, const struct sls_source *from)
{
	const char *base = from->path != NULL ? from->path : "";

	if (*name != '.')
		return name;
	for (; *name == '.'; name++) {
		if (*base == '\0')
			return NULL;
		base = path_dirname(ar, base);
	}
	struct str spelt = str_slice(str_of(from->sls != NULL ? from->sls : ""), 0, strlen(base));

	/* If the including file was named with slashes, as in roles/web, the new name keeps them.
	 */
	if (strcmp(str_replace(ar, spelt, ".", "/"), base) == 0)
		base = str_dup(ar, spelt);
	else
		base = str_replace(ar, str_of(base), "/", ".");
	return str_printf(ar, "%s%s%s", base, *base != '\0' && *name != '\0' ? "." : "", name);
}

static void
add_includes(struct high *high, const struct value *key, const struct value *includes,
    const struct sls_source *source)
{
	struct arena *ar = high->arena;

	if (includes->kind != VALUE_LIST) {
		location_add_error(ar, high->errors, key, "include must be a list of SLS names%s",
		    value_given(includes) ? "" : ", but is empty");
		return;
	}
	for (size_t i = 0; i < includes->len; i++) {
		const struct value *entry = includes->items[i];
		bool with_env = entry->kind == VALUE_DICT && entry->len == 1;
		const char *written = value_show_text(ar, with_env ? entry->items[0] : entry);
		const char *name = absolute_name(ar, written, source);

		if (name == NULL)
			location_add_error(ar, high->errors, key,
			    "the include '%s' goes above the top of the tree", written);
		else
			load_sls(high, with_env ? value_show_text(ar, entry->keys[0]) : source->env,
			    name, key);
	}
}

static void
number_states(struct high *high, const struct value *body)
{
	for (size_t i = 0; i < body->len; i++) {
		struct value *arguments = body->items[i];
		bool ordered = arguments->kind != VALUE_LIST || !high_is_module(body->keys[i]);

		for (size_t k = 0; !ordered && k < arguments->len; k++)
			ordered = dict_get(arguments->items[k], "order") != NULL;
		if (!ordered) {
			struct value *order = dict_new(high->arena);

			dict_set_int(order, "order", high->next_order++);
			list_add(arguments, order);
		}
	}
}

void
high_add(struct high *high, struct value *data, const struct sls_source *source)
{
	struct value *own = list_new(high->arena);
	size_t include = dict_index(data, value_text(high->arena, "include"));

	for (size_t i = 0; i < data->len; i++) {
		struct value *key = data->keys[i];
		struct value *body = data->items[i];

		if (value_is_text(key, "extend")) {
			add_extends(high, key, body, source);
		} else if (value_is_text(key, "exclude") && body->kind == VALUE_LIST) {
			list_extend(high->excludes, body);
		} else if (value_is_text(key, "exclude")) {
			location_add_error(
			    high->arena, high->errors, key, "exclude must be a list");
		} else if (i != include && (body = declaration(high, key, body, source)) != NULL) {
			add_id(high, key, body);
			list_add(own, body);
		}
	}
	/* What a file includes runs before its own states. */
	if (include != CONTAINER_NOT_FOUND)
		add_includes(high, data->keys[include], data->items[include], source);
	for (size_t i = 0; i < own->len &&
	     !value_equal(sls_setting(high->host, "state_auto_order"), value_bool(false));
	     i++)
		number_states(high, own->items[i]);
}

/* NULL, with the error recorded, if the file cannot be rendered to declarations. */
static struct value *
render_sls(struct high *high, struct sls_source *source, const struct value *included_at)
{
	const struct roots *roots = &high->host->files;
	struct arena *ar = high->arena;
	struct err e;

	source->path = roots_find_sls(ar, roots, source->env, source->sls);
	if (source->path == NULL) {
		roots_explain_missing_sls(ar, roots, source->env, source->sls, &e);
		location_add_error(ar, high->errors, included_at, "%s", e.text);
		return NULL;
	}
	source->file = roots_find(ar, roots, source->env, source->path);
	struct value *data = renderer_run(ar, source, NULL, NULL, &e);

	if (value_is(data, VALUE_DICT))
		return data;
	if (data != NULL)
		err_format(&e, "%s: an SLS file must map IDs to states, but this is a %s",
		    source->file, value_type_name(data));
	location_add_error(
	    ar, high->errors, NULL, "SLS '%s:%s': %s", source->env, source->sls, e.text);
	return NULL;
}

/* Last first. All includes of one glob share the list, so each name is taken off it only once. */
static struct value *
matching_names(
    struct high *high, const char *env, const char *pattern, const struct value *included_at)
{
	struct arena *ar = high->arena;
	const char *key = str_printf(ar, "%s:%s", env, pattern);
	struct value *left = dict_get(high->unloaded, key);
	struct err e;

	if (left != NULL)
		return left;
	const struct value *names =
	    roots_match_sls_again(ar, &high->host->files, env, pattern, high->listings, &e);

	left = list_new(ar);
	if (names == NULL)
		location_add_error(ar, high->errors, included_at, "%s", e.text);
	for (size_t i = names != NULL ? names->len : 0; i-- > 0;)
		list_add(left, names->items[i]);
	if (high->listings != NULL && str_is_glob(pattern))
		dict_set(high->unloaded, key, left);
	return left;
}

static void
load_sls(struct high *high, const char *env, const char *pattern, const struct value *included_at)
{
	struct arena *ar = high->arena;
	struct value *names = matching_names(high, env, pattern, included_at);

	while (names->len > 0 && !high->is_too_deep) {
		struct sls_source source = { .host = high->host,
			.caller = CALLER_TEMPLATE,
			.env = env,
			.sls = names->items[names->len - 1]->str.ptr };
		struct value *key =
		    value_printf(ar, "%s:%s", env, str_replace(ar, str_of(source.sls), "/", "."));
		size_t first_error = high->errors->len;

		container_remove_at(names, names->len - 1);
		if (dict_find(high->loaded, key) != NULL)
			continue;
		if (high->depth >= INCLUDE_DEPTH_MAX) {
			location_add_error(ar, high->errors, included_at,
			    "includes are nested more than %d deep", INCLUDE_DEPTH_MAX);
			high->is_too_deep = true;
			return;
		}
		set_add(high->loaded, key);
		struct value *data = render_sls(high, &source, included_at);
		high->depth++;
		if (data != NULL)
			high_add(high, data, &source);
		high->depth--;
		for (size_t k = first_error;
		     included_at != NULL && source.path != NULL && k < high->errors->len; k++)
			container_replace(high->errors, k,
			    value_printf(ar, "%s\n  in SLS '%s', included from %s",
				high->errors->items[k]->str.ptr, source.sls,
				location_of_key(ar, included_at, "another")));
	}
}

void
high_load(struct high *high, const struct value *matches)
{
	if (sls_flag(high->host, "shortcuts"))
		roots_remember(&high->host->files);
	for (size_t i = 0; i < matches->len; i++)
		for (size_t k = 0; k < matches->items[i]->len; k++)
			load_sls(high, matches->keys[i]->str.ptr,
			    value_show_text(high->arena, matches->items[i]->items[k]), NULL);
	roots_forget(&high->host->files);
}

struct value *
high_show(const struct high *high)
{
	struct value *shown = container_clone(high->arena, high->ids);

	if (high->extends->len > 0)
		dict_set(shown, "__extend__", high->extends);
	if (high->excludes->len > 0)
		dict_set(shown, "__exclude__", high->excludes);
	return shown;
}

static void
extend_and_verify(struct high *high)
{
	bool has_extends = high->extends->len > 0;

	high_extend(high);
	if (has_extends && high->errors->len == 0)
		high_verify(high);
}

/* Each step needs the ones before it to have found nothing wrong. */
void
high_resolve(struct high *high)
{
	static void (*const steps[])(struct high *) = { high_verify, extend_and_verify,
		high_reverse_requisites, high_exclude };

	for (size_t i = 0; i < COUNT_OF(steps) && high->errors->len == 0; i++)
		steps[i](high);
}
