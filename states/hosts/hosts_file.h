/* The hosts file. The changes are made in memory, each with the layout that Salt gives it. */
#ifndef THINCTL_STATES_HOSTS_HOSTS_FILE_H
#define THINCTL_STATES_HOSTS_HOSTS_FILE_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

struct hosts {
	struct task *task;
	const char *path;
	struct value *lines;
	/* By address, {aliases, comment}; and under "comment-N", a list of one comment line. */
	struct value *table;
	bool changed;
};

int hosts_load(struct task *, struct hosts *);
/* Does nothing if nothing has changed. */
int hosts_save(const struct hosts *);

/* The address's names; an empty list if it has none. */
struct value *hosts_names(const struct hosts *, const char *address) NONNULL_RESULT;
/* Whether the address has every one of the space-separated `names`. */
bool hosts_has(const struct hosts *, const char *address, const char *names);

/* These two lay the whole file out anew, with one line for each address. */
int hosts_add(struct hosts *, const char *address, const char *names);
int hosts_set_comment(struct hosts *, const char *address, const char *comment);

/* These two touch only the address's lines. Without names it has none; `comment` may be NULL. */
int hosts_replace(struct hosts *, const char *address, const char *names, const char *comment);
void hosts_remove(struct hosts *, const char *address, const char *name);

#endif
