/* The pkg.* states, but for those in installed.c and held.c. */

#include "base/buf.h"
#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"
#include "states/pkg/packages/batch.h"
#include "states/pkg/packages/holds.h"
#include "states/pkg/packages/tables.h"
#include "states/pkg/packages/transaction.h"
#include "thin/runner/neighbours.h"
#include "thin/state.h"

struct latest_args {
	struct pkg_args pkg;
	struct value *hold;
};

static const struct arg_spec latest_spec[] = {
	ARGS_FROM(struct latest_args, pkg, pkg_fetching_spec),
	ARG(struct latest_args, hold, ARG_ANY, "hold the packages afterwards, or release them"),
	ARG_WITHOUT_EFFECT("watch_flags", "it is for Gentoo"),
	{ 0 },
};

/* The candidates of those packages that are behind theirs. */
static struct value *
find_behind(struct pkg *p, const struct value *requested)
{
	const struct pkg_database *database = pkg_database(p);
	const struct value *candidates = database != NULL ? pkg_candidates(p, requested) : NULL;
	struct value *behind = dict_new(p->arena);

	if (candidates == NULL)
		return NULL;
	for (size_t i = 0; i < requested->len; i++) {
		const char *name = requested->keys[i]->str.ptr;
		struct value *candidate = dict_get(candidates, name);

		if (candidate == NULL && dict_get(database->installed, name) == NULL) {
			err_format(p->err, "no repository has the package %s", name);
			p->err->kind = ERR_UNEXPLAINED;
			return NULL;
		}
		if (candidate != NULL && pkg_direction(p, database, name, candidate) > 0)
			dict_set(behind, name, candidate);
	}
	return behind;
}

static int
bring_up_to_date(struct pkg *p, const struct value *candidates, const struct value *note)
{
	struct state *st = p->state;
	struct value *behind = dict_new(st->arena);
	struct buf versions = buf_new(st->arena);

	for (size_t i = 0; i < candidates->len; i++) {
		dict_put(behind, candidates->keys[i], value_none());
		buf_separate(&versions, ", ");
		buf_printf(&versions, "%s (%s)", candidates->keys[i]->str.ptr,
		    value_show_text(st->arena, candidates->items[i]));
	}
	struct pkg_transaction what = { PKG_INSTALL, { behind, NULL }, NULL };
	const char *names = pkg_names_text(st->arena, behind);

	if (pkg_foretell(p, what) < 0)
		return -1;
	if (!state_may_change(st, "install or upgrade %s", buf_text(&versions)))
		return 0;
	if (batch_install(p, pkg_rules(p), note, what) < 0)
		return -1;
	for (size_t i = 0; i < behind->len; i++)
		if (dict_find(st->changes, behind->keys[i]) == NULL)
			return err_set(st->err, "%s succeeded, but left %s as it was",
			    p->manager->program, behind->keys[i]->str.ptr);
	return state_done(st, "Installed or upgraded %s", names);
}

static int
pkg_latest(struct state *st, const void *args)
{
	const struct latest_args *a = args;
	const struct value *note = neighbours_take_note(st);
	struct pkg p;

	if (value_truthy(a->pkg.sources))
		return err_set(st->err, "pkg.latest takes no sources; use pkg.installed");
	if (pkg_none_listed(&a->pkg))
		return state_ok(st, "No packages are listed");
	const struct pkg_database *database = pkg_begin(st, &a->pkg.options, &p);
	const struct value *requested =
	    database != NULL ? pkg_requested(&p, database, &a->pkg) : NULL;

	p.sets_hold = value_given(a->hold);
	struct value *behind = requested == NULL || pkg_refresh_if_due(&p, true) < 0 ?
	    NULL :
	    find_behind(&p, requested);

	if (behind == NULL)
		return -1;
	behind = batch_missing(&p, note, behind);
	if ((behind->len > 0 ? bring_up_to_date(&p, behind, note) :
			       pkg_require_fresh_lists(&p, true)) < 0)
		return -1;
	if (behind->len == 0)
		state_ok(st, "Already up to date: %s", pkg_names_text(st->arena, requested));
	return holds_settle(&p, requested, a->hold);
}

static int
uninstall(struct state *st, const struct pkg_args *a, bool purge)
{
	struct pkg p;

	if (pkg_none_listed(a))
		return state_ok(st, "No packages are listed");
	const struct pkg_database *database = pkg_begin(st, &a->options, &p);
	struct value *requested = database != NULL ? pkg_requested(&p, database, a) : NULL;

	if (requested == NULL)
		return -1;
	requested = pkg_removable(&p, database, requested, purge);
	const char *names = pkg_names_text(st->arena, requested);
	if (requested->len == 0)
		return state_ok(st, "All specified packages are already absent");
	struct pkg_transaction what = { purge ? PKG_PURGE : PKG_REMOVE, { requested, NULL }, NULL };

	if (pkg_foretell(&p, what) < 0)
		return -1;
	for (size_t i = 0; st->test && i < requested->len; i++)
		state_plan_old_new(st, requested->keys[i]->str.ptr, value_text(st->arena, ""),
		    value_text(st->arena, purge ? "purged" : "removed"));
	if (!state_may_change(st, "%s %s", purge ? "purge" : "remove", names))
		return 0;
	if (pkg_transact(&p, what, st->changes) < 0 || (database = pkg_database(&p)) == NULL)
		return -1;
	requested = pkg_removable(&p, database, requested, purge);
	if (requested->len > 0)
		return err_set(st->err, "%s succeeded, but these are still there: %s",
		    p.manager->program, pkg_names_text(st->arena, requested));
	return state_done(st, "%s %s", purge ? "Purged" : "Removed", names);
}

static int
pkg_removed(struct state *st, const void *args)
{
	return uninstall(st, args, false);
}

static int
pkg_purged(struct state *st, const void *args)
{
	return uninstall(st, args, true);
}

/* All upgrades, or those of the `listed` packages if that is not NULL. */
static struct value *
find_upgrades(struct pkg *p, const struct value *listed)
{
	const struct pkg_database *database = pkg_database(p);
	struct value *upgrades = database == NULL ?
	    NULL :
	    p->manager->upgrades(p, listed != NULL || value_truthy(p->options->dist_upgrade));

	/* The managers leave held packages out. One that is listed must not pass for up to date. */
	if (upgrades != NULL && (listed != NULL || p->options->update_holds)) {
		const struct value *held = holds_behind(p, database);

		if (held == NULL)
			return NULL;
		dict_extend(upgrades, held);
	}
	for (size_t i = upgrades != NULL && listed != NULL ? upgrades->len : 0; i-- > 0;)
		if (dict_find(listed, upgrades->keys[i]) == NULL)
			container_remove_at(upgrades, i);
	return upgrades;
}

/* A manager can skip an upgrade whose dependencies are broken, and still report success. */
static int
confirm_upgrades(struct pkg *p, const struct value *listed, const struct value *upgrades)
{
	/* Neither of these is meant to bring packages to their latest versions. */
	if (p->options->downloadonly || p->options->minimal)
		return 0;
	const struct value *left = find_upgrades(p, listed);

	for (size_t i = 0; left != NULL && i < left->len; i++)
		if (dict_find(upgrades, left->keys[i]) != NULL &&
		    dict_find(p->state->changes, left->keys[i]) == NULL)
			return err_set(p->err, "%s succeeded, but left %s as it was",
			    p->manager->program, left->keys[i]->str.ptr);
	return left != NULL ? 0 : -1;
}

static int
pkg_uptodate(struct state *st, const void *args)
{
	const struct pkg_args *a = args;
	const struct value *listed = NULL;
	struct pkg p;

	if (pkg_none_listed(a))
		return state_ok(st, "No packages are listed");
	const struct pkg_database *database = pkg_begin(st, &a->options, &p);

	if (database == NULL ||
	    (value_truthy(a->pkgs) && (listed = pkg_requested(&p, database, a)) == NULL))
		return -1;
	const struct value *upgrades =
	    pkg_refresh_if_due(&p, false) < 0 ? NULL : find_upgrades(&p, listed);

	if (upgrades == NULL || (upgrades->len == 0 && pkg_require_fresh_lists(&p, false) < 0))
		return -1;
	if (upgrades->len == 0)
		return state_ok(st, "The system is already up to date");
	const struct value *names = listed != NULL ? upgrades : NULL;

	if (st->test && pkg_upgrade(&p, names, NULL) < 0)
		return -1;
	for (size_t i = 0; st->test && i < upgrades->len; i++) {
		const char *name = upgrades->keys[i]->str.ptr;

		state_plan_old_new(st, name, pkg_version_text(st->arena, database->installed, name),
		    upgrades->items[i]);
	}
	if (!state_may_change(st, "upgrade %s", pkg_names_text(st->arena, upgrades)))
		return 0;
	if (pkg_upgrade(&p, names, st->changes) < 0 || confirm_upgrades(&p, listed, upgrades) < 0)
		return -1;
	return state_done(st, "The upgrade succeeded");
}

static int
pkg_downloaded_state(struct state *st, const void *args)
{
	const struct pkg_args *a = args;
	struct pkg_options options = a->options;
	struct pkg p;

	if (pkg_none_listed(a))
		return state_ok(st, "No packages are listed");
	options.downloadonly = true;
	const struct pkg_database *database = pkg_begin(st, &options, &p);
	struct value *requested = database != NULL ? pkg_requested(&p, database, a) : NULL;

	pkg_take_latest(&p, requested);
	const struct value *before = requested != NULL ? pkg_downloaded(&p, requested, NULL) : NULL;

	if (before == NULL)
		return -1;
	struct value *missing = pkg_unmet(&p, pkg_rules(&p), requested, before);
	const char *names = pkg_names_text(st->arena, missing);
	if (missing->len == 0)
		return state_ok(st, "All specified packages are already downloaded");
	if (!state_may_change(st, "download %s", names))
		return 0;
	if (pkg_refresh_if_due(&p, false) < 0 ||
	    pkg_transact(&p, (struct pkg_transaction){ PKG_INSTALL, { missing, NULL }, NULL },
		st->changes) < 0)
		return -1;
	const struct value *after = pkg_downloaded(&p, requested, NULL);
	dict_extend(st->changes, pkg_differences(st->arena, before, after));
	missing = pkg_unmet(&p, pkg_rules(&p), missing, after);
	if (missing->len > 0)
		return err_set(st->err, "%s succeeded, but these are not in %s: %s",
		    p.manager->program, p.manager->cache, pkg_names_text(st->arena, missing));
	return state_done(st, "Downloaded %s", names);
}

struct group_args {
	const char *name;
	struct value *skip;
	struct value *include;
	struct pkg_options options;
};

static const struct arg_spec group_spec[] = {
	ARG(struct group_args, name, ARG_TEXT, "the group", .required = true,
	    .roles = ROLE_NEEDS_REPOSITORY),
	ARG(struct group_args, skip, ARG_LIST, "default packages to leave out"),
	ARG(struct group_args, include, ARG_LIST, "further packages, such as optional ones"),
	ARGS_FROM(struct group_args, options, pkg_options_spec),
	{ 0 },
};

static struct value *
group_packages(struct pkg *p, const struct pkg_database *database, const struct group_args *a)
{
	const struct value *members = pkg_group(p, a->name);
	struct value *names = container_new(p->arena, VALUE_SET);

	if (members == NULL)
		return NULL;
	for (size_t i = 0; i < a->skip->len; i++)
		if (list_find(dict_get(members, "mandatory"), a->skip->items[i]) !=
		    CONTAINER_NOT_FOUND)
			return err_null(p->err, "%s is mandatory and cannot be skipped",
			    a->skip->items[i]->str.ptr);
	struct value *all = container_clone(p->arena, dict_get(members, "mandatory"));

	list_extend(all, dict_get(members, "default"));
	list_extend(all, a->include);
	for (size_t i = 0; i < all->len; i++)
		if (list_find(a->skip, all->items[i]) == CONTAINER_NOT_FOUND)
			set_add(names, value_str(p->arena, value_show(p->arena, all->items[i])));
	return names->len == 0 ?
	    dict_new(p->arena) :
	    pkg_requested(p, database, &(struct pkg_args){ .pkgs = dict_keys(p->arena, names) });
}

static int
pkg_group_installed(struct state *st, const void *args)
{
	const struct group_args *a = args;
	struct pkg p;
	const struct pkg_database *database = pkg_begin(st, &a->options, &p);
	const struct value *requested = database == NULL || pkg_refresh_if_due(&p, false) < 0 ?
	    NULL :
	    group_packages(&p, database, a);

	if (requested == NULL)
		return -1;
	struct value *missing = pkg_unmet(&p, pkg_rules(&p), requested, database->installed);
	if (missing->len == 0)
		return state_ok(st, "The group '%s' is already installed", a->name);
	struct pkg_transaction what = { PKG_INSTALL, { missing, NULL }, NULL };

	if (pkg_foretell(&p, what) < 0)
		return -1;
	if (!state_may_change(
		st, "install %s of the group '%s'", pkg_names_text(st->arena, missing), a->name))
		return 0;
	if (pkg_transact(&p, what, st->changes) < 0 || (database = pkg_database(&p)) == NULL)
		return -1;
	missing = pkg_unmet(&p, pkg_rules(&p), missing, database->installed);
	if (missing->len > 0)
		return err_set(st->err, "%s succeeded, but these are still not installed: %s",
		    p.manager->program, pkg_names_text(st->arena, missing));
	return state_done(st, "Installed the group '%s'", a->name);
}

struct patch_args {
	const char *name;
	struct value *advisory_ids;
	struct pkg_options options;
};

static const struct arg_spec patch_spec[] = {
	ARG(struct patch_args, name, ARG_TEXT, "the advisory", .required = true,
	    .roles = ROLE_NEEDS_REPOSITORY),
	ARG(struct patch_args, advisory_ids, ARG_ANY, "several advisories instead"),
	ARGS_FROM(struct patch_args, options, pkg_options_spec),
	{ 0 },
};

static int
pkg_patch_installed(struct state *st, const void *args)
{
	const struct patch_args *a = args;
	const struct value *wanted = list_of(st->arena,
	    value_given(a->advisory_ids) ? a->advisory_ids : value_text(st->arena, a->name));
	struct value *missing = list_new(st->arena);
	struct pkg p;

	if (pkg_open_for_state(st, &a->options, &p) < 0)
		return -1;
	if (p.manager->patches == NULL)
		return pkg_cannot(&p, "installing advisories");
	const struct value *patches =
	    pkg_refresh_if_due(&p, false) < 0 ? NULL : p.manager->patches(&p);
	if (patches == NULL)
		return -1;
	for (size_t i = 0; i < wanted->len; i++) {
		const char *id = value_show_text(st->arena, wanted->items[i]);

		if (dict_get(patches, id) == NULL)
			return err_set(
			    st->err, "no repository has the advisory %s for this system", id);
		if (!value_truthy(dict_get(patches, id)))
			list_add_text(missing, id);
	}
	const char *names = value_join(st->arena, missing, ", ").ptr;
	if (missing->len == 0)
		return state_ok(st, "All specified advisories are already installed");
	struct pkg_transaction what = { .action = PKG_PATCH, .advisories = missing };

	if (pkg_foretell(&p, what) < 0)
		return -1;
	if (!state_may_change(st, "%s %s", a->options.downloadonly ? "download" : "install", names))
		return 0;
	if (pkg_transact(&p, what, st->changes) < 0 || (patches = p.manager->patches(&p)) == NULL)
		return -1;
	for (size_t i = 0; !a->options.downloadonly && i < missing->len; i++)
		if (value_is(dict_find(patches, missing->items[i]), VALUE_BOOL) &&
		    !dict_find(patches, missing->items[i])->boolean)
			return err_set(st->err, "%s succeeded, but %s is still not installed",
			    p.manager->program, missing->items[i]->str.ptr);
	return state_done(st, "%s %s", a->options.downloadonly ? "Downloaded" : "Installed", names);
}

static int
pkg_patch_downloaded(struct state *st, const void *args)
{
	struct patch_args a = *(const struct patch_args *)args;

	a.options.downloadonly = true;
	return pkg_patch_installed(st, &a);
}

const struct state_def pkg_states[] = {
	DEFINE("pkg.downloaded", "Packages that are in the manager's cache.", pkg_fetching_spec,
	    struct pkg_args, pkg_downloaded_state),
	DEFINE("pkg.group_installed", "A group of dnf's or pacman's whose packages are installed.",
	    group_spec, struct group_args, pkg_group_installed),
	DEFINE("pkg.latest", "Packages that are installed and up to date.", latest_spec,
	    struct latest_args, pkg_latest, .watch = pkg_latest),
	DEFINE("pkg.patch_downloaded", "Advisories whose packages are downloaded.", patch_spec,
	    struct patch_args, pkg_patch_downloaded),
	DEFINE("pkg.patch_installed", "Advisories whose packages are installed.", patch_spec,
	    struct patch_args, pkg_patch_installed),
	DEFINE("pkg.purged", "Packages that are gone, and their configuration too.", pkg_args_spec,
	    struct pkg_args, pkg_purged, .watch = pkg_purged),
	DEFINE("pkg.removed", "Packages that are not installed.", pkg_args_spec, struct pkg_args,
	    pkg_removed, .watch = pkg_removed),
	DEFINE("pkg.uptodate", "A system, or the packages in pkgs, with no upgrade left.",
	    pkg_fetching_spec, struct pkg_args, pkg_uptodate),
	{ .run = NULL },
};
