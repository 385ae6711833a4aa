#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/name_index.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"

struct index {
	struct value *numbers; /* lists, by text */
	const struct value *sorted; /* those texts; NULL until a glob needs them */
};

struct resolver {
	struct arena *arena;
	const struct lows *lows;
	struct index *by_name; /* ID or name */
	struct index *by_sls;
	struct value *resolved; /* a reference, as text: its spans */
	struct arena *lasting; /* for the numbers, which the entries hold */
};

static const char *
member(const struct resolver *r, size_t number, const char *key)
{
	return value_show_text(r->arena, dict_get(r->lows->items[number].data, key));
}

static void
index_states(struct resolver *r)
{
	for (size_t i = 0; i < r->lows->len; i++) {
		struct value *number = value_int(r->lasting, (int64_t)i);

		list_add(
		    dict_ensure(r->by_name->numbers, member(r, i, "__id__"), VALUE_LIST), number);
		if (strcmp(member(r, i, "__id__"), member(r, i, "name")) != 0)
			list_add(dict_ensure(r->by_name->numbers, member(r, i, "name"), VALUE_LIST),
			    number);
		list_add(
		    dict_ensure(r->by_sls->numbers, member(r, i, "__sls__"), VALUE_LIST), number);
	}
}

/* The numbers of the states whose SLS, or whose ID or name, matches. */
static const struct value *
candidates(const struct resolver *r, struct index *index, const char *pattern)
{
	struct value *found = container_new(r->arena, VALUE_SET);

	if (!str_is_glob(pattern))
		return list_of(r->arena, dict_get(index->numbers, pattern));
	if (index->sorted == NULL)
		index->sorted = value_sorted_keys(r->arena, index->numbers);
	const struct value *texts = name_index_match(r->arena, index->sorted, pattern);

	for (size_t i = 0; i < texts->len; i++) {
		const struct value *numbers = dict_find(index->numbers, texts->items[i]);

		for (size_t k = 0; k < numbers->len; k++)
			set_add(found, numbers->items[k]);
	}
	return value_sorted_keys(r->arena, found);
}

/* As the first and last number of each run, since many states may need the same whole SLS. */
static void
add_to_spans(struct arena *ar, struct value *spans, struct value *number)
{
	if (spans->len > 0 && spans->items[spans->len - 1]->integer + 1 == number->integer)
		container_replace(spans, spans->len - 1, number);
	else
		list_extend(spans, tuple_pair(ar, number, number));
}

/* A reference is "ID", or {module: ID}, {id: ID} or {sls: name}. */
static struct value *
resolve(const struct resolver *r, const struct value *reference)
{
	bool typed = reference->kind == VALUE_DICT;
	struct str module = typed ? value_show(r->arena, reference->keys[0]) : STR("id");
	const char *pattern = value_show_text(r->arena, typed ? reference->items[0] : reference);
	struct str function;

	str_cut(module, ".", &module, &function);
	const char *key = str_printf(r->arena, "%.*s.%s", STR_ARG(module), pattern);
	if (dict_get(r->resolved, key) != NULL)
		return dict_get(r->resolved, key);
	struct value *spans = dict_ensure(r->resolved, key, VALUE_LIST);
	const struct value *found =
	    candidates(r, str_is(module, "sls") ? r->by_sls : r->by_name, pattern);
	for (size_t i = 0; i < found->len; i++)
		if (str_is(module, "sls") || str_is(module, "id") ||
		    str_is(module, member(r, (size_t)found->items[i]->integer, "state")))
			add_to_spans(r->arena, spans, found->items[i]);
	return spans;
}

static void
note_missing(
    const struct resolver *r, struct value *entry, const char *kind, const struct value *reference)
{
	bool typed = reference->kind == VALUE_DICT;
	const char *module = typed ? value_show_text(r->arena, reference->keys[0]) : "id";
	const char *name = value_show_text(r->arena, typed ? reference->items[0] : reference);
	const struct value *index = (strcmp(module, "sls") == 0 ? r->by_sls : r->by_name)->numbers;
	const struct value *others = dict_get(index, name);
	const char *key = str_starts(str_of(kind), "listen") ? "missing_listen" : "missing";
	const char *earlier = dict_text(entry, key);
	struct spelling spelling = spell_start(name);
	struct err message;

	err_format(&message, "%s\n  %s: %s: %s",
	    earlier != NULL ? earlier : "The following requisites were not found:", kind, module,
	    name);
	for (size_t i = 0; others == NULL && i < MIN_OF(index->len, 1000); i++)
		spell_consider(&spelling, index->keys[i]->str.ptr);
	if (others != NULL)
		err_append(&message, "; that is a %s state",
		    member(r, (size_t)others->items[0]->integer, "state"));
	spell_suggest(&spelling, &message);
	dict_set_text(entry, key, message.text);
}

static void
resolve_kind(
    const struct resolver *r, struct value *entry, const char *kind, const struct value *references)
{
	for (size_t i = 0; i < references->len; i++) {
		const struct value *spans = resolve(r, references->items[i]);

		if (spans->len == 0)
			note_missing(r, entry, kind, references->items[i]);
		list_extend(
		    dict_ensure(dict_ensure(entry, "requisites", VALUE_DICT), kind, VALUE_LIST),
		    spans);
	}
}

void
requisites_resolve(struct arena *ar, const struct lows *lows, struct value *entries)
{
	struct arena *scratch = arena_new();
	struct resolver r = { scratch, lows, &(struct index){ .numbers = dict_new(scratch) },
		&(struct index){ .numbers = dict_new(scratch) }, dict_new(scratch), ar };

	index_states(&r);
	for (size_t i = 0; i < lows->len; i++) {
		const struct value *data = lows->items[i].data;

		for (size_t k = 0; k < data->len; k++)
			if (str_among(data->keys[k]->str.ptr, REQUISITES_FORWARD " listen_in"))
				resolve_kind(&r, entries->items[i], data->keys[k]->str.ptr,
				    list_of(scratch, data->items[k]));
	}
	arena_free(scratch);
}

struct value *
requisites_left_out(struct arena *ar, const struct value *low)
{
	struct value *rest = dict_new(ar);

	for (size_t i = 0; i < low->len; i++)
		if (!str_among(
			low->keys[i]->str.ptr, REQUISITES_FORWARD " " REQUISITES_REVERSED " order"))
			dict_put(rest, low->keys[i], low->items[i]);
	return rest;
}
