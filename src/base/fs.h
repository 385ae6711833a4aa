/* Files and descriptors. Errors name the path and keep errno in `sys`. */
#ifndef THINCTL_BASE_FS_H
#define THINCTL_BASE_FS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

#define FS_READ_MAX (256 * MIB)

/* Takes a stream's bytes piece by piece. */
struct sink {
	int (*write)(void *context, struct str piece, struct err *);
	void *context;
};

struct sink sink_to_buf(struct buf *);

/* Writes everything. On failure only errno is set. */
int fd_write(int fd, struct str);
/* Closes `*fd` unless it is -1, and sets it to -1. */
void fd_close(int *fd);

/* Passes a file to `sink` in constant memory. */
int fs_stream(const char *path, struct sink, struct err *);
/* The contents are terminated. A file above FS_READ_MAX is an error. */
int fs_read(struct arena *, const char *path, struct str *contents, struct err *);
/* For optional system files: the contents without white space at the end, or NULL. */
const char *fs_read_optional(struct arena *, const char *path);
char *fs_read_link(struct arena *, const char *path, struct err *);

/* These follow symbolic links. */
bool fs_exists(const char *path);
bool fs_is_dir(const char *path);
bool fs_is_file(const char *path);

/* The names in a directory, sorted, without "." and "..", ended by NULL. */
char **fs_list(struct arena *, const char *dir, struct err *);
int fs_make_dirs(const char *path, mode_t mode, struct err *);
/* Removes a file or a whole tree and follows no link. What is not there is no error. */
int fs_remove(const char *path, struct err *);

/* An unused hidden name in the directory of `path`. */
char *fs_name_beside(struct arena *, const char *path) NONNULL_RESULT;
/* Replaces a file of the master's own by rename. States use states/file/writer.h. */
int fs_replace(const char *path, struct str contents, mode_t mode, struct err *);

#endif
