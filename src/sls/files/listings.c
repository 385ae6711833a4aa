#include "sls/files/listings.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/files/roots_list.h"

#define SMALL ((struct roots_limit){ .entries = 200, .bytes = 2 * (int64_t)MIB })
/* Keeps the plan small, however many directories it names. */
#define ENTRIES_MAX 10000

/* Returns how many entries it has listed, which is none for a file, or -1. */
static int64_t
add_listing(
    struct grants *g, struct value *files, size_t number, struct roots_limit limit, struct err *e)
{
	struct arena *ar = g->arena;
	struct str env;
	struct str url;

	if (!value_is_text(dict_get(files->items[number], "kind"), "dir"))
		return 0;
	str_cut(files->keys[number]->str, "|", &env, &url);
	struct value *listing = grant_list(g, ar, url.ptr, str_dup(ar, env), limit, e);

	if (listing == NULL)
		return -1;
	dict_set(files, str_printf(ar, "%.*s|list:%s", STR_ARG(env), url.ptr), listing);
	return (int64_t)listing->len;
}

int
listings_add_all(struct grants *g, struct value *files, struct err *e)
{
	for (size_t i = 0, count = files->len; i < count; i++)
		if (add_listing(g, files, i, ROOTS_NO_LIMIT, e) < 0)
			return -1;
	return 0;
}

void
listings_add_small(struct grants *g, struct value *files)
{
	struct err reported_by_state;
	int64_t total = 0;

	for (size_t i = 0, count = files->len; i < count && total < ENTRIES_MAX; i++) {
		int64_t listed = add_listing(g, files, i, SMALL, &reported_by_state);

		total += listed >= 0 ? listed : SMALL.entries;
	}
}
