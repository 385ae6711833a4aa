/* The thin: a reproducible tarball of the agent and a manifest, named by its SHA-256. */
#ifndef THINCTL_FLEET_SESSION_THIN_H
#define THINCTL_FLEET_SESSION_THIN_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

#define THIN_FORMAT_VERSION 1
/* In the tarball, the agent follows three headers and the manifest, which take a block each. */
#define THIN_AGENT_START (4 * 512)

struct thin {
	const char *arch; /* x86_64, aarch64, armhf, or whatever else uname calls this machine */
	const char *path; /* of the agent */
	const char *agent_digest;
	off_t agent_size;
	const char *cache_dir; /* NULL for none */
};

/* Those that were built or installed with this program, its own architecture's first. */
struct thins {
	struct thin *items;
	size_t len;
};

struct thin_tarball {
	const char *format; /* the program that decompresses it, zstd or gzip, or else tar */
	struct str bytes;
	const char *digest;
};

/*
 * An architecture by one of uname's names for it, and all of those names with spaces between them.
 */
const char *thin_arch_of(const char *machine) NONNULL_RESULT;
const char *thin_machines(const char *arch) NONNULL_RESULT;
const char *thin_own_arch(struct arena *) NONNULL_RESULT;
/* The path of thinctl-agent or thinctl-engine for an architecture. */
const char *thin_find_program(struct arena *, const char *name, const char *arch, struct err *);

int thins_open(struct arena *, const char *cache_dir, struct thins *, struct err *);
/* `system` is what "uname -sm" prints. */
const struct thin *thins_choose(const struct thins *, const char *system, struct err *);
/* The agents' digests, with spaces between them. */
const char *thins_digests(struct arena *, const struct thins *) NONNULL_RESULT;
/* The smallest tarball among the comma-separated `formats`: from the cache, or built and cached. */
int thin_tarball(
    struct arena *, const struct thin *, const char *formats, struct thin_tarball *, struct err *);
/* Empties the cache, and builds the usual tarball anew. */
int thins_rebuild(struct arena *, const struct thins *, struct err *);

#endif
