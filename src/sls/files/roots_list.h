/* Listings for callers that would otherwise examine the same files again. */
#ifndef THINCTL_SLS_FILES_ROOTS_LIST_H
#define THINCTL_SLS_FILES_ROOTS_LIST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "sls/files/roots.h"

struct roots_entry {
	const char *file;
	bool is_plain; /* it is no link, and `info` is about it */
	struct stat info;
};

struct roots_limit {
	int64_t entries;
	int64_t bytes;
};

#define ROOTS_NO_LIMIT ((struct roots_limit){ INT64_MAX, INT64_MAX })

/*
 * As roots_list(), but each item is an object whose `self` is a `struct roots_entry`. It fails as
 * soon as it meets more than the limit.
 */
struct value *roots_list_entries(struct arena *, const struct roots *, const char *env,
    const char *dir, struct roots_limit, struct err *);
/* As roots_match_sls(). Unless it is NULL, the dict `listings` keeps the folders that were read. */
struct value *roots_match_sls_again(struct arena *, const struct roots *, const char *env,
    const char *pattern, struct value *listings, struct err *);

#endif
