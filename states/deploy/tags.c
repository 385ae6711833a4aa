#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/checkout.h"
#include "states/deploy/git.h"
#include "states/deploy/tags.h"
#include "thin/state.h"

struct value *
tags_only_in(
    struct arena *ar, const struct value *refs, const struct value *others, const char *pattern)
{
	struct value *tags = list_new(ar);

	for (size_t i = 0; i < refs->len; i++) {
		struct str name = refs->keys[i]->str;

		if (str_skip(&name, "refs/tags/") && !str_ends(name, "^{}") &&
		    str_glob(pattern, name.ptr) && dict_find(others, refs->keys[i]) == NULL)
			list_add(tags, value_str(ar, name));
	}
	return tags;
}

/* Takes off the list those tags without which commits would be lost, since no branch has them. */
static int
spare_tags(const struct checkout *c, struct value *tags)
{
	for (size_t i = tags->len; i-- > 0;) {
		const char *name = tags->items[i]->str.ptr;
		const char *stranded = git_check(&c->git,
		    WORDS("rev-list", "--max-count=1",
			str_printf(c->state->arena, "refs/tags/%s", name), "--not", "--branches",
			"--remotes"));

		if (stranded == NULL)
			return -1;
		if (*stranded == '\0')
			continue;
		state_warn(c->state,
		    "the tag '%s' stays, since no branch has its commit; set force_reset to delete "
		    "it",
		    name);
		container_remove_at(tags, i);
	}
	return 0;
}

int
tags_delete_gone(
    const struct checkout *c, const struct value *local, const struct value *remote, bool force)
{
	struct state *st = c->state;
	struct value *gone = tags_only_in(st->arena, local, remote, "*");
	struct words args = words_new(st->arena);

	if (!force && spare_tags(c, gone) < 0)
		return -1;
	if (gone->len == 0)
		return 0;
	state_plan(st, "deleted_tags", gone);
	if (!state_may_change(st, "delete the tags that the remote lacks"))
		return 0;
	words_extend(&args, WORDS("tag", "--delete", "--"));
	for (size_t i = 0; i < gone->len; i++)
		words_add(&args, gone->items[i]->str.ptr);
	return checkout_change(c, args.items) < 0 ?
	    -1 :
	    state_done(st, "Deleted the tags that the remote lacks");
}
