/*
 * The gate for a change to a path. Call one of these right before the change. It fails if the gate
 * is closed, or if the run is to be undoable and the undo journal cannot take what is there now.
 */
#ifndef THINCTL_STATES_LIB_UNDO_PATHS_H
#define THINCTL_STATES_LIB_UNDO_PATHS_H

#include "thin/agent.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"

/* A link at the very end of the path is what changes, and is not followed. */
int undo_paths_change(struct task *, const char *path, enum undo_extent);
/* The same for an open file, whose `path` may be a link that was followed. */
int undo_paths_change_metadata(struct task *, int fd, const char *path);
/* The path goes, with all below it. */
int undo_paths_remove(struct task *, const char *path);
/* After the rename, close the journal, and keep its records only if that has succeeded. */
int undo_paths_rename(struct task *, const char *from, const char *to, struct undo_journal *);

#endif
