/* The pkg.* functions that report installed and available versions. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/query.h"
#include "states/pkg/packages/tables.h"
#include "thin/agent.h"
#include "thin/function.h"

#define QUERY_AS_LIST_ROW \
	ARG(struct query_args, versions_as_list, ARG_BOOL, "give lists of versions")

static const struct arg_spec options_spec[] = { QUERY_OPTION_ROWS, { 0 } };
static const struct arg_spec names_spec[] = { QUERY_NAMES_ROW, QUERY_OPTION_ROWS, { 0 } };

static const struct arg_spec name_spec[] = {
	ARG_NAMED("name", struct query_args, first, ARG_TEXT, "the name", .required = true),
	QUERY_OPTION_ROWS,
	{ 0 },
};

const struct pkg_database *
query_begin(struct task *t, const struct query_args *a, struct pkg *p)
{
	return pkg_open(t, &a->options, p) < 0 ? NULL : pkg_database(p);
}

struct value *
query_unwrapped(struct arena *ar, struct value *answers)
{
	if (answers->len == 0)
		return value_text(ar, "");
	return answers->len == 1 ? answers->items[0] : answers;
}

struct value *
query_expand(struct arena *ar, const struct value *names, const struct value *packages)
{
	struct value *expanded = dict_new(ar);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(ar, names->items[i]);

		if (!str_is_glob(name))
			dict_set(expanded, name, value_none());
		for (size_t k = 0; str_is_glob(name) && k < packages->len; k++)
			if (str_glob(name, packages->keys[k]->str.ptr))
				dict_set(expanded, packages->keys[k]->str.ptr, value_none());
	}
	return expanded;
}

struct value *
query_patterns(struct arena *ar, const struct query_args *a)
{
	return a->names != NULL && a->names->len > 0 ? a->names : list_of(ar, value_text(ar, "*"));
}

static struct value *
versions_of(struct arena *ar, const struct query_args *a, const struct value *packages)
{
	struct value *answers = query_expand(ar, query_patterns(ar, a), packages);

	for (size_t i = 0; i < answers->len; i++) {
		const char *name = answers->keys[i]->str.ptr;

		container_replace(answers, i,
		    a->versions_as_list ? value_copy(ar, list_of(ar, dict_get(packages, name))) :
					  pkg_version_text(ar, packages, name));
	}
	return answers;
}

static const struct arg_spec version_spec[] = { QUERY_NAMES_ROW, QUERY_AS_LIST_ROW,
	QUERY_OPTION_ROWS, { 0 } };

static struct value *
function_version(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;
	const struct pkg_database *database = query_begin(t, a, &p);

	if (database == NULL)
		return NULL;
	if (a->names->len == 0)
		return dict_new(t->arena);
	struct value *answers = versions_of(t->arena, a, database->installed);
	return str_is_glob(value_join(t->arena, a->names, " ").ptr) ?
	    answers :
	    query_unwrapped(t->arena, answers);
}

static const struct arg_spec list_spec[] = {
	QUERY_AS_LIST_ROW,
	ARG(struct query_args, removed, ARG_BOOL,
	    "apt: those that are removed and not purged instead"),
	ARG(struct query_args, purge_desired, ARG_BOOL,
	    "apt: only those that are marked for purging"),
	ARG_REFUSED("attr"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_list_pkgs(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;
	const struct pkg_database *database = query_begin(t, a, &p);

	if (database == NULL)
		return NULL;
	if (a->removed)
		return database->leftovers != NULL ? versions_of(t->arena, a, database->leftovers) :
						     dict_new(t->arena);
	struct value *answers = versions_of(t->arena, a, database->installed);

	for (size_t i = a->purge_desired ? answers->len : 0; i-- > 0;)
		if (!value_is_text(dict_find(database->selections, answers->keys[i]), "purge"))
			container_remove_at(answers, i);
	return answers;
}

static const struct arg_spec compare_spec[] = {
	ARG_NAMED("pkg1", struct query_args, first, ARG_TEXT, "a version", .required = true,
	    .alias = "ver1"),
	ARG_NAMED("pkg2", struct query_args, second, ARG_TEXT, "another", .required = true,
	    .alias = "ver2"),
	ARG_NAMED("ignore_epoch", struct query_args, options.ignore_epoch, ARG_ANY,
	    "leave their epochs out"),
	ARG_NAMED("others", struct query_args, options.others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static struct value *
function_version_cmp(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct str first = str_of(a->first);
	struct str second = str_of(a->second);
	struct pkg p;

	if (pkg_open(t, NULL, &p) < 0)
		return NULL;
	if (value_truthy(a->options.ignore_epoch)) {
		first = version_without_epoch(first);
		second = version_without_epoch(second);
	}
	return value_int(t->arena, p.manager->order(first, second));
}

/* The names as keys. They go to the manager's programs, so none may look like an option. */
static struct value *
checked_names(struct pkg *p, const struct value *names)
{
	struct value *checked = dict_new(p->arena);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(p->arena, names->items[i]);

		if (*name == '-')
			return err_null(p->err, "'%s' is not the name of a package", name);
		dict_set_text(checked, name, "");
	}
	return checked;
}

static const struct arg_spec latest_spec[] = {
	QUERY_NAMES_ROW,
	ARG(struct query_args, show_installed, ARG_BOOL,
	    "give the version also if it is installed"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_latest_version(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;
	const struct pkg_database *database = query_begin(t, a, &p);
	struct value *answers = database != NULL ? checked_names(&p, a->names) : NULL;
	const struct value *candidates = answers == NULL || pkg_refresh_if_due(&p, true) < 0 ?
	    NULL :
	    pkg_candidates(&p, answers);

	if (candidates == NULL)
		return NULL;
	for (size_t i = 0; i < candidates->len; i++)
		if (a->show_installed ||
		    pkg_direction(
			&p, database, candidates->keys[i]->str.ptr, candidates->items[i]) > 0)
			dict_put(answers, candidates->keys[i], candidates->items[i]);
	return query_unwrapped(t->arena, answers);
}

static struct value *
function_upgrade_available(struct task *t, const void *args)
{
	struct query_args a = *(const struct query_args *)args;

	a.names = list_of(t->arena, value_text(t->arena, a.first));
	const struct value *version = function_latest_version(t, &a);
	return version != NULL ? value_bool(value_truthy(version)) : NULL;
}

static struct value *
function_list_upgrades(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;

	if (pkg_open(t, &a->options, &p) < 0 || pkg_refresh_if_due(&p, true) < 0)
		return NULL;
	return p.manager->upgrades(
	    &p, a->options.dist_upgrade == NULL || value_truthy(a->options.dist_upgrade));
}

static struct value *
function_list_repo_pkgs(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *patterns = query_patterns(t->arena, a);
	struct value *answers = dict_new(t->arena);
	struct pkg p;
	const struct value *names =
	    pkg_open(t, &a->options, &p) < 0 ? NULL : checked_names(&p, patterns);
	const struct value *packages = names == NULL || pkg_refresh_if_due(&p, false) < 0 ?
	    NULL :
	    p.manager->available(&p, pkg_names(t->arena, names));

	if (packages == NULL)
		return NULL;
	names = query_expand(t->arena, patterns, packages);
	for (size_t i = 0; i < names->len; i++) {
		const struct value *versions =
		    list_of(t->arena, dict_find(packages, names->keys[i]));

		for (size_t k = versions->len; k-- > 0;)
			list_add(dict_ensure(answers, names->keys[i]->str.ptr, VALUE_LIST),
			    versions->items[k]);
	}
	return answers;
}

static const struct arg_spec selections_spec[] = {
	ARG_NAMED("pattern", struct query_args, first, ARG_TEXT, "a glob for the names",
	    .fallback = "'*'"),
	ARG_NAMED(
	    "state", struct query_args, second, ARG_TEXT, "only install, hold, deinstall or purge"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_get_selections(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *answers = dict_new(t->arena);
	struct pkg p;
	const struct pkg_database *database = query_begin(t, a, &p);

	if (database == NULL)
		return NULL;
	if (database->selections == NULL) {
		pkg_cannot(&p, "pkg.get_selections");
		return NULL;
	}
	if (a->second != NULL)
		dict_set(answers, a->second, list_new(t->arena));
	for (size_t i = 0; i < database->selections->len; i++) {
		const char *name = database->selections->keys[i]->str.ptr;
		const struct value *selection = database->selections->items[i];

		if (str_glob(a->first, name) &&
		    (a->second == NULL || value_is_text(selection, a->second)))
			list_add_text(dict_ensure(answers, selection->str.ptr, VALUE_LIST), name);
	}
	return answers;
}

static struct value *
function_list_holds(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;
	const struct value *holds = pkg_open(t, &a->options, &p) < 0 ? NULL : p.manager->holds(&p);

	return holds != NULL ? dict_keys(t->arena, holds) : NULL;
}

static struct value *
function_list_downloaded(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *details = dict_new(t->arena);
	struct pkg p;

	return pkg_open(t, &a->options, &p) < 0 || pkg_downloaded(&p, NULL, details) == NULL ?
	    NULL :
	    details;
}

static struct value *
function_group_info(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;

	return pkg_open(t, &a->options, &p) < 0 ? NULL : pkg_group(&p, a->first);
}

static struct value *
function_normalize_name(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct pkg p;
	const struct pkg_database *database = query_begin(t, a, &p);

	return database != NULL ? value_text(t->arena, pkg_normalize(&p, database, a->first)) :
				  NULL;
}

const struct function_def pkg_query_functions[] = {
	DEFINE("pkg.available_version", "The same as pkg.latest_version.", latest_spec,
	    struct query_args, function_latest_version),
	DEFINE("pkg.get_selections", "What dpkg is to do with each package.", selections_spec,
	    struct query_args, function_get_selections),
	DEFINE("pkg.group_info", "The packages of a group.", name_spec, struct query_args,
	    function_group_info),
	DEFINE("pkg.latest_version", "The version to install, or '' if that is installed.",
	    latest_spec, struct query_args, function_latest_version),
	DEFINE("pkg.list_downloaded", "The packages in the manager's cache.", options_spec,
	    struct query_args, function_list_downloaded),
	DEFINE("pkg.list_holds", "The names of the held packages.", options_spec, struct query_args,
	    function_list_holds),
	DEFINE("pkg.list_pkgs", "The installed packages and their versions.", list_spec,
	    struct query_args, function_list_pkgs),
	DEFINE("pkg.list_repo_pkgs", "The available versions, newest first.", names_spec,
	    struct query_args, function_list_repo_pkgs),
	DEFINE("pkg.list_upgrades", "The packages that an upgrade would install.", options_spec,
	    struct query_args, function_list_upgrades),
	DEFINE("pkg.normalize_name", "A name without the native architecture.", name_spec,
	    struct query_args, function_normalize_name),
	DEFINE("pkg.upgrade_available", "Whether a package has a later version.", name_spec,
	    struct query_args, function_upgrade_available),
	DEFINE("pkg.version", "The installed version, or ''.", version_spec, struct query_args,
	    function_version),
	DEFINE("pkg.version_cmp", "Compare two versions: -1, 0 or 1.", compare_spec,
	    struct query_args, function_version_cmp),
	{ .run = NULL },
};
