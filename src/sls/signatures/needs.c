#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/value.h"
#include "sls/signatures/needs.h"

static void
add_each(struct arena *ar, struct value *sources, struct value *argument)
{
	const struct value *items = list_of(ar, argument);

	for (size_t i = 0; i < items->len; i++) {
		struct value *item = items->items[i];

		if (item->kind == VALUE_DICT && item->len == 1)
			item = item->items[0];
		if (value_truthy(item))
			list_add(sources, list_of(ar, item));
	}
}

struct value *
needs_sources(
    struct arena *ar, const struct signature *signature, const struct value *given, bool hashes)
{
	const struct value *line = roles_value(signature, given, ROLE_DEFAULT_SOURCE);
	struct value *sources = list_new(ar);

	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++) {
		struct value *argument = row->roles != 0 ? roles_given(row, given) : NULL;

		if (!value_truthy(argument))
			continue;
		if ((row->roles & ROLE_SOURCE) != 0)
			list_add(sources, list_of(ar, argument));
		else if ((row->roles &
			     (ROLE_EACH_SOURCE | (hashes ? ROLE_HASH | ROLE_SIGNATURE : 0))) != 0)
			add_each(ar, sources, argument);
	}
	if (value_is(line, VALUE_STR) && roles_value(signature, given, ROLE_SOURCE) == NULL)
		list_add(sources,
		    list_of(
			ar, value_str(ar, str_slice(line->str, 0, strcspn(line->str.ptr, " ")))));
	return sources;
}

static bool
has_web_url(const struct value *v)
{
	if (v->kind == VALUE_STR)
		return str_starts(v->str, "http://") || str_starts(v->str, "https://") ||
		    str_starts(v->str, "ftp://");
	return v->kind == VALUE_DICT && v->len == 1 &&
	    (has_web_url(v->keys[0]) ||
		(v->items[0]->kind == VALUE_STR && has_web_url(v->items[0])));
}

bool
needs_download(struct arena *ar, const struct signature *signature, const struct value *given)
{
	const struct value *sources = needs_sources(ar, signature, given, true);

	for (size_t i = 0; i < sources->len; i++)
		for (size_t k = 0; k < sources->items[i]->len; k++)
			if (has_web_url(sources->items[i]->items[k]))
				return true;
	return false;
}

const char *
needs_of_master(struct arena *ar, const struct signature *signature, const struct value *given,
    unsigned prepared)
{
	unsigned asking = ROLE_ASKS_MASTER | ROLE_PILLAR_KEY;
	bool renders =
	    roles_engine(ar, signature, given) != NULL && (prepared & ROLE_TEMPLATE) == 0;
	const struct arg_spec *row =
	    roles_row_given(signature, given, (asking | (renders ? ROLE_TEMPLATE : 0)) & ~prepared);

	if (signature->needs_master)
		return signature->name;
	if (row != NULL)
		return str_printf(ar, "its '%s'", row->name);
	/* An engine that is only the default has nothing to render without a source. */
	return renders && needs_sources(ar, signature, given, false)->len > 0 ? "its template" :
										NULL;
}
