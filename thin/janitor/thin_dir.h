/*
 * The thin directory on a host. It may hold other people's files, so thinctl removes only names of
 * exactly its own two forms: thinctl-thin-SHA256 for a cached thin, and thinctl-run-PID-TAG-WIPE
 * for a session's run directory. shim/shim.sh uses the same names. As long as a session has its run
 * directory there, the wipe of another session cannot remove the thin directory.
 */
#ifndef THINCTL_THIN_JANITOR_THIN_DIR_H
#define THINCTL_THIN_JANITOR_THIN_DIR_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"

#define THIN_DIR_JOURNAL "journal"

/* What a run directory's name says: thinctl-run-PID-TAG-WIPE. */
struct run_name {
	int shim; /* its process ID */
	const char *tag;
	bool wipe;
};

bool run_name_parse(struct arena *, const char *name, struct run_name *);
/* The same for a name that was found in a directory: its tag must be too long to be chance. */
bool run_name_is_ours(struct arena *, const char *name, struct run_name *);
const char *run_name_text(struct arena *, struct run_name);

/* Keeps the thin that a session unpacked, in place of any other. */
void thin_dir_publish(struct arena *, const char *run_dir, const char *digest);
/*
 * Removes a run directory, with `wipe` the thins beside it, and the thin directory if that leaves
 * it empty. Of a thin_dir that the user has `chosen`, only the directories that the shim made go.
 */
int thin_dir_leave(struct arena *, const char *run_dir, bool wipe, bool chosen, struct err *);

#endif
