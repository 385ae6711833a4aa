/* Files and descriptors. Errors name the path and keep errno in `sys`. */
#ifndef THINCTL_BASE_FS_H
#define THINCTL_BASE_FS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

#define FS_READ_MAX (256 * MIB)

/* A callback that receives a stream's bytes piece by piece. */
struct sink {
	int (*write)(void *context, struct str piece, struct err *);
	void *context;
};

struct sink sink_to_buf(struct buf *);
struct sink sink_to_fd(int *fd);
/* Call it before passing on bytes whose number is known. A buffer refuses too many at once. */
int sink_expect(struct sink, int64_t size, struct err *);

/* Writes everything. On failure only errno is set. */
int fd_write(int fd, struct str);
/* Writes everything to a reader that may stall, such as a pager. Calls pulse() while it waits. */
int fd_write_patiently(int fd, struct str, struct err *);
/* Closes `*fd` unless it is -1, and sets it to -1. */
void fd_close(int *fd);

/* Passes a file to `sink` in constant memory. */
int fs_stream(const char *path, struct sink, struct err *);
/* Reads a whole file, and adds a NUL after it. A file larger than FS_READ_MAX is an error. */
int fs_read(struct arena *, const char *path, struct str *contents, struct err *);
/* For a file that people edit: drops a byte order mark, and refuses what is not UTF-8. */
int fs_read_text(struct arena *, const char *path, struct str *contents, struct err *);
/* For optional system files: the contents without white space at the end, or NULL. */
const char *fs_read_optional(struct arena *, const char *path);
/* Reads up to `size` bytes into `room`, without blocking. Empty if the file cannot be read. */
struct str fs_read_start(const char *path, char *room, size_t size);
char *fs_read_link(struct arena *, const char *path, struct err *);

/* Makes a path absolute. A relative path starts in the working directory, and "~/" is $HOME. */
char *fs_absolute(struct arena *, const char *path) NONNULL_RESULT;
/* Resolves symbolic links if the path exists, and otherwise returns what fs_absolute() does. */
char *fs_real(struct arena *, const char *path) NONNULL_RESULT;

/*
 * Looks for a path, following symbolic links. Returns 1 and fills in `info` if the path exists, and
 * 0 if it certainly does not. An unsearchable directory or a dangling link on the way is an error.
 */
int fs_probe(const char *path, struct stat *info, struct err *);
/* Whether fs_probe() returns 0. Use it where other errors are reported when the path is opened. */
bool fs_is_missing(const char *path);
/* These follow symbolic links too, but return false for a path that cannot be examined. */
bool fs_exists(const char *path);
bool fs_is_dir(const char *path);
bool fs_is_file(const char *path);

/* The names in a directory, sorted, without "." and "..", ended by NULL. */
char **fs_list(struct arena *, const char *dir, struct err *);
/* The same for a directory that has just been opened. `path` is for the error. */
char **fs_list_open(struct arena *, int fd, const char *path, struct err *);
int fs_make_dirs(const char *path, mode_t mode, struct err *);
/*
 * Removes a file or tree that thinctl made, as walk_remove() does: it follows no link and enters no
 * mount. A path that does not exist is no error. For the user's files, see states/lib/remove.h.
 */
int fs_remove(const char *path, struct err *);

/* An unused hidden name in the directory of `path`. */
char *fs_name_beside(struct arena *, const char *path) NONNULL_RESULT;
/* Sets a tag that fs_name_beside() puts into names, to tell this run's files from another's. */
void fs_tag_names(const char *tag);
/* Whether fs_name_beside() could have made this name in a run with that tag. */
bool fs_name_has_tag(const char *name, const char *tag);
/* Replaces one of the master's own files by rename. States use states/lib/writer.h. */
int fs_replace(const char *path, struct str contents, mode_t mode, struct err *);
/* Fails ahead of time if fs_replace() could not write there, or would replace a link or a device.
 */
int fs_check_replaceable(struct arena *, const char *path, struct err *);

#endif
