#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/undo_paths.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/register.h"
#include "thin/tool.h"

#define ACCESS_ACL "system.posix_acl_access"
/* These attributes are valid only for the old contents. A write in place would drop them too. */
#define CONTENT_ATTRIBUTES "security.capability security.ima security.evm"
#define WRITE_BEHIND (16 * MIB)
#define SELINUX_ACTIVE "/sys/fs/selinux/enforce"

/* A link to /dev/null must not lead to a regular file in that device's place. */
static int
check_replaceable(const struct writer *w)
{
	struct stat old;

	if (fstatat(w->dir, path_basename(w->path), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode))
		return err_set(w->task->err, "%s is not a regular file", w->path);
	return 0;
}

int
writer_open(struct task *t, const char *path, struct writer *w)
{
	const char *name;
	int dir = gate_require(t, path) < 0 ? -1 : paths_open_parent(t, path, &name);

	*w = (struct writer){ t, path, fs_name_beside(t->arena, path), -1, dir, 0 };
	if (dir >= 0 && check_replaceable(w) == 0 &&
	    janitor_watch_path(t->agent, w->temporary, t->err) == 0) {
		w->fd = openat(
		    dir, path_basename(w->temporary), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (w->fd >= 0)
			return 0;
		err_format_sys(t->err, "cannot write %s", path);
		janitor_forget_path(t->agent, w->temporary);
	}
	fd_close(&w->dir);
	return -1;
}

static int
write_piece(void *context, struct str piece, struct err *e)
{
	struct writer *w = context;

	if (fd_write(w->fd, piece) < 0)
		return err_sys(e, "cannot write %s", w->path);
	/* Starts writing to disk while the rest arrives, so that the final sync is short. */
	if ((w->unflushed += piece.len) >= WRITE_BEHIND) {
		sync_file_range(w->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
		w->unflushed = 0;
	}
	return 0;
}

struct sink
writer_sink(struct writer *w)
{
	return (struct sink){ write_piece, w };
}

int
writer_rewind(struct writer *w)
{
	if (lseek(w->fd, 0, SEEK_CUR) != 0 &&
	    (ftruncate(w->fd, 0) < 0 || lseek(w->fd, 0, SEEK_SET) < 0))
		return err_sys(w->task->err, "cannot write %s", w->path);
	return 0;
}

static struct perms
with_defaults(const struct stat *old, struct perms perms)
{
	mode_t mask = umask(0);

	umask(mask);
	if (old != NULL && perms.uid == PERMS_ANY_ID)
		perms.uid = old->st_uid;
	if (old != NULL && perms.gid == PERMS_ANY_ID)
		perms.gid = old->st_gid;
	if (perms.mode != ARG_NO_MODE)
		return perms;
	perms.mode = (int)(old != NULL ? old->st_mode & 07777 : 0666 & ~mask);
	/* As with chown(), a set-ID program must not come to run as somebody else. */
	if (old != NULL && (perms.uid != old->st_uid || perms.gid != old->st_gid))
		perms.mode &= ~(S_ISUID | S_ISGID);
	return perms;
}

static int
copy_attribute(const struct writer *w, int old, const char *name)
{
	char value[XATTR_SIZE_MAX];
	ssize_t size = fgetxattr(old, name, value, sizeof(value));

	if (size < 0 || str_among(name, CONTENT_ATTRIBUTES) ||
	    fsetxattr(w->fd, name, value, (size_t)size, 0) == 0)
		return 0;
	/* An SELinux label may be fixed by the mount, or this user may not be allowed to set it. */
	if (errno == ENOTSUP || (geteuid() != 0 && (errno == EPERM || errno == EACCES)))
		return 0;
	return err_sys(w->task->err, "cannot keep the attribute %s of %s", name, w->path);
}

static int
keep_attributes(const struct writer *w)
{
	char names[XATTR_LIST_MAX];
	int old = openat(w->dir, path_basename(w->path),
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	ssize_t size = old < 0 ? -1 : flistxattr(old, names, sizeof(names));
	int rc = 0;

	/* The directory may have handed down an ACL that the old file does not have. */
	if (size >= 0)
		fremovexattr(w->fd, ACCESS_ACL);
	for (ssize_t at = 0; rc == 0 && at < size; at += (ssize_t)strlen(names + at) + 1)
		rc = copy_attribute(w, old, names + at);
	fd_close(&old);
	return rc;
}

/* For a file that is a mount point, as /etc/hosts is in a container. */
static int
overwrite(const struct writer *w, const struct perms *perms)
{
	int fd = openat(w->dir, path_basename(w->path), O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	off_t size = lseek(w->fd, 0, SEEK_END);
	off_t done = 0;
	/* Claiming the space first keeps a full disk from leaving half a file. */
	bool going = fd >= 0 && size >= 0 &&
	    (size == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno != ENOSPC);

	while (going && done < size)
		going = sendfile(fd, w->fd, &done, (size_t)(size - done)) > 0;
	int rc = going && ftruncate(fd, size) == 0 && fsync(fd) == 0 ?
	    perms_apply(w->task, perms, fd, w->path) :
	    err_sys(w->task->err, "cannot write %s", w->path);
	fd_close(&fd);
	return rc;
}

static int
publish(const struct writer *w, struct perms perms)
{
	struct task *t = w->task;
	const char *name = path_basename(w->path);
	struct stat old;
	bool replaces =
	    fstatat(w->dir, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);

	perms = with_defaults(replaces ? &old : NULL, perms);
	struct perms owner = { .uid = perms.uid, .gid = perms.gid, .mode = ARG_NO_MODE };

	/* An ACL opens the file to its group, so that must be the right one by then. */
	if (perms_apply(t, &owner, w->fd, w->path) < 0 || (replaces && keep_attributes(w) < 0) ||
	    perms_apply(t, &perms, w->fd, w->path) < 0)
		return -1;
	if (fsync(w->fd) < 0)
		return err_sys(t->err, "cannot write %s", w->path);
	if (undo_paths_change(t, w->path, UNDO_ENTRY) < 0)
		return -1;
	if (renameat(w->dir, path_basename(w->temporary), w->dir, name) < 0)
		return replaces && errno == EBUSY ? overwrite(w, &perms) :
						    err_sys(t->err, "cannot write %s", w->path);
	/* The policy labels some files by their name, which this one did not have at first. */
	if (!replaces && fs_exists(SELINUX_ACTIVE))
		tool_output_optional(t, WORDS("restorecon", "--", w->path));
	return 0;
}

int
writer_commit(struct writer *w, struct perms perms)
{
	int rc = publish(w, perms);

	writer_abandon(w);
	return rc;
}

void
writer_abandon(struct writer *w)
{
	if (w->fd < 0)
		return;
	fd_close(&w->fd);
	unlinkat(w->dir, path_basename(w->temporary), 0);
	fd_close(&w->dir);
	janitor_forget_path(w->task->agent, w->temporary);
}

static int
finish(struct writer *w, int written, struct perms perms)
{
	int rc = written < 0 ? -1 : publish(w, perms);

	writer_abandon(w);
	return rc;
}

int
writer_replace_name(struct task *t, const char *path, struct str contents, struct perms perms)
{
	struct writer w;

	return writer_open(t, path, &w) < 0 ? -1 :
					      finish(&w, write_piece(&w, contents, t->err), perms);
}

int
writer_replace(struct task *t, const char *path, struct str contents, struct perms perms)
{
	const char *real = paths_resolve(t, path);

	return real != NULL ? writer_replace_name(t, real, contents, perms) : -1;
}

int
writer_copy(struct task *t, const char *path, const char *from, struct perms perms)
{
	struct writer w;

	return paths_resolve(t, from) == NULL || writer_open(t, path, &w) < 0 ?
	    -1 :
	    finish(&w, fs_stream(from, writer_sink(&w), t->err), perms);
}
