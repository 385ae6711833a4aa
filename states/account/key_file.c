#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/key_file.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

#define KEY_FILE_MAX (64 * MIB)

static int
read_open(struct key_file *f, int dir, int fd)
{
	struct task *t = f->task;
	struct buf contents = buf_new(t->arena);
	struct stat parent;
	struct stat info;
	ssize_t got;

	if (fstat(fd, &info) < 0 || fstat(dir, &parent) < 0)
		return err_sys(t->err, "cannot read %s", f->path);
	if (!S_ISREG(info.st_mode))
		return err_set(t->err, "%s is not a regular file", f->path);
	if (info.st_nlink > 1 && parent.st_uid != 0 && info.st_uid != parent.st_uid)
		return err_set(t->err, "%s is a hard link to another user's file", f->path);
	while (contents.len <= KEY_FILE_MAX &&
	    (got = read(fd, buf_room(&contents, BUFSIZ), BUFSIZ)) != 0) {
		if (got < 0)
			return err_sys(t->err, "cannot read %s", f->path);
		buf_commit(&contents, (size_t)got);
	}
	if (contents.len > KEY_FILE_MAX)
		return err_set(t->err, "%s is larger than %zu MiB", f->path, KEY_FILE_MAX / MIB);
	f->exists = true;
	f->contents = buf_str(&contents);
	f->perms = (struct perms){
		.uid = info.st_uid, .gid = info.st_gid, .mode = (int)(info.st_mode & 0777)
	};
	return 0;
}

static int
read_resolved(struct key_file *f, const char *path)
{
	const char *name;
	int dir = paths_open_parent(f->task, path, &name);
	int rc;

	if (dir < 0)
		return f->task->err->sys == ENOENT || f->task->err->sys == ENOTDIR ? 0 : -1;
	int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd >= 0)
		rc = read_open(f, dir, fd);
	else
		rc = errno == ENOENT ? 0 : err_sys(f->task->err, "cannot read %s", f->path);
	fd_close(&fd);
	fd_close(&dir);
	return rc;
}

int
key_file_read(struct task *t, const char *path, const struct user *owner, struct key_file *f)
{
	struct str line;

	*f = (struct key_file){ t, path, false, STR(""), list_new(t->arena), PERMS_ANY, PERMS_ANY };
	if (owner != NULL && geteuid() == 0) {
		f->perms.uid = f->dir_perms.uid = owner->uid;
		f->perms.gid = f->dir_perms.gid = owner->gid;
	}
	f->perms.mode = 0600;
	f->dir_perms.mode = owner != NULL ? 0700 : 0755;
	if (*path != '/')
		return err_set(t->err, "'%s' is not an absolute path", path);

	const char *resolved = paths_resolve(t, path);
	if (resolved == NULL || read_resolved(f, resolved) < 0)
		return -1;
	for (struct str rest = f->contents; str_next_line(&rest, &line);)
		list_add(f->lines, value_str(t->arena, line));
	return 0;
}

/* Under SELinux, sshd reads only keys that have the right label. */
static void
relabel(struct task *t, const char *path)
{
	if (tool_exists(t, "restorecon"))
		tool_output_optional(t, WORDS("restorecon", "--", path));
}

static int
make_directory(const struct key_file *f, const char *dir)
{
	if (fs_is_dir(dir))
		return 0;
	if (perms_make_parent(f->task, &KEY_FILE_PUBLIC_DIR, dir, true) < 0 ||
	    perms_make_dirs(f->task, &f->dir_perms, dir) < 0)
		return -1;
	relabel(f->task, dir);
	return 0;
}

int
key_file_write(const struct key_file *f)
{
	struct task *t = f->task;
	struct buf contents = buf_new(t->arena);
	const char *path = paths_resolve(t, f->path);

	for (size_t i = 0; i < f->lines->len; i++) {
		buf_add(&contents, f->lines->items[i]->str);
		buf_add_char(&contents, '\n');
	}
	if (path == NULL || make_directory(f, path_dirname(t->arena, path)) < 0 ||
	    writer_replace(t, path, buf_str(&contents), f->perms) < 0)
		return -1;
	if (!f->exists)
		relabel(t, path);
	return 0;
}
