/* What states would download, so that a bundle can bring it along. */
#ifndef THINCTL_SLS_PLAN_DOWNLOADS_H
#define THINCTL_SLS_PLAN_DOWNLOADS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * A list with a dict for each download: `urls`, of which one is enough; `where`; `hashes`, with the
 * source_hash of each URL that has one; and for those `hash_name` and `env`.
 */
struct value *downloads_of(struct arena *, struct sls_host *, const struct lows *) NONNULL_RESULT;
/* The name of a URL's file in a folder of them. It holds no password or token. */
char *downloads_file_name(struct arena *, const char *url) NONNULL_RESULT;
/* The path of the first of `urls` that the folder has, or NULL. */
const char *downloads_find(struct arena *, const char *dir, const struct value *urls);
/* For messages, without passwords. */
const char *downloads_shown(struct arena *, const struct value *urls) NONNULL_RESULT;
/* Downloads on the master. */
int downloads_get(struct arena *, const char *url, bool verify, struct sink, struct err *);

#endif
