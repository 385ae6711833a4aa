#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/register.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"

/* In these directories, no user can rename what belongs to another. */
#define TEMPORARY_DIRS WORDS("/tmp", "/var/tmp", "/dev/shm", "/run")

static const char *
find_temporary_dir(bool executable)
{
	struct statvfs mounted;

	for (const char *const *parent = TEMPORARY_DIRS; *parent != NULL; parent++)
		if (access(*parent, W_OK | X_OK) == 0 && statvfs(*parent, &mounted) == 0 &&
		    !(executable && (mounted.f_flag & ST_NOEXEC)))
			return *parent;
	return NULL;
}

/* A `hidden` name saves a sync of the journal; see thin/register.c. */
static int
open_in_temporary_dir(struct task *t, const char *user, bool hidden, struct scratch *s)
{
	struct user account = { .uid = geteuid() };
	const char *parent = find_temporary_dir(true);

	*s = (struct scratch){ .task = t, .fd = -1, .executable = parent != NULL, .watched = true };
	if (user != NULL && !accounts_user(t, user, &account))
		return err_unmet(t->err, "there is no user '%s'", user);
	if (geteuid() != 0 && account.uid != geteuid())
		return err_set(
		    t->err, "only root can run it as '%s'; log in as root, or set sudo", user);
	if (parent == NULL && (parent = find_temporary_dir(false)) == NULL)
		return err_set(t->err, "neither /tmp nor /var/tmp can be written to");
	s->owner = account.uid;
	const char *dir = str_printf(t->arena, "%s/thinctl-%s", parent, random_hex(t->arena, 12));

	dir = hidden ? fs_name_beside(t->arena, dir) : dir;
	if (janitor_watch_path(t->agent, dir, t->err) < 0)
		return -1;
	if (mkdir(dir, 0700) < 0) {
		err_format_sys(t->err, "cannot create %s", dir);
		janitor_forget_path(t->agent, dir);
		return -1;
	}
	s->dir = dir;
	s->fd = open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (s->fd < 0 || fchmod(s->fd, 0700) < 0 || fchown(s->fd, s->owner, (gid_t)-1) < 0) {
		err_format_sys(t->err, "cannot give %s to its user", dir);
		scratch_close(s);
		return -1;
	}
	return 0;
}

int
scratch_open(struct task *t, const char *user, struct scratch *s)
{
	return open_in_temporary_dir(t, user, false, s);
}

int
scratch_open_for_task(struct task *t, const char *user, struct scratch *s)
{
	if (user != NULL)
		return open_in_temporary_dir(t, user, true, s);
	*s = (struct scratch){
		.task = t, .dir = scratch_dir_new(t), .owner = geteuid(), .executable = true
	};
	s->fd = s->dir != NULL ? open(s->dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
	return s->dir != NULL ? 0 : -1;
}

static int
write_piece(void *context, struct str piece, struct err *e)
{
	return fd_write(*(const int *)context, piece) < 0 ?
	    err_sys(e, "cannot write a temporary file") :
	    0;
}

const char *
scratch_add(const struct scratch *s, const char *name, const struct source *source)
{
	struct task *t = s->task;
	const char *path = path_join(t->arena, s->dir, name);
	/* The directory already belongs to the user, so nothing in it can be trusted. */
	int fd = openat(s->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);

	if (fd < 0)
		return err_null_sys(t->err, "cannot create %s", path);
	int rc = source_pass(t, source, (struct sink){ write_piece, &fd });

	if (rc == 0 && (fchmod(fd, 0500) < 0 || fchown(fd, s->owner, (gid_t)-1) < 0))
		rc = err_sys(t->err, "cannot give %s to its user", path);
	if (close(fd) < 0 && rc == 0)
		rc = err_sys(t->err, "cannot write %s", path);
	return rc < 0 ? NULL : path;
}

void
scratch_detach(struct scratch *s)
{
	if (s->dir == NULL)
		return;
	fd_close(&s->fd);
	janitor_forget_path(s->task->agent, s->dir);
	s->dir = NULL;
}

void
scratch_close(struct scratch *s)
{
	struct err ignored;

	if (s->dir == NULL)
		return;
	/* If that fails, the janitor tries again at the end, and reports it. */
	if (fs_remove(s->dir, &ignored) == 0 && s->watched)
		janitor_forget_path(s->task->agent, s->dir);
	fd_close(&s->fd);
	s->dir = NULL;
}
