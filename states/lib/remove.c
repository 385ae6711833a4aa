#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/state.h"

#define REMARK_PATHS_MAX 1000

/* Each of these visitors adds the paths that it deals with to a `struct words`. */
static int
check_tree(const struct walk_entry *entry, void *paths)
{
	struct stat root;

	if (stat("/", &root) == 0 && paths_same_file(&root, &entry->info))
		return err_set(entry->err, "the root directory is never removed");
	return walk_check_removal(entry, paths);
}

static int
remove_tree(const struct walk_entry *entry, void *paths)
{
	return check_tree(entry, NULL) < 0 ? -1 : walk_remove(entry, paths);
}

static int
remove_name(const struct walk_entry *entry, void *context)
{
	struct words *paths = context;

	if (unlinkat(entry->dir, entry->name, S_ISDIR(entry->info.st_mode) ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOENT ? 0 : err_sys(entry->err, "cannot remove %s", entry->path);
	words_add(paths, str_dup(paths->arena, str_of(entry->path)));
	return 0;
}

static int
visit_if_present(struct task *t, const char *path, walk_visitor *visit, struct words *paths)
{
	struct stat info;

	path = path_trim(t->arena, path);
	int found = paths_inspect(t, path, &info);

	return found <= 0 ? found : paths_walk(t, path, false, visit, paths);
}

int
remove_check(struct task *t, const char *path)
{
	return visit_if_present(t, path, check_tree, NULL);
}

struct value *
remove_preview(struct task *t, const struct value *paths)
{
	struct words found = words_new(t->arena);
	struct value *list = list_new(t->arena);

	for (size_t i = 0; i < paths->len; i++)
		if (visit_if_present(t, paths->items[i]->str.ptr, check_tree, &found) < 0)
			return NULL;
	for (size_t i = 0; i < found.len; i++)
		list_add_text(list, found.items[i]);
	return list;
}

const char *
remove_remark(struct task *t, const char *path)
{
	struct words found = words_new(t->arena);
	struct buf remark = buf_new(t->arena);

	if (visit_if_present(t, path, check_tree, &found) < 0)
		return NULL;
	for (size_t i = 1; i < found.len && i <= REMARK_PATHS_MAX; i++)
		buf_printf(&remark, "%s %s", i == 1 ? ", deleting" : ",", found.items[i]);
	if (found.len > REMARK_PATHS_MAX + 1)
		buf_printf(&remark, " and %zu more", found.len - REMARK_PATHS_MAX - 1);
	return buf_text(&remark);
}

int
remove_path(struct task *t, const char *path)
{
	struct words gone = words_new(t->arena);

	if (undo_paths_remove(t, path) == 0 && visit_if_present(t, path, remove_tree, &gone) == 0)
		return 0;
	if (gone.len > 0)
		err_append(t->err, "; these were removed: %s", words_quote(t->arena, gone.items));
	return -1;
}

static int
remove_each(struct state *st, const struct value *paths, walk_visitor *remove)
{
	struct words gone = words_new(st->arena);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < paths->len; i++) {
		const char *path = paths->items[i]->str.ptr;

		rc = remove == remove_tree ? undo_paths_remove(st->task, path) :
					     undo_paths_change(st->task, path, UNDO_ENTRY);
		if (rc == 0)
			rc = visit_if_present(st->task, path, remove, &gone);
	}
	for (size_t i = 0; rc < 0 && i < gone.len; i++)
		list_add_text(dict_ensure(st->changes, "removed", VALUE_LIST), gone.items[i]);
	return rc;
}

int
remove_paths(struct state *st, const struct value *paths)
{
	return remove_each(st, paths, remove_tree);
}

int
remove_exactly(struct state *st, const struct value *paths)
{
	return remove_each(st, paths, remove_name);
}
