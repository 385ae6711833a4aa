/*
 * The one path of every edit in place: read the file, build its new text in memory, compare the
 * two, and replace the file in one step. A state and the execution function of the same name share
 * all but the last call.
 */
#ifndef THINCTL_STATES_EDIT_EDIT_H
#define THINCTL_STATES_EDIT_EDIT_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "states/lib/perms.h"
#include "thin/agent.h"
#include "thin/state.h"

struct edit {
	struct task *task;
	struct arena *arena; /* the task's, as is `err` */
	struct err *err;
	const char *name; /* as it was given */
	const char *path; /* with symbolic links resolved */
	bool exists;
	struct stat info;
	struct str old;
	struct buf new;

	/* What an editor may set. */
	struct perms perms;
	bool makedirs;
	bool hide_diff;
	const char *backup; /* the old text is kept under `path` with this suffix; NULL for none */
	bool backup_is_ours; /* it belongs to the agent's user, not to the file's owner */
};

/* A file that is missing is an error. */
int edit_open(struct task *, const char *name, struct edit *);
/* A file that is missing counts as empty, and is created in the end. */
int edit_open_or_start(struct task *, const char *name, struct edit *);
int edit_refuse_binary(const struct edit *);
/* Takes a `backup` argument: a suffix, or something false. */
void edit_set_backup(struct edit *, const struct value *suffix);

bool edit_differs(const struct edit *);
int edit_write(struct edit *);
/* Ends a state: plans the diff, passes the gate and writes. */
int edit_finish_state(struct state *, struct edit *);
/* Ends a function. Returns the diff or, if that is hidden, whether the text differs. */
struct value *edit_finish_function(struct edit *, bool dry_run);

/* Takes the next line off `*rest`, with its end. */
bool edit_next_line(struct str *rest, struct str *line);
/* The "\r\n", "\n" or "" that ends a line, and the line without it. */
const char *edit_line_end(struct str line) NONNULL_RESULT;
struct str edit_chomp(struct str line);
/* The end of the first line, or "\n". */
const char *edit_newline_of(struct str text) NONNULL_RESULT;
/* Ends the last line of `text`, if that is open. */
void edit_close_line(struct buf *text, const char *newline);
/* Without any leading bytes of `set`. */
struct str edit_strip_left(struct str, const char *set);

#endif
