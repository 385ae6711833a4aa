/*
 * What the editors have in common. An editor opens the file and changes `file` in memory. The last
 * call then reports the diff, makes the backup and writes. A state and the execution function of
 * the same name differ only in that call.
 */
#ifndef THINCTL_STATES_EDIT_EDIT_H
#define THINCTL_STATES_EDIT_EDIT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/check_cmd.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/state.h"

#define EDIT_ENCODING_ROW(holder) \
	ARG(holder, encoding, ARG_TEXT, "the file's encoding, such as utf-16")
#define EDIT_ENCODING_ERRORS_ROW \
	ARG_WITHOUT_EFFECT( \
	    "encoding_errors", "an edit never drops or replaces what it cannot decode")

struct edit {
	struct arena *arena; /* the task's, as is `err` */
	struct err *err;
	struct text_file file;

	/* What an editor may set. */
	struct perms perms;
	bool makedirs;
	bool hide_diff;
	const char
	    *backup; /* the old file is kept under its path plus this suffix; NULL for none */
	bool backup_is_ours; /* the backup belongs to the agent's user, not to the file's owner */
	bool backs_up_to_cache; /* as `backup: minion` does */
	bool links_backup; /* if the file is named by a link, the backup gets a link as well */
	const struct check_cmd_args *check; /* only for a state; may be NULL */
};

/* A file that is missing is an error. `encoding` may be NULL. */
int edit_open(struct task *, const char *name, const char *encoding, struct edit *);
/* A file that is missing counts as empty, and is created in the end. */
int edit_open_or_start(struct task *, const char *name, const char *encoding, struct edit *);
/* Sets the error for a file that is missing, and returns -1. */
int edit_missing(struct task *, const char *name);
/* Takes a `backup` argument: a suffix, or something false. */
void edit_set_backup(struct edit *, const struct value *suffix);

int edit_write(struct edit *);
/* Ends a state: plans the diff, passes the gate and writes. */
int edit_finish_state(struct state *, struct edit *);
/* Ends a function. Returns the diff or, if that is hidden, whether the text differs. */
struct value *edit_finish_function(struct edit *, bool dry_run);

/* regex_search() in one line. "$" matches before "\r\n" too, as it does before "\n". */
int edit_search_line(const struct edit *, struct regex *, struct str line);
/*
 * Whether a name in `line` runs on across byte `offset`, so that a match which starts or ends there
 * is only part of it. "site1" runs on in "site10", "site1-old" and "site1.org", but not in
 * "site1:".
 */
bool edit_splits_name(struct str line, size_t offset);

#endif
