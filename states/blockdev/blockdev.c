/* blockdev.*: the file system on a block device, and the kernel's settings for one. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/resource.h"
#include "thin/tool.h"

#define BLKID_FOUND_NOTHING 2
#define BLANK_BYTES MIB

struct blockdev_args {
	const char *name;
	const char *fs_type;
	bool force;
	const char *inode_size;
	const char *lazy_itable_init;
	const char *fat;
	const char *read_ahead;
	const char *fs_read_ahead;
	struct value *read_only;
	struct value *read_write;
};

#define DEVICE_ROW(word) \
	ARG_NAMED(word, struct blockdev_args, name, ARG_PATH, "the device", .required = true)
#define FS_TYPE_ROW \
	ARG(struct blockdev_args, fs_type, ARG_TEXT, "the type of file system", .fallback = "ext4")
#define FORCE_ROW ARG(struct blockdev_args, force, ARG_BOOL, "destroy whatever the device holds")

static const struct arg_spec mkfs_spec[] = {
	ARG(struct blockdev_args, inode_size, ARG_TEXT,
	    "for xfs the size of an inode, and for ext the bytes for each inode"),
	ARG(struct blockdev_args, lazy_itable_init, ARG_TEXT, "for ext: 0 or 1"),
	ARG(struct blockdev_args, fat, ARG_TEXT, "for FAT: 12, 16 or 32"),
	{ 0 },
};

static const struct arg_spec formatted_spec[] = {
	DEVICE_ROW("name"),
	FS_TYPE_ROW,
	FORCE_ROW,
	ARGS_OF(mkfs_spec),
	{ 0 },
};

static const struct arg_spec format_spec[] = {
	DEVICE_ROW("device"),
	FS_TYPE_ROW,
	ARGS_OF(mkfs_spec),
	FORCE_ROW,
	{ 0 },
};

static const struct arg_spec tuned_spec[] = {
	DEVICE_ROW("name"),
	ARG_NAMED("read-ahead", struct blockdev_args, read_ahead, ARG_TEXT, "in 512-byte sectors"),
	ARG_NAMED("filesystem-read-ahead", struct blockdev_args, fs_read_ahead, ARG_TEXT,
	    "in 512-byte sectors"),
	ARG_NAMED("read-only", struct blockdev_args, read_only, ARG_ANY, "forbid writing"),
	ARG_NAMED("read-write", struct blockdev_args, read_write, ARG_ANY, "allow writing"),
	{ 0 },
};

static bool
is_fat(const char *fs_type)
{
	return str_among(fs_type, "fat vfat msdos");
}

/*
 * Looks for data that blkid does not know. Returns 1, 0 or -1. The kernel refuses to open a block
 * device exclusively while it is mounted or is part of another.
 */
static int
starts_with_data(struct task *t, const char *path, bool is_device)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | (is_device ? O_EXCL : 0));
	char *bytes = arena_array(t->arena, BLANK_BYTES, 1);
	ssize_t size = fd >= 0 ? read(fd, bytes, BLANK_BYTES) : -1;

	if (size < 0)
		err_format_sys(t->err, errno == EBUSY ? "%s is in use" : "cannot read %s", path);
	fd_close(&fd);
	for (ssize_t i = 0; i < size; i++)
		if (bytes[i] != 0)
			return 1;
	return size < 0 ? -1 : 0;
}

/* The type of file system, or other words for what the device holds. Empty if it is blank. */
static const char *
contents_of(struct task *t, const char *path)
{
	const char *const *argv = WORDS("blkid", "-p", "-o", "export", path);
	const char *contents = "unknown data";
	struct proc_result result;
	struct stat info;
	struct str line;

	if (stat(path, &info) < 0)
		return err_null_sys(t->err, "cannot inspect %s", path);
	if (!S_ISBLK(info.st_mode) && !S_ISREG(info.st_mode))
		return err_null(t->err, "%s is neither a block device nor an image file", path);
	if (tool_run(t, (struct tool){ .argv = argv, .inspects = true }, &result) < 0)
		return NULL;
	for (struct str rest = result.out; str_next_line(&rest, &line);) {
		if (str_skip(&line, "TYPE="))
			return str_dup(t->arena, line);
		if (str_skip(&line, "PTTYPE="))
			contents = "a partition table";
	}
	int has_data = starts_with_data(t, path, S_ISBLK(info.st_mode));

	if (has_data < 0)
		return NULL;
	/* blkid also fails if it finds the signatures of several things. */
	bool is_clear = result.status == 0 || result.status == BLKID_FOUND_NOTHING;
	return has_data || !is_clear ? contents : "";
}

/* The command, or NULL if the device must not or cannot be formatted. */
static const char *const *
mkfs_command(struct task *t, const struct blockdev_args *a, const char *contents)
{
	bool is_ext = str_starts(str_of(a->fs_type), "ext");
	bool is_xfs = strcmp(a->fs_type, "xfs") == 0;
	struct words argv = words_new(t->arena);

	words_add(&argv, str_printf(t->arena, "mkfs.%s", a->fs_type));
	if (fields_require_word(t, "a type of file system", a->fs_type, "/") < 0 ||
	    paths_check_for_program(t, NULL, a->name) < 0)
		return NULL;
	if (*contents != '\0' && !a->force)
		return err_null(
		    t->err, "%s holds %s, which only force: True destroys", a->name, contents);
	if ((a->inode_size != NULL && !is_ext && !is_xfs) ||
	    (a->lazy_itable_init != NULL && !is_ext) || (a->fat != NULL && !is_fat(a->fs_type)))
		return err_null(t->err, "an argument does not apply to %s", a->fs_type);
	if (is_ext || is_xfs || strcmp(a->fs_type, "btrfs") == 0)
		words_add(&argv, is_ext ? "-F" : "-f");
	if (a->inode_size != NULL)
		words_extend(&argv,
		    WORDS(
			"-i", str_printf(t->arena, "%s%s", is_xfs ? "size=" : "", a->inode_size)));
	if (a->lazy_itable_init != NULL)
		words_extend(&argv,
		    WORDS("-E",
			str_among(a->lazy_itable_init, "0 False") ? "lazy_itable_init=0" :
								    "lazy_itable_init=1"));
	if (a->fat != NULL)
		words_extend(&argv, WORDS("-F", a->fat));
	words_add(&argv, a->name);
	return argv.items;
}

static int
check_mkfs(struct task *t, const char *fs_type)
{
	if (!tool_exists(t, str_printf(t->arena, "mkfs.%s", fs_type)))
		return err_unmet(t->err, "the program mkfs.%s is not installed", fs_type);
	return 0;
}

/* An old signature that mkfs leaves would make the device ambiguous. wipefs refuses one in use. */
static int
format(struct task *t, const struct blockdev_args *a, const char *contents, const char *const *mkfs)
{
	if (*contents != '\0' &&
	    tool_check(t, (struct tool){ .argv = WORDS("wipefs", "--all", a->name) }) == NULL)
		return -1;
	if (tool_check(t, (struct tool){ .argv = mkfs, .delicate = true }) == NULL)
		return -1;
	return 0;
}

static int
blockdev_formatted(struct state *st, const void *args)
{
	const struct blockdev_args *a = args;
	const char *wanted = is_fat(a->fs_type) ? "vfat" : a->fs_type;
	const char *contents = contents_of(st->task, a->name);

	if (contents == NULL)
		return resource_unreadable(st);
	if (strcmp(contents, wanted) == 0)
		return state_ok(st, "%s is already formatted with %s", a->name, contents);
	const char *const *mkfs = mkfs_command(st->task, a, contents);

	if (mkfs == NULL)
		return -1;
	if (check_mkfs(st->task, a->fs_type) < 0)
		return resource_unreadable(st);
	if (!state_may_change(st, "format %s with %s%s%s", a->name, a->fs_type,
		*contents != '\0' ? ", and so destroy " : "", contents))
		return 0;
	if (format(st->task, a, contents, mkfs) < 0)
		return -1;
	state_plan_text(st, "old", contents);
	state_plan_text(st, "new", a->fs_type);
	return state_done(st, "Formatted %s with %s", a->name, a->fs_type);
}

static struct value *
disk_format(struct task *t, const void *args)
{
	const struct blockdev_args *a = args;
	const char *contents = contents_of(t, a->name);
	const char *const *mkfs = contents != NULL ? mkfs_command(t, a, contents) : NULL;

	if (mkfs == NULL || check_mkfs(t, a->fs_type) < 0 || format(t, a, contents, mkfs) < 0)
		return NULL;
	return value_bool(true);
}

static const struct property settings[] = {
	{ .name = "read-ahead" },
	{ .name = "filesystem-read-ahead" },
	{ .name = "read-only" },
	{ 0 },
};

static int
read_settings(const struct resource *r, struct value *found)
{
	const char *said = tool_check(r->task,
	    (struct tool){ .argv = WORDS("blockdev", "--getra", "--getfra", "--getro", r->name),
		.inspects = true });
	const struct value *values = fields_split(r->task->arena, str_of(said != NULL ? said : ""));

	if (values->len != 3)
		return said == NULL ? -1 : err_set(r->task->err, "blockdev printed '%s'", said);
	dict_set(found, "read-ahead", values->items[0]);
	dict_set(found, "filesystem-read-ahead", values->items[1]);
	dict_set_bool(found, "read-only", value_is_text(values->items[2], "1"));
	return 1;
}

static int
update_settings(const struct resource *r)
{
	const struct value *read_only = dict_get(r->changing, "read-only");
	struct words argv = words_new(r->task->arena);

	words_add(&argv, "blockdev");
	if (dict_text(r->changing, "read-ahead") != NULL)
		words_extend(&argv, WORDS("--setra", dict_text(r->changing, "read-ahead")));
	if (dict_text(r->changing, "filesystem-read-ahead") != NULL)
		words_extend(
		    &argv, WORDS("--setfra", dict_text(r->changing, "filesystem-read-ahead")));
	if (read_only != NULL)
		words_add(&argv, value_truthy(read_only) ? "--setro" : "--setrw");
	words_add(&argv, r->name);
	return tool_check(r->task, (struct tool){ .argv = argv.items }) != NULL ? 0 : -1;
}

static const struct resource_type settings_type = {
	.noun = "block device",
	.properties = settings,
	.read = read_settings,
	.update = update_settings,
	.needs_provider = true,
};

static int
blockdev_tuned(struct state *st, const void *args)
{
	const struct blockdev_args *a = args;
	struct resource r = resource_new(st, &settings_type, a->name, a);

	if (value_given(a->read_only) && value_given(a->read_write) &&
	    value_truthy(a->read_only) == value_truthy(a->read_write))
		return err_set(st->err, "read-only and read-write contradict each other");
	dict_set_text(r.wanted, "read-ahead", a->read_ahead);
	dict_set_text(r.wanted, "filesystem-read-ahead", a->fs_read_ahead);
	if (value_given(a->read_only))
		dict_set_bool(r.wanted, "read-only", value_truthy(a->read_only));
	if (value_given(a->read_write))
		dict_set_bool(r.wanted, "read-only", !value_truthy(a->read_write));
	return resource_present(&r);
}

static const struct state_def states[] = {
	DEFINE("blockdev.formatted", "A file system on a blank device or image file.",
	    formatted_spec, struct blockdev_args, blockdev_formatted),
	DEFINE("blockdev.tuned", "The kernel's settings for a block device.", tuned_spec,
	    struct blockdev_args, blockdev_tuned),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("disk.format", "Make a file system on a blank device or image file.", format_spec,
	    struct blockdev_args, disk_format),
	{ .run = NULL },
};

const struct family family_blockdev = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
