/* The functions of `cp` that list and read the file roots. The agent has those that copy. */

#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/* As in Salt, the default is the run's environment, not that of the template that calls. */
static const char *
environment(const struct sls_call *c, const char *given)
{
	return given != NULL && *given != '\0' ? given : sls_option(c->host, "saltenv", "base");
}

struct list_args {
	const char *saltenv;
	const char *prefix;
};

static const struct arg_spec states_spec[] = {
	ARG(struct list_args, saltenv, ARG_TEXT, "the environment"),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG(struct list_args, saltenv, ARG_TEXT, "the environment"),
	ARG(struct list_args, prefix, ARG_TEXT, "only paths that start with this",
	    .fallback = "''"),
	{ 0 },
};

/* NULL if there is no such environment. A pillar file's own need not be among the file roots. */
static const char *
listed_environment(struct sls_call *c, const struct list_args *a)
{
	const char *env = environment(c, a->saltenv);

	return c->caller == CALLER_PILLAR || roots_check_env(&c->host->files, env, c->err) == 0 ?
	    env :
	    NULL;
}

/* A dict from paths to the full paths on the master, of the entries that `suits` accepts. */
static struct value *
entries(struct sls_call *c, const struct list_args *a, bool (*suits)(const char *))
{
	struct str trimmed = str_of(a->prefix + strspn(a->prefix, "/"));
	const char *env = listed_environment(c, a);

	if (env == NULL)
		return NULL;
	while (str_ends(trimmed, "/"))
		trimmed.len--;
	const char *prefix = str_dup(c->arena, trimmed);
	const struct value *all =
	    roots_list(c->arena, &c->host->files, env, path_dirname(c->arena, prefix), c->err);
	struct value *found = dict_new(c->arena);

	if (all == NULL)
		return NULL;
	for (size_t i = 0; i < all->len; i++)
		if (str_starts(all->keys[i]->str, prefix) && suits(all->items[i]->str.ptr))
			dict_put(found, all->keys[i], all->items[i]);
	return found;
}

static bool
is_not_dir(const char *file)
{
	return !fs_is_dir(file);
}

static bool
is_link(const char *file)
{
	struct stat info;

	return lstat(file, &info) == 0 && S_ISLNK(info.st_mode);
}

static struct value *
cp_list_master(struct sls_call *c, const void *args)
{
	const struct value *files = entries(c, args, is_not_dir);

	return files != NULL ? dict_keys(c->arena, files) : NULL;
}

static struct value *
cp_list_master_dirs(struct sls_call *c, const void *args)
{
	const struct value *dirs = entries(c, args, fs_is_dir);

	return dirs != NULL ? dict_keys(c->arena, dirs) : NULL;
}

/* A link that leads out of the roots is served as what it points to, and so is not listed. */
static struct value *
cp_list_master_symlinks(struct sls_call *c, const void *args)
{
	const struct value *links = entries(c, args, is_link);
	struct value *targets = dict_new(c->arena);

	for (size_t i = 0; links != NULL && i < links->len; i++) {
		const char *target = fs_read_link(c->arena, links->items[i]->str.ptr, c->err);
		const char *dir = path_dirname(c->arena, links->keys[i]->str.ptr);

		if (target == NULL)
			return NULL;
		if (!path_escapes(path_normalize(c->arena, path_join(c->arena, dir, target))))
			dict_put(targets, links->keys[i], value_text(c->arena, target));
	}
	return links != NULL ? targets : NULL;
}

static struct value *
cp_list_states(struct sls_call *c, const void *args)
{
	const char *env = listed_environment(c, args);

	return env != NULL ? roots_list_sls(c->arena, &c->host->files, env, c->err) : NULL;
}

static struct value *
cp_envs(struct sls_call *c, UNUSED const void *args)
{
	return roots_envs(c->arena, &c->host->files);
}

struct file_args {
	const char *path;
	const char *saltenv;
	bool octal;
};

static const struct arg_spec file_spec[] = {
	ARG(struct file_args, path, ARG_TEXT, "a salt:// URL, or a path or URL for the host",
	    .required = true),
	ARG(struct file_args, saltenv, ARG_TEXT, "the environment"),
	{ 0 },
};

static const struct arg_spec stat_spec[] = {
	ARG(struct file_args, path, ARG_TEXT, "a salt:// URL", .required = true),
	ARG(struct file_args, saltenv, ARG_TEXT, "the environment"),
	ARG(struct file_args, octal, ARG_BOOL, "as text instead of a number", .fallback = "True"),
	{ 0 },
};

static bool
is_on_master(const struct file_args *a)
{
	return str_starts(str_of(a->path), "salt://");
}

/* Sets `*file` to NULL if there is no such file. A host finds only what it was granted. */
static int
locate(struct sls_call *c, const struct file_args *a, const char **file)
{
	struct salt_url url;
	struct stat info;

	if (salt_url_parse(c->arena, a->path, environment(c, a->saltenv), &url, c->err) < 0)
		return -1;
	if (c->caller == CALLER_HOST && !grant_covers(c->host->grants, c->arena, &url))
		return err_set(
		    c->err, "%s is not among the files that this run sends to the host", a->path);
	*file = roots_find(c->arena, &c->host->files, url.env, url.path);
	return *file != NULL && roots_check_file(*file, &info, c->err) < 0 ? -1 : 0;
}

static struct value *
ask_agent(struct sls_call *c, const char *function, const struct file_args *a)
{
	struct value *positional = list_new(c->arena);

	list_add_text(positional, a->path);
	return sls_function_forward(c, function, positional, dict_new(c->arena));
}

static struct value *
cp_get_file_str(struct sls_call *c, const void *args)
{
	const char *file;
	struct str text;

	if (!is_on_master(args))
		return ask_agent(c, "cp.get_file_str", args);
	if (locate(c, args, &file) < 0)
		return NULL;
	if (file == NULL)
		return value_bool(false);
	if (fs_read(c->arena, file, &text, c->err) < 0)
		return NULL;
	return value_str(c->arena, text);
}

static struct value *
cp_hash_file(struct sls_call *c, const void *args)
{
	const char *type = sls_option(c->host, "hash_type", "sha256");
	struct value *result = dict_new(c->arena);
	enum digest_kind kind;
	const char *file;

	if (!is_on_master(args))
		return ask_agent(c, "cp.hash_file", args);
	if (locate(c, args, &file) < 0 || digest_by_name(type, &kind, c->err) < 0)
		return NULL;
	if (file == NULL)
		return value_text(c->arena, "");
	const char *digest = digest_of_file(c->arena, kind, file, c->err);
	if (digest == NULL)
		return NULL;
	dict_set_text(result, "hash_type", type);
	dict_set_text(result, "hsum", digest);
	return result;
}

static struct value *
cp_stat_file(struct sls_call *c, const void *args)
{
	const struct file_args *a = args;
	const char *file;
	struct stat info;

	if (locate(c, a, &file) < 0)
		return NULL;
	if (file == NULL || stat(file, &info) < 0)
		return value_none();
	if (!a->octal)
		return value_int(c->arena, info.st_mode);
	return value_printf(c->arena, "%04o", (unsigned)info.st_mode & 07777);
}

const struct sls_function sls_cp_functions[] = {
	DEFINE_WITHOUT_ARGS(
	    "cp.envs", "The environments of the file roots.", cp_envs, .access = ACCESS_MASTER),
	DEFINE("cp.get_file_str", "The contents of a file, or False.", file_spec, struct file_args,
	    cp_get_file_str),
	DEFINE("cp.hash_file", "The digest of a file.", file_spec, struct file_args, cp_hash_file),
	DEFINE("cp.list_master", "The files in the file roots.", list_spec, struct list_args,
	    cp_list_master, .access = ACCESS_MASTER),
	DEFINE("cp.list_master_dirs", "The directories in the file roots.", list_spec,
	    struct list_args, cp_list_master_dirs, .access = ACCESS_MASTER),
	DEFINE("cp.list_master_symlinks", "The symbolic links in the file roots.", list_spec,
	    struct list_args, cp_list_master_symlinks, .access = ACCESS_MASTER),
	DEFINE("cp.list_states", "The names of the SLS files.", states_spec, struct list_args,
	    cp_list_states, .access = ACCESS_MASTER),
	DEFINE("cp.stat_file", "The mode of a file in the file roots.", stat_spec, struct file_args,
	    cp_stat_file),
	{ .run = NULL },
};
