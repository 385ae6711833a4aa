#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/file/common/attributes.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/state.h"

static const struct {
	char letter;
	int flag;
} flags[] = { { 's', FS_SECRM_FL }, { 'u', FS_UNRM_FL }, { 'S', FS_SYNC_FL },
	{ 'D', FS_DIRSYNC_FL }, { 'i', FS_IMMUTABLE_FL }, { 'a', FS_APPEND_FL },
	{ 'd', FS_NODUMP_FL }, { 'A', FS_NOATIME_FL }, { 'c', FS_COMPR_FL },
	{ 'j', FS_JOURNAL_DATA_FL }, { 't', FS_NOTAIL_FL }, { 'T', FS_TOPDIR_FL },
	{ 'e', FS_EXTENT_FL }, { 'C', FS_NOCOW_FL }, { 'P', FS_PROJINHERIT_FL } };

/* Returns the open file. */
static int
read_flags(struct task *t, const char *path, int *bits)
{
	const char *name;
	int dir = paths_open_parent(t, path, &name);
	int fd = dir < 0 ?
	    -1 :
	    openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (dir >= 0 && (fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, bits) < 0)) {
		err_format_sys(t->err, "cannot read the attributes of %s", path);
		fd_close(&fd);
	}
	fd_close(&dir);
	return fd;
}

static int
change_flags(struct task *t, int *bits, const char *letters)
{
	for (const char *letter = letters; *letter != '\0'; letter++) {
		size_t i = 0;

		while (i < COUNT_OF(flags) && flags[i].letter != *letter)
			i++;
		if (i == COUNT_OF(flags))
			return err_set(t->err, "'%c' in '%s' is not an attribute of chattr's",
			    *letter, letters);
	}
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (flags[i].flag != FS_EXTENT_FL)
			*bits = strchr(letters, flags[i].letter) != NULL ? *bits | flags[i].flag :
									   *bits & ~flags[i].flag;
	return 0;
}

static const char *
letters_of(struct arena *ar, int bits)
{
	struct buf letters = buf_new(ar);

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if ((bits & flags[i].flag) != 0)
			buf_add_char(&letters, flags[i].letter);
	return buf_text(&letters);
}

const char *
attributes_get(struct task *t, const char *path)
{
	int bits = 0;
	int fd = read_flags(t, path, &bits);

	if (fd < 0)
		return NULL;
	close(fd);
	return letters_of(t->arena, bits);
}

int
attributes_set(struct task *t, const char *path, const char *letters)
{
	int old = 0;
	int fd = undo_paths_change(t, path, UNDO_METADATA) < 0 ? -1 : read_flags(t, path, &old);
	int bits = old;
	int rc = fd < 0 ? -1 : change_flags(t, &bits, letters);

	if (rc == 0 && bits != old && ioctl(fd, FS_IOC_SETFLAGS, &bits) < 0)
		rc = err_sys(t->err, "cannot set the attributes of %s to '%s'", path, letters);
	fd_close(&fd);
	return rc;
}

int
attributes_plan(struct state *st, const char *path, const char *letters)
{
	int old = 0;

	if (fs_exists(path)) {
		int fd = read_flags(st->task, path, &old);

		if (fd < 0)
			return -1;
		close(fd);
	}
	int bits = old;
	if (change_flags(st->task, &bits, letters) < 0)
		return -1;
	if (bits != old)
		state_plan_old_new(st, "attrs", value_text(st->arena, letters_of(st->arena, old)),
		    value_text(st->arena, letters));
	return bits != old;
}
