/* __slot__:salt:module.function(arguments).path.into.result ~ text to append */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

#define SLOT_PREFIX "__slot__:salt:"

/* The length of the next argument: up to a comma or ")" outside quotes and brackets. */
static size_t
argument_length(struct str s)
{
	size_t depth = 0;
	char quote = '\0';

	for (size_t i = 0; i < s.len; i++) {
		char c = s.ptr[i];

		if (quote != '\0') {
			i += c == '\\' && quote == '"';
			if (c == quote)
				quote = '\0';
		} else if (c == '"' || c == '\'') {
			quote = c;
		} else if (depth == 0 && (c == ',' || c == ')')) {
			return i;
		} else if (c != '\0') {
			depth += strchr("([{", c) != NULL;
			depth -= strchr(")]}", c) != NULL && depth > 0;
		}
	}
	return STR_NOT_FOUND;
}

/* Reads the arguments after "(", and leaves what follows ")" in `*rest`. */
static bool
read_arguments(struct arena *ar, struct str *rest, struct words *words)
{
	for (;;) {
		size_t len = argument_length(*rest);

		if (len == STR_NOT_FOUND)
			return false;
		struct str word = str_trim(str_slice(*rest, 0, len));
		bool last = rest->ptr[len] == ')';

		if (word.len > 0)
			words_add(words, str_dup(ar, word));
		*rest = str_from(*rest, len + 1);
		if (last)
			return true;
	}
}

static struct value *
evaluate(struct task *t, const struct value *slot)
{
	struct task asked = gate_exempt(t);
	struct words words = words_new(t->arena);
	struct value *positional;
	struct value *keywords;
	struct str name;
	struct str rest;
	struct str path;
	struct str suffix;

	if (!str_cut(str_from(slot->str, strlen(SLOT_PREFIX)), "(", &name, &rest) ||
	    !read_arguments(t->arena, &rest, &words))
		return err_null(t->err, "the slot '%s' lacks its brackets", slot->str.ptr);
	args_from_words(t->arena, words.items, &positional, &keywords);
	struct value *result =
	    function_call(&asked, str_dup(t->arena, str_trim(name)), positional, keywords);
	if (result == NULL)
		return err_null_wrap(t->err, "the slot '%s'", slot->str.ptr);

	bool appends = str_cut(rest, "~", &path, &suffix);
	path = str_trim(path);
	if (str_skip(&path, "."))
		result = value_traverse(t->arena, result, str_dup(t->arena, path), ".");
	if (appends && value_is(result, VALUE_STR))
		return value_printf(t->arena, "%s%.*s", result->str.ptr, STR_ARG(str_trim(suffix)));
	return result != NULL ? result : value_none();
}

struct value *
slots_in(struct task *t, struct value *v)
{
	struct value *filled = v;

	if (v->kind == VALUE_STR && str_starts(v->str, SLOT_PREFIX))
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
