/* What states would download, so that a bundle can bring it along. */
#ifndef THINCTL_BUNDLE_OFFLINE_DOWNLOADS_H
#define THINCTL_BUNDLE_OFFLINE_DOWNLOADS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"

/*
 * A list with a dict for each download. It has `urls`, of which one is enough; `where`, for
 * messages; `hashes`, with the source_hash of each URL that has one; and `hash_name` and `env`, to
 * look such a hash up in a file.
 */
struct value *downloads_of(struct arena *, struct sls_host *, const struct lows *) NONNULL_RESULT;
/* What stands for a git repository among the URLs of downloads. */
char *downloads_of_repository(struct arena *, const char *url) NONNULL_RESULT;
/* The name of a URL's file in a folder of downloads. It holds no password or token. */
char *downloads_file_name(struct arena *, const char *url) NONNULL_RESULT;
/* The path of the first of `urls` that the folder has, or NULL. */
const char *downloads_find(struct arena *, const char *dir, const struct value *urls);
/* A list of URLs as text for a message, without their passwords. */
const char *downloads_shown(struct arena *, const struct value *urls) NONNULL_RESULT;

#endif
