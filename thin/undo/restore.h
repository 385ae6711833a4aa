/* Puts a path back as a record of the undo journal describes it. */
#ifndef THINCTL_THIN_UNDO_RESTORE_H
#define THINCTL_THIN_UNDO_RESTORE_H

#include "data/value.h"
#include "thin/undo/journal.h"

/*
 * Returns 1, or 0 if the path is as it was. If it is not as the run left it, it stays, and that is
 * an error. A call that was interrupted can be repeated. Errors do not name the path.
 */
int undo_restore(struct undo_journal *, const struct value *record);

#endif
