/* The pip.* execution functions. */

#include <string.h>
#include <strings.h>

#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/family.h"
#include "states/deploy/pip.h"
#include "states/lib/command.h"
#include "thin/agent.h"
#include "thin/function.h"

#define PKGS_HELP "packages: a list, or text with commas"
#define WHICH_PIP_ROWS PIP_BIN_ENV_ROW, PIP_USER_ROW, PIP_CWD_ROW
#define NAME_ROW(word) \
	ARG_NAMED(word, struct pip_args, name, ARG_TEXT, "the package", .required = true)

struct versions_args {
	struct pip_args pip;
	bool include_alpha;
	bool include_beta;
	bool include_rc;
};

static const struct arg_spec install_spec[] = {
	ARG(struct pip_args, pkgs, ARG_ANY, PKGS_HELP, .roles = ROLE_NEEDS_NETWORK),
	ARGS_OF(pip_install_spec),
	{ 0 },
};

static const struct arg_spec uninstall_spec[] = {
	ARG(struct pip_args, pkgs, ARG_ANY, PKGS_HELP),
	PIP_REQUIREMENTS_ROW(0),
	PIP_BIN_ENV_ROW,
	PIP_LOG_ROWS,
	PIP_USER_ROW,
	PIP_CWD_ROW,
	ARG(struct pip_args, saltenv, ARG_TEXT, "the environment of salt:// URLs"),
	PIP_USE_VT_ROW,
	{ 0 },
};

static const struct arg_spec freeze_spec[] = {
	WHICH_PIP_ROWS,
	PIP_USE_VT_ROW,
	PIP_ENV_VARS_ROW,
	ARG(struct pip_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG_NAMED("prefix", struct pip_args, name, ARG_TEXT, "only the names that start with this"),
	WHICH_PIP_ROWS,
	PIP_ENV_VARS_ROW,
	ARG(struct pip_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec version_spec[] = {
	PIP_BIN_ENV_ROW,
	PIP_CWD_ROW,
	PIP_USER_ROW,
	{ 0 },
};

static const struct arg_spec upgrade_spec[] = {
	WHICH_PIP_ROWS,
	PIP_USE_VT_ROW,
	{ 0 },
};

static const struct arg_spec is_installed_spec[] = {
	NAME_ROW("pkgname"),
	WHICH_PIP_ROWS,
	{ 0 },
};

static const struct arg_spec upgrade_available_spec[] = {
	NAME_ROW("pkg"),
	WHICH_PIP_ROWS,
	{ 0 },
};

static const struct arg_spec versions_spec[] = {
	NAME_ROW("pkg"),
	PIP_BIN_ENV_ROW,
	ARG(struct versions_args, include_alpha, ARG_BOOL, "alpha releases too"),
	ARG(struct versions_args, include_beta, ARG_BOOL, "beta releases too"),
	ARG(struct versions_args, include_rc, ARG_BOOL, "release candidates too"),
	PIP_USER_ROW,
	PIP_CWD_ROW,
	ARG(struct pip_args, index_url, ARG_TEXT, "the package index"),
	ARG(struct pip_args, extra_index_url, ARG_TEXT, "a further index"),
	{ 0 },
};

static struct value *
change(struct task *t, const struct pip_args *a, const char *action)
{
	struct command_result result;

	if (pip_change(t, a, action, pip_split_packages(t->arena, a->pkgs), &result) < 0)
		return NULL;
	t->retcode = result.retcode;
	return command_result_value(t->arena, &result);
}

static struct value *
pip_install(struct task *t, const void *args)
{
	const struct pip_args *a = args;
	struct value *nothing = dict_new(t->arena);

	if (value_truthy(a->pkgs) || value_truthy(a->requirements) || value_truthy(a->editable))
		return change(t, a, "install");
	dict_set_int(nothing, "retcode", 0);
	dict_set_text(nothing, "stdout", "No packages to install.");
	return nothing;
}

static struct value *
pip_uninstall(struct task *t, const void *args)
{
	return change(t, args, "uninstall");
}

static struct value *
pip_freeze(struct task *t, const void *args)
{
	return pip_frozen(t, args);
}

static struct value *
pip_list(struct task *t, const void *args)
{
	const struct pip_args *a = args;
	struct value *installed = pip_installed(t, a);

	for (size_t i = installed != NULL && a->name != NULL ? installed->len : 0; i-- > 0;)
		if (strncasecmp(installed->keys[i]->str.ptr, a->name, strlen(a->name)) != 0)
			container_remove_at(installed, i);
	return installed;
}

static struct value *
pip_version(struct task *t, const void *args)
{
	struct command_result result;
	struct str word;

	if (pip_run(t, args, WORDS("--version"), &result) < 0 ||
	    pip_require_success(t, "pip", &result) < 0)
		return NULL;
	return str_skip(&result.out, "pip ") && str_next_word(&result.out, &word) ?
	    value_str(t->arena, word) :
	    value_none();
}

static struct value *
is_among(struct task *t, const struct value *packages, const struct pip_args *a)
{
	return packages != NULL ? value_bool(pip_version_in(t->arena, packages, a->name) != NULL) :
				  NULL;
}

static struct value *
pip_is_installed(struct task *t, const void *args)
{
	return is_among(t, pip_installed(t, args), args);
}

static struct value *
pip_upgrade_available(struct task *t, const void *args)
{
	return is_among(t, pip_outdated(t, args), args);
}

static struct value *
pip_list_upgrades(struct task *t, const void *args)
{
	return pip_outdated(t, args);
}

static struct value *
pip_upgrade(struct task *t, const void *args)
{
	const struct value *outdated = pip_outdated(t, args);

	return outdated != NULL ? pip_upgrade_all(t, args, outdated) : NULL;
}

static struct value *
pip_list_all_versions(struct task *t, const void *args)
{
	const struct versions_args *a = args;
	struct pip_args pip = a->pip;
	struct value *versions = list_new(t->arena);

	pip.pre_releases = a->include_alpha || a->include_beta || a->include_rc;
	const struct value *available = pip_available(t, &pip, pip.name);
	if (available == NULL)
		return NULL;
	for (size_t i = available->len; i-- > 0;) {
		const char *version = available->items[i]->str.ptr;

		if ((a->include_alpha || strchr(version, 'a') == NULL) &&
		    (a->include_beta || strchr(version, 'b') == NULL) &&
		    (a->include_rc || strstr(version, "rc") == NULL))
			list_add_text(versions, version);
	}
	return versions->len > 0 ? versions : value_none();
}

const struct function_def pip_functions[] = {
	DEFINE("pip.freeze", "The installed packages, as requirements.", freeze_spec,
	    struct pip_args, pip_freeze),
	DEFINE(
	    "pip.install", "Install Python packages.", install_spec, struct pip_args, pip_install),
	DEFINE("pip.is_installed", "Whether a package is installed.", is_installed_spec,
	    struct pip_args, pip_is_installed),
	DEFINE("pip.list", "The installed packages, with their versions.", list_spec,
	    struct pip_args, pip_list),
	DEFINE("pip.list_all_versions", "A package's versions, oldest first.", versions_spec,
	    struct versions_args, pip_list_all_versions),
	DEFINE("pip.list_upgrades", "The packages that have a newer version.", upgrade_spec,
	    struct pip_args, pip_list_upgrades),
	DEFINE("pip.uninstall", "Remove Python packages.", uninstall_spec, struct pip_args,
	    pip_uninstall),
	DEFINE("pip.upgrade", "Upgrade every package.", upgrade_spec, struct pip_args, pip_upgrade),
	DEFINE("pip.upgrade_available", "Whether a package has a newer version.",
	    upgrade_available_spec, struct pip_args, pip_upgrade_available),
	DEFINE("pip.version", "pip's version.", version_spec, struct pip_args, pip_version),
	{ .run = NULL },
};
