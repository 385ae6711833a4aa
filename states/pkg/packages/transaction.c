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

/* Turns the conditions of an installation into exact versions. */
static int
resolve(struct pkg *p, struct pkg_transaction *what)
{
	if (what->action == PKG_INSTALL)
		what->request.targets = resolve_versions(p, &what->request);
	return what->request.targets != NULL ? 0 : -1;
}

static int
call_manager(struct pkg *p, const struct pkg_transaction *what)
{
	const struct pkg_manager *m = p->manager;

	if (what->action == PKG_REMOVE || what->action == PKG_PURGE)
		return m->remove(p, what->request.targets, what->action == PKG_PURGE);
	if (what->action == PKG_PATCH)
		return m->install_patches != NULL ? m->install_patches(p, what->advisories) :
						    pkg_cannot(p, "installing advisories");
	if (what->action == PKG_UPGRADE)
		return m->upgrade(p, value_truthy(p->options->dist_upgrade));
	return m->install(p, &what->request);
}

/* pacman's holds are in its configuration and stay there, since it installs what it is told to. */
static int
release(struct progress *job, const char *hold)
{
	struct pkg *p = job->p;
	struct value *version = dict_take(job->holds, hold);

	if (p->dry || p->manager->set_hold == NULL)
		return 0;
	if (p->manager->set_hold(p, hold, version, false) < 0)
		return -1;
	dict_set(job->released, hold, version);
	return 0;
}

static int
release_named(struct progress *job)
{
	struct pkg *p = job->p;
	const struct value *named = job->what.request.targets;

	for (size_t i = 0; i < named->len; i++) {
		const char *name = named->keys[i]->str.ptr;
		const struct value *hold = holds_find(p, job->before, job->holds, name);
		bool pins = p->manager->pins_versions && job->what.action == PKG_INSTALL &&
		    value_given(named->items[i]);

		if (hold == NULL)
			continue;
		if (p->options->update_holds || p->sets_hold || pins) {
			if (release(job, hold->str.ptr) < 0)
				return -1;
		} else if (dict_get(job->before->installed, name) != NULL) {
			job->refused = true;
			return err_set(p->err, "%s is held; set update_holds to %s it all the same",
			    name,
			    job->what.action == PKG_REMOVE || job->what.action == PKG_PURGE ?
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
release_dependencies(struct progress *job, const struct value *preview)
{
	struct pkg *p = job->p;
	const struct value *installed = job->before->installed;
	struct err failure = *p->err;
	int count = 0;

	for (size_t i = 0; job->holds->len > 0 && i < installed->len; i++) {
		const char *name = installed->keys[i]->str.ptr;
		bool affected = preview != NULL ? dict_get(preview, name) != NULL :
						  mentions(failure.text, name);
		const struct value *hold =
		    affected ? holds_find(p, job->before, job->holds, name) : NULL;

		if (hold == NULL)
			continue;
		job->refused = !p->options->update_holds;
		if (job->refused && preview == NULL)
			return err_wrap(p->err, "%s is held, and update_holds is not set", name);
		if (job->refused)
			return err_set(p->err,
			    "this would also %s %s, which is held; set update_holds to allow that",
			    value_truthy(dict_get(preview, name)) ? "change" : "remove", name);
		if (release(job, hold->str.ptr) < 0)
			return -1;
		count++;
	}
	return count;
}

/* Simulates the transaction until no hold is in its way, and returns what it would change. */
static struct value *
clear_the_way(struct progress *job, const struct pkg_transaction *what)
{
	for (;;) {
		struct pkg trial = *job->p;

		trial.preview = dict_new(trial.arena);
		struct value *preview = call_manager(&trial, what) == 0 ? trial.preview : NULL;
		int released = release_dependencies(job, preview);

		if (released <= 0 || preview != NULL)
			return released < 0 ? NULL : preview;
	}
}

static int
begin(struct progress *job, struct pkg *p, struct pkg_transaction what)
{
	*job = (struct progress){
		.p = p, .what = what, .before = pkg_database(p), .released = dict_new(p->arena)
	};
	if (what.request.targets == NULL)
		job->what.request.targets = dict_new(p->arena);
	if (job->before == NULL)
		return -1;
	job->holds = p->options->downloadonly ? dict_new(p->arena) : holds_current(p);
	return job->holds != NULL ? 0 : -1;
}

/* Lists in the state's comment those keys of `removed` that the state does not name. */
static void
note_unnamed(const struct progress *job, const struct value *removed, const char *wording)
{
	struct pkg *p = job->p;
	struct value *unnamed = list_new(p->arena);

	for (size_t i = 0; i < removed->len; i++)
		if (dict_find(job->what.request.targets, removed->keys[i]) == NULL)
			list_add(unnamed, removed->keys[i]);
	if (p->state != NULL && unnamed->len > 0)
		state_ok(p->state, "%s: %s", wording, value_join(p->arena, unnamed, ", ").ptr);
}

int
pkg_foretell(struct pkg *p, struct pkg_transaction what)
{
	struct value *removed = dict_new(p->arena);
	struct progress job;

	if (!p->dry || p->options->downloadonly)
		return 0;
	if (begin(&job, p, what) < 0 || release_named(&job) < 0)
		return -1;
	what = job.what;
	/* An earlier state may yet provide a repository or a file, so other failures are no errors.
	 */
	for (size_t i = 0; what.request.files != NULL && i < what.request.targets->len; i++)
		if (dict_find(what.request.files, what.request.targets->keys[i]) == NULL)
			return 0;
	const struct value *preview =
	    pkg_refresh_if_due(p, what.action == PKG_INSTALL) < 0 || resolve(p, &what) < 0 ?
	    NULL :
	    clear_the_way(&job, &what);

	if (preview == NULL)
		return job.refused ?
		    -1 :
		    state_ok(p->state, "Cannot tell yet what else would change: %s", p->err->text);
	for (size_t i = 0; i < preview->len; i++) {
		const char *name = preview->keys[i]->str.ptr;

		if (value_truthy(preview->items[i]) ||
		    dict_get(job.before->installed, name) == NULL)
			continue;
		dict_set(removed, name, value_none());
		state_plan_old_new(p->state, name,
		    pkg_version_text(p->arena, job.before->installed, name), preview->items[i]);
	}
	note_unnamed(&job, removed, "These packages would go as well");
	return 0;
}

static int
attempt(struct progress *job)
{
	struct pkg_transaction what = job->what;

	if (resolve(job->p, &what) < 0 ||
	    (job->holds->len > 0 && clear_the_way(job, &what) == NULL))
		return -1;
	return call_manager(job->p, &what);
}

static void
note_changes(const struct progress *job, const struct pkg_database *after, struct value *changes)
{
	struct pkg *p = job->p;
	const struct pkg_database *before = job->before;
	struct value *differences = pkg_differences(p->arena, before->installed, after->installed);
	struct value *removed = dict_new(p->arena);

	for (size_t i = 0; i < differences->len; i++)
		if (dict_find(after->installed, differences->keys[i]) == NULL)
			dict_put(removed, differences->keys[i], value_none());
	note_unnamed(job, removed, "These packages went as well");
	if (before->leftovers == NULL) {
		dict_extend(changes, differences);
		return;
	}
	struct value *leftovers = pkg_differences(p->arena, before->leftovers, after->leftovers);

	/* This is the shape in which Salt reports a purge with apt. */
	if (job->what.action == PKG_PURGE && (differences->len > 0 || leftovers->len > 0)) {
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
note_reinstalls(const struct progress *job, struct value *changes)
{
	const struct value *named = job->what.request.targets;

	for (size_t i = 0; i < named->len; i++) {
		const char *name = named->keys[i]->str.ptr;
		struct value *version =
		    pkg_version_text(job->p->arena, job->before->installed, name);

		if (dict_get(changes, name) == NULL && value_truthy(version))
			dict_set(changes, name, pkg_old_new(job->p->arena, version, version));
	}
}

int
pkg_transact(struct pkg *p, struct pkg_transaction what, struct value *changes)
{
	bool installs = what.action == PKG_INSTALL;
	struct progress job;

	if (begin(&job, p, what) < 0)
		return -1;
	int rc = release_named(&job);

	if (rc == 0 && installs && p->options->debconf != NULL)
		rc = debconf_load_url(p, p->options->debconf);
	if (rc == 0) {
		rc = attempt(&job);
		/* `refresh: True` is skipped if the run has refreshed before. It may be needed
		 * after all. */
		if (rc < 0 && installs && !job.refused && value_truthy(p->options->refresh) &&
		    !p->refreshed)
			rc = pkg_refresh(p) != NULL ? attempt(&job) : -1;
	}
	rc = holds_restore(p, rc, job.before, job.released);

	struct err first = *p->err;
	const struct pkg_database *after = pkg_database(p);

	if (after != NULL)
		note_changes(&job, after, changes);
	if (rc < 0)
		*p->err = first;
	else if (installs && p->options->reinstall)
		note_reinstalls(&job, changes);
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
