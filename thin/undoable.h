/*
 * How a state's changes get into the undo journal, for --guard and --rollback. Whatever passes
 * gate_check() counts as a change that cannot be undone. So code that can undo its change records
 * it here first, and then makes it with a task from undoable_cover(). For paths there is
 * states/lib/undo_paths.h. Without those options a task has no `undo`, and all this does nothing.
 */
#ifndef THINCTL_THIN_UNDOABLE_H
#define THINCTL_THIN_UNDOABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"

/* The running state's. */
struct undoable {
	struct arena *arena;
	const char *key; /* of its result */
	const char *title; /* such as "restart-all (cmd.run)" */
	bool is_hidden; /* it has no_log */
	bool has_records;
	bool is_lasting; /* it has done something that cannot be undone */
	/* The path that was changed last, until the journal is told what became of it. */
	const char *open_path;
	enum undo_extent open_extent;
	int64_t open_number;
};

/* Stands among a command's words for what ends a simple command. */
#define UNDO_END_OF_COMMAND ";"

/* A kind of change other than to a path. An int is 1, 0 if nothing was due, or -1. */
struct undo_kind {
	const char *name;
	/* Newest first, in one order with the paths. It may be repeated after an interruption. */
	int (*undo)(struct task *, const struct value *record);
	/* After all of that, once for each label, with the list of its records, oldest first. */
	int (*finish)(struct task *, const struct value *records);
	/* Before a command, records what its `words` suggest that it changes, and lists those. */
	void (*expect)(struct task *, const struct value *words, struct value *records);
	/* After it, what one of those has led to, or NULL if nothing has changed. */
	struct value *(*outcome)(struct task *, const struct value *record);
};

/* The families define these. */
extern const struct undo_kind undo_firewall;
extern const struct undo_kind undo_service;
/* All of them, in the order in which they finish, and NULL. */
extern const struct undo_kind *const undo_kinds[];

/* NULL for the record of a path, or of what cannot be undone. */
const struct undo_kind *undo_kind_of(const struct value *record);

/* Opens the journal. Close it even if this fails. */
int undoable_open(const struct task *, struct undo_journal *);
/* Adds a record to the open journal, and sets and returns its `number`. `label` is for people. */
int64_t undoable_add(
    const struct task *, struct undo_journal *, const char *label, struct value *record);
/* Opens, adds, syncs and closes. `kind` is NULL for a change that cannot be undone. */
int64_t undoable_record(
    const struct task *, const struct undo_kind *kind, const char *label, struct value *record);
/* Adds to a record, as `new`, what the change has led to. */
void undoable_seal(const struct task *, int64_t number, struct value *description);
/* Does that for the path that was changed last. */
void undoable_seal_path(const struct task *);

/* A copy of the task, for making a change that has been recorded. */
struct task undoable_cover(const struct task *);
/* Notes that the state does something that cannot be undone, unless the task is covered. */
void undoable_note_lasting(const struct task *);
/* Says so in the state's result, if the run has one of those options. Also for a dry run. */
void undoable_warn(struct state *);

#endif
