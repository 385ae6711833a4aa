#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/pulse.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/walk.h"

#define PIECE_SIZE (128 * KIB)
#define HIDDEN_PREFIX ".thinctl-"
#define RANDOM_NAME_BYTES ((size_t)6)

static const char *name_tag = "";

static int
check_room(const struct buf *b, uint64_t size, struct err *e)
{
	if (size > FS_READ_MAX || b->len + size > FS_READ_MAX)
		return err_set(e, "more than %zu MiB cannot be held in memory", FS_READ_MAX / MIB);
	return 0;
}

static int
write_to_buf(void *context, struct str piece, struct err *e)
{
	struct buf *b = context;

	if (check_room(b, piece.len, e) < 0)
		return -1;
	buf_add(b, piece);
	return 0;
}

struct sink
sink_to_buf(struct buf *b)
{
	return (struct sink){ write_to_buf, b };
}

int
sink_expect(struct sink sink, int64_t size, struct err *e)
{
	if (sink.write != write_to_buf || size <= 0)
		return 0;
	if (check_room(sink.context, (uint64_t)size, e) < 0)
		return -1;
	buf_room(sink.context, (size_t)size);
	return 0;
}

static int
write_to_fd(void *context, struct str piece, struct err *e)
{
	return fd_write(*(const int *)context, piece) < 0 ? err_sys(e, "cannot write") : 0;
}

struct sink
sink_to_fd(int *fd)
{
	return (struct sink){ write_to_fd, fd };
}

int
fd_write(int fd, struct str s)
{
	while (s.len > 0) {
		ssize_t written = write(fd, s.ptr, s.len);

		if (written < 0 && errno != EINTR)
			return -1;
		s = str_from(s, written < 0 ? 0 : (size_t)written);
	}
	return 0;
}

int
fd_write_patiently(int fd, struct str s, struct err *e)
{
	while (s.len > 0) {
		struct pollfd room = { fd, POLLOUT, 0 };
		size_t piece = MIN_OF(s.len, PIPE_BUF);

		if (poll(&room, 1, pulse_timeout(-1)) <= 0) {
			if (pulse(e) < 0)
				return -1;
			continue;
		}
		ssize_t written = write(fd, s.ptr, piece);
		if (written < 0 && errno != EINTR && errno != EAGAIN)
			return err_set(e, "%s", strerror(errno));
		s = str_from(s, (size_t)MAX_OF(written, 0));
	}
	return 0;
}

void
fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int
fs_stream(const char *path, struct sink sink, struct err *e)
{
	char piece[PIECE_SIZE];
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat info;
	int rc = 0;

	if (fd < 0)
		return err_sys(e, "cannot open %s", path);
	if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode))
		rc = sink_expect(sink, info.st_size, e);
	while (rc == 0 && (rc = pulse(e)) == 0) {
		ssize_t size = read(fd, piece, sizeof(piece));

		if (size == 0)
			break;
		if (size > 0)
			rc = sink.write(sink.context, (struct str){ piece, (size_t)size }, e);
		else if (errno != EINTR)
			rc = err_sys(e, "cannot read %s", path);
	}
	close(fd);
	return rc;
}

int
fs_read(struct arena *ar, const char *path, struct str *contents, struct err *e)
{
	struct buf b = buf_new(ar);

	if (fs_stream(path, sink_to_buf(&b), e) < 0)
		return e->sys != 0 ? -1 : err_wrap(e, "%s", path);
	*contents = buf_str(&b);
	return 0;
}

int
fs_read_text(struct arena *ar, const char *path, struct str *contents, struct err *e)
{
	struct str line;

	if (fs_read(ar, path, contents, e) < 0)
		return -1;
	struct str rest = *contents = utf8_without_bom(*contents);

	for (size_t number = 1; str_next_line(&rest, &line); number++)
		if (str_has_nul(line) || !utf8_valid(line))
			return err_set(e, "%s:%zu: this is not UTF-8 text; save the file as that",
			    path, number);
	return 0;
}

const char *
fs_read_optional(struct arena *ar, const char *path)
{
	struct str contents;
	struct err ignored;

	if (fs_read(ar, path, &contents, &ignored) < 0)
		return NULL;
	return str_dup(ar, str_trim_right(contents));
}

char *
fs_read_link(struct arena *ar, const char *path, struct err *e)
{
	char target[PATH_MAX];
	ssize_t len = readlink(path, target, sizeof(target));

	if (len < 0)
		return err_null_sys(e, "cannot read the link %s", path);
	return str_dup(ar, (struct str){ target, (size_t)len });
}

char *
fs_absolute(struct arena *ar, const char *path)
{
	char here[PATH_MAX];

	if (str_starts(str_of(path), "~/") && getenv("HOME") != NULL)
		path = path_join(ar, getenv("HOME"), path + 2);
	return path_normalize(
	    ar, getcwd(here, sizeof(here)) != NULL ? path_join(ar, here, path) : path);
}

struct str
fs_read_start(const char *path, char *room, size_t size)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	ssize_t got = fd >= 0 ? read(fd, room, size) : 0;

	fd_close(&fd);
	return (struct str){ room, (size_t)MAX_OF(got, 0) };
}

char *
fs_real(struct arena *ar, const char *path)
{
	char *absolute = fs_absolute(ar, path);
	char real[PATH_MAX];

	return realpath(absolute, real) != NULL ? str_dup(ar, str_of(real)) : absolute;
}

/* Removes components from the end of `path` until lstat() succeeds. False if it never does. */
static bool
cut_to_existing(char *path, struct stat *info)
{
	while (lstat(path, info) < 0) {
		char *slash = strrchr(path, '/');

		if (slash == NULL)
			return false;
		*slash = '\0';
	}
	return true;
}

int
fs_probe(const char *path, struct stat *info, struct err *e)
{
	char start[PATH_MAX];

	if (stat(path, info) == 0)
		return 1;
	if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
		return err_sys(e, "cannot read %s", path);
	snprintf(start, sizeof(start), "%s", path);
	if (cut_to_existing(start, info) && S_ISLNK(info->st_mode) && stat(start, info) < 0)
		return err_set(e, "%s is a symbolic link that leads nowhere", start);
	return 0;
}

bool
fs_is_missing(const char *path)
{
	struct stat info;
	struct err ignored;

	return fs_probe(path, &info, &ignored) == 0;
}

bool
fs_exists(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0;
}

bool
fs_is_dir(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool
fs_is_file(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **
read_names(struct arena *ar, DIR *dir)
{
	char **names = NULL;
	size_t len = 0;
	size_t capacity = 0;

	for (;;) {
		names = arena_reserve(ar, names, len, &capacity, sizeof(char *));
		errno = 0;
		const struct dirent *entry = readdir(dir);
		if (entry == NULL)
			break;
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			names[len++] = str_dup(ar, str_of(entry->d_name));
	}
	if (errno != 0)
		return NULL;
	qsort(names, len, sizeof(char *), compare_names);
	return names;
}

char **
fs_list_open(struct arena *ar, int fd, const char *path, struct err *e)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	DIR *dir = copy < 0 ? NULL : fdopendir(copy);
	char **names = dir == NULL ? NULL : read_names(ar, dir);

	if (names == NULL)
		err_format_sys(e, "cannot list %s", path);
	if (dir != NULL)
		closedir(dir);
	else
		fd_close(&copy);
	return names;
}

char **
fs_list(struct arena *ar, const char *path, struct err *e)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char **names =
	    fd < 0 ? err_null_sys(e, "cannot list %s", path) : fs_list_open(ar, fd, path, e);

	fd_close(&fd);
	return names;
}

int
fs_make_dirs(const char *path, mode_t mode, struct err *e)
{
	if (*path == '\0' || fs_is_dir(path))
		return 0;
	struct arena *ar = arena_new();
	int rc = fs_make_dirs(path_dirname(ar, path), mode, e);

	if (rc == 0 && mkdir(path, mode) < 0 && !(errno == EEXIST && fs_is_dir(path)))
		rc = err_sys(e, "cannot create the directory %s", path);
	arena_free(ar);
	return rc;
}

int
fs_remove(const char *path, struct err *e)
{
	struct arena *ar = arena_new();
	const char *trimmed = path_trim(ar, path);
	const char *parent = path_join(ar, path_dirname(ar, trimmed), ".");
	int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct walk_entry entry;
	int rc = dir < 0 ? err_sys(e, "cannot remove %s", path) :
			   walk_start(dir, path_basename(trimmed), trimmed, &entry, e);

	if (rc == 0)
		rc = walk_remove(&entry, NULL);
	else if (e->sys == ENOENT)
		rc = 0;
	fd_close(&dir);
	arena_free(ar);
	return rc;
}

char *
fs_name_beside(struct arena *ar, const char *path)
{
	return path_join(ar, path_dirname(ar, path),
	    str_printf(ar, HIDDEN_PREFIX "%s%s", name_tag, random_hex(ar, RANDOM_NAME_BYTES)));
}

void
fs_tag_names(const char *tag)
{
	name_tag = tag;
}

bool
fs_name_has_tag(const char *name, const char *tag)
{
	struct str rest = str_of(name);

	return str_skip(&rest, HIDDEN_PREFIX) && str_skip(&rest, tag) &&
	    rest.len == 2 * RANDOM_NAME_BYTES && str_only(rest, ASCII_HEX_LOWER);
}

int
fs_replace(const char *path, struct str contents, mode_t mode, struct err *e)
{
	struct arena *ar = arena_new();
	const char *temporary = fs_name_beside(ar, path);
	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int rc = 0;

	if (fd < 0 || fd_write(fd, contents) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0) {
		rc = err_sys(e, "cannot write %s", path);
		if (fd >= 0)
			unlink(temporary);
	}
	fd_close(&fd);
	arena_free(ar);
	return rc;
}

int
fs_check_replaceable(struct arena *ar, const char *path, struct err *e)
{
	struct stat info;

	if (access(path_dirname(ar, path), W_OK) < 0)
		return err_sys(e, "cannot write in %s", path_dirname(ar, path));
	if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return err_set(e, "%s is not a regular file, and a rename would replace it", path);
	return 0;
}
