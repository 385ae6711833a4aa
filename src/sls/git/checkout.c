#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/git/cache.h"
#include "sls/git/checkout.h"
#include "sls/git/program.h"

/* What an entry holds. */
#define ORIGIN "origin"
#define WHOLE "tree"
#define SERVED "files"

#define VARIANT_DIGITS 16

struct links {
	struct arena *arena;
	struct value *texts; /* by the link's path within the commit */
};

static int
note_link(const struct walk_entry *entry, void *context)
{
	const struct links *links = context;

	if (!S_ISLNK(entry->info.st_mode))
		return walk_children(entry, note_link, context);
	const char *text = fs_read_link(links->arena, entry->path, entry->err);

	if (text == NULL)
		return -1;
	dict_set_text(links->texts, entry->relative, text);
	return 0;
}

static const struct value *
find_links(struct arena *ar, const char *dir, struct err *e)
{
	struct links links = { ar, dict_new(ar) };
	struct walk_entry top;

	return walk_start(AT_FDCWD, dir, dir, &top, e) < 0 || note_link(&top, &links) < 0 ?
	    NULL :
	    links.texts;
}

/* Relative to the top of the commit, which it may climb out of. */
static const char *
link_target(struct arena *ar, const char *link, const char *text)
{
	return path_normalize(ar, path_join(ar, path_dirname(ar, link), text));
}

static int
set_link(const char *path, const char *text, struct err *e)
{
	unlink(path);
	return symlink(text, path) < 0 ? err_sys(e, "cannot create %s", path) : 0;
}

/* Git itself refuses names such as .. and .git, and writes through no link. */
static int
write_files(
    struct git_program g, const char *commit, const char *draft, const char *into, struct err *e)
{
	const char *index = path_join(g.arena, draft, "index");

	if (fs_make_dirs(into, 0755, e) < 0)
		return -1;
	words_extend(&g.command, WORDS("--work-tree", into));
	words_setenv(&g.env, "GIT_INDEX_FILE", index);
	git_configure(&g, "core.symlinks=true");
	git_configure(&g, "core.sparseCheckout=false");
	git_configure(&g, "core.splitIndex=false");
	if (git_output(&g, WORDS("read-tree", "--reset", "-u", "--no-recurse-submodules", commit),
		e) == NULL)
		return -1;
	return fs_remove(index, e);
}

/* `variant` is all that tells this checkout from others of the same commit and origin. */
static const char *
hold_entry(struct git_cache *c, const char *origin, const char *commit, const char *variant,
    const char **draft, struct err *e)
{
	struct arena *ar = c->arena;
	const char *digest =
	    digest_of(ar, DIGEST_SHA256, str_of(str_printf(ar, "%s\n%s", origin, variant)));
	const char *entry = git_cache_hold(
	    c, GIT_CHECKOUTS, str_printf(ar, "%s-%.*s", commit, VARIANT_DIGITS, digest), draft, e);

	if (entry != NULL && *draft != NULL &&
	    fs_replace(path_join(ar, *draft, ORIGIN), str_of(origin), 0600, e) < 0)
		return NULL;
	return entry;
}

/* Where a path of the commit is in the entry, once the root has moved to the mountpoint. */
static const char *
place_of(struct arena *ar, struct git_view view, const char *path)
{
	bool is_top = strcmp(view.root, ".") == 0;

	if (!is_top && !path_within(path, view.root))
		return path_normalize(ar, path_join(ar, WHOLE, path));
	return path_normalize(ar,
	    str_printf(
		ar, SERVED "/%s/%s", view.mountpoint, is_top ? path : path + strlen(view.root)));
}

const char *
git_checkout_place(struct arena *ar, const char *folder, struct git_view view, const char *path)
{
	return path_join(ar, path_dirname(ar, folder), place_of(ar, view, path));
}

/* The text for a link at `from` that leads to `to`. Both count from the top of the entry. */
static const char *
way_between(struct arena *ar, const char *from, const char *to)
{
	struct buf way = buf_new(ar);
	const char *dir = path_dirname(ar, from);

	for (; *dir != '\0' && !path_within(to, dir); dir = path_dirname(ar, dir))
		buf_add_text(&way, "../");
	buf_printf(&way, "./%s", to + strlen(dir));
	return path_normalize(ar, buf_text(&way));
}

/*
 * Each link is written anew, so that it climbs only at its start and stays in the entry. Then no
 * chain of links can lead out either, whatever exists outside, now or later.
 */
static int
confine_links(struct arena *ar, const char *draft, const char *url, struct git_view view,
    const struct value *links, struct err *e)
{
	for (size_t i = 0; i < links->len; i++) {
		const char *link = links->keys[i]->str.ptr;
		const char *target = link_target(ar, link, links->items[i]->str.ptr);
		const char *place = place_of(ar, view, link);
		const char *path = path_join(ar, draft, place);

		if (path_escapes(target) && path_within(place, SERVED))
			log_warning("%s: in commit %.12s, the link %s leads out of the repository, "
				    "and is left out",
			    url, view.commit, link);
		if (path_escapes(target) ?
			fs_remove(path, e) < 0 :
			set_link(path, way_between(ar, place, place_of(ar, view, target)), e) < 0)
			return -1;
	}
	return 0;
}

static int
arrange(struct arena *ar, const char *draft, const char *url, struct git_view view, struct err *e)
{
	const char *whole = fs_real(ar, path_join(ar, draft, WHOLE));
	const char *root = path_normalize(ar, path_join(ar, whole, view.root));
	const char *place = place_of(ar, view, view.root);
	const char *moved = path_join(ar, draft, place);

	/* As in Salt, a link cannot be the root, or on the way to it. */
	if (!fs_is_dir(root) || strcmp(fs_real(ar, root), root) != 0)
		return fs_remove(whole, e);
	const struct value *links = find_links(ar, whole, e);

	if (links == NULL || fs_make_dirs(path_dirname(ar, moved), 0755, e) < 0)
		return -1;
	if (rename(root, moved) < 0)
		return err_sys(e, "cannot create %s", moved);
	/* The rest of the commit stays only for the links that may lead there. */
	return links->len > 0 ? confine_links(ar, draft, url, view, links, e) : fs_remove(whole, e);
}

const char *
git_checkout_remote(
    struct git_cache *c, const char *git_dir, const char *url, struct git_view view, struct err *e)
{
	struct arena *ar = c->arena;
	const char *draft;
	const char *entry = hold_entry(
	    c, url, view.commit, str_printf(ar, "%s\n%s", view.root, view.mountpoint), &draft, e);

	if (entry == NULL)
		return NULL;
	struct arena *scratch = arena_new();
	bool failed = draft != NULL &&
	    (write_files(git_in_bare(scratch, git_dir), view.commit, draft,
		 path_join(scratch, draft, WHOLE), e) < 0 ||
		arrange(scratch, draft, url, view, e) < 0);

	arena_free(scratch);
	return failed ? err_null_wrap(e, "commit %.12s", view.commit) :
			path_join(ar, entry, SERVED);
}

/* A submodule that the work tree has not set up stays empty, as it is there. */
static int
write_with_submodules(struct arena *ar, const char *work_tree, const char *commit,
    const char *draft, const char *into, struct err *e)
{
	struct git_program g = git_in_work_tree(ar, work_tree);
	struct str line;
	struct str object;
	struct str name;

	git_configure(&g, "core.quotePath=false");
	const char *folders = git_output(&g, WORDS("ls-tree", "-r", "-d", commit), e);

	if (folders == NULL || write_files(g, commit, draft, into, e) < 0)
		return err_wrap(e, "%s", work_tree);
	for (struct str rest = str_of(folders); str_next_line(&rest, &line);) {
		if (!str_skip(&line, GIT_LINK_START) || !str_cut(line, "\t", &object, &name))
			continue;
		const char *path = str_dup(ar, name);
		const char *inner = path_join(ar, work_tree, path);

		if (*path == '"' || !fs_is_dir(inner))
			return err_set(e, "commit %.12s has the submodule %s, which %s lacks",
			    commit, path, work_tree);
		if (fs_exists(path_join(ar, inner, ".git")) &&
		    write_with_submodules(
			ar, inner, str_dup(ar, object), draft, path_join(ar, into, path), e) < 0)
			return -1;
	}
	return 0;
}

/* A relative link that leaves the work tree must still lead to the same place. */
static int
anchor_links(struct arena *ar, const char *work_tree, const char *whole, struct err *e)
{
	const struct value *links = find_links(ar, whole, e);

	for (size_t i = 0; links != NULL && i < links->len; i++) {
		const char *link = links->keys[i]->str.ptr;
		const char *target = link_target(ar, link, links->items[i]->str.ptr);

		if (path_escapes(target) && *target != '/' &&
		    set_link(path_join(ar, whole, link), path_join(ar, work_tree, target), e) < 0)
			return -1;
	}
	return links != NULL ? 0 : -1;
}

const char *
git_checkout_local(struct git_cache *c, const char *work_tree, const char *commit, struct err *e)
{
	struct arena *ar = c->arena;
	const char *draft;
	const char *entry = hold_entry(c, work_tree, commit, "", &draft, e);

	if (entry == NULL)
		return NULL;
	const char *whole = path_join(ar, draft != NULL ? draft : entry, WHOLE);

	if (draft != NULL &&
	    (write_with_submodules(ar, work_tree, commit, draft, whole, e) < 0 ||
		anchor_links(ar, work_tree, whole, e) < 0))
		return NULL;
	return path_join(ar, entry, WHOLE);
}

bool
git_checkout_origin(
    struct arena *ar, const char *cache_dir, const char *path, struct git_origin *origin)
{
	const char *shelf = git_cache_shelf(ar, cache_dir, GIT_CHECKOUTS);
	struct str rest = str_of(path);
	struct str name;

	if (!str_skip(&rest, shelf) || !str_skip(&rest, "/") || !str_cut(rest, "/", &name, &rest))
		return false;
	origin->repository =
	    fs_read_optional(ar, str_printf(ar, "%s/%.*s/" ORIGIN, shelf, STR_ARG(name)));
	origin->commit = str_dup(ar, str_slice(name, 0, str_find(name, STR("-"))));
	origin->below = str_skip(&rest, WHOLE) ? rest.ptr : NULL;
	return origin->repository != NULL;
}
