/* cp.push and cp.push_dir: the master fetches a host's files into a folder of that host's own. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/calls.h"
#include "sls/plan/run.h"

#define PIECE_SIZE (4 * MIB)
#define FILES_MAX 100000

struct push_args {
	const char *path;
	bool keep_symlinks;
	const char *glob;
	const char *upload_path;
	bool remove_source;
};

#define UPLOAD_ROW \
	ARG(struct push_args, upload_path, ARG_TEXT, \
	    "its place in the host's folder, if not `path`")

static const struct arg_spec push_spec[] = {
	ARG(struct push_args, path, ARG_TEXT, "the file on the host", .required = true),
	ARG(struct push_args, keep_symlinks, ARG_BOOL,
	    "name the copy after a link, not its target"),
	UPLOAD_ROW,
	ARG(struct push_args, remove_source, ARG_BOOL, "then remove the file from the host"),
	{ 0 },
};

static const struct arg_spec push_dir_spec[] = {
	ARG(struct push_args, path, ARG_TEXT, "the directory on the host", .required = true),
	ARG(struct push_args, glob, ARG_TEXT, "take only files with such names", .fallback = "'*'"),
	UPLOAD_ROW,
	{ 0 },
};

static bool
plan_names_push(struct sls_call *c)
{
	const struct sls_run *run = c->host->run;

	for (size_t i = 0; run != NULL && !c->host->grants->sealed && i < run->lows.len; i++) {
		struct named_calls calls = calls_of_state(c->arena, run->lows.items[i].data);

		for (size_t k = 0; k < calls.len; k++)
			if (calls.items[k].function != NULL &&
			    str_among(calls.items[k].function, "cp.push cp.push_dir"))
				return true;
	}
	return false;
}

static int
check_allowed(struct sls_call *c, const char *path)
{
	struct sls_host *h = c->host;
	const struct value *setting = sls_setting(h, "file_recv");

	if (h->offline.stand_in != NULL || h->push_dir == NULL)
		return err_set(c->err, "a bundle has no master to push files to");
	if (value_given(setting) && !value_truthy(setting))
		return err_set(c->err, "the master takes no files, since file_recv is False");
	if (c->caller == CALLER_HOST && !value_truthy(setting) && !plan_names_push(c))
		return err_set(c->err, "no state names cp.push, so it needs file_recv: True");
	if (strchr(h->id, '/') != NULL || str_among(h->id, ". .."))
		return err_set(c->err, "the ID '%s' cannot be the name of a folder", h->id);
	return *path == '/' ? 0 : err_set(c->err, "%s is not an absolute path", path);
}

/* Calls a function of the host's with a path. Its answer must be of the given kind. */
static struct value *
ask_host(struct sls_call *c, const char *function, const char *path, struct value *keywords,
    enum value_kind kind)
{
	struct value *answer =
	    sls_function_forward(c, function, list_of(c->arena, value_text(c->arena, path)),
		keywords != NULL ? keywords : dict_new(c->arena));

	if (answer != NULL && answer->kind != kind)
		return err_null(c->err, "%s gave a %s", function, value_type_name(answer));
	return answer;
}

static int
read_from_host(struct sls_call *c, const char *path, struct buf *contents)
{
	const struct value *setting = sls_setting(c->host, "file_recv_max_size");
	int64_t limit = value_is(setting, VALUE_INT) ? setting->integer : 100;
	const struct value *piece;

	do {
		struct value *range = dict_new(c->arena);

		dict_set_int(range, "size", PIECE_SIZE);
		dict_set_int(range, "offset", (int64_t)contents->len);
		if ((piece = ask_host(c, "file.seek_read", path, range, VALUE_BYTES)) == NULL)
			return -1;
		if ((double)(contents->len + piece->str.len) > (double)limit * MIB)
			return err_set(c->err, "%s is larger than file_recv_max_size, %lld MiB",
			    path, (long long)limit);
		buf_add(contents, piece->str);
	} while (piece->str.len == PIECE_SIZE);
	return 0;
}

/* `name` may come from the host. Only files and folders are made, so no link can lead out. */
static int
receive_file(const struct sls_call *outer, const char *path, const char *name)
{
	struct sls_call c = *outer;

	c.arena = arena_new();
	struct buf contents = buf_new(c.arena);
	const char *below = path_normalize(c.arena, name + strspn(name, "/"));
	const char *copy =
	    str_printf(c.arena, "%s/%s/files/%s", c.host->push_dir, c.host->id, below);
	int rc = path_escapes(below) || strcmp(below, ".") == 0 ?
	    err_set(c.err, "%s is not a file's name in the host's folder", name) :
	    read_from_host(&c, path, &contents);

	if (rc == 0)
		rc = fs_make_dirs(path_dirname(c.arena, copy), 0700, c.err);
	if (rc == 0)
		rc = fs_replace(copy, buf_str(&contents), 0600, c.err);
	arena_free(c.arena);
	return rc;
}

static const char *
real_path(struct sls_call *c, const char *path, const char **type)
{
	const struct value *stats = ask_host(c, "file.stats", path, NULL, VALUE_DICT);

	if (stats == NULL)
		return NULL;
	*type = dict_text(stats, "type");
	if (*type == NULL || dict_text(stats, "target") == NULL)
		return err_null(c->err, "there is no %s", path);
	return dict_text(stats, "target");
}

static struct value *
cp_push(struct sls_call *c, const void *args)
{
	const struct push_args *a = args;
	const char *type = NULL;
	const char *path = check_allowed(c, a->path) < 0 ? NULL : real_path(c, a->path, &type);

	if (path == NULL)
		return NULL;
	if (strcmp(type, "file") != 0)
		return err_null(c->err, "%s is not a regular file", a->path);
	if (a->keep_symlinks)
		path = a->path;
	if (receive_file(c, path, a->upload_path != NULL ? a->upload_path : path) < 0 ||
	    (a->remove_source && ask_host(c, "file.remove", path, NULL, VALUE_BOOL) == NULL))
		return NULL;
	return value_bool(true);
}

static struct value *
cp_push_dir(struct sls_call *c, const void *args)
{
	const struct push_args *a = args;
	struct value *criteria = dict_new(c->arena);
	const char *type = NULL;
	const char *dir = check_allowed(c, a->path) < 0 ? NULL : real_path(c, a->path, &type);

	if (dir == NULL)
		return NULL;
	if (strcmp(type, "dir") != 0)
		return cp_push(c, a);
	dict_set_text(criteria, "type", "f");
	dict_set_text(criteria, "name", a->glob);
	const struct value *files = ask_host(c, "file.find", dir, criteria, VALUE_LIST);

	if (files == NULL)
		return NULL;
	if (files->len > FILES_MAX)
		return err_null(c->err, "%s has more than %d files", dir, FILES_MAX);
	for (size_t i = 0; i < files->len; i++) {
		const struct value *file = files->items[i];

		if (file->kind != VALUE_STR || !path_within(file->str.ptr, dir))
			return err_null(c->err, "the host listed a file that is not in %s", dir);
		const char *name = str_printf(c->arena, "%s/%s",
		    a->upload_path != NULL ? a->upload_path : dir, file->str.ptr + strlen(dir));

		if (receive_file(c, file->str.ptr, name) < 0)
			return NULL;
	}
	return value_bool(files->len > 0);
}

const struct sls_function sls_push_functions[] = {
	DEFINE("cp.push", "Copy a file to minions/ID/files in the master's cachedir.", push_spec,
	    struct push_args, cp_push),
	DEFINE("cp.push_dir", "The same for the regular files below a directory.", push_dir_spec,
	    struct push_args, cp_push_dir),
	{ .run = NULL },
};
