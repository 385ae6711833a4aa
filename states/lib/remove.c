#include <sys/stat.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/walk.h"
#include "base/words.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/gate.h"

static int
check_tree(const struct walk_entry *entry, UNUSED void *context)
{
	struct stat root;

	if (stat("/", &root) == 0 && paths_same_file(&root, &entry->info))
		return err_set(entry->err, "the root directory is never removed");
	return walk_check_removal(entry, NULL);
}

int
remove_entry(struct task *t, const struct walk_entry *entry, struct words *removed)
{
	if (gate_check(t, entry->path) < 0 || check_tree(entry, NULL) < 0)
		return -1;
	return walk_remove(entry, removed);
}

static int
remove_tree(const struct walk_entry *entry, void *task)
{
	return remove_entry(task, entry, NULL);
}

static int
visit_if_present(struct task *t, const char *path, walk_visitor *visit)
{
	struct stat info;
	int found = paths_inspect(t, path_trim(t->arena, path), &info);

	return found <= 0 ? found : paths_walk(t, path, false, visit, t);
}

int
remove_check(struct task *t, const char *path)
{
	return visit_if_present(t, path, check_tree);
}

int
remove_path(struct task *t, const char *path)
{
	return visit_if_present(t, path, remove_tree);
}
