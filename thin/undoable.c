#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"
#include "thin/undoable.h"
#include "wire/options.h"

#define WARNING "A rollback cannot undo this"

const struct undo_kind *const undo_kinds[] = { &undo_firewall, &undo_service, NULL };

const struct undo_kind *
undo_kind_of(const struct value *record)
{
	const struct undo_kind *const *kind = undo_kinds;

	while (*kind != NULL && !value_is_text(dict_get(record, "kind"), (*kind)->name))
		kind++;
	return *kind;
}

int
undoable_open(const struct task *t, struct undo_journal *j)
{
	undoable_seal_path(t);
	return undo_journal_open(t->arena, t->agent->run_dir, j, t->err);
}

int64_t
undoable_add(const struct task *t, struct undo_journal *j, const char *label, struct value *record)
{
	dict_set_text(record, "state", t->undo->key);
	dict_set_text(record, "label", label);
	if (t->undo->is_hidden)
		dict_set_text(record, "shown_as", t->undo->title);
	t->undo->has_records = true;
	int64_t number = undo_journal_add(j, record);

	dict_set_int(record, "number", number);
	return number;
}

int64_t
undoable_record(
    const struct task *t, const struct undo_kind *kind, const char *label, struct value *record)
{
	struct undo_journal j;

	if (kind != NULL)
		dict_set_text(record, "kind", kind->name);
	else
		dict_set_bool(record, "lasting", true);
	int64_t number = undoable_open(t, &j) < 0 ? -1 : undoable_add(t, &j, label, record);

	if (number >= 0 && undo_journal_sync(&j) < 0)
		number = -1;
	undo_journal_close(&j, number >= 0);
	return number;
}

/* If this fails, a rollback takes whatever it finds for the run's work. */
void
undoable_seal(const struct task *t, int64_t number, struct value *description)
{
	struct undo_journal j;
	struct err ignored;

	if (undo_journal_open(t->arena, t->agent->run_dir, &j, &ignored) == 0 &&
	    undo_journal_amend(&j, number, "new", description) == 0)
		undo_journal_sync(&j);
	undo_journal_close(&j, true);
}

void
undoable_seal_path(const struct task *t)
{
	struct undo_file f;
	struct err ignored;

	if (t->undo == NULL || t->undo->open_path == NULL)
		return;
	if (undo_file_open(t->arena, t->undo->open_path, &f, &ignored) == 0)
		undoable_seal(
		    t, t->undo->open_number, undo_file_describe(&f, t->undo->open_extent));
	undo_file_close(&f);
	t->undo->open_path = NULL;
}

struct task
undoable_cover(const struct task *t)
{
	struct task covered = *t;

	covered.is_covered = true;
	return covered;
}

/* A full disk must not stop the command that might free it. */
void
undoable_note_lasting(const struct task *t)
{
	struct task quiet = *t;
	struct err ignored;

	if (t->undo == NULL || t->is_covered)
		return;
	undoable_seal_path(t);
	if (t->undo->is_lasting)
		return;
	quiet.err = &ignored;
	t->undo->is_lasting = true;
	undoable_record(&quiet, NULL, t->undo->title, dict_new(t->arena));
}

void
undoable_warn(struct state *st)
{
	if (options_keep_undo(&st->task->agent->options) && !list_has_text(st->warnings, WARNING))
		state_warn(st, WARNING);
}
