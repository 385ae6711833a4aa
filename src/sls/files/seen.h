/*
 * What was found in the roots, for a stretch of work during which thinctl changes none of their
 * files. The templates of a tree import the same few files again and again.
 *
 * Each function takes NULL for a record that keeps nothing. An error is never kept.
 */
#ifndef THINCTL_SLS_FILES_SEEN_H
#define THINCTL_SLS_FILES_SEEN_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

struct seen;

struct seen *seen_new(void) NONNULL_RESULT;
void seen_free(struct seen *);

/* As fs_probe(). */
int seen_probe(struct seen *, const char *file, struct stat *, struct err *);
/* As file_version(). What seen_read() gives is never older than this version. */
const char *seen_version(struct seen *, struct arena *, const char *file) NONNULL_RESULT;
/* As roots_read(). */
int seen_read(struct seen *, struct arena *, const char *file, struct str *contents, struct err *);

#endif
