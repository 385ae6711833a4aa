/*
 * What a host may read. The master grants a file, or a directory with all below it, when it finds
 * its salt:// URL in what it sends. Contents are then fetched by digest.
 */
#ifndef THINCTL_SLS_FILES_GRANT_H
#define THINCTL_SLS_FILES_GRANT_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/files/roots_list.h"

struct grants {
	struct arena *arena;
	const struct roots *roots;
	struct value *urls; /* a set of "ENV|PATH" for salt:// URLs, and of whole download URLs */
	struct value *blobs; /* by digest: the file's path on the master, or the bytes themselves */
	struct value *descriptions; /* by file version and path: what grant_describe() said */
	struct value *settings; /* a set of globs; see sls/host/settings.h */
	bool serves_master; /* the question is that of the agent on the master, not the host's */
	bool serves_python; /* so a refusal says how Python comes by a file */
	bool sealed; /* the states have come from the host, so their URLs grant nothing */
};

struct grants *grants_new(struct arena *, const struct roots *) NONNULL_RESULT;
/*
 * Grants every URL in `v`, however deep, or with `first_only` just the first that exists. Unless
 * `known` is NULL, it gets "ENV|URL": what grant_describe() says, for each URL that was tried.
 */
void grant_urls(
    struct grants *, const struct value *v, const char *env, bool first_only, struct value *known);
bool grant_covers(struct grants *, struct arena *, const struct salt_url *);
void grant_setting(struct grants *, struct str glob);
bool grant_covers_setting(const struct grants *, const char *name);

/* An http, https or ftp URL is granted too, for a host that cannot download it. */
bool grant_covers_download(const struct grants *, const char *url);

/* None, or a dict of `kind` ("file" or "dir"), `mode`, and for a file `size` and `digest`. */
struct value *grant_describe(
    struct grants *, struct arena *, const char *url, const char *env, struct err *);
/*
 * The same for all below a directory, by path from there. A symbolic link has its `link` too. One
 * that leads nowhere has only that and an `error`, for a caller that needs its contents. By the
 * `version`, which is a file_version(), a host that sees the roots can recognize the file.
 */
struct value *grant_list(struct grants *, struct arena *, const char *url, const char *env,
    struct roots_limit, struct err *);
/* Makes a file of the master's own choosing fetchable, and describes it. */
struct value *grant_file(struct grants *, struct arena *, const char *file, struct err *);
/* Makes rendered text fetchable, and describes it. */
struct value *grant_text(struct grants *, struct arena *, struct str text) NONNULL_RESULT;
/* The member of `blobs`, or an error if it was not granted. */
const struct value *grant_blob(const struct grants *, const char *digest, struct err *);
int grant_stream(struct grants *, const char *digest, struct sink, struct err *);

#endif
