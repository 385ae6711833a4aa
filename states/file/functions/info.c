/* The functions that tell of a path without reading it: its type, owner, size and the like. */

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/checksum.h"
#include "states/lib/paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"

struct path_args {
	const char *path;
	bool follow_symlinks;
	bool canonicalize;
	const char *hash_type;
	const char *mode;
};

#define FOLLOW_ROW \
	ARG(struct path_args, follow_symlinks, ARG_BOOL, "look at a link's target", \
	    .fallback = "True")

static const struct arg_spec path_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "the path", .required = true),
	{ 0 },
};

static const struct arg_spec absolute_spec[] = {
	ARG(struct path_args, path, ARG_PATH, "the path", .required = true),
	{ 0 },
};

static const struct arg_spec node_spec[] = {
	ARG_NAMED("name", struct path_args, path, ARG_TEXT, "the path", .required = true),
	{ 0 },
};

static const struct arg_spec follow_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "the path", .required = true),
	FOLLOW_ROW,
	{ 0 },
};

static const struct arg_spec stats_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "the path", .required = true),
	ARG(struct path_args, hash_type, ARG_TEXT, "add this kind of hash as `sum`"),
	FOLLOW_ROW,
	{ 0 },
};

static const struct arg_spec access_spec[] = {
	ARG(struct path_args, path, ARG_PATH, "the path", .required = true),
	ARG(struct path_args, mode, ARG_TEXT, "f (exists), r, w or x", .required = true),
	{ 0 },
};

static const struct arg_spec readlink_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "the path", .required = true),
	ARG(struct path_args, canonicalize, ARG_BOOL, "follow links to the end"),
	{ 0 },
};

struct account_args {
	struct value *account;
};

static const struct arg_spec gid_spec[] = {
	ARG_NAMED("gid", struct account_args, account, ARG_ANY, "its number", .required = true),
	{ 0 },
};

static const struct arg_spec group_spec[] = {
	ARG_NAMED("group", struct account_args, account, ARG_ANY, "its name", .required = true),
	{ 0 },
};

static const struct arg_spec uid_spec[] = {
	ARG_NAMED("uid", struct account_args, account, ARG_ANY, "its number", .required = true),
	{ 0 },
};

static const struct arg_spec user_spec[] = {
	ARG_NAMED("user", struct account_args, account, ARG_ANY, "its name", .required = true),
	{ 0 },
};

static const char *
path_of(struct task *t, const void *args)
{
	return accounts_expand_home(t, ((const struct path_args *)args)->path);
}

static struct value *
has_type(struct task *t, const void *args, mode_t type)
{
	struct stat info;
	int found = type == S_IFLNK ? paths_inspect(t, path_of(t, args), &info) :
				      paths_inspect_target(t, path_of(t, args), &info);

	if (found < 0)
		return t->err->sys == ELOOP || t->err->sys == ENAMETOOLONG ? value_bool(false) :
									     NULL;
	return value_bool(found && (info.st_mode & S_IFMT) == type);
}

static struct value *
file_file_exists(struct task *t, const void *args)
{
	return has_type(t, args, S_IFREG);
}

static struct value *
file_directory_exists(struct task *t, const void *args)
{
	return has_type(t, args, S_IFDIR);
}

static struct value *
file_is_link(struct task *t, const void *args)
{
	return has_type(t, args, S_IFLNK);
}

static struct value *
file_is_chrdev(struct task *t, const void *args)
{
	return has_type(t, args, S_IFCHR);
}

static struct value *
file_is_blkdev(struct task *t, const void *args)
{
	return has_type(t, args, S_IFBLK);
}

static struct value *
file_is_fifo(struct task *t, const void *args)
{
	return has_type(t, args, S_IFIFO);
}

static struct value *
file_is_hardlink(struct task *t, const void *args)
{
	struct stat info;
	int found = paths_inspect(t, path_of(t, args), &info);

	return found < 0 ? NULL : value_bool(found && info.st_nlink > 1);
}

static struct value *
file_get_devmm(struct task *t, const void *args)
{
	struct stat info;
	dev_t device = stat(path_of(t, args), &info) == 0 ? info.st_rdev : 0;

	return tuple_pair(
	    t->arena, value_int(t->arena, major(device)), value_int(t->arena, minor(device)));
}

static struct value *
file_path_exists_glob(struct task *t, const void *args)
{
	const struct value *found = paths_glob(t, path_of(t, args));

	return found != NULL ? value_bool(found->len > 0) : NULL;
}

static const char *
type_name(mode_t mode)
{
	static const struct {
		mode_t type;
		const char *name;
	} types[] = { { S_IFDIR, "dir" }, { S_IFCHR, "char" }, { S_IFBLK, "block" },
		{ S_IFLNK, "link" }, { S_IFIFO, "pipe" }, { S_IFSOCK, "socket" } };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if ((mode & S_IFMT) == types[i].type)
			return types[i].name;
	return "file";
}

/* An account without a name is known by its number. */
static struct value *
name_or_number(struct task *t, const char *name)
{
	return str_only(str_of(name), ASCII_DIGITS) ? value_decimal(t->arena, str_of(name)) :
						      value_text(t->arena, name);
}

static void
add_times(struct arena *ar, struct value *stats, const char *prefix, const struct stat *info)
{
	const struct timespec times[] = { info->st_atim, info->st_mtim, info->st_ctim };

	for (size_t i = 0; i < COUNT_OF(times); i++)
		dict_set(stats, str_printf(ar, "%s%ctime", prefix, "amc"[i]),
		    value_float(ar, (double)times[i].tv_sec + (double)times[i].tv_nsec * 1e-9));
}

static struct value *
file_stats(struct task *t, const void *args)
{
	const struct path_args *a = args;
	const char *path = path_of(t, a);
	struct value *stats = dict_new(t->arena);
	struct stat info;

	if ((!a->follow_symlinks || stat(path, &info) < 0) && lstat(path, &info) < 0)
		return err_null_sys(t->err, "cannot inspect %s", path);
	dict_set_int(stats, "inode", (int64_t)info.st_ino);
	dict_set_int(stats, "uid", info.st_uid);
	dict_set_int(stats, "gid", info.st_gid);
	dict_set(stats, "group", name_or_number(t, accounts_group_name(t, info.st_gid)));
	dict_set(stats, "user", name_or_number(t, accounts_user_name(t, info.st_uid)));
	add_times(t->arena, stats, "", &info);
	dict_set_int(stats, "size", info.st_size);
	dict_set(stats, "mode", value_printf(t->arena, "%04o", info.st_mode & 07777));
	if (a->hash_type != NULL) {
		const char *sum = checksum_of_file(t->arena, a->hash_type, path, t->err);

		if (sum == NULL)
			return NULL;
		dict_set_text(stats, "sum", sum);
	}
	dict_set_text(stats, "type", type_name(info.st_mode));
	dict_set_text(stats, "target", paths_real(t, path));
	return stats;
}

static struct value *
file_get_mode(struct task *t, const void *args)
{
	return dict_get(file_stats(t, args), "mode");
}

static struct value *
file_get_user(struct task *t, const void *args)
{
	return dict_get(file_stats(t, args), "user");
}

static struct value *
file_get_group(struct task *t, const void *args)
{
	return dict_get(file_stats(t, args), "group");
}

static struct value *
file_get_uid(struct task *t, const void *args)
{
	return dict_get(file_stats(t, args), "uid");
}

static struct value *
file_get_gid(struct task *t, const void *args)
{
	return dict_get(file_stats(t, args), "gid");
}

static struct value *
file_lstat(struct task *t, const void *args)
{
	struct value *stats = dict_new(t->arena);
	struct stat info;
	int found = paths_inspect(t, path_of(t, args), &info);

	if (found <= 0)
		return found < 0 ? NULL : stats;
	add_times(t->arena, stats, "st_", &info);
	dict_set_int(stats, "st_gid", info.st_gid);
	dict_set_int(stats, "st_mode", info.st_mode);
	dict_set_int(stats, "st_nlink", (int64_t)info.st_nlink);
	dict_set_int(stats, "st_size", info.st_size);
	dict_set_int(stats, "st_uid", info.st_uid);
	return stats;
}

static struct value *
file_statvfs(struct task *t, const void *args)
{
	struct value *stats = dict_new(t->arena);
	struct statvfs info;

	if (statvfs(path_of(t, args), &info) < 0)
		return err_null_sys(
		    t->err, "cannot inspect the file system of %s", path_of(t, args));
	dict_set_int(stats, "f_bavail", (int64_t)info.f_bavail);
	dict_set_int(stats, "f_bfree", (int64_t)info.f_bfree);
	dict_set_int(stats, "f_blocks", (int64_t)info.f_blocks);
	dict_set_int(stats, "f_bsize", (int64_t)info.f_bsize);
	dict_set_int(stats, "f_favail", (int64_t)info.f_favail);
	dict_set_int(stats, "f_ffree", (int64_t)info.f_ffree);
	dict_set_int(stats, "f_files", (int64_t)info.f_files);
	dict_set_int(stats, "f_flag", (int64_t)info.f_flag);
	dict_set_int(stats, "f_frsize", (int64_t)info.f_frsize);
	dict_set_int(stats, "f_namemax", (int64_t)info.f_namemax);
	return stats;
}

static struct value *
file_access(struct task *t, const void *args)
{
	/* The numbers are those of access(2), and may be given too. */
	static const char *const modes[] = {
		[F_OK] = "f 0", [X_OK] = "x 1", [W_OK] = "w 2", [R_OK] = "r 4"
	};
	const struct path_args *a = args;

	for (size_t mode = 0; mode < COUNT_OF(modes); mode++)
		if (modes[mode] != NULL && str_among(a->mode, modes[mode]))
			return value_bool(access(a->path, (int)mode) == 0);
	return err_null(t->err, "the mode must be f, r, w or x, not '%s'", a->mode);
}

static struct value *
file_readlink(struct task *t, const void *args)
{
	const struct path_args *a = args;
	const char *path = paths_expand_variables(t, path_of(t, a));
	const char *target = fs_read_link(t->arena, path, t->err);

	if (target == NULL)
		return NULL;
	return value_text(t->arena, a->canonicalize ? paths_real(t, path) : target);
}

static struct value *
file_readdir(struct task *t, const void *args)
{
	char **names = fs_list(t->arena, path_of(t, args), t->err);
	struct value *entries = list_new(t->arena);

	if (names == NULL)
		return NULL;
	list_add_text(entries, ".");
	list_add_text(entries, "..");
	for (; *names != NULL; names++)
		list_add_text(entries, *names);
	return entries;
}

struct usage {
	struct arena *arena;
	int64_t bytes;
	struct value *shared; /* the files that may be met again under another name */
};

static int
add_usage(const struct walk_entry *entry, void *context)
{
	struct usage *usage = context;
	struct stat info;

	if (walk_children(entry, add_usage, usage) < 0)
		return -1;
	if (fstatat(entry->dir, entry->name, &info, 0) < 0 || S_ISDIR(info.st_mode))
		return 0;
	struct value *inode =
	    tuple_pair(usage->arena, value_int(usage->arena, (int64_t)info.st_dev),
		value_int(usage->arena, (int64_t)info.st_ino));

	if (dict_find(usage->shared, inode) == NULL)
		usage->bytes += info.st_size;
	set_add(usage->shared, inode);
	return 0;
}

static struct value *
file_diskusage(struct task *t, const void *args)
{
	struct usage usage = { t->arena, 0, container_new(t->arena, VALUE_SET) };

	if (paths_walk(t, paths_real(t, path_of(t, args)), false, add_usage, &usage) < 0 &&
	    t->err->sys != ENOENT && t->err->sys != ENOTDIR)
		return NULL;
	return value_int(t->arena, usage.bytes);
}

static const char *
account_of(struct task *t, const void *args)
{
	return value_show_text(t->arena, ((const struct account_args *)args)->account);
}

static struct value *
file_uid_to_user(struct task *t, const void *args)
{
	struct user user;

	return name_or_number(
	    t, accounts_user(t, account_of(t, args), &user) ? user.name : account_of(t, args));
}

static struct value *
file_gid_to_group(struct task *t, const void *args)
{
	const char *which = account_of(t, args);
	struct group group;

	if (accounts_group(t, which, &group))
		return value_text(t->arena, group.name);
	return name_or_number(t, str_only(str_of(which), ASCII_DIGITS) ? which : "");
}

static struct value *
file_user_to_uid(struct task *t, const void *args)
{
	const struct account_args *a = args;
	struct user user;

	if (!value_given(a->account) || a->account->kind == VALUE_INT)
		return value_given(a->account) ? a->account : value_int(t->arena, geteuid());
	return accounts_user(t, account_of(t, a), &user) ? value_int(t->arena, user.uid) :
							   value_text(t->arena, "");
}

static struct value *
file_group_to_gid(struct task *t, const void *args)
{
	const struct account_args *a = args;
	struct group group;

	if (a->account->kind == VALUE_INT)
		return a->account;
	return accounts_group(t, account_of(t, a), &group) ? value_int(t->arena, group.gid) :
							     value_text(t->arena, "");
}

const struct function_def file_info_functions[] = {
	DEFINE("file.access", "Whether a path exists, or may be read, written or run.", access_spec,
	    struct path_args, file_access),
	DEFINE("file.directory_exists", "Whether a path is a directory.", path_spec,
	    struct path_args, file_directory_exists),
	DEFINE("file.diskusage", "The size of a file, or of all below a directory, in bytes.",
	    path_spec, struct path_args, file_diskusage),
	DEFINE("file.file_exists", "Whether a path is a regular file.", path_spec, struct path_args,
	    file_file_exists),
	DEFINE("file.get_devmm", "A device's major and minor number.", node_spec, struct path_args,
	    file_get_devmm),
	DEFINE("file.get_gid", "The number of a path's group.", follow_spec, struct path_args,
	    file_get_gid),
	DEFINE("file.get_group", "A path's group.", follow_spec, struct path_args, file_get_group),
	DEFINE("file.get_mode", "A path's mode, as four octal digits.", follow_spec,
	    struct path_args, file_get_mode),
	DEFINE("file.get_uid", "The number of a path's owner.", follow_spec, struct path_args,
	    file_get_uid),
	DEFINE("file.get_user", "A path's owner.", follow_spec, struct path_args, file_get_user),
	DEFINE("file.is_blkdev", "Whether a path is a block device.", node_spec, struct path_args,
	    file_is_blkdev),
	DEFINE("file.is_chrdev", "Whether a path is a character device.", node_spec,
	    struct path_args, file_is_chrdev),
	DEFINE("file.is_fifo", "Whether a path is a named pipe.", node_spec, struct path_args,
	    file_is_fifo),
	DEFINE("file.is_hardlink", "Whether a file has more than one name.", absolute_spec,
	    struct path_args, file_is_hardlink),
	DEFINE("file.is_link", "Whether a path is a symbolic link.", path_spec, struct path_args,
	    file_is_link),
	DEFINE("file.lstat", "What lstat(2) says of a path; empty if it does not exist.",
	    absolute_spec, struct path_args, file_lstat),
	DEFINE("file.path_exists_glob", "Whether any path matches a shell pattern.", path_spec,
	    struct path_args, file_path_exists_glob),
	DEFINE("file.readdir", "The names in a directory, with . and .. first.", absolute_spec,
	    struct path_args, file_readdir),
	DEFINE("file.readlink", "Where a symbolic link points.", readlink_spec, struct path_args,
	    file_readlink),
	DEFINE("file.stats", "A path's type, owner, mode, size and times.", stats_spec,
	    struct path_args, file_stats),
	DEFINE("file.statvfs", "What statvfs(3) says of a path's file system.", absolute_spec,
	    struct path_args, file_statvfs),
	DEFINE("file.gid_to_group", "The name of a group.", gid_spec, struct account_args,
	    file_gid_to_group),
	DEFINE("file.group_to_gid", "The number of a group, or ''.", group_spec,
	    struct account_args, file_group_to_gid),
	DEFINE("file.uid_to_user", "The name of a user.", uid_spec, struct account_args,
	    file_uid_to_user),
	DEFINE("file.user_to_uid", "The number of a user, or ''.", user_spec, struct account_args,
	    file_user_to_uid),
	{ .run = NULL },
};
