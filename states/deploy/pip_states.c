/* pip.installed, pip.removed and pip.uptodate. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/url.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/family.h"
#include "states/deploy/forecast.h"
#include "states/deploy/pip.h"
#include "states/deploy/requirement.h"
#include "states/lib/command.h"
#include "thin/state.h"

static const struct arg_spec installed_spec[] = {
	ARG(struct pip_args, name, ARG_TEXT,
	    "a requirement, such as django>=4,<5, or a URL or path", .required = true,
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct pip_args, pkgs, ARG_ANY, "a list of such, in place of `name`"),
	ARG_WITHOUT_EFFECT("repo", "Salt no longer uses it"),
	ARGS_OF(pip_install_spec),
	{ 0 },
};

static const struct arg_spec removed_spec[] = {
	ARG(struct pip_args, name, ARG_TEXT, "the package", .required = true),
	PIP_REQUIREMENTS_ROW(0),
	PIP_BIN_ENV_ROW,
	PIP_LOG_ROWS,
	PIP_USER_ROW,
	PIP_CWD_ROW,
	PIP_USE_VT_ROW,
	{ 0 },
};

static const struct arg_spec uptodate_spec[] = {
	ARG(struct pip_args, name, ARG_TEXT, "any name; the state is about every package",
	    .roles = ROLE_NEEDS_NETWORK),
	PIP_BIN_ENV_ROW,
	PIP_USER_ROW,
	PIP_CWD_ROW,
	PIP_USE_VT_ROW,
	{ 0 },
};

static int
install(struct state *st, const struct pip_args *a, const struct value *packages,
    struct command_result *result)
{
	if (pip_change(st->task, a, "install", packages, result) < 0 ||
	    pip_require_success(st->task, "pip", result) < 0)
		return -1;
	return a->upgrade && !pip_has_installed(result) ? pip_require_index(st->task, result) : 0;
}

/* An item may also be {name: specifier}. */
static struct value *
wanted_packages(struct state *st, const struct pip_args *a)
{
	struct value *packages = list_new(st->arena);

	if (!value_truthy(a->pkgs)) {
		list_add_text(packages, a->name);
		return packages;
	}
	if (!value_is_sequence(a->pkgs))
		return err_null(st->err, "pkgs must be a list");
	for (size_t i = 0; i < a->pkgs->len; i++) {
		const struct value *item = a->pkgs->items[i];

		if (item->kind == VALUE_DICT && item->len == 1)
			list_add(packages,
			    value_printf(st->arena, "%s %s",
				value_show_text(st->arena, item->keys[0]),
				value_show_text(st->arena, item->items[0])));
		else
			list_add_text(packages, value_show_text(st->arena, item));
	}
	return packages;
}

static int
install_files(struct state *st, const struct pip_args *a)
{
	/* Here `name` is only the state's ID. */
	const struct value *further =
	    value_truthy(a->pkgs) ? wanted_packages(st, a) : list_new(st->arena);
	struct command_result result;

	if (further == NULL)
		return -1;
	if (st->test && !value_truthy(a->editable)) {
		/* An earlier state may yet make the virtualenv. */
		const struct value *installed = pip_installed(st->task, a);
		int forecast = forecast_requirements(
		    st, a, installed != NULL ? installed : dict_new(st->arena), further);

		if (forecast <= FORECAST_NOTHING)
			return forecast < 0 ? -1 : state_ok(st, "The requirements are installed");
	}
	if (!state_may_change(st, "install the requirements"))
		return 0;
	if (install(st, a, further, &result) < 0)
		return -1;
	if (value_truthy(a->requirements) && pip_has_installed(&result))
		state_plan(st, "requirements", value_bool(true));
	if (value_truthy(a->editable))
		state_plan(st, "editable", value_bool(true));
	return state_done(st, "%s",
	    st->planned->len > 0 ? "Installed the requirements" : "The requirements are installed");
}

/* The packages that pip has to look at. */
static struct value *
pending_packages(struct state *st, const struct pip_args *a, const struct value *installed)
{
	const struct value *packages = wanted_packages(st, a);
	struct value *pending = list_new(st->arena);
	struct pip_args local = *a;

	/* A real run leaves it to pip to ask the index. */
	local.upgrade = a->upgrade && st->test;
	for (size_t i = 0; packages != NULL && i < packages->len; i++) {
		int forecast = forecast_packages(
		    st->task, &local, installed, list_of(st->arena, packages->items[i]));

		if (forecast < 0)
			return NULL;
		if (forecast != FORECAST_NOTHING || (a->upgrade && !st->test))
			list_add(pending, packages->items[i]);
	}
	return packages != NULL ? pending : NULL;
}

static void
note_installed(struct state *st, const struct pip_args *a, const char *package,
    const struct value *before, const struct value *after)
{
	struct requirement r;

	if (requirement_parse(st->arena, package, &r, st->err) < 0 || r.name == NULL) {
		state_plan_text(st,
		    str_printf(st->arena, "%s==???", url_redacted(st->arena, package)),
		    "Installed");
		return;
	}
	const char *old = pip_version_in(st->arena, before, r.name);
	const char *now = pip_version_in(st->arena, after, r.name);

	if (now != NULL &&
	    (old == NULL || strcmp(old, now) != 0 || a->force_reinstall || a->ignore_installed))
		state_plan_text(st,
		    str_printf(
			st->arena, "%s==%s", str_replace(st->arena, str_of(r.name), "_", "-"), now),
		    "Installed");
}

/* pip also installs, upgrades and downgrades the packages that the named ones depend on. */
static void
note_dependencies(struct state *st, const struct value *pending, const struct value *before,
    const struct value *after)
{
	struct value *named = dict_new(st->arena);
	struct requirement r;

	for (size_t i = 0; i < pending->len; i++)
		if (requirement_parse(st->arena, pending->items[i]->str.ptr, &r, st->err) == 0 &&
		    r.name != NULL)
			dict_set_text(named, r.name, "");
	for (size_t i = 0; i < after->len; i++) {
		const char *name = after->keys[i]->str.ptr;
		const char *old = pip_version_in(st->arena, before, name);

		if (pip_version_in(st->arena, named, name) == NULL &&
		    (old == NULL || !value_is_text(after->items[i], old)))
			state_plan_text(st,
			    str_printf(st->arena, "%s==%s", name, after->items[i]->str.ptr),
			    "Installed");
	}
}

/* Further arguments, such as --root, can put a package where pip itself does not look. */
static int
confirm(struct state *st, const struct pip_args *a, const char *package, const struct value *after)
{
	struct requirement r;

	if (value_truthy(a->extra_args) || value_truthy(a->install_options) ||
	    requirement_parse(st->arena, package, &r, st->err) < 0 || r.name == NULL ||
	    r.has_marker)
		return 0;
	const char *version = pip_version_in(st->arena, after, r.name);

	if (version != NULL && requirement_allows(st->arena, &r, version))
		return 0;
	dict_extend(st->changes, st->planned);
	return err_set(
	    st->err, "pip succeeded, but %s is not installed", url_redacted(st->arena, package));
}

static const char *
shown(struct arena *ar, const struct value *packages)
{
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < packages->len; i++) {
		buf_separate(&text, ", ");
		buf_add_text(&text, url_redacted(ar, packages->items[i]->str.ptr));
	}
	return buf_text(&text);
}

static int
pip_installed_state(struct state *st, const void *args)
{
	const struct pip_args *a = args;
	struct command_result result;

	if (pip_check_destinations(st->task, a) < 0)
		return -1;
	if (value_truthy(a->requirements) || value_truthy(a->editable))
		return install_files(st, a);
	if (value_is_sequence(a->pkgs) && a->pkgs->len == 0)
		return state_ok(st, "No packages are listed");
	const struct value *before = pip_installed(st->task, a);

	if (before == NULL && st->test) {
		state_warn(st, "an earlier state has to provide pip: %s", st->err->text);
		before = dict_new(st->arena);
	}
	const struct value *pending = before != NULL ? pending_packages(st, a, before) : NULL;
	if (pending == NULL)
		return -1;
	if (pending->len == 0)
		return state_ok(st, "The packages are installed");
	if (!state_may_change(st, "install %s", shown(st->arena, pending)))
		return 0;
	const struct value *after =
	    install(st, a, pending, &result) < 0 ? NULL : pip_installed(st->task, a);
	if (after == NULL)
		return -1;
	for (size_t i = 0; i < pending->len; i++)
		note_installed(st, a, pending->items[i]->str.ptr, before, after);
	note_dependencies(st, pending, before, after);
	for (size_t i = 0; i < pending->len; i++)
		if (confirm(st, a, pending->items[i]->str.ptr, after) < 0)
			return -1;
	if (st->planned->len == 0)
		return state_done(st, "pip had nothing to do for %s", shown(st->arena, pending));
	return state_done(st, "Installed %s", shown(st->arena, dict_keys(st->arena, st->planned)));
}

/* The names of the installed packages that one of the requirements matches. */
static struct value *
find_installed(struct state *st, const struct pip_args *a, const struct value *requirements)
{
	const struct value *installed = pip_installed(st->task, a);
	struct value *names = list_new(st->arena);
	struct requirement r;

	for (size_t i = 0; installed != NULL && i < requirements->len; i++) {
		const char *text = requirements->items[i]->str.ptr;

		if (requirement_parse(st->arena, text, &r, st->err) < 0)
			return NULL;
		if (r.name == NULL)
			return err_null(
			    st->err, "%s does not name a package", url_redacted(st->arena, text));
		const char *version = pip_version_in(st->arena, installed, r.name);

		if (version != NULL && requirement_allows(st->arena, &r, version) &&
		    !list_has_text(names, r.name))
			list_add_text(names, r.name);
	}
	return installed != NULL ? names : NULL;
}

static int
pip_removed(struct state *st, const void *args)
{
	const struct pip_args *a = args;
	struct value *unwanted = list_new(st->arena);
	struct command_result result;
	struct requirement r;

	/* Beside requirements files, `name` may be only the state's ID. */
	if (!value_truthy(a->requirements) ||
	    (requirement_parse(st->arena, a->name, &r, st->err) == 0 && r.name != NULL))
		list_add_text(unwanted, a->name);
	const struct value *names =
	    forecast_read_files(st, a, unwanted) < 0 ? NULL : find_installed(st, a, unwanted);

	if (names == NULL)
		return -1;
	if (names->len == 0)
		return state_ok(st, "Not installed: %s", shown(st->arena, unwanted));
	if (!state_may_change(st, "remove %s", shown(st->arena, names)))
		return 0;
	const struct value *left = pip_change(st->task, a, "uninstall", names, &result) < 0 ?
	    NULL :
	    find_installed(st, a, names);

	for (size_t i = 0; left != NULL && i < names->len; i++)
		if (list_find(left, names->items[i]) == CONTAINER_NOT_FOUND)
			dict_set_text(st->changes, names->items[i]->str.ptr, "Removed");
	if (left == NULL || pip_require_success(st->task, "pip", &result) < 0)
		return -1;
	/* pip leaves what is outside its own environment, and calls that a success. */
	if (left->len > 0)
		return err_set(st->err, "%s is still installed:\n%.*s", shown(st->arena, left),
		    STR_ARG(result.out));
	return state_done(st, "Removed %s", shown(st->arena, names));
}

static int
pip_uptodate(struct state *st, const void *args)
{
	const struct value *outdated = pip_outdated(st->task, args);

	if (outdated == NULL)
		return -1;
	if (outdated->len == 0)
		return state_ok(st, "Every package is up to date");
	const char *names = shown(st->arena, dict_keys(st->arena, outdated));
	if (!state_may_change(st, "upgrade %s", names))
		return 0;
	const struct value *report = pip_upgrade_all(st->task, args, outdated);
	if (report == NULL)
		return -1;
	if (!value_truthy(dict_get(report, "result"))) {
		dict_extend(st->changes, dict_get(report, "changes"));
		return err_set(st->err, "%s", dict_text(report, "comment"));
	}
	/* After a success, Salt's changes are the whole report. */
	if (value_truthy(dict_get(report, "changes")))
		dict_extend(st->planned, report);
	return state_done(st, "Upgraded %s", names);
}

const struct state_def pip_states[] = {
	DEFINE("pip.installed", "Make sure that Python packages are installed.", installed_spec,
	    struct pip_args, pip_installed_state),
	DEFINE("pip.removed", "Make sure that a Python package is not installed.", removed_spec,
	    struct pip_args, pip_removed),
	DEFINE("pip.uptodate", "Upgrade every Python package.", uptodate_spec, struct pip_args,
	    pip_uptodate),
	{ .run = NULL },
};
