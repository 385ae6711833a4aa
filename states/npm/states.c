/* The states of npm: packages for Node.js. */

#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "states/families.h"
#include "states/lib/resource.h"
#include "states/npm/npm.h"

static const struct arg_spec installed_spec[] = {
	ARG(struct npm_args, name, ARG_TEXT, "NAME, NAME@VERSION, NAME@RANGE, a URL or a path",
	    .required = true, .roles = ROLE_NEEDS_NETWORK),
	ARG(struct npm_args, pkgs, ARG_LIST, "several packages, in place of the name"),
	NPM_DIR_ROW,
	NPM_USER_ROW("user"),
	ARG_NAMED("force_reinstall", struct npm_args, force, ARG_BOOL, "install in every run"),
	NPM_REGISTRY_ROW,
	NPM_ENV_ROW,
	{ 0 },
};

static const struct arg_spec removed_spec[] = {
	ARG(struct npm_args, name, ARG_TEXT, "the package", .required = true),
	NPM_DIR_ROW,
	NPM_USER_ROW("user"),
	{ 0 },
};

static const struct arg_spec bootstrap_spec[] = {
	ARG_NAMED("name", struct npm_args, dir, ARG_PATH, "the directory with package.json",
	    .required = true, .roles = ROLE_NEEDS_NETWORK),
	NPM_USER_ROW("user"),
	NPM_SILENT_ROW,
	{ 0 },
};

static const struct arg_spec cache_spec[] = {
	ARG(struct npm_args, name, ARG_TEXT, "the package"),
	NPM_USER_ROW("user"),
	ARG(struct npm_args, force, ARG_BOOL, "empty the whole cache, whatever the name"),
	{ 0 },
};

/* Splits NAME or NAME@VERSION, where NAME may have a @scope/. False for a URL or a path. */
static bool
split_package(struct str package, struct str *name, struct str *version)
{
	size_t scope = str_starts(package, "@") ? str_find(package, STR("/")) + 1 : 0;

	if (!str_cut(str_from(package, scope), "@", name, version))
		*version = STR("");
	bool is_named = str_only(*name, ASCII_LETTERS ASCII_DIGITS "._-") &&
	    !str_starts(*name, ".") && !str_ends(*name, ".tgz") &&
	    str_find(*version, STR(":")) == STR_NOT_FOUND;

	*name = str_slice(package, 0, scope + name->len);
	return is_named;
}

/* npm notes where a package came from, for some kinds of URL. */
static bool
came_from(const struct value *installed, const char *url)
{
	for (size_t i = 0; i < installed->len; i++)
		if (value_is_text(dict_get(installed->items[i], "resolved"), url))
			return true;
	return false;
}

static bool
is_tag(struct str version)
{
	return version.len > 1 && str_only(str_slice(version, 0, 2), ASCII_LETTERS);
}

/* Returns 1, 0 or -1. npm itself is asked about a range, and the registry about a tag. */
static int
is_installed(
    struct task *t, const struct npm_args *a, const struct value *installed, const char *package)
{
	struct str name;
	struct str wanted;

	if (!split_package(str_of(package), &name, &wanted))
		return came_from(installed, package);
	const char *version = dict_text(dict_find(installed, value_str(t->arena, name)), "version");

	if (version == NULL || wanted.len == 0 || str_is(wanted, version))
		return version != NULL;
	if (is_tag(wanted)) {
		const char *tagged = npm_query(t, a, WORDS("view", "--", package, "version"));

		return tagged != NULL ? strcmp(tagged, version) == 0 : -1;
	}
	const struct value *matching = npm_list(t, a, package, "0");
	return matching != NULL ? dict_find(matching, value_str(t->arena, name)) != NULL : -1;
}

/* Whatever npm is asked to do in a project, it also removes what package.json does not ask for. */
static int
check_no_strays(struct task *t, const struct value *installed, const struct value *named)
{
	struct value *names = list_new(t->arena);
	struct str name;
	struct str version;

	for (size_t i = 0; i < named->len; i++)
		if (split_package(value_show(t->arena, named->items[i]), &name, &version))
			list_add(names, value_str(t->arena, name));
	for (size_t i = 0; i < installed->len; i++)
		if (value_truthy(dict_get(installed->items[i], "extraneous")) &&
		    list_find(names, installed->keys[i]) == CONTAINER_NOT_FOUND)
			return err_set(t->err,
			    "npm would also remove %s, which package.json does not ask for",
			    installed->keys[i]->str.ptr);
	return 0;
}

/* NAME@VERSION for each package of `these` that `those` lacks or has in another form. */
static struct value *
differing(struct arena *ar, const struct value *these, const struct value *those)
{
	struct value *packages = list_new(ar);

	for (size_t i = 0; i < these->len; i++)
		if (dict_text(these->items[i], "version") != NULL &&
		    !value_equal(these->items[i], dict_find(those, these->keys[i])))
			list_add(packages,
			    value_printf(ar, "%s@%s", these->keys[i]->str.ptr,
				dict_text(these->items[i], "version")));
	return packages;
}

static int
install_missing(
    struct state *st, const struct npm_args *a, const struct value *before, struct value *missing)
{
	struct task *t = st->task;
	const char *names = url_redacted_in(st->arena, value_join(st->arena, missing, ", "));

	if (check_no_strays(t, before, missing) < 0)
		return -1;
	if (st->test) {
		state_plan(st, "old", list_new(st->arena));
		state_plan(st, "new", missing);
	}
	if (!state_may_change(st, "install %s", names))
		return 0;
	const struct value *after =
	    npm_install(t, a, missing, false) != NULL ? npm_list(t, a, NULL, "0") : NULL;

	if (after == NULL)
		return -1;
	struct value *new = a->force ? missing : differing(st->arena, after, before);
	if (new->len == 0)
		return state_done(st, "Already installed: %s", names);
	state_plan(st, "old", differing(st->arena, before, after));
	state_plan(st, "new", new);
	return state_done(st, "Installed %s", names);
}

static int
npm_installed(struct state *st, const void *args)
{
	const struct npm_args *a = args;
	const struct value *wanted = value_given(dict_get(st->low, "pkgs")) ?
	    a->pkgs :
	    list_of(st->arena, value_text(st->arena, a->name));
	const struct value *installed = npm_list(st->task, a, NULL, "0");
	struct value *missing = list_new(st->arena);

	if (installed == NULL)
		return resource_unreadable(st);
	for (size_t i = 0; i < wanted->len; i++) {
		const char *package = value_show_text(st->arena, wanted->items[i]);
		int there = 0;

		if (npm_check_package(st->task, package) < 0 ||
		    (!a->force && (there = is_installed(st->task, a, installed, package)) < 0))
			return -1;
		if (!there)
			list_add_text(missing, package);
	}
	if (missing->len == 0)
		return state_ok(st, "The packages are already installed");
	return install_missing(st, a, installed, missing);
}

static int
read_package(const struct resource *r, UNUSED struct value *found)
{
	const struct npm_args *a = r->context;
	struct task *t = r->task;

	if (a->dir != NULL && fs_is_missing(a->dir))
		return 0;
	const struct value *installed = npm_list(t, a, NULL, "0");

	if (installed == NULL)
		return -1;
	if (dict_text(dict_get(installed, r->name), "version") == NULL)
		return 0;
	return check_no_strays(t, installed, list_of(t->arena, value_text(t->arena, r->name))) < 0 ?
	    -1 :
	    1;
}

static int
remove_package(const struct resource *r)
{
	return npm_uninstall(r->task, r->context);
}

static const struct resource_type package_type = {
	.noun = "npm package",
	.read = read_package,
	.remove = remove_package,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static int
npm_removed(struct state *st, const void *args)
{
	const struct npm_args *a = args;
	struct resource r = resource_new(st, &package_type, a->name, a);

	return resource_absent(&r);
}

/* Plans what a report of `npm install` says was done: counts, or lists in npm 6. */
static bool
plan_report(struct state *st, const struct value *report)
{
	static const char *const kinds[] = { "added", "removed", "changed", "updated" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (value_truthy(dict_get(report, kinds[i])))
			state_plan(st, kinds[i], dict_get(report, kinds[i]));
	return st->planned->len > 0;
}

static int
npm_bootstrap(struct state *st, const void *args)
{
	const struct npm_args *a = args;
	const struct value *none = list_new(st->arena);
	const struct value *report = npm_install(st->task, a, none, true);

	if (report == NULL)
		return resource_unreadable(st);
	if (!plan_report(st, report))
		return state_ok(st, "%s has the packages that it asks for", a->dir);
	if (!state_may_change(st, "install the packages that %s asks for", a->dir))
		return 0;
	/* npm's dry run also counts optional packages for other systems. */
	container_clear(st->planned);
	if ((report = npm_install(st->task, a, none, false)) == NULL)
		return -1;
	plan_report(st, report);
	return state_done(st, "Installed the packages that %s asks for", a->dir);
}

static int
read_cache(const struct resource *r, UNUSED struct value *found)
{
	const struct value *keys = npm_cache_keys(r->task, r->context);

	return keys != NULL ? keys->len > 0 : -1;
}

static int
clean_cache(const struct resource *r)
{
	return npm_cache_clean(r->task, r->context);
}

static const struct resource_type cache_type = {
	.noun = "npm cache",
	.read = read_cache,
	.remove = clean_cache,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static int
npm_cache_cleaned(struct state *st, const void *args)
{
	struct npm_args a = *(const struct npm_args *)args;

	if (a.force)
		a.name = NULL;
	struct resource r = resource_new(
	    st, &cache_type, a.name != NULL ? str_printf(st->arena, "of %s", a.name) : NULL, &a);
	return resource_absent(&r);
}

static const struct state_def states[] = {
	DEFINE("npm.bootstrap", "The packages that a project's package.json asks for.",
	    bootstrap_spec, struct npm_args, npm_bootstrap),
	DEFINE("npm.cache_cleaned", "No such package in npm's cache.", cache_spec, struct npm_args,
	    npm_cache_cleaned),
	DEFINE("npm.installed", "Packages for Node.js.", installed_spec, struct npm_args,
	    npm_installed),
	DEFINE("npm.removed", "No such package.", removed_spec, struct npm_args, npm_removed),
	{ .run = NULL },
};

const struct family family_npm = { STATE_TABLES(states), FUNCTION_TABLES(npm_functions) };
