#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/debconf/debconf.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/transaction.h"
#include "thin/state.h"

#define NAME_BYTES ASCII_ALNUM "+-_"

/* A transaction that is being carried out or foretold. */
struct progress {
	struct pkg *p;
	struct pkg_transaction what;
	const struct pkg_database *before;
	struct value *holds; /* those that are still in force */
	struct value *released; /* those that have to be restored afterwards */
	bool refused; /* because of a hold */
};

/* Turns each condition into the newest available version that meets it. */
static struct value *
resolve_versions(struct pkg *p, const struct pkg_request *request)
{
	struct value *requested = container_clone(p->arena, request->requested);
	struct value *open = dict_new(p->arena);

	for (size_t i = 0; i < requested->len; i++)
		if (value_given(requested->items[i]) &&
		    dict_find(request->files, requested->keys[i]) == NULL)
			dict_put(open, requested->keys[i], requested->items[i]);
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
		dict_put(requested, open->keys[i], version);
	}
	return requested;
}

/* Turns the conditions of an installation into exact versions. */
static int
resolve(struct pkg *p, struct pkg_transaction *what)
{
	if (what->action == PKG_INSTALL)
		what->request.requested = resolve_versions(p, &what->request);
	return what->request.requested != NULL ? 0 : -1;
}

static int
call_manager(struct pkg *p, const struct pkg_transaction *what)
{
	const struct pkg_manager *m = p->manager;

	if (what->action == PKG_REMOVE || what->action == PKG_PURGE)
		return m->remove(p, what->request.requested, what->action == PKG_PURGE);
	if (what->action == PKG_PATCH)
		return m->install_patches != NULL ? m->install_patches(p, what->advisories) :
						    pkg_cannot(p, "installing advisories");
	if (what->action == PKG_UPGRADE)
		return m->upgrade(p, value_truthy(p->options->dist_upgrade));
	return m->install(p, &what->request);
}

/* pacman's holds are in its configuration and stay there, since it installs what it is told to. */
static int
release(struct progress *work, const char *hold)
{
	struct pkg *p = work->p;
	struct value *version = dict_take(work->holds, hold);

	if (p->dry || p->manager->set_hold == NULL)
		return 0;
	if (p->manager->set_hold(p, hold, version, false) < 0)
		return -1;
	dict_set(work->released, hold, version);
	return 0;
}

static int
release_named(struct progress *work)
{
	struct pkg *p = work->p;
	const struct value *named = work->what.request.requested;

	for (size_t i = 0; i < named->len; i++) {
		const char *name = named->keys[i]->str.ptr;
		const struct value *hold = holds_find(p, work->before, work->holds, name);
		bool pins = p->manager->pins_versions && work->what.action == PKG_INSTALL &&
		    value_given(named->items[i]);

		if (hold == NULL)
			continue;
		if (p->options->update_holds || p->sets_hold || pins) {
			if (release(work, hold->str.ptr) < 0)
				return -1;
		} else if (dict_get(work->before->installed, name) != NULL) {
			work->refused = true;
			return err_set(p->err, "%s is held; set update_holds to %s it all the same",
			    name,
			    work->what.action == PKG_REMOVE || work->what.action == PKG_PURGE ?
				"remove" :
				"change");
		}
	}
	return 0;
}

/* Whether a message names a package, alone or with its version as in "vim-9.0-1.x86_64". */
static bool
mentions(const char *message, const char *name)
{
	for (const char *at = message; (at = strstr(at, name)) != NULL; at++) {
		const char *end = at + strlen(name);

		if ((at == message || strchr(NAME_BYTES, at[-1]) == NULL) &&
		    (strspn(end, NAME_BYTES) == 0 ||
			(*end == '-' && strspn(end + 1, ASCII_DIGITS) > 0)))
			return true;
	}
	return false;
}

/*
 * Looks for held packages that are in the way: those that the simulation `preview` changes or, if
 * that has failed and is NULL, those that its error names. Releases them if that is allowed, and
 * returns how many, or -1.
 */
static int
release_dependencies(struct progress *work, const struct value *preview)
{
	struct pkg *p = work->p;
	const struct value *installed = work->before->installed;
	struct err failure = *p->err;
	int count = 0;

	for (size_t i = 0; work->holds->len > 0 && i < installed->len; i++) {
		const char *name = installed->keys[i]->str.ptr;
		bool affected = preview != NULL ? dict_get(preview, name) != NULL :
						  mentions(failure.text, name);
		const struct value *hold =
		    affected ? holds_find(p, work->before, work->holds, name) : NULL;

		if (hold == NULL)
			continue;
		work->refused = !p->options->update_holds;
		if (work->refused && preview == NULL)
			return err_wrap(p->err, "%s is held, and update_holds is not set", name);
		if (work->refused)
			return err_set(p->err,
			    "this would also %s %s, which is held; set update_holds to allow that",
			    value_truthy(dict_get(preview, name)) ? "change" : "remove", name);
		if (release(work, hold->str.ptr) < 0)
			return -1;
		count++;
	}
	return count;
}

static struct value *
simulate(const struct pkg *p, const struct pkg_transaction *what)
{
	struct pkg trial = *p;

	trial.preview = dict_new(p->arena);
	return call_manager(&trial, what) == 0 ? trial.preview : NULL;
}

struct value *
pkg_simulate(struct pkg *p, struct value *requested)
{
	struct pkg_transaction what = { PKG_INSTALL, { requested, NULL }, NULL };

	return resolve(p, &what) == 0 ? simulate(p, &what) : NULL;
}

/* Simulates the transaction until no hold is in its way, and returns what it would change. */
static struct value *
clear_the_way(struct progress *work, const struct pkg_transaction *what)
{
	for (;;) {
		struct value *preview = simulate(work->p, what);
		int released = release_dependencies(work, preview);

		if (released <= 0 || preview != NULL)
			return released < 0 ? NULL : preview;
	}
}

static int
begin(struct progress *work, struct pkg *p, struct pkg_transaction what)
{
	*work = (struct progress){
		.p = p, .what = what, .before = pkg_database(p), .released = dict_new(p->arena)
	};
	if (what.request.requested == NULL)
		work->what.request.requested = dict_new(p->arena);
	if (work->before == NULL)
		return -1;
	work->holds = p->options->downloadonly ? dict_new(p->arena) : holds_current(p);
	return work->holds != NULL ? 0 : -1;
}

/* Lists in the state's comment those keys of `removed` that the state does not name. */
static void
note_unnamed(const struct progress *work, const struct value *removed, const char *wording)
{
	struct pkg *p = work->p;
	struct value *unnamed = list_new(p->arena);

	for (size_t i = 0; i < removed->len; i++)
		if (dict_find(work->what.request.requested, removed->keys[i]) == NULL)
			list_add(unnamed, removed->keys[i]);
	if (p->state != NULL && unnamed->len > 0)
		state_ok(p->state, "%s: %s", wording, value_join(p->arena, unnamed, ", ").ptr);
}

int
pkg_foretell(struct pkg *p, struct pkg_transaction what)
{
	struct value *removed = dict_new(p->arena);
	struct progress work;

	if (!p->dry || p->options->downloadonly)
		return 0;
	if (begin(&work, p, what) < 0 || release_named(&work) < 0)
		return -1;
	what = work.what;
	/* An earlier state may yet provide a repository or a file, so other failures are no errors.
	 */
	for (size_t i = 0; what.request.files != NULL && i < what.request.requested->len; i++)
		if (dict_find(what.request.files, what.request.requested->keys[i]) == NULL)
			return 0;
	const struct value *preview =
	    pkg_refresh_if_due(p, what.action == PKG_INSTALL) < 0 || resolve(p, &what) < 0 ?
	    NULL :
	    clear_the_way(&work, &what);

	if (preview == NULL)
		return work.refused ?
		    -1 :
		    state_ok(p->state, "Cannot tell yet what else would change: %s", p->err->text);
	for (size_t i = 0; i < preview->len; i++) {
		const char *name = preview->keys[i]->str.ptr;

		if (value_truthy(preview->items[i]) ||
		    dict_get(work.before->installed, name) == NULL)
			continue;
		dict_set(removed, name, value_none());
		state_plan_old_new(p->state, name,
		    pkg_version_text(p->arena, work.before->installed, name), preview->items[i]);
	}
	note_unnamed(&work, removed, "These packages would go as well");
	return 0;
}

static int
attempt(struct progress *work)
{
	struct pkg_transaction what = work->what;

	if (resolve(work->p, &what) < 0 ||
	    (work->holds->len > 0 && clear_the_way(work, &what) == NULL))
		return -1;
	return call_manager(work->p, &what);
}

static void
note_changes(const struct progress *work, const struct pkg_database *after, struct value *changes)
{
	struct pkg *p = work->p;
	const struct pkg_database *before = work->before;
	struct value *differences = pkg_differences(p->arena, before->installed, after->installed);
	struct value *removed = dict_new(p->arena);

	for (size_t i = 0; i < differences->len; i++)
		if (dict_find(after->installed, differences->keys[i]) == NULL)
			dict_put(removed, differences->keys[i], value_none());
	note_unnamed(work, removed, "These packages went as well");
	if (before->leftovers == NULL) {
		dict_extend(changes, differences);
		return;
	}
	struct value *leftovers = pkg_differences(p->arena, before->leftovers, after->leftovers);

	/* This is the shape in which Salt reports a purge with apt. */
	if (work->what.action == PKG_PURGE && (differences->len > 0 || leftovers->len > 0)) {
		dict_set(changes, "removed", leftovers);
		dict_set(changes, "installed", differences);
		return;
	}
	dict_extend(changes, differences);
	for (size_t i = 0; i < before->unfinished->len; i++) {
		const char *name = before->unfinished->keys[i]->str.ptr;

		if (dict_get(after->unfinished, name) == NULL && dict_get(changes, name) == NULL)
			dict_set(changes, name,
			    pkg_old_new(p->arena,
				pkg_version_text(p->arena, before->leftovers, name),
				value_text(p->arena, "")));
	}
}

static void
note_reinstalls(const struct progress *work, struct value *changes)
{
	const struct value *named = work->what.request.requested;

	for (size_t i = 0; i < named->len; i++) {
		const char *name = named->keys[i]->str.ptr;
		struct value *version =
		    pkg_version_text(work->p->arena, work->before->installed, name);

		if (dict_get(changes, name) == NULL && value_truthy(version))
			dict_set(changes, name, pkg_old_new(work->p->arena, version, version));
	}
}

int
pkg_transact(struct pkg *p, struct pkg_transaction what, struct value *changes)
{
	bool installs = what.action == PKG_INSTALL;
	struct progress work;

	if (begin(&work, p, what) < 0)
		return -1;
	int rc = release_named(&work);

	if (rc == 0 && installs && p->options->debconf != NULL)
		rc = debconf_load_url(p, p->options->debconf);
	if (rc == 0) {
		rc = attempt(&work);
		/* `refresh: True` is skipped if the run has refreshed before. It may be needed
		 * after all. */
		if (rc < 0 && installs && !work.refused && value_truthy(p->options->refresh) &&
		    !p->refreshed)
			rc = pkg_refresh(p) != NULL ? attempt(&work) : -1;
	}
	rc = holds_restore(p, rc, work.before, work.released);

	struct err first = *p->err;
	const struct pkg_database *after = pkg_database(p);

	if (after != NULL)
		note_changes(&work, after, changes);
	if (rc < 0)
		*p->err = first;
	else if (installs && p->options->reinstall)
		note_reinstalls(&work, changes);
	return after != NULL ? rc : -1;
}

static int
transact_or_foretell(struct pkg *p, struct pkg_transaction what, struct value *changes)
{
	return p->dry ? pkg_foretell(p, what) : pkg_transact(p, what, changes);
}

int
pkg_upgrade(struct pkg *p, const struct value *names, struct value *changes)
{
	const struct pkg_database *database = pkg_database(p);
	struct value *named = dict_new(p->arena);
	bool everything = names == NULL;

	/* An upgrade of everything passes over held packages, so those are upgraded by name. */
	if (database == NULL ||
	    (everything && p->options->update_holds && (names = holds_behind(p, database)) == NULL))
		return -1;
	for (size_t i = 0; names != NULL && i < names->len; i++)
		if (dict_find(database->installed, names->keys[i]) != NULL)
			dict_put(named, names->keys[i], value_none());
	if (named->len > 0 &&
	    transact_or_foretell(
		p, (struct pkg_transaction){ PKG_INSTALL, { named, NULL }, NULL }, changes) < 0)
		return -1;
	return everything ?
	    transact_or_foretell(p, (struct pkg_transaction){ .action = PKG_UPGRADE }, changes) :
	    0;
}

static void
add_removable(struct pkg *p, const struct pkg_database *database, const char *name,
    const struct value *conditions, bool purge, struct value *removable)
{
	const struct value *versions = dict_get(database->installed, name);

	if (versions == NULL && (purge || dict_get(database->unfinished, name) != NULL))
		versions = dict_get(database->leftovers, name);
	struct value *version = version_newest(p->arena, pkg_rules(p), versions, conditions);

	if (version != NULL)
		dict_set(removable, name,
		    value_given(conditions) ? value_copy(p->arena, version) : value_none());
}

struct value *
pkg_removable(
    struct pkg *p, const struct pkg_database *database, const struct value *requested, bool purge)
{
	struct value *removable = dict_new(p->arena);

	for (size_t i = 0; i < requested->len; i++) {
		const char *name = requested->keys[i]->str.ptr;

		if (!str_is_glob(name)) {
			add_removable(p, database, name, requested->items[i], purge, removable);
			continue;
		}
		struct value *known = container_clone(p->arena, database->installed);

		dict_extend(known, database->leftovers);
		for (size_t k = 0; k < known->len; k++)
			if (str_glob(name, known->keys[k]->str.ptr))
				add_removable(p, database, known->keys[k]->str.ptr,
				    requested->items[i], purge, removable);
	}
	return removable;
}
