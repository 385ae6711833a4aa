/* The cmd.* states: commands and scripts. */

#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/command/family.h"
#include "states/command/stateful.h"
#include "states/lib/command.h"
#include "states/lib/script.h"
#include "states/lib/source.h"
#include "thin/state.h"

/* What cmd.run and cmd.script share. */
struct common_args {
	struct command_options options;
	struct value *stateful;
	bool ignore_timeout;
	const char *user;
	struct value *others;
};

struct run_args {
	const char *name;
	const char *root;
	struct value *binds;
	struct common_args common;
};

struct script_args {
	const char *name;
	struct value *source;
	struct value *args;
	struct value *defaults;
	struct value *context;
	struct common_args common;
};

static const struct arg_spec common_spec[] = {
	ARGS_FROM(struct common_args, options, command_spec),
	ARG(struct common_args, stateful, ARG_ANY,
	    "its output says whether it changed anything; [test_name: ...] is run in a dry run"),
	ARG(struct common_args, ignore_timeout, ARG_BOOL, "running out of time is no failure"),
	ARG(struct common_args, user, ARG_TEXT,
	    "only gives a warning, since Salt ignores it; use `runas`"),
	ARG(struct common_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec run_spec[] = {
	ARG(struct run_args, name, ARG_TEXT, "the command, for a shell", .required = true,
	    .roles = ROLE_TEMPLATE_TEXT),
	ARG(struct run_args, root, ARG_TEXT, "run it in a chroot of this directory"),
	ARG(struct run_args, binds, ARG_LIST, "directories to mount in that chroot"),
	ARGS_FROM(struct run_args, common, common_spec),
	{ 0 },
};

static const struct arg_spec script_spec[] = {
	ARG(struct script_args, name, ARG_TEXT,
	    "the source, or any word; further words are arguments", .required = true,
	    .roles = ROLE_DEFAULT_SOURCE),
	ARG(struct script_args, source, ARG_ANY, "the script: a salt:// or web URL, or a path",
	    .roles = ROLE_SOURCE),
	ARG(struct script_args, args, ARG_ANY, "its arguments: text for a shell, or a list"),
	ARG(struct script_args, defaults, ARG_DICT, "variables for the template",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct script_args, context, ARG_DICT, "variables that override `defaults`",
	    .roles = ROLE_TEMPLATE_DATA),
	ARGS_FROM(struct script_args, common, common_spec),
	{ 0 },
};

/* The harmless command that stands in for a stateful one in a dry run, or NULL. */
static const char *
probe_of(struct state *st, const struct common_args *a)
{
	if (!st->test || !value_is_sequence(a->stateful) || a->stateful->len == 0)
		return NULL;
	return dict_text(a->stateful->items[0], "test_name");
}

static int
check(struct state *st, const struct common_args *a)
{
	if (a->user != NULL && command_user(st->task, &a->options) == NULL)
		state_warn(st, "'user' has no effect here, as in Salt; did you mean 'runas'?");
	return command_check(st->task, &a->options);
}

/* A stateful command's output has to be read, so `hide_output` takes effect only after that. */
static struct command_options
options_of(const struct common_args *a)
{
	struct command_options options = a->options;

	options.hide_output = false;
	return options;
}

static void
hide_output(struct value *changes)
{
	for (const char *const *key = WORDS("stdout", "stderr"); *key != NULL; key++)
		if (dict_get(changes, *key) != NULL)
			dict_set_text(changes, *key, "");
}

static int
report_stateful(struct state *st, const struct command_result *result, bool hidden)
{
	struct stateful_report report;

	if (stateful_read(st->task, result, &report) < 0) {
		dict_extend(st->changes, command_result_value(st->arena, result));
		return -1;
	}
	/* Without a report, the comment is its standard error. */
	if (hidden && str_trim(result->out).len == 0)
		report.comment = "";
	dict_extend(st->planned, report.changes);
	if (st->test && st->result == STATE_SUCCEEDED && report.changes->len > 0)
		st->result = STATE_PENDING;
	if (*report.comment == '\0' && result->retcode != 0)
		return state_done(
		    st, "The command failed with %s", proc_describe(st->arena, result->retcode));
	return state_done(st, "%s", report.comment);
}

static int
report(
    struct state *st, const char *name, const struct common_args *a, struct command_result *result)
{
	if (result->timed_out && a->ignore_timeout)
		result->retcode = 0;
	if (result->retcode != 0)
		st->result = STATE_FAILED;
	if (result->truncated)
		state_warn(
		    st, "only the first %zu MiB of the output were kept", PROC_OUTPUT_MAX / MIB);
	int rc = 0;

	if (value_truthy(a->stateful) && !result->timed_out) {
		rc = report_stateful(st, result, a->options.hide_output);
	} else {
		dict_extend(st->planned, command_result_value(st->arena, result));
		state_done(st, "Command \"%s\" %s", name, result->timed_out ? "timed out" : "run");
	}
	if (a->options.hide_output)
		hide_output(st->changes);
	return rc;
}

static int
run_command(struct state *st, const struct run_args *a, const char *probe)
{
	const char *name = probe != NULL ? probe : a->name;
	struct command command = { .line = value_text(st->arena, name),
		.options = options_of(&a->common),
		.use_shell = true,
		.inspects = probe != NULL,
		.streams = !a->common.options.hide_output,
		.root = a->root != NULL && *a->root != '\0' ? a->root : NULL,
		.binds = a->binds };
	struct command_result result;

	if (check(st, &a->common) < 0)
		return -1;
	if (probe == NULL && !state_may_change(st, "run \"%s\"", name))
		return 0;
	if (command_render(st, &command) < 0 || command_run(st->task, &command, &result) < 0)
		return -1;
	return report(st, name, &a->common, &result);
}

/*
 * A dry run looks only on the master: anywhere else, an earlier state may yet provide the script.
 */
static int
check_source(struct state *st, struct value *url)
{
	struct source source;

	return value_is(url, VALUE_STR) && str_starts(url->str, "salt://") ?
	    source_find(st, url, &source) :
	    0;
}

static int
run_script(struct state *st, const struct script_args *a, const char *probe)
{
	const char *name = probe != NULL ? probe : a->name;
	const char *engine = a->common.options.template;
	struct command command = {
		.options = options_of(&a->common),
		.use_shell = true,
		.inspects = probe != NULL,
		.streams = !a->common.options.hide_output,
	};
	struct source source;
	struct script script = { .source = &source, .args = a->args };
	struct command_result result;
	struct str first;
	struct str rest;

	if (str_cut(str_of(name), " ", &first, &rest) && !value_truthy(script.args))
		script.args = value_str(st->arena, rest);
	struct value *url = value_given(a->source) ? a->source : value_str(st->arena, first);

	if (check(st, &a->common) < 0 || (st->test && check_source(st, url) < 0))
		return -1;
	if (probe == NULL && !state_may_change(st, "run the script \"%s\"", name))
		return 0;
	if (source_find(st, url, &source) < 0) {
		dict_extend(st->changes, script_missing_value(st->arena));
		return -1;
	}
	if ((engine != NULL && *engine != '\0' && source_render(st, &source, engine, NULL) < 0) ||
	    script_run(st->task, &script, command, &result) < 0)
		return -1;
	return report(st, name, &a->common, &result);
}

static int
cmd_run(struct state *st, const void *args)
{
	const struct run_args *a = args;

	return run_command(st, a, probe_of(st, &a->common));
}

static int
cmd_run_watch(struct state *st, const void *args)
{
	return run_command(st, args, NULL);
}

static int
cmd_script(struct state *st, const void *args)
{
	const struct script_args *a = args;

	return run_script(st, a, probe_of(st, &a->common));
}

static int
cmd_script_watch(struct state *st, const void *args)
{
	return run_script(st, args, NULL);
}

int
command_wait(UNUSED struct state *st, UNUSED const void *args)
{
	return 0;
}

const struct state_def cmd_states[] = {
	DEFINE("cmd.run", "Run a command.", run_spec, struct run_args, cmd_run,
	    .watch = cmd_run_watch),
	DEFINE("cmd.script", "Fetch a script and run it.", script_spec, struct script_args,
	    cmd_script, .watch = cmd_script_watch),
	DEFINE("cmd.wait", "Run a command when a watched state changes.", run_spec, struct run_args,
	    command_wait, .watch = cmd_run_watch),
	DEFINE("cmd.wait_script", "Run a script when a watched state changes.", script_spec,
	    struct script_args, command_wait, .watch = cmd_script_watch),
	DEFINE("cmd.watch", "The same as cmd.wait.", run_spec, struct run_args, command_wait,
	    .watch = cmd_run_watch),
	{ .run = NULL },
};
