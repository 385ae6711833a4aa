/* The execution functions mount.*. */

#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/mount/blkid.h"
#include "states/mount/family.h"
#include "states/mount/fstab.h"
#include "states/mount/mounts.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

struct mount_args {
	struct mount_request request;
	struct value *device;
	const char *util;
	bool lazy;
	const char *priority;
	bool extended;
};

#define UTIL_ROW \
	ARG(struct mount_args, util, ARG_TEXT, "only mount; images are not supported", \
	    .fallback = "mount")

static const struct arg_spec active_spec[] = {
	ARG(struct mount_args, extended, ARG_BOOL, "give every detail"),
	{ 0 },
};

static const struct arg_spec point_spec[] = {
	ARG_NAMED(
	    "name", struct mount_args, request.name, ARG_TEXT, "the mount point", .required = true),
	{ 0 },
};

static const struct arg_spec path_spec[] = {
	ARG_NAMED("path", struct mount_args, request.name, ARG_PATH, "any file", .required = true),
	{ 0 },
};

static const struct arg_spec program_spec[] = {
	ARG_NAMED("cmd", struct mount_args, request.name, ARG_TEXT, "a program", .required = true),
	{ 0 },
};

static const struct arg_spec option_rows[] = {
	ARG_NAMED("mkmnt", struct mount_args, request.mkmnt, ARG_BOOL,
	    "make the mount point if it is missing"),
	ARG_NAMED("fstype", struct mount_args, request.fstype, ARG_TEXT, "the type of file system"),
	ARG_NAMED("opts", struct mount_args, request.opts, ARG_LIST, "the mount options",
	    .fallback = "defaults"),
	ARG_NAMED("user", struct mount_args, request.user, ARG_TEXT, "who mounts it"),
	{ 0 },
};

static const struct arg_spec mount_spec[] = {
	ARG_NAMED(
	    "name", struct mount_args, request.name, ARG_PATH, "the mount point", .required = true),
	ARG(struct mount_args, device, ARG_ANY, "the device; by default the fstab says"),
	ARGS_FROM(struct mount_args, request, option_rows),
	UTIL_ROW,
	{ 0 },
};

static const struct arg_spec remount_spec[] = {
	ARG_NAMED(
	    "name", struct mount_args, request.name, ARG_PATH, "the mount point", .required = true),
	ARG_NAMED(
	    "device", struct mount_args, request.device, ARG_TEXT, "the device", .required = true),
	ARGS_FROM(struct mount_args, request, option_rows),
	{ 0 },
};

static const struct arg_spec umount_spec[] = {
	ARG_NAMED(
	    "name", struct mount_args, request.name, ARG_TEXT, "the mount point", .required = true),
	ARG(struct mount_args, device, ARG_ANY, "unmount it by this device"),
	ARG_NAMED("user", struct mount_args, request.user, ARG_TEXT, "who unmounts it"),
	UTIL_ROW,
	ARG(struct mount_args, lazy, ARG_BOOL, "detach it even if it is busy"),
	{ 0 },
};

static const struct arg_spec swapon_spec[] = {
	ARG_NAMED("name", struct mount_args, request.name, ARG_TEXT, "the device or file",
	    .required = true),
	ARG(struct mount_args, priority, ARG_TEXT, "higher ones are used first"),
	{ 0 },
};

static const struct arg_spec swapoff_spec[] = {
	ARG_NAMED("name", struct mount_args, request.name, ARG_TEXT, "the device or file",
	    .required = true),
	{ 0 },
};

static const struct arg_spec write_cache_spec[] = {
	ARG_NAMED("real_name", struct mount_args, request.name, ARG_TEXT, "the mount point",
	    .required = true),
	ARG_NAMED(
	    "device", struct mount_args, request.device, ARG_TEXT, "the device", .required = true),
	ARG_NAMED("mkmnt", struct mount_args, request.mkmnt, ARG_BOOL, "as for mount.mount",
	    .required = true),
	ARG_NAMED("fstype", struct mount_args, request.fstype, ARG_TEXT, "the type of file system",
	    .required = true),
	ARG_NAMED("mount_opts", struct mount_args, request.opts, ARG_LIST, "the mount options",
	    .required = true),
	{ 0 },
};

static const struct arg_spec delete_cache_spec[] = {
	ARG_NAMED("real_name", struct mount_args, request.name, ARG_TEXT, "the mount point",
	    .required = true),
	{ 0 },
};

struct fstab_args {
	struct fstab_request request;
	bool test;
	struct value *others;
};

#define CONFIG_ROW \
	ARG_NAMED("config", struct fstab_args, request.config, ARG_PATH, "the fstab", \
	    .fallback = "/etc/fstab")

static const struct arg_spec fstab_spec[] = {
	CONFIG_ROW,
	{ 0 },
};

static const struct arg_spec set_fstab_spec[] = {
	ARG_NAMED("name", struct fstab_args, request.entry.name, ARG_TEXT, "the mount point",
	    .required = true),
	ARG_NAMED("device", struct fstab_args, request.entry.device, ARG_TEXT, "the device",
	    .required = true),
	ARG_NAMED("fstype", struct fstab_args, request.entry.fstype, ARG_TEXT,
	    "the type of file system", .required = true),
	ARG_NAMED("opts", struct fstab_args, request.entry.opts, ARG_LIST, "the mount options",
	    .fallback = "defaults"),
	ARG_NAMED("dump", struct fstab_args, request.entry.dump, ARG_TEXT, "the fifth field",
	    .fallback = "0"),
	ARG_NAMED("pass_num", struct fstab_args, request.entry.pass_num, ARG_TEXT,
	    "the sixth field", .fallback = "0"),
	CONFIG_ROW,
	ARG(struct fstab_args, test, ARG_BOOL, "only say what would be done"),
	ARG_NAMED("match_on", struct fstab_args, request.match_on, ARG_LIST,
	    "the fields that identify the entry", .fallback = "auto"),
	ARG_NAMED("not_change", struct fstab_args, request.not_change, ARG_BOOL,
	    "leave an entry that exists as it is"),
	ARG(struct fstab_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec rm_fstab_spec[] = {
	ARG_NAMED("name", struct fstab_args, request.entry.name, ARG_TEXT, "the mount point",
	    .required = true),
	ARG_NAMED("device", struct fstab_args, request.entry.device, ARG_TEXT,
	    "the device; None for any"),
	CONFIG_ROW,
	{ 0 },
};

static const char *
name_in(const void *args)
{
	return ((const struct mount_args *)args)->request.name;
}

static struct value *
true_unless_failed(int rc)
{
	return rc < 0 ? NULL : value_bool(true);
}

static struct value *
mount_active(struct task *t, const void *args)
{
	const struct mount_args *a = args;
	struct value *table = mounts_active(t, a->extended);

	if (table == NULL || !a->extended)
		return table;
	const struct value *devices = blkid_probe(t, NULL);
	for (size_t i = 0; i < table->len; i++) {
		const struct value *tags = dict_get(devices, dict_text(table->items[i], "device"));
		const char *uuid = dict_text(tags, "UUID");

		dict_set_text(table->items[i], "device_uuid",
		    uuid != NULL ? str_ascii_lower(t->arena, str_of(uuid)) : NULL);
		dict_set_text(table->items[i], "device_label", dict_text(tags, "LABEL"));
	}
	return table;
}

static struct value *
mount_is_mounted(struct task *t, const void *args)
{
	const struct value *table = mounts_active(t, false);

	return table != NULL ?
	    value_bool(dict_get(table, fstab_escape(t->arena, name_in(args))) != NULL) :
	    NULL;
}

static struct value *
mount_get_mount_from_path(struct task *t, const void *args)
{
	const struct value *table = mounts_active(t, false);
	const char *path = fs_real(t->arena, name_in(args));

	while (path[strspn(path, "/")] != '\0' &&
	    dict_get(table, fstab_escape(t->arena, path)) == NULL)
		path = fs_real(t->arena, path_dirname(t->arena, path));
	return table != NULL ? value_text(t->arena, path) : NULL;
}

static struct value *
mount_get_device_from_path(struct task *t, const void *args)
{
	const struct value *point = mount_get_mount_from_path(t, args);
	const struct value *active = point != NULL ? mounts_find(t, point->str.ptr) : NULL;

	return active != NULL ? value_text(t->arena, dict_text(active, "device")) : NULL;
}

static int
check_util(struct task *t, const char *util)
{
	return strcmp(util, "mount") == 0 ?
	    0 :
	    err_set(t->err, "thinctl does not support util=%s", util);
}

static struct value *
mount_mount(struct task *t, const void *args)
{
	const struct mount_args *a = args;
	struct mount_request m = a->request;

	m.device = value_truthy(a->device) ? value_show_text(t->arena, a->device) : NULL;
	return check_util(t, a->util) < 0 ? NULL : true_unless_failed(mounts_mount(t, &m));
}

static struct value *
mount_remount(struct task *t, const void *args)
{
	return true_unless_failed(mounts_remount(t, &((const struct mount_args *)args)->request));
}

static struct value *
mount_umount(struct task *t, const void *args)
{
	const struct mount_args *a = args;
	const char *name = a->request.name;
	const struct value *active = check_util(t, a->util) < 0 ? NULL : mounts_find(t, name);

	if (active == NULL)
		return NULL;
	if (!value_given(active))
		return value_printf(t->arena, "%s does not have anything mounted", name);
	return true_unless_failed(
	    mounts_unmount(t, value_truthy(a->device) ? value_show_text(t->arena, a->device) : name,
		a->request.user, a->lazy));
}

static struct value *
mount_is_fuse_exec(struct task *t, const void *args)
{
	const char *path = proc_which(t->arena, name_in(args), NULL);
	const char *libraries =
	    path != NULL && *path == '/' ? tool_output_optional(t, WORDS("ldd", path)) : NULL;

	return value_bool(libraries != NULL && strstr(libraries, "libfuse") != NULL);
}

static struct value *
mount_swaps(struct task *t, UNUSED const void *args)
{
	return mounts_swaps(t);
}

static struct value *
mount_swapon(struct task *t, const void *args)
{
	const struct mount_args *a = args;
	struct value *swap = mounts_find_swap(t, a->request.name);
	struct value *report = dict_new(t->arena);
	bool is_new = value_is(swap, VALUE_NONE);

	if (is_new)
		swap = mounts_swap_on(t, a->request.name, a->priority);
	if (swap == NULL)
		return NULL;
	dict_set(report, "stats", swap);
	dict_set_bool(report, "new", is_new);
	return report;
}

static struct value *
mount_swapoff(struct task *t, const void *args)
{
	struct value *swap = mounts_find_swap(t, name_in(args));

	if (!value_given(swap))
		return swap;
	if (fields_require_word(t, "a swap area", fstab_escape(t->arena, name_in(args)), "") < 0)
		return NULL;
	return tool_check(t, (struct tool){ .argv = WORDS("swapoff", name_in(args)) }) != NULL ?
	    value_bool(true) :
	    NULL;
}

static struct value *
mount_read_mount_cache(struct task *t, const void *args)
{
	return mounts_recall(t, name_in(args));
}

static struct value *
mount_write_mount_cache(struct task *t, const void *args)
{
	const struct mount_args *a = args;

	return true_unless_failed(mounts_remember(t, a->request.name, &a->request));
}

static struct value *
mount_delete_mount_cache(struct task *t, const void *args)
{
	return true_unless_failed(mounts_forget(t, name_in(args)));
}

static struct value *
mount_fstab(struct task *t, const void *args)
{
	return fstab_describe(t, ((const struct fstab_args *)args)->request.config);
}

static struct value *
mount_set_fstab(struct task *t, const void *args)
{
	static const char *const words[] = {
		[FSTAB_PRESENT] = "present",
		[FSTAB_NEW] = "new",
		[FSTAB_CHANGED] = "change",
	};
	const struct fstab_args *a = args;
	struct text_file f;
	enum fstab_outcome outcome = fstab_with(t, &a->request, &f);

	if (outcome == FSTAB_FAILED)
		return NULL;
	if (!f.exists)
		return err_null(t->err, "the fstab %s does not exist", f.name);
	if (!a->test && !t->agent->options.test && text_file_write(&f, PERMS_ANY) < 0)
		return NULL;
	return value_text(t->arena, words[outcome]);
}

static struct value *
mount_rm_fstab(struct task *t, const void *args)
{
	const struct fstab_request *request = &((const struct fstab_args *)args)->request;
	struct text_file f;

	if (fstab_without(t, request->config, request->entry.name, request->entry.device, &f) < 0)
		return NULL;
	return true_unless_failed(text_file_write(&f, PERMS_ANY));
}

const struct function_def mount_functions[] = {
	DEFINE("mount.active", "What is mounted, by mount point.", active_spec, struct mount_args,
	    mount_active),
	DEFINE("mount.delete_mount_cache", "Forget how something was mounted.", delete_cache_spec,
	    struct mount_args, mount_delete_mount_cache),
	DEFINE("mount.fstab", "The fstab's entries, by mount point.", fstab_spec, struct fstab_args,
	    mount_fstab),
	DEFINE("mount.get_device_from_path", "The device that holds a path.", path_spec,
	    struct mount_args, mount_get_device_from_path),
	DEFINE("mount.get_mount_from_path", "The mount point that holds a path.", path_spec,
	    struct mount_args, mount_get_mount_from_path),
	DEFINE("mount.is_fuse_exec", "Whether a program is linked with FUSE.", program_spec,
	    struct mount_args, mount_is_fuse_exec),
	DEFINE("mount.is_mounted", "Whether something is mounted here.", point_spec,
	    struct mount_args, mount_is_mounted),
	DEFINE("mount.mount", "Mount a file system.", mount_spec, struct mount_args, mount_mount),
	DEFINE("mount.read_mount_cache", "How mount.mounted last mounted something.", point_spec,
	    struct mount_args, mount_read_mount_cache),
	DEFINE("mount.remount", "Remount a file system, or mount it.", remount_spec,
	    struct mount_args, mount_remount),
	DEFINE("mount.rm_fstab", "Remove an entry from the fstab.", rm_fstab_spec,
	    struct fstab_args, mount_rm_fstab),
	DEFINE("mount.set_fstab", "Add or update an entry in the fstab.", set_fstab_spec,
	    struct fstab_args, mount_set_fstab),
	DEFINE("mount.swapoff", "Stop using a swap area.", swapoff_spec, struct mount_args,
	    mount_swapoff),
	DEFINE("mount.swapon", "Start using a swap area.", swapon_spec, struct mount_args,
	    mount_swapon),
	DEFINE_WITHOUT_ARGS("mount.swaps", "The swap areas in use.", mount_swaps),
	DEFINE(
	    "mount.umount", "Unmount a file system.", umount_spec, struct mount_args, mount_umount),
	DEFINE("mount.write_mount_cache", "Note how something was mounted.", write_cache_spec,
	    struct mount_args, mount_write_mount_cache),
	{ .run = NULL },
};
