#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/host/host.h"
#include "sls/plan/calls.h"
#include "sls/plan/reboots.h"

#define REBOOT "system.reboot"
#define FINAL_ID "reboot-if-needed"

/* A walk through the states in the order in which the agent would run them. */
struct rehearsal {
	struct arena *arena;
	const struct value *entries;
	bool *is_reached;
	bool *is_foreseen; /* by the dry run for a prereq */
	size_t reboot; /* the first state that reboots at its own turn, or NO_STATE */
	size_t follower; /* the first state after that one, or NO_STATE */
};

#define NO_STATE SIZE_MAX

struct lows
reboots_add_final(struct sls_host *h, struct lows lows)
{
	if (!h->reboots.if_needed)
		return lows;
	struct lows all = { arena_array(h->notes, lows.len + 1, sizeof(struct low)), lows.len + 1 };
	struct value *low = dict_new(h->notes);

	dict_set_text(low, "state", "system");
	dict_set_text(low, "fun", "reboot");
	dict_set_text(low, "__id__", FINAL_ID);
	/* A tree may well have such a state with this ID, and each needs a result of its own. */
	dict_set_text(low, "name", "--" FINAL_ID);
	dict_set(low, "__sls__", value_none());
	dict_set_text(low, "__env__", sls_option(h, "saltenv", "base"));
	dict_set_bool(low, "only_if_needed", true);
	for (size_t i = 0; i < lows.len; i++)
		all.items[i] = lows.items[i];
	all.items[lows.len] = (struct low){ .data = low };
	return all;
}

static bool
is_reboot_state(const struct value *low)
{
	return value_is_text(dict_get(low, "state"), "system") &&
	    value_is_text(dict_get(low, "fun"), "reboot");
}

static bool
calls_reboot(const struct value *low)
{
	if (!value_is_text(dict_get(low, "state"), "module"))
		return false;
	struct arena *ar = arena_new();
	struct named_calls calls = calls_of_state(ar, low);
	bool found = false;

	for (const struct named_call *call = calls.items; call < calls.items + calls.len; call++)
		found |= call->function != NULL && strcmp(call->function, REBOOT) == 0 &&
		    (!value_truthy(dict_get(call->given, "at_time")) ||
			value_is_text(dict_get(call->given, "at_time"), "now"));
	arena_free(ar);
	return found;
}

static bool
spans_hold(const struct value *spans, size_t number)
{
	for (size_t i = 0; spans != NULL && i + 1 < spans->len; i += 2)
		if (spans->items[i]->integer <= (int64_t)number &&
		    (int64_t)number <= spans->items[i + 1]->integer)
			return true;
	return false;
}

/* Whether the state reboots only as a listener, and so after all states. */
static bool
only_listens(const struct value *entries, size_t number)
{
	const struct value *low = dict_get(entries->items[number], "low");
	const struct value *own = dict_get(entries->items[number], "requisites");
	bool listens = dict_get(own, "listen") != NULL;

	for (size_t i = 0; i < entries->len; i++)
		listens |= spans_hold(
		    dict_get(dict_get(entries->items[i], "requisites"), "listen_in"), number);
	return listens && dict_get(own, "watch") == NULL && dict_get(own, "watch_any") == NULL &&
	    (is_reboot_state(low) || value_is_text(dict_get(low, "fun"), "wait"));
}

static void
rehearse(struct rehearsal *r, size_t number, bool is_forecast)
{
	const struct value *entry = r->entries->items[number];
	struct str kinds = STR(REQUISITES_FORWARD);
	struct str kind;

	if (r->is_reached[number] || (is_forecast && r->is_foreseen[number]))
		return;
	(is_forecast ? r->is_foreseen : r->is_reached)[number] = true;
	while (str_next_word(&kinds, &kind)) {
		const struct value *spans =
		    dict_get(dict_get(entry, "requisites"), str_dup(r->arena, kind));

		if (spans == NULL || str_is(kind, "listen") ||
		    (is_forecast && str_is(kind, "prerequired")))
			continue;
		for (size_t i = 0; i + 1 < spans->len; i += 2)
			for (int64_t n = spans->items[i]->integer;
			     n <= spans->items[i + 1]->integer; n++)
				rehearse(r, (size_t)n, str_is(kind, "prereq"));
	}
	if (is_forecast || r->follower != NO_STATE)
		return;
	if (r->reboot != NO_STATE)
		r->follower = number;
	else if (dict_get(entry, "reboots") != NULL && !only_listens(r->entries, number))
		r->reboot = number;
}

static struct value *
refusals(struct sls_host *h, const struct lows *lows, const struct value *entries, const char *only)
{
	struct arena *ar = arena_new();
	struct rehearsal r = { ar, entries, arena_array(ar, lows->len, sizeof(bool)),
		arena_array(ar, lows->len, sizeof(bool)), NO_STATE, NO_STATE };
	struct value *lines = list_new(h->notes);

	for (size_t i = 0; i < lows->len - h->reboots.if_needed; i++)
		if (only == NULL || value_is_text(dict_get(lows->items[i].data, "__id__"), only))
			rehearse(&r, i, false);
	if (r.follower != NO_STATE) {
		list_add(lines,
		    high_describe(h->notes, &lows->items[r.reboot],
			str_printf(ar, "%s cannot go on after a reboot, and '%s' follows this one",
			    h->reboots.obstacle,
			    dict_text(lows->items[r.follower].data, "__id__"))));
		list_add_text(lines, "Nothing was changed. Give the reboot 'order: last'.");
	}
	arena_free(ar);
	return lines;
}

struct value *
reboots_plan(struct sls_host *h, const struct lows *lows, struct value *plan, const char *only)
{
	const struct value *entries = dict_get(plan, "states");
	bool has_reboot = false;

	for (size_t i = 0; i < entries->len; i++) {
		struct value *low = dict_get(entries->items[i], "low");

		if (!is_reboot_state(low) && !calls_reboot(low))
			continue;
		has_reboot = true;
		dict_set_bool(entries->items[i], "reboots", true);
		dict_take(low, "parallel");
	}
	dict_set_bool(plan, "outlasts_reboots", h->reboots.obstacle == NULL);
	dict_set_bool(plan, "has_final", h->reboots.if_needed);
	return has_reboot && h->reboots.obstacle != NULL ? refusals(h, lows, entries, only) :
							   list_new(h->notes);
}
