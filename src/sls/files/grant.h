/*
 * What a target may read. The master grants a file, or a directory with all below it, when it finds
 * its salt:// URL in what it sends. Contents are then fetched by digest.
 */
#ifndef THINCTL_SLS_FILES_GRANT_H
#define THINCTL_SLS_FILES_GRANT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"

/*
 * Grants every URL in `v`, however deep, or with `first_only` just the first that exists. Unless
 * `known` is NULL, it gets "ENV|URL": what grant_describe() says, for each URL that was tried.
 */
void grant_urls(struct sls_host *, const struct value *v, const char *env, bool first_only,
    struct value *known);
bool grant_covers(struct sls_host *, struct arena *, const struct salt_url *);

/* An http, https or ftp URL is granted too, for a target that cannot download it. */
bool grant_covers_download(const struct sls_host *, const char *url);

/* None, or a dict of `kind` ("file" or "dir"), `mode`, and for a file `size` and `digest`. */
struct value *grant_describe(
    struct sls_host *, struct arena *, const char *url, const char *env, struct err *);
/* The same for all below a directory, by path from there. A symbolic link has its `link` too. */
struct value *grant_list(
    struct sls_host *, struct arena *, const char *url, const char *env, struct err *);
/* Makes a file of the master's own choosing fetchable, and describes it. */
struct value *grant_place(struct sls_host *, const char *place, struct err *);
/* Makes rendered text fetchable, and describes it. */
struct value *grant_text(struct sls_host *, struct arena *, struct str text) NONNULL_RESULT;
int grant_stream(struct sls_host *, const char *digest, struct sink, struct err *);

#endif
