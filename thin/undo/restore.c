#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"
#include "thin/undo/restore.h"

struct restoring {
	struct undo_journal *journal;
	struct err *err;
	const struct value *record;
	const struct value *old;
	mode_t old_mode; /* 0 if nothing was there */
	enum undo_extent extent;
	struct undo_file file;
};

static int
leave_to_others(const struct restoring *r)
{
	return err_set(r->err, "something else has changed it since");
}

/* After this the path may be neither old nor new, which a second attempt must know. */
static void
note_beginning(const struct restoring *r)
{
	if (undo_journal_amend(
		r->journal, dict_int(r->record, "number", 0), "begun", value_bool(true)) == 0)
		undo_journal_sync(r->journal);
}

static int
put_attributes(const struct restoring *r)
{
	const struct value *wanted = dict_get(r->old, "attributes");
	const struct value *found = undo_file_attributes(&r->file);

	for (size_t i = 0; i < found->len; i++)
		if (dict_find(wanted, found->keys[i]) == NULL &&
		    removexattr(r->file.self, found->keys[i]->str.ptr) < 0)
			return -1;
	for (size_t i = 0; wanted != NULL && i < wanted->len; i++)
		if (!value_equal(dict_find(found, wanted->keys[i]), wanted->items[i]) &&
		    setxattr(r->file.self, wanted->keys[i]->str.ptr, wanted->items[i]->str.ptr,
			wanted->items[i]->str.len, 0) < 0)
			return -1;
	return 0;
}

/* The owner comes first, since changing it clears set-ID bits and capabilities. */
static int
put_metadata(const struct restoring *r, int flags_left_off)
{
	const struct undo_file *f = &r->file;
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
		{ (time_t)dict_int(r->old, "seconds", 0),
		    (long)dict_int(r->old, "nanoseconds", UTIME_OMIT) } };
	uid_t uid = (uid_t)dict_int(r->old, "uid", -1);
	gid_t gid = (gid_t)dict_int(r->old, "gid", -1);
	int flags = (int)dict_int(r->old, "flags", 0);

	if (undo_file_flags(f, flags & ~(FS_IMMUTABLE_FL | FS_APPEND_FL)) < 0 ||
	    ((uid != f->info.st_uid || gid != f->info.st_gid) &&
		fchownat(f->fd, "", uid, gid, AT_EMPTY_PATH) < 0) ||
	    put_attributes(r) < 0 ||
	    (!S_ISLNK(r->old_mode) &&
		(chmod(f->self, r->old_mode & 07777) < 0 ||
		    utimensat(AT_FDCWD, f->self, times, 0) < 0)) ||
	    undo_file_flags(f, flags & ~flags_left_off) < 0)
		return err_sys(r->err, "cannot restore its owner, mode or attributes");
	return 0;
}

/* Closes `fd`, which may be -1 after a failure. Only errno is set. */
static int
put_contents(const struct restoring *r, int fd)
{
	off_t at = dict_int(r->record, "offset", 0);
	off_t length = dict_int(r->record, "length", 0);
	off_t end = at + length;
	bool going = fd >= 0;

	while (going && at < end) {
		errno = ENODATA;
		going =
		    sendfile(fd, r->journal->contents, &at, (size_t)MIN_OF(end - at, INT_MAX)) > 0;
	}
	going = going && ftruncate(fd, length) == 0 && fsync(fd) == 0;
	fd_close(&fd);
	return going ? 0 : -1;
}

static int
overwrite(const struct restoring *r)
{
	if (put_contents(r, open(r->file.self, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
		return err_sys(r->err, "cannot write it");
	return put_metadata(r, 0);
}

static int
create(const struct restoring *r, const char *name)
{
	int dir = r->file.dir;

	if (S_ISREG(r->old_mode))
		return put_contents(
		    r, openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (S_ISDIR(r->old_mode))
		return mkdirat(dir, name, 0700);
	if (dict_text(r->old, "target") != NULL)
		return symlinkat(dict_text(r->old, "target"), dir, name);
	return mknodat(
	    dir, name, (r->old_mode & S_IFMT) | 0600, (dev_t)dict_int(r->old, "device", 0));
}

/* Makes the old entry under `name`, and holds it. */
static int
rebuild(struct restoring *r, const char *name)
{
	const char *kept = dict_text(r->record, "inode_kept_as");
	struct undo_file *f = &r->file;

	if (kept != NULL &&
	    linkat(AT_FDCWD, path_join(f->arena, r->journal->run_dir, kept), f->dir, name, 0) == 0)
		return undo_file_look(f, name, r->err);
	if (create(r, name) < 0)
		return err_sys(r->err, "cannot make it again");
	if (undo_file_look(f, name, r->err) < 0)
		return -1;
	/* Whoever owns the directory could have put another file under that name. */
	if ((f->info.st_mode & S_IFMT) != (r->old_mode & S_IFMT) ||
	    (!S_ISDIR(r->old_mode) && f->info.st_nlink != 1))
		return leave_to_others(r);
	return put_metadata(r, S_ISDIR(r->old_mode) ? 0 : FS_IMMUTABLE_FL | FS_APPEND_FL);
}

/* A file that is a mount point, as /etc/hosts is in a container, cannot be renamed over. */
static int
replace(struct restoring *r, const char *temporary)
{
	struct undo_file *f = &r->file;

	if (rebuild(r, temporary) < 0)
		return -1;
	if (renameat(f->dir, temporary, f->dir, f->name) == 0)
		return undo_file_flags(f, (int)dict_int(r->old, "flags", 0)) < 0 ?
		    err_sys(r->err, "cannot restore its attributes") :
		    0;
	if (errno != EBUSY || !S_ISREG(r->old_mode))
		return err_sys(r->err, "cannot replace it");
	return undo_file_look(f, f->name, r->err) < 0 ? -1 : overwrite(r);
}

static int
put_entry(struct restoring *r, const char *temporary)
{
	struct undo_file *f = &r->file;
	bool is_dir = S_ISDIR(f->info.st_mode);

	if (is_dir && S_ISDIR(r->old_mode))
		return put_metadata(r, 0);
	if (f->fd >= 0 && (is_dir || r->old_mode == 0 || S_ISDIR(r->old_mode)) &&
	    unlinkat(f->dir, f->name, is_dir ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOTEMPTY ?
		    err_set(r->err, "it holds files that are not the rollback's to remove") :
		    err_sys(r->err, "cannot remove it");
	if (r->old_mode == 0)
		return 0;
	return S_ISDIR(r->old_mode) ? rebuild(r, f->name) : replace(r, temporary);
}

/*
 * If the run ended before it could describe what it had made, whatever is there is taken for its
 * work, unless that dates from after a reboot.
 */
static bool
is_as_the_run_left_it(const struct restoring *r, const struct value *now)
{
	const struct stat *info = &r->file.info;

	/* Another file's second name must not get this one's owner, mode or contents. */
	if (r->extent != UNDO_ENTRY &&
	    ((info->st_mode & S_IFMT) != (r->old_mode & S_IFMT) ||
		(!S_ISDIR(info->st_mode) && info->st_nlink > 1 &&
		    (int64_t)info->st_ino != dict_int(r->record, "inode", 0))))
		return false;
	if (dict_get(r->record, "new") != NULL && dict_get(r->record, "begun") == NULL)
		return value_equal(now, dict_get(r->record, "new"));
	return r->journal->same_boot || info->st_ctime < time(NULL) - process_uptime();
}

static int
put_back(struct restoring *r, const char *temporary)
{
	struct undo_file *f = &r->file;
	const struct value *now = undo_file_describe(f, r->extent);
	bool is_new = is_as_the_run_left_it(r, now);
	bool is_untouched =
	    value_is_text(dict_get(r->record, "version"), file_version_of(f->arena, &f->info));

	/* Two files can have the same size and time, so looking old is not always enough. */
	if (value_equal(now, r->old) && (is_untouched || !is_new || !S_ISREG(r->old_mode)))
		return dict_get(r->record, "begun") != NULL;
	if (!is_new && value_equal(dict_get(r->record, "new"), r->old))
		return 0;
	if (f->dir < 0)
		return err_set(r->err, "its directory is gone, or has become a link");
	if (!is_new)
		return leave_to_others(r);
	note_beginning(r);
	if (r->extent == UNDO_ENTRY)
		return put_entry(r, temporary) < 0 ? -1 : 1;
	return (r->extent == UNDO_IN_PLACE ? overwrite(r) : put_metadata(r, 0)) < 0 ? -1 : 1;
}

static int
move_back(struct restoring *r)
{
	struct undo_file *f = &r->file;
	struct undo_file moved;

	if (f->fd >= 0 && dict_get(r->record, "begun") != NULL)
		return 1;
	if (f->fd >= 0 && (int64_t)f->info.st_ino == dict_int(r->record, "inode", 0))
		return 0;
	int rc = undo_file_open(f->arena, dict_text(r->record, "moved_to"), &moved, r->err);

	if (rc == 0 &&
	    (f->fd >= 0 || f->dir < 0 ||
		!value_equal(undo_file_describe(&moved, UNDO_METADATA), r->old)))
		rc = leave_to_others(r);
	if (rc == 0) {
		note_beginning(r);
		rc = renameat(moved.dir, moved.name, f->dir, f->name) < 0 ?
		    err_sys(r->err, "cannot move it back") :
		    1;
	}
	undo_file_close(&moved);
	return rc;
}

int
undo_restore(struct undo_journal *j, const struct value *record)
{
	/* A second attempt uses the same name, and so removes what the first has left. */
	const char *temporary = str_printf(j->arena, ".%s", path_basename(j->run_dir));
	struct restoring r = { .journal = j,
		.err = j->err,
		.record = record,
		.old = dict_get(record, "old"),
		.old_mode = (mode_t)dict_int(dict_get(record, "old"), "mode", 0),
		.extent = (enum undo_extent)dict_int(record, "extent", 0) };
	int rc = undo_file_open(j->arena, dict_text(record, "path"), &r.file, j->err);

	unlinkat(r.file.dir, temporary, 0);
	if (rc == 0)
		rc =
		    dict_text(record, "moved_to") != NULL ? move_back(&r) : put_back(&r, temporary);
	unlinkat(r.file.dir, temporary, 0);
	int dir = rc > 0 ? openat(r.file.dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	fsync(dir);
	fd_close(&dir);
	undo_file_close(&r.file);
	return rc;
}
