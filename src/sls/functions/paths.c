/* The functions of `file` that only work on text, and so need no host. */

#include "base/err.h"
#include "base/path.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

struct path_args {
	const char *path;
	struct value *parts;
};

static const struct arg_spec path_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "which need not exist", .required = true),
	{ 0 },
};

static const struct arg_spec join_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "the first part", .required = true),
	ARG(struct path_args, parts, ARG_REST, "further parts; an absolute one starts anew"),
	{ 0 },
};

static struct value *
file_basename(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return value_text(c->arena, path_basename(a->path));
}

static struct value *
file_dirname(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return value_text(c->arena, path_dirname(c->arena, a->path));
}

static struct value *
file_normpath(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return value_text(c->arena, path_normalize(c->arena, a->path));
}

static struct value *
file_join(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;
	const char *path = a->path;

	for (size_t i = 0; i < a->parts->len; i++) {
		const struct value *part = a->parts->items[i];

		if (part->kind != VALUE_STR)
			return err_null(
			    c->err, "file.join: %s is not text", value_repr(c->arena, part));
		path = path_join(c->arena, path, part->str.ptr);
	}
	return value_text(c->arena, path);
}

const struct sls_function sls_path_functions[] = {
	DEFINE("file.basename", "What follows the last slash of a path.", path_spec,
	    struct path_args, file_basename),
	DEFINE("file.dirname", "What precedes the last slash of a path.", path_spec,
	    struct path_args, file_dirname),
	DEFINE("file.join", "Join the parts of a path.", join_spec, struct path_args, file_join),
	DEFINE("file.normpath", "A path without '.', '..' and doubled slashes.", path_spec,
	    struct path_args, file_normpath),
	{ .run = NULL },
};
