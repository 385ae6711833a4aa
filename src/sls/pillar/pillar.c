#include <string.h>

#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/files/roots_list.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/pillar/external.h"
#include "sls/pillar/pillar.h"
#include "sls/pillar/secrets.h"
#include "sls/render/python.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "sls/render/top.h"
#include "sls/sdb/sdb.h"
#include "sls/stores/sops.h"

#define INCLUDE_DEPTH_MAX 200

struct compiler {
	struct arena *arena;
	struct sls_host *host;
	struct err *err;
	struct value *errors;
	struct top top;
	const char *env;
	struct value *rendered; /* SLS name: its data, without what it includes */
	struct value *listings; /* for roots_match_sls_again() */
	struct value *unions; /* for merge_update_again(); NULL until lists are merged */
	size_t depth;
};

static struct value *render_sls(struct compiler *, const char *sls, const struct value *variables,
    const struct value *named_at);

static void
record_error(struct compiler *c, const struct value *key)
{
	pillar_note_quoted_secrets(c->host->opts, str_of(c->err->text));
	location_add_error(c->arena, c->errors, key, "%s", c->err->text);
}

/* Returns the merged dict, which may be `base` itself. */
static struct value *
merge(struct compiler *c, struct value *base, struct value *more)
{
	const char *strategy = sls_option(c->host, "pillar_source_merging_strategy", "smart");
	bool merge_lists = sls_flag(c->host, "pillar_merge_lists");

	if (more == NULL)
		return base;
	/* In place, so that the cost does not grow with what has been merged before. */
	if (str_among(strategy, "smart recurse")) {
		if (merge_lists && c->unions == NULL)
			c->unions = dict_new(c->arena);
		merge_update_again(c->arena, base, value_copy(c->arena, more), c->unions);
		return base;
	}
	struct value *merged = merge_dicts(c->arena, base, more, strategy, merge_lists, c->err);
	if (merged == NULL)
		record_error(c, NULL);
	return merged != NULL ? merged : base;
}

static struct value *
nest_under(struct arena *ar, struct value *data, struct value *key)
{
	const struct value *parts = list_split(ar, key, ":");

	for (size_t i = parts->len; data != NULL && i-- > 0;) {
		struct value *outer = dict_new(ar);

		dict_put(outer, value_str(ar, value_show(ar, parts->items[i])), data);
		data = outer;
	}
	return data;
}

/* An include is a name, or a name with `defaults` and `key` below it. */
static struct value *
merge_include(struct compiler *c, struct value *into, const struct sls_source *from,
    const struct value *entry, const struct value *at)
{
	bool detailed = entry->kind == VALUE_DICT && entry->len > 0;
	const struct value *options = detailed ? entry->items[0] : NULL;
	const char *name = value_show_text(c->arena, detailed ? entry->keys[0] : entry);

	if (*name == '.') {
		const char *package =
		    str_replace(c->arena, str_of(path_dirname(c->arena, from->path)), "/", ".");

		name = *package != '\0' ? str_printf(c->arena, "%s%s", package, name) : name + 1;
	}
	const struct value *names = roots_match_sls_again(
	    c->arena, &c->host->pillar_files, c->env, name, c->listings, c->err);
	if (names == NULL)
		record_error(c, at);
	for (size_t i = 0; names != NULL && i < names->len; i++) {
		struct value *data = dict_find(c->rendered, names->items[i]);

		if (data == NULL)
			data = render_sls(
			    c, names->items[i]->str.ptr, dict_get(options, "defaults"), at);
		if (value_truthy(data))
			into = merge(c, into, nest_under(c->arena, data, dict_get(options, "key")));
	}
	return into;
}

static struct value *
with_includes(struct compiler *c, const struct sls_source *source, struct value *own)
{
	size_t index = dict_index(own, value_text(c->arena, "include"));
	bool includes_win = sls_flag(c->host, "pillar_includes_override_sls");

	if (index == CONTAINER_NOT_FOUND)
		return own;
	const struct value *at = own->keys[index];
	const struct value *includes = dict_take(own, "include");
	if (includes->kind != VALUE_LIST || c->depth >= INCLUDE_DEPTH_MAX) {
		location_add_error(c->arena, c->errors, at,
		    "include must be a list of SLS names, at most %d files deep",
		    INCLUDE_DEPTH_MAX);
		return own;
	}
	struct value *merged =
	    includes_win ? value_copy(c->arena, own) : dict_new_ordered(c->arena);
	c->depth++;
	for (size_t i = 0; i < includes->len; i++)
		merged = merge_include(c, merged, source, includes->items[i], at);
	c->depth--;
	return includes_win ? merged : merge(c, merged, own);
}

static bool
is_optional(struct compiler *c, const char *sls)
{
	const char *name = str_printf(c->arena, "%s:%s", c->env, sls);

	for (size_t i = 0; i < c->top.optional->len; i++)
		if (strcmp(c->top.optional->items[i]->str.ptr, name) == 0 ||
		    str_glob(c->top.optional->items[i]->str.ptr, name))
			return true;
	return false;
}

/* Returns NULL if the file is missing or has an error, and records the error. */
static struct value *
render_sls(struct compiler *c, const char *sls, const struct value *variables,
    const struct value *named_at)
{
	const struct roots *roots = &c->host->pillar_files;
	struct sls_source source = { c->host, CALLER_PILLAR, c->env, sls,
		roots_find_sls(c->arena, roots, c->env, sls), .variables = variables };

	if (source.path == NULL) {
		if (!is_optional(c, sls)) {
			roots_explain_missing_sls(c->arena, roots, c->env, sls, c->err);
			err_prepend(c->err, "pillar");
			record_error(c, named_at);
		}
		return NULL;
	}
	source.file = roots_find(c->arena, roots, c->env, source.path);
	struct value *data = renderer_run(c->arena, &source, NULL, NULL, c->err);

	if (data != NULL && data->kind != VALUE_DICT)
		data = err_null(c->err, "%s: a pillar file must hold a mapping, not a %s",
		    source.file, value_type_name(data));
	dict_set(c->rendered, sls, data != NULL ? data : value_none());
	if (data != NULL)
		return with_includes(c, &source, data);
	err_prepend(c->err, "pillar SLS '%s:%s'", c->env, sls);
	record_error(c, NULL);
	return NULL;
}

static struct value *
merge_environment(
    struct compiler *c, struct value *pillar, const char *env, const struct value *patterns)
{
	c->env = env;
	c->rendered = dict_new(c->arena);
	c->listings = sls_flag(c->host, "shortcuts") ? dict_new(c->arena) : NULL;
	for (size_t i = 0; i < patterns->len; i++) {
		const struct value *names = roots_match_sls_again(c->arena, &c->host->pillar_files,
		    env, patterns->items[i]->str.ptr, c->listings, c->err);

		if (names == NULL)
			record_error(c, NULL);
		for (size_t k = 0; names != NULL && k < names->len; k++)
			pillar =
			    merge(c, pillar, render_sls(c, names->items[k]->str.ptr, NULL, NULL));
	}
	return pillar;
}

static struct value *
pillar_so_far(struct compiler *c, struct value *pillar)
{
	return merge(c, value_copy(c->arena, pillar), c->host->facts.pillar_override);
}

/* The function sees the pillar so far, and may change that as well as return more. */
static struct value *
run_own_source(struct compiler *c, struct value **pillar, const struct sls_source *source,
    struct value *settings)
{
	struct sls_host *h = c->host;
	struct value *keywords = dict_new(c->arena);

	dict_set_text(keywords, "name", source->file);
	dict_set_text(keywords, "minion_id", h->id);
	dict_set(keywords, "pillar", pillar_so_far(c, *pillar));
	dict_set(keywords, "settings", settings != NULL ? settings : list_new(c->arena));
	const struct value *answer =
	    python_on_master(c->arena, source, "master.pillar.external", keywords, c->err);
	struct value *data = dict_get(answer, "result");

	if (value_truthy(data) && data->kind != VALUE_DICT)
		answer = err_null(c->err, "it must return a dict, not a %s", value_type_name(data));
	if (answer == NULL)
		return err_null_wrap(c->err, "the ext_pillar '%s'", source->file);
	if (value_is(dict_get(answer, "pillar"), VALUE_DICT))
		*pillar = dict_get(answer, "pillar");
	return value_truthy(data) ? data : dict_new(c->arena);
}

static struct value *
merge_source(
    struct compiler *c, struct value *pillar, const struct value *name, struct value *settings)
{
	struct sls_source source = { .host = c->host,
		.caller = CALLER_PILLAR,
		.env = "base",
		.sls = "",
		.file = value_show_text(c->arena, name) };
	const struct external_pillar *known = external_find(source.file);
	bool is_own = python_may_be_own(&source, "pillar", source.file, known != NULL);
	struct value *data;

	if (is_own)
		data = run_own_source(c, &pillar, &source, settings);
	else if (known != NULL)
		data = known->read(&(struct external_call){ c->arena, c->err, c->host, settings,
		    known->reads_pillar ? pillar_so_far(c, pillar) : NULL });
	else
		data = err_null(c->err,
		    "thinctl has the ext_pillar %s, but not %s, and the tree has no _pillar",
		    external_names(c->arena), value_repr(c->arena, name));
	if (data == NULL && known != NULL && !is_own)
		err_prepend(c->err, "the ext_pillar '%s'", source.file);
	if (data == NULL)
		record_error(c, name);
	return merge(c, pillar, data);
}

/* An entry of ext_pillar is a name, or a dict that may name several sources. */
static struct value *
merge_external(struct compiler *c, struct value *pillar)
{
	const struct value *settings = sdb_settings(c->host->sdb, c->arena, "ext_pillar", c->err);
	const struct value *entries = list_of(c->arena, dict_get(settings, "ext_pillar"));

	if (settings == NULL)
		record_error(c, NULL);
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];

		if (entry->kind != VALUE_DICT)
			pillar = merge_source(c, pillar, entry, NULL);
		for (size_t k = 0; entry->kind == VALUE_DICT && k < entry->len; k++)
			pillar = merge_source(c, pillar, entry->keys[k], entry->items[k]);
	}
	return pillar;
}

const char *
pillar_environment(const struct sls_host *h)
{
	const char *env = sls_option(h, "pillarenv", NULL);

	if (env == NULL && sls_flag(h, "pillarenv_from_saltenv"))
		env = sls_option(h, "saltenv", NULL);
	if (env == NULL && strcmp(sls_option(h, "pillar_source_merging_strategy", ""), "none") == 0)
		env = sls_option(h, "saltenv", "base");
	return env;
}

/* Salt goes on with an empty pillar, so that a typo applies every formula's defaults. */
static int
check_environment(const struct sls_host *h, struct err *e)
{
	const char *env = sls_option(h, "pillarenv", "base");

	if (strcmp(env, "base") == 0 || roots_has_env(&h->pillar_files, env))
		return 0;
	return err_set(e, "pillarenv: pillar_roots has no environment '%s'", env);
}

/* Adds the files that the top file of the pillar roots gives this host. */
static struct value *
merge_top(struct compiler *c, struct value *pillar)
{
	if (top_of_pillar(c->host, pillar_environment(c->host), &c->top, c->err) < 0) {
		err_prepend(c->err, "pillar top file");
		record_error(c, NULL);
	}
	for (size_t i = 0; i < c->top.matches->len; i++)
		pillar = merge_environment(
		    c, pillar, c->top.matches->keys[i]->str.ptr, c->top.matches->items[i]);
	return pillar;
}

struct value *
pillar_of_trees(struct sls_host *h, const struct value *trees, struct err *e)
{
	struct compiler c = {
		.arena = h->arena, .host = h, .err = e, .errors = list_new(h->arena)
	};
	struct roots own = h->pillar_files;
	struct value *pillar = dict_new(h->arena);

	for (size_t i = 0; i < trees->len; i++) {
		const char *name = str_printf(h->arena, "the remote, whose setting env is '%s',",
		    trees->items[i]->keys[0]->str.ptr);

		h->pillar_files =
		    (struct roots){ .setting = name, .environments = trees->items[i] };
		pillar = merge(&c, pillar, merge_top(&c, dict_new(h->arena)));
	}
	h->pillar_files = own;
	return c.errors->len == 0 ? pillar :
				    err_null(e, "%s", value_join(h->arena, c.errors, "\n").ptr);
}

void
pillar_compile(struct sls_host *h)
{
	struct err e;
	struct compiler c = {
		.arena = h->arena, .host = h, .err = &e, .errors = list_new(h->arena)
	};
	struct value *pillar = dict_new(h->arena);

	if (h->offline.pillar != NULL) {
		h->facts.pillar =
		    merge(&c, value_copy(h->arena, h->offline.pillar), h->facts.pillar_override);
		h->facts.pillar_errors = c.errors;
		pillar_note_secrets(h->opts, h->facts.pillar);
		return;
	}
	pillar_note_secrets(h->opts, h->facts.pillar_override);
	/* What pillar templates see as the pillar. */
	h->facts.pillar = merge(&c, dict_new(h->arena), h->facts.pillar_override);
	h->facts.pillar_errors = list_new(h->arena);
	if (sls_flag(h, "ext_pillar_first")) {
		pillar = merge_external(&c, pillar);
		pillar_note_secrets(h->opts, pillar);
		h->facts.pillar = pillar_so_far(&c, pillar);
	}

	if (check_environment(h, &e) < 0)
		record_error(&c, NULL);
	pillar = merge_top(&c, pillar);
	if (!sls_flag(h, "ext_pillar_first"))
		pillar = merge_external(&c, pillar);
	if (sls_check_settings(h, &e) < 0 || sops_refuse_ciphertext(h->arena, pillar, &e) < 0)
		record_error(&c, NULL);
	h->facts.pillar = merge(&c, pillar, h->facts.pillar_override);
	h->facts.pillar_errors = c.errors;
	pillar_note_secrets(h->opts, h->facts.pillar);
}
