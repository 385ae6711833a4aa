#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/plan/calls.h"
#include "sls/signatures/signatures.h"

static void
add_call(struct arena *ar, struct named_calls *calls, struct low_call call)
{
	const struct signature *signature = signature_of_function(call.function);

	calls->items =
	    arena_reserve(ar, calls->items, calls->len, &calls->capacity, sizeof(*calls->items));
	calls->items[calls->len++] = (struct named_call){
		.function = slot_is(value_text(ar, call.function)) ? NULL : call.function,
		.signature = signature,
		.positional = call.positional,
		.given = signature != NULL ?
		    roles_by_name(ar, signature, call.positional, call.keywords) :
		    call.keywords,
	};
}

static void
add_slots(struct arena *ar, struct named_calls *calls, const struct value *v)
{
	struct low_call call;
	struct err malformed;
	struct str rest;

	if (slot_is(v) && slot_read(ar, v, &call, &rest, &malformed) == 0)
		add_call(ar, calls, call);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		add_slots(ar, calls, v->items[i]);
	value_ascend();
}

static void
add_conditions(struct arena *ar, struct named_calls *calls, struct value *argument)
{
	const struct value *items = list_of(ar, argument);
	struct low_call call;
	struct err malformed;

	for (size_t i = 0; i < items->len; i++)
		if (items->items[i]->kind == VALUE_DICT &&
		    low_read_condition(ar, items->items[i], &call, &malformed) == 0)
			add_call(ar, calls, call);
}

/* The function gets the keywords that the state has no row for, and those in a dict of its own. */
static void
add_function_by_name(
    struct arena *ar, struct named_calls *calls, const struct signature *state, struct value *given)
{
	const struct value *name = roles_value(state, given, ROLE_FUNCTION);
	struct value *keywords = dict_new(ar);

	for (size_t i = 0; i < given->len; i++) {
		const struct arg_spec *row =
		    args_find(args_rows(state), value_show_text(ar, given->keys[i]));

		if (row == NULL)
			dict_put(keywords, given->keys[i], given->items[i]);
		else if (row->type == ARG_DICT && given->items[i]->kind == VALUE_DICT)
			dict_extend(keywords, given->items[i]);
	}
	if (name != NULL)
		add_call(ar, calls, (struct low_call){ value_show_text(ar, name), NULL, keywords });
}

static void
add_functions(
    struct arena *ar, struct named_calls *calls, const struct signature *state, struct value *given)
{
	size_t before = calls->len;

	for (size_t i = 0; i < given->len; i++) {
		const char *key = value_show_text(ar, given->keys[i]);

		if (strchr(key, '.') != NULL)
			add_call(ar, calls, low_read_call(ar, key, given->items[i]));
	}
	if (calls->len == before)
		add_function_by_name(ar, calls, state, given);
}

struct named_calls
calls_of_state(struct arena *ar, const struct value *low)
{
	const struct signature *state = signature_of_low(ar, low);
	struct named_calls calls = { 0 };

	add_conditions(ar, &calls, dict_get(low, "onlyif"));
	add_conditions(ar, &calls, dict_get(low, "unless"));
	for (size_t i = 0; i < low->len; i++)
		if (!value_is_text(low->keys[i], "__id__"))
			add_slots(ar, &calls, low->items[i]);
	if (roles_row(state, ROLE_FUNCTION) != NULL)
		add_functions(ar, &calls, state, low_keywords(ar, state, low));
	return calls;
}
