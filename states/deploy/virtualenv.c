/* The virtualenv.* states and execution functions. */

#include <sys/stat.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/contents.h"
#include "states/deploy/family.h"
#include "states/deploy/forecast.h"
#include "states/deploy/pip.h"
#include "states/lib/cache.h"
#include "states/lib/command.h"
#include "states/lib/paths.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"
#include "thin/tool.h"

struct virtualenv_args {
	struct pip_args pip; /* first, so that rows for pip_args fit; `name` is the virtualenv */
	const char *venv_bin;
	bool system_site_packages;
	bool clear;
	const char *python;
	struct value *extra_search_dir;
	bool never_download;
	const char *prompt;
	bool with_pip;
	bool symlinks;
	bool upgrade;
};

static const struct arg_spec creation_spec[] = {
	ARG(struct virtualenv_args, venv_bin, ARG_TEXT,
	    "the virtualenv or pyvenv program; venv: Python's own module",
	    .fallback = "virtualenv"),
	ARG(struct virtualenv_args, system_site_packages, ARG_BOOL,
	    "let it see the system's packages"),
	ARG_WITHOUT_EFFECT("distribute", "virtualenv has not had it since version 1.10"),
	ARG(struct virtualenv_args, clear, ARG_BOOL, "start afresh, even if it exists"),
	ARG(struct virtualenv_args, python, ARG_TEXT, "its interpreter"),
	ARG(struct virtualenv_args, extra_search_dir, ARG_ANY,
	    "directories with wheels of pip and setuptools"),
	ARG(struct virtualenv_args, never_download, ARG_BOOL, "do not fetch pip and setuptools"),
	ARG(struct virtualenv_args, prompt, ARG_TEXT, "the shell's prompt while it is active"),
	ARG_NAMED("pip", struct virtualenv_args, with_pip, ARG_BOOL, "add pip if it comes without"),
	ARG(struct virtualenv_args, symlinks, ARG_BOOL, "for venv: link to the interpreter"),
	ARG(struct virtualenv_args, upgrade, ARG_BOOL, "for venv: move it to a newer interpreter"),
	PIP_USER_ROW,
	PIP_USE_VT_ROW,
	ARG(struct pip_args, saltenv, ARG_TEXT, "the environment of salt:// URLs"),
	ARG(struct pip_args, group, ARG_TEXT, "the group to run the programs as"),
	ARG(struct pip_args, env, ARG_ANY, "variables, as cmd.run takes them"),
	PIP_CWD_ROW,
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	ARG_NAMED("path", struct pip_args, name, ARG_TEXT, "the virtualenv", .required = true),
	ARGS_OF(creation_spec),
	ARG(struct pip_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec managed_spec[] = {
	ARG(struct pip_args, name, ARG_PATH, "the virtualenv", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARGS_OF(creation_spec),
	PIP_REQUIREMENTS_ROW(ROLE_NEEDS_NETWORK),
	ARG_NAMED("pip_pkgs", struct pip_args, pkgs, ARG_ANY, "packages to install in it",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct pip_args, index_url, ARG_TEXT, "the package index"),
	ARG(struct pip_args, extra_index_url, ARG_TEXT, "a further index"),
	ARG(struct pip_args, find_links, ARG_ANY, "directories or pages that have packages",
	    .roles = ROLE_SERVER),
	ARG(struct pip_args, no_index, ARG_BOOL, "use only find_links",
	    .roles = ROLE_STAYS_OFFLINE),
	ARG(struct pip_args, trusted_host, ARG_ANY, "hosts whose certificates are not checked"),
	ARG(struct pip_args, cert, ARG_TEXT, "the certificates to trust"),
	ARG(struct pip_args, pre_releases, ARG_BOOL, "allow pre-releases"),
	ARG(struct pip_args, no_deps, ARG_BOOL, "leave out what the packages depend on"),
	ARG(struct pip_args, no_binary, ARG_ANY, "packages to build from source, or :all:"),
	ARG(struct pip_args, extra_args, ARG_LIST, "further arguments for pip"),
	PIP_LOG_ROWS,
	PIP_ENV_VARS_ROW,
	ARG_NAMED("pip_exists_action", struct pip_args, exists_action, ARG_TEXT,
	    "for a path that exists: s, i, w or b"),
	ARG_NAMED("pip_ignore_installed", struct pip_args, ignore_installed, ARG_BOOL,
	    "install over what is there"),
	ARG_NAMED("pip_upgrade", struct pip_args, upgrade, ARG_BOOL,
	    "install the newest versions that are allowed"),
	ARG_NAMED(
	    "pip_no_cache_dir", struct pip_args, no_cache_dir, ARG_BOOL, "do not use pip's cache"),
	ARG_NAMED("pip_cache_dir", struct pip_args, cache_dir, ARG_TEXT, "pip's cache",
	    .alias = "pip_download_cache"),
	ARG_REFUSED("pip_download"),
	ARG_REFUSED("use_wheel"),
	ARG_REFUSED("no_use_wheel"),
	ARG_REFUSED("process_dependency_links"),
	ARG(struct pip_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec site_packages_spec[] = {
	ARG_NAMED("venv", struct pip_args, name, ARG_PATH, "the virtualenv", .required = true),
	{ 0 },
};

static const char *
python_of(struct arena *ar, const struct pip_args *a)
{
	return path_join(ar, a->name, "bin/python");
}

static void
add_virtualenv_command(struct words *argv, const struct virtualenv_args *a)
{
	const struct value *dirs = list_split(argv->arena, a->extra_search_dir, ",");

	words_add(argv, a->venv_bin);
	if (a->python != NULL && *a->python != '\0')
		words_add(argv, str_printf(argv->arena, "--python=%s", a->python));
	for (size_t i = 0; i < dirs->len; i++)
		words_add(argv,
		    str_printf(argv->arena, "--extra-search-dir=%s",
			value_show_text(argv->arena, dirs->items[i])));
	if (a->never_download)
		words_add(argv, "--never-download");
}

static int
add_command(struct task *t, struct words *argv, const struct virtualenv_args *a)
{
	bool is_module = strcmp(a->venv_bin, "venv") == 0;

	if (!is_module && strstr(a->venv_bin, "pyvenv") == NULL) {
		add_virtualenv_command(argv, a);
		return a->symlinks || a->upgrade ?
		    err_set(t->err, "%s has neither symlinks nor upgrade", a->venv_bin) :
		    0;
	}
	if (value_truthy(a->extra_search_dir) || a->never_download ||
	    (a->python != NULL && !is_module))
		return err_set(t->err,
		    "python, extra_search_dir and never_download are for virtualenv, not %s",
		    a->venv_bin);
	words_extend(argv,
	    is_module ? WORDS(a->python != NULL ? a->python : "python3", "-m", "venv") :
			WORDS(a->venv_bin));
	if (a->symlinks)
		words_add(argv, "--symlinks");
	if (a->upgrade)
		words_add(argv, "--upgrade");
	return 0;
}

/*
 * Whether `clear` has anything to do: 1, 0 or -1. The program empties whatever directory it is
 * given and enters mounts, so that is ruled out here.
 */
static int
check_clear(struct task *t, const struct virtualenv_args *a)
{
	const char *dir = a->pip.name;
	struct stat info;

	if (!a->clear)
		return 0;
	if (*dir != '/')
		return err_set(t->err, "with clear, the path of the virtualenv must be absolute");
	int found = paths_inspect(t, python_of(t->arena, &a->pip), &info);

	/* /usr has a bin/python too. */
	if (found > 0)
		found = paths_inspect(t, path_join(t->arena, dir, "bin/activate"), &info);
	if (found == 0)
		found = paths_inspect(t, path_join(t->arena, dir, "pyvenv.cfg"), &info);
	return found > 0 && contents_check(t, dir) < 0 ? -1 : found;
}

static int
create(struct task *t, const struct virtualenv_args *a, struct command_result *result)
{
	struct words argv = words_new(t->arena);
	/* As in Salt, a state's `cwd` is for pip, and may well lie in the new virtualenv. */
	struct pip_args plain = a->pip;

	if (*a->pip.name == '/')
		plain.cwd = NULL;
	int clears = check_clear(t, a);

	if (clears < 0 || pip_check_path(t, &a->pip, a->pip.name) < 0 ||
	    add_command(t, &argv, a) < 0)
		return -1;
	if (a->prompt != NULL && *a->prompt != '\0')
		words_add(&argv, str_printf(t->arena, "--prompt=%s", a->prompt));
	if (clears > 0)
		words_add(&argv, "--clear");
	if (a->system_site_packages)
		words_add(&argv, "--system-site-packages");
	words_extend(&argv, WORDS("--", a->pip.name));
	if (pip_run_program(t, &plain, argv.items, PIP_CREATES, result) < 0)
		return -1;
	if (result->retcode != 0 || !a->with_pip ||
	    fs_exists(path_join(t->arena, a->pip.name, "bin/pip")))
		return 0;
	return pip_run_program(t, &plain,
	    WORDS(python_of(t->arena, &plain), "-m", "ensurepip", "--default-pip"), PIP_CREATES,
	    result);
}

static struct value *
virtualenv_create(struct task *t, const void *args)
{
	struct command_result result;

	if (create(t, args, &result) < 0)
		return NULL;
	t->retcode = result.retcode;
	return command_result_value(t->arena, &result);
}

static struct value *
virtualenv_get_site_packages(struct task *t, const void *args)
{
	const char *path = tool_check(t,
	    (struct tool){ .argv = WORDS(python_of(t->arena, args), "-c",
			       "import sysconfig; print(sysconfig.get_path('purelib'))"),
		.inspects = true });

	return path != NULL ? value_text(t->arena, path) : NULL;
}

/*
 * The interpreter runs as `user`, who may have altered it. Python 2 prints its version on standard
 * error.
 */
static struct value *
python_version(struct task *t, const struct pip_args *a)
{
	struct pip_args plain = { .user = a->user };
	struct command_result result;

	if (pip_run_program(t, &plain, WORDS(python_of(t->arena, a), "-V"), PIP_INSPECTS, &result) <
	    0)
		return value_text(t->arena, "");
	return value_str(t->arena, result.out.len > 0 ? result.out : result.err);
}

static int
make(struct state *st, const struct virtualenv_args *a, const struct pip_args *pip)
{
	struct command_result result;
	int clears = check_clear(st->task, a);

	if (clears < 0)
		return -1;
	if (clears > 0) {
		/* A failure is ignored here, since a broken virtualenv is the reason to clear one.
		 */
		struct value *frozen = pip_frozen(st->task, pip);

		state_plan(st, "cleared_packages", frozen != NULL ? frozen : list_new(st->arena));
		state_plan(st, "old", python_version(st->task, pip));
	}
	if (!state_may_change(st, "%s the virtualenv %s", clears > 0 ? "clear" : "make", pip->name))
		return 0;
	if (create(st->task, a, &result) < 0 ||
	    pip_require_success(st->task, a->venv_bin, &result) < 0)
		return -1;
	if (!fs_is_file(python_of(st->arena, pip)))
		return err_set(st->err, "%s succeeded, but there is no %s", a->venv_bin,
		    python_of(st->arena, pip));
	state_plan(st, "new", python_version(st->task, pip));
	return state_done(st, "%s the virtualenv %s", clears > 0 ? "Cleared" : "Made", pip->name);
}

/* As Salt has it: a list, or empty text if there is nothing to list. */
static struct value *
only_in(struct arena *ar, const struct value *lines, const struct value *others)
{
	struct value *found = list_new(ar);

	for (size_t i = 0; i < lines->len; i++)
		if (list_find(others, lines->items[i]) == CONTAINER_NOT_FOUND)
			list_add(found, lines->items[i]);
	return found->len > 0 ? found : value_text(ar, "");
}

static int
install(struct state *st, const struct pip_args *a)
{
	const struct value *before = pip_frozen(st->task, a);
	struct command_result result;

	if (before == NULL || !state_may_change(st, "install packages in %s", a->name))
		return before == NULL ? -1 : 0;
	if (pip_change(st->task, a, "install", pip_split_packages(st->arena, a->pkgs), &result) < 0)
		return -1;
	const struct value *after = pip_frozen(st->task, a);

	if (after != NULL && !value_equal(before, after)) {
		struct value *packages = dict_ensure(st->changes, "packages", VALUE_DICT);

		dict_set(packages, "new", only_in(st->arena, after, before));
		dict_set(packages, "old", only_in(st->arena, before, after));
	}
	if (pip_require_success(st->task, "pip", &result) < 0 || after == NULL ||
	    (a->upgrade && !pip_has_installed(&result) && pip_require_index(st->task, &result) < 0))
		return -1;
	return state_done(st, "The packages in %s are installed", a->name);
}

static int
predict(struct state *st, const struct pip_args *a)
{
	const struct value *installed = pip_installed(st->task, a);
	int forecast = installed == NULL ?
	    -1 :
	    forecast_requirements(st, a, installed, pip_split_packages(st->arena, a->pkgs));

	if (forecast == FORECAST_INSTALL)
		state_may_change(st, "install packages in %s", a->name);
	if (forecast == FORECAST_UNKNOWN)
		state_may_change(
		    st, "run pip in %s, which alone can tell what is missing", a->name);
	return MIN_OF(forecast, 0);
}

static int
virtualenv_managed(struct state *st, const void *args)
{
	const struct virtualenv_args *a = args;
	struct stat python;
	/* A link to an interpreter that an upgrade of the system has removed does not count. */
	int exists = paths_inspect_target(st->task, python_of(st->arena, &a->pip), &python);
	const struct value *files = list_split(st->arena, a->pip.requirements, ",");
	struct pip_args pip = a->pip;
	struct source source;

	if (exists < 0 || pip_check_path(st->task, &pip, pip.name) < 0)
		return -1;
	pip.bin_env = pip.name;
	for (size_t i = 0; i < files->len; i++)
		if (str_starts(value_show(st->arena, files->items[i]), "salt://") &&
		    source_find(st, files->items[i], &source) < 0)
			return -1;
	if (exists > 0 && !a->clear)
		state_ok(st, "The virtualenv %s exists", pip.name);
	else if (make(st, a, &pip) < 0)
		return -1;
	if (st->result == STATE_PENDING || (files->len == 0 && !value_truthy(pip.pkgs)))
		return 0;
	return st->test ? predict(st, &pip) : install(st, &pip);
}

const struct state_def virtualenv_states[] = {
	DEFINE("virtualenv.manage", "The same as virtualenv.managed.", managed_spec,
	    struct virtualenv_args, virtualenv_managed),
	DEFINE("virtualenv.managed", "Make a Python environment, and install packages in it.",
	    managed_spec, struct virtualenv_args, virtualenv_managed),
	{ .run = NULL },
};

const struct function_def virtualenv_functions[] = {
	DEFINE("virtualenv.create", "Make a Python environment.", create_spec,
	    struct virtualenv_args, virtualenv_create),
	DEFINE("virtualenv.get_site_packages", "Where an environment has its packages.",
	    site_packages_spec, struct pip_args, virtualenv_get_site_packages),
	{ .run = NULL },
};
