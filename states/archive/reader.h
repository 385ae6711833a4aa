/* Reads the members of a tar or zip file one after the other, in constant memory. */
#ifndef THINCTL_STATES_ARCHIVE_READER_H
#define THINCTL_STATES_ARCHIVE_READER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/archive/recipe.h"
#include "thin/agent.h"

struct archive;
struct archive_entry;

struct reader {
	struct task *task;
	const struct recipe *recipe;
	const char *label; /* for errors */
	int fd;
	struct archive *archive;
	/* The current member. */
	struct archive_entry *entry;
	const char *name; /* as the archive has it; a directory's ends with a slash */
	const char *stripped;
	mode_t type; /* S_IFREG and the like */
};

/* Calls `visit` for each member that the recipe selects, until that returns -1. */
int reader_each(struct task *, const char *path, const char *label, const struct recipe *,
    int (*visit)(struct reader *, void *context), void *context);
/* Writes the current member's contents to `fd`, with its holes. With -1, it only checks them. */
int reader_copy(struct reader *, int fd);
/* A stripped name as a normalized relative path. One with ".." is an error. */
const char *reader_safe_path(struct task *, const char *name);

/* What an archive holds. The names are stripped, and a directory's ends with a slash. */
struct listing {
	struct value *dirs;
	struct value *files;
	struct value *links;
	struct value *members; /* a list in the order of the archive, without implied directories */
	struct value *linked; /* a list of what its hard links point to */
	bool encrypted;
};

int reader_list(
    struct task *, const char *path, const char *label, const struct recipe *, struct listing *);
/* What archive.list returns with `verbose`: the three sorted lists, and each one's top level. */
struct value *listing_describe(struct arena *, const struct listing *) NONNULL_RESULT;

#endif
