#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/owners.h"
#include "states/lib/perms.h"
#include "thin/state.h"

/* A search of the destination for what is not from the archive. */
struct census {
	struct arena *arena;
	const struct members *members;
	struct value *mixed; /* a set of the directories that hold such a thing, at any depth */
	size_t foreign_entries;
};

struct ownership {
	struct state *st;
	struct destination *destination;
	const struct perms *perms;
	struct value *wrong; /* the paths whose owner must change, each with its inode */
	struct value *names_left; /* by inode: how many of its names are not among those paths */
};

struct members
members_new(struct arena *ar)
{
	return (struct members){ container_new(ar, VALUE_SET), container_new(ar, VALUE_SET),
		container_new(ar, VALUE_SET) };
}

static void
add_parents(struct arena *ar, struct value *set, const char *path)
{
	while (*(path = path_dirname(ar, path)) != '\0' && dict_get(set, path) == NULL)
		set_add(set, value_text(ar, path));
}

void
members_add(struct arena *ar, struct members *m, const char *path)
{
	set_add(m->names, value_text(ar, path));
	add_parents(ar, m->parents, path);
	if (strcmp(path, ".") != 0)
		set_add(m->tops, value_str(ar, (struct str){ path, strcspn(path, "/") }));
}

static int
count_foreign_entries(const struct walk_entry *entry, void *context)
{
	struct census *census = context;
	size_t before = census->foreign_entries;

	if (entry->depth > 0 && dict_get(census->members->names, entry->relative) == NULL &&
	    dict_get(census->members->parents, entry->relative) == NULL) {
		census->foreign_entries++;
		return 0;
	}
	if (walk_children(entry, count_foreign_entries, census) < 0)
		return -1;
	if (census->foreign_entries > before)
		set_add(census->mixed,
		    value_text(census->arena, entry->depth > 0 ? entry->relative : "."));
	return 0;
}

static struct value *
mixed_dirs(const struct members *m, struct destination *d)
{
	struct arena *ar = d->task->arena;
	struct census census = { ar, m, container_new(ar, VALUE_SET), 0 };
	struct walk_entry top;

	if (d->root >= 0 &&
	    (walk_start(d->root, ".", d->path, &top, d->task->err) < 0 ||
		count_foreign_entries(&top, &census) < 0))
		return NULL;
	return census.mixed;
}

static bool
is_shared(const struct members *m, const struct destination *d, const struct value *mixed,
    const char *path)
{
	bool is_overlay = m->tops->len > 1 || strcmp(d->path, "/") == 0;

	return dict_get(mixed, path) != NULL && (is_overlay || strcmp(path, ".") == 0);
}

struct value *
members_shared_dirs(const struct members *m, struct destination *d)
{
	const struct value *mixed = mixed_dirs(m, d);
	struct value *shared = container_new(d->task->arena, VALUE_SET);

	if (mixed == NULL)
		return NULL;
	for (size_t i = 0; i < mixed->len; i++)
		if (is_shared(m, d, mixed, mixed->keys[i]->str.ptr))
			set_add(shared, mixed->keys[i]);
	return shared;
}

/* Adds the path to `wrong` if its owner differs. Returns 1, 0 if nothing is there, or -1. */
static int
consider(struct ownership *o, const char *path)
{
	struct arena *ar = o->st->arena;
	struct stat info;
	int found = destination_inspect(o->destination, path, &info);

	if (found <= 0 || !perms_differences(o->perms, &info, NULL) ||
	    dict_get(o->wrong, path) != NULL)
		return found;
	const char *inode =
	    str_printf(ar, "%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
	int64_t names = S_ISDIR(info.st_mode) ? 1 : (int64_t)info.st_nlink;

	dict_set_text(o->wrong, path, inode);
	dict_set_int(o->names_left, inode, dict_int(o->names_left, inode, names) - 1);
	return 1;
}

static bool
is_in_scope(const char *path, const char *only)
{
	return only == NULL || strcmp(only, ".") == 0 || path_within(path, only);
}

/*
 * Nothing records who made a directory that is not a member. In a run that unpacks nothing, it is
 * taken for the archive's if it holds members alone, and if those need a new owner too.
 */
static struct value *
dirs_made_for_members(const struct ownership *o, const struct value *mixed)
{
	struct arena *ar = o->st->arena;
	struct value *parents = container_new(ar, VALUE_SET);
	struct value *made = list_new(ar);

	if (o->destination->made != NULL)
		return o->destination->made;
	for (size_t i = 0; i < o->wrong->len; i++)
		add_parents(ar, parents, o->wrong->keys[i]->str.ptr);
	for (size_t i = 0; i < parents->len; i++)
		if (dict_find(mixed, parents->keys[i]) == NULL)
			list_add(made, parents->keys[i]);
	return made;
}

static int
find_wrong(struct ownership *o, const struct members *m, const char *only)
{
	struct destination *d = o->destination;
	const struct value *mixed = mixed_dirs(m, d);
	int found = only != NULL && mixed != NULL ? consider(o, only) : 1;

	if (mixed == NULL || found < 0)
		return -1;
	/* What a dry run does not find, an earlier state may yet make. */
	if (found == 0 && !o->st->test)
		return err_set(
		    o->st->err, "cannot set the owner of %s, which is not in %s", only, d->path);
	for (size_t i = 0; i < m->names->len; i++) {
		const char *path = m->names->keys[i]->str.ptr;

		if (is_in_scope(path, only) && !is_shared(m, d, mixed, path) &&
		    consider(o, path) < 0)
			return -1;
	}
	const struct value *made = dirs_made_for_members(o, mixed);

	for (size_t i = 0; i < made->len; i++)
		if (is_in_scope(made->items[i]->str.ptr, only) &&
		    consider(o, made->items[i]->str.ptr) < 0)
			return -1;
	return 0;
}

static int
check_hard_links(const struct ownership *o)
{
	for (size_t i = 0; i < o->wrong->len; i++)
		if (dict_int(o->names_left, o->wrong->items[i]->str.ptr, 0) > 0)
			return err_set(o->st->err,
			    "%s in %s keeps its owner: it is a hard link to a file that is not "
			    "from "
			    "the archive; set overwrite to unpack it anew",
			    o->wrong->keys[i]->str.ptr, o->destination->path);
	return 0;
}

static int
change_owner(const struct ownership *o, const char *path)
{
	int parent = destination_parent(o->destination, path, false);

	if (parent < 0)
		return -1;
	return perms_apply_at(o->st->task, o->perms, parent, path_basename(path),
	    path_join(o->st->arena, o->destination->path, path));
}

int
owners_enforce(struct state *st, struct destination *d, const struct members *m,
    const struct perms *perms, const char *only)
{
	struct ownership o = { st, d, perms, dict_new(st->arena), dict_new(st->arena) };

	if (find_wrong(&o, m, only) < 0 || check_hard_links(&o) < 0)
		return -1;
	if (o.wrong->len == 0)
		return 0;
	state_plan(st, "updated ownership", value_bool(true));
	if (!state_may_change(st, "change owners in %s", d->path))
		return 0;
	/* A directory comes after its contents, so that its new owner cannot yet swap any. */
	const struct value *paths = value_sorted_keys(st->arena, o.wrong);

	for (size_t i = paths->len; i-- > 0;)
		if (change_owner(&o, paths->items[i]->str.ptr) < 0)
			return -1;
	return state_done(st, "Changed owners in %s", d->path);
}
