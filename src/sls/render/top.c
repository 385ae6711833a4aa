#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/host/location.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "sls/render/top.h"
#include "sls/render/top_excerpt.h"

struct reader {
	struct arena *arena;
	struct err *err;
	struct sls_host *host;
	enum sls_caller caller;
	const struct roots *roots;
	const char *only_env;
	struct value *files; /* environment: the top files found in it, as data */
	struct top *top;
	struct value *named; /* the set of the (environment, SLS) that the host has got so far */
};

static int
check_sections(struct reader *r, const struct value *data, const char *file)
{
	if (data->kind != VALUE_DICT)
		return err_set(r->err,
		    "%s: a top file must map environments to targets, but this is a %s", file,
		    value_type_name(data));
	for (size_t i = 0; i < data->len; i++) {
		const struct value *targets = data->items[i];

		if (data->keys[i]->kind != VALUE_STR ||
		    (targets->kind != VALUE_DICT && value_given(targets)))
			return err_set(r->err,
			    "%s: the environment %s must map targets to lists of SLS names",
			    location_of_key(r->arena, data->keys[i], file),
			    value_repr(r->arena, data->keys[i]));
	}
	return 0;
}

static struct sls_source
source_of(const struct reader *r, const char *env, const char *path)
{
	return (struct sls_source){ .host = r->host,
		.caller = r->caller,
		.env = env,
		.sls = "",
		.path = path,
		.file = path != NULL ? roots_find(r->arena, r->roots, env, path) : NULL,
		.is_top = true };
}

/* Reads a top file and those that it includes. `seen` holds the paths read so far. */
static int
read_file(struct reader *r, const char *env, const char *path, struct value *seen)
{
	struct sls_source source = source_of(r, env, path);

	if (source.file == NULL || dict_get(seen, path) != NULL)
		return 0;
	set_add(seen, value_text(r->arena, path));
	struct value *data = renderer_run(r->arena, &source, NULL, NULL, r->err);
	const struct value *includes = list_of(r->arena, dict_take(data, "include"));

	if (data == NULL || check_sections(r, data, source.file) < 0)
		return -1;
	if (data->len > 0)
		list_add(dict_ensure(r->files, env, VALUE_LIST), data);
	for (size_t i = 0; i < includes->len; i++) {
		const struct value *names = roots_match_sls(
		    r->arena, r->roots, env, value_show_text(r->arena, includes->items[i]), r->err);

		for (size_t k = 0; names != NULL && k < names->len; k++)
			if (read_file(r, env,
				roots_find_sls(r->arena, r->roots, env, names->items[k]->str.ptr),
				seen) < 0)
				return -1;
		if (names == NULL)
			return -1;
	}
	return 0;
}

static struct value *
environments(struct reader *r, const char *only)
{
	struct value *all = roots_envs(r->arena, r->roots);
	struct value *order = sls_setting(r->host, "env_order");
	struct value *chosen = list_new(r->arena);

	if (only != NULL)
		list_add_text(chosen, only);
	for (size_t i = 0; only == NULL && r->caller != CALLER_PILLAR &&
	     value_is(order, VALUE_LIST) && i < order->len;
	     i++)
		if (list_find(all, order->items[i]) != CONTAINER_NOT_FOUND)
			list_add(chosen, order->items[i]);
	return chosen->len > 0 ? chosen : all;
}

static const char *
path_of(const char *name)
{
	struct str path = str_of(name);

	str_skip(&path, "salt://");
	return path.ptr;
}

static int
read_files(struct reader *r, const struct value *envs, const char *name)
{
	for (size_t i = 0; i < envs->len; i++)
		if (read_file(r, envs->items[i]->str.ptr, path_of(name),
			container_new(r->arena, VALUE_SET)) < 0)
			return -1;
	return 0;
}

static void
add_section(struct reader *r, const char *env, const struct value *targets, bool accumulate)
{
	struct value *section = dict_ensure(r->top->sections, env, VALUE_DICT);

	for (size_t i = 0; i < targets->len; i++) {
		struct value *earlier = accumulate ? dict_find(section, targets->keys[i]) : NULL;
		struct value *entries = container_clone(r->arena, list_of(r->arena, earlier));

		list_extend(entries, list_of(r->arena, targets->items[i]));
		dict_put(section, targets->keys[i], entries);
	}
}

/* Takes the sections of the top files in `from`: all of them, or only the one for `env`. */
static void
add_sections(struct reader *r, const char *from, const char *env, bool accumulate)
{
	const struct value *files = list_of(r->arena, dict_get(r->files, from));

	for (size_t i = 0; i < files->len; i++) {
		const struct value *data = files->items[i];

		for (size_t k = 0; k < data->len; k++)
			if (env == NULL || value_is_text(data->keys[k], env))
				add_section(r, data->keys[k]->str.ptr, data->items[k], accumulate);
	}
}

static int
merge_state_tops(struct reader *r, const struct value *envs)
{
	const char *strategy = sls_option(r->host, "top_file_merging_strategy", "merge");

	if (!str_among(strategy, "merge same merge_all"))
		return err_set(r->err,
		    "top_file_merging_strategy must be merge, same or merge_all, not '%s'",
		    strategy);
	/* With "merge", the base top file counts for all environments, and others for their own. */
	if (strcmp(strategy, "merge") == 0)
		add_sections(r, "base", NULL, false);
	for (size_t i = 0; i < envs->len; i++) {
		const char *env = envs->items[i]->str.ptr;

		if (strcmp(strategy, "merge_all") == 0)
			add_sections(r, env, NULL, true);
		else if (strcmp(strategy, "same") == 0 && dict_get(r->files, env) == NULL)
			add_sections(r, sls_option(r->host, "default_top", "base"), env, false);
		else if (dict_get(r->top->sections, env) == NULL)
			add_sections(r, env, env, false);
	}
	return 0;
}

/* An option such as "- match: grain" among a target's entries. The last one counts. */
static struct value *
entry_option(const struct value *entries, const char *name)
{
	for (size_t i = entries->len; i-- > 0;)
		if (dict_get(entries->items[i], name) != NULL)
			return dict_get(entries->items[i], name);
	return NULL;
}

static void
add_match(struct reader *r, const char *env, struct value *sls, bool optional)
{
	struct value *names = dict_ensure(r->top->matches, env, VALUE_LIST);

	sls = value_str(r->arena, value_show(r->arena, sls));
	struct value *key = tuple_pair(r->arena, value_text(r->arena, env), sls);

	if (r->caller != CALLER_PILLAR || dict_find(r->named, key) == NULL)
		list_add(names, sls);
	set_add(r->named, key);
	if (optional)
		list_add(r->top->optional, value_printf(r->arena, "%s:%s", env, sls->str.ptr));
}

static int
match_target(struct reader *r, const char *env, struct value *target, const struct value *entries)
{
	struct match_subject subject = match_subject(r->arena, r->host, r->err);
	const struct value *matcher = entry_option(entries, "match");
	int matches = match_run(
	    &subject, matcher != NULL ? value_show_text(r->arena, matcher) : "compound", target);

	if (matches <= 0)
		return matches < 0 ?
		    err_wrap(r->err, "%s", location_of_key(r->arena, target, "top file")) :
		    0;
	bool optional = value_truthy(entry_option(entries, "ignore_missing"));

	dict_ensure(r->top->matches, env, VALUE_LIST);
	for (size_t i = 0; i < entries->len; i++) {
		struct value *entry = entries->items[i];
		const struct value *nested = dict_get(entry, "subfilter");

		for (size_t k = 0; value_is(nested, VALUE_DICT) && k < nested->len; k++)
			if (match_target(
				r, env, nested->keys[k], list_of(r->arena, nested->items[k])) < 0)
				return -1;
		if (value_given(entry) && !value_is_container(entry))
			add_match(r, env, entry, optional);
		else if (entry->kind == VALUE_DICT && entry->len == 1 &&
		    dict_find(r->roots->environments, entry->keys[0]) != NULL)
			add_match(r, entry->keys[0]->str.ptr, entry->items[0], false);
	}
	return 0;
}

/* A pillar's targets may have an `order`; those without one have 0. */
static const struct value *
targets_in_order(struct reader *r, const struct value *section)
{
	struct value *ranks = list_new(r->arena);

	for (size_t i = 0; i < section->len; i++) {
		const struct value *order =
		    r->caller == CALLER_PILLAR ? entry_option(section->items[i], "order") : NULL;
		int64_t rank = 0;

		if (order != NULL)
			str_to_int(value_show(r->arena, order), 10, &rank);
		list_add(ranks, value_int(r->arena, rank));
	}
	return value_sorted(r->arena, dict_keys(r->arena, section), ranks, false, r->err);
}

static int
match_sections(struct reader *r)
{
	const struct value *sections = r->top->sections;

	for (size_t i = 0; i < sections->len; i++) {
		const char *env = sections->keys[i]->str.ptr;
		const struct value *targets = targets_in_order(r, sections->items[i]);

		if (r->only_env != NULL && strcmp(env, r->only_env) != 0)
			continue;
		for (size_t k = 0; k < targets->len; k++) {
			const struct value *entries =
			    dict_find(sections->items[i], targets->items[k]);

			if (entries != NULL && match_target(r, env, targets->items[k], entries) < 0)
				return -1;
		}
	}
	return 0;
}

static struct reader
start(struct sls_host *h, enum sls_caller caller, const char *only_env, struct top *top,
    struct err *e)
{
	struct arena *ar = h->arena;

	*top = (struct top){ dict_new_ordered(ar), list_new(ar), dict_new_ordered(ar) };
	return (struct reader){ ar, e, h, caller,
		caller == CALLER_PILLAR ? &h->pillar_files : &h->files, only_env, dict_new(ar), top,
		container_new(ar, VALUE_SET) };
}

int
top_of_states(
    struct sls_host *h, const char *only_env, const char *name, struct top *top, struct err *e)
{
	struct reader r = start(h, CALLER_TEMPLATE, only_env, top, e);
	const char *top_env =
	    only_env != NULL ? only_env : sls_option(h, "state_top_saltenv", NULL);
	const struct value *envs = environments(&r, top_env);

	if (top_env != NULL && roots_check_env(r.roots, top_env, e) < 0)
		return -1;
	if (read_files(&r, envs, name) < 0 || merge_state_tops(&r, envs) < 0)
		return -1;
	return match_sections(&r);
}

/* A later environment's pillar wins, so those that env_order names go to the end in its order. */
static void
order_sections(struct reader *r)
{
	const struct value *order = list_of(r->arena, sls_setting(r->host, "env_order"));

	for (size_t i = 0; i < order->len; i++) {
		const char *env = value_show_text(r->arena, order->items[i]);
		struct value *section = dict_take(r->top->sections, env);

		if (section != NULL)
			dict_set(r->top->sections, env, section);
	}
}

/* Only for a sole top file: of several, one's entry may replace another's. */
static bool
read_excerpt(struct reader *r, const struct value *envs, const char *name)
{
	struct sls_source sole = { 0 };

	for (size_t i = 0; i < envs->len; i++) {
		struct sls_source source = source_of(r, envs->items[i]->str.ptr, path_of(name));

		if (source.file != NULL && sole.file != NULL)
			return false;
		if (source.file != NULL)
			sole = source;
	}
	struct value *data = sole.file != NULL ? top_excerpt(r->arena, &sole) : NULL;

	if (data == NULL || check_sections(r, data, sole.file) < 0)
		return false;
	list_add(dict_ensure(r->files, sole.env, VALUE_LIST), data);
	return true;
}

static int
match_pillar_tops(struct reader *r, const struct value *envs)
{
	for (size_t i = 0; i < envs->len; i++)
		add_sections(r, envs->items[i]->str.ptr, NULL, false);
	order_sections(r);
	return match_sections(r);
}

int
top_of_pillar(struct sls_host *h, const char *only_env, struct top *top, struct err *e)
{
	struct reader r = start(h, CALLER_PILLAR, only_env, top, e);
	const struct value *envs = environments(&r, only_env);
	const char *name = sls_option(h, "state_top", "top.sls");

	if (read_excerpt(&r, envs, name) && match_pillar_tops(&r, envs) == 0)
		return 0;
	/* An error in an excerpt comes again from the whole file, which can tell the line. */
	r = start(h, CALLER_PILLAR, only_env, top, e);
	return read_files(&r, envs, name) < 0 ? -1 : match_pillar_tops(&r, envs);
}
