/* Replaces the slots in a state's arguments by the results of the functions that they call. */

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/derivation.h"
#include "thin/gate.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static struct str
unquoted(struct str text)
{
	bool is_quoted = text.len >= 2 && (text.ptr[0] == '"' || text.ptr[0] == '\'') &&
	    text.ptr[text.len - 1] == text.ptr[0];

	return is_quoted ? str_slice(text, 1, text.len - 1) : text;
}

static struct value *
evaluate(struct task *t, const struct value *slot)
{
	struct task asked = gate_exempt(t);
	struct low_call call;
	struct str rest;
	struct str path;
	struct str suffix;

	if (slot_read(t->arena, slot, &call, &rest, t->err) < 0)
		return NULL;
	struct value *result =
	    derivation_call(&asked, call.function, call.positional, call.keywords);
	if (result == NULL)
		return err_null_wrap(t->err, "the slot '%s'", slot->str.ptr);

	bool appends = str_cut(rest, "~", &path, &suffix);
	path = str_trim(path);
	if (str_skip(&path, "."))
		result = value_traverse(t->arena, result, str_dup(t->arena, path), ".");
	if (appends && value_is(result, VALUE_STR)) {
		suffix = unquoted(str_trim(suffix));
		return value_printf(t->arena, "%s%.*s", result->str.ptr, STR_ARG(suffix));
	}
	return result != NULL ? result : value_none();
}

struct value *
slots_in(struct task *t, struct value *v)
{
	struct value *filled = v;

	if (slot_is(v))
		return evaluate(t, v);
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = slots_in(t, v->items[i]);

		if (item == NULL)
			return NULL;
		if (item != v->items[i] && filled == v)
			filled = container_clone(t->arena, v);
		if (item != v->items[i])
			container_replace(filled, i, item);
	}
	return filled;
}

int
slots_fill(struct state *st)
{
	struct value *low = container_clone(st->arena, st->low);

	for (size_t i = 0; i < low->len; i++) {
		/* A condition's slots were filled when it was checked. */
		if (str_among(value_show_text(st->arena, low->keys[i]), "onlyif unless __id__"))
			continue;
		struct value *filled = slots_in(st->task, low->items[i]);
		if (filled == NULL)
			return -1;
		st->has_slots |= filled != low->items[i];
		container_replace(low, i, filled);
	}
	st->low = low;
	st->name = value_show_text(st->arena, dict_get(low, "name"));
	return 0;
}
