#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/check_cmd.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "states/lib/writer.h"
#include "thin/function.h"
#include "thin/register.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"
#include "thin/undoable.h"

const struct arg_spec check_cmd_spec[] = {
	ARG(struct check_cmd_args, check_cmd, ARG_LIST,
	    "a command that must accept the new file, whose path is added to it"),
	ARG(struct check_cmd_args, tmp_dir, ARG_TEXT, "where check_cmd finds that file"),
	ARG(struct check_cmd_args, tmp_ext, ARG_TEXT, "how its name ends", .fallback = "''"),
	{ 0 },
};

static int
write_candidate(struct state *st, const struct source *source, const char *path, const char *old,
    struct perms perms)
{
	struct writer w;

	if (writer_open(st->task, path, &w) < 0)
		return -1;
	int rc =
	    source != NULL && source_fill(st, source, &w, old) < 0 ? -1 : writer_commit(&w, perms);

	writer_abandon(&w);
	return rc;
}

static int
run_check(struct state *st, const char *command, const char *candidate)
{
	struct value *keywords = dict_new(st->arena);

	dict_set(keywords, "cmd",
	    value_printf(st->arena, "%s %s", command, shell_quote(st->arena, str_of(candidate))));
	dict_set_bool(keywords, "python_shell", false);
	struct task checking = undoable_cover(st->task);
	const struct value *result = function_call(&checking, "cmd.run_all", NULL, keywords);

	if (result == NULL)
		return err_wrap(st->err, "check_cmd");
	if (dict_int(result, "retcode", 1) == 0)
		return 0;
	err_format(st->err, "check_cmd execution failed: %s", command);
	for (const char *const *stream = WORDS("stdout", "stderr"); *stream != NULL; stream++)
		if (value_truthy(dict_get(result, *stream)))
			err_append(
			    st->err, "\n%s", value_show_text(st->arena, dict_get(result, *stream)));
	return -1;
}

int
check_cmd_run(struct state *st, const struct check_cmd_args *a, const struct source *source,
    const char *path, struct perms perms)
{
	bool private = a->tmp_dir == NULL || *a->tmp_dir == '\0';
	struct stat old;

	if (a->check_cmd->len == 0 || !value_truthy(a->check_cmd->items[0]))
		return 0;
	const char *dir = private ? scratch_dir_new(st->task) : a->tmp_dir;
	if (dir == NULL)
		return -1;
	const char *candidate =
	    str_printf(st->arena, "%s/thinctl-%s%s", dir, random_hex(st->arena, 8), a->tmp_ext);
	if (perms.mode == ARG_NO_MODE && stat(path, &old) == 0)
		perms.mode = (int)(old.st_mode & 0777);
	if (janitor_watch_path(st->task->agent, candidate, st->err) < 0)
		return -1;

	int rc = write_candidate(st, source, candidate, path, perms);
	for (size_t i = 0; rc == 0 && i < a->check_cmd->len; i++)
		rc = run_check(st, value_show_text(st->arena, a->check_cmd->items[i]), candidate);
	unlink(candidate);
	janitor_forget_path(st->task->agent, candidate);
	return rc;
}
