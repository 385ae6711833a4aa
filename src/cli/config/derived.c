#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/settings.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/host/location.h"

#define MASTER_CACHE "/var/cache/salt/master"

/* Some formulas test __cli, and use all that a minion can do only if it is salt-call. */
#define MINION_DEFAULTS \
	"{__cli: salt-call, cachedir: /var/cache/salt/minion, file_client: local, saltenv: null, " \
	"pillarenv: null, renderer: jinja|yaml, hash_type: sha256, failhard: false, master: " \
	"salt, " \
	"user: root, root_dir: /, conf_file: /etc/salt/minion, state_top: top.sls, " \
	"pki_dir: /etc/salt/pki/minion, sock_dir: /var/run/salt/minion, fips_mode: false, " \
	"renderer_whitelist: [], renderer_blacklist: []}"

static const char *
under_root(const struct config *c, const char *name, const char *fallback)
{
	const char *root_dir = config_text(c, "root_dir");
	const char *path = config_text(c, name) != NULL ? config_text(c, name) : fallback;

	if (root_dir == NULL || strcmp(root_dir, "/") == 0 || config_is_option(c, name) ||
	    *path == '~')
		return fs_absolute(c->arena, path);
	return path_within(path, root_dir) ?
	    path :
	    path_normalize(c->arena, path_join(c->arena, root_dir, path + strspn(path, "/")));
}

/* Salt's directory for root, or if a setting names it. Other users get one in their home. */
static const char *
system_or_user_dir(const struct config *c, const char *name, const char *system,
    const char *variable, const char *in_home)
{
	const char *chosen = variable != NULL ? getenv(variable) : NULL;

	if (config_text(c, "root_dir") != NULL || config_text(c, name) != NULL || geteuid() == 0)
		return under_root(c, name, system);
	return chosen != NULL && *chosen == '/' ? chosen : fs_absolute(c->arena, in_home);
}

const char *
derived_cache_dir(const struct config *c)
{
	return path_join(c->arena,
	    system_or_user_dir(c, "cachedir", MASTER_CACHE, "XDG_CACHE_HOME", "~/.cache"),
	    "thinctl");
}

const char *
derived_kept_dir(const struct config *c)
{
	return path_join(c->arena, derived_cache_dir(c), "hosts");
}

/* Where Salt's master has it, unless the cache is one that other programs share. */
static const char *
pushed_files_dir(const struct config *c)
{
	return path_join(c->arena,
	    system_or_user_dir(c, "cachedir", MASTER_CACHE, NULL, derived_cache_dir(c)), "minions");
}

const char *
derived_pki_dir(const struct config *c)
{
	return system_or_user_dir(c, "pki_dir", "/etc/salt/pki/master", NULL, "~/.salt/pki/master");
}

const char *
derived_salt_key(const struct config *c)
{
	const char *own = path_join(c->arena, derived_pki_dir(c), "ssh/salt-ssh.rsa");
	const char *home_key = fs_absolute(c->arena, "~/.ssh/id_rsa");

	return config_flag(c, "ssh_use_home_key") && fs_is_missing(own) &&
		!fs_is_missing(home_key) ?
	    home_key :
	    own;
}

const char *
derived_log_file(const struct config *c)
{
	return config_text(c, "ssh_log_file") != NULL ? under_root(c, "ssh_log_file", "") : NULL;
}

const char *
derived_cron_log_file(const struct config *c)
{
	return path_join(c->arena,
	    system_or_user_dir(c, "ssh_log_file", "/var/log", "XDG_STATE_HOME", "~/.local/state"),
	    "salt/ssh");
}

/* Each directory may be a glob, and counts from the working directory. */
static struct value *
read_roots(const struct config *c, const char *name, const char *option, struct err *e)
{
	struct arena *ar = c->arena;
	struct value *given = config_value(c, name);
	struct value *roots = dict_new(ar);

	if (config_value(c, option) != NULL) {
		given = dict_new(ar);
		dict_set(given, "base", config_value(c, option));
	}
	for (size_t i = 0; i < given->len; i++) {
		const struct value *dirs = list_of(ar, given->items[i]);
		struct value *found =
		    dict_ensure(roots, value_show_text(ar, given->keys[i]), VALUE_LIST);

		for (size_t k = 0; k < dirs->len; k++) {
			struct words matches = words_new(ar);

			if (dirs->items[k]->kind != VALUE_STR)
				return err_null(e,
				    "%s: %s must map environments to lists of directories",
				    location_of_key(ar, given->keys[i], "master"), name);
			const char *dir = fs_absolute(ar, dirs->items[k]->str.ptr);

			if (config_value(c, option) != NULL && !fs_is_dir(dir))
				return err_null(
				    e, "%s: %s is not a directory", config_origin(c, option), dir);
			if (!fs_is_dir(dir) && str_is_glob(dir) &&
			    glob_expand("/", dir, &matches, e) < 0)
				return err_null_wrap(e, "%s", name);
			if (matches.len == 0)
				list_add_text(found, dir);
			for (size_t m = 0; m < matches.len; m++)
				list_add_text(found, matches.items[m]);
		}
	}
	return roots;
}

static int
check_ignore_patterns(const struct config *c, struct err *e)
{
	const struct value *patterns = list_of(c->arena, config_value(c, "file_ignore_regex"));

	for (size_t i = 0; i < patterns->len; i++)
		if (regex_compile(c->arena, value_show(c->arena, patterns->items[i]), 0, e) == NULL)
			return err_wrap(
			    e, "%s: file_ignore_regex", config_origin(c, "file_ignore_regex"));
	return 0;
}

static bool
is_shared(const char *name)
{
	const struct setting *s = setting_find(name);

	if (s != NULL)
		return s->shared;
	return !str_starts(str_of(name), "ssh_") && !str_glob("gitfs_*", name) &&
	    !str_glob("git_pillar_*", name);
}

struct value *
derived_opts(const struct config *c, struct err *e)
{
	struct arena *ar = c->arena;
	struct value *opts = yaml_load(ar, STR(MINION_DEFAULTS), NULL, e);
	struct value *file_roots = read_roots(c, "file_roots", "file_root", e);
	struct value *pillar_roots =
	    file_roots != NULL ? read_roots(c, "pillar_roots", "pillar_root", e) : NULL;
	const struct value *lists = config_value(c, "ssh_list_nodegroups");

	if (opts == NULL || pillar_roots == NULL || check_ignore_patterns(c, e) < 0)
		return NULL;
	for (size_t i = 0; i < c->values->len; i++)
		if (is_shared(c->values->keys[i]->str.ptr))
			dict_put(opts, c->values->keys[i], c->values->items[i]);
	dict_set_text(opts, "config_dir", config_text(c, "config_dir"));
	dict_extend(opts, config_value(c, "ssh_minion_opts"));
	for (size_t i = 0; lists != NULL && i < lists->len; i++)
		dict_put(dict_ensure(opts, "nodegroups", VALUE_DICT), lists->keys[i],
		    list_split(ar, lists->items[i], ","));
	dict_set_text(opts, "file_recv_dir", pushed_files_dir(c));
	dict_set_text(opts, "salt_thin_cache", path_join(c->arena, derived_cache_dir(c), "salt"));
	dict_set(opts, "file_roots", file_roots);
	dict_set(opts, "pillar_roots", pillar_roots);
	return opts;
}

struct value *
derived_grains(const struct config *c, struct value *opts)
{
	struct value *grains = dict_new(c->arena);

	dict_extend(grains, config_value(c, "grains"));
	dict_extend(grains, dict_take(opts, "grains"));
	return grains;
}

struct value *
derived_host_keys(const struct config *c, bool from_options)
{
	struct value *keys = dict_new(c->arena);

	for (const struct setting *s = settings; s->name != NULL; s++)
		if (s->host_key != NULL && config_value(c, s->name) != NULL &&
		    config_is_option(c, s->name) == from_options)
			dict_set(keys, s->host_key, config_value(c, s->name));
	if (!from_options)
		dict_extend(keys, config_value(c, "roster_defaults"));
	return keys;
}
