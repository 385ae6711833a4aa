#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "base/words.h"
#include "data/container.h"
#include "data/path_choice.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/clean.h"
#include "states/lib/paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/runner/managed.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

#define REQUISITES \
	WORDS("require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any")
/* These provide a directory, as a mount point or a home, but nothing that is in it. */
#define MODULES_WITHOUT_CONTENTS "mount user"

/* The paths in the sets have no links in them, except as their last name. */
struct clean {
	struct state *st;
	const char *top;
	const struct value *exclude_pat;
	struct value *kept; /* with all their parents */
	struct value *kept_whole; /* with everything below them */
	struct value *seen; /* the paths that keep() has had, as they were spelled */
	struct value *found; /* a list of what must go */
	size_t spared; /* how many entries have been passed over so far */
};

/* Returns whether `path` was new to the set. */
static bool
add_new(struct arena *ar, struct value *set, const char *path)
{
	if (strlen(path) <= 1 || dict_get(set, path) != NULL)
		return false;
	set_add(set, value_text(ar, path));
	return true;
}

/* Keeps the way to a path both as it is spelled, with any links on it, and as it really goes. */
static void
keep(struct clean *clean, const char *path)
{
	struct arena *ar = clean->st->arena;

	for (; add_new(ar, clean->seen, path); path = path_dirname(ar, path))
		for (const char *real = paths_real_name(clean->st->task, path);
		     add_new(ar, clean->kept, real); real = path_dirname(ar, real))
			continue;
}

static void
keep_whole(struct clean *clean, const struct step *step, const char *path)
{
	struct state *st = clean->st;
	bool is_top = strcmp(paths_real(st->task, path), clean->top) == 0;

	keep(clean, path);
	if (!is_top)
		set_add(clean->kept_whole, value_text(st->arena, paths_real_name(st->task, path)));
	else if (!str_among(value_show_text(st->arena, dict_get(step->low, "state")),
		     MODULES_WITHOUT_CONTENTS))
		set_add(clean->kept_whole, value_text(st->arena, clean->top));
}

/* The absolute ones among a list of paths, normalized. */
static struct value *
absolute_paths(struct state *st, const struct value *paths)
{
	struct value *absolute = list_new(st->arena);

	for (size_t i = 0; i < paths->len; i++) {
		const char *path =
		    accounts_expand_home(st->task, value_show_text(st->arena, paths->items[i]));

		if (*path == '/')
			list_add_text(absolute, path_normalize(st->arena, path));
	}
	return absolute;
}

/*
 * A directory that an argument names stays with all in it. One that the state has noted stays
 * so too, unless the state has also said what belongs in it, as file.recurse does.
 */
static void
keep_managed(struct clean *clean, const struct step *step)
{
	struct state *st = clean->st;
	struct managed_paths managed = managed_paths_of(st->plan, step, st->arena);
	const struct value *named = absolute_paths(st, managed.named);
	const struct value *noted = absolute_paths(st, managed.noted);
	struct value *itemized = container_new(st->arena, VALUE_SET);

	for (size_t i = 0; i < noted->len; i++)
		for (const char *dir = path_dirname(st->arena, noted->items[i]->str.ptr);
		     add_new(st->arena, itemized, dir); dir = path_dirname(st->arena, dir))
			continue;
	for (size_t i = 0; i < named->len; i++)
		keep_whole(clean, step, named->items[i]->str.ptr);
	for (size_t i = 0; i < noted->len; i++) {
		const char *path = noted->items[i]->str.ptr;

		if (dict_get(itemized, path) != NULL)
			continue;
		if (managed.has_source && path_within(clean->top, paths_real(st->task, path))) {
			state_warn(st,
			    "nothing is cleaned, since '%s' did not tell which files it has",
			    step->id);
			path = clean->top;
		}
		keep_whole(clean, step, path);
	}
}

/* Returns 1 if the entry stays as a whole, 0 if not, or -1. */
static int
is_spared(struct clean *clean, const struct walk_entry *entry, const char *real)
{
	if (dict_get(clean->kept_whole, real) != NULL)
		return 1;
	if (entry->depth == 0 || dict_get(clean->kept, real) != NULL)
		return 0;
	return path_choice_matches(clean->exclude_pat, entry->relative, clean->st->err);
}

static int
visit(const struct walk_entry *entry, void *context)
{
	struct clean *clean = context;
	struct arena *ar = clean->st->arena;
	const char *real = path_trim(ar, path_join(ar, clean->top, entry->relative));
	size_t found_before = clean->found->len;
	size_t spared_before = clean->spared;
	int spared = is_spared(clean, entry, real);

	if (spared != 0) {
		clean->spared++;
		return spared < 0 ? -1 : 0;
	}
	bool kept = entry->depth == 0 || dict_get(clean->kept, real) != NULL;

	if ((!kept && walk_check_mount(entry) < 0) || walk_children(entry, visit, clean) < 0)
		return -1;
	if (kept || clean->spared > spared_before)
		return 0;
	/* The whole directory goes, so it stands for what is in it. */
	while (clean->found->len > found_before)
		container_remove_at(clean->found, clean->found->len - 1);
	list_add_text(clean->found, entry->path);
	return 0;
}

struct value *
clean_find(
    struct state *st, const char *top, const struct value *exclude_pat, const struct value *own)
{
	struct clean clean = { .st = st,
		.top = paths_real(st->task, top),
		.exclude_pat = exclude_pat,
		.kept = container_new(st->arena, VALUE_SET),
		.kept_whole = container_new(st->arena, VALUE_SET),
		.seen = container_new(st->arena, VALUE_SET),
		.found = list_new(st->arena) };

	if (strcmp(clean.top, "/") == 0)
		return err_null(st->err, "the root directory is never cleaned");
	if (!fs_is_dir(top))
		return clean.found;
	for (size_t i = 0; i < own->len; i++)
		keep(&clean, path_normalize(st->arena, own->items[i]->str.ptr));
	for (const char *const *kind = REQUISITES; *kind != NULL; kind++) {
		const struct value *numbers = order_requisites(&st->plan->steps[st->number], *kind);

		for (size_t i = 0; i < numbers->len; i++)
			keep_managed(&clean, &st->plan->steps[numbers->items[i]->integer]);
	}
	return paths_walk(st->task, path_normalize(st->arena, top), true, visit, &clean) < 0 ?
	    NULL :
	    clean.found;
}
