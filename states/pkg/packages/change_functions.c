/* The pkg.* functions that install, remove, upgrade and hold packages. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/packages/transaction.h"
#include "thin/agent.h"
#include "thin/function.h"

static const struct pkg_database *
begin(struct task *t, const struct pkg_options *options, struct pkg *p)
{
	return pkg_open(t, options, p) < 0 ? NULL : pkg_database(p);
}

/* A function that fails returns no result, so its error lists what it had changed by then. */
static struct value *
finish(struct pkg *p, int rc, struct value *changes)
{
	if (rc < 0 && changes->len > 0)
		err_append(p->err, "\nchanged all the same: %s", value_repr(p->arena, changes));
	return rc < 0 ? NULL : changes;
}

struct install_args {
	struct pkg_args pkg;
	struct value *advisory_ids;
};

static const struct arg_spec install_spec[] = {
	ARGS_FROM(struct install_args, pkg, pkg_fetching_spec),
	ARG(struct install_args, advisory_ids, ARG_LIST,
	    "dnf, zypper: advisories to install instead"),
	{ 0 },
};

static int
read_request(struct pkg *p, const struct pkg_database *database, const struct pkg_args *a,
    struct pkg_request *request)
{
	if (!value_truthy(a->sources)) {
		*request = (struct pkg_request){ pkg_requested(p, database, a), NULL };
		pkg_take_latest(p, request->requested);
		return request->requested != NULL ? 0 : -1;
	}
	const struct value *sources = pkg_sources(p, database, a);

	*request = (struct pkg_request){ dict_new(p->arena), dict_new(p->arena) };
	for (size_t i = 0; sources != NULL && i < sources->len; i++)
		if (pkg_request_source(
			p, request, sources->keys[i]->str.ptr, sources->items[i]->str.ptr) < 0)
			return -1;
	return sources != NULL ? 0 : -1;
}

static struct value *
function_install(struct task *t, const void *args)
{
	const struct install_args *a = args;
	struct value *changes = dict_new(t->arena);
	struct pkg_request request;
	struct pkg p;
	const struct pkg_database *database = begin(t, &a->pkg.options, &p);

	if (database == NULL || pkg_refresh_if_due(&p, false) < 0)
		return NULL;
	if (a->advisory_ids->len > 0)
		return finish(&p,
		    pkg_transact(&p,
			(struct pkg_transaction){
			    .action = PKG_PATCH, .advisories = a->advisory_ids },
			changes),
		    changes);
	if (a->pkg.name == NULL && pkg_none_listed(&a->pkg))
		return changes;
	if (read_request(&p, database, &a->pkg, &request) < 0)
		return NULL;
	return finish(&p,
	    pkg_transact(&p, (struct pkg_transaction){ PKG_INSTALL, request, NULL }, changes),
	    changes);
}

static int
remove_packages(struct pkg *p, struct value *packages, bool purge, struct value *changes)
{
	struct pkg_transaction what = { purge ? PKG_PURGE : PKG_REMOVE, { packages, NULL }, NULL };

	return packages->len > 0 ? pkg_transact(p, what, changes) : 0;
}

static struct value *
uninstall(struct task *t, const struct pkg_args *a, bool purge)
{
	struct value *changes = dict_new(t->arena);
	struct pkg p;
	const struct pkg_database *database = begin(t, &a->options, &p);
	const struct value *requested = database != NULL ? pkg_requested(&p, database, a) : NULL;

	if (requested == NULL)
		return NULL;
	return finish(&p,
	    remove_packages(&p, pkg_removable(&p, database, requested, purge), purge, changes),
	    changes);
}

static struct value *
function_remove(struct task *t, const void *args)
{
	return uninstall(t, args, false);
}

static struct value *
function_purge(struct task *t, const void *args)
{
	return uninstall(t, args, true);
}

static const struct arg_spec upgrade_spec[] = {
	ARGS_FROM(struct pkg_args, options, pkg_options_spec),
	ARG(struct pkg_args, name, ARG_TEXT, "upgrade only this package"),
	ARG(struct pkg_args, pkgs, ARG_ANY, "upgrade only these packages"),
	{ 0 },
};

static struct value *
function_upgrade(struct task *t, const void *args)
{
	const struct pkg_args *a = args;
	struct value *changes = dict_new(t->arena);
	const struct value *names = NULL;
	struct pkg p;
	const struct pkg_database *database = begin(t, &a->options, &p);

	if (database == NULL || pkg_refresh_if_due(&p, true) < 0)
		return NULL;
	if (a->name == NULL && pkg_none_listed(a))
		return changes;
	if ((a->name != NULL || value_truthy(a->pkgs)) &&
	    (names = pkg_requested(&p, database, a)) == NULL)
		return NULL;
	return finish(&p, pkg_upgrade(&p, names, changes), changes);
}

struct refresh_args {
	struct pkg_options options;
	bool failhard;
};

static const struct arg_spec refresh_spec[] = {
	ARGS_FROM(struct refresh_args, options, pkg_options_spec),
	ARG(struct refresh_args, failhard, ARG_BOOL,
	    "apt: fail if any repository cannot be reached"),
	{ 0 },
};

static struct value *
function_refresh_db(struct task *t, const void *args)
{
	const struct refresh_args *a = args;
	struct pkg_options options = a->options;
	struct pkg p;

	options.insists = a->failhard;
	return pkg_open(t, &options, &p) < 0 ? NULL : pkg_refresh(&p);
}

static struct value *
set_holds(struct task *t, const struct pkg_args *a, bool hold)
{
	struct value *reports = dict_new(t->arena);
	struct pkg p;
	const struct pkg_database *database = begin(t, &a->options, &p);
	bool sources = value_truthy(a->sources);
	const struct value *requested =
	    database == NULL ? NULL : (sources ? pkg_sources : pkg_requested)(&p, database, a);

	for (size_t i = 0; requested != NULL && i < requested->len; i++) {
		struct value *report = holds_set(
		    &p, requested->keys[i]->str.ptr, sources ? NULL : requested->items[i], hold);

		if (report == NULL)
			return NULL;
		dict_put(reports, requested->keys[i], report);
	}
	return requested != NULL ? reports : NULL;
}

static struct value *
function_hold(struct task *t, const void *args)
{
	return set_holds(t, args, true);
}

static struct value *
function_unhold(struct task *t, const void *args)
{
	return set_holds(t, args, false);
}

struct autoremove_args {
	bool list_only;
	bool purge;
};

static const struct arg_spec autoremove_spec[] = {
	ARG(struct autoremove_args, list_only, ARG_BOOL, "only return their names"),
	ARG(struct autoremove_args, purge, ARG_BOOL, "remove their configuration too"),
	{ 0 },
};

static struct value *
function_autoremove(struct task *t, const void *args)
{
	const struct autoremove_args *a = args;
	struct value *changes = dict_new(t->arena);
	struct value *requested = dict_new(t->arena);
	struct pkg p;

	if (pkg_open(t, NULL, &p) < 0 ||
	    (p.manager->unneeded == NULL && pkg_cannot(&p, "pkg.autoremove") < 0))
		return NULL;
	struct value *names = p.manager->unneeded(&p);
	if (names == NULL || a->list_only)
		return names;
	for (size_t i = 0; i < names->len; i++)
		dict_put(requested, names->items[i], value_none());
	int rc = remove_packages(&p, requested, a->purge, changes);
	struct value *removed = dict_get(changes, "installed");

	return finish(&p, rc, a->purge && removed != NULL ? removed : changes);
}

struct selections_args {
	const char *path;
	struct value *selection;
	struct pkg_options options;
};

static const struct arg_spec selections_spec[] = {
	ARG(struct selections_args, path, ARG_TEXT, "a file such as dpkg --get-selections writes"),
	ARG(struct selections_args, selection, ARG_DICT,
	    "or lists of names under install, hold, deinstall and purge"),
	ARG_REFUSED("clear"),
	ARGS_FROM(struct selections_args, options, pkg_options_spec),
	{ 0 },
};

static struct value *
read_selections(struct pkg *p, const struct selections_args *a)
{
	struct value *selections = a->selection != NULL ? a->selection : dict_new(p->arena);
	struct str text = STR("");
	struct str line;
	struct str name;

	if (a->path != NULL && a->selection != NULL)
		return err_null(p->err, "path and selection cannot be used together");
	if (a->path != NULL && pkg_fetch(p, a->path, &text) < 0)
		return NULL;
	while (str_next_line(&text, &line))
		if (str_next_word(&line, &name))
			list_add(
			    dict_ensure(selections, str_dup(p->arena, str_trim(line)), VALUE_LIST),
			    value_str(p->arena, name));
	for (size_t i = 0; i < selections->len; i++)
		if (!str_among(value_show_text(p->arena, selections->keys[i]),
			"install hold deinstall purge"))
			return err_null(p->err, "%s is none of install, hold, deinstall and purge",
			    value_repr(p->arena, selections->keys[i]));
	return selections;
}

static struct value *
function_set_selections(struct task *t, const void *args)
{
	const struct selections_args *a = args;
	struct value *changes = dict_new(t->arena);
	struct pkg p;
	const struct pkg_database *database = begin(t, &a->options, &p);

	if (database == NULL ||
	    (database->selections == NULL && pkg_cannot(&p, "pkg.set_selections") < 0))
		return NULL;
	const struct value *selections = read_selections(&p, a);
	for (size_t i = 0; selections != NULL && i < selections->len; i++) {
		const struct value *names = list_of(t->arena, selections->items[i]);
		struct value *selection = selections->keys[i];

		for (size_t k = 0; k < names->len; k++) {
			const char *name = value_show_text(t->arena, names->items[k]);
			struct value *old =
			    value_text(t->arena, dict_text(database->selections, name));

			if (value_equal(old, selection))
				continue;
			if (dpkg_select(&p, name, selection->str.ptr) < 0)
				return finish(&p, -1, changes);
			dict_set(changes, name, pkg_old_new(t->arena, old, selection));
		}
	}
	return selections != NULL ? changes : NULL;
}

const struct function_def pkg_change_functions[] = {
	DEFINE("pkg.autoremove", "Remove the packages that nothing needs any more.",
	    autoremove_spec, struct autoremove_args, function_autoremove),
	DEFINE("pkg.hold", "Keep packages from being upgraded.", pkg_args_spec, struct pkg_args,
	    function_hold),
	DEFINE("pkg.install", "Install or upgrade packages.", install_spec, struct install_args,
	    function_install),
	DEFINE("pkg.purge", "Remove packages and their configuration.", pkg_args_spec,
	    struct pkg_args, function_purge),
	DEFINE("pkg.refresh_db", "Update the lists of available packages.", refresh_spec,
	    struct refresh_args, function_refresh_db),
	DEFINE("pkg.remove", "Remove packages.", pkg_args_spec, struct pkg_args, function_remove),
	DEFINE("pkg.set_selections", "Set what dpkg is to do with packages.", selections_spec,
	    struct selections_args, function_set_selections),
	DEFINE("pkg.unhold", "Release held packages.", pkg_args_spec, struct pkg_args,
	    function_unhold),
	DEFINE("pkg.update", "The same as pkg.upgrade.", upgrade_spec, struct pkg_args,
	    function_upgrade),
	DEFINE(
	    "pkg.upgrade", "Upgrade the system.", upgrade_spec, struct pkg_args, function_upgrade),
	{ .run = NULL },
};
