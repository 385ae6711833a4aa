#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/pip.h"
#include "states/lib/cache.h"
#include "states/lib/command.h"
#include "states/lib/paths.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/tool.h"

const struct arg_spec pip_install_spec[] = {
	PIP_REQUIREMENTS_ROW(ROLE_NEEDS_NETWORK),
	PIP_BIN_ENV_ROW,
	ARG_REFUSED("use_wheel"),
	ARG_REFUSED("no_use_wheel"),
	PIP_LOG_ROWS,
	ARG(struct pip_args, editable, ARG_ANY, "paths or VCS URLs to install in editable mode"),
	ARG(struct pip_args, find_links, ARG_ANY, "directories or pages that have packages",
	    .roles = ROLE_SERVER),
	ARG(struct pip_args, index_url, ARG_TEXT, "the package index"),
	ARG(struct pip_args, extra_index_url, ARG_TEXT, "a further index"),
	ARG(struct pip_args, no_index, ARG_BOOL, "use only find_links",
	    .roles = ROLE_STAYS_OFFLINE),
	ARG_REFUSED("mirrors"),
	ARG_REFUSED("build"),
	ARG(struct pip_args, target, ARG_TEXT, "install into this directory",
	    .roles = ROLE_MANAGED_PATH),
	ARG_REFUSED("download"),
	ARG_REFUSED("source"),
	ARG(struct pip_args, upgrade, ARG_BOOL, "install the newest version that is allowed"),
	ARG(struct pip_args, force_reinstall, ARG_BOOL, "install it even if it is there"),
	ARG(struct pip_args, ignore_installed, ARG_BOOL, "install over what is there"),
	ARG(struct pip_args, exists_action, ARG_TEXT, "for a path that exists: s, i, w or b"),
	ARG(struct pip_args, no_deps, ARG_BOOL, "leave out what it depends on"),
	ARG_REFUSED("no_install"),
	ARG_REFUSED("no_download"),
	ARG(struct pip_args, global_options, ARG_ANY, "options for setup.py"),
	ARG(struct pip_args, install_options, ARG_ANY, "options for setup.py install"),
	PIP_USER_ROW,
	PIP_CWD_ROW,
	ARG(struct pip_args, pre_releases, ARG_BOOL, "allow pre-releases"),
	ARG(struct pip_args, cert, ARG_TEXT, "the certificates to trust"),
	ARG_REFUSED("allow_all_external"),
	ARG_REFUSED("allow_external"),
	ARG_REFUSED("allow_unverified"),
	ARG_REFUSED("process_dependency_links"),
	ARG(struct pip_args, saltenv, ARG_TEXT, "the environment of salt:// URLs"),
	PIP_ENV_VARS_ROW,
	PIP_USE_VT_ROW,
	ARG(struct pip_args, trusted_host, ARG_ANY, "hosts whose certificates are not checked"),
	ARG(struct pip_args, no_cache_dir, ARG_BOOL, "do not use pip's cache"),
	ARG(struct pip_args, extra_args, ARG_LIST, "further arguments: words, or {option: value}"),
	ARG(struct pip_args, cache_dir, ARG_TEXT, "pip's cache", .alias = "download_cache"),
	ARG(struct pip_args, no_binary, ARG_ANY, "packages to build from source, or :all:"),
	ARG_WITHOUT_EFFECT("disable_version_check", "pip never checks its own version here"),
	ARG(struct pip_args, group, ARG_TEXT, "the group to run pip as"),
	ARG(struct pip_args, env, ARG_ANY, "variables, as cmd.run takes them"),
	ARG(struct pip_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static bool
is_given(const char *text)
{
	return text != NULL && *text != '\0';
}

static bool
has_password(const char *url)
{
	return is_given(url) && url_parse(url).credentials.len > 0;
}

static const char *
find_links_text(struct arena *ar, const struct pip_args *a)
{
	return value_join(ar, list_split(ar, a->find_links, ","), " ").ptr;
}

static bool
hides_find_links(struct arena *ar, const struct pip_args *a)
{
	const char *text = find_links_text(ar, a);

	return strcmp(text, url_redacted_in(ar, str_of(text))) != 0;
}

/*
 * URLs that may hold a password are passed here. Where an option adds to pip's own settings and a
 * variable replaces them, the variable is used only for a URL that does hold one.
 */
static struct value *
variables_of(struct arena *ar, const struct pip_args *a)
{
	struct value *layers = list_new(ar);
	struct value *own = dict_new(ar);

	dict_set_text(own, "PIP_DISABLE_PIP_VERSION_CHECK", "1");
	dict_set_text(own, "PIP_NO_INPUT", "1");
	/* What pip prints tells whether it has installed anything. */
	dict_set_text(own, "PIP_QUIET", "0");
	if (is_given(a->bin_env) && fs_is_dir(a->bin_env))
		dict_set_text(own, "VIRTUAL_ENV", a->bin_env);
	if (value_truthy(a->proxy))
		dict_set(own, "PIP_PROXY", a->proxy);
	if (is_given(a->index_url))
		dict_set_text(own, "PIP_INDEX_URL", a->index_url);
	if (has_password(a->extra_index_url))
		dict_set_text(own, "PIP_EXTRA_INDEX_URL", a->extra_index_url);
	if (hides_find_links(ar, a))
		dict_set_text(own, "PIP_FIND_LINKS", find_links_text(ar, a));
	list_extend(layers, list_of(ar, a->env));
	list_extend(layers, list_of(ar, a->env_vars));
	list_add(layers, own);
	return layers;
}

int
pip_run_program(struct task *t, const struct pip_args *a, const char *const *argv,
    enum pip_effect effect, struct command_result *result)
{
	struct command command = { .line = list_new(t->arena),
		.inspects = effect == PIP_INSPECTS,
		.once = effect == PIP_INSPECTS,
		.delicate = effect == PIP_INSTALLS,
		.options = { .cwd = a->cwd,
		    .runas = a->user,
		    .group = a->group,
		    .env = variables_of(t->arena, a),
		    .rstrip = true,
		    .umask = ARG_NO_MODE,
		    .reset_system_locale = true } };

	/* Otherwise even a query leaves .pyc files behind. */
	if (effect != PIP_INSTALLS)
		dict_set_text(command.options.env->items[command.options.env->len - 1],
		    "PYTHONDONTWRITEBYTECODE", "1");
	for (; *argv != NULL; argv++)
		list_add_text(command.line, *argv);
	return command_run(t, &command, result);
}

int
pip_check_path(struct task *t, const struct pip_args *a, const char *path)
{
	if (!is_given(path))
		return 0;
	return paths_check_for_program(t, is_given(a->user) ? a->user : t->runas,
	    is_given(a->cwd) ? path_join(t->arena, a->cwd, path) : path);
}

int
pip_check_destinations(struct task *t, const struct pip_args *a)
{
	const char *paths[] = { is_given(a->bin_env) && fs_is_dir(a->bin_env) ? a->bin_env : NULL,
		a->target, a->log, a->cache_dir };

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (pip_check_path(t, a, paths[i]) < 0)
			return -1;
	return 0;
}

static const char *
find_program(struct task *t, const char *bin_env)
{
	const char *found = NULL;

	if (!is_given(bin_env)) {
		for (const char *const *name = WORDS("python3", "python");
		     found == NULL && *name != NULL; name++)
			found = proc_which(t->arena, *name, NULL);
		return found != NULL ?
		    found :
		    err_null_unmet(t->err, "pip needs Python, which is not installed");
	}
	if (!fs_is_dir(bin_env))
		found = proc_which(t->arena, bin_env, NULL);
	else if ((found = proc_which(t->arena, path_join(t->arena, bin_env, "python"), NULL)) ==
	    NULL)
		found = proc_which(t->arena, path_join(t->arena, bin_env, "bin/python"), NULL);
	return found != NULL ?
	    found :
	    err_null_unmet(
		t->err, "%s is neither a virtualenv nor a pip or python program", bin_env);
}

int
pip_run(struct task *t, const struct pip_args *a, const char *const *words,
    struct command_result *result)
{
	const char *program = find_program(t, a->bin_env);
	struct words argv = words_new(t->arena);

	if (program == NULL || pip_check_destinations(t, a) < 0)
		return -1;
	if (is_given(a->bin_env) && *a->bin_env == '/')
		state_note_managed(t, a->bin_env);
	words_add(&argv, program);
	if (strstr(path_basename(program), "python") != NULL)
		words_extend(&argv, WORDS("-m", "pip"));
	words_extend(&argv, words);
	return pip_run_program(t, a, argv.items,
	    str_among(words[0], "index list freeze --version") ||
		    strcmp(words[1], "--dry-run") == 0 ?
		PIP_INSPECTS :
		PIP_INSTALLS,
	    result);
}

int
pip_require_success(struct task *t, const char *what, const struct command_result *result)
{
	struct proc_result ended = {
		.status = result->retcode, .out = result->out, .err = result->err
	};

	return result->retcode == 0 ? 0 : tool_failed(t, WORDS(what), &ended);
}

bool
pip_has_installed(const struct command_result *result)
{
	return str_find(result->out, STR("Successfully installed")) != STR_NOT_FOUND;
}

int
pip_require_index(struct task *t, const struct command_result *result)
{
	struct str line;

	for (struct str rest = result->err; str_next_line(&rest, &line);)
		if (str_find(line, STR("Retry(total=0")) != STR_NOT_FOUND)
			return err_set(t->err,
			    "pip could not reach an index, so it may have missed a later version: "
			    "%.*s",
			    STR_ARG(line));
	return 0;
}

static void
add_flag(struct words *words, const char *option, bool set)
{
	if (set)
		words_add(words, option);
}

static void
add_option(struct words *words, const char *option, const char *value)
{
	if (is_given(value))
		words_add(words, str_printf(words->arena, "%s=%s", option, value));
}

/* Once for each item of a list, or of text with commas. */
static void
add_options(struct words *words, const char *option, struct value *values)
{
	const struct value *items =
	    list_split(words->arena, value_truthy(values) ? values : NULL, ",");

	for (size_t i = 0; i < items->len; i++)
		add_option(words, option, value_show_text(words->arena, items->items[i]));
}

static void
add_index_options(struct words *words, const struct pip_args *a)
{
	if (a->timeout > 0)
		words_add(words, str_printf(words->arena, "--timeout=%" PRId64, a->timeout));
	if (!has_password(a->extra_index_url))
		add_option(words, "--extra-index-url", a->extra_index_url);
	if (!hides_find_links(words->arena, a))
		add_options(words, "--find-links", a->find_links);
	add_options(words, "--trusted-host", a->trusted_host);
	add_options(words, "--no-binary", a->no_binary);
	add_option(words, "--cert", a->cert);
	add_option(words, "--cache-dir", a->cache_dir);
	add_flag(words, "--no-cache-dir", a->no_cache_dir);
	add_flag(words, "--no-index", a->no_index);
	add_flag(words, "--pre", a->pre_releases);
}

static int
add_install_options(struct task *t, struct words *words, const struct pip_args *a)
{
	if (a->no_index && (is_given(a->index_url) || is_given(a->extra_index_url)))
		return err_set(t->err, "no_index cannot go with index_url or extra_index_url");
	add_index_options(words, a);
	add_option(words, "--log", a->log);
	add_option(words, "--target", a->target);
	add_option(words, "--exists-action", a->exists_action);
	add_options(words, "--global-option", a->global_options);
	add_options(words, "--install-option", a->install_options);

	add_flag(words, "--upgrade", a->upgrade);
	add_flag(words, "--force-reinstall", a->force_reinstall);
	add_flag(words, "--ignore-installed", a->ignore_installed);
	add_flag(words, "--no-deps", a->no_deps);
	for (size_t i = 0; a->extra_args != NULL && i < a->extra_args->len; i++) {
		const struct value *extra = a->extra_args->items[i];

		if (extra->kind != VALUE_DICT)
			words_add(words, value_show_text(t->arena, extra));
		for (size_t k = 0; extra->kind == VALUE_DICT && k < extra->len; k++) {
			if (value_is_container(extra->items[k]))
				return err_set(t->err, "in extra_args, %s must have a single value",
				    value_show_text(t->arena, extra->keys[k]));
			words_extend(words,
			    WORDS(value_show_text(t->arena, extra->keys[k]),
				value_show_text(t->arena, extra->items[k])));
		}
	}
	return 0;
}

/* Copies a requirements file into `scratch`, which is opened for the first. */
static const char *
add_file(struct task *t, const struct pip_args *a, struct scratch *scratch, const char *name,
    struct source *source)
{
	if (scratch->dir == NULL &&
	    scratch_open(t, is_given(a->user) ? a->user : t->runas, scratch) < 0)
		return NULL;
	return scratch_add(scratch, name, source);
}

/* A URL with a password goes through a file, since every user can read a program's arguments. */
static int
add_packages(struct task *t, struct words *words, const struct pip_args *a,
    const struct value *packages, struct scratch *scratch)
{
	struct words plain = words_new(t->arena);
	struct buf hidden = buf_new(t->arena);
	struct value *all = container_clone(
	    t->arena, list_split(t->arena, value_truthy(a->editable) ? a->editable : NULL, ","));
	size_t editables = all->len;

	list_extend(all, packages);
	for (size_t i = 0; i < all->len; i++) {
		const char *package = value_show_text(t->arena, all->items[i]);

		if (strpbrk(package, "\r\n") != NULL && has_password(package))
			return err_set(t->err, "a package's URL has a line break in it");
		if (has_password(package))
			buf_printf(&hidden, "%s%s\n", i < editables ? "--editable " : "", package);
		else if (i < editables)
			add_option(words, "--editable", package);
		else
			words_add(&plain, package);
	}
	if (hidden.len > 0) {
		struct source source = source_of_text(t->arena, buf_str(&hidden));
		const char *path = add_file(t, a, scratch, "packages.txt", &source);

		if (path == NULL)
			return -1;
		add_option(words, "--requirement", path);
	}
	words_add(words, "--");
	words_extend(words, plain.items);
	return 0;
}

static int
add_requirements(
    struct task *t, struct words *words, const struct pip_args *a, struct scratch *scratch)
{
	const struct value *files = list_split(t->arena, a->requirements, ",");
	struct source source;

	for (size_t i = 0; i < files->len; i++) {
		const char *path = value_show_text(t->arena, files->items[i]);

		if (str_starts(str_of(path), "salt://")) {
			if (source_locate(t, files->items[i], SOURCE_UNHASHED, NULL, &source) < 0)
				return -1;
			path = add_file(t, a, scratch,
			    str_printf(t->arena, "requirements-%zu.txt", i), &source);
		}
		if (path == NULL)
			return -1;
		add_option(words, "--requirement", path);
	}
	return 0;
}

int
pip_change(struct task *t, const struct pip_args *a, const char *action,
    const struct value *packages, struct command_result *result)
{
	struct words words = words_new(t->arena);
	struct scratch scratch = { 0 };
	struct task own = *t;
	int rc = -1;

	if (a->saltenv != NULL)
		own.saltenv = a->saltenv;
	words_add(&words, action);
	add_flag(&words, "--yes", strcmp(action, "uninstall") == 0);
	if (add_install_options(t, &words, a) == 0 &&
	    add_requirements(&own, &words, a, &scratch) == 0 &&
	    add_packages(t, &words, a, packages, &scratch) == 0)
		rc = pip_run(t, a, words.items, result);
	scratch_close(&scratch);
	return rc;
}

bool
pip_is_satisfied(struct task *t, const struct pip_args *a, const char *requirement)
{
	struct command_result result;

	return pip_run(t, a,
		   WORDS("install", "--dry-run", "--no-index", "--no-cache-dir", "--", requirement),
		   &result) == 0 &&
	    result.retcode == 0 && str_find(result.out, STR("Would install")) == STR_NOT_FOUND;
}

struct value *
pip_split_packages(struct arena *ar, struct value *pkgs)
{
	const struct value *given = list_split(ar, pkgs, ",");
	struct value *packages = list_new(ar);

	for (size_t i = 0; i < given->len; i++) {
		char *text = str_dup(ar, value_show(ar, given->items[i]));

		/* Any other semicolon starts a marker. */
		for (char *at = text; (at = strchr(at, ';')) != NULL; at++)
			if (strspn(at + 1 + strspn(at + 1, " "), "<>=!~") > 0)
				*at = ',';
		list_add_text(packages, text);
	}
	return packages;
}

struct value *
pip_available(struct task *t, const struct pip_args *a, const char *name)
{
	struct words words = words_new(t->arena);
	struct command_result result;
	struct str before;
	struct str rest;
	struct str line;

	words_extend(&words, WORDS("index", "versions"));
	add_index_options(&words, a);
	words_extend(&words, WORDS("--no-cache-dir", "--", name));
	if (pip_run(t, a, words.items, &result) < 0 || pip_require_index(t, &result) < 0)
		return NULL;
	if (str_cut(result.out, "Available versions:", &before, &rest) &&
	    str_next_line(&rest, &line))
		return list_split(t->arena, value_str(t->arena, line), ",");
	if (str_find(result.err, STR("No matching distribution")) == STR_NOT_FOUND &&
	    pip_require_success(t, "pip", &result) < 0)
		return NULL;
	return list_new(t->arena);
}
