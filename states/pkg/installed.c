#include "base/err.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/family.h"
#include "states/pkg/manager.h"
#include "thin/state.h"

struct installed_args {
	const char *name;
	const char *version;
	bool refresh;
	struct value *pkgs;
	struct value *others;
};

static const struct arg_spec installed_spec[] = {
	ARG(struct installed_args, name, ARG_TEXT, "the package", .required = true),
	ARG(struct installed_args, version, ARG_TEXT, "its exact version"),
	ARG(struct installed_args, refresh, ARG_BOOL, "update the lists first", .fallback = "True"),
	ARG(struct installed_args, pkgs, ARG_ANY, "several names, or name: version items, instead"),
	ARG_REFUSED("allow_updates"),
	ARG_REFUSED("fromrepo"),
	ARG_REFUSED("hold"),
	ARG_REFUSED("reinstall"),
	ARG_REFUSED("sources"),
	ARG(struct installed_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

/* Those that are asked for and are not installed as asked: names to versions, or None. */
static struct value *
missing_packages(struct arena *ar, const struct installed_args *a, const struct value *installed)
{
	const struct value *entries =
	    value_given(a->pkgs) ? list_of(ar, a->pkgs) : list_of(ar, value_text(ar, a->name));
	struct value *missing = dict_new(ar);

	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];
		bool versioned = entry->kind == VALUE_DICT && entry->len == 1;
		const char *name = value_show_text(ar, versioned ? entry->keys[0] : entry);
		const char *version = value_given(a->pkgs) ? NULL : a->version;

		if (versioned && value_given(entry->items[0]))
			version = value_show_text(ar, entry->items[0]);
		if (version != NULL ? !value_is_text(dict_get(installed, name), version) :
				      dict_get(installed, name) == NULL)
			dict_set_text(missing, name, version);
	}
	return missing;
}

static void
plan_differences(struct state *st, const struct value *from, const struct value *to)
{
	struct value *nothing = value_text(st->arena, "");

	for (size_t i = 0; i < to->len; i++) {
		struct value *old = dict_find(from, to->keys[i]);

		if (!value_equal(old, to->items[i]))
			state_plan_old_new(st, to->keys[i]->str.ptr, old != NULL ? old : nothing,
			    value_given(to->items[i]) ? to->items[i] :
							value_text(st->arena, "installed"));
	}
}

static int
pkg_installed_state(struct state *st, const void *args)
{
	const struct installed_args *a = args;
	const struct pkg_manager *manager = pkg_manager(st->task);
	const struct value *before = manager != NULL ? pkg_installed(st->task, manager) : NULL;

	if (before == NULL)
		return -1;
	const struct value *missing = missing_packages(st->arena, a, before);
	const char *names = value_join(st->arena, dict_keys(st->arena, missing), ", ").ptr;
	if (missing->len == 0)
		return state_ok(st, "All specified packages are already installed");
	plan_differences(st, before, missing);
	if (!state_may_change(st, "install %s", names))
		return 0;

	if ((a->refresh && pkg_refresh_once(st->task, manager) < 0) ||
	    manager->install(st->task, missing) < 0)
		return -1;
	const struct value *after = pkg_installed(st->task, manager);
	if (after == NULL)
		return -1;
	container_clear(st->planned);
	plan_differences(st, before, after);
	state_done(st, "The following packages were installed or updated: %s", names);
	missing = missing_packages(st->arena, a, after);
	return missing->len == 0 ?
	    0 :
	    err_set(st->err, "%s is still not installed", missing->keys[0]->str.ptr);
}

const struct state_def pkg_states[] = {
	{ SIGNATURE("pkg.installed", "Packages that are installed.", installed_spec,
	      struct installed_args),
	    pkg_installed_state, NULL },
	{ .run = NULL },
};
