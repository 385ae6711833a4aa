/*
 * A thin directory. It may hold other people's files, so everything of thinctl's has a name that
 * starts with "thinctl-". shim/shim.sh uses the same names. Each session has a run directory in it,
 * which keeps another's wipe from taking the path away.
 */
#ifndef THINCTL_THIN_JANITOR_THIN_DIR_H
#define THINCTL_THIN_JANITOR_THIN_DIR_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"

#define THIN_DIR_JOURNAL "journal"

/* What a run directory's name says: thinctl-run-PID-TAG-WIPE. */
struct run_name {
	int shim;
	const char *tag;
	bool wipe;
};

bool run_name_parse(struct arena *, const char *name, struct run_name *);
const char *run_name_text(struct arena *, struct run_name);

/* Keeps the thin that a session unpacked, in place of any other. */
void thin_dir_publish(struct arena *, const char *run_dir, const char *digest);
/*
 * Removes a run directory, with `wipe` the thins beside it, and the thin directory if that leaves
 * it empty. One that the user has `chosen` goes only as far as the shim made it.
 */
int thin_dir_leave(struct arena *, const char *run_dir, bool wipe, bool chosen, struct err *);

#endif
