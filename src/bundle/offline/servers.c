#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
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

/* What a call needs. */
struct need {
	const char *text; /* the rest of a sentence; NULL for nothing */
	struct value *git_url; /* set if a packed copy of that repository will do */
	struct value *git_rev; /* set if the submodules of that revision are needed too */
};

typedef struct need need_finder(
    struct arena *, const struct signature *, const struct value *given);

/* Other programs name their servers as git does. */
static bool
is_remote(const struct value *v)
{
	return v->kind == VALUE_STR && url_is_git_server(v->str.ptr) &&
	    !str_starts(v->str, "salt:");
}

static const struct arg_spec *
row_in_effect(const struct signature *signature, const struct value *given, unsigned role)
{
	if (roles_value(signature, given, ROLE_STAYS_OFFLINE) != NULL)
		return NULL;
	return roles_row_given(signature, given, role);
}

static struct value *
first_remote(struct arena *ar, const struct signature *signature, const struct value *given)
{
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++) {
		const struct value *servers =
		    list_of(ar, row->roles & ROLE_SERVER ? roles_given(row, given) : NULL);

		for (size_t i = 0; i < servers->len; i++)
			if (is_remote(servers->items[i]))
				return servers->items[i];
	}
	return NULL;
}

static struct need
find_server(struct arena *ar, const struct signature *signature, const struct value *given)
{
	struct value *server = first_remote(ar, signature, given);
	const struct arg_spec *row = row_in_effect(signature, given, ROLE_NEEDS_NETWORK);
	bool is_git = str_starts(str_of(signature->name), "git.");

	if (server != NULL && !(is_git && row != NULL))
		return (struct need){ str_printf(ar, "needs the network for %s",
					  downloads_shown(ar, list_of(ar, server))),
			is_git ? server : NULL, NULL };
	/* The submodules of a repository on the host are taken to be there too. */
	if (row == NULL || (is_git && server == NULL))
		return (struct need){ 0 };
	struct need need = { .text = str_printf(ar, "needs the network for its '%s'", row->name) };
	const struct value *rev = dict_get(given, "rev");

	if (is_git) {
		need.git_url = server;
		need.git_rev = value_text(ar, value_given(rev) ? value_show_text(ar, rev) : "HEAD");
	}
	return need;
}

static struct need
find_repository(
    UNUSED struct arena *ar, const struct signature *signature, const struct value *given)
{
	bool installs = row_in_effect(signature, given, ROLE_NEEDS_REPOSITORY) != NULL;

	return (struct need){ .text = installs ? "needs a package repository" : NULL };
}

static void
add_need(struct arena *ar, struct value *needs, const struct low *low,
    const struct signature *signature, struct need need)
{
	if (need.text == NULL)
		return;
	struct value *entry = dict_new(ar);

	dict_set(entry, "line",
	    high_describe(ar, low, str_printf(ar, "%s %s", signature->name, need.text)));
	if (need.git_url != NULL)
		dict_set(entry, "git", need.git_url);
	if (need.git_rev != NULL)
		dict_set(entry, "rev", need.git_rev);
	list_add(needs, entry);
}

static struct value *
needs_of(struct arena *ar, const struct lows *lows, need_finder *find)
{
	struct value *needs = list_new(ar);

	for (size_t i = 0; i < lows->len; i++) {
		const struct low *low = &lows->items[i];
		const struct signature *signature = signature_of_low(ar, low->data);
		struct named_calls calls = calls_of_state(ar, low->data);

		add_need(ar, needs, low, signature, find(ar, signature, low->data));
		for (size_t k = 0; k < calls.len; k++) {
			const struct named_call *call = &calls.items[k];

			if (call->signature != NULL)
				add_need(ar, needs, low, call->signature,
				    find(ar, call->signature, call->given));
		}
	}
	return needs;
}

struct value *
servers_needed(struct arena *ar, const struct lows *lows)
{
	return needs_of(ar, lows, find_server);
}

const char *
servers_file(struct arena *ar, const char *dir, const char *url, const char *rev)
{
	const char *name = downloads_of_repository(ar, url);

	return path_join(ar, dir,
	    downloads_file_name(
		ar, rev != NULL ? str_printf(ar, "%s-%s.submodules", name, rev) : name));
}

static bool
is_packed(struct arena *ar, const char *dir, const struct value *need)
{
	const char *url = dict_text(need, "git");

	return url != NULL && dir != NULL &&
	    fs_is_file(servers_file(ar, dir, url, dict_text(need, "rev")));
}

struct value *
servers_unmet(struct arena *ar, const char *dir, const struct value *needs)
{
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < needs->len; i++)
		if (!is_packed(ar, dir, needs->items[i]))
			list_add(lines, dict_get(needs->items[i], "line"));
	return lines;
}

struct value *
repositories_needed(struct arena *ar, const struct lows *lows)
{
	return servers_unmet(ar, NULL, needs_of(ar, lows, find_repository));
}
