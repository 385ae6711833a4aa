/* The argument `clean`: it removes from a directory whatever no state has asked for. */
#ifndef THINCTL_STATES_FILE_CLEAN_H
#define THINCTL_STATES_FILE_CLEAN_H

#include "data/value.h"
#include "thin/state.h"

/*
 * Returns the files and trees in `top` that must go, and removes nothing. These stay: what matches
 * `exclude_pat`, the paths in the list `own`, what the states manage that this one requires, and
 * the directories that lead to any of them.
 */
struct value *clean_find(
    struct state *, const char *top, const struct value *exclude_pat, const struct value *own);

#endif
