/* The cmd.* execution functions. */

#include "base/arena.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/command/family.h"
#include "states/lib/command.h"
#include "states/lib/script.h"
#include "states/lib/source.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

/* One struct serves every function that runs something; each table names what applies. */
struct call_args {
	struct value *cmd;
	const char *root;
	struct value *binds;
	struct value *source;
	struct value *args;
	const char *lang;
	const char *code;
	struct command_options options;
	const char *saltenv;
	bool raise_err;
	struct value *others;
};

struct which_args {
	const char *cmd;
};

struct which_bin_args {
	struct value *cmds;
};

static const struct arg_spec last_spec[] = {
	ARG(struct call_args, saltenv, ARG_TEXT, "the environment of sources and templates"),
	ARG(struct call_args, raise_err, ARG_BOOL, "make its failure an error"),
	ARG(struct call_args, others, ARG_KEYWORDS,
	    "any other arguments; a script's template sees them"),
	{ 0 },
};

#define CMD_ROW \
	ARG(struct call_args, cmd, ARG_ANY, "the command: text, or a list of words", \
	    .required = true, .roles = ROLE_TEMPLATE_TEXT)
#define CWD_ROW ARG_NAMED("cwd", struct call_args, options.cwd, ARG_TEXT, "where to run it")
#define LAST_ROWS(table) ARGS_FROM(struct call_args, options, table), ARGS_OF(last_spec)

static const struct arg_spec run_spec[] = { CMD_ROW, LAST_ROWS(command_spec), { 0 } };
static const struct arg_spec run_bg_spec[] = { CMD_ROW, CWD_ROW, LAST_ROWS(command_short_spec),
	{ 0 } };

static const struct arg_spec run_chroot_spec[] = {
	ARG(struct call_args, root, ARG_PATH, "the new root directory", .required = true),
	CMD_ROW,
	ARGS_FROM(struct call_args, options, command_spec),
	ARG(struct call_args, binds, ARG_LIST, "directories to mount in the chroot"),
	ARGS_OF(last_spec),
	{ 0 },
};

static const struct arg_spec script_spec[] = {
	ARG(struct call_args, source, ARG_ANY, "the script: a salt:// or web URL, or a path",
	    .required = true, .roles = ROLE_SOURCE),
	ARG(struct call_args, args, ARG_ANY, "its arguments: text or a list"),
	LAST_ROWS(command_spec),
	{ 0 },
};

static const struct arg_spec exec_code_spec[] = {
	ARG(struct call_args, lang, ARG_TEXT, "the interpreter", .required = true),
	ARG(struct call_args, code, ARG_TEXT, "the program's text", .required = true),
	CWD_ROW,
	ARG(struct call_args, args, ARG_LIST, "its arguments"),
	ARG_NAMED("stdin", struct call_args, options.stdin_text, ARG_TEXT, "its standard input"),
	LAST_ROWS(command_short_spec),
	{ 0 },
};

static const struct arg_spec which_spec[] = {
	ARG(struct which_args, cmd, ARG_TEXT, "a program's name", .required = true),
	{ 0 },
};

static const struct arg_spec which_bin_spec[] = {
	ARG(struct which_bin_args, cmds, ARG_LIST, "programs' names", .required = true),
	{ 0 },
};

static struct command
command_of(const struct task *t, const struct call_args *a)
{
	return (struct command){ .line = a->cmd,
		.options = a->options,
		.use_shell = t->from_command_line,
		.streams = t->from_command_line,
		.root = a->root,
		.binds = a->binds };
}

/* Sources and templates are made for states, so a call that needs one poses as a state. */
static struct state
state_of(struct task *t, const struct call_args *a)
{
	struct task *own = ARENA_NEW(t->arena, struct task);

	*own = *t;
	if (a->saltenv != NULL)
		own->saltenv = a->saltenv;
	return state_for_function(own);
}

static struct value *
finish(struct task *t, const struct call_args *a, const struct command_result *result)
{
	t->retcode = a->options.ignore_retcode ? 0 : result->retcode;
	if (result->truncated)
		log_warning("only the first %zu MiB of a command's output were kept",
		    PROC_OUTPUT_MAX / MIB);
	if (a->raise_err && t->retcode != 0)
		return err_null(t->err, "the command failed with %s: %.*s",
		    proc_describe(t->arena, t->retcode), STR_ARG(result->out));
	return command_result_value(t->arena, result);
}

static struct value *
run(struct task *t, const struct call_args *a, struct command command)
{
	struct state st = state_of(t, a);
	struct command_result result;

	if (command_render(&st, &command) < 0 || command_run(t, &command, &result) < 0)
		return NULL;
	return finish(t, a, &result);
}

static struct value *
run_merged(struct task *t, const struct call_args *a, bool use_shell)
{
	struct command command = command_of(t, a);

	command.use_shell = use_shell;
	command.options.redirect_stderr = true;
	return run(t, a, command);
}

static struct value *
cmd_run(struct task *t, const void *args)
{
	return dict_get(run_merged(t, args, t->from_command_line), "stdout");
}

static struct value *
cmd_shell(struct task *t, const void *args)
{
	return dict_get(run_merged(t, args, true), "stdout");
}

static struct value *
cmd_retcode(struct task *t, const void *args)
{
	return dict_get(run_merged(t, args, t->from_command_line), "retcode");
}

static struct value *
cmd_run_all(struct task *t, const void *args)
{
	return run(t, args, command_of(t, args));
}

static struct value *
cmd_run_stdout(struct task *t, const void *args)
{
	return dict_get(cmd_run_all(t, args), "stdout");
}

static struct value *
cmd_run_stderr(struct task *t, const void *args)
{
	return dict_get(cmd_run_all(t, args), "stderr");
}

static struct value *
cmd_run_bg(struct task *t, const void *args)
{
	struct command command = command_of(t, args);
	struct value *started = dict_new(t->arena);

	command.options.bg = true;
	struct value *pid = dict_get(run(t, args, command), "pid");
	if (pid == NULL)
		return NULL;
	dict_set(started, "pid", pid);
	return started;
}

static struct value *
run_script(struct task *t, const struct call_args *a, const char *default_engine)
{
	const char *engine = a->options.template != NULL ? a->options.template : default_engine;
	struct state st = state_of(t, a);
	struct source source;
	struct script script = { .source = &source, .args = a->args };
	struct command_result result;

	if (source_find(&st, a->source, &source) < 0) {
		log_warning("%s", t->err->text);
		t->retcode = 1;
		return script_missing_value(t->arena);
	}
	if ((*engine != '\0' && source_render(&st, &source, engine, a->others) < 0) ||
	    script_run(st.task, &script, command_of(t, a), &result) < 0)
		return NULL;
	return finish(t, a, &result);
}

static struct value *
cmd_script(struct task *t, const void *args)
{
	return run_script(t, args, "");
}

static struct value *
cmd_script_retcode(struct task *t, const void *args)
{
	return dict_get(run_script(t, args, "jinja"), "retcode");
}

static struct value *
cmd_exec_code_all(struct task *t, const void *args)
{
	const struct call_args *a = args;
	struct source source = source_of_text(t->arena, str_of(a->code));
	struct script script = { &source, a->args, a->lang };
	struct command_result result;

	if (script_run(t, &script,
		(struct command){ .options = a->options, .streams = t->from_command_line },
		&result) < 0)
		return NULL;
	return finish(t, a, &result);
}

static struct value *
cmd_exec_code(struct task *t, const void *args)
{
	return dict_get(cmd_exec_code_all(t, args), "stdout");
}

/* As in Salt, the usual directories count even where PATH lacks them. */
static const char *
find_program(struct task *t, const char *name)
{
	const char *path = proc_which(t->arena, name, NULL);

	return path != NULL ? path :
			      proc_which(t->arena, name,
				  "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin");
}

static struct value *
cmd_which(struct task *t, const void *args)
{
	const struct which_args *a = args;

	return value_text(t->arena, find_program(t, a->cmd));
}

static struct value *
cmd_has_exec(struct task *t, const void *args)
{
	return value_bool(value_given(cmd_which(t, args)));
}

static struct value *
cmd_which_bin(struct task *t, const void *args)
{
	const struct which_bin_args *a = args;
	const char *path = NULL;

	for (size_t i = 0; path == NULL && i < a->cmds->len; i++)
		path = find_program(t, value_show_text(t->arena, a->cmds->items[i]));
	return value_text(t->arena, path);
}

static struct value *
cmd_shells(struct task *t, UNUSED const void *args)
{
	struct value *shells = list_new(t->arena);
	struct text_file file;
	struct str line;

	if (text_file_read(t, "/etc/shells", NULL, &file) < 0)
		return NULL;
	while (str_next_line(&file.old, &line))
		if (str_trim(line).len > 0 && !str_starts(str_trim(line), "#"))
			list_add(shells, value_str(t->arena, str_trim(line)));
	return shells;
}

const struct function_def cmd_functions[] = {
	DEFINE("cmd.exec_code", "The output of a program given as text.", exec_code_spec,
	    struct call_args, cmd_exec_code),
	DEFINE("cmd.exec_code_all", "The status and outputs of a program given as text.",
	    exec_code_spec, struct call_args, cmd_exec_code_all),
	DEFINE("cmd.has_exec", "Whether there is such a program.", which_spec, struct which_args,
	    cmd_has_exec),
	DEFINE("cmd.retcode", "A command's exit status.", run_spec, struct call_args, cmd_retcode),
	DEFINE("cmd.run", "A command's output, with its standard error.", run_spec,
	    struct call_args, cmd_run),
	DEFINE("cmd.run_all", "A command's status and outputs.", run_spec, struct call_args,
	    cmd_run_all),
	DEFINE("cmd.run_bg", "Start a command, and do not wait for it.", run_bg_spec,
	    struct call_args, cmd_run_bg),
	DEFINE("cmd.run_chroot", "The status and outputs of a command in a chroot.",
	    run_chroot_spec, struct call_args, cmd_run_all),
	DEFINE("cmd.run_stderr", "A command's standard error.", run_spec, struct call_args,
	    cmd_run_stderr),
	DEFINE("cmd.run_stdout", "A command's standard output.", run_spec, struct call_args,
	    cmd_run_stdout),
	DEFINE("cmd.script", "A script's status and outputs.", script_spec, struct call_args,
	    cmd_script),
	DEFINE("cmd.script_retcode", "A script's exit status; it is a Jinja template by default.",
	    script_spec, struct call_args, cmd_script_retcode, .signature.needs_master = true),
	DEFINE("cmd.shell", "A shell command's output.", run_spec, struct call_args, cmd_shell),
	DEFINE_WITHOUT_ARGS("cmd.shells", "The shells in /etc/shells.", cmd_shells),
	DEFINE("cmd.which", "A program's path, or None.", which_spec, struct which_args, cmd_which),
	DEFINE("cmd.which_bin", "The path of the first of the programs that exists.",
	    which_bin_spec, struct which_bin_args, cmd_which_bin),
	{ .run = NULL },
};
