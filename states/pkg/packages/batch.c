/*
 * A state's note has what it `requested`, its `changes` and, only if the transaction has failed,
 * the packages of the `later` states. An empty note leaves the state to itself.
 */

#include "states/pkg/packages/batch.h"
#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/packages/shares.h"
#include "states/pkg/packages/transaction.h"
#include "thin/master.h"
#include "thin/runner/neighbours.h"
#include "thin/state.h"

#define VARYING_ARGUMENTS "name pkgs version hold refresh"
/* `aggregate` does not reach past a state that may bear on which packages come, and how. */
#define BARRIER_MODULES "pkg pkgrepo debconf system"

struct batch {
	struct pkg *p;
	size_t count;
	struct value *behind; /* as keys, the packages that pkg.latest has to install or upgrade */
	struct neighbour states[NEIGHBOURS_MAX];
	struct share shares[NEIGHBOURS_MAX];
};

static bool
is_plain(const struct pkg_options *o)
{
	return !o->reinstall && !o->downloadonly && !o->update_holds && !o->only_upgrade &&
	    o->debconf == NULL && !value_truthy(o->sysupgrade);
}

/* NULL if the state has to look at the repositories for itself. */
static struct value *
wanted_by(struct pkg *p, const struct pkg_database *database, const struct pkg_args *a)
{
	struct value *wanted =
	    pkg_none_listed(a) ? dict_new(p->arena) : pkg_requested(p, database, a);

	if (pkg_take_latest(p, wanted)->len > 0)
		return NULL;
	return pkg_wants_refresh(&a->options, true) && !pkg_wants_refresh(p->options, true) ?
	    NULL :
	    wanted;
}

/* For pkg.latest, which disregards conditions: finds the packages that have an upgrade. */
static int
mark_behind(struct batch *b, const struct pkg_database *database)
{
	struct pkg *p = b->p;
	struct value *names = dict_new(p->arena);

	for (size_t i = 0; i < b->count; i++)
		dict_extend(names, b->shares[i].wanted);
	const struct value *candidates = pkg_candidates(p, names);

	for (size_t i = 0; candidates != NULL && i < b->count; i++) {
		struct value *wanted = b->shares[i].wanted;

		for (size_t k = 0; k < wanted->len; k++) {
			const char *name = wanted->keys[k]->str.ptr;
			const struct value *candidate = dict_get(candidates, name);

			container_replace(wanted, k, value_none());
			if (candidate != NULL && pkg_direction(p, database, name, candidate) > 0)
				dict_set(b->behind, name, value_none());
		}
	}
	return candidates != NULL ? 0 : -1;
}

static void
find_states(struct batch *b, const struct pkg_database *database)
{
	struct state *st = b->p->state;
	size_t found = neighbours_find(st, VARYING_ARGUMENTS, BARRIER_MODULES, b->states);

	while (b->count < found &&
	    (b->shares[b->count].wanted = wanted_by(b->p, database, b->states[b->count].args)) !=
		NULL)
		b->count++;
	if (b->count > 1 && value_is_text(dict_get(st->low, "fun"), "latest") &&
	    mark_behind(b, database) < 0)
		b->count = 0;
}

static bool
has_any(const struct pkg_database *database, const struct value *packages)
{
	for (size_t i = 0; i < packages->len; i++)
		if (dict_find(database->installed, packages->keys[i]) != NULL)
			return true;
	return false;
}

/*
 * The new packages of later states that a failure has left half installed. They could make an
 * earlier state fail, as by owning one of its files, and their own states might never get that far.
 * A state that has got a part of its packages keeps the rest: it might not ask for them again, as
 * with one that was only recommended, and so would miss its failure.
 */
static const struct value *
find_premature(const struct batch *b, const struct pkg_database *before)
{
	const struct pkg_database *after = pkg_database(b->p);
	struct value *premature = dict_new(b->p->arena);

	for (size_t i = 1; after != NULL && i < b->count; i++) {
		const struct value *brings = b->shares[i].brings;

		if (has_any(before, brings) || has_any(after, brings))
			continue;
		for (size_t k = 0; k < brings->len; k++)
			if (dict_find(after->unfinished, brings->keys[k]) != NULL)
				dict_put(premature, brings->keys[k], value_none());
	}
	return premature;
}

/* Returns whether it has succeeded. */
static bool
transact(const struct batch *b, const struct pkg_database *before, struct value *requested)
{
	struct pkg p = *b->p;
	struct pkg_transaction what = { PKG_INSTALL, { requested, NULL }, NULL };

	for (size_t i = 1; i < b->count; i++)
		if (b->shares[i].brings->len > 0)
			neighbours_announce(p.state, &b->states[i]);
	/* To refresh and try again is left to each state. */
	p.refreshed = true;
	if (pkg_transact(&p, what, dict_new(p.arena)) == 0)
		return true;
	master_log(p.task, "warning",
	    str_printf(p.arena, "%zu states now install their packages one by one, since %s",
		b->count, p.err->text));
	if (p.manager->finish != NULL)
		p.manager->finish(&p, find_premature(b, before));
	return false;
}

/* Returns the first state's note. That state also reports whatever no simulation has foreseen. */
static const struct value *
hand_out(const struct batch *b, struct value *differences, bool failed)
{
	struct arena *ar = b->p->arena;
	struct value *later = dict_new(ar);

	for (size_t i = b->count - 1;; i--) {
		const struct share *share = &b->shares[i];
		struct value *note = dict_new(ar);
		struct value *changes = dict_ensure(note, "changes", VALUE_DICT);

		for (size_t k = 0; k < differences->len; k++)
			if (i == 0 ? dict_find(later, differences->keys[k]) == NULL :
				     dict_find(share->brings, differences->keys[k]) != NULL)
				dict_put(changes, differences->keys[k], differences->items[k]);
		dict_set(note, "requested", share->requested);
		if (failed)
			dict_set(note, "later", later);
		if (i == 0)
			return note;
		neighbours_leave_note(b->p->state, &b->states[i], note);
		dict_extend(later, share->brings);
	}
}

/* Returns the state's own note, or NULL if it is by itself. */
static const struct value *
lead(struct pkg *p, struct version_rules rules)
{
	const struct pkg_database *before = pkg_database(p);
	struct batch *b = ARENA_NEW(p->arena, struct batch);

	b->p = p;
	b->behind = dict_new(p->arena);
	if (before == NULL || value_truthy(before->unfinished) || !is_plain(p->options))
		return NULL;
	find_states(b, before);
	struct value *requested =
	    b->count > 1 ? shares_divide(p, rules, b->behind, b->shares, &b->count) : NULL;

	/* Otherwise each of them would go through the same simulations again. */
	for (size_t i = 1; requested == NULL && i < b->count; i++)
		neighbours_leave_note(p->state, &b->states[i], dict_new(p->arena));
	if (requested == NULL || neighbours_only_report(p->state))
		return NULL;
	bool failed = !transact(b, before, requested);
	const struct pkg_database *after = pkg_database(p);

	return after != NULL ?
	    hand_out(b, pkg_differences(p->arena, before->installed, after->installed), failed) :
	    NULL;
}

/*
 * Whether the state has what it requests. After a failure the manager must confirm that, unless it
 * is bound to fail on half-installed packages that all belong to later states.
 */
static bool
is_served(struct pkg *p, struct version_rules rules, const struct value *note,
    const struct value *requested)
{
	const struct value *later = dict_get(note, "later");
	const struct pkg_database *database = pkg_database(p);

	if (database == NULL || pkg_unmet(p, rules, requested, database->installed)->len > 0)
		return false;
	/* The version that pkg.latest is to replace meets its request too. */
	for (size_t i = 0; i < requested->len; i++)
		if (dict_find(p->state->changes, requested->keys[i]) == NULL)
			return false;
	if (later == NULL || !value_truthy(database->unfinished))
		return later == NULL || neighbours_only_report(p->state);
	for (size_t i = 0; i < database->unfinished->len; i++)
		if (dict_find(later, database->unfinished->keys[i]) == NULL)
			return false;
	return true;
}

struct value *
batch_missing(struct pkg *p, const struct value *note, struct value *missing)
{
	struct value *all = dict_new(p->arena);

	dict_extend(all, dict_get(note, "requested"));
	dict_extend(all, missing);
	return all;
}

int
batch_install(struct pkg *p, struct version_rules rules, const struct value *note,
    struct pkg_transaction what)
{
	struct value *changes = p->state->changes;
	bool leads = note == NULL;

	if (leads && what.request.files == NULL)
		note = lead(p, rules);
	if (!value_truthy(note))
		return pkg_transact(p, what, changes);
	dict_extend(changes, dict_get(note, "changes"));
	if (is_served(p, rules, note, what.request.requested))
		return 0;
	if (!leads && neighbours_only_report(p->state))
		return err_set(p->err, "the run was stopped before this state could be completed");
	if (pkg_transact(p, what, changes) == 0)
		return 0;
	struct err failure = *p->err;
	bool served = value_truthy(dict_get(note, "later")) &&
	    is_served(p, rules, note, what.request.requested);

	*p->err = failure;
	return served ? 0 : -1;
}
