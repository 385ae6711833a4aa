#include <sys/stat.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/ppa.h"
#include "states/pkg/repo/repo.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct arg_spec settings_spec[] = {
	ARG(struct repo_args, enabled, ARG_ANY, "whether it is used"),
	ARG(struct repo_args, disabled, ARG_ANY, "the opposite"),
	ARG(struct repo_args, refresh, ARG_ANY,
	    "apt: update the lists after a change, as by default; zypper: autorefresh",
	    .alias = "refresh_db"),
	ARG(struct repo_args, comments, ARG_ANY, "comments to write with it"),
	ARG(struct repo_args, saltenv, ARG_TEXT, "the environment of a salt:// key"),
	ARG(struct repo_args, ppa, ARG_TEXT,
	    "on Ubuntu, OWNER/NAME of an archive on Launchpad, instead",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct repo_args, copr, ARG_TEXT, "dnf: OWNER/NAME of a project on Copr, instead",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct repo_args, file, ARG_PATH, "apt: the .list or .sources file to write it to"),
	ARG(struct repo_args, clean_file, ARG_BOOL, "apt: drop what no state names from that file"),
	ARG(struct repo_args, uri, ARG_TEXT, "apt: its address, in place of the line's"),
	ARG(struct repo_args, dist, ARG_TEXT, "apt: its release, in place of the line's"),
	ARG(struct repo_args, types, ARG_ANY, "apt: several types, in place of the line's"),
	ARG(struct repo_args, uris, ARG_ANY, "apt: several addresses, in place of the line's"),
	ARG(struct repo_args, suites, ARG_ANY, "apt: several releases, in place of the line's"),
	ARG(struct repo_args, comps, ARG_ANY, "apt: its components, with commas between them"),
	ARG(struct repo_args, architectures, ARG_ANY,
	    "apt: its architectures, with commas between them"),
	ARG(struct repo_args, signedby, ARG_TEXT,
	    "apt: its keyring, in place of the line's signed-by"),
	ARG(struct repo_args, trusted, ARG_ANY, "apt: the line's option of that name"),
	ARG(struct repo_args, ppa_auth, ARG_TEXT,
	    "USER:PASSWORD for a private archive on Launchpad", .roles = ROLE_SECRET),
	ARG(struct repo_args, key_url, ARG_TEXT, "apt: the source of its key",
	    .roles = ROLE_SOURCE),
	ARG(struct repo_args, key_text, ARG_TEXT, "apt: its key"),
	ARG(struct repo_args, keyid, ARG_LIST, "apt: the IDs of its keys, to fetch or to remove"),
	ARG(struct repo_args, keyid_ppa, ARG_BOOL,
	    "remove the key that Launchpad names for the archive", .roles = ROLE_NEEDS_NETWORK),
	ARG(struct repo_args, keyserver, ARG_TEXT, "apt: where to fetch keyid",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct repo_args, aptkey, ARG_BOOL, "apt: the key may be trusted for every repository",
	    .fallback = "True"),
	ARG(struct repo_args, allow_insecure_key, ARG_BOOL, "key_url may be plain http",
	    .fallback = "True"),
	ARG(struct repo_args, basedir, ARG_ANY, "dnf, zypper: the directories of repository files"),
	ARG(struct repo_args, gpgautoimport, ARG_BOOL,
	    "zypper: refresh after a change, and trust its key"),
	ARG_REFUSED("consolidate"),
	ARG_REFUSED("root"),
	ARG_WITHOUT_EFFECT("strict_config", "a setting that is there twice is never an error"),
	ARG(struct repo_args, settings, ARG_KEYWORDS,
	    "dnf, zypper: settings such as baseurl, gpgcheck and gpgkey",
	    .roles = ROLE_USED_KEYWORDS),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG_NAMED("name", struct repo_args, repo, ARG_TEXT, "apt's line, or the repository's ID",
	    .required = true),
	ARG(struct repo_args, humanname, ARG_TEXT, "dnf, zypper: the name to show",
	    .alias = "human_name"),
	ARGS_OF(settings_spec),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG(struct repo_args, repo, ARG_TEXT, "apt's line, or the repository's ID",
	    .required = true),
	ARG(struct repo_args, humanname, ARG_TEXT, "dnf, zypper: the name to show",
	    .alias = "name"),
	ARGS_OF(settings_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG(struct repo_args, basedir, ARG_ANY, "dnf, zypper: the directories of repository files"),
	ARG_REFUSED("root"),
	ARG(struct repo_args, settings, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

bool
repo_is_true(struct arena *ar, const struct value *v)
{
	if (!value_is(v, VALUE_STR))
		return value_truthy(v);
	return str_among(str_ascii_lower(ar, v->str), "1 true yes on");
}

int
repo_enabled(const struct repo_args *a)
{
	if (value_given(a->disabled))
		return !value_truthy(a->disabled);
	return value_given(a->enabled) ? value_truthy(a->enabled) : -1;
}

void
repo_plan_file(struct repo_plan *plan, const struct text_file *file, bool remove)
{
	if (!remove && !text_file_differs(file))
		return;
	plan->edits = arena_reserve(file->task->arena, plan->edits, plan->edit_count,
	    &plan->edit_capacity, sizeof(*plan->edits));
	plan->edits[plan->edit_count++] = (struct repo_edit){ *file, remove };
}

int
repo_find_files(struct pkg *p, const char *dir, const char *suffix, struct value *paths)
{
	struct stat info;
	int found = paths_inspect_target(p->task, dir, &info);

	if (found <= 0)
		return found;
	char **names = fs_list(p->arena, dir, p->err);

	for (; names != NULL && *names != NULL; names++) {
		const char *path = path_join(p->arena, dir, *names);

		if (!str_ends(str_of(path), suffix))
			continue;
		if ((found = paths_inspect_target(p->task, path, &info)) < 0)
			return -1;
		if (found > 0 && S_ISREG(info.st_mode))
			list_add_text(paths, path);
	}
	return names != NULL ? 0 : -1;
}

struct perms
repo_perms(bool exists)
{
	struct perms perms = PERMS_ANY;

	if (!exists)
		perms.mode = 0644;
	return perms;
}

/* A state's or function's work on one repository. */
struct repo_work {
	struct pkg p;
	struct pkg_options options;
	const struct repo_format *format;
	struct repo_args a;
	struct repo_plan plan;
};

static const char *
with_prefix(struct arena *ar, const char *prefix, const char *name)
{
	return str_starts(str_of(name), prefix) ? name : str_printf(ar, "%s%s", prefix, name);
}

static int
begin(struct repo_work *work, struct task *t, struct state *st, const struct repo_args *args)
{
	struct repo_args *a = &work->a;
	struct pkg *p = &work->p;

	if ((st != NULL ? pkg_open_for_state(st, NULL, p) : pkg_open(t, NULL, p)) < 0)
		return -1;
	if (p->manager == &pkg_apt)
		work->format = &repo_format_apt;
	else if (strcmp(p->manager->suffix, ".rpm") == 0)
		work->format = &repo_format_rpm;
	else
		return pkg_cannot(p, "managing repositories");
	*a = *args;
	work->plan = (struct repo_plan){ .before = dict_new(t->arena) };
	work->options = *p->options;
	work->options.saltenv = a->saltenv;
	work->options.gpgautoimport = a->gpgautoimport;
	p->options = &work->options;

	if (a->ppa != NULL && p->manager == &pkg_apt && ppa_available(p))
		a->repo = with_prefix(t->arena, "ppa:", a->ppa);
	if (a->copr != NULL && strcmp(p->manager->os_family, "RedHat") == 0)
		a->repo = with_prefix(t->arena, "copr:", a->copr);
	if (value_given(a->enabled) && value_given(a->disabled))
		return err_set(t->err, "enabled and disabled cannot be used together");
	if (value_given(a->enabled))
		a->enabled = value_bool(repo_is_true(t->arena, a->enabled));
	if (value_given(a->disabled))
		a->disabled = value_bool(repo_is_true(t->arena, a->disabled));
	return 0;
}

static bool
has_work(const struct repo_plan *plan)
{
	return plan->edit_count > 0 || plan->command != NULL || plan->needs_key;
}

static int
check_edits(struct repo_work *work)
{
	if (work->format->check == NULL || work->plan.edit_count == 0)
		return 0;
	return work->format->check(&work->p, &work->plan);
}

static int
write_files(struct repo_work *work)
{
	for (size_t i = 0; i < work->plan.edit_count; i++) {
		const struct repo_edit *edit = &work->plan.edits[i];

		if ((edit->remove ?
			    remove_path(work->p.task, edit->file.name) :
			    text_file_write(&edit->file, repo_perms(edit->file.exists))) < 0)
			return -1;
	}
	return 0;
}

/* Managers other than apt fetch a new repository's lists when they first need them. */
static int
refresh(struct repo_work *work)
{
	const struct repo_args *a = &work->a;
	struct pkg *p = &work->p;
	bool failed = false;

	if (p->manager == &pkg_apt && (!value_given(a->refresh) || value_truthy(a->refresh)))
		failed = pkg_refresh(p) == NULL;
	/* This trusts whatever keys it meets, so it is for this repository alone. */
	if (p->manager == &pkg_zypper && a->gpgautoimport && repo_enabled(a) != 0) {
		p->fromrepo = a->repo;
		failed = p->manager->refresh(p) == NULL;
	}
	return failed ?
	    err_wrap(p->err, "the repository's file is changed, but the refresh failed") :
	    0;
}

static int
add_repository(struct repo_work *work)
{
	struct pkg *p = &work->p;

	if (check_edits(work) < 0)
		return -1;
	if (work->plan.needs_key && apt_keys_provide(p, &work->a, work->plan.keyring) < 0)
		return -1;
	/* The command makes the repository, to which the settings then apply. */
	if (work->plan.command != NULL &&
	    (pkg_change(p, work->plan.command) < 0 ||
		work->format->plan_add(p, &work->a, &work->plan) < 0))
		return -1;
	return write_files(work);
}

/* A setting as `changes` shows it, without any password. */
static struct value *
shown_setting(struct arena *ar, const char *name, struct value *value)
{
	if (!value_is(value, VALUE_STR))
		return value != NULL ? value : value_none();
	return value_text(ar,
	    strstr(name, "password") != NULL ? "(password hidden)" :
					       url_redacted_in(ar, value->str));
}

static void
plan_changes(struct state *st, const struct repo_work *work)
{
	const struct repo_plan *plan = &work->plan;
	struct value *all = container_clone(st->arena, plan->before);

	dict_extend(all, plan->after);
	for (size_t i = 0; plan->before->len > 0 && i < all->len; i++) {
		const char *name = all->keys[i]->str.ptr;
		struct value *old = dict_find(plan->before, all->keys[i]);
		struct value *new = dict_find(plan->after, all->keys[i]);

		if (!value_equal(old, new))
			state_plan_old_new(st, name, shown_setting(st->arena, name, old),
			    shown_setting(st->arena, name, new));
	}
	if (st->planned->len == 0)
		state_plan_text(st, "repo", url_redacted_in(st->arena, str_of(work->a.repo)));
}

static int
pkgrepo_managed(struct state *st, const void *args)
{
	struct repo_work work;

	if (begin(&work, st->task, st, args) < 0)
		return -1;
	if (dict_get(work.a.settings, "repo") != NULL)
		return err_set(
		    st->err, "there is no argument 'repo'; the repository goes into 'name'");
	if (repo_enabled(&work.a) < 0)
		work.a.enabled = value_bool(*work.a.repo != '#');
	work.a.names_by_id = work.a.copr == NULL;
	if (work.format->plan_add(&work.p, &work.a, &work.plan) < 0)
		return -1;
	if (!has_work(&work.plan))
		return state_ok(st, "The repository is already configured");

	plan_changes(st, &work);
	if (!state_may_change(st, "configure the repository"))
		return 0;
	if (add_repository(&work) < 0)
		return -1;
	/* The files stay changed, and so are reported, even if the refresh fails. */
	dict_extend(st->changes, st->planned);
	return refresh(&work) < 0 ? -1 : state_done(st, "Configured the repository");
}

static int
pkgrepo_absent(struct state *st, const void *args)
{
	struct repo_work work;

	if (begin(&work, st->task, st, args) < 0 ||
	    work.format->plan_remove(&work.p, &work.a, &work.plan) < 0)
		return -1;
	bool with_keys = work.a.keyid->len > 0 || work.a.keyid_ppa;
	if (with_keys && work.p.manager != &pkg_apt)
		return pkg_cannot(&work.p, "removing a repository's key");
	int has_keys = work.a.keyid->len > 0 ? apt_keys_any_trusted(&work.p, work.a.keyid) : 0;

	if (has_keys < 0)
		return -1;
	if (!has_work(&work.plan) && has_keys == 0)
		return state_ok(st, "The repository is already absent");
	if (!state_may_change(st, "remove the repository"))
		return 0;

	const struct value *keys =
	    work.a.keyid_ppa ? ppa_key_ids(&work.p, work.a.repo) : work.a.keyid;
	if (keys == NULL || check_edits(&work) < 0 || write_files(&work) < 0)
		return -1;
	if (has_work(&work.plan))
		dict_set_text(st->changes, "repo", url_redacted_in(st->arena, str_of(work.a.repo)));
	for (size_t i = 0; i < keys->len; i++)
		if (apt_keys_remove(&work.p, keys->items[i], NULL) < 0)
			return -1;
	if (with_keys)
		dict_set(
		    st->changes, "keyid", value_str(st->arena, value_join(st->arena, keys, ", ")));
	work.a.gpgautoimport = false;
	return refresh(&work) < 0 ? -1 : state_done(st, "Removed the repository");
}

const struct state_def pkgrepo_states[] = {
	DEFINE("pkgrepo.absent", "A repository that is not configured.", state_spec,
	    struct repo_args, pkgrepo_absent),
	DEFINE("pkgrepo.managed", "A repository of apt's, dnf's or zypper's that is configured.",
	    state_spec, struct repo_args, pkgrepo_managed),
	{ .run = NULL },
};

static struct value *
function_list_repos(struct task *t, const void *args)
{
	struct repo_work work;

	return begin(&work, t, NULL, args) < 0 ? NULL : work.format->list(&work.p, &work.a);
}

static struct value *
function_get_repo(struct task *t, const void *args)
{
	struct repo_work work;

	if (begin(&work, t, NULL, args) < 0 ||
	    work.format->plan_remove(&work.p, &work.a, &work.plan) < 0)
		return NULL;
	return work.plan.before;
}

static struct value *
function_mod_repo(struct task *t, const void *args)
{
	struct value *result = dict_new(t->arena);
	struct repo_work work;

	if (begin(&work, t, NULL, args) < 0 ||
	    work.format->plan_add(&work.p, &work.a, &work.plan) < 0 || add_repository(&work) < 0 ||
	    refresh(&work) < 0)
		return NULL;
	if (work.p.manager == &pkg_zypper)
		return work.plan.after;
	const char *file = work.p.manager != &pkg_apt ? dict_text(work.plan.after, "file") : NULL;

	dict_set(file != NULL ? dict_ensure(result, file, VALUE_DICT) : result, work.a.repo,
	    work.plan.after);
	return result;
}

static struct value *
function_del_repo(struct task *t, const void *args)
{
	struct repo_work work;

	if (begin(&work, t, NULL, args) < 0 ||
	    work.format->plan_remove(&work.p, &work.a, &work.plan) < 0)
		return NULL;
	if (!has_work(&work.plan))
		return err_null(t->err, "there is no such repository");
	work.a.gpgautoimport = false;
	if (check_edits(&work) < 0 || write_files(&work) < 0 || refresh(&work) < 0)
		return NULL;
	struct value *files = list_new(t->arena);

	for (size_t i = 0; i < work.plan.edit_count; i++)
		list_add_text(files, work.plan.edits[i].file.name);
	return value_printf(t->arena, "Repo '%s' has been removed from %s", work.a.repo,
	    value_join(t->arena, files, ", ").ptr);
}

const struct function_def pkg_repo_functions[] = {
	DEFINE("pkg.del_repo", "Remove a repository.", function_spec, struct repo_args,
	    function_del_repo),
	DEFINE("pkg.get_repo", "A repository's settings; empty if there is none.", function_spec,
	    struct repo_args, function_get_repo),
	DEFINE("pkg.list_repos", "All repositories.", list_spec, struct repo_args,
	    function_list_repos),
	DEFINE("pkg.mod_repo", "Add or change a repository.", function_spec, struct repo_args,
	    function_mod_repo),
	{ .run = NULL },
};
