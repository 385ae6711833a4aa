#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/compile/high.h"
#include "sls/compile/requisite_walk.h"
#include "sls/compile/requisites.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/plan/calls.h"
#include "sls/plan/python.h"
#include "sls/python/reach.h"
#include "sls/python/tree.h"
#include "sls/signatures/signatures.h"

struct value *
plan_python_used(struct sls_host *h, const struct value *low)
{
	struct arena *ar = arena_new();
	const char *env = dict_text(low, "__env__");
	struct value *used = dict_new(h->notes);
	struct named_calls calls = { 0 };

	if (sls_python_claim(h, env, "states", low_function(ar, low)) != CLAIM_NONE)
		dict_set_text(used, low_function(ar, low), "states");
	if (python_may_have(h->python->summary, "modules"))
		calls = calls_of_state(ar, low);
	for (size_t i = 0; i < calls.len; i++)
		if (calls.items[i].function != NULL &&
		    sls_python_claim(h, env, "modules", calls.items[i].function) != CLAIM_NONE &&
		    dict_get(used, calls.items[i].function) == NULL)
			dict_set_text(used, calls.items[i].function, "modules");
	arena_free(ar);
	return used;
}

bool
plan_python_add(struct sls_host *h, struct value *entry, struct value *files)
{
	const struct value *low = dict_get(entry, "low");

	if (!sls_python(h, dict_text(low, "__env__"))->is_wanted[PYTHON_ON_HOST])
		return false;
	const struct value *used = plan_python_used(h, low);
	const char *function = low_function(h->notes, low);
	bool is_claimed = value_is_text(dict_get(used, function), "states");

	for (size_t i = 0; i < used->len; i++)
		python_reach_grant(h->python, used->items[i]->str.ptr, used->keys[i]->str.ptr,
		    low_env(h->notes, low), low, files);
	if (is_claimed ||
	    (signature_of_state(function) == NULL && python_may_have(h->python->summary, "states")))
		dict_set_bool(entry, "python", true);
	return is_claimed;
}

/* A package, an archive or a command of which Python's name is a part. */
static bool
may_install_python(struct arena *ar, const struct value *low)
{
	struct err ignored;

	if (!str_among(dict_text(low, "state"), "alternatives archive cmd file module pkg"))
		return false;
	for (const char *const *key = WORDS("name", "pkgs", "sources", "pkg.install"); *key != NULL;
	     key++)
		if (dict_get(low, *key) != NULL &&
		    regex_test(ar, STR("python|\\bpy3-"), REGEX_BYTES | REGEX_IGNORECASE,
			value_show(ar, dict_get(low, *key)), &ignored) > 0)
			return true;
	return false;
}

/* Marks the state as begun, after the states that the agent would run before it. */
static void
order_states(const struct value *entries, size_t number, struct value *order, struct value *begun)
{
	struct requisite_walk walk =
	    requisite_walk_start(entries->items[number], REQUISITES_WITHOUT_WAIT);

	if (value_truthy(begun->items[number]))
		return;
	container_replace(begun, number, value_bool(true));
	if (!value_descend(entries))
		return;
	while (requisite_walk_next(&walk))
		order_states(entries, walk.number, order, begun);
	value_ascend();
	list_add(order, dict_get(entries->items[number], "number"));
}

/* The numbers of the states, in the order in which they are going to run. */
static const struct value *
running_order(struct arena *ar, const struct lows *lows)
{
	struct value *entries = list_new(ar);
	struct value *begun = list_new(ar);
	struct value *order = list_new(ar);
	struct err too_deep;

	for (size_t i = 0; i < lows->len; i++) {
		list_add(entries, dict_new(ar));
		dict_set_int(entries->items[i], "number", (int64_t)i);
		list_add(begun, value_bool(false));
	}
	requisites_resolve(ar, lows, entries);
	for (size_t i = 0; i < lows->len; i++)
		order_states(entries, i, order, begun);
	value_check_walk(&too_deep);
	return order;
}

void
plan_python_refuse(struct sls_host *h, const struct lows *lows, struct value *reasons)
{
	struct arena *ar = h->notes;
	bool is_needed = false;
	struct err e;

	for (size_t i = 0; h->python->is_wanted[PYTHON_ON_HOST] && !is_needed && i < lows->len; i++)
		is_needed = plan_python_used(h, lows->items[i].data)->len > 0;
	/* Any request will do. A bundle is built without its host. */
	if (!is_needed || h->agent.call == NULL ||
	    sls_python_request(h, &h->agent, ar, "loader.retry_failed", dict_new(ar), &e) != NULL)
		return;
	const struct value *order = running_order(ar, lows);

	for (size_t i = 0; i < order->len; i++) {
		size_t number = (size_t)order->items[i]->integer;
		const struct value *used = plan_python_used(h, lows->items[number].data);

		if (used->len == 0 && may_install_python(ar, lows->items[number].data))
			break;
		if (used->len > 0 && !value_given(reasons->items[number]))
			container_replace(reasons, number,
			    value_printf(
				ar, "%s needs Python: %s", used->keys[0]->str.ptr, e.text));
	}
}

const char *
plan_python_absence(struct sls_host *h, const struct value *low, bool *is_final)
{
	const struct value *used = plan_python_used(h, low);
	struct err already_refused;

	for (size_t i = 0; h->agent.call != NULL && i < used->len; i++) {
		const char *kind = used->items[i]->str.ptr;
		const char *name = used->keys[i]->str.ptr;
		struct value *keywords = dict_new(h->notes);

		/* Behind any other claim stands a function of thinctl's or of Salt's. */
		if (python_claim(h->python->summary, kind, name) != CLAIM_MODULE)
			continue;
		dict_set_text(keywords, "kind", kind);
		dict_set_text(keywords, "name", name);
		const struct value *absence = sls_python_request(
		    h, &h->agent, h->notes, "loader.absence", keywords, &already_refused);

		if (dict_text(absence, "reason") == NULL)
			continue;
		*is_final = value_truthy(dict_get(absence, "is_final"));
		return str_printf(h->notes, "%sthere is no %s: %s",
		    *is_final ? "" : "as the host is now, ", name, dict_text(absence, "reason"));
	}
	return NULL;
}

const char *
plan_python_need(struct sls_host *h, const struct value *low)
{
	const struct value *used = plan_python_used(h, low);
	const char *need = NULL;

	for (size_t i = 0; need == NULL && i < used->len; i++)
		need = sls_python_need(h, used->items[i]->str.ptr, used->keys[i]->str.ptr);
	return need;
}
