/*
 * One paragraph of a .sources file. It stands for a line for each combination of its types,
 * addresses and suites, and is read and written as those lines.
 */
#ifndef THINCTL_STATES_PKG_REPO_APT_STANZA_H
#define THINCTL_STATES_PKG_REPO_APT_STANZA_H

#include <stdbool.h>
#include <stddef.h>

#include "states/lib/text_file.h"
#include "states/pkg/repo/apt_line.h"

#define APT_STANZA_SUFFIX ".sources"

/* It runs from its first field to the next empty line. A comment at its end is the lines' own. */
struct apt_stanza {
	struct text_file *file;
	size_t start;
	size_t end;
};

struct apt_lines {
	struct apt_line *items;
	size_t len;
	size_t capacity;
};

void apt_lines_add(struct arena *, struct apt_lines *, const struct apt_line *);

/* Moves on to the first stanza at or after the line `end`. False if there is none. */
bool apt_stanza_next(struct apt_stanza *);
/* There are none if a required field is missing. */
struct apt_lines apt_stanza_read(const struct apt_stanza *);
/*
 * Makes it stand for these lines, by changing only the words that differ. What one stanza cannot
 * say goes into copies of it, right below. Without any lines, it is removed.
 */
int apt_stanza_write(struct apt_stanza *, const struct apt_lines *);
/* Adds a stanza for one line at the end of a file. */
int apt_stanza_append(struct text_file *, const struct apt_line *);

#endif
