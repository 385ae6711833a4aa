/* Many host names in little room: web[01-16,18-30]. */
#ifndef THINCTL_CLI_OUTPUT_GROUPING_HOST_LIST_H
#define THINCTL_CLI_OUTPUT_GROUPING_HOST_LIST_H

#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* Orders names as people do: web9 comes before web10. */
int host_list_compare(struct str, struct str);
/* The list of `names`, in that order. */
struct value *host_list_sorted(struct arena *, const struct value *names) NONNULL_RESULT;
/*
 * Folds the list of `names` into one line that is safe to print. If that would take more than
 * `room` bytes, it ends with "and N more". At least one host is always named.
 */
const char *host_list_fold(struct arena *, const struct value *names, size_t room) NONNULL_RESULT;

#endif
