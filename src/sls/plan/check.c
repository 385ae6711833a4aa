#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/cycles.h"
#include "sls/compile/high.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/build.h"
#include "sls/plan/check.h"
#include "sls/plan/content.h"
#include "sls/plan/gaps.h"
#include "sls/plan/python.h"
#include "sls/plan/refusals.h"
#include "sls/plan/typos.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"

struct checker {
	struct arena *arena;
	struct sls_host *host;
	struct value *errors;
	struct value *warnings;
	struct value *unchecked;
	bool is_partial; /* some SLS file needs the host, so a state may only seem to be missing */
	bool has_late_facts; /* some state changes the grains, the pillar or an accumulator */
	const struct low *state; /* the one that is being checked */
};

static void
add_finding(const struct checker *k, struct value *findings, const char *text)
{
	list_add(findings, high_describe(k->arena, k->state, text));
}

/* Whether the state's template may get values during the run that it does not have now. */
static bool
has_late_variables(const struct checker *k)
{
	return k->has_late_facts || slot_is_within(k->state->data);
}

static bool
gives_late_facts(struct arena *ar, const struct value *low)
{
	return value_truthy(dict_get(low, "reload_grains")) ||
	    value_truthy(dict_get(low, "reload_pillar")) ||
	    roles_sets_grains(signature_of_low(ar, low)) ||
	    strcmp(low_function(ar, low), "file.accumulated") == 0;
}

/*
 * A template may depend on what earlier states do to the host, so only a defect in its text is an
 * error. Without a login it has not asked the host, so it is going to fail in a run too.
 */
static void
try_template(const struct checker *k, const char *url, const struct value *text)
{
	struct err e;
	enum content_trial trial = content_try(k->host, k->state->data, url, text, &e);

	if (trial == CONTENT_DEFECTIVE)
		add_finding(
		    k, k->errors, str_printf(k->arena, "its template cannot render: %s", e.text));
	else if (trial == CONTENT_FAILS_NOW && sls_is_unknown(k->host, str_of(e.text)))
		add_finding(k, k->unchecked, str_printf(k->arena, "its template: %s", e.text));
	else if (trial == CONTENT_FAILS_NOW && k->host->facts.must_not_guess)
		add_finding(k, k->is_partial || has_late_variables(k) ? k->unchecked : k->errors,
		    str_printf(k->arena, "its template fails: %s", e.text));
	else if (trial == CONTENT_FAILS_NOW)
		add_finding(k, k->warnings,
		    str_printf(k->arena, "as the host is now, its template fails: %s", e.text));
}

/* The source is there, but may be unreadable. A directory stands for all the files below it. */
static void
check_found(const struct checker *k, const struct salt_url *url, bool is_template)
{
	struct arena *ar = k->arena;
	const char *file = roots_find(ar, &k->host->files, url->env, url->path);
	struct value *files = dict_new(ar);
	struct err e;

	if (file != NULL)
		dict_set_text(files, url->path, file);
	else
		files = roots_list(ar, &k->host->files, url->env, url->path, &e);
	if (files == NULL || (file != NULL && grant_file(k->host->grants, ar, file, &e) == NULL)) {
		add_finding(k, k->errors, e.text);
		return;
	}
	for (size_t i = 0; is_template && i < files->len; i++)
		if (fs_is_file(files->items[i]->str.ptr))
			try_template(k,
			    str_printf(
				ar, "salt://%s?saltenv=%s", files->keys[i]->str.ptr, url->env),
			    NULL);
}

/* Only salt:// sources can be looked for from here. Any other may exist, and ends the search. */
static void
check_alternatives(const struct checker *k, const struct value *sources, bool is_template)
{
	struct arena *ar = k->arena;
	struct salt_url url;
	struct err e;

	for (size_t i = 0; i < sources->len; i++) {
		const struct value *source = sources->items[i];

		if (source->kind == VALUE_DICT && source->len == 1)
			source = source->keys[0];
		if (source->kind != VALUE_STR || !str_starts(source->str, "salt://"))
			return;
		int found =
		    salt_url_parse(ar, source->str.ptr, low_env(ar, k->state->data), &url, &e);

		if (found == 0)
			found = roots_exists(
			    ar, &k->host->files, url.env, url.path, ROOTS_FILE | ROOTS_DIR, &e);
		if (found < 0)
			add_finding(k, k->errors, e.text);
		if (found > 0)
			check_found(k, &url, is_template);
		if (found != 0)
			return;
	}
	add_finding(k, k->errors,
	    str_printf(ar, "%s %s",
		sources->len > 1 ? "none of these sources exists:" : "there is no",
		value_join(ar, sources, ", ").ptr));
}

static void
check_contents(const struct checker *k)
{
	const struct value *low = k->state->data;
	const struct signature *signature = signature_of_low(k->arena, low);
	const char *engine = roles_engine(k->arena, signature, low);
	bool renders = engine != NULL && str_among(engine, TEMPLATE_ENGINES);
	const struct value *rendered = needs_sources(k->arena, signature, low, false);
	const struct value *all = needs_sources(k->arena, signature, low, true);
	const struct value *texts = content_texts(k->host, k->arena, low);

	for (size_t i = 0; i < all->len; i++)
		check_alternatives(k, all->items[i],
		    renders && list_find(rendered, all->items[i]) != CONTAINER_NOT_FOUND);
	for (size_t i = 0; renders && i < texts->len; i++)
		try_template(k, NULL, texts->items[i]);
}

static void
check_python(const struct checker *k)
{
	bool is_final = false;
	const char *absence = plan_python_absence(k->host, k->state->data, &is_final);

	if (k->host->facts.must_not_guess)
		add_finding(k, k->warnings, "only the host can tell whether its Python loads");
	if (absence != NULL)
		add_finding(k, is_final ? k->errors : k->warnings, absence);
}

static void
check_state(const struct checker *k, const struct value *entry)
{
	/* Only Python knows the arguments of its own functions. */
	bool is_native = plan_python_used(k->host, k->state->data)->len == 0;
	const struct value *warnings = typos_and_unused_arguments(k->arena, k->state->data);
	const char *error = dict_text(entry, "error");
	struct err e;

	if (error == NULL && is_native && typos_check_all(k->arena, k->state->data, &e) < 0)
		error = e.text;
	if (error != NULL)
		add_finding(k, k->errors, error);
	for (size_t i = 0; error == NULL && is_native && i < warnings->len; i++)
		add_finding(k, k->warnings, warnings->items[i]->str.ptr);
	for (const char *const *key = WORDS("missing", "missing_listen"); *key != NULL; key++)
		if (dict_text(entry, *key) != NULL)
			add_finding(
			    k, k->is_partial ? k->unchecked : k->errors, dict_text(entry, *key));
	if (error == NULL && !is_native)
		check_python(k);
	check_contents(k);
}

struct value *
check_states(struct sls_call *c, struct compiled tree)
{
	struct sls_host *h = c->host;
	struct lows lows = tree.lows;
	struct value *errors = tree.errors;
	struct checker k = { .arena = c->arena,
		.host = h,
		.errors = errors,
		.warnings = list_new(c->arena),
		.unchecked = tree.unchecked,
		.is_partial = tree.unchecked->len > 0 };
	const struct value *entries = dict_get(
	    plan_build(h, &lows, refusals_by_state(h, &lows), list_new(h->notes)), "states");
	struct value *report = dict_new_ordered(c->arena);

	for (size_t i = 0; i < lows.len; i++)
		k.has_late_facts |= gives_late_facts(c->arena, lows.items[i].data);
	for (size_t i = 0; i < lows.len; i++) {
		k.state = &lows.items[i];
		check_state(&k, entries->items[i]);
	}
	list_extend(errors, cycles_find(c->arena, &lows, entries));
	if (h->facts.grain_files_error != NULL)
		list_add(k.warnings,
		    value_printf(
			c->arena, "a file in _grains did not run: %s", h->facts.grain_files_error));
	dict_set(report, "errors", errors);
	if (h->facts.must_not_guess)
		dict_set(report, "not_checked", k.unchecked);
	dict_set(report, "warnings", k.warnings);
	dict_set_int(report, "states", (int64_t)lows.len);
	gaps_report(h, c->arena, &lows, report);
	c->retcode = errors->len + k.unchecked->len > 0;
	return report;
}
