#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/debconf/debconf.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/targets.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/transaction.h"

/* Ends a transaction that gave `rc`. The first error is the one to report. */
static int
note_changes(struct pkg *p, int rc, const struct pkg_database *before, struct value *changes)
{
	struct err first = *p->err;
	const struct pkg_database *after = pkg_database(p);

	if (after != NULL)
		dict_extend(
		    changes, pkg_differences(p->arena, before->installed, after->installed));
	if (rc < 0)
		*p->err = first;
	return after != NULL ? rc : -1;
}

struct value *
pkg_holds(struct pkg *p)
{
	if (p->manager->holds != NULL)
		return p->manager->holds(p);
	pkg_cannot(p, "holding packages");
	return NULL;
}

struct value *
pkg_set_hold(struct pkg *p, const char *name, const struct value *version, bool hold)
{
	const struct pkg_database *database = pkg_database(p);
	const struct value *holds = database != NULL ? pkg_holds(p) : NULL;
	struct value *report = dict_new(p->arena);

	if (holds == NULL)
		return NULL;
	bool differs = (dict_get(holds, name) != NULL) != hold;
	const char *released = database->selections != NULL ? "install" : "";

	if (differs &&
	    p->manager->set_hold(p, name, hold ? version : dict_get(holds, name), hold) < 0)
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

/* Releases the held targets, and notes each in `released`. */
static int
release_holds(struct pkg *p, const struct value *targets, struct value *released)
{
	const struct pkg_manager *m = p->manager;

	if (m->holds == NULL || !(m->overrides_holds || p->options->update_holds))
		return 0;
	const struct value *holds = m->holds(p);
	for (size_t i = 0; holds != NULL && i < holds->len; i++) {
		if (dict_find(targets, holds->keys[i]) == NULL)
			continue;
		if (m->set_hold(p, holds->keys[i]->str.ptr, holds->items[i], false) < 0)
			return -1;
		list_add(released, holds->keys[i]);
	}
	return holds != NULL ? 0 : -1;
}

static int
restore_holds(struct pkg *p, int rc, const struct value *released)
{
	struct err first = *p->err;

	for (size_t i = 0; i < released->len; i++) {
		if (p->manager->set_hold(p, released->items[i]->str.ptr, NULL, true) == 0)
			continue;
		if (rc == 0)
			first = *p->err;
		err_append(&first, "\n%s is no longer held", released->items[i]->str.ptr);
		rc = -1;
	}
	*p->err = first;
	return rc;
}

/* Turns each condition into the newest available version that meets it. */
static struct value *
resolve_versions(struct pkg *p, const struct pkg_request *request)
{
	struct value *targets = container_clone(p->arena, request->targets);
	struct value *open = dict_new(p->arena);

	for (size_t i = 0; i < targets->len; i++) {
		if (value_is_text(targets->items[i], "latest"))
			container_replace(targets, i, value_none());
		if (value_given(targets->items[i]) &&
		    dict_find(request->files, targets->keys[i]) == NULL)
			dict_put(open, targets->keys[i], targets->items[i]);
	}
	const struct value *available =
	    open->len > 0 ? p->manager->available(p, pkg_names(p->arena, open)) : open;
	if (available == NULL)
		return NULL;
	for (size_t i = 0; i < open->len; i++) {
		const struct value *versions = dict_find(available, open->keys[i]);
		struct value *version =
		    version_newest(p->arena, pkg_rules(p), versions, open->items[i]);

		if (version == NULL)
			return err_null(p->err,
			    "no version of %s matches '%s'; the repositories have %s",
			    open->keys[i]->str.ptr, open->items[i]->str.ptr,
			    versions != NULL ? value_join(p->arena, versions, ", ").ptr : "none");
		dict_put(targets, open->keys[i], version);
	}
	return targets;
}

static int
try_install(struct pkg *p, const struct pkg_request *request)
{
	struct pkg_request exact = { resolve_versions(p, request), request->files };

	return exact.targets != NULL ? p->manager->install(p, &exact) : -1;
}

int
pkg_install(struct pkg *p, const struct pkg_request *request, struct value *changes)
{
	const struct pkg_database *before = pkg_database(p);
	struct value *released = list_new(p->arena);

	if (before == NULL ||
	    (p->options->debconf != NULL && debconf_load_url(p, p->options->debconf) < 0))
		return -1;
	int rc = release_holds(p, request->targets, released);

	if (rc == 0) {
		rc = try_install(p, request);
		/* A refresh that was asked for and saved may have been needed after all. */
		if (rc < 0 && value_truthy(p->options->refresh) && !p->refreshed)
			rc = pkg_refresh(p) != NULL ? try_install(p, request) : -1;
	}
	rc = note_changes(p, restore_holds(p, rc, released), before, changes);
	for (size_t i = 0; rc == 0 && p->options->reinstall && i < request->targets->len; i++) {
		const char *name = request->targets->keys[i]->str.ptr;
		struct value *version = pkg_version_text(p->arena, before->installed, name);

		if (dict_get(changes, name) == NULL && value_truthy(version))
			dict_set(changes, name, pkg_old_new(p->arena, version, version));
	}
	return rc;
}

struct value *
pkg_removable(
    struct pkg *p, const struct pkg_database *database, const struct value *targets, bool purge)
{
	struct value *removable = dict_new(p->arena);

	for (size_t i = 0; i < targets->len; i++) {
		struct value *name = targets->keys[i];
		struct value *version = version_newest(p->arena, pkg_rules(p),
		    dict_find(database->installed, name), targets->items[i]);

		if (version != NULL && value_given(targets->items[i]))
			dict_put(removable, name, value_copy(p->arena, version));
		else if (version != NULL || (purge && dict_find(database->leftovers, name) != NULL))
			dict_put(removable, name, value_none());
	}
	return removable;
}

int
pkg_remove(struct pkg *p, const struct value *targets, bool purge, struct value *changes)
{
	const struct pkg_database *before = pkg_database(p);
	struct value *removed = dict_new(p->arena);

	if (before == NULL)
		return -1;
	if (targets->len == 0)
		return 0;
	int rc = note_changes(p, p->manager->remove(p, targets, purge), before, removed);
	const struct pkg_database *after =
	    purge && before->leftovers != NULL ? pkg_database(p) : NULL;

	if (after == NULL) {
		dict_extend(changes, removed);
		return rc;
	}
	struct value *purged = pkg_differences(p->arena, before->leftovers, after->leftovers);
	if (removed->len > 0 || purged->len > 0) {
		dict_set(changes, "removed", purged);
		dict_set(changes, "installed", removed);
	}
	return rc;
}

int
pkg_upgrade(struct pkg *p, const struct value *names, struct value *changes)
{
	const struct pkg_database *before = pkg_database(p);
	struct pkg_request request = { dict_new(p->arena), NULL };

	if (before == NULL)
		return -1;
	if (names == NULL)
		return note_changes(p,
		    p->manager->upgrade(p, value_truthy(p->options->dist_upgrade)), before,
		    changes);
	for (size_t i = 0; i < names->len; i++)
		if (dict_find(before->installed, names->keys[i]) != NULL)
			dict_put(request.targets, names->keys[i], value_none());
	return request.targets->len == 0 ?
	    0 :
	    note_changes(p, p->manager->install(p, &request), before, changes);
}

int
pkg_install_patches(struct pkg *p, const struct value *advisories, struct value *changes)
{
	const struct pkg_database *before = pkg_database(p);

	if (p->manager->install_patches == NULL)
		return pkg_cannot(p, "installing advisories");
	return before == NULL ?
	    -1 :
	    note_changes(p, p->manager->install_patches(p, advisories), before, changes);
}
