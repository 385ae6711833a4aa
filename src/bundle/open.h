/* Opens a bundle on its host: checks it, decrypts this host's part, and unpacks the tree. */
#ifndef THINCTL_BUNDLE_OPEN_H
#define THINCTL_BUNDLE_OPEN_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "bundle/format/keys.h"
#include "data/value.h"
#include "fleet/job/job.h"

/* What shim/bundle.sh tells the engine. */
struct bundle_launch {
	const char *file;
	const char *run_dir; /* private, with the engine in it; see thin/janitor/thin_dir.h */
	const char *engine_digest;
};

struct opened_bundle {
	const char *id; /* which of the bundle's hosts this is */
	const struct value *apply; /* a list of SLS names; empty for the top file */
	struct job job; /* has the settings, the grains, the agent, and what the bundle brings */
};

/* `options` are those of the bundle's command line. */
int bundle_open(struct arena *, const struct bundle_launch *, const struct value *options,
    passphrase_getter *, struct opened_bundle *, struct err *);

#endif
