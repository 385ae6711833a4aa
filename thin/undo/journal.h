/*
 * The undo journal in a run directory: a record for each change, written before that is made, and
 * the old contents of files. docs/protocol.md has the format. Only one process has it open at a
 * time, so parallel states take turns, and so do two attempts at a rollback.
 */
#ifndef THINCTL_THIN_UNDO_JOURNAL_H
#define THINCTL_THIN_UNDO_JOURNAL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

struct undo_journal {
	struct arena *arena;
	struct err *err;
	const char *run_dir;
	int records;
	int contents;
	off_t records_start; /* how long each file was when it was opened */
	off_t contents_start;
	bool same_boot; /* set by undo_journal_read() */
	/* Set by it too. If they are put in beforehand, and the ID is right, it goes on from there.
	 */
	const char *id;
	off_t read_up_to;
};

#define UNDO_JOURNAL_CLOSED ((struct undo_journal){ .records = -1, .contents = -1 })

bool undo_journal_exists(struct arena *, const char *run_dir);
/* Makes the journal if there is none, and waits for its turn. Close it even if this fails. */
int undo_journal_open(struct arena *, const char *run_dir, struct undo_journal *, struct err *);
/* Unless it is to `keep` them, takes back the records and contents that were added. */
void undo_journal_close(struct undo_journal *, bool keep);

/* Returns the record's number, or -1. */
int64_t undo_journal_add(struct undo_journal *, const struct value *record);
/* Gives an earlier record one more member. */
int undo_journal_amend(struct undo_journal *, int64_t number, const char *key, struct value *);
int undo_journal_sync(struct undo_journal *);

/*
 * The list of records, oldest first, with their amendments and their `number`. It lacks those that
 * are `dropped`, and half a record at the end: their changes were never made. A version that this
 * agent does not know is an error.
 */
struct value *undo_journal_read(struct undo_journal *);
/* Makes the changes final: syncs them, and then removes the records. */
int undo_journal_commit(struct arena *, const char *run_dir, struct err *);

#endif
