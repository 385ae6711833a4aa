#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/command/command.h"
#include "states/command/family.h"
#include "thin/agent.h"
#include "thin/function.h"

struct run_args {
	const char *cmd;
	struct command_options options;
	struct value *python_shell;
	bool ignore_retcode;
};

static const struct arg_spec run_spec[] = {
	ARG(struct run_args, cmd, ARG_TEXT, "the command", .required = true),
	ARGS_FROM(struct run_args, options, command_spec),
	ARG(struct run_args, python_shell, ARG_ANY,
	    "use a shell; by default only from the command line"),
	ARG(struct run_args, ignore_retcode, ARG_BOOL, "do not fail for its exit status"),
	{ 0 },
};

/* Returns one member of the result, or all of it if `member` is NULL. */
static struct value *
run(struct task *t, const struct run_args *a, bool shell, unsigned flags, const char *member)
{
	struct command_result result;

	if (value_given(a->python_shell) ? value_truthy(a->python_shell) : shell)
		flags |= COMMAND_SHELL;
	if (command_run(t, a->cmd, &a->options, flags, &result) < 0)
		return NULL;
	t->retcode = a->ignore_retcode ? 0 : result.retcode;
	struct value *all = command_result_value(t->arena, &result);
	return member != NULL ? dict_get(all, member) : all;
}

static struct value *
cmd_run(struct task *t, const void *args)
{
	return run(t, args, t->from_command_line, COMMAND_MERGE_OUTPUT, "stdout");
}

static struct value *
cmd_shell(struct task *t, const void *args)
{
	return run(t, args, true, COMMAND_MERGE_OUTPUT, "stdout");
}

static struct value *
cmd_run_all(struct task *t, const void *args)
{
	return run(t, args, t->from_command_line, 0, NULL);
}

static struct value *
cmd_retcode(struct task *t, const void *args)
{
	return run(t, args, t->from_command_line, COMMAND_MERGE_OUTPUT, "retcode");
}

const struct function_def cmd_functions[] = {
	{ SIGNATURE("cmd.retcode", "A command's exit status.", run_spec, struct run_args),
	    cmd_retcode },
	{ SIGNATURE("cmd.run", "A command's output.", run_spec, struct run_args), cmd_run },
	{ SIGNATURE("cmd.run_all", "A command's status and outputs.", run_spec, struct run_args),
	    cmd_run_all },
	{ SIGNATURE("cmd.shell", "A shell command's output.", run_spec, struct run_args),
	    cmd_shell },
	{ .run = NULL },
};
