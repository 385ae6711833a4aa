#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/url.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/idle_settings.h"
#include "cli/config/settings.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/host/location.h"
#include "sls/pillar/secrets.h"
#include "sls/render/syntax.h"
#include "sls/sdb/sdb.h"

#define INCLUDE_DEPTH_MAX 8
#define DEFAULT_ORIGIN "default"

static int read_file(struct config *, const char *path, size_t depth, struct err *);

static void
warn_of_unknown(struct arena *ar, const char *location, const char *name, bool in_saltfile)
{
	const char *meant = setting_probably_meant(ar, name);
	const char *prefixed = str_printf(ar, "ssh_%s", name);

	if (in_saltfile && setting_find(prefixed) != NULL)
		meant = prefixed;
	else if (idle_setting_reason(ar, name) != NULL)
		return;
	if (meant != NULL)
		log_warning(
		    "%s: there is no setting '%s'; did you mean '%s'?", location, name, meant);
	else if (str_starts(str_of(name), "ssh_"))
		log_warning("%s: there is no setting '%s'", location, name);
}

static bool
is_reference(struct arena *ar, struct value *v)
{
	return v->kind == VALUE_STR && sdb_references(ar, v)->len > 0;
}

/* A reference stays as it is, until all files with profiles have been read. */
static struct value *
convert(
    struct arena *ar, const struct setting *s, struct value *v, const char *location, struct err *e)
{
	const char *name = s->name;

	if (is_reference(ar, v) && str_among(name, "config_dir default_include include"))
		return err_null(e, "%s: %s cannot come from sdb", location, name);
	if (is_reference(ar, v) || (v = setting_convert(ar, s, v, e)) != NULL)
		return v;
	return err_null(e, "%s: %s %s", location, name, str_dup(ar, str_of(e->text)));
}

/* As in Salt, an included file adds to a mapping, and the Saltfile replaces it. */
static int
take_settings(
    struct config *c, const struct value *file, const char *path, bool in_saltfile, struct err *e)
{
	struct arena *ar = c->arena;

	if (value_given(file) && file->kind != VALUE_DICT)
		return err_set(e, "%s must map settings to their values", path);
	for (size_t i = 0; i < file->len; i++) {
		const char *name = value_show_text(ar, file->keys[i]);
		const char *location = location_of_key(ar, file->keys[i], path);
		const struct setting *s = setting_find(name);
		struct value *v = file->items[i];

		if (s != NULL && s->command_line_only && in_saltfile) {
			log_warning("%s: %s counts only on the command line", location, name);
			continue;
		}
		/* It must not pass for the option, but may be a typo for another setting. */
		if (s != NULL && s->command_line_only) {
			warn_of_unknown(ar, location, name, false);
			continue;
		}
		sdb_note_origins(file->keys[i], v);
		if (s == NULL)
			warn_of_unknown(ar, location, name, in_saltfile);
		else if ((v = convert(ar, s, v, location, e)) == NULL)
			return -1;
		else if (!value_given(v))
			continue;
		name = s != NULL ? s->name : name;
		if (str_among(name, "jinja_env jinja_sls_env"))
			syntax_warn_of_unknown(ar, location, v);
		if (strcmp(name, "ssh_minion_opts") == 0 && settings_check_for_minion(ar, v, e) < 0)
			return -1;
		struct value *before = dict_get(c->values, name);

		if (!in_saltfile && v->kind == VALUE_DICT && value_is(before, VALUE_DICT) &&
		    strcmp(dict_text(c->origins, name), DEFAULT_ORIGIN) != 0)
			merge_update(ar, before, v, false);
		else
			dict_set(c->values, name, v);
		dict_set_text(c->origins, name, location);
	}
	return 0;
}

/* Returns the number of files that match, or -1. */
static int
read_matching(struct config *c, const char *from, const char *pattern, size_t depth, struct err *e)
{
	struct words paths = words_new(c->arena);

	if (glob_expand(path_dirname(c->arena, from), pattern, &paths, e) < 0)
		return -1;
	for (size_t i = 0; i < paths.len; i++)
		if (read_file(c, paths.items[i], depth + 1, e) < 0)
			return -1;
	return (int)paths.len;
}

static int
read_file(struct config *c, const char *path, size_t depth, struct err *e)
{
	struct stat info;
	int exists = fs_probe(path, &info, e);

	if (exists < 0)
		return -1;
	const struct value *file = exists ? yaml_load_file(c->arena, path, e) : value_none();

	list_add_text(c->files, path);
	if (depth > INCLUDE_DEPTH_MAX)
		return err_set(e, "%s includes itself", path);
	if (file == NULL || take_settings(c, file, path, false, e) < 0)
		return -1;
	const struct value *includes = list_of(c->arena, dict_get(file, "include"));

	if (depth == 0 && read_matching(c, path, config_text(c, "default_include"), depth, e) < 0)
		return -1;
	for (size_t i = 0; i < includes->len; i++) {
		const char *pattern = value_show_text(c->arena, includes->items[i]);
		int count = read_matching(c, path, pattern, depth, e);

		if (count < 0)
			return -1;
		if (count == 0 && !str_is_glob(pattern))
			log_warning("%s: the included file %s does not exist", path, pattern);
	}
	return 0;
}

/* With a umask of 002, a checkout's files can be written by a group that holds only their owner. */
static bool
is_private_group(gid_t gid, uid_t owner)
{
	const struct passwd *user = getpwuid(owner);
	const struct group *group = getgrgid(gid);

	return user != NULL && group != NULL && user->pw_gid == gid &&
	    strcmp(user->pw_name, group->gr_name) == 0 && group->gr_mem[0] == NULL;
}

/* A Saltfile can name the ssh program to run, so whoever can write it can act as the user. */
static bool
is_trustworthy(const struct stat *info)
{
	return (info->st_uid == geteuid() || info->st_uid == 0) && (info->st_mode & S_IWOTH) == 0 &&
	    ((info->st_mode & S_IWGRP) == 0 || is_private_group(info->st_gid, info->st_uid));
}

/* Returns 1 if there is a Saltfile at one of the two usual paths, 0 if not, or -1. */
static int
look_for_saltfile(struct arena *ar, const char **path, struct stat *info, struct err *e)
{
	int exists = 0;

	*path = fs_absolute(ar, "Saltfile");
	/* After su or sudo -u, the working directory is often one that is not this user's. */
	if (access(path_dirname(ar, *path), X_OK) < 0)
		log_warning("no Saltfile is looked for in %s: %s", path_dirname(ar, *path),
		    strerror(errno));
	else
		exists = fs_probe(*path, info, e);
	if (exists != 0)
		return exists;
	*path = fs_absolute(ar, "~/.salt/Saltfile");
	return fs_probe(*path, info, e);
}

/* Sets `saltfile` if there is one to read. */
static int
find_saltfile(struct config *c, struct err *e)
{
	const char *path = dict_text(c->line->options, "saltfile");
	struct stat info;

	if (path == NULL)
		path = getenv("SALT_SALTFILE");
	if (path != NULL && *path != '\0') {
		c->saltfile = fs_absolute(c->arena, path);
		return 0;
	}
	int exists = look_for_saltfile(c->arena, &path, &info, e);

	if (exists <= 0 || !S_ISREG(info.st_mode))
		return exists < 0 ? -1 : 0;
	if (is_trustworthy(&info))
		c->saltfile = path;
	else /* Cron mails no warnings, and this one changes what is applied. */
		log_say(config_is_option(c, "cron") ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
		    "%s is skipped, since another user can write it; --saltfile would read it",
		    path);
	return 0;
}

/* The section for thinctl overrides the one for salt-ssh. */
static int
read_saltfile(struct config *c, const char *path, struct err *e)
{
	static const char *const sections[] = { "salt-ssh", "thinctl" };
	const struct value *file = yaml_load_file(c->arena, path, e);

	if (file == NULL)
		return -1;
	if (value_given(file) && file->kind != VALUE_DICT)
		return err_set(e, "%s must map programs to their settings", path);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (dict_get(file, sections[i]) != NULL &&
		    take_settings(c, dict_get(file, sections[i]), path, true, e) < 0)
			return -1;
	return 0;
}

static void
take_defaults(struct config *c)
{
	struct err ignored;

	for (const struct setting *s = settings; s->name != NULL; s++) {
		if (s->fallback == NULL)
			continue;
		dict_set(c->values, s->name,
		    setting_convert(c->arena, s,
			s->type == SETTING_TEXT ? value_text(c->arena, s->fallback) :
						  yaml_argument(c->arena, str_of(s->fallback)),
			&ignored));
		dict_set_text(c->origins, s->name, DEFAULT_ORIGIN);
	}
}

/* `above` holds what the Saltfile and the options say. */
static int
choose_dir(struct config *above, struct err *e)
{
	const char *inherited = getenv("SALT_CONFIG_DIR");
	struct stat info;

	if (config_text(above, "config_dir") == NULL) {
		dict_set_text(above->values, "config_dir",
		    fs_absolute(above->arena, inherited != NULL ? inherited : "/etc/salt"));
		dict_set_text(above->origins, "config_dir",
		    inherited != NULL ? "SALT_CONFIG_DIR" : DEFAULT_ORIGIN);
		if (inherited == NULL)
			return 0;
	}
	int exists = fs_probe(config_text(above, "config_dir"), &info, e);

	if (exists < 0)
		return err_wrap(e, "%s", config_origin(above, "config_dir"));
	if (exists == 0 || !S_ISDIR(info.st_mode))
		return err_set(e, "%s: the configuration directory %s does not exist",
		    config_origin(above, "config_dir"), config_text(above, "config_dir"));
	return 0;
}

int
config_read(struct arena *ar, const struct command_line *line, struct config *c, struct err *e)
{
	struct config above = { ar, dict_new(ar), dict_new(ar), line, list_new(ar), NULL };

	*c = (struct config){ ar, dict_new(ar), dict_new(ar), line, list_new(ar), NULL };
	take_defaults(c);
	if (find_saltfile(c, e) < 0 ||
	    (c->saltfile != NULL && read_saltfile(&above, c->saltfile, e) < 0))
		return -1;
	if (c->saltfile != NULL)
		list_add_text(c->files, c->saltfile);
	dict_extend(above.values, line->options);
	dict_extend(above.origins, line->spellings);
	if (choose_dir(&above, e) < 0 ||
	    read_file(c, path_join(ar, config_text(&above, "config_dir"), "master"), 0, e) < 0)
		return -1;
	dict_extend(c->values, above.values);
	dict_extend(c->origins, above.origins);
	return 0;
}

/* What is only passed on to the hosts is resolved when a run uses it, but for their grains. */
static int
resolve_setting(struct config *c, struct sdb *sdb, const struct setting *s, struct err *e)
{
	bool is_for_minions = strcmp(s->name, "ssh_minion_opts") == 0;
	struct value *given = dict_get(c->values, s->name);
	bool is_nested = is_for_minions && value_is(given, VALUE_DICT);
	struct value *used = is_nested ? dict_get(given, "grains") : given;

	if (used == NULL || (s->type == SETTING_SECRET && s->host_key != NULL) ||
	    s->type == SETTING_INERT ||
	    (strcmp(s->name, "roster_defaults") == 0 && used->kind == VALUE_DICT))
		return 0;
	struct value *v = sdb_resolve(sdb, c->arena, s->name, used, e);

	if (v != NULL && v != used && !is_nested)
		v = convert(c->arena, s, v, config_origin(c, s->name), e);
	if (v == NULL)
		return -1;
	dict_set(is_nested ? given : c->values, is_nested ? "grains" : s->name, v);
	return is_for_minions && !is_nested ? settings_check_for_minion(c->arena, v, e) : 0;
}

/* The other external pillars are resolved for each host, but git's are fetched before any login. */
static int
resolve_git_pillars(struct config *c, struct sdb *sdb, struct err *e)
{
	const struct value *entries = list_of(c->arena, dict_get(c->values, "ext_pillar"));

	for (size_t i = 0; i < entries->len; i++) {
		struct value *remotes = dict_get(entries->items[i], "git");

		if (remotes == NULL)
			continue;
		if ((remotes = sdb_resolve(sdb, c->arena, "git", remotes, e)) == NULL)
			return -1;
		dict_set(entries->items[i], "git", remotes);
	}
	return 0;
}

int
config_load(struct arena *ar, const struct command_line *line, struct config *c, struct err *e)
{
	if (config_read(ar, line, c, e) < 0)
		return -1;
	struct sdb sdb = { .settings = c->values, .note_plain = pillar_note_secrets };

	if (dict_get(line->options, "show_config") != NULL)
		return 0;
	for (const struct setting *s = settings; s->name != NULL; s++)
		if (resolve_setting(c, &sdb, s, e) < 0)
			return -1;
	return resolve_git_pillars(c, &sdb, e);
}

struct config
config_of_options(struct arena *ar, const struct command_line *line)
{
	struct config c = { ar, dict_new(ar), dict_new(ar), line, list_new(ar), NULL };

	take_defaults(&c);
	dict_extend(c.values, line->options);
	dict_extend(c.origins, line->spellings);
	return c;
}

struct value *
config_value(const struct config *c, const char *name)
{
	struct value *v = dict_get(c->values, name);

	if (setting_find(name) == NULL)
		log_fatal("there is no setting %s", name);
	return value_given(v) ? v : NULL;
}

const char *
config_text(const struct config *c, const char *name)
{
	return config_value(c, name) != NULL ? dict_text(c->values, name) : NULL;
}

bool
config_flag(const struct config *c, const char *name)
{
	return value_truthy(config_value(c, name));
}

int64_t
config_count(const struct config *c, const char *name)
{
	return config_value(c, name) != NULL ? dict_int(c->values, name, 0) : 0;
}

double
config_seconds(const struct config *c, const char *name)
{
	return config_value(c, name) != NULL ? value_as_float(config_value(c, name)) : 0;
}

const char *
config_origin(const struct config *c, const char *name)
{
	return dict_text(c->origins, name) != NULL ? dict_text(c->origins, name) : DEFAULT_ORIGIN;
}

bool
config_is_option(const struct config *c, const char *name)
{
	return dict_get(c->line->options, name) != NULL;
}

static struct value *
without_passwords(struct arena *ar, const char *name, struct value *v)
{
	if (v->kind != VALUE_DICT && !is_reference(ar, v) &&
	    (strstr(name, "passw") != NULL || strstr(name, "passphrase") != NULL ||
		str_among(name, "keys secret_id token")))
		return value_text(ar, SECRET_MASK);
	if (v->kind != VALUE_DICT && v->kind != VALUE_LIST)
		return v;
	struct value *shown = container_clone(ar, v);

	for (size_t i = 0; i < v->len; i++)
		container_replace(shown, i,
		    without_passwords(ar,
			v->kind == VALUE_DICT ? value_show_text(ar, v->keys[i]) : "", v->items[i]));
	return shown;
}

static const char *
why_idle(struct arena *ar, const char *name)
{
	const struct setting *s = setting_find(name);

	if (s == NULL)
		return idle_setting_reason(ar, name);
	return s->type == SETTING_INERT ? s->help : NULL;
}

void
config_show(struct buf *out, const struct config *c)
{
	struct arena *ar = out->arena;
	const struct value *names = value_sorted_keys(ar, c->values);
	struct err ignored;

	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->items[i]->str.ptr;
		struct buf text = buf_new(ar);

		if (strcmp(name, "show_config") == 0)
			continue;
		buf_printf(&text, "%s: ", name);
		json_write(&text, without_passwords(ar, name, dict_get(c->values, name)),
		    (struct json_format){ .lenient = true }, &ignored);
		buf_printf(&text, "  # %s", config_origin(c, name));
		if (why_idle(ar, name) != NULL)
			buf_printf(&text, "; without effect, since %s", why_idle(ar, name));
		utf8_add_for_terminal(out, str_of(url_redacted_in(ar, buf_str(&text))));
		buf_add_char(out, '\n');
	}
}
