/* `clean`: removes from a directory whatever nobody has asked for. */
#ifndef THINCTL_STATES_FILE_CLEAN_H
#define THINCTL_STATES_FILE_CLEAN_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "states/file/tree.h"
#include "thin/state.h"

struct clean {
	struct task *task;
	const char *top;
	const struct value *exclude_pat;
	struct value *kept; /* a set of paths, with all their parents */
	struct value *kept_whole; /* a set of directories */
	struct value *found; /* a list of what must go, or has gone */
	bool removing;
};

/* Starts out keeping what the file states that this one requires manage. */
int clean_start(struct state *, const char *top, const struct value *exclude_pat, struct clean *);
void clean_keep_tree(struct arena *, struct clean *, const char *top, const struct tree *);
/* Fills `found` anew, and with `removing` removes it. */
int clean_run(struct state *, struct clean *, bool removing);

#endif
