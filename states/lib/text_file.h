/*
 * A text file that a state edits. It is read whole, changed in memory and replaced in one step:
 *
 *	if (text_file_open(t, "/etc/hosts", NULL, &f) < 0)
 *		return -1;
 *	for (size_t i = 0; i < text_file_count(&f); i++)
 *		if (is_ours(text_file_line(&f, i)) && text_file_replace(&f, i, wanted) < 0)
 *			return -1;
 *	if (!text_file_differs(&f))
 *		return state_ok(...);
 *	... pass the gate, then text_file_write(&f, PERMS_ANY)
 *
 * Every byte that is not edited stays: a byte order mark, each line's own ending, a missing last
 * newline, and bytes that are not UTF-8. Symbolic links are followed by the rule in paths.h.
 */
#ifndef THINCTL_STATES_LIB_TEXT_FILE_H
#define THINCTL_STATES_LIB_TEXT_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/line.h"
#include "base/macros.h"
#include "base/str.h"
#include "states/lib/perms.h"
#include "thin/agent.h"

struct text_draft;

struct text_file {
	struct task *task;
	const char *name; /* as it was given, for messages */
	const char *path; /* with symbolic links resolved */
	bool exists;
	struct stat info; /* if it exists */
	struct str bytes; /* as they were read */
	struct str old; /* the same as text: decoded, terminated, and without a byte order mark */
	const char *newline; /* what new lines end with: the end of the first line, or "\n" */

	struct str mark; /* the byte order mark, or nothing */
	const char *encoding; /* of what follows the mark; NULL for UTF-8 */
	struct text_draft *draft; /* the text with the edits so far */
};

/*
 * Reads a file. One that is missing counts as empty, with `exists` false. It is an error if the
 * file cannot be read, is no regular file or is larger than FS_READ_MAX. So is a file that is
 * binary, UTF-16 or UTF-32, unless `encoding` says which; that may be NULL. So is one whose lines
 * all end in a carriage return alone.
 */
int text_file_read(struct task *, const char *name, const char *encoding, struct text_file *);
/* The same for the file that a state is about: it also calls state_note_managed(). */
int text_file_open(struct task *, const char *name, const char *encoding, struct text_file *);
/* Makes a file that exists only in memory, for text such as the output of `crontab -l`. */
struct text_file text_file_of(struct task *, const char *name, struct str text);

/* The whole text with the edits so far, terminated. */
struct str text_file_text(const struct text_file *);
void text_file_set(struct text_file *, struct str text);

/*
 * For an edit that is only about lines that hold one of the space-separated `words`, in any letter
 * case. From now on a run of other lines may count as a single blank line, which must be left
 * alone. That is several times quicker, which matters when many states share a long file.
 */
void text_file_focus(struct text_file *, struct str words);

/* Lines are numbered from 0. They are given and taken without their ends, and not terminated. */
size_t text_file_count(const struct text_file *);
struct str text_file_line(const struct text_file *, size_t number);
/*
 * These three fail if `line` holds a newline, a carriage return or a NUL. A replaced line keeps its
 * end. A line that is added always has one, and gives one to a last line before it that had none.
 */
int text_file_replace(struct text_file *, size_t number, struct str line);
int text_file_insert(struct text_file *, size_t number, struct str line);
int text_file_append(struct text_file *, struct str line);
void text_file_remove(struct text_file *, size_t number);

/* Whether the edits changed the text. */
bool text_file_differs(const struct text_file *);
/* The bytes that would be written. Fails if the file's encoding lacks a character. */
int text_file_encode(const struct text_file *, struct str *bytes);
/*
 * Replaces the file if its text differs. What `perms` leaves open stays as the old file has it.
 * The directory must exist. Read the file again before editing it further.
 */
int text_file_write(const struct text_file *, struct perms);

#endif
