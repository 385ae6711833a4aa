#include "base/macros.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/command/command.h"
#include "states/command/family.h"
#include "thin/state.h"

struct run_args {
	const char *name;
	struct command_options options;
	struct value *others;
};

static const struct arg_spec run_spec[] = {
	ARG(struct run_args, name, ARG_TEXT, "the command, for a shell", .required = true),
	ARGS_FROM(struct run_args, options, command_spec),
	ARG_REFUSED("hide_output"),
	ARG_REFUSED("ignore_timeout"),
	ARG_REFUSED("stateful"),
	ARG_REFUSED("user"),
	ARG(struct run_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
cmd_run(struct state *st, const void *args)
{
	const struct run_args *a = args;
	struct command_result result;

	if (!state_may_change(st, "run \"%s\"", a->name))
		return 0;
	if (command_run(st->task, a->name, &a->options, COMMAND_SHELL, &result) < 0)
		return -1;
	dict_extend(st->planned, command_result_value(st->arena, &result));
	if (result.retcode != 0)
		st->result = STATE_FAILED;
	return state_done(st, "Command \"%s\" %s", a->name, result.timed_out ? "timed out" : "run");
}

static int
cmd_wait(UNUSED struct state *st, UNUSED const void *args)
{
	return 0;
}

const struct state_def cmd_states[] = {
	{ SIGNATURE("cmd.run", "Run a command.", run_spec, struct run_args), cmd_run, cmd_run },
	{ SIGNATURE(
	      "cmd.wait", "Run a command when a watched state changes.", run_spec, struct run_args),
	    cmd_wait, cmd_run },
	{ .run = NULL },
};
