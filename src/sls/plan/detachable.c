#include <string.h>

#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/value.h"
#include "sls/ansible/ansible_module.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/calls.h"
#include "sls/plan/detachable.h"
#include "sls/plan/python.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"

/* A function that does not exist needs nothing: it fails its state, detached or not. */
static const char *
need_of_call(struct arena *ar, const struct named_call *call)
{
	if (call->function == NULL)
		return "a function that a slot names";
	/* The agent would have to ask for the Ansible module's files. */
	bool asks = strcmp(call->function, ANSIBLE_FUNCTION) == 0;

	if (call->signature != NULL)
		asks |= needs_of_master(ar, call->signature, call->given, 0) != NULL;
	else
		asks |= sls_function_find(call->function) != NULL;
	return asks ? str_printf(ar, "the function %s", call->function) : NULL;
}

static const char *
need_of_state(struct arena *ar, const struct signature *signature, const struct value *entry,
    bool grains_change)
{
	const struct value *low = dict_get(entry, "low");
	const struct value *prepared = dict_get(entry, "prepared");

	for (const char *const *name = WORDS("reload_grains", "reload_pillar"); *name != NULL;
	     name++)
		if (value_truthy(dict_get(low, *name)))
			return str_printf(ar, "its '%s'", *name);
	/* What was prepared does not hold for the values that slots get. */
	if (slot_is_within(low))
		prepared = NULL;
	if (grains_change && dict_get(prepared, "rendered") != NULL)
		return "its template, in a run that sets grains,";
	return needs_of_master(ar, signature, low,
	    (dict_get(prepared, "rendered") != NULL ? ROLE_TEMPLATE : 0) |
		(dict_get(prepared, "pillar") != NULL ? ROLE_PILLAR_KEY : 0));
}

static void
note_other_needs(struct arena *ar, const struct signature *signature, const struct value *given,
    struct value *entry, struct value *settings)
{
	if (signature == NULL)
		return;
	if (needs_download(ar, signature, given))
		dict_set_bool(entry, "downloads", true);
	if (signature->settings != NULL)
		list_extend(settings, list_split(ar, value_text(ar, signature->settings), " "));
}

/* A template that was rendered before the run would not see the new grains. */
static bool
sets_grains(struct arena *ar, const struct lows *lows)
{
	bool found = false;

	for (size_t i = 0; !found && i < lows->len; i++) {
		struct named_calls calls = calls_of_state(ar, lows->items[i].data);

		found = roles_sets_grains(signature_of_low(ar, lows->items[i].data));
		for (size_t k = 0; k < calls.len; k++)
			found |= roles_sets_grains(calls.items[k].signature);
	}
	return found;
}

struct value *
detachable_check(struct sls_host *h, const struct lows *lows, struct value *plan)
{
	struct arena *ar = h->notes;
	struct value *settings = dict_ensure(plan, "settings", VALUE_LIST);
	struct value *lines = list_new(ar);
	bool grains_change = sets_grains(ar, lows);

	for (size_t i = 0; i < lows->len; i++) {
		struct value *entry = dict_get(plan, "states")->items[i];
		const struct value *low = dict_get(entry, "low");
		const struct signature *signature = signature_of_low(ar, low);
		const char *need = need_of_state(ar, signature, entry, grains_change);
		struct named_calls calls = calls_of_state(ar, low);

		note_other_needs(ar, signature, low, entry, settings);
		for (const struct named_call *call = calls.items; call < calls.items + calls.len;
		     call++) {
			note_other_needs(ar, call->signature, call->given, entry, settings);
			if (need == NULL)
				need = need_of_call(ar, call);
		}
		if (need == NULL)
			need = plan_python_need(h, low);
		if (need != NULL && dict_get(entry, "error") == NULL)
			list_add(lines,
			    high_describe(ar, &lows->items[i],
				str_printf(ar, "%s needs the master at its turn", need)));
	}
	return lines;
}
