/* The thin: a reproducible tarball of the agent and a manifest, named by its SHA-256. */
#ifndef THINCTL_BUNDLE_THIN_H
#define THINCTL_BUNDLE_THIN_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

#define THIN_FORMAT_VERSION 1

struct thin {
	const char *system; /* as "uname -sm" gives it */
	struct str agent;
	const char *agent_digest;
	const char *cache_dir; /* NULL for none */
};

struct thin_tarball {
	const char *format; /* the program that unpacks it: zstd, gzip or tar */
	struct str bytes;
	const char *digest;
};

/* Reads the agent that was built or installed with this program. */
int thin_open(struct arena *, const char *cache_dir, struct thin *, struct err *);
/* The smallest tarball among the comma-separated `formats`: from the cache, or built and cached. */
int thin_tarball(
    struct arena *, const struct thin *, const char *formats, struct thin_tarball *, struct err *);
/* Empties the cache, and builds the usual tarball anew. */
int thin_rebuild(struct arena *, const struct thin *, struct err *);

#endif
