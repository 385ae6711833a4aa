/* The execution functions of npm. */

#include "base/err.h"
#include "base/words.h"
#include "data/container.h"
#include "states/npm/npm.h"

#define CACHE_PATH_ROW ARG_NAMED("path", struct npm_args, name, ARG_TEXT, "only this package")

static const struct arg_spec user_spec[] = {
	NPM_USER_ROW("runas"),
	NPM_ENV_ROW,
	{ 0 },
};

static const struct arg_spec install_spec[] = {
	ARG_NAMED("pkg", struct npm_args, name, ARG_TEXT, "by default what package.json asks for"),
	ARG(struct npm_args, pkgs, ARG_LIST, "several packages"),
	NPM_DIR_ROW,
	NPM_USER_ROW("runas"),
	NPM_REGISTRY_ROW,
	NPM_ENV_ROW,
	ARG(struct npm_args, dry_run, ARG_BOOL, "only tell what would be installed"),
	NPM_SILENT_ROW,
	{ 0 },
};

static const struct arg_spec uninstall_spec[] = {
	ARG_NAMED("pkg", struct npm_args, name, ARG_TEXT, "the package", .required = true),
	NPM_DIR_ROW,
	ARGS_OF(user_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG_NAMED("pkg", struct npm_args, name, ARG_TEXT, "only this package"),
	NPM_DIR_ROW,
	ARGS_OF(user_spec),
	ARG(struct npm_args, depth, ARG_TEXT, "how many levels of dependencies; by default all"),
	{ 0 },
};

static const struct arg_spec cache_list_spec[] = {
	CACHE_PATH_ROW,
	ARGS_OF(user_spec),
	{ 0 },
};

static const struct arg_spec cache_clean_spec[] = {
	ARGS_OF(cache_list_spec),
	ARG(struct npm_args, force, ARG_BOOL, "npm needs this to empty the whole cache"),
	{ 0 },
};

static struct value *
install(struct task *t, const void *args)
{
	const struct npm_args *a = args;
	const struct value *packages =
	    a->name != NULL ? list_of(t->arena, value_text(t->arena, a->name)) : a->pkgs;

	if (packages->len == 0 && a->dir == NULL)
		return err_null(t->err, "give a package, or the directory of a project");
	return npm_install(t, a, packages, a->dry_run);
}

static struct value *
uninstall(struct task *t, const void *args)
{
	return npm_uninstall(t, args) < 0 ? NULL : value_bool(true);
}

static struct value *
list(struct task *t, const void *args)
{
	const struct npm_args *a = args;

	return npm_list(t, a, a->name, a->depth);
}

static struct value *
cache_clean(struct task *t, const void *args)
{
	return npm_cache_clean(t, args) < 0 ? NULL : value_bool(true);
}

static struct value *
cache_list(struct task *t, const void *args)
{
	const struct npm_args *a = args;
	const char *said = npm_query(t, a, WORDS("cache", "ls", "--", a->name));

	return said != NULL ? value_text(t->arena, said) : NULL;
}

static struct value *
cache_path(struct task *t, const void *args)
{
	const char *said = npm_query(t, args, WORDS("config", "get", "cache"));

	return said != NULL ? value_text(t->arena, said) : NULL;
}

const struct function_def npm_functions[] = {
	DEFINE("npm.cache_clean", "Remove packages from npm's cache.", cache_clean_spec,
	    struct npm_args, cache_clean),
	DEFINE("npm.cache_list", "What npm's cache holds.", cache_list_spec, struct npm_args,
	    cache_list),
	DEFINE("npm.cache_path", "Where npm's cache is.", user_spec, struct npm_args, cache_path),
	DEFINE("npm.install", "Install packages.", install_spec, struct npm_args, install),
	DEFINE("npm.list", "The installed packages.", list_spec, struct npm_args, list),
	DEFINE("npm.uninstall", "Remove a package.", uninstall_spec, struct npm_args, uninstall),
	{ .run = NULL },
};
