/*
 * An INI file as Salt's ini module sees it. Comments and lines that are not understood are kept;
 * options are written as "key = value", with a blank line above each section.
 */
#ifndef THINCTL_STATES_EDIT_INI_H
#define THINCTL_STATES_EDIT_INI_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "thin/agent.h"

struct ini_line {
	struct ini_line *next;
	const char *key; /* NULL for a line that is not an option */
	const char *text; /* an option's value, or else the whole line */
};

struct ini_section {
	struct ini_section *next;
	const char *name; /* NULL for the options above the first section */
	struct ini_line *lines;
};

struct ini {
	struct edit edit;
	const char *separator;
	struct ini_section top; /* the others follow it */
	bool changed;
};

/* A file that is missing counts as empty. */
int ini_open(struct task *, const char *path, const char *separator, struct ini *);
/* Does nothing unless something has changed. */
int ini_write(struct ini *);

/* NULL if there is no such section. */
struct ini_section *ini_find(struct ini *, const char *name);
/* The options of a section, which may be NULL, as a dict. */
struct value *ini_options(struct ini *, const struct ini_section *) NONNULL_RESULT;

/*
 * Sets options, and sections that are given as dicts of options. Returns what changed, in the same
 * shape, as {before: ..., after: ...}.
 */
struct value *ini_update(struct ini *, const struct value *wanted);
/* Each returns what was removed, or None. */
struct value *ini_remove_option(struct ini *, struct ini_section *, const char *key) NONNULL_RESULT;
struct value *ini_remove_section(struct ini *, const char *name) NONNULL_RESULT;
/* {before: ..., after: ...} */
struct value *ini_change(struct arena *, struct value *before, struct value *after) NONNULL_RESULT;

#endif
