/* temp.*: new private files and directories. */

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random.h"
#include "states/families.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/function.h"
#include "thin/register.h"

#define RANDOM_BYTES 6

struct temp_args {
	const char *suffix;
	const char *prefix;
	const char *parent;
};

static const struct arg_spec temp_spec[] = {
	ARG(struct temp_args, suffix, ARG_TEXT, "the end of its name", .fallback = "''"),
	ARG(struct temp_args, prefix, ARG_TEXT, "the start of its name", .fallback = "tmp"),
	ARG(struct temp_args, parent, ARG_PATH, "where to make it; by default $TMPDIR or /tmp"),
	{ 0 },
};

static const char *
default_parent(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen != NULL && *chosen == '/' ? chosen : "/tmp";
}

static struct value *
make(struct task *t, const struct temp_args *a, bool is_dir)
{
	const char *name = str_printf(
	    t->arena, "%s%s%s", a->prefix, random_hex(t->arena, RANDOM_BYTES), a->suffix);
	const char *path =
	    path_join(t->arena, a->parent != NULL ? a->parent : default_parent(), name);

	/* A template may call this in a dry run, which must leave nothing. */
	if (undo_paths_change(t, path, UNDO_ENTRY) < 0 ||
	    (t->agent->options.test && janitor_watch_path(t->agent, path, t->err) < 0))
		return NULL;
	int dir = paths_open_parent(t, path, &name);

	if (dir < 0)
		return NULL;
	int rc = is_dir ? mkdirat(dir, name, 0700) : mknodat(dir, name, S_IFREG | 0600, 0);

	if (rc < 0)
		err_format_sys(t->err, "cannot create %s", path);
	close(dir);
	return rc == 0 ? value_text(t->arena, path) : NULL;
}

static struct value *
temp_dir(struct task *t, const void *args)
{
	return make(t, args, true);
}

static struct value *
temp_file(struct task *t, const void *args)
{
	return make(t, args, false);
}

static const struct function_def functions[] = {
	DEFINE("temp.dir", "Make a private directory, which stays unless this is a dry run.",
	    temp_spec, struct temp_args, temp_dir),
	DEFINE("temp.file", "Make a private, empty file, which stays unless this is a dry run.",
	    temp_spec, struct temp_args, temp_file),
	{ .run = NULL },
};

const struct family family_temp = { NULL, FUNCTION_TABLES(functions) };
