#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "bundle/offline/downloads.h"
#include "bundle/offline/servers.h"
#include "data/args.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/plan/calls.h"
#include "sls/signatures/signatures.h"

/* Returns what a call needs, as the rest of a sentence, or NULL. */
typedef const char *need_finder(
    struct arena *, const struct signature *, const struct value *given);

/* As for git, a colon before the first slash makes it a URL or HOST:PATH, and no local path. */
static bool
is_remote(const struct value *v)
{
	return v->kind == VALUE_STR && v->str.ptr[strcspn(v->str.ptr, ":/")] == ':' &&
	    !str_starts(v->str, "file:") && !str_starts(v->str, "salt:");
}

static const struct arg_spec *
row_in_effect(const struct signature *signature, const struct value *given, unsigned role)
{
	if (roles_value(signature, given, ROLE_STAYS_OFFLINE) != NULL)
		return NULL;
	return roles_row_given(signature, given, role);
}

static const char *
find_server(struct arena *ar, const struct signature *signature, const struct value *given)
{
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++) {
		const struct value *servers =
		    list_of(ar, row->roles & ROLE_SERVER ? roles_given(row, given) : NULL);

		for (size_t i = 0; i < servers->len; i++) {
			struct value *server = servers->items[i];

			if (!is_remote(server))
				continue;
			return str_printf(ar, "needs the network for %s",
			    strstr(server->str.ptr, "://") != NULL ?
				downloads_shown(ar, list_of(ar, server)) :
				server->str.ptr);
		}
	}
	const struct arg_spec *row = row_in_effect(signature, given, ROLE_NEEDS_NETWORK);

	return row != NULL ? str_printf(ar, "needs the network for its '%s'", row->name) : NULL;
}

static const char *
find_repository(
    UNUSED struct arena *ar, const struct signature *signature, const struct value *given)
{
	return row_in_effect(signature, given, ROLE_NEEDS_REPOSITORY) != NULL ?
	    "needs a package repository" :
	    NULL;
}

static void
add_line(struct arena *ar, struct value *lines, const struct low *low,
    const struct signature *signature, const char *need)
{
	if (need != NULL)
		list_add(
		    lines, high_describe(ar, low, str_printf(ar, "%s %s", signature->name, need)));
}

static struct value *
lines_of(struct arena *ar, const struct lows *lows, need_finder *find)
{
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < lows->len; i++) {
		const struct low *low = &lows->items[i];
		const struct signature *signature = signature_of_low(ar, low->data);
		struct named_calls calls = calls_of_state(ar, low->data);

		add_line(ar, lines, low, signature, find(ar, signature, low->data));
		for (size_t k = 0; k < calls.len; k++) {
			const struct named_call *call = &calls.items[k];

			if (call->signature != NULL)
				add_line(ar, lines, low, call->signature,
				    find(ar, call->signature, call->given));
		}
	}
	return lines;
}

struct value *
servers_needed(struct arena *ar, const struct lows *lows)
{
	return lines_of(ar, lows, find_server);
}

struct value *
repositories_needed(struct arena *ar, const struct lows *lows)
{
	return lines_of(ar, lows, find_repository);
}
