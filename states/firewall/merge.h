/* Takes one change out of a listing of rules, and keeps what has been changed since. */
#ifndef THINCTL_STATES_FIREWALL_MERGE_H
#define THINCTL_STATES_FIREWALL_MERGE_H

#include "base/buf.h"

/*
 * The change led from `old` to `new`. Adds to `merged` the lines of `old`, without those that `now`
 * has lost and with those that it has gained. Lines are trimmed, and a listing may be NULL.
 */
void firewall_merge(struct buf *merged, const char *old, const char *new, const char *now);

#endif
