#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"

/* The kernel works these out for each inode. */
#define DERIVED_ATTRIBUTES "security.ima security.evm"
#define SETTABLE_FLAGS (FS_FL_USER_MODIFIABLE | FS_NOCOW_FL | FS_PROJINHERIT_FL)

int
undo_file_look(struct undo_file *f, const char *name, struct err *e)
{
	fd_close(&f->fd);
	f->info = (struct stat){ 0 };
	if ((f->fd = openat(f->dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)) < 0 && errno == ENOENT)
		return 0;
	if (f->fd < 0 || fstat(f->fd, &f->info) < 0)
		return err_sys(e, "cannot inspect it");
	f->self = str_printf(f->arena, "/proc/self/fd/%d", f->fd);
	return 0;
}

int
undo_file_open(struct arena *ar, const char *path, struct undo_file *f, struct err *e)
{
	*f = (struct undo_file){ .arena = ar,
		.name = *path_basename(path) != '\0' ? path_basename(path) : ".",
		.dir = walk_open_dir(ar, path_dirname(ar, path)),
		.fd = -1 };
	if (f->dir >= 0)
		return undo_file_look(f, f->name, e);
	return errno == ENOENT || errno == ENOTDIR ? 0 : err_sys(e, "cannot enter its directory");
}

void
undo_file_close(struct undo_file *f)
{
	fd_close(&f->fd);
	fd_close(&f->dir);
}

struct value *
undo_file_attributes(const struct undo_file *f)
{
	struct value *attributes = dict_new(f->arena);
	char names[XATTR_LIST_MAX];
	char bytes[XATTR_SIZE_MAX];
	ssize_t end = listxattr(f->self, names, sizeof(names));

	for (const char *name = names; name - names < end; name += strlen(name) + 1) {
		ssize_t size = getxattr(f->self, name, bytes, sizeof(bytes));

		if (size >= 0 && !str_among(name, DERIVED_ATTRIBUTES))
			dict_set(attributes, name,
			    value_bytes(f->arena, (struct str){ bytes, (size_t)size }));
	}
	return attributes;
}

int
undo_file_flags(const struct undo_file *f, int wanted)
{
	/* Opening a device can have effects of its own. */
	int fd = S_ISREG(f->info.st_mode) || S_ISDIR(f->info.st_mode) ?
	    open(f->self, O_RDONLY | O_NONBLOCK | O_CLOEXEC) :
	    -1;
	int all = 0;

	ioctl(fd, FS_IOC_GETFLAGS, &all);
	int flags = all & SETTABLE_FLAGS;

	if (wanted >= 0 && wanted != flags) {
		all ^= flags ^ wanted;
		flags = ioctl(fd, FS_IOC_SETFLAGS, &all) < 0 ? -1 : wanted;
	}
	fd_close(&fd);
	return flags;
}

struct value *
undo_file_describe(const struct undo_file *f, enum undo_extent extent)
{
	struct value *description = dict_new(f->arena);
	const struct stat *info = &f->info;
	char target[PATH_MAX + 1] = "";

	if (f->fd < 0)
		return value_none();
	dict_set_int(description, "mode", info->st_mode);
	dict_set_int(description, "uid", info->st_uid);
	dict_set_int(description, "gid", info->st_gid);
	dict_set_int(description, "device", (int64_t)info->st_rdev);
	dict_set_int(description, "flags", undo_file_flags(f, -1));
	dict_set(description, "attributes", undo_file_attributes(f));
	if (S_ISLNK(info->st_mode) && readlinkat(f->fd, "", target, PATH_MAX) > 0)
		dict_set_text(description, "target", target);
	if (S_ISREG(info->st_mode) && extent != UNDO_METADATA) {
		dict_set_int(description, "size", info->st_size);
		dict_set_int(description, "seconds", info->st_mtim.tv_sec);
		dict_set_int(description, "nanoseconds", info->st_mtim.tv_nsec);
	}
	return description;
}

static int
save_contents(struct undo_journal *j, const struct undo_file *f, struct value *record)
{
	int from = open(f->self, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t done = 0;
	ssize_t sent = from < 0 ? -1 : 1;

	dict_set_int(record, "offset", lseek(j->contents, 0, SEEK_END));
	while (sent > 0 && done < f->info.st_size)
		sent = sendfile(
		    j->contents, from, &done, (size_t)MIN_OF(f->info.st_size - done, INT_MAX));
	int rc = sent < 0 || fdatasync(j->contents) < 0 ? err_sys(j->err, "cannot copy it") : 0;

	dict_set_int(record, "length", done);
	fd_close(&from);
	return rc;
}

/* A copy would not be the same file as its other names. This works within one file system. */
static void
keep_inode(struct undo_journal *j, struct undo_file *f, struct value *record)
{
	const char *name = str_printf(j->arena, "undo-%s", random_hex(j->arena, 8));

	if (linkat(AT_FDCWD, f->self, AT_FDCWD, path_join(j->arena, j->run_dir, name),
		AT_SYMLINK_FOLLOW) == 0 &&
	    fstat(f->fd, &f->info) == 0)
		dict_set_text(record, "inode_kept_as", name);
}

struct value *
undo_file_save(struct undo_journal *j, const char *path, enum undo_extent extent)
{
	struct value *record = dict_new(j->arena);
	struct undo_file f;
	int rc = undo_file_open(j->arena, path, &f, j->err);

	if (f.fd < 0)
		extent = UNDO_ENTRY;
	if (rc == 0 && extent >= UNDO_ENTRY && S_ISREG(f.info.st_mode))
		rc = save_contents(j, &f, record);
	if (rc == 0 && extent == UNDO_ENTRY && S_ISREG(f.info.st_mode) && f.info.st_nlink > 1)
		keep_inode(j, &f, record);
	dict_set_text(record, "path", path);
	dict_set_int(record, "extent", extent);
	dict_set(record, "old", undo_file_describe(&f, extent));
	dict_set_int(record, "inode", (int64_t)f.info.st_ino);
	dict_set_text(record, "version", file_version_of(j->arena, &f.info));
	undo_file_close(&f);
	return rc == 0 ? record : err_null_wrap(j->err, "cannot keep %s for a rollback", path);
}
