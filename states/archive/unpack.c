#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/reader.h"
#include "states/archive/recipe.h"
#include "states/archive/unpack.h"
#include "states/lib/perms.h"
#include "states/lib/undo_paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/register.h"

#define TRIM_DEFAULT 100

struct attributes {
	uid_t uid; /* PERMS_ANY_ID to leave them */
	gid_t gid;
	mode_t mode;
	struct timespec times[2];
};

/* A directory gets its attributes last, since they may forbid writing in it. */
struct pending_dir {
	struct pending_dir *earlier;
	const char *path;
	struct attributes attributes;
};

struct unpacker {
	struct task *task;
	struct destination *destination;
	mode_t umask;
	struct value *uids; /* by name; -1 if there is no such account */
	struct value *gids;
	struct pending_dir *dirs;
	struct value *names;
};

static int
check_member(struct reader *r, UNUSED void *context)
{
	if (archive_entry_is_encrypted(r->entry) && r->recipe->password == NULL)
		return err_set(r->task->err, "%s is encrypted, and no password is given", r->label);
	return reader_copy(r, -1);
}

int
unpack_check(struct task *t, const char *path, const char *label, const struct recipe *recipe)
{
	return recipe->format == RECIPE_ZIP ?
	    reader_each(t, path, label, recipe, check_member, NULL) :
	    0;
}

/* As in tar, an account's name counts if this host knows it, and its number otherwise. */
static uid_t
account_id(struct unpacker *u, struct value *known, const char *name, int64_t number)
{
	struct group group;
	struct user user;

	if (name == NULL || name[0] == '\0')
		return (uid_t)number;
	if (dict_get(known, name) == NULL && known == u->uids)
		dict_set_int(
		    known, name, accounts_user(u->task, name, &user) ? (int64_t)user.uid : -1);
	else if (dict_get(known, name) == NULL)
		dict_set_int(
		    known, name, accounts_group(u->task, name, &group) ? (int64_t)group.gid : -1);
	return (uid_t)(dict_int(known, name, -1) >= 0 ? dict_int(known, name, -1) : number);
}

static mode_t
mode_for(const struct unpacker *u, const struct reader *r)
{
	mode_t mode = archive_entry_perm(r->entry) & 07777;
	/* libarchive makes these modes up for zip files from other systems, which have no atime. */
	bool made_up = r->recipe->format == RECIPE_ZIP && (mode == 0664 || mode == 0775) &&
	    archive_entry_atime(r->entry) == 0;

	if (r->recipe->default_modes)
		return (S_ISDIR(r->type) ? 0777 : 0666) & ~u->umask;
	/* Without its own owner, a set-ID program would run as the user who unpacked it. */
	if (!r->recipe->same_owner && !S_ISDIR(r->type))
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
	return r->recipe->exact_modes && !made_up ? mode : mode & 0777 & ~u->umask;
}

static struct attributes
attributes_for(struct unpacker *u, const struct reader *r)
{
	struct attributes a = { PERMS_ANY_ID, PERMS_ANY_ID, mode_for(u, r),
		{ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_NOW } } };
	bool by_name = !r->recipe->numeric_owner;

	if (r->recipe->same_owner) {
		a.uid = account_id(u, u->uids, by_name ? archive_entry_uname(r->entry) : NULL,
		    archive_entry_uid(r->entry));
		a.gid = account_id(u, u->gids, by_name ? archive_entry_gname(r->entry) : NULL,
		    archive_entry_gid(r->entry));
	}
	if (r->recipe->same_times && archive_entry_mtime_is_set(r->entry))
		a.times[1] = (struct timespec){ archive_entry_mtime(r->entry),
			archive_entry_mtime_nsec(r->entry) };
	return a;
}

/* A container may have no mapping for an ID. The file then stays the agent's, and not set-ID. */
static int
apply_attributes(int fd, struct attributes a)
{
	if (a.uid != PERMS_ANY_ID && fchown(fd, a.uid, a.gid) < 0) {
		if (errno != EINVAL && errno != EPERM)
			return -1;
		a.mode &= ~(mode_t)(S_ISUID | S_ISGID);
	}
	return fchmod(fd, a.mode) < 0 ? -1 : futimens(fd, a.times);
}

static int
cannot_create(const struct unpacker *u, const char *path)
{
	return err_sys(u->task->err, "cannot create %s in %s", path, u->destination->path);
}

static int
make_file(struct unpacker *u, struct reader *r, int parent, const char *name)
{
	int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return cannot_create(u, r->stripped);
	int rc = reader_copy(r, fd);

	if (rc == 0 && apply_attributes(fd, attributes_for(u, r)) < 0)
		rc = cannot_create(u, r->stripped);
	return close(fd) < 0 && rc == 0 ? cannot_create(u, r->stripped) : rc;
}

static int
make_hard_link(struct unpacker *u, const struct reader *r, int parent, const char *name)
{
	const char *target =
	    reader_safe_path(u->task, recipe_strip(r->recipe, archive_entry_hardlink(r->entry)));
	struct destination other = *u->destination;

	other.latest_fd = -1;
	int from = target != NULL ? destination_parent(&other, target, false) : -1;
	int rc = from < 0 ? -1 : linkat(from, path_basename(target), parent, name, 0);

	if (from >= 0 && rc < 0)
		err_format_sys(u->task->err, "cannot link %s to %s", r->stripped, target);
	fd_close(&other.latest_fd);
	return rc;
}

/* A symbolic link, a FIFO or a device: none can be opened to set its attributes. */
static int
make_special(struct unpacker *u, const struct reader *r, int parent, const char *name)
{
	struct attributes a = attributes_for(u, r);
	const char *target = archive_entry_symlink(r->entry);

	umask(0);
	int rc = S_ISLNK(r->type) ?
	    symlinkat(target != NULL ? target : "", parent, name) :
	    mknodat(parent, name, r->type | a.mode, archive_entry_rdev(r->entry));

	umask(u->umask);
	if (rc < 0 ||
	    (fchownat(parent, name, a.uid, a.gid, AT_SYMLINK_NOFOLLOW) < 0 && errno != EINVAL &&
		errno != EPERM) ||
	    utimensat(parent, name, a.times, AT_SYMLINK_NOFOLLOW) < 0)
		return cannot_create(u, r->stripped);
	return 0;
}

static int
note_change(const struct unpacker *u, const char *path, enum undo_extent extent)
{
	return undo_paths_change(
	    u->task, path_join(u->task->arena, u->destination->path, path), extent);
}

static int
unpack_file(struct unpacker *u, struct reader *r, int parent, const char *path)
{
	struct task *t = u->task;
	const char *temporary =
	    fs_name_beside(t->arena, path_join(t->arena, u->destination->path, path));
	const char *name = path_basename(temporary);
	int rc;

	if (janitor_watch_path(t->agent, temporary, t->err) < 0)
		return -1;
	if (archive_entry_hardlink(r->entry) != NULL)
		rc = make_hard_link(u, r, parent, name);
	else
		rc = S_ISREG(r->type) ? make_file(u, r, parent, name) :
					make_special(u, r, parent, name);
	if (rc == 0)
		rc = note_change(u, path, UNDO_ENTRY);
	if (rc == 0 && renameat(parent, name, parent, path_basename(path)) < 0)
		rc = cannot_create(u, path);
	unlinkat(parent, name, 0);
	janitor_forget_path(t->agent, temporary);
	return rc;
}

static int
unpack_directory(struct unpacker *u, const struct reader *r, int parent, const char *path)
{
	struct pending_dir *dir = ARENA_NEW(u->task->arena, struct pending_dir);

	*dir = (struct pending_dir){ u->dirs, path, attributes_for(u, r) };
	if (note_change(u, path, UNDO_METADATA) < 0)
		return -1;
	if (mkdirat(parent, path_basename(path), 0700) < 0 && errno != EEXIST)
		return cannot_create(u, path);
	if (dict_get(r->recipe->shared_dirs, path) == NULL)
		u->dirs = dir;
	return 0;
}

static int
unpack_member(struct reader *r, void *context)
{
	struct unpacker *u = context;
	const char *path = reader_safe_path(u->task, r->stripped);
	int parent = path != NULL ? destination_parent(u->destination, path, true) : -1;
	struct str name = str_of(r->name);
	struct stat info;

	if (parent < 0)
		return -1;
	if (r->recipe->keep_existing &&
	    fstatat(parent, path_basename(path), &info, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	if ((S_ISDIR(r->type) ? unpack_directory(u, r, parent, path) :
				unpack_file(u, r, parent, path)) < 0)
		return -1;
	name.len -= S_ISDIR(r->type) && r->recipe->format == RECIPE_TAR;
	list_add(u->names, value_str(u->task->arena, name));
	return 0;
}

static int
finish_directories(struct unpacker *u)
{
	for (const struct pending_dir *dir = u->dirs; dir != NULL; dir = dir->earlier) {
		int parent = destination_parent(u->destination, dir->path, false);

		if (parent < 0 || note_change(u, dir->path, UNDO_METADATA) < 0)
			return -1;
		int fd = openat(parent, path_basename(dir->path),
		    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		int rc = fd < 0 || apply_attributes(fd, dir->attributes) < 0 ?
		    cannot_create(u, dir->path) :
		    0;

		fd_close(&fd);
		if (rc < 0)
			return -1;
	}
	return 0;
}

/* One sync for all files, since the next run takes any that is there for complete. */
static int
sync_destination(const struct destination *d)
{
	int fd = openat(d->root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc =
	    fd >= 0 && syncfs(fd) < 0 ? err_sys(d->task->err, "cannot write to %s", d->path) : 0;

	fd_close(&fd);
	return rc;
}

int
unpack(struct destination *d, const char *path, const char *label, const struct recipe *recipe,
    struct value *names)
{
	struct task *t = d->task;
	struct unpacker u = { t, d, umask(0), dict_new(t->arena), dict_new(t->arena), NULL, names };

	umask(u.umask);
	d->made = list_new(t->arena);
	if (reader_each(t, path, label, recipe, unpack_member, &u) < 0) {
		struct err cause = *t->err;

		finish_directories(&u);
		*t->err = cause;
		return -1;
	}
	return finish_directories(&u) < 0 ? -1 : sync_destination(d);
}

struct value *
unpack_trim(
    struct task *t, struct value *names, struct value *trim_output, const struct recipe *recipe)
{
	struct value *trimmed = list_new(t->arena);
	int64_t most = TRIM_DEFAULT;

	if (!value_truthy(trim_output))
		return names;
	if (!value_is(trim_output, VALUE_BOOL) &&
	    (!str_to_int(value_show(t->arena, trim_output), 10, &most) || most < 0))
		return err_null(t->err, "trim_output must be True, False or a number of names");
	for (size_t i = 0; i < names->len && i < (size_t)most; i++)
		list_add(trimmed, names->items[i]);
	if (trimmed->len < names->len && recipe->format == RECIPE_ZIP)
		list_add(
		    trimmed, value_printf(t->arena, "List trimmed after %zu files.", trimmed->len));
	return trimmed;
}
