/* What the ini states and functions share: the file, and changes in the shape that Salt reports. */
#ifndef THINCTL_STATES_EDIT_INI_FILE_H
#define THINCTL_STATES_EDIT_INI_FILE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/formats/ini.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

struct ini_syntax {
	const char *separator;
	const char *encoding;
	bool no_spaces;
};

/* The row of `separator`, and then that of `encoding`, for a struct ini_syntax. */
extern const struct arg_spec ini_separator_spec[];
extern const struct arg_spec ini_encoding_spec[];
/* The row of `encoding` and that of `no_spaces`, for whatever adds options. */
extern const struct arg_spec ini_writing_spec[];

struct ini_file {
	struct text_file file;
	struct ini *ini;
};

/* A file that is missing counts as empty. */
int ini_file_read(struct task *, const char *path, struct ini_syntax, struct ini_file *);
/* Puts the edits so far into `file`, and returns whether that differs from what was read. */
bool ini_file_differs(struct ini_file *);
/* Does nothing unless something has changed. */
int ini_file_write(struct ini_file *);

/*
 * Sets options, and sections that are given as dicts of options. Returns what changed, in the same
 * shape, as {before: ..., after: ...}.
 */
struct value *ini_file_update(struct ini_file *, const struct value *wanted);
/* {before: ..., after: ...} */
struct value *ini_change(struct arena *, struct value *before, struct value *after) NONNULL_RESULT;

#endif
