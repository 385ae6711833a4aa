/* The sources from which file.append, prepend and blockreplace take their text. */
#ifndef THINCTL_STATES_EDIT_TEXTS_H
#define THINCTL_STATES_EDIT_TEXTS_H

#include "data/args.h"
#include "data/value.h"
#include "thin/state.h"

struct texts_args {
	struct value *source;
	const char *source_hash;
	const char *template;
	struct value *sources;
	struct value *source_hashes;
	struct value *defaults;
	struct value *context;
};

extern const struct arg_spec texts_spec[];

/* A list with the rendered text of each source. None may be `path`, the file to edit. */
struct value *texts_read(struct state *, const struct texts_args *, const char *path);

#endif
