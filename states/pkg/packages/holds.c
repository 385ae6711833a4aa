#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/holds.h"
#include "thin/state.h"

/* In the agent's memory: for each package, whether a dry run's states would hold it. */
#define FORETOLD_KEY "pkg.foretold holds"

struct value *
holds_current(struct pkg *p)
{
	const struct value *foretold =
	    p->dry ? dict_get(p->task->agent->memory, FORETOLD_KEY) : NULL;
	struct value *holds = p->manager->holds(p);

	for (size_t i = 0; holds != NULL && foretold != NULL && i < foretold->len; i++) {
		if (value_truthy(foretold->items[i]))
			dict_put(holds, foretold->keys[i], value_none());
		else
			dict_take(holds, foretold->keys[i]->str.ptr);
	}
	return holds;
}

struct value *
holds_find(
    struct pkg *p, const struct pkg_database *database, const struct value *holds, const char *name)
{
	const struct value *versions = dict_get(database->installed, name);

	for (size_t i = 0; i < holds->len; i++) {
		const char *pattern = holds->keys[i]->str.ptr;

		/* A lock of rpm's managers is for every architecture: "glibc" covers "glibc.i686".
		 */
		if (!str_glob(pattern, name) &&
		    !(p->manager->architecture_mark == '.' &&
			str_glob(str_printf(p->arena, "%s.i[3-6]86", pattern), name)))
			continue;
		if (!value_given(holds->items[i]) ||
		    version_newest(p->arena, pkg_rules(p), versions, holds->items[i]) != NULL)
			return holds->keys[i];
	}
	return NULL;
}

struct value *
holds_behind(struct pkg *p, const struct pkg_database *database)
{
	const struct value *holds = holds_current(p);
	struct value *held = dict_new(p->arena);

	if (holds == NULL)
		return NULL;
	for (size_t i = 0; holds->len > 0 && i < database->installed->len; i++) {
		const char *name = database->installed->keys[i]->str.ptr;

		if (holds_find(p, database, holds, name) != NULL)
			dict_set(held, name, value_none());
	}
	struct value *behind = pkg_candidates(p, held);

	for (size_t i = behind != NULL ? behind->len : 0; i-- > 0;)
		if (pkg_direction(p, database, behind->keys[i]->str.ptr, behind->items[i]) <= 0)
			container_remove_at(behind, i);
	return behind;
}

static int
check_settable(struct pkg *p)
{
	return p->manager->set_hold != NULL ? 0 : pkg_cannot(p, "holding or releasing a package");
}

static int
set_and_confirm(struct pkg *p, const char *name, const struct value *version, bool hold)
{
	if (check_settable(p) < 0 || p->manager->set_hold(p, name, version, hold) < 0)
		return -1;
	const struct value *holds = p->manager->holds(p);

	if (holds == NULL)
		return -1;
	/* A manager may store a glob as the names that match it. */
	if ((dict_get(holds, name) != NULL) != hold && !str_is_glob(name))
		return err_set(p->err, "%s succeeded, but %s is %s held", p->manager->program, name,
		    hold ? "not" : "still");
	return 0;
}

struct value *
holds_set(struct pkg *p, const char *name, const struct value *version, bool hold)
{
	const struct pkg_database *database = pkg_database(p);
	const struct value *holds = database != NULL ? p->manager->holds(p) : NULL;
	struct value *report = dict_new(p->arena);

	if (holds == NULL)
		return NULL;
	bool differs = (dict_get(holds, name) != NULL) != hold;
	const char *released = database->selections != NULL ? "install" : "";

	if (differs && set_and_confirm(p, name, hold ? version : dict_get(holds, name), hold) < 0)
		return NULL;
	dict_set_text(report, "name", name);
	dict_set(report, "changes",
	    !differs ? dict_new(p->arena) :
		       pkg_old_new(p->arena, value_text(p->arena, hold ? released : "hold"),
			   value_text(p->arena, hold ? "hold" : released)));
	dict_set_bool(report, "result", true);
	dict_set(report, "comment",
	    value_printf(p->arena, "Package %s is %s %s", name, differs ? "now" : "already",
		hold ? "held" : "released"));
	return report;
}

struct value *
holds_change(struct pkg *p, const char *name, const struct value *version, bool hold)
{
	if (check_settable(p) < 0)
		return NULL;
	if (!state_may_change(p->state, "%s %s", hold ? "hold" : "release", name)) {
		dict_set_bool(
		    dict_ensure(p->task->agent->memory, FORETOLD_KEY, VALUE_DICT), name, hold);
		return value_none();
	}
	struct value *report = holds_set(p, name, version, hold);

	if (report != NULL)
		state_done(p->state, "%s", dict_text(report, "comment"));
	return report;
}

/* Where a package's version has changed too, Salt puts the hold on a second line. */
static void
note_hold(struct state *st, const char *name, const struct value *hold)
{
	struct value *change = dict_ensure(st->changes, name, VALUE_DICT);

	for (size_t i = 0; i < hold->len; i++) {
		const struct value *version = dict_find(change, hold->keys[i]);

		dict_put(change, hold->keys[i],
		    !value_truthy(version) ? hold->items[i] :
					     value_printf(st->arena, "%s\n%s", version->str.ptr,
						 hold->items[i]->str.ptr));
	}
}

int
holds_settle(struct pkg *p, const struct value *names, const struct value *hold)
{
	if (!value_given(hold))
		return 0;
	const struct value *holds = holds_current(p);

	for (size_t i = 0; holds != NULL && i < names->len; i++) {
		const char *name = names->keys[i]->str.ptr;

		if ((dict_get(holds, name) != NULL) == value_truthy(hold))
			continue;
		const struct value *report = holds_change(p, name, NULL, value_truthy(hold));
		if (report == NULL)
			return -1;
		if (value_given(report))
			note_hold(p->state, name, dict_get(report, "changes"));
	}
	return holds != NULL ? 0 : -1;
}

static int
restore_one(
    struct pkg *p, const struct pkg_database *before, const char *name, const struct value *version)
{
	const struct pkg_database *after = pkg_database(p);

	if (after == NULL)
		return -1;
	if (dict_get(before->installed, name) != NULL && dict_get(after->installed, name) == NULL)
		return 0;
	/* A hold of one version moves with the package; one such as "< 2" stays as it was. */
	if (value_given(version) && strchr("<>!", *version->str.ptr) == NULL &&
	    dict_get(after->installed, name) != NULL)
		version =
		    version_newest(p->arena, pkg_rules(p), dict_get(after->installed, name), NULL);
	return p->manager->set_hold(p, name, version, true);
}

int
holds_restore(
    struct pkg *p, int rc, const struct pkg_database *before, const struct value *released)
{
	struct err first = *p->err;

	for (size_t i = 0; i < released->len; i++) {
		const char *name = released->keys[i]->str.ptr;

		if (restore_one(p, before, name, released->items[i]) == 0)
			continue;
		if (rc == 0)
			first = *p->err;
		err_append(&first, "\n%s is no longer held", name);
		rc = -1;
	}
	*p->err = first;
	return rc;
}
