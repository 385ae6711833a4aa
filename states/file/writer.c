#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "data/args.h"
#include "states/file/perms.h"
#include "states/file/writer.h"
#include "thin/agent.h"
#include "thin/janitor.h"

int
writer_open(struct task *t, const char *path, struct writer *w)
{
	*w = (struct writer){ t, path, fs_name_beside(t->arena, path), -1 };
	if (janitor_watch_path(t->agent, w->temporary, t->err) < 0)
		return -1;
	w->fd = open(w->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (w->fd >= 0)
		return 0;
	err_format_sys(t->err, "cannot write %s", path);
	janitor_forget_path(t->agent, w->temporary);
	return -1;
}

static int
write_piece(void *context, struct str piece, struct err *e)
{
	const struct writer *w = context;

	return fd_write(w->fd, piece) < 0 ? err_sys(e, "cannot write %s", w->path) : 0;
}

struct sink
writer_sink(struct writer *w)
{
	return (struct sink){ write_piece, w };
}

static struct perms
completed(const char *path, struct perms perms)
{
	struct stat old;
	bool exists = lstat(path, &old) == 0 && S_ISREG(old.st_mode);
	mode_t mask = umask(0);

	umask(mask);
	if (exists && perms.uid == PERMS_ANY_ID)
		perms.uid = old.st_uid;
	if (exists && perms.gid == PERMS_ANY_ID)
		perms.gid = old.st_gid;
	if (perms.mode == ARG_NO_MODE)
		perms.mode = (int)(exists ? old.st_mode & 07777 : 0666 & ~mask);
	return perms;
}

int
writer_commit(struct writer *w, struct perms perms)
{
	struct task *t = w->task;

	perms = completed(w->path, perms);
	int rc = perms_apply(t, &perms, w->fd, w->path);
	if (rc == 0 && (fsync(w->fd) < 0 || rename(w->temporary, w->path) < 0))
		rc = err_sys(t->err, "cannot write %s", w->path);
	writer_abandon(w);
	return rc;
}

void
writer_abandon(struct writer *w)
{
	if (w->fd < 0)
		return;
	fd_close(&w->fd);
	unlink(w->temporary);
	janitor_forget_path(w->task->agent, w->temporary);
}

int
writer_replace(struct task *t, const char *path, struct str contents, struct perms perms)
{
	struct writer w;

	if (writer_open(t, path, &w) < 0)
		return -1;
	int rc = write_piece(&w, contents, t->err) < 0 ? -1 : writer_commit(&w, perms);
	writer_abandon(&w);
	return rc;
}
