/* The functions that list, restore and delete backups. */
#include <inttypes.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/backup.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/function.h"

struct backup_args {
	const char *path;
	int64_t limit;
	int64_t backup_id;
};

static const struct arg_spec list_spec[] = {
	ARG(struct backup_args, path, ARG_PATH, "the file", .required = true),
	ARG(struct backup_args, limit, ARG_INT, "only this many of the latest"),
	{ 0 },
};

static const struct arg_spec choice_spec[] = {
	ARG(struct backup_args, path, ARG_PATH, "the file", .required = true),
	ARG(struct backup_args, backup_id, ARG_INT, "as file.list_backups numbers them",
	    .required = true),
	{ 0 },
};

static struct value *
file_list_backups(struct task *t, const void *args)
{
	const struct backup_args *a = args;

	return backup_list(t, a->path, a->limit);
}

static const char *
chosen_backup(struct task *t, const struct backup_args *a)
{
	const struct value *backups = file_list_backups(t, a);
	const char *location =
	    dict_text(dict_find(backups, value_int(t->arena, a->backup_id)), "Location");

	if (backups != NULL && location == NULL)
		err_format(t->err, "%s has no backup number %" PRId64, a->path, a->backup_id);
	return location;
}

/* `done` is NULL after a failure. */
static struct value *
outcome_of(struct task *t, const char *done)
{
	struct value *outcome = dict_new(t->arena);

	dict_set_bool(outcome, "result", done != NULL);
	dict_set_text(outcome, "comment", done != NULL ? done : t->err->text);
	t->retcode = done == NULL;
	return outcome;
}

static struct value *
file_restore_backup(struct task *t, const void *args)
{
	const struct backup_args *a = args;
	const char *location = chosen_backup(t, a);
	const char *path = location != NULL ? paths_resolve(t, a->path) : NULL;

	if (path == NULL || (fs_exists(path) && backup_file(t, path) < 0) ||
	    writer_copy(t, path, location, PERMS_ANY) < 0)
		return outcome_of(t, NULL);
	return outcome_of(
	    t, str_printf(t->arena, "Successfully restored %s to %s", location, a->path));
}

static struct value *
file_delete_backup(struct task *t, const void *args)
{
	const char *location = chosen_backup(t, args);

	if (location == NULL || remove_path(t, location) < 0)
		return outcome_of(t, NULL);
	return outcome_of(t, str_printf(t->arena, "Successfully removed %s", location));
}

const struct function_def file_backup_functions[] = {
	DEFINE("file.list_backups", "A file's backups, the latest first.", list_spec,
	    struct backup_args, file_list_backups),
	DEFINE("file.restore_backup", "Backs a file up, and puts an earlier backup in its place.",
	    choice_spec, struct backup_args, file_restore_backup),
	DEFINE("file.delete_backup", "Removes one of a file's backups.", choice_spec,
	    struct backup_args, file_delete_backup),
	{ .run = NULL },
};
