/* Where a file's contents come from: the master, a path on the target, or memory. */
#ifndef THINCTL_STATES_FILE_SOURCE_H
#define THINCTL_STATES_FILE_SOURCE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/master.h"
#include "thin/state.h"

enum source_kind {
	SOURCE_MEMORY,
	SOURCE_MASTER,
	SOURCE_LOCAL,
};

struct source {
	enum source_kind kind;
	const char *url; /* as the state gives it; NULL for SOURCE_MEMORY */
	const char *digest; /* SHA-256 */
	int64_t size;
	int mode; /* ARG_NO_MODE if it has none */
	struct str bytes;
	const char *path;
	struct master_file remote;
};

struct source source_of_text(struct arena *, struct str);
/* Takes a URL or path, or the first of a list that exists. It is an error if none does. */
int source_find(struct state *, struct value *sources, struct source *);
/* Replaces the source by what the template in it gives. `variables` may be NULL. */
int source_render(struct state *, struct source *, const char *engine, struct value *variables);

int source_stream(struct state *, const struct source *, struct sink);
int source_read(struct state *, const struct source *, struct str *contents);

#endif
