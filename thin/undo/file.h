/*
 * What the undo journal knows of a path. Its description tells a rollback what to put back, and
 * whether anybody else has been at the path since. Paths are absolute and have no link in them.
 */
#ifndef THINCTL_THIN_UNDO_FILE_H
#define THINCTL_THIN_UNDO_FILE_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "thin/undo/journal.h"

/* How much of a path a change affects. Journals hold these numbers. */
enum undo_extent {
	UNDO_METADATA, /* its owner, mode and attributes */
	UNDO_TIMES, /* and when it was modified */
	UNDO_ENTRY, /* it is made, replaced or removed */
	UNDO_IN_PLACE, /* a file is written into */
};

/* A path, held so that it cannot be swapped for another. */
struct undo_file {
	struct arena *arena;
	const char *name;
	int dir; /* -1 if that is missing too */
	int fd; /* O_PATH; -1 if nothing is there */
	const char *self; /* the descriptor's name in /proc */
	struct stat info;
};

/* Follows no link at all. A missing path is no error. Close it even if this fails. */
int undo_file_open(struct arena *, const char *path, struct undo_file *, struct err *);
/* Looks again, at another name in the same directory or at the same. */
int undo_file_look(struct undo_file *, const char *name, struct err *);
void undo_file_close(struct undo_file *);

/* None if nothing is there. */
struct value *undo_file_describe(const struct undo_file *, enum undo_extent) NONNULL_RESULT;
/* The extended attributes, by name. */
struct value *undo_file_attributes(const struct undo_file *) NONNULL_RESULT;
/* The attributes of chattr. With a `wanted` that is not negative, it sets them. -1 on failure. */
int undo_file_flags(const struct undo_file *, int wanted);

/* The record for a change that is about to be made. The old contents go into the journal. */
struct value *undo_file_save(struct undo_journal *, const char *path, enum undo_extent);

#endif
