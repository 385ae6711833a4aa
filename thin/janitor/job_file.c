#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/janitor/job_file.h"

/*
 * ID-KEEP_SECONDS-RANDOM follows. Nobody can guess that name and create it first, and the sweep can
 * tell from the name when the file expires.
 */
#define PREFIX ".thinctl-job-"
/* The same directories that the shim tries for the thin. */
#define JOB_DIRS \
	WORDS("/var/tmp", "/tmp", getenv("HOME") != NULL ? getenv("HOME") : "/tmp", "/dev/shm")

int
job_file_create(
    struct arena *ar, const char *id, int64_t keep_seconds, const char **path, struct err *e)
{
	for (const char *const *dir = JOB_DIRS; *dir != NULL; dir++) {
		*path = str_printf(ar, "%s/" PREFIX "%s-%" PRId64 "-%s", *dir, id, keep_seconds,
		    random_hex(ar, 6));
		int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

		if (fd >= 0 && fchmod(fd, 0600) == 0 && flock(fd, LOCK_EX) == 0)
			return fd;
		err_format_sys(e, "there is no usable directory for the job's result: %s", *path);
		if (fd >= 0)
			unlink(*path);
		fd_close(&fd);
	}
	return -1;
}

struct value *
job_file_list(struct arena *ar, const char *id)
{
	const char *start = id != NULL ? str_printf(ar, PREFIX "%s-", id) : PREFIX;
	struct value *paths = container_new(ar, VALUE_SET);
	struct err ignored;

	for (const char *const *dir = JOB_DIRS; *dir != NULL; dir++)
		for (char **name = fs_list(ar, *dir, &ignored); name != NULL && *name != NULL;
		     name++)
			if (str_starts(str_of(*name), start))
				set_add(paths, value_text(ar, path_join(ar, *dir, *name)));
	return paths;
}

int
job_file_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat info;

	if (fd >= 0 &&
	    (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid() ||
		(info.st_mode & 077) != 0 || info.st_nlink != 1))
		fd_close(&fd);
	return fd;
}

bool
job_file_is_running(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

void
job_file_expire(struct arena *ar, const char *dir, const char *name)
{
	struct str rest = str_of(name);
	struct str field;
	struct stat info;
	int64_t keep;

	if (!str_skip(&rest, PREFIX) || !str_cut(rest, "-", &field, &rest) ||
	    !str_cut(rest, "-", &field, &rest) || !str_to_int(field, 10, &keep) || keep <= 0)
		return;
	const char *path = path_join(ar, dir, name);
	int fd = job_file_open(path);

	if (fd >= 0 && !job_file_is_running(fd) && fstat(fd, &info) == 0 &&
	    difftime(time(NULL), info.st_mtime) > (double)keep)
		unlink(path);
	fd_close(&fd);
}
