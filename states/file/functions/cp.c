/* The cp.* functions that write on the host. Those that only ask the master are in src/sls. */

#include <sys/stat.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/common/tree.h"
#include "states/file/functions/tables.h"
#include "states/lib/cache.h"
#include "states/lib/checksum.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/master.h"
#include "thin/state.h"

struct cp_args {
	const char *path;
	struct value *paths;
	struct value *dest;
	const char *saltenv;
	const char *template;
	bool makedirs;
	struct source_args fetch;
	struct tree_args tree;
	struct value *others;
};

#define DEST_ROW ARG(struct cp_args, dest, ARG_ANY, "where to put it", .required = true)
#define SALTENV_ROW ARG(struct cp_args, saltenv, ARG_TEXT, "the environment")
#define MAKEDIRS_ROW ARG(struct cp_args, makedirs, ARG_BOOL, "make missing parent directories")
#define GZIP_ROW ARG_WITHOUT_EFFECT("gzip", "the connection has its own compression")
#define RENDER_ROW \
	ARG(struct cp_args, template, ARG_TEXT, "jinja, mako or py, for dest", \
	    .roles = ROLE_TEMPLATE)
#define HASH_ROW \
	ARG_NAMED("source_hash", struct cp_args, fetch.source_hash, ARG_TEXT, \
	    "the hash that it must have", .roles = ROLE_HASH)

static const struct arg_spec get_file_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "a salt:// URL", .required = true),
	DEST_ROW,
	SALTENV_ROW,
	MAKEDIRS_ROW,
	RENDER_ROW,
	GZIP_ROW,
	ARG(struct cp_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec get_template_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "the template's URL", .required = true),
	DEST_ROW,
	ARG(struct cp_args, template, ARG_TEXT, "the engine", .fallback = "jinja",
	    .roles = ROLE_TEMPLATE),
	SALTENV_ROW,
	MAKEDIRS_ROW,
	ARG(struct cp_args, others, ARG_KEYWORDS, "variables for the template"),
	{ 0 },
};

static const struct arg_spec get_dir_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "a salt:// directory", .required = true),
	DEST_ROW,
	SALTENV_ROW,
	RENDER_ROW,
	GZIP_ROW,
	ARG(struct cp_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec get_url_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "the URL", .required = true),
	ARG(struct cp_args, dest, ARG_ANY, "where to put it; '' for the cache, None to return it",
	    .fallback = "''"),
	SALTENV_ROW,
	MAKEDIRS_ROW,
	HASH_ROW,
	{ 0 },
};

static const struct arg_spec cache_file_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "the URL", .required = true),
	SALTENV_ROW,
	HASH_ROW,
	ARG_NAMED("verify_ssl", struct cp_args, fetch.verify_ssl, ARG_BOOL,
	    "check the server's certificate", .fallback = "True"),
	ARG_NAMED("use_etag", struct cp_args, fetch.use_etag, ARG_BOOL,
	    "ask the server whether the kept copy is current"),
	{ 0 },
};

static const struct arg_spec cache_files_spec[] = {
	ARG(struct cp_args, paths, ARG_ANY, "URLs, as a list or with commas", .required = true),
	SALTENV_ROW,
	{ 0 },
};

static const struct arg_spec cache_dir_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "a salt:// directory", .required = true),
	SALTENV_ROW,
	ARG_NAMED("include_empty", struct cp_args, tree.include_empty, ARG_BOOL,
	    "also make directories without files"),
	ARG_NAMED(
	    "include_pat", struct cp_args, tree.include_pat, ARG_LIST, "only paths that match"),
	ARG_NAMED("exclude_pat", struct cp_args, tree.exclude_pat, ARG_LIST, "no paths that match"),
	{ 0 },
};

static const struct arg_spec url_spec[] = {
	ARG(struct cp_args, path, ARG_TEXT, "a path or URL", .required = true),
	SALTENV_ROW,
	{ 0 },
};

static struct task *
in_environment(struct task *t, const struct cp_args *a)
{
	struct task *within = ARENA_NEW(t->arena, struct task);

	*within = *t;
	if (a->saltenv != NULL)
		within->saltenv = a->saltenv;
	return within;
}

/* Returns 1, 0 if the master or the host has no such file, or -1. */
static int
locate(struct task *t, const char *url, struct source_args fetch, struct source *source)
{
	struct master_file file = { 0 };
	const char *local = url_local_path(url);
	struct stat info;
	int found = 1;

	if (str_starts(str_of(url), "salt://"))
		found = master_describe(t, url, &file);
	else if (local != NULL && (found = paths_inspect_target(t, local, &info)) > 0)
		found = S_ISREG(info.st_mode);
	if (found <= 0 || file.is_dir)
		return MIN_OF(found, 0);
	fetch.skip_verify = fetch.source_hash == NULL;
	return source_locate(t, value_text(t->arena, url), fetch, NULL, source) < 0 ? -1 : 1;
}

/* Returns the file's path. `dest` may be a directory, or empty for the cache. */
static struct value *
put(struct task *t, struct source *source, const char *dest, bool makedirs, bool is_rendered)
{
	struct perms perms = PERMS_ANY;
	const char *name = url_basename(t->arena, source->url);
	bool cached = *dest == '\0';
	int rc = -1;

	/* What is rendered may hold pillar data. */
	if (is_rendered)
		perms.mode = 0600;
	if (cached)
		dest = cache_path(t, source->url);
	else if (fs_is_dir(dest) || str_ends(str_of(dest), "/"))
		dest = path_join(t->arena, dest, *name != '\0' ? name : "index.html");
	const char *path = dest != NULL ? paths_resolve(t, dest) : NULL;

	if (path != NULL && source_check_not_at(t, source, path) == 0)
		rc = cached ? cache_make_dirs(t, path_dirname(t->arena, path)) :
			      perms_make_parent(t, &PERMS_ANY, path, makedirs);
	if (rc == 0 && (rc = source_is_at(t, source, path)) == 0)
		rc = cached ? source_keep(t, source, path) : source_write(t, source, path, perms);
	source_release(source);
	return rc < 0 ? NULL : value_text(t->arena, dest);
}

static const char *
destination(struct task *t, const struct cp_args *a, const char *engine)
{
	const char *dest = value_truthy(a->dest) ? value_show_text(t->arena, a->dest) : "";
	struct state st = state_for_function(t);
	struct source source = source_of_text(t->arena, str_of(dest));
	struct str rendered;

	if (engine == NULL)
		return dest;
	if (strchr(a->path, '{') != NULL)
		return err_null(
		    t->err, "only dest can be a template: the master must see which file is meant");
	return source_render(&st, &source, engine, NULL) < 0 ||
		source_read(&st, &source, &rendered) < 0 ?
	    NULL :
	    str_dup(t->arena, rendered);
}

static struct value *
get(struct task *t, const struct cp_args *a, const char *dest, const char *engine)
{
	struct state st = state_for_function(t);
	struct source source;
	int found = dest != NULL ? locate(t, a->path, SOURCE_UNHASHED, &source) : -1;

	if (found <= 0)
		return found < 0 ? NULL : value_text(t->arena, "");
	if (engine != NULL) {
		struct value *variables = dict_new(t->arena);

		dict_set(variables, "context", container_clone(t->arena, a->others));
		dict_extend(dict_get(variables, "context"), dict_get(a->others, "context"));
		if (source_render(&st, &source, engine, variables) < 0)
			return NULL;
	}
	return put(t, &source, dest, a->makedirs, engine != NULL);
}

static struct value *
cp_get_file(struct task *t, const void *args)
{
	const struct cp_args *a = args;

	return get(in_environment(t, a), a, destination(t, a, a->template), NULL);
}

static struct value *
cp_get_template(struct task *t, const void *args)
{
	const struct cp_args *a = args;

	return get(in_environment(t, a), a, destination(t, a, NULL), a->template);
}

/* `dest` is NULL to return the contents. */
static struct value *
get_url(struct task *t, const char *url, struct source_args fetch, const char *dest, bool makedirs)
{
	struct buf contents = buf_new(t->arena);
	struct source source;
	int found = locate(t, url, fetch, &source);

	if (found <= 0)
		return found < 0 ? NULL : value_bool(false);
	if (dest == NULL)
		return source_pass(t, &source, sink_to_buf(&contents)) < 0 ?
		    NULL :
		    value_from_buf(&contents);
	if (*dest == '\0' && url_local_path(url) != NULL)
		return value_text(t->arena, source.path);
	return put(t, &source, dest, makedirs, false);
}

static struct value *
cp_get_url(struct task *t, const void *args)
{
	const struct cp_args *a = args;
	struct source_args fetch = { .source_hash = a->fetch.source_hash, .verify_ssl = true };

	return get_url(in_environment(t, a), a->path, fetch,
	    value_is(a->dest, VALUE_STR) ? a->dest->str.ptr : NULL, a->makedirs);
}

static struct value *
cp_get_file_str(struct task *t, const void *args)
{
	const struct cp_args *a = args;

	return get_url(in_environment(t, a), a->path, SOURCE_UNHASHED, NULL, false);
}

static struct value *
cp_cache_file(struct task *t, const void *args)
{
	const struct cp_args *a = args;

	return get_url(in_environment(t, a), a->path, a->fetch, "", true);
}

static struct value *
cp_cache_files(struct task *t, const void *args)
{
	const struct cp_args *a = args;
	const struct value *urls = list_split(t->arena, a->paths, ",");
	struct value *paths = list_new(t->arena);

	for (size_t i = 0; i < urls->len; i++) {
		struct value *path = get_url(in_environment(t, a),
		    value_show_text(t->arena, urls->items[i]), SOURCE_UNHASHED, "", true);

		if (path == NULL)
			return NULL;
		list_add(paths, path);
	}
	return paths;
}

static struct value *
get_tree(struct task *t, const struct cp_args *a, struct tree_args choice, const char *top)
{
	struct value *paths = list_new(t->arena);
	struct master_file *files;
	struct tree tree;

	choice.source = list_of(t->arena, value_text(t->arena, a->path));
	choice.maxdepth = -1;
	if (tree_list(t, &choice, &tree) < 0)
		return NULL;
	files = arena_array(t->arena, tree.files->len + 1, sizeof(*files));
	for (size_t i = 0; i < tree.files->len; i++)
		files[i] = master_file_of(tree.files->items[i]);
	if (master_prefetch(t, files, tree.files->len) < 0)
		return NULL;
	for (size_t i = 0; i < tree.files->len; i++) {
		struct source source = source_of_master(a->path, &files[i]);
		struct value *path = put(t, &source,
		    path_join(t->arena, top, tree.files->keys[i]->str.ptr), true, false);

		if (path == NULL)
			return NULL;
		list_add(paths, path);
	}
	/* Going backwards, a directory that is still missing has nothing at all in it. */
	for (size_t i = tree.dirs->len; i-- > 0;) {
		const char *dir = path_join(t->arena, top, tree.dirs->items[i]->str.ptr);

		if (!fs_is_dir(dir))
			list_add_text(paths, dir);
		if (perms_make_dirs(t, &PERMS_ANY, dir) < 0)
			return NULL;
	}
	return value_sorted(t->arena, paths, NULL, false, t->err);
}

static struct value *
cp_get_dir(struct task *t, const void *args)
{
	const struct cp_args *a = args;
	struct tree_args all = { .include_pat = list_new(t->arena),
		.exclude_pat = list_new(t->arena),
		.include_empty = true };
	const char *dest = destination(t, a, a->template);
	const char *url =
	    path_trim(t->arena, str_dup(t->arena, (struct str){ a->path, strcspn(a->path, "?") }));

	return dest == NULL ?
	    NULL :
	    get_tree(in_environment(t, a), a, all, path_join(t->arena, dest, path_basename(url)));
}

static struct value *
cp_cache_dir(struct task *t, const void *args)
{
	const struct cp_args *a = args;
	const char *top = cache_path(in_environment(t, a), a->path);

	return top == NULL || cache_make_dirs(t, path_dirname(t->arena, top)) < 0 ?
	    NULL :
	    get_tree(in_environment(t, a), a, a->tree, top);
}

static struct value *
cp_is_cached(struct task *t, const void *args)
{
	const struct cp_args *a = args;
	const char *path =
	    url_local_path(a->path) != NULL ? "" : cache_path(in_environment(t, a), a->path);

	return path == NULL ? NULL : value_text(t->arena, fs_exists(path) ? path : "");
}

static struct value *
cp_hash_file(struct task *t, const void *args)
{
	const struct cp_args *a = args;

	struct source source;
	int found = locate(in_environment(t, a), a->path, SOURCE_UNHASHED, &source);

	if (found <= 0)
		return found < 0 ? NULL : value_text(t->arena, "");
	if (source_load(t, &source) < 0)
		return NULL;
	source_release(&source);
	return checksum_to_value(t->arena, (struct checksum){ DIGEST_SHA256, source.digest });
}

const struct function_def file_cp_functions[] = {
	DEFINE("cp.cache_dir", "Copies a directory from the master into the cache.", cache_dir_spec,
	    struct cp_args, cp_cache_dir),
	DEFINE("cp.cache_file", "Copies a source into the cache, and returns its path there.",
	    cache_file_spec, struct cp_args, cp_cache_file),
	DEFINE("cp.cache_files", "The same for several.", cache_files_spec, struct cp_args,
	    cp_cache_files),
	DEFINE("cp.get_dir", "Copies a directory from the master into another one.", get_dir_spec,
	    struct cp_args, cp_get_dir),
	DEFINE("cp.get_file", "Copies a file from the master; returns '' if there is none.",
	    get_file_spec, struct cp_args, cp_get_file),
	DEFINE("cp.get_file_str", "The contents of a file, or False.", url_spec, struct cp_args,
	    cp_get_file_str),
	DEFINE("cp.get_template", "Renders a template into a file.", get_template_spec,
	    struct cp_args, cp_get_template, .signature.needs_master = true),
	DEFINE("cp.get_url", "Downloads a file.", get_url_spec, struct cp_args, cp_get_url),
	DEFINE("cp.hash_file", "The digest of a file.", url_spec, struct cp_args, cp_hash_file),
	DEFINE("cp.is_cached", "Where a source is in the cache, or ''.", url_spec, struct cp_args,
	    cp_is_cached),
	{ .run = NULL },
};
