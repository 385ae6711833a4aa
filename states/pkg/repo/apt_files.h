/* All of apt's sources as one list of lines, whichever of the two formats their files have. */
#ifndef THINCTL_STATES_PKG_REPO_APT_FILES_H
#define THINCTL_STATES_PKG_REPO_APT_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "states/lib/text_file.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/apt_stanza.h"
#include "states/pkg/repo/repo.h"

#define APT_SOURCES_FILE "/etc/apt/sources.list"

/* To edit one is to change `line` or `dropped`. Nothing is applied before apt_files_plan(). */
struct apt_entry {
	struct apt_line line;
	bool dropped;
	struct apt_stanza *stanza; /* the one that it is from, or NULL */
	struct apt_line was;
	struct text_file *file;
	size_t number;
};

/* There is an entry for every line of a list, and for what is between the stanzas of a file too. */
struct apt_files {
	struct text_file *files;
	size_t file_count;
	struct apt_entry *entries;
	size_t len;
	size_t capacity;
};

/* `further` is a file to read wherever it is, or NULL. */
int apt_files_read(struct pkg *, const char *further, struct apt_files *);
/* Makes the entries anew, so that further edits can follow an apt_files_plan(). */
void apt_files_scan(struct apt_files *);
/* Fails if apt would pass over that file for its name, or stumbles over its byte order mark. */
int apt_files_check_usable(struct pkg *, const struct apt_files *, const char *name);
/*
 * Applies the edits, and adds `added` unless that is NULL. It joins the stanza `beside` or, if that
 * is NULL, goes at the end of its file.
 */
int apt_files_plan(struct apt_files *, const struct apt_line *added,
    const struct apt_stanza *beside, struct repo_plan *);
/* Fails if apt can read its sources now, and could not after the plan's edits. */
int apt_files_check(struct pkg *, const struct repo_plan *);

#endif
