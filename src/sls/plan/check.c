#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/place.h"
#include "sls/plan/check.h"
#include "sls/plan/content.h"
#include "sls/plan/grain_programs.h"
#include "sls/plan/run.h"

/* Arguments that name something in the file roots. Of a list, one is enough. */
#define SOURCE_ARGUMENTS "source source_hash key_url requirements"

struct checker {
	struct sls_call *call;
	struct value *errors;
	struct value *warnings;
};

static void
complain(struct checker *k, const struct low *low, const char *text)
{
	place_complain(k->call->arena, k->errors, low->declared_at, "ID '%s': %s",
	    dict_text(low->data, "__id__"), text);
}

/* Returns its place on the master, "" for a source that is not there to look for, or NULL. */
static const char *
find_source(
    struct checker *k, const struct low *low, const struct value *source, struct salt_url *url)
{
	struct arena *ar = k->call->arena;
	const struct roots *roots = &k->call->host->files;
	struct err ignored;

	if (source->kind == VALUE_DICT && source->len == 1)
		source = source->keys[0];
	if (source->kind != VALUE_STR || !str_starts(source->str, "salt://"))
		return "";
	if (salt_url_parse(ar, source->str.ptr, content_env(ar, low->data), url, &ignored) < 0)
		return NULL;
	const char *file = roots_find(ar, roots, url->env, url->path);
	return file != NULL ? file : roots_find_dir(ar, roots, url->env, url->path);
}

static void
try_template(struct checker *k, const struct low *low, const char *url)
{
	struct value *request = dict_new(k->call->arena);
	struct value *variables = dict_ensure(request, "variables", VALUE_DICT);
	struct err e;

	dict_set_text(request, "url", url);
	dict_set(variables, "accumulator", dict_new(k->call->arena));
	if (content_render(k->call->host, low->data, request, &e) == NULL)
		place_complain(k->call->arena, k->warnings, low->declared_at,
		    "ID '%s': as the host is now, its template fails: %s",
		    dict_text(low->data, "__id__"), e.text);
}

/* A template may rest on what earlier states do, so its failure is only a warning. */
static void
try_templates(
    struct checker *k, const struct low *low, const struct salt_url *url, const char *place)
{
	struct arena *ar = k->call->arena;
	struct err ignored;

	if (!value_is_text(dict_get(low->data, "template"), "jinja"))
		return;
	if (!fs_is_dir(place)) {
		try_template(k, low, str_printf(ar, "salt://%s?saltenv=%s", url->path, url->env));
		return;
	}
	const struct value *files =
	    roots_list(ar, &k->call->host->files, url->env, url->path, &ignored);

	for (size_t i = 0; files != NULL && i < files->len; i++)
		if (fs_is_file(files->items[i]->str.ptr))
			try_template(k, low,
			    str_printf(
				ar, "salt://%s?saltenv=%s", files->keys[i]->str.ptr, url->env));
}

static void
check_alternatives(struct checker *k, const struct low *low, struct value *given, bool is_template)
{
	struct arena *ar = k->call->arena;
	const struct value *sources = list_of(ar, given);
	const char *place = sources->len == 0 ? "" : NULL;
	struct salt_url url;

	for (size_t i = 0; place == NULL && i < sources->len; i++)
		place = find_source(k, low, sources->items[i], &url);
	if (place == NULL)
		complain(k, low,
		    str_printf(ar, "%s %s",
			sources->len > 1 ? "none of these sources exists:" : "there is no",
			value_join(ar, sources, ", ").ptr));
	else if (*place != '\0' && is_template)
		try_templates(k, low, &url, place);
}

static void
check_sources(struct checker *k, const struct low *low)
{
	struct arena *ar = k->call->arena;
	const struct value *each = list_of(ar, dict_get(low->data, "sources"));
	const char *name = dict_text(low->data, "name");

	for (size_t i = 0; i < low->data->len; i++)
		if (str_among(low->data->keys[i]->str.ptr, SOURCE_ARGUMENTS))
			check_alternatives(k, low, low->data->items[i],
			    value_is_text(low->data->keys[i], "source"));
	/* pkg.installed has {name: source}. */
	for (size_t i = 0; i < each->len; i++)
		check_alternatives(k, low,
		    each->items[i]->kind == VALUE_DICT && each->items[i]->len == 1 ?
			each->items[i]->items[0] :
			each->items[i],
		    false);
	/* cmd.script's name may be its source, with arguments after it. */
	if (name != NULL && value_is_text(dict_get(low->data, "state"), "cmd") &&
	    dict_get(low->data, "source") == NULL)
		check_alternatives(
		    k, low, value_str(ar, (struct str){ name, strcspn(name, " ") }), true);
}

static void
note_python(struct checker *k)
{
	static const char *const folders[] = { "_modules", "_states", "_renderers" };
	struct arena *ar = k->call->arena;
	struct err ignored;

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		const struct value *files =
		    roots_list(ar, &k->call->host->files, k->call->saltenv, folders[i], &ignored);

		for (size_t n = 0; files != NULL && n < files->len; n++)
			if (str_ends(files->keys[n]->str, ".py"))
				list_add(k->warnings,
				    value_printf(ar,
					"%s: thinctl does not load Salt's Python modules",
					files->items[n]->str.ptr));
	}
}

struct value *
check_states(struct sls_call *c, struct lows lows, struct value *errors)
{
	struct value *report = dict_new_ordered(c->arena);
	struct checker k = { c, errors, list_new(c->arena) };

	dict_set(report, "errors", k.errors);
	dict_set(report, "warnings", k.warnings);
	const struct value *findings = run_check(c, lows);

	if (findings == NULL)
		return NULL;
	list_extend(k.errors, list_of(c->arena, dict_get(findings, "errors")));
	list_extend(k.warnings, list_of(c->arena, dict_get(findings, "warnings")));
	for (size_t i = 0; i < lows.len; i++)
		check_sources(&k, &lows.items[i]);
	note_python(&k);
	list_extend(k.errors, grain_programs_refusals(c->host));
	dict_set_int(report, "states", (int64_t)lows.len);
	c->retcode = k.errors->len > 0;
	return report;
}
