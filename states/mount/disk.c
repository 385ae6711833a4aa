/* disk.* and status.diskusage: reports on file systems and block devices. */

#include <string.h>
#include <sys/statvfs.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/mount/blkid.h"
#include "states/mount/family.h"
#include "states/mount/fstab.h"
#include "states/mount/mounts.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

#define DF_FLAGS "aBhHiklPtTxv"
#define DF_COLUMNS 4

struct disk_args {
	const char *args;
	const char *device;
	const char *token;
	struct value *paths;
};

static const struct arg_spec usage_spec[] = {
	ARG(struct disk_args, args, ARG_TEXT, "option letters for df, such as l"),
	{ 0 },
};

static const struct arg_spec percent_spec[] = {
	ARG(struct disk_args, args, ARG_TEXT, "only this mount point"),
	{ 0 },
};

static const struct arg_spec blkid_spec[] = {
	ARG(struct disk_args, device, ARG_TEXT, "only this device"),
	ARG(struct disk_args, token, ARG_TEXT, "only devices with this tag, such as TYPE=ext4"),
	{ 0 },
};

static const struct arg_spec fstype_spec[] = {
	ARG(struct disk_args, device, ARG_PATH, "the device", .required = true),
	{ 0 },
};

static const struct arg_spec path_spec[] = {
	ARG_NAMED("path", struct disk_args, device, ARG_PATH, "any file", .required = true),
	{ 0 },
};

static const struct arg_spec diskusage_spec[] = {
	ARG_NAMED(
	    "args", struct disk_args, paths, ARG_REST, "paths, or globs for types of file system"),
	{ 0 },
};

static const char *const block_columns[DF_COLUMNS] = { "1K-blocks", "used", "available",
	"capacity" };
static const char *const inode_columns[DF_COLUMNS] = { "inodes", "used", "free", "use" };

/*
 * Both the device and the mount point may hold spaces, so the numbers between them are the guide.
 */
#define DF_LINE "^(.*?)\\s+([\\d-]\\S*)\\s+([\\d-]\\S*)\\s+([\\d-]\\S*)\\s+(\\d+%|-)\\s+(/.*)$"

static struct value *
group_of(struct arena *ar, const struct regex *pattern, size_t number)
{
	struct str text = STR("");

	regex_group(pattern, number, &text);
	return value_str(ar, text);
}

static struct value *
run_df(struct task *t, const char *mode, const char *flags, const char *const *columns)
{
	const char *const *argv =
	    WORDS("df", str_printf(t->arena, "%s%s", mode, flags != NULL ? flags : ""));
	struct regex *pattern = regex_compile(t->arena, STR(DF_LINE), REGEX_BYTES, t->err);
	struct value *table = dict_new(t->arena);
	struct proc_result result;
	struct str line;

	if (flags != NULL && flags[strspn(flags, DF_FLAGS)] != '\0')
		return err_null(t->err, "df's flags must be among " DF_FLAGS ", not '%s'", flags);
	if (pattern == NULL ||
	    tool_run(t, (struct tool){ .argv = argv, .inspects = true }, &result) < 0)
		return NULL;
	/* One mount point that cannot be read makes df fail, but it still lists the others. */
	if (result.status != 0 && result.out.len == 0 && tool_failed(t, argv, &result) < 0)
		return NULL;
	while (str_next_line(&result.out, &line)) {
		if (regex_search(pattern, line, 0, t->err) != 1)
			continue;
		struct value *row = dict_new(t->arena);

		dict_set(row, "filesystem", group_of(t->arena, pattern, 1));
		for (size_t i = 0; i < DF_COLUMNS; i++)
			dict_set(row, columns[i], group_of(t->arena, pattern, i + 2));
		dict_put(table, group_of(t->arena, pattern, DF_COLUMNS + 2), row);
	}
	return table;
}

static struct value *
disk_usage(struct task *t, const void *args)
{
	return run_df(t, "-Pk", ((const struct disk_args *)args)->args, block_columns);
}

static struct value *
disk_inodeusage(struct task *t, const void *args)
{
	return run_df(t, "-Pi", ((const struct disk_args *)args)->args, inode_columns);
}

static struct value *
disk_percent(struct task *t, const void *args)
{
	const char *point = ((const struct disk_args *)args)->args;
	struct value *table = run_df(t, "-Pk", NULL, block_columns);

	for (size_t i = 0; table != NULL && i < table->len; i++)
		container_replace(table, i, dict_get(table->items[i], "capacity"));
	if (table == NULL || point == NULL)
		return table;
	return dict_get(table, point) != NULL ? dict_get(table, point) : dict_new(t->arena);
}

static struct value *
disk_blkid(struct task *t, const void *args)
{
	const struct disk_args *a = args;

	if (!tool_exists(t, "blkid"))
		return err_null_unmet(t->err, "blkid is not installed");
	return a->device == NULL && a->token != NULL ? blkid_search(t, a->token) :
						       blkid_probe(t, a->device);
}

static struct value *
disk_get_fstype_from_path(struct task *t, const void *args)
{
	struct value *path = value_text(t->arena, ((const struct disk_args *)args)->device);
	const struct value *point =
	    function_call(t, "mount.get_mount_from_path", list_of(t->arena, path), NULL);
	const struct value *active = point != NULL ? mounts_find(t, point->str.ptr) : NULL;

	return active != NULL ? value_text(t->arena, dict_text(active, "fstype")) : NULL;
}

static struct value *
disk_fstype(struct task *t, const void *args)
{
	const char *device = ((const struct disk_args *)args)->device;
	const char *type = dict_text(dict_get(blkid_probe(t, device), device), "TYPE");

	return value_text(t->arena, type != NULL ? type : "");
}

static void
add_space(struct arena *ar, struct value *report, const char *path)
{
	struct statvfs info;
	bool known = statvfs(path, &info) == 0;

	if (!known && !fs_exists(path))
		return;
	struct value *space = dict_ensure(report, path, VALUE_DICT);
	dict_set(space, "available",
	    known ? value_int(ar, (int64_t)(info.f_bavail * info.f_bsize)) : value_none());
	dict_set(space, "total",
	    known ? value_int(ar, (int64_t)(info.f_blocks * info.f_bsize)) : value_none());
}

static struct value *
status_diskusage(struct task *t, const void *args)
{
	struct value *wanted = ((const struct disk_args *)args)->paths;
	const struct value *mounts = mounts_active(t, false);
	struct value *report = dict_new(t->arena);

	if (wanted->len == 0)
		list_add_text(wanted, "*");
	for (size_t i = 0; mounts != NULL && i < wanted->len; i++) {
		const char *word = value_show_text(t->arena, wanted->items[i]);

		if (*word == '/')
			add_space(t->arena, report, word);
		for (size_t j = 0; j < mounts->len; j++)
			if (str_glob(word, dict_text(mounts->items[j], "fstype")))
				add_space(t->arena, report,
				    fstab_unescape(t->arena, mounts->keys[j]->str.ptr));
	}
	return mounts != NULL ? report : NULL;
}

const struct function_def disk_functions[] = {
	DEFINE("disk.blkid", "The tags of block devices, such as UUID.", blkid_spec,
	    struct disk_args, disk_blkid),
	DEFINE("disk.fstype", "The type of file system on a device, or ''.", fstype_spec,
	    struct disk_args, disk_fstype),
	DEFINE("disk.get_fstype_from_path", "The type of file system that holds a path.", path_spec,
	    struct disk_args, disk_get_fstype_from_path),
	DEFINE("disk.inodeusage", "Used and free inodes, by mount point.", usage_spec,
	    struct disk_args, disk_inodeusage),
	DEFINE("disk.percent", "How full each file system is.", percent_spec, struct disk_args,
	    disk_percent),
	DEFINE("disk.usage", "Used and free space, by mount point.", usage_spec, struct disk_args,
	    disk_usage),
	DEFINE("status.diskusage", "Available and total bytes, by path.", diskusage_spec,
	    struct disk_args, status_diskusage),
	{ .run = NULL },
};
