#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/gate.h"

int
walk_path(struct task *t, const char *path, bool follow, walk_visitor *visit, void *context)
{
	struct walk_entry entry = { .task = t, .path = path, .relative = "" };
	const char *real = follow ? paths_resolve(t, path) : path;

	if (real == NULL || (entry.dir = paths_open_parent(t, real, &entry.name)) < 0)
		return -1;
	int rc = fstatat(entry.dir, entry.name, &entry.info, AT_SYMLINK_NOFOLLOW) < 0 ?
	    err_sys(t->err, "cannot inspect %s", path) :
	    visit(&entry, context);
	close(entry.dir);
	return rc;
}

static int
visit_child(struct arena *ar, const struct walk_entry *parent, int dir, const char *name,
    walk_visitor *visit, void *context)
{
	struct walk_entry child = { .task = parent->task,
		.dir = dir,
		.name = name,
		.path = path_join(ar, parent->path, name),
		.relative = path_join(ar, parent->relative, name),
		.depth = parent->depth + 1 };

	if (fstatat(dir, name, &child.info, AT_SYMLINK_NOFOLLOW) == 0)
		return visit(&child, context);
	return errno == ENOENT ? 0 : err_sys(child.task->err, "cannot inspect %s", child.path);
}

int
walk_children(const struct walk_entry *entry, walk_visitor *visit, void *context)
{
	struct dirent **names;

	if (!S_ISDIR(entry->info.st_mode))
		return 0;
	int dir = openat(entry->dir, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int count = dir < 0 ? -1 : scandirat(dir, ".", &names, NULL, alphasort);
	int rc = 0;

	if (count < 0) {
		rc = errno == ENOENT ? 0 : err_sys(entry->task->err, "cannot list %s", entry->path);
		fd_close(&dir);
		return rc;
	}
	struct arena *ar = arena_new();
	for (int i = 0; i < count; i++) {
		if (rc == 0 && strcmp(names[i]->d_name, ".") != 0 &&
		    strcmp(names[i]->d_name, "..") != 0)
			rc = visit_child(ar, entry, dir, names[i]->d_name, visit, context);
		free(names[i]);
	}
	free((void *)names);
	arena_free(ar);
	close(dir);
	return rc;
}

static int
remove_entry(const struct walk_entry *entry, UNUSED void *context)
{
	if (walk_children(entry, remove_entry, NULL) < 0)
		return -1;
	if (unlinkat(entry->dir, entry->name, S_ISDIR(entry->info.st_mode) ? AT_REMOVEDIR : 0) <
		0 &&
	    errno != ENOENT)
		return err_sys(entry->task->err, "cannot remove %s", entry->path);
	return 0;
}

int
walk_remove(const struct walk_entry *entry)
{
	struct stat root;

	if (gate_check(entry->task, entry->path) < 0)
		return -1;
	if (stat("/", &root) == 0 && paths_same_file(&root, &entry->info))
		return err_set(entry->task->err, "the root directory is never removed");
	if (strcmp(entry->name, ".") == 0 || strcmp(entry->name, "..") == 0)
		return err_set(entry->task->err, "%s cannot be removed by that name", entry->path);
	return remove_entry(entry, NULL);
}

static int
remove_top(const struct walk_entry *entry, UNUSED void *context)
{
	return walk_remove(entry);
}

int
walk_remove_path(struct task *t, const char *path)
{
	struct stat info;

	if (lstat(path, &info) < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	return walk_path(t, path, false, remove_top, NULL);
}
