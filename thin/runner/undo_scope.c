/* Gives a state its place in the undo journal, and says in its result if it cannot be undone. */

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/state.h"
#include "thin/undoable.h"
#include "wire/options.h"

/*
 * The modules that make only changes that the journal can hold. A dry run makes none, so it has to
 * go by this. A real run sees what a state does. The hosts of a salt.* step have their own
 * journals.
 */
#define UNDOABLE_MODULES \
	"acl apache archive file firewalld grains host ini ipset iptables keyboard " \
	"nftables salt service ssh_auth ssh_known_hosts stateconf test webutil x509"

void
undo_scope_begin(struct state *st, const struct step *step, enum invocation invocation)
{
	if (st->test || !options_keep_undo(&st->task->agent->options))
		return;
	st->task->undo = ARENA_NEW(st->arena, struct undoable);
	*st->task->undo = (struct undoable){ .arena = st->arena,
		.key =
		    low_result_key(st->arena, step->low, st->number, invocation == INVOKE_LISTENER),
		.title = str_printf(st->arena, "%s (%s)", step->id, step->function),
		.is_hidden = low_hides_result(step->low) };
}

void
undo_scope_end(struct state *st, const struct step *step)
{
	const struct undoable *undo = st->task->undo;

	if (!options_keep_undo(&st->task->agent->options))
		return;
	bool is_foreign = step->def == &python_state;
	bool may_last = (st->changes->len > 0 || st->result == STATE_PENDING) &&
	    (is_foreign || !str_among(dict_text(step->low, "state"), UNDOABLE_MODULES));

	/* A change that the journal has not seen cannot be undone either. */
	if (undo != NULL && may_last && (is_foreign || !undo->has_records))
		undoable_note_lasting(st->task);
	if (undo != NULL ? undo->is_lasting : may_last)
		undoable_warn(st);
}
