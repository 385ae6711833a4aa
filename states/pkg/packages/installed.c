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
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/packages/transaction.h"
#include "thin/state.h"

struct installed_args {
	struct pkg_args pkg;
	bool allow_updates;
	struct value *hold;
	struct value *pkg_verify;
};

static const struct arg_spec installed_spec[] = {
	ARGS_FROM(struct installed_args, pkg, pkg_args_spec),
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

struct job {
	struct state *st;
	const struct installed_args *a;
	struct pkg p;
	struct value *wanted; /* targets; those from a source that is not fetched have None */
	struct value *sources; /* names to URLs, or NULL */
	struct value *files;
};

static int
fetch_source(struct job *job, const char *name)
{
	struct pkg_request request = { job->wanted, job->files };

	if (dict_get(job->files, name) != NULL)
		return 0;
	return pkg_request_source(&job->p, &request, name, dict_text(job->sources, name));
}

/* Only a file can say which version it holds. */
static int
read_sources(struct job *job, const struct pkg_database *database)
{
	job->sources = pkg_sources(&job->p, database, &job->a->pkg);
	if (job->sources == NULL)
		return -1;
	job->wanted = dict_new(job->p.arena);
	for (size_t i = 0; i < job->sources->len; i++) {
		const char *name = job->sources->keys[i]->str.ptr;

		dict_set(job->wanted, name, value_none());
		if ((!job->p.dry || dict_get(database->installed, name) != NULL ||
			pkg_source_is_fixed(job->sources->items[i]->str.ptr)) &&
		    fetch_source(job, name) < 0)
			return -1;
	}
	return 0;
}

/* "latest" becomes the candidate's version if that is an upgrade, and otherwise any version. */
static int
resolve_latest(struct job *job, const struct pkg_database *database)
{
	struct pkg *p = &job->p;
	struct value *latest = dict_new(p->arena);

	for (size_t i = 0; i < job->wanted->len; i++)
		if (value_is_text(job->wanted->items[i], "latest"))
			dict_put(latest, job->wanted->keys[i], value_none());
	if (latest->len == 0)
		return 0;
	const struct value *candidates =
	    pkg_refresh_if_due(p, true) < 0 ? NULL : pkg_candidates(p, latest);
	if (candidates == NULL)
		return -1;
	dict_extend(job->wanted, latest);
	for (size_t i = 0; i < candidates->len; i++)
		if (pkg_direction(p, database, candidates->keys[i]->str.ptr, candidates->items[i]) >
		    0)
			dict_put(job->wanted, candidates->keys[i], candidates->items[i]);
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

/* The wanted targets that are not installed as asked. */
static struct value *
find_missing(struct job *job, const struct pkg_database *database)
{
	struct version_rules rules = pkg_rules(&job->p);
	struct value *missing = dict_new(job->p.arena);

	rules.allow_updates = job->a->allow_updates && job->sources == NULL;
	for (size_t i = 0; i < job->wanted->len; i++) {
		struct value *name = job->wanted->keys[i];
		struct value *conditions = job->wanted->items[i];

		if (version_newest(job->p.arena, rules, dict_find(database->installed, name),
			conditions) != NULL)
			continue;
		int provided = value_given(conditions) || job->sources != NULL ?
		    0 :
		    is_provided(&job->p, name);
		if (provided < 0)
			return NULL;
		if (provided == 0)
			dict_put(missing, name, conditions);
	}
	return missing;
}

static struct value *
verify_setting(struct job *job, const char *key)
{
	const struct value *settings = job->a->pkg_verify;
	struct value *found = NULL;

	for (size_t i = 0; found == NULL && i < settings->len; i++)
		found = dict_get(settings->items[i], key);
	return list_split(job->p.arena, found, ",");
}

/* The wanted targets that are in place and yet to be installed again, at the version they have. */
static struct value *
find_reinstalls(
    struct job *job, const struct pkg_database *database, const struct value *missing, bool forced)
{
	struct pkg *p = &job->p;
	struct value *reinstalls = dict_new(p->arena);

	for (size_t i = 0; (forced || value_truthy(job->a->pkg_verify)) && i < job->wanted->len;
	     i++) {
		struct value *name = job->wanted->keys[i];
		struct value *version = version_newest(
		    p->arena, pkg_rules(p), dict_find(database->installed, name), NULL);

		if (version == NULL || dict_find(missing, name) != NULL)
			continue;
		const struct value *altered = forced ?
		    NULL :
		    pkg_verify(p, name->str.ptr, verify_setting(job, "ignore_types"),
			verify_setting(job, "verify_options"));
		if (!forced && altered == NULL)
			return NULL;
		if (!forced && altered->len > 0)
			state_ok(job->st, "%s has altered files: %s", name->str.ptr,
			    pkg_names_text(p->arena, altered));
		if (forced || altered->len > 0)
			dict_put(reinstalls, name,
			    forced ? job->wanted->items[i] : value_copy(p->arena, version));
	}
	return reinstalls;
}

static int
install(struct job *job, struct value *targets, bool again)
{
	struct state *st = job->st;
	struct pkg_options options = job->a->pkg.options;
	struct pkg_transaction what = { PKG_INSTALL,
		{ targets, job->sources != NULL ? job->files : NULL }, NULL };
	const char *names = pkg_names_text(st->arena, targets);
	struct pkg p = job->p;

	if (targets->len == 0)
		return 0;
	options.reinstall = again;
	p.options = &options;
	if (pkg_foretell(&p, what) < 0)
		return -1;
	for (size_t i = 0; st->test && i < targets->len; i++)
		state_plan_old_new(st, targets->keys[i]->str.ptr, value_text(st->arena, ""),
		    value_text(st->arena, "installed"));
	if (!state_may_change(st, "%s %s", again ? "reinstall" : "install or update", names))
		return 0;
	if (pkg_refresh_if_due(&p, true) < 0 || pkg_transact(&p, what, st->changes) < 0)
		return -1;
	return state_done(st, "%s %s", again ? "Reinstalled" : "Installed or updated", names);
}

/* A manager can report success and yet leave a package out. */
static int
confirm(struct job *job)
{
	const struct pkg_database *database = pkg_database(&job->p);
	const struct value *missing = database != NULL ? find_missing(job, database) : NULL;
	const struct value *altered =
	    missing != NULL ? find_reinstalls(job, database, missing, false) : NULL;

	if (altered == NULL)
		return -1;
	if (missing->len > 0)
		return err_set(job->p.err,
		    "%s succeeded, but these are still not installed as asked: %s",
		    job->p.manager->program, pkg_names_text(job->p.arena, missing));
	return altered->len == 0 ? 0 :
				   err_set(job->p.err, "reinstalling did not restore %s",
				       pkg_names_text(job->p.arena, altered));
}

/* A package that is marked for purging would go with the next dselect-upgrade. */
static int
cancel_purges(struct job *job)
{
	struct state *st = job->st;
	const struct pkg_database *database = pkg_database(&job->p);

	for (size_t i = 0; database != NULL && i < job->wanted->len; i++) {
		const char *name = job->wanted->keys[i]->str.ptr;

		if (dict_get(database->installed, name) == NULL ||
		    !value_is_text(dict_get(database->selections, name), "purge"))
			continue;
		struct value *change = pkg_old_new(
		    st->arena, value_text(st->arena, "purge"), value_text(st->arena, "install"));

		if (state_may_change(st, "mark %s to be kept", name)) {
			if (dpkg_select(&job->p, name, "install") < 0)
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
	struct job job = { .st = st, .a = a, .files = dict_new(st->arena) };

	if (pkg_none_listed(&a->pkg))
		return state_ok(st, "No packages are listed");
	const struct pkg_database *database = pkg_begin(st, &a->pkg.options, &job.p);
	if (database == NULL)
		return -1;
	job.p.sets_hold = value_given(a->hold);
	if (value_truthy(a->pkg_verify) && job.p.manager->verify == NULL)
		return pkg_cannot(&job.p, "pkg_verify");
	if (value_truthy(a->pkg.sources) ?
		read_sources(&job, database) < 0 :
		(job.wanted = pkg_targets(&job.p, database, &a->pkg)) == NULL ||
		    resolve_latest(&job, database) < 0)
		return -1;

	struct value *missing = find_missing(&job, database);
	struct value *reinstalls = missing != NULL ?
	    find_reinstalls(&job, database, missing, a->pkg.options.reinstall) :
	    NULL;
	if (reinstalls == NULL || install(&job, missing, false) < 0 ||
	    install(&job, reinstalls, true) < 0)
		return -1;
	if (missing->len == 0 && reinstalls->len == 0)
		state_ok(st, "All specified packages are already installed");
	else if (!st->test && confirm(&job) < 0)
		return -1;
	return cancel_purges(&job) < 0 ? -1 : holds_settle(&job.p, job.wanted, a->hold);
}

const struct state_def pkg_installed_states[] = {
	DEFINE("pkg.installed", "Packages that are installed, at any version or at a given one.",
	    installed_spec, struct installed_args, pkg_installed, .watch = pkg_installed),
	{ .run = NULL },
};
