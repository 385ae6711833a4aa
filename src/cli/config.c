#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/config.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/place.h"

/* The settings that this file acts on itself. */
struct settings {
	struct value *file_roots;
	struct value *pillar_roots;
	const char *root_dir;
	const char *cachedir;
	const char *ssh_log_file;
	const char *roster_file;
	const char *id;
	const char *ssh_user;
	int64_t ssh_max_procs;
	struct value *ssh_wipe;
	struct value *rand_thin_dir;
	struct value *roster_defaults;
	struct value *ssh_minion_opts;
	struct value *grains;
	struct value *fileserver_backend;
	struct value *others;
};

static const struct arg_spec settings_spec[] = {
	ARG(struct settings, file_roots, ARG_DICT, "states", .fallback = "{base: [/srv/salt]}"),
	ARG(struct settings, pillar_roots, ARG_DICT, "pillar", .fallback = "{base: [/srv/pillar]}"),
	ARG(struct settings, root_dir, ARG_TEXT, "goes before cachedir and ssh_log_file"),
	ARG(struct settings, cachedir, ARG_TEXT, "where the thin is cached"),
	ARG(struct settings, ssh_log_file, ARG_TEXT, "the log"),
	ARG(struct settings, roster_file, ARG_TEXT, "the roster"),
	ARG(struct settings, id, ARG_TEXT, "the ID with --local"),
	ARG(struct settings, ssh_user, ARG_TEXT, "for hosts that name no user", .fallback = "root"),
	ARG(struct settings, ssh_max_procs, ARG_INT, "hosts at once", .fallback = "25"),
	ARG(struct settings, ssh_wipe, ARG_ANY, "as --wipe"),
	ARG(struct settings, rand_thin_dir, ARG_ANY, "as --rand-thin-dir"),
	ARG(struct settings, roster_defaults, ARG_DICT, "for every host of the roster"),
	ARG(struct settings, ssh_minion_opts, ARG_DICT, "settings for every host"),
	ARG(struct settings, grains, ARG_DICT, "grains for every host"),
	ARG(struct settings, fileserver_backend, ARG_LIST, "only roots"),
	ARG_REFUSED("decrypt_pillar"),
	ARG_REFUSED("disabled_requisites"),
	ARG_REFUSED("file_ignore_glob"),
	ARG_REFUSED("file_ignore_regex"),
	ARG_REFUSED("global_state_conditions"),
	ARG_REFUSED("master_tops"),
	ARG_REFUSED("ssh_passwd"),
	ARG_REFUSED("ssh_sudo"),
	ARG(struct settings, others, ARG_KEYWORDS, "for templates and the compiler"),
	{ 0 },
};

/* Settings that stand for a roster key. */
static const char *const host_settings[][2] = {
	{ "ssh_options", "ssh_options" },
	{ "ssh_port", "port" },
	{ "ssh_priv", "priv" },
	{ "ssh_timeout", "timeout" },
	{ "thin_dir", "thin_dir" },
};

static const char *
absolute(struct arena *ar, const char *path)
{
	char here[PATH_MAX];

	if (str_starts(str_of(path), "~/") && getenv("HOME") != NULL)
		path = path_join(ar, getenv("HOME"), path + 2);
	return path_normalize(
	    ar, getcwd(here, sizeof(here)) != NULL ? path_join(ar, here, path) : path);
}

static const char *
under_root(struct arena *ar, const char *root_dir, const char *path)
{
	if (root_dir == NULL)
		return absolute(ar, path);
	root_dir = absolute(ar, root_dir);
	return path_within(path, root_dir) ? path :
					     path_join(ar, root_dir, path + strspn(path, "/"));
}

/* Each directory may be a glob, and counts from the working directory. */
static struct value *
read_roots(struct arena *ar, const char *setting, const struct value *given, struct err *e)
{
	struct value *roots = dict_new(ar);

	for (size_t i = 0; i < given->len; i++) {
		const struct value *dirs = list_of(ar, given->items[i]);
		struct value *found =
		    dict_ensure(roots, value_show_text(ar, given->keys[i]), VALUE_LIST);

		for (size_t k = 0; k < dirs->len; k++) {
			glob_t matches;

			if (dirs->items[k]->kind != VALUE_STR)
				return err_null(e,
				    "%s: %s must map environments to lists of directories",
				    place_of_key(ar, given->keys[i], "master"), setting);
			if (glob(absolute(ar, dirs->items[k]->str.ptr),
				GLOB_NOCHECK | GLOB_NOESCAPE, NULL, &matches) != 0)
				return err_null(e, "cannot search for %s", dirs->items[k]->str.ptr);
			for (size_t m = 0; m < matches.gl_pathc; m++)
				list_add_text(found, matches.gl_pathv[m]);
			globfree(&matches);
		}
	}
	return roots;
}

static const char *
cache_dir(struct arena *ar, const struct settings *s)
{
	const char *own = getenv("XDG_CACHE_HOME");

	if (s->root_dir != NULL || s->cachedir != NULL || geteuid() == 0)
		return path_join(ar,
		    under_root(ar, s->root_dir,
			s->cachedir != NULL ? s->cachedir : "/var/cache/salt/master"),
		    "thinctl");
	if (own != NULL && *own == '/')
		return path_join(ar, own, "thinctl");
	return getenv("HOME") != NULL ? path_join(ar, getenv("HOME"), ".cache/thinctl") : NULL;
}

/* A target may ask for any of these, so none of the login's is among them. */
static struct value *
template_opts(struct arena *ar, const struct settings *s, const char *dir, struct err *e)
{
	/* Formulas go by __cli, and as salt-call they use all that a minion can do. */
	static const char defaults[] =
	    "{__cli: salt-call, cachedir: /var/cache/salt/minion, file_client: local, "
	    "saltenv: null, pillarenv: null, renderer: jinja|yaml, hash_type: sha256, failhard: "
	    "false, "
	    "master: salt, user: root, root_dir: /, conf_file: /etc/salt/minion, state_top: "
	    "top.sls, "
	    "pki_dir: /etc/salt/pki/minion, sock_dir: /var/run/salt/minion}";
	struct value *opts = yaml_load(ar, str_of(defaults), NULL, e);
	struct value *file_roots = read_roots(ar, "file_roots", s->file_roots, e);
	struct value *pillar_roots =
	    file_roots != NULL ? read_roots(ar, "pillar_roots", s->pillar_roots, e) : NULL;

	if (opts == NULL || pillar_roots == NULL)
		return NULL;
	dict_set_text(opts, "config_dir", dir);
	for (size_t i = 0; i < s->others->len; i++)
		if (!str_starts(value_show(ar, s->others->keys[i]), "ssh_"))
			dict_put(opts, s->others->keys[i], s->others->items[i]);
	dict_extend(opts, s->ssh_minion_opts);
	dict_set(opts, "file_roots", file_roots);
	dict_set(opts, "pillar_roots", pillar_roots);
	return opts;
}

/* Binds each setting alone first, so that an error can name its line. */
static const struct settings *
read_settings(struct arena *ar, const char *path, struct err *e)
{
	const struct value *file = fs_exists(path) ? yaml_load_file(ar, path, e) : value_none();
	struct signature signature = SIGNATURE(path, "", settings_spec, struct settings);

	if (file == NULL)
		return NULL;
	if (value_given(file) && file->kind != VALUE_DICT)
		return err_null(e, "%s must map settings to their values", path);
	for (size_t i = 0; i < file->len; i++) {
		struct value *one = dict_new(ar);

		dict_put(one, file->keys[i], file->items[i]);
		signature.name = place_of_key(ar, file->keys[i], path);
		const struct settings *s = args_bind(ar, &signature, NULL, one, e);
		if (s == NULL)
			return NULL;
		if ((value_given(s->ssh_wipe) && s->ssh_wipe->kind != VALUE_BOOL) ||
		    (value_given(s->rand_thin_dir) && s->rand_thin_dir->kind != VALUE_BOOL))
			return err_null(e, "%s: %s must be True or False", signature.name,
			    file->keys[i]->str.ptr);
		if (s->fileserver_backend->len >
		    (size_t)list_has_text(s->fileserver_backend, "roots"))
			return err_null(
			    e, "%s: thinctl has no fileserver_backend but roots", signature.name);
	}
	return args_bind(ar, &signature, NULL, value_given(file) ? file : NULL, e);
}

static void
read_host_settings(
    struct arena *ar, const struct settings *s, const struct value *options, struct config *c)
{
	static const char *const overriding[] = { "user", "priv" };

	c->roster_defaults = dict_new(ar);
	c->roster_overrides = dict_new(ar);
	dict_set_text(c->roster_defaults, "user", s->ssh_user);
	for (size_t i = 0; i < COUNT_OF(host_settings); i++)
		if (dict_get(s->others, host_settings[i][0]) != NULL)
			dict_set(c->roster_defaults, host_settings[i][1],
			    dict_get(s->others, host_settings[i][0]));
	dict_extend(c->roster_defaults, s->roster_defaults);
	for (size_t i = 0; i < COUNT_OF(overriding); i++)
		if (dict_get(options, overriding[i]) != NULL)
			dict_set(
			    c->roster_overrides, overriding[i], dict_get(options, overriding[i]));
}

static const char *
first_of(const char *chosen, const char *fallback)
{
	return chosen != NULL ? chosen : fallback;
}

int
config_load(struct arena *ar, const struct value *options, struct config *c, struct err *e)
{
	const char *chosen_dir =
	    first_of(dict_text(options, "config-dir"), getenv("SALT_CONFIG_DIR"));
	const char *dir = absolute(ar, first_of(chosen_dir, "/etc/salt"));
	const char *max_procs = dict_text(options, "max-procs");
	char *own_name = arena_alloc(ar, HOST_NAME_MAX + 1);

	if (chosen_dir != NULL && !fs_is_dir(dir))
		return err_set(e, "the configuration directory %s does not exist", dir);
	const struct settings *s = read_settings(ar, path_join(ar, dir, "master"), e);
	if (s == NULL || (c->opts = template_opts(ar, s, dir, e)) == NULL)
		return -1;
	c->max_procs = s->ssh_max_procs;
	if ((max_procs != NULL && !str_to_int(str_of(max_procs), 10, &c->max_procs)) ||
	    c->max_procs < 1)
		return err_set(e, "--max-procs and ssh_max_procs must be whole numbers above 0");

	gethostname(own_name, HOST_NAME_MAX);
	read_host_settings(ar, s, options, c);
	c->grains = dict_new(ar);
	dict_extend(c->grains, s->grains);
	dict_extend(c->grains, dict_take(c->opts, "grains"));
	if (dict_get(options, "allow-unsupported") != NULL)
		dict_set_bool(c->opts, "allow_unsupported", true);
	c->roster_file = first_of(dict_text(options, "roster-file"),
	    first_of(s->roster_file, path_join(ar, dir, "roster")));
	c->cache_dir = cache_dir(ar, s);
	c->log_file = s->ssh_log_file != NULL ? under_root(ar, s->root_dir, s->ssh_log_file) : NULL;
	c->id = first_of(dict_text(options, "id"), first_of(s->id, own_name));
	c->wipe = dict_get(options, "wipe") != NULL || value_truthy(s->ssh_wipe);
	c->random_dir =
	    dict_get(options, "rand-thin-dir") != NULL || value_truthy(s->rand_thin_dir);
	return 0;
}
