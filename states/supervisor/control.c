#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "states/lib/fields.h"
#include "states/lib/user_tool.h"
#include "states/supervisor/control.h"

#define PROCESS_STATES "STOPPED STARTING RUNNING BACKOFF STOPPING EXITED FATAL UNKNOWN"

const struct arg_spec supervisor_spec[] = {
	ARG(struct supervisor_args, user, ARG_TEXT, "run supervisorctl as this user"),
	ARG(struct supervisor_args, conf_file, ARG_TEXT, "supervisord's configuration file"),
	ARG(struct supervisor_args, bin_env, ARG_TEXT,
	    "supervisorctl, or a virtualenv that has it"),
	{ 0 },
};

static struct user_tool
tool_of(struct task *t, const struct supervisor_args *a, const char *const *words, bool inspects)
{
	const char *program = a->bin_env != NULL ? a->bin_env : "supervisorctl";
	struct words argv = words_new(t->arena);

	if (a->bin_env != NULL && fs_is_dir(a->bin_env))
		program = path_join(t->arena, a->bin_env, "bin/supervisorctl");
	words_add(&argv, program);
	if (a->conf_file != NULL)
		words_extend(&argv, WORDS("-c", a->conf_file));
	words_extend(&argv, words);
	return (struct user_tool){ .argv = argv.items, .user = a->user, .inspects = inspects };
}

/* Before version 4, the status is 0 after an error too. */
static const char *
run(struct task *t, const struct supervisor_args *a, const char *const *words, bool inspects)
{
	struct user_tool tool = tool_of(t, a, words, inspects);
	struct command_result result;

	if (fields_require_word(t, "a process", a->name, "") < 0 ||
	    user_tool_run(t, tool, &result) < 0)
		return NULL;
	if (result.retcode != 0 || str_starts(result.out, "ERROR") ||
	    str_find(result.out, STR(": ERROR (")) != STR_NOT_FOUND) {
		user_tool_failed(t, tool.argv, &result);
		return NULL;
	}
	return str_dup(t->arena, result.out);
}

const char *
supervisor_query(struct task *t, const struct supervisor_args *a, const char *const *words)
{
	return run(t, a, words, true);
}

const char *
supervisor_change(struct task *t, const struct supervisor_args *a, const char *const *words)
{
	return run(t, a, words, false);
}

const char *
supervisor_group(struct arena *ar, const char *name)
{
	return name != NULL ? str_dup(ar, (struct str){ name, strcspn(name, ":") }) : NULL;
}

static bool
selects(struct arena *ar, const char *name, const char *process)
{
	if (name != NULL && (str_ends(str_of(name), ":") || str_ends(str_of(name), ":*")))
		return strcmp(supervisor_group(ar, name), supervisor_group(ar, process)) == 0;
	return name == NULL || strcmp(name, process) == 0;
}

/* The status is not 0 if a process is not running, so only the lines tell a failure. */
struct value *
supervisor_status(struct task *t, const struct supervisor_args *a)
{
	struct user_tool tool = tool_of(t, a, WORDS("status"), true);
	struct value *processes = dict_new(t->arena);
	struct command_result result;
	struct str line;
	struct str name;
	struct str state;

	if (user_tool_run(t, tool, &result) < 0)
		return NULL;
	bool understood = result.retcode == 0 || result.out.len > 0;

	for (struct str rest = result.out; understood && str_next_line(&rest, &line);) {
		understood = str_next_word(&line, &name) && str_next_word(&line, &state) &&
		    str_among(str_dup(t->arena, state), PROCESS_STATES);
		if (!understood || !selects(t->arena, a->name, str_dup(t->arena, name)))
			continue;
		struct value *process = dict_ensure(processes, str_dup(t->arena, name), VALUE_DICT);

		dict_set(process, "state", value_str(t->arena, state));
		dict_set(process, "reason", value_str(t->arena, str_trim(line)));
	}
	if (!understood)
		user_tool_failed(t, tool.argv, &result);
	return understood ? processes : NULL;
}
