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
	/* The path whose change is the latest, until the journal has been told what became of it.
	 */
	const char *open_path;
	enum undo_extent open_extent;
	int64_t open_number;
};

/* A kind of change other than to a path. Each function returns 1, 0 if nothing was due, or -1. */
struct undo_kind {
	const char *name;
	/* Newest first, in one order with the paths. It may be repeated after an interruption. */
	int (*undo)(struct task *, const struct value *record);
	/* After all of that, once for each label, with the list of its records, oldest first. */
	int (*finish)(struct task *, const struct value *records);
};

/* The families define these, and they finish in this order. */
extern const struct undo_kind undo_firewall;
extern const struct undo_kind undo_service;

/* Opens the journal. Close it even if this fails. */
int undoable_open(const struct task *, struct undo_journal *);
/* Adds a record to the open journal. `label` names the thing for people. Returns its number. */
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
