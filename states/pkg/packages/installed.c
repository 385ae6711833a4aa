/* pkg.installed. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/batch.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/packages/transaction.h"
#include "thin/runner/neighbours.h"
#include "thin/state.h"

struct installed_args {
	struct pkg_args pkg;
	bool allow_updates;
	struct value *hold;
	struct value *pkg_verify;
};

static const struct arg_spec installed_spec[] = {
	ARGS_FROM(struct installed_args, pkg, pkg_fetching_spec),
	ARG(struct installed_args, allow_updates, ARG_BOOL,
	    "a later version than the one asked for will do"),
	ARG(struct installed_args, hold, ARG_ANY,
	    "hold the packages at their versions, or release them"),
	ARG(struct installed_args, pkg_verify, ARG_ANY,
	    "rpm: reinstall if files are altered; True, or a list with ignore_types and "
	    "verify_options"),
	ARG_WITHOUT_EFFECT("report_reboot_exit_codes", "it is for Windows"),
	{ 0 },
};

struct installation {
	struct state *st;
	const struct installed_args *a;
	struct pkg p;
	struct value *wanted; /* packages; those from a source that is not fetched have None */
	struct value *latest; /* those of them with `version: latest`, or NULL */
	struct value *sources; /* names to URLs, or NULL */
	struct value *files;
	const struct value *note; /* from an earlier state that has worked ahead, or NULL */
};

static struct version_rules
rules_of(const struct installation *work)
{
	struct version_rules rules = pkg_rules(&work->p);

	rules.allow_updates = work->a->allow_updates;
	return rules;
}

static int
fetch_source(struct installation *work, const char *name)
{
	struct pkg_request request = { work->wanted, work->files };

	if (dict_get(work->files, name) != NULL)
		return 0;
	return pkg_request_source(&work->p, &request, name, dict_text(work->sources, name));
}

/* Fetches the sources, since only the file itself says which version it holds. */
static int
read_sources(struct installation *work, const struct pkg_database *database)
{
	work->sources = pkg_sources(&work->p, database, &work->a->pkg);
	if (work->sources == NULL)
		return -1;
	work->wanted = dict_new(work->p.arena);
	for (size_t i = 0; i < work->sources->len; i++) {
		const char *name = work->sources->keys[i]->str.ptr;

		dict_set(work->wanted, name, value_none());
		if ((!work->p.dry || dict_get(database->installed, name) != NULL ||
			pkg_source_is_fixed(work->sources->items[i]->str.ptr)) &&
		    fetch_source(work, name) < 0)
			return -1;
	}
	return 0;
}

/* "latest" becomes the candidate's version if that is an upgrade, and otherwise any version. */
static int
resolve_latest(struct installation *work, const struct pkg_database *database)
{
	struct pkg *p = &work->p;

	work->latest = pkg_take_latest(p, work->wanted);
	if (work->latest->len == 0)
		return 0;
	const struct value *candidates =
	    pkg_refresh_if_due(p, true) < 0 ? NULL : pkg_candidates(p, work->latest);
	if (candidates == NULL)
		return -1;
	for (size_t i = 0; i < candidates->len; i++)
		if (pkg_direction(p, database, candidates->keys[i]->str.ptr, candidates->items[i]) >
		    0)
			dict_put(work->wanted, candidates->keys[i], candidates->items[i]);
	return 0;
}

/* Whether a name is one that no package has and that an installed one provides: 1, 0 or -1. */
static int
is_provided(struct pkg *p, struct value *name)
{
	const char *provider = p->manager->provider(p, name->str.ptr);
	struct value *names = dict_new(p->arena);

	if (provider == NULL || *provider == '\0')
		return provider == NULL ? -1 : 0;
	dict_put(names, name, value_none());
	const struct value *real =
	    pkg_refresh_if_due(p, true) < 0 ? NULL : pkg_candidates(p, names);
	return real == NULL ? -1 : real->len == 0;
}

/* The wanted packages that are not installed as asked. */
static struct value *
find_missing(struct installation *work, const struct pkg_database *database)
{
	const struct value *unmet =
	    pkg_unmet(&work->p, rules_of(work), work->wanted, database->installed);
	struct value *missing = dict_new(work->p.arena);

	for (size_t i = 0; i < unmet->len; i++) {
		struct value *name = unmet->keys[i];
		struct value *conditions = unmet->items[i];
		int provided = value_given(conditions) || work->sources != NULL ?
		    0 :
		    is_provided(&work->p, name);
		if (provided < 0)
			return NULL;
		if (provided == 0)
			dict_put(missing, name, conditions);
	}
	return missing;
}

static struct value *
verify_setting(struct installation *work, const char *key)
{
	const struct value *settings = work->a->pkg_verify;
	struct value *found = NULL;

	for (size_t i = 0; found == NULL && i < settings->len; i++)
		found = dict_get(settings->items[i], key);
	return list_split(work->p.arena, found, ",");
}

/* The wanted packages that are in place and yet to be installed again, at the version they have. */
static struct value *
find_reinstalls(struct installation *work, const struct pkg_database *database,
    const struct value *missing, bool forced)
{
	struct pkg *p = &work->p;
	struct value *reinstalls = dict_new(p->arena);

	for (size_t i = 0; (forced || value_truthy(work->a->pkg_verify)) && i < work->wanted->len;
	     i++) {
		struct value *name = work->wanted->keys[i];
		struct value *version = version_newest(
		    p->arena, pkg_rules(p), dict_find(database->installed, name), NULL);

		if (version == NULL || dict_find(missing, name) != NULL)
			continue;
		const struct value *altered = forced ?
		    NULL :
		    pkg_verify(p, name->str.ptr, verify_setting(work, "ignore_types"),
			verify_setting(work, "verify_options"));
		if (!forced && altered == NULL)
			return NULL;
		if (!forced && altered->len > 0)
			state_ok(work->st, "%s has altered files: %s", name->str.ptr,
			    pkg_names_text(p->arena, altered));
		if (forced || altered->len > 0)
			dict_put(reinstalls, name,
			    forced ? work->wanted->items[i] : value_copy(p->arena, version));
	}
	return reinstalls;
}

/* To name a version would move a hold of apk, so the latest one is left to the manager. */
static struct value *
without_latest_versions(const struct installation *work, const struct value *requested)
{
	struct value *open = container_clone(work->p.arena, requested);

	for (size_t i = 0; i < open->len; i++)
		if (dict_find(work->latest, open->keys[i]) != NULL)
			container_replace(open, i, value_none());
	return open;
}

static int
install(struct installation *work, struct value *requested, bool again)
{
	struct state *st = work->st;
	struct pkg_options options = work->a->pkg.options;
	struct pkg_transaction what = { PKG_INSTALL,
		{ without_latest_versions(work, requested),
		    work->sources != NULL ? work->files : NULL },
		NULL };
	const char *names = pkg_names_text(st->arena, requested);
	struct pkg p = work->p;

	if (requested->len == 0)
		return 0;
	options.reinstall = again;
	p.options = &options;
	if (pkg_foretell(&p, what) < 0)
		return -1;
	for (size_t i = 0; st->test && i < requested->len; i++)
		state_plan_old_new(st, requested->keys[i]->str.ptr, value_text(st->arena, ""),
		    value_given(requested->items[i]) ? requested->items[i] :
						       value_text(st->arena, "installed"));
	if (!state_may_change(st, "%s %s", again ? "reinstall" : "install or update", names))
		return 0;
	if (pkg_refresh_if_due(&p, true) < 0 ||
	    (value_truthy(work->a->pkg_verify) ?
		    pkg_transact(&p, what, st->changes) :
		    batch_install(&p, rules_of(work), work->note, what)) < 0)
		return -1;
	return state_done(st, "%s %s", again ? "Reinstalled" : "Installed or updated", names);
}

/* A manager can report success and yet leave a package out. */
static int
confirm(struct installation *work)
{
	const struct pkg_database *database = pkg_database(&work->p);
	const struct value *missing = database != NULL ? find_missing(work, database) : NULL;
	const struct value *altered =
	    missing != NULL ? find_reinstalls(work, database, missing, false) : NULL;

	if (altered == NULL)
		return -1;
	if (missing->len > 0)
		return err_set(work->p.err,
		    "%s succeeded, but these are still not installed as asked: %s",
		    work->p.manager->program, pkg_names_text(work->p.arena, missing));
	return altered->len == 0 ? 0 :
				   err_set(work->p.err, "reinstalling did not restore %s",
				       pkg_names_text(work->p.arena, altered));
}

/* A package that is marked for purging would go with the next dselect-upgrade. */
static int
cancel_purges(struct installation *work)
{
	struct state *st = work->st;
	const struct pkg_database *database = pkg_database(&work->p);

	for (size_t i = 0; database != NULL && i < work->wanted->len; i++) {
		const char *name = work->wanted->keys[i]->str.ptr;

		if (dict_get(database->installed, name) == NULL ||
		    !value_is_text(dict_get(database->selections, name), "purge"))
			continue;
		struct value *change = pkg_old_new(
		    st->arena, value_text(st->arena, "purge"), value_text(st->arena, "install"));

		if (state_may_change(st, "mark %s to be kept", name)) {
			if (dpkg_select(&work->p, name, "install") < 0)
				return -1;
			state_done(st, "Marked %s to be kept", name);
		}
		dict_set(dict_ensure(st->changes, "purge_desired", VALUE_DICT), name, change);
	}
	return database != NULL ? 0 : -1;
}

static int
pkg_installed(struct state *st, const void *args)
{
	const struct installed_args *a = args;
	struct installation work = {
		.st = st, .a = a, .files = dict_new(st->arena), .note = neighbours_take_note(st)
	};

	if (pkg_none_listed(&a->pkg))
		return state_ok(st, "No packages are listed");
	const struct pkg_database *database = pkg_begin(st, &a->pkg.options, &work.p);
	if (database == NULL)
		return -1;
	work.p.sets_hold = value_given(a->hold);
	if (value_truthy(a->pkg_verify) && work.p.manager->verify == NULL)
		return pkg_cannot(&work.p, "pkg_verify");
	if (value_truthy(a->pkg.sources) ?
		read_sources(&work, database) < 0 :
		(work.wanted = pkg_requested(&work.p, database, &a->pkg)) == NULL ||
		    resolve_latest(&work, database) < 0)
		return -1;

	struct value *missing = find_missing(&work, database);

	if (missing != NULL)
		missing = batch_missing(&work.p, work.note, missing);
	struct value *reinstalls = missing != NULL ?
	    find_reinstalls(&work, database, missing, a->pkg.options.reinstall) :
	    NULL;
	if (reinstalls == NULL || install(&work, missing, false) < 0 ||
	    install(&work, reinstalls, true) < 0)
		return -1;
	if (missing->len == 0 && reinstalls->len == 0)
		state_ok(st, "All specified packages are already installed");
	else if (!st->test && confirm(&work) < 0)
		return -1;
	return cancel_purges(&work) < 0 ? -1 : holds_settle(&work.p, work.wanted, a->hold);
}

const struct state_def pkg_installed_states[] = {
	DEFINE("pkg.installed", "Packages that are installed, at any version or at a given one.",
	    installed_spec, struct installed_args, pkg_installed, .watch = pkg_installed),
	{ .run = NULL },
};
