/* Which files go into a bundle. */

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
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
#include "bundle/tree.h"
#include "cli/bundle/plan.h"
#include "cli/config.h"
#include "cli/derived.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host.h"
#include "sls/roots.h"

#define VERSION_CONTROL ".git .hg .svn"

struct chooser {
	struct arena *arena;
	const struct bundle_plan *plan;
	struct value *withheld; /* real paths, of files and folders */
	struct value *members;
};

static const char *
real_path(struct arena *ar, const char *path)
{
	char real[PATH_MAX];

	return realpath(path, real) != NULL ? str_dup(ar, str_of(real)) : fs_absolute(ar, path);
}

static void
withhold(struct chooser *c, const char *path)
{
	if (path != NULL)
		list_add_text(c->withheld, real_path(c->arena, path));
}

/* keygen leaves each private half beside the public one, and the folder may hold the tree too. */
static void
withhold_host_keys(struct chooser *c, const char *dir)
{
	struct err ignored;

	for (char **name = fs_list(c->arena, dir, &ignored); name != NULL && *name != NULL; name++)
		if (str_ends(str_of(*name), ".pub")) {
			withhold(c, path_join(c->arena, dir, *name));
			withhold(c,
			    str_printf(c->arena, "%s/%.*s.key", dir,
				(int)(strlen(*name) - strlen(".pub")), *name));
		}
}

/* A file root is often the checkout itself, with the pillar, the keys and the last bundle in it. */
static void
list_withheld(struct chooser *c, const char *work)
{
	struct arena *ar = c->arena;
	const struct config *config = c->plan->config;
	const struct value *pillar_roots = dict_get(c->plan->opts, "pillar_roots");
	const struct value *externals = list_of(ar, dict_get(c->plan->opts, "ext_pillar"));
	const char *output = dict_text(c->plan->options, "bundle_file");

	for (size_t i = 0; i < pillar_roots->len; i++)
		for (size_t k = 0; k < pillar_roots->items[i]->len; k++)
			withhold(c, pillar_roots->items[i]->items[k]->str.ptr);
	for (size_t i = 0; i < externals->len; i++)
		withhold(c, dict_text(dict_get(externals->items[i], "file_tree"), "root_dir"));
	for (const char *const *name = WORDS("master", "master.d", "roster", "gpgkeys");
	     *name != NULL; name++)
		withhold(c, path_join(ar, config_text(config, "config_dir"), *name));
	for (const char *const *name =
		 WORDS("signing_key", "passphrase_file", "grains_file", "sources", "packages");
	     *name != NULL; name++)
		withhold(c, dict_text(c->plan->options, *name));
	if (dict_text(c->plan->options, "encrypt_to") != NULL)
		withhold_host_keys(c, dict_text(c->plan->options, "encrypt_to"));
	withhold(c, "Saltfile");
	withhold(c, config_text(config, "roster_file"));
	withhold(c, dict_text(c->plan->opts, "gpg_keydir"));
	withhold(c, derived_cache_dir(config));
	withhold(c, derived_salt_key(config));
	withhold(c, derived_log_file(config));
	withhold(c, work);
	withhold(c, output);
	withhold(c, str_printf(ar, "%s.sig", output));
}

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
	const char *real = real_path(c->arena, place);
	struct str part;

	for (struct str rest = str_of(path); str_next_field(&rest, "/", &part);)
		if (str_among(str_dup(c->arena, part), VERSION_CONTROL))
			return false;
	for (size_t i = 0; i < c->withheld->len; i++)
		if (path_within(real, c->withheld->items[i]->str.ptr))
			return false;
	return (fs_is_file(place) || fs_is_dir(place)) &&
	    (includes == NULL || matches_any(c->arena, includes, path)) &&
	    !matches_any(c->arena, dict_get(c->plan->options, "bundle_exclude"), path);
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

	return reached != NULL && strcmp(real_path(ar, reached), real_path(ar, place)) == 0 ?
	    target :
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
warn_of_kept_modes(struct arena *ar, const char *place)
{
	const char *text = str_ends(str_of(place), ".sls") ? fs_read_optional(ar, place) : NULL;
	struct err ignored;

	if (text != NULL &&
	    regex_test(ar, STR("mode: *[\"']?keep"), REGEX_BYTES, str_of(text), &ignored) > 0)
		log_warning(
		    "%s says to keep a mode, and in a bundle every file has 644 or 755", place);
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
			if (path_within(real_path(ar, dirs->items[i]->str.ptr),
				c->withheld->items[k]->str.ptr))
				return err_set(e,
				    "the file root %s is within %s, which a bundle must not hold",
				    dirs->items[i]->str.ptr, c->withheld->items[k]->str.ptr);
	for (size_t i = 0; all != NULL && i < all->len; i++)
		if (is_wanted(c, all->keys[i]->str.ptr, all->items[i]->str.ptr))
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
		warn_of_kept_modes(ar, wanted->items[i]->str.ptr);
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

struct value *
bundle_members(const struct bundle_plan *plan, const char *work, struct err *e)
{
	struct arena *ar = plan->arena;
	struct chooser c = { ar, plan, list_new(ar), dict_new(ar) };
	struct roots roots = roots_of_files(ar, plan->opts);
	const struct value *envs = roots_envs(ar, &roots);
	const char *packages = dict_text(plan->options, "packages");

	list_withheld(&c, work);
	for (size_t i = 0; i < envs->len; i++)
		if (add_environment(&c, &roots, envs->items[i]->str.ptr, e) < 0)
			return NULL;
	for (size_t i = 0; i < plan->hosts->len; i++) {
		const struct value *used = dict_get(plan->hosts->items[i], "python");

		for (size_t k = 0; k < used->len; k++)
			dict_set(c.members, path_join(ar, TREE_PYTHON, used->keys[k]->str.ptr),
			    used->items[k]);
	}
	if (bundle_add_sources(plan, c.members, e) < 0 ||
	    (packages != NULL && add_packages(&c, packages, work, e) < 0))
		return NULL;
	return c.members;
}
