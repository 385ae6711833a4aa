#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"
#include "thin/undoable.h"

struct tree {
	struct task *task;
	struct undo_journal *journal;
	const char *goal; /* where a copy is about to appear */
};

static bool
is_temporary(const struct task *t, const char *path)
{
	return path_within(path, t->agent->run_dir) ||
	    fs_name_has_tag(path_basename(path), t->agent->run_tag);
}

/* Writing into a device or a setting of the kernel is not undone by writing the old bytes. */
static bool
is_stored(const char *path)
{
	return fs_is_file(path) && !path_within(path, "/proc") && !path_within(path, "/sys");
}

int
undo_paths_change(struct task *t, const char *path, enum undo_extent extent)
{
	struct undo_journal j;

	if (gate_require(t, path) < 0)
		return -1;
	if (t->undo == NULL || is_temporary(t, path))
		return 0;
	if (paths_check_parent(t, path) < 0)
		return -1;
	path = paths_real_name(t, path);
	if (extent == UNDO_IN_PLACE && !is_stored(path))
		return fs_exists(path) ? gate_check(t, path) : 0;
	struct value *record = undoable_open(t, &j) < 0 ? NULL : undo_file_save(&j, path, extent);
	int64_t number = record != NULL ? undoable_add(t, &j, path, record) : -1;
	bool is_kept = number >= 0 && undo_journal_sync(&j) == 0;

	undo_journal_close(&j, is_kept);
	if (!is_kept)
		return -1;
	t->undo->open_path = str_dup(t->undo->arena, str_of(path));
	t->undo->open_extent = (enum undo_extent)dict_int(record, "extent", 0);
	t->undo->open_number = number;
	return 0;
}

int
undo_paths_change_metadata(struct task *t, int fd, const char *path)
{
	if (t->undo != NULL)
		path = fs_read_link(t->arena, str_printf(t->arena, "/proc/self/fd/%d", fd), t->err);
	return path != NULL ? undo_paths_change(t, path, UNDO_METADATA) : -1;
}

/* For a change whose outcome is known beforehand. `record` may be NULL after an error. */
static int
add_sealed(const struct tree *tree, struct value *record, struct value *new)
{
	if (record == NULL)
		return -1;
	dict_set(record, "new", new);
	int64_t number = undoable_add(tree->task, tree->journal, dict_text(record, "path"), record);

	return number < 0 ? -1 : 0;
}

/*
 * A directory comes back before what is in it. It is open to its owner until then, and an earlier
 * record gives it its own mode at the end.
 */
static int
add_removal(const struct walk_entry *entry, void *context)
{
	const struct tree *tree = context;
	struct value *record = undo_file_save(tree->journal, entry->path, UNDO_ENTRY);

	if (record == NULL || walk_check_mount(entry) < 0)
		return -1;
	if (S_ISDIR(entry->info.st_mode) && (entry->info.st_mode & S_IRWXU) != S_IRWXU) {
		struct value *closing = value_copy(tree->task->arena, record);

		dict_set_int(dict_get(record, "old"), "mode", entry->info.st_mode | S_IRWXU);
		if (add_sealed(tree, closing, dict_get(record, "old")) < 0)
			return -1;
	}
	return walk_children(entry, add_removal, context) < 0 ?
	    -1 :
	    add_sealed(tree, record, value_none());
}

int
undo_paths_remove(struct task *t, const char *path)
{
	struct undo_journal j;
	struct tree tree = { t, &j, NULL };
	struct stat info;

	if (gate_require(t, path) < 0)
		return -1;
	if (t->undo == NULL || is_temporary(t, path))
		return 0;
	if (paths_check_parent(t, path) < 0)
		return -1;
	path = paths_real_name(t, path);
	int found = paths_inspect(t, path, &info);

	if (found <= 0)
		return found;
	bool is_kept = undoable_open(t, &j) == 0 &&
	    paths_walk(t, path, false, add_removal, &tree) == 0 && undo_journal_sync(&j) == 0;

	undo_journal_close(&j, is_kept);
	return is_kept ? 0 : -1;
}

/* Each entry of a finished copy has a record, so that what others add to it later stays. */
static int
add_arrival(const struct walk_entry *entry, void *context)
{
	const struct tree *tree = context;
	struct arena *ar = tree->task->arena;
	const char *path = path_trim(ar, path_join(ar, tree->goal, entry->relative));
	struct undo_file copy;
	int rc = undo_file_open(ar, entry->path, &copy, entry->err);

	if (rc == 0)
		rc = add_sealed(tree, undo_file_save(tree->journal, path, UNDO_ENTRY),
		    undo_file_describe(&copy, UNDO_ENTRY));
	undo_file_close(&copy);
	return rc < 0 ? -1 : walk_children(entry, add_arrival, context);
}

/* Once the file has been moved back, nothing is at the goal, and what it replaced can return. */
static int
add_move(const struct tree *tree, const char *from)
{
	if (add_sealed(tree, undo_file_save(tree->journal, tree->goal, UNDO_ENTRY), value_none()) <
	    0)
		return -1;
	struct value *record = undo_file_save(tree->journal, from, UNDO_METADATA);

	if (record != NULL)
		dict_set_text(record, "moved_to", tree->goal);
	return add_sealed(tree, record, value_none());
}

int
undo_paths_rename(struct task *t, const char *from, const char *to, struct undo_journal *j)
{
	*j = UNDO_JOURNAL_CLOSED;
	if (gate_require(t, from) < 0)
		return -1;
	if (t->undo == NULL)
		return 0;
	struct tree tree = { t, j, paths_real_name(t, to) };
	const char *origin = paths_real_name(t, from);

	if (undoable_open(t, j) < 0 ||
	    (is_temporary(t, from) ? paths_walk(t, origin, false, add_arrival, &tree) :
				     add_move(&tree, origin)) < 0)
		return -1;
	return undo_journal_sync(j);
}
