/*
 * Goes through directories by their descriptors, so that no link leads out of a tree, even one that
 * is swapped in meanwhile. A visitor descends by calling walk_children() itself.
 */
#ifndef THINCTL_STATES_LIB_REMOVE_H
#define THINCTL_STATES_LIB_REMOVE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "thin/agent.h"

/* Valid only during the visit. */
struct walk_entry {
	struct task *task;
	int dir; /* that holds it */
	const char *name;
	const char *path;
	const char *relative; /* to where the walk began; "" for that itself */
	int64_t depth; /* 0 there */
	struct stat info; /* of a link, not its target */
};

/* Returns -1 to end the walk. */
typedef int walk_visitor(const struct walk_entry *, void *context);

/* Visits one path, or with `follow` what it links to. */
int walk_path(struct task *, const char *path, bool follow, walk_visitor *, void *context);
/* Visits what is in a directory, in order. Anything else has no children. */
int walk_children(const struct walk_entry *, walk_visitor *, void *context);
/* Removes the entry and all below it. */
int walk_remove(const struct walk_entry *);
/* The same by path. What is not there is no error. */
int walk_remove_path(struct task *, const char *path);

#endif
