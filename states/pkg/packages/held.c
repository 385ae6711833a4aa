/* pkg.held and pkg.unheld. */

#include "base/err.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/tables.h"
#include "thin/state.h"

struct held_args {
	struct pkg_args pkg;
	bool others; /* it also releases the packages that are not listed */
};

static const struct arg_spec held_spec[] = {
	ARGS_FROM(struct held_args, pkg, pkg_args_spec),
	ARG_NAMED("replace", struct held_args, others, ARG_BOOL, "release all other packages"),
	{ 0 },
};

static const struct arg_spec unheld_spec[] = {
	ARGS_FROM(struct held_args, pkg, pkg_args_spec),
	ARG_NAMED("all", struct held_args, others, ARG_BOOL, "release every package"),
	{ 0 },
};

static int
change_hold(struct pkg *p, const struct value *name, const struct value *version, bool hold)
{
	struct value *report = holds_change(p, name->str.ptr, version, hold);

	if (value_given(report))
		dict_set(p->state->changes, name->str.ptr, report);
	return report != NULL ? 0 : -1;
}

static int
hold_package(struct pkg *p, const struct pkg_database *database, const struct value *holds,
    const struct value *name, const struct value *version)
{
	const struct value *current = dict_find(holds, name);

	/* In a dry run, an earlier state may yet install that version. */
	if (value_given(version) && !p->manager->holds_versions && !p->dry &&
	    version_newest(p->arena, pkg_rules(p), dict_find(database->installed, name), version) ==
		NULL)
		return err_set(p->err,
		    "%s can hold %s only at its installed version, which is not %s",
		    p->manager->program, name->str.ptr, version->str.ptr);
	if (current != NULL && (!p->manager->holds_versions || value_equal(current, version)))
		return 0;
	if (current != NULL && change_hold(p, name, NULL, false) < 0)
		return -1;
	return change_hold(p, name, version, true);
}

static int
settle(struct state *st, const struct held_args *a, bool hold)
{
	struct pkg p;
	const struct pkg_database *database = pkg_begin(st, &a->pkg.options, &p);

	if (database == NULL)
		return -1;
	const struct value *requested =
	    pkg_none_listed(&a->pkg) ? dict_new(st->arena) : pkg_requested(&p, database, &a->pkg);
	const struct value *holds = requested != NULL ? holds_current(&p) : NULL;
	if (holds == NULL)
		return -1;

	for (size_t i = 0; hold && i < requested->len; i++)
		if (hold_package(&p, database, holds, requested->keys[i], requested->items[i]) < 0)
			return -1;
	for (size_t i = 0; i < holds->len; i++) {
		const struct value *listed = dict_find(requested, holds->keys[i]);
		bool matches = listed != NULL &&
		    (!value_given(listed) || !value_given(holds->items[i]) ||
			value_equal(listed, holds->items[i]));
		bool release = hold ? a->others && listed == NULL : a->others || matches;

		if (release && change_hold(&p, holds->keys[i], NULL, false) < 0)
			return -1;
	}
	return st->comment.len > 0 ? 0 : state_ok(st, "The holds are already as asked");
}

static int
pkg_held(struct state *st, const void *args)
{
	return settle(st, args, true);
}

static int
pkg_unheld(struct state *st, const void *args)
{
	return settle(st, args, false);
}

const struct state_def pkg_hold_states[] = {
	DEFINE("pkg.held", "Packages that upgrades leave alone.", held_spec, struct held_args,
	    pkg_held),
	DEFINE(
	    "pkg.unheld", "Packages that are not held.", unheld_spec, struct held_args, pkg_unheld),
	{ .run = NULL },
};
