#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible_module.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/detach.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/place.h"
#include "sls/plan/content.h"
#include "sls/plan/downloads.h"
#include "sls/plan/grain_programs.h"
#include "sls/plan/run.h"
#include "wire/result.h"

/* Arguments that only templates read: a URL in them is not a source. */
#define TEMPLATE_DATA "context defaults contents"

static void
add_module(struct sls_host *h, const struct low *low, struct value *entry, struct value *files)
{
	const struct value *module = ansible_module_grant(
	    h->ansible, content_env(h->notes, low->data), dict_text(low->data, "fun"), files);
	struct value *no_log = dict_get(low->data, "no_log");

	/* The agent masks what the module says, but a state's name is shown from here. */
	if (!value_is(no_log, VALUE_BOOL) &&
	    list_has_text(list_split(h->notes, no_log, ","), "name"))
		secret_note(value_show(h->notes, dict_get(low->data, "name")));
	if (dict_get(module, "error") != NULL)
		dict_set(entry,
		    value_truthy(dict_get(module, "refused")) ? "unsupported" : "unknown",
		    dict_get(module, "error"));
}

static struct value *
plan_entry(struct sls_host *h, const struct low *low, struct value *files)
{
	struct arena *ar = h->notes;
	const char *env = content_env(ar, low->data);
	struct value *entry = dict_new(ar);
	struct value *arguments = dict_ensure(entry, "low", VALUE_DICT);

	for (size_t i = 0; i < low->data->len; i++) {
		const char *key = low->data->keys[i]->str.ptr;

		if (str_among(key, REQUISITES_FORWARD " " REQUISITES_REVERSED " order"))
			continue;
		dict_put(arguments, low->data->keys[i], low->data->items[i]);
		if (!str_among(key, TEMPLATE_DATA))
			grant_urls(
			    h->grants, low->data->items[i], env, strcmp(key, "source") == 0, files);
	}
	if (value_truthy(dict_get(h->opts, "backup_mode")) &&
	    !value_truthy(dict_get(arguments, "backup")) &&
	    value_is_text(dict_get(arguments, "state"), "file") &&
	    str_among(dict_text(arguments, "fun"), "managed recurse serialize"))
		dict_set(arguments, "backup", dict_get(h->opts, "backup_mode"));
	if (ansible_module_is_state(low->data))
		add_module(h, low, entry, files);
	ansible_module_grant_mentioned(h->ansible, arguments);
	dict_set_text(entry, "where", place_of_key(ar, low->declared_at, "the command line"));
	return entry;
}

/* If one template changes what others see, their order matters, and all wait for their turn. */
static void
prepare_contents(struct sls_host *h, const struct lows *lows, struct value *entries)
{
	bool changed_shared = false;

	for (size_t i = 0; i < lows->len && !changed_shared; i++) {
		struct value *prepared = content_prepare(h, lows->items[i].data, &changed_shared);

		if (prepared != NULL)
			dict_set(entries->items[i], "prepared", prepared);
	}
	for (size_t i = 0; i < lows->len && changed_shared; i++)
		dict_take(entries->items[i], "prepared");
}

static struct value *
build_plan(struct sls_host *h, const struct lows *lows, const char *only)
{
	struct value *plan = dict_new(h->notes);
	struct value *entries = dict_ensure(plan, "states", VALUE_LIST);
	struct value *files = dict_ensure(plan, "files", VALUE_DICT);

	for (size_t i = 0; i < lows->len; i++)
		list_add(entries, plan_entry(h, &lows->items[i], files));
	requisites_resolve(h->notes, lows, entries);
	prepare_contents(h, lows, entries);
	dict_set_text(plan, "only", only);
	dict_set_bool(plan, "failhard", sls_flag(h, "failhard"));
	dict_set_bool(plan, "allow_unsupported", sls_flag(h, "allow_unsupported"));
	return plan;
}

/* A tree's own Python module replaces Salt's of that name, so thinctl's is no stand-in for it. */
static void
mark_python_states(struct sls_host *h, const struct lows *lows, struct value *entries)
{
	struct arena *ar = h->notes;
	struct value *places = dict_new(ar);

	for (size_t i = 0; i < lows->len; i++) {
		const char *module = dict_text(lows->items[i].data, "state");
		const char *env = content_env(ar, lows->items[i].data);
		const char *key = str_printf(ar, "%s|%s", env, module);

		if (dict_get(places, key) == NULL)
			dict_set_text(places, key,
			    roots_find(
				ar, &h->files, env, str_printf(ar, "_states/%s.py", module)));
		if (dict_text(places, key) != NULL)
			dict_set(entries->items[i], "unsupported",
			    value_printf(ar,
				"the state module '%s' is Python (%s), which thinctl cannot run",
				module, dict_text(places, key)));
	}
}

const struct value *
run_state(const struct sls_host *h, const struct value *message, struct err *e)
{
	int64_t number = dict_int(message, "state", -1);

	if (h->run == NULL || number < 0 || (uint64_t)number >= h->run->lows.len)
		return err_null(e, "the agent spoke of a state that is not in the plan");
	return h->run->lows.items[number].data;
}

static void
observe(const struct sls_host *h, const char *key, struct value *subject, struct value *result)
{
	struct arena *ar = arena_new();
	struct value *event = dict_new(ar);

	dict_set(event, key, subject);
	if (result != NULL)
		dict_set(event, "result", result);
	else
		dict_set_int(event, "of", (int64_t)h->run->lows.len);
	if (h->observer.tell != NULL)
		h->observer.tell(h->observer.context, event);
	arena_free(ar);
}

static int
record_start(struct sls_host *h, const struct value *notice, const struct value *low, struct err *e)
{
	if (++h->run->begun_count > 2 * h->run->lows.len)
		return err_set(e, "the agent began more states than there are");
	dict_put(h->run->unfinished, value_int(h->notes, dict_int(notice, "state", 0)),
	    dict_get(low, "__id__"));
	observe(h, "begun", dict_get(low, "__id__"), NULL);
	return 0;
}

int
run_record(struct sls_host *h, const struct value *report, struct err *e)
{
	struct arena *ar = h->notes;
	const struct value *low = run_state(h, report, e);
	const struct value *result = dict_get(report, "result");

	if (low == NULL)
		return -1;
	if (dict_get(report, "begun") != NULL)
		return record_start(h, report, low, e);
	if (result == NULL || result->kind > VALUE_BOOL || dict_text(report, "comment") == NULL ||
	    !value_is(dict_get(report, "changes"), VALUE_DICT) ||
	    dict_int(report, "number", -1) < 0)
		return err_set(e, "the agent sent a malformed result");

	if (++h->run->report_count > 2 * h->run->lows.len)
		return err_set(e, "the agent sent more results than there are states");
	const char *name = result_name(ar, low, report);
	struct value *entry = result_entry(ar, low, report);

	dict_set(h->run->results, name, entry);
	h->run->failed |= value_given(result) && !result->boolean;
	h->changed |= !value_given(result) || value_truthy(dict_get(report, "changes"));
	size_t place = dict_index(h->run->unfinished, dict_get(report, "state"));

	if (place != CONTAINER_NOT_FOUND)
		container_remove_at(h->run->unfinished, place);
	observe(h, "name", value_text(ar, name), entry);
	return 0;
}

/* A failed result that stands for no state of the tree's. */
static struct value *
failure(struct arena *ar, const char *id, size_t number, struct value *comment)
{
	struct value *entry = dict_new(ar);

	dict_set_text(entry, "name", id);
	dict_set(entry, "changes", dict_new(ar));
	dict_set_bool(entry, "result", false);
	dict_set(entry, "comment", comment);
	dict_set_int(entry, "__run_num__", (int64_t)number);
	dict_set_text(entry, "__id__", id);
	return entry;
}

struct value *
run_nothing(struct sls_call *c)
{
	struct value *results = dict_new(c->arena);

	dict_set(results, "no_|-states_|-states_|-None",
	    failure(c->arena, "states", 0,
		value_printf(c->arena, "No top file in %s gives '%s' any states",
		    value_repr(c->arena, c->host->files.environments), c->host->id)));
	c->retcode = 1;
	return results;
}

/* A host that is lost keeps the results that it sent, and gains one that says what happened. */
static void
record_loss(struct sls_run *run, struct arena *ar, const char *reason)
{
	struct buf ids = buf_new(ar);

	for (size_t i = 0; i < run->unfinished->len; i++) {
		buf_separate(&ids, ", ");
		value_add_repr(&ids, run->unfinished->items[i]);
	}
	struct value *comment = ids.len > 0 ?
	    value_printf(ar, "The run did not finish, and the outcome of %s is unknown: %s",
		buf_text(&ids), reason) :
	    value_printf(ar, "The run did not finish: %s", reason);

	dict_set(run->results, "thinctl_|-session_|-session_|-finished",
	    failure(ar, "session", 2 * run->lows.len, comment));
	run->failed = true;
}

/* In a bundle: a list with a line for each download that it has not brought along. */
static struct value *
unpacked_downloads(struct sls_host *h, const struct lows *lows)
{
	struct arena *ar = h->notes;
	const struct value *downloads =
	    h->offline.downloads != NULL ? downloads_of(ar, h, lows) : list_new(ar);
	struct value *missing = list_new(ar);

	for (size_t i = 0; i < downloads->len; i++) {
		const struct value *urls = dict_get(downloads->items[i], "urls");

		if (downloads_find(ar, h->offline.downloads, urls) == NULL)
			list_add(missing,
			    value_printf(ar, "%s: %s is not packed in the bundle",
				dict_text(downloads->items[i], "where"),
				downloads_shown(ar, urls)));
	}
	if (missing->len > 0)
		list_add_text(missing,
		    "Nothing was changed. Get these with \"thin-bundle fetch --url\", and build "
		    "again.");
	return missing;
}

/* Without them, the states may have been compiled for another kind of host. */
static struct value *
refused_grains(struct sls_host *h)
{
	struct value *reasons =
	    sls_flag(h, "allow_unsupported") ? list_new(h->notes) : grain_programs_refusals(h);

	if (reasons->len > 0)
		list_add_text(reasons,
		    "Nothing was changed. --allow-unsupported runs the states without those "
		    "grains.");
	return reasons;
}

struct value *
run_check(struct sls_call *c, struct lows lows)
{
	struct sls_host *h = c->host;
	struct value *request = dict_new(h->notes);
	struct value *plan = build_plan(h, &lows, NULL);

	mark_python_states(h, &lows, dict_get(plan, "states"));
	dict_set(request, "check", plan);
	return sls_host_call(h, &h->agent, c->arena, request, NULL, c->err);
}

struct value *
run_states(struct sls_call *c, struct lows lows, const char *only)
{
	struct sls_host *h = c->host;
	struct sls_run run = { .lows = lows,
		.results = dict_new_ordered(h->notes),
		.unfinished = dict_new(h->notes) };
	int interrupted = 0;
	struct value *request = dict_new(h->notes);
	struct value *missing = unpacked_downloads(h, &lows);

	if (missing->len == 0)
		missing = refused_grains(h);
	if (missing->len > 0) {
		c->retcode = 1;
		return missing;
	}
	struct value *plan = build_plan(h, &lows, only);

	mark_python_states(h, &lows, dict_get(plan, "states"));
	dict_set(request, "plan", plan);
	dict_set_bool(request, "last", true);
	if (h->detach != NULL)
		return detach_call(c, request);
	h->run = &run;
	struct value *answer = sls_host_call(h, &h->agent, c->arena, request, &interrupted, c->err);
	h->run = NULL;

	if (value_is(answer, VALUE_LIST) && run.report_count == 0) {
		c->retcode = 1;
		return answer;
	}
	if (answer != NULL && !value_equal(answer, value_int(c->arena, (int64_t)run.report_count)))
		answer = err_null(c->err, "some results did not arrive");
	if (answer != NULL && interrupted)
		answer =
		    err_null(c->err, "it was interrupted, and the other states were not started");
	if (answer == NULL && run.report_count == 0 && run.begun_count == 0)
		return NULL;
	h->ran_states = true;
	if (answer == NULL)
		record_loss(&run, h->notes, c->err->text);
	c->retcode = run.failed;
	return run.results;
}
