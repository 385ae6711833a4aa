/*
 * Going on from the step that failed. A state is settled if it succeeded in the earlier run, is
 * declared as it was then, and has only settled states as its requisites.
 */

#include "base/arena.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/compile/requisite_walk.h"
#include "sls/compile/requisites.h"
#include "sls/orchestrate/orchestration.h"
#include "wire/result.h"
#include "wire/step_result.h"

#define DECLARATION "__declaration__"
#define DECLARATION_DIGITS 16

/* It is recorded, and would let a secret be guessed. With no_log, any value may be one. */
static const char *
digest_of_declaration(struct arena *ar, const struct value *low)
{
	struct value *arguments = requisites_left_out(ar, low);
	const char *text = value_repr(
	    ar, low_hides_result(low) ? dict_keys(ar, arguments) : value_mask(ar, arguments));

	return str_printf(
	    ar, "%.*s", DECLARATION_DIGITS, digest_of(ar, DIGEST_SHA256, str_of(text)));
}

static const struct value *
earlier_entry(struct arena *ar, const struct value *earlier, const struct value *low, size_t number)
{
	struct str key = secret_mask(ar, str_of(low_result_key(ar, low, number, false)));
	const struct value *entry = dict_get(earlier, key.ptr);
	struct state_result result = result_from_entry(key.ptr, entry);

	/* With no_log, what a failed step's other hosts have returned is lost. */
	if (result.result == NULL || result.rolled_back != NULL ||
	    (result_has_failed(&result) && low_hides_result(low)))
		return NULL;
	if (value_is_text(dict_get(entry, DECLARATION), digest_of_declaration(ar, low)))
		return entry;
	if (!result_has_failed(&result))
		log_warning("'%s' has changed since the earlier run, so it runs again",
		    dict_text(low, "__id__"));
	return NULL;
}

static bool
has_succeeded(const struct progress_of_state *p)
{
	struct state_result earlier = result_from_entry("", p->earlier);

	return p->earlier != NULL && !result_has_failed(&earlier);
}

/*
 * Forgets the earlier result of a state that has a requisite which runs again. An `onfail` may have
 * undone what a failed step did on some hosts, so that step's is forgotten too.
 */
static bool
forget_if_unsettled(struct orchestration *o, size_t number, const struct value *entry)
{
	struct requisite_walk walk = requisite_walk_start(entry, "listen listen_in");
	struct progress_of_state *own = &o->states[number];
	bool had_result = own->earlier != NULL;

	while (requisite_walk_next(&walk)) {
		if (has_succeeded(&o->states[walk.number]))
			continue;
		own->earlier = NULL;
		if (str_starts(str_of(walk.kind), "onfail"))
			o->states[walk.number].earlier = NULL;
	}
	return had_result && own->earlier == NULL;
}

static struct value *
settled_report(struct arena *ar, const struct value *entry)
{
	struct value *report = dict_new(ar);
	struct value *changes = dict_get(entry, "changes");

	dict_set(report, "result", dict_get(entry, "result"));
	dict_set_text(report, "comment", "It succeeded in an earlier run, and was not run again");
	dict_set(report, "changes", value_is(changes, VALUE_DICT) ? changes : dict_new(ar));
	return report;
}

void
orchestration_resume(struct orchestration *o, const struct value *earlier)
{
	struct arena *ar = arena_new();
	struct value *entries = list_new(ar);

	for (size_t i = 0; i < o->lows.len; i++) {
		o->states[i].earlier = earlier_entry(ar, earlier, o->lows.items[i].data, i);
		list_add(entries, dict_new(ar));
	}
	requisites_resolve(ar, &o->lows, entries);
	for (bool again = true; again;) {
		again = false;
		for (size_t i = 0; i < o->lows.len; i++)
			again |= forget_if_unsettled(o, i, entries->items[i]);
	}
	for (size_t i = 0; i < o->lows.len; i++)
		if (has_succeeded(&o->states[i]))
			dict_put(o->host->orchestration.settled,
			    value_int(o->host->notes, (int64_t)i),
			    settled_report(o->host->notes, o->states[i].earlier));
	arena_free(ar);
}

void
orchestration_annotate(const struct orchestration *o, struct value *results)
{
	struct arena *ar = arena_new();

	for (size_t i = 0; i < o->lows.len; i++) {
		const struct value *low = o->lows.items[i].data;
		const char *key = low_result_key(ar, low, i, false);

		/* The run has stopped before this state, which a further one must still leave out.
		 */
		if (dict_get(results, key) == NULL && has_succeeded(&o->states[i]))
			dict_set(
			    results, key, container_clone(o->host->notes, o->states[i].earlier));
		struct value *entry = dict_get(results, key);

		if (entry == NULL)
			continue;
		dict_set_text(entry, DECLARATION, digest_of_declaration(ar, low));
		if (has_succeeded(&o->states[i]))
			dict_set_bool(entry, RESULT_EARLIER, true);
		if (o->states[i].outcomes != NULL)
			dict_set(entry, RESULT_HOSTS, o->states[i].outcomes);
	}
	arena_free(ar);
}

struct value *
orchestration_earlier_hosts(struct arena *ar, const struct progress_of_state *p)
{
	const struct value *outcomes = dict_get(p->earlier, RESULT_HOSTS);
	const struct value *returns = dict_get(dict_get(p->earlier, "changes"), "ret");
	struct value *hosts = dict_new_ordered(ar);

	for (size_t i = 0; value_is(outcomes, VALUE_DICT) && i < outcomes->len; i++) {

		struct value *returned = dict_find(returns, outcomes->keys[i]);

		if (!step_outcome_is_success(outcomes->items[i]))
			continue;
		struct value *host =
		    dict_ensure(hosts, value_show_text(ar, outcomes->keys[i]), VALUE_DICT);

		dict_set_bool(host, "started", true);
		dict_set_bool(host, "returned", true);
		dict_set_bool(host, "succeeded", true);
		dict_set_bool(host, "changed", returned != NULL);
		dict_set_bool(host, "earlier", true);
		dict_set(host, "return", returned != NULL ? returned : value_none());
	}
	return hosts;
}
