/* Which files go into a bundle. */

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/build/plan.h"
#include "bundle/build/withheld.h"
#include "bundle/format/tree.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"

#define VERSION_CONTROL ".git .hg .svn"

struct chooser {
	struct arena *arena;
	const struct bundle_plan *plan;
	struct value *withheld; /* real paths, of files and folders */
	struct value *members;
};

/* A pattern that matches a folder takes all that is in it. */
static bool
matches_any(struct arena *ar, const struct value *patterns, const char *path)
{
	for (; *path != '\0'; path = path_dirname(ar, path))
		for (size_t i = 0; patterns != NULL && i < patterns->len; i++)
			if (str_glob(path_normalize(ar, patterns->items[i]->str.ptr), path))
				return true;
	return false;
}

static bool
is_wanted(const struct chooser *c, const char *path, const char *place)
{
	const struct value *includes = dict_get(c->plan->options, "bundle_include");
	const char *real = fs_real(c->arena, place);
	struct str part;

	for (struct str rest = str_of(path); str_next_field(&rest, "/", &part);)
		if (str_among(str_dup(c->arena, part), VERSION_CONTROL))
			return false;
	for (size_t i = 0; i < c->withheld->len; i++)
		if (path_within(real, c->withheld->items[i]->str.ptr))
			return false;
	return (includes == NULL || matches_any(c->arena, includes, path)) &&
	    !matches_any(c->arena, dict_get(c->plan->options, "bundle_exclude"), path);
}

static bool
can_be_packed(const struct chooser *c, const char *place)
{
	if (fs_is_file(place))
		return !withheld_by_contents(c->plan, place);
	if (!fs_is_dir(place))
		log_warning("%s leads to no file or folder, and is left out", place);
	return fs_is_dir(place);
}

/* Its target, if it leads to the same thing among the packed files. Any other link is followed. */
static const char *
inner_link(struct arena *ar, const struct value *wanted, const char *path, const char *place)
{
	struct err ignored;
	const char *target = fs_read_link(ar, place, &ignored);
	const char *reached = target != NULL ?
	    dict_text(wanted, path_normalize(ar, path_join(ar, path_dirname(ar, path), target))) :
	    NULL;

	return reached != NULL && strcmp(fs_real(ar, reached), fs_real(ar, place)) == 0 ? target :
											  NULL;
}

static bool
lies_below_link(const struct chooser *c, const char *name)
{
	while (*(name = path_dirname(c->arena, name)) != '\0')
		if (value_is(dict_get(c->members, name), VALUE_DICT))
			return true;
	return false;
}

static void
warn_of_sls(struct arena *ar, const char *place)
{
	const char *text = str_ends(str_of(place), ".sls") ? fs_read_optional(ar, place) : NULL;
	struct err ignored;

	if (text != NULL &&
	    regex_test(ar, STR("mode: *[\"']?keep"), REGEX_BYTES, str_of(text), &ignored) > 0)
		log_warning(
		    "%s says to keep a mode, and in a bundle every file has 644 or 755", place);
	if (text != NULL &&
	    regex_test(ar, STR("\\A#!.*\\bgpg\\b"), REGEX_BYTES, str_of(text), &ignored) > 0)
		log_warning("%s needs gpg and its keys where the bundle runs; only the pillar is "
			    "decrypted here",
		    place);
}

static int
add_environment(struct chooser *c, const struct roots *roots, const char *env, struct err *e)
{
	struct arena *ar = c->arena;
	const struct value *all = roots_list(ar, roots, env, ".", e);
	const struct value *dirs = roots_dirs(ar, roots, env);
	struct value *wanted = dict_new(ar);

	if (strchr(env, '/') != NULL || *env == '.')
		return err_set(e, "'%s' cannot be the name of an environment in a bundle", env);
	for (size_t i = 0; i < dirs->len; i++)
		for (size_t k = 0; k < c->withheld->len; k++)
			if (path_within(fs_real(ar, dirs->items[i]->str.ptr),
				c->withheld->items[k]->str.ptr))
				return err_set(e,
				    "the file root %s is within %s, which a bundle must not hold",
				    dirs->items[i]->str.ptr, c->withheld->items[k]->str.ptr);
	for (size_t i = 0; all != NULL && i < all->len; i++)
		if (is_wanted(c, all->keys[i]->str.ptr, all->items[i]->str.ptr) &&
		    can_be_packed(c, all->items[i]->str.ptr))
			dict_put(wanted, all->keys[i], all->items[i]);
	for (size_t i = 0; i < wanted->len; i++) {
		const char *name =
		    str_printf(ar, TREE_ROOTS "/%s/%s", env, wanted->keys[i]->str.ptr);
		const char *link =
		    inner_link(ar, wanted, wanted->keys[i]->str.ptr, wanted->items[i]->str.ptr);

		if (lies_below_link(c, name))
			continue;
		if (link != NULL)
			dict_set_text(dict_ensure(c->members, name, VALUE_DICT), "link", link);
		else
			dict_set(c->members, name, wanted->items[i]);
		warn_of_sls(ar, wanted->items[i]->str.ptr);
	}
	return all != NULL ? 0 : -1;
}

/* The index holds each file's time, so it is made from copies that have none. */
static int
copy_without_time(const char *from, const char *to, struct err *e)
{
	int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc = fd < 0 ? err_sys(e, "cannot create %s", to) : fs_stream(from, sink_to_fd(&fd), e);

	if (rc == 0 && futimens(fd, (const struct timespec[2]){ { 0 } }) < 0)
		rc = err_sys(e, "cannot write %s", to);
	fd_close(&fd);
	return rc;
}

/* apt's index is made on the host. dnf needs one that only createrepo_c can make. */
static int
add_rpm_index(struct chooser *c, const char *copies, struct err *e)
{
	struct arena *ar = c->arena;
	struct proc_spec spec = { .argv = WORDS("createrepo_c", "--quiet", "--no-database",
				      "--revision", "1", "--set-timestamp-to-revision", copies),
		.die_with_parent = true };
	const char *index = path_join(ar, copies, "repodata");
	struct proc_result result;

	if (proc_run(ar, &spec, &result, e) < 0)
		return err_wrap(e, "--packages needs createrepo_c for .rpm files");
	if (result.status != 0)
		return err_set(e, "createrepo_c failed: %s", result.err.ptr);
	char **names = fs_list(ar, index, e);

	for (; names != NULL && *names != NULL; names++)
		dict_set_text(c->members, path_join(ar, TREE_PACKAGES "/repodata", *names),
		    path_join(ar, index, *names));
	return names != NULL ? 0 : -1;
}

static int
add_packages(struct chooser *c, const char *dir, const char *work, struct err *e)
{
	struct arena *ar = c->arena;
	const char *copies = path_join(ar, work, "rpms");
	char **names = fs_list(ar, dir, e);
	size_t before = c->members->len;

	for (; names != NULL && *names != NULL; names++) {
		const char *path = path_join(ar, dir, *names);
		bool is_rpm = str_ends(str_of(path), ".rpm");

		if (!is_rpm && !str_ends(str_of(path), ".deb"))
			continue;
		/* apt would take the %3a that it writes for an epoch's colon for an escape. */
		dict_set_text(c->members,
		    path_join(ar, TREE_PACKAGES,
			is_rpm ? *names : str_replace(ar, str_of(*names), "%", "_")),
		    path);
		if (is_rpm &&
		    (fs_make_dirs(copies, 0700, e) < 0 ||
			copy_without_time(path, path_join(ar, copies, *names), e) < 0))
			return -1;
	}
	if (names == NULL || c->members->len == before)
		return names == NULL ? -1 : err_set(e, "%s holds no .deb or .rpm file", dir);
	return fs_is_dir(copies) ? add_rpm_index(c, copies, e) : 0;
}

static int
check_packed(const struct chooser *c, const struct roots *roots, const char *env, const char *path,
    struct err *e)
{
	const char *place = path != NULL ? roots_find(c->arena, roots, env, path) : NULL;

	return place == NULL || is_wanted(c, path, place) ?
	    0 :
	    err_set(e, "the states need %s, which is left out of the bundle", place);
}

/* Such a slip would otherwise show only across the gap. */
static int
check_sls_files(const struct chooser *c, const struct roots *roots, struct err *e)
{
	struct arena *ar = c->arena;
	const struct bundle_plan *plan = c->plan;
	const char *own_env =
	    dict_text(plan->opts, "saltenv") != NULL ? dict_text(plan->opts, "saltenv") : "base";

	if (plan->apply->len == 0 &&
	    check_packed(c, roots, own_env, dict_text(plan->opts, "state_top"), e) < 0)
		return -1;
	for (size_t i = 0; i < plan->apply->len; i++) {
		const char *name = plan->apply->items[i]->str.ptr;

		if (!str_is_glob(name) && roots_find_sls(ar, roots, own_env, name) == NULL) {
			roots_explain_missing_sls(ar, roots, own_env, name, e);
			return -1;
		}
	}
	for (size_t i = 0; i < plan->hosts->len; i++) {
		const struct value *names = dict_get(plan->hosts->items[i], "sls");
		struct str env;
		struct str name;

		for (size_t k = 0; k < names->len; k++) {
			if (!str_cut(names->items[k]->str, ":", &env, &name)) {
				name = env;
				env = STR("base");
			}
			if (check_packed(c, roots, str_dup(ar, env),
				roots_find_sls(ar, roots, str_dup(ar, env), name.ptr), e) < 0)
				return -1;
		}
	}
	return 0;
}

struct value *
bundle_members(const struct bundle_plan *plan, const char *work, struct err *e)
{
	struct arena *ar = plan->arena;
	struct chooser c = { ar, plan, withheld_paths(plan, work), dict_new(ar) };
	struct roots roots = roots_of_files(ar, plan->opts);
	const struct value *envs = roots_envs(ar, &roots);
	const char *packages = dict_text(plan->options, "packages");

	for (size_t i = 0; i < envs->len; i++)
		if (add_environment(&c, &roots, envs->items[i]->str.ptr, e) < 0)
			return NULL;
	for (size_t i = 0; i < plan->hosts->len; i++) {
		const struct value *used = dict_get(plan->hosts->items[i], "python");

		for (size_t k = 0; k < used->len; k++)
			dict_set(c.members, path_join(ar, TREE_PYTHON, used->keys[k]->str.ptr),
			    used->items[k]);
	}
	if (check_sls_files(&c, &roots, e) < 0 || bundle_add_sources(plan, c.members, e) < 0 ||
	    (packages != NULL && add_packages(&c, packages, work, e) < 0))
		return NULL;
	return c.members;
}
