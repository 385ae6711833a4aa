#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/charset.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/chroot.h"
#include "states/lib/command.h"
#include "states/lib/login.h"
#include "states/lib/scratch.h"
#include "states/lib/undo_command.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/environment.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/runner/content.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LOCALE_VARIABLES \
	WORDS("LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES", \
	    "LC_PAPER", "LC_NAME", "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", \
	    "LC_IDENTIFICATION", "LANGUAGE")

/* Runs "$@", and then removes the script "$0" and, if nothing else is in it, its directory. */
#define REMOVE_AFTERWARDS "\"$@\"; status=$?; rm -f -- \"$0\"; rmdir -- \"${0%/*}\"; exit $status"

const struct arg_spec command_short_spec[] = {
	ARG(struct command_options, runas, ARG_TEXT,
	    "the user to run it as, with that user's login environment"),
	ARG(struct command_options, group, ARG_TEXT, "the group to run it as"),
	ARG(struct command_options, shell, ARG_TEXT, "the shell; by default the grain `shell`"),
	ARG(struct command_options, python_shell, ARG_ANY,
	    "hand it to the shell, rather than split it into words"),
	ARG(struct command_options, env, ARG_ANY,
	    "variables, as a dict or a list of dicts; None unsets one"),
	ARG(struct command_options, clean_env, ARG_BOOL, "pass on none of the agent's variables"),
	ARG(struct command_options, template, ARG_TEXT, "render it first, with this engine",
	    .roles = ROLE_TEMPLATE),
	ARG(struct command_options, rstrip, ARG_BOOL, "drop white space at the end of the output",
	    .fallback = "True"),
	ARG(struct command_options, umask, ARG_MODE, "its umask"),
	ARG(struct command_options, output_encoding, ARG_TEXT,
	    "what its output is in, if not UTF-8"),
	ARG_WITHOUT_EFFECT("output_loglevel", "commands and their output are never logged"),
	ARG_WITHOUT_EFFECT("log_callback", "commands and their output are never logged"),
	ARG(struct command_options, hide_output, ARG_BOOL, "leave its output out of the result"),
	ARG(struct command_options, timeout, ARG_NUMBER,
	    "seconds until its process group is killed"),
	ARG(struct command_options, reset_system_locale, ARG_BOOL, "set the LC_* variables to C",
	    .fallback = "True"),
	ARG(struct command_options, ignore_retcode, ARG_BOOL,
	    "its exit status does not become thinctl's"),
	ARG_WITHOUT_EFFECT("use_vt", "there is no minion's console to stream the output to"),
	ARG(struct command_options, bg, ARG_BOOL, "do not wait for it, and discard its output"),
	ARG(struct command_options, redirect_stderr, ARG_BOOL,
	    "make its standard error part of its standard output"),
	ARG(struct command_options, stdin_raw_newlines, ARG_BOOL,
	    "do not turn \\n in `stdin` into a newline"),
	ARG(struct command_options, prepend_path, ARG_TEXT, "directories to put in front of PATH"),
	ARG(struct command_options, success_retcodes, ARG_ANY,
	    "further exit statuses that mean success"),
	ARG(struct command_options, success_stdout, ARG_ANY,
	    "texts that mean success if the output holds one"),
	ARG(struct command_options, success_stderr, ARG_ANY, "the same for its standard error"),
	ARG_WITHOUT_EFFECT("password", "it is for Windows"),
	ARG_WITHOUT_EFFECT("encoded_cmd", "it is for Windows"),
	ARG_WITHOUT_EFFECT("windows_codepage", "it is for Windows"),
	ARG_REFUSED("pillar"),
	ARG_REFUSED("pillarenv"),
	ARG(struct command_options, tty, ARG_BOOL,
	    "merge its outputs and end lines with CRLF, as a terminal does"),
	ARG(struct command_options, private_tmp, ARG_BOOL,
	    "make its own temporary directory its TMPDIR"),
	{ 0 },
};

const struct arg_spec command_spec[] = {
	ARG(struct command_options, cwd, ARG_TEXT, "where to run it; by default the user's home",
	    .roles = ROLE_TEMPLATE_TEXT),
	ARG_NAMED("stdin", struct command_options, stdin_text, ARG_TEXT, "its standard input"),
	ARGS_OF(command_short_spec),
	{ 0 },
};

static bool
has_text(const char *text)
{
	return text != NULL && *text != '\0';
}

const char *
command_user(const struct task *t, const struct command_options *o)
{
	return has_text(o->runas) ? o->runas : t->runas;
}

const char *
command_shell(const struct task *t, const struct command_options *o)
{
	const char *shell = has_text(o->shell) ? o->shell : dict_text(t->agent->grains, "shell");

	return has_text(shell) ? shell : "/bin/sh";
}

/* Values stay out of the errors, since they are often secrets. */
static int
add_variables(struct task *t, struct words *env, struct value *given)
{
	const struct value *entries = list_of(t->arena, value_truthy(given) ? given : NULL);

	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];

		if (entry->kind != VALUE_DICT)
			return err_set(
			    t->err, "env must be a dict or a list of dicts, as in [NAME: value]");
		for (size_t k = 0; k < entry->len; k++) {
			struct str name = value_show(t->arena, entry->keys[k]);
			struct str value = value_show(t->arena, entry->items[k]);

			if (name.len == 0 || strcspn(name.ptr, "=") < name.len ||
			    str_has_nul(value))
				return err_set(t->err, "env cannot set the variable '%.*s'",
				    (int)strcspn(name.ptr, "="), name.ptr);
			words_setenv(
			    env, name.ptr, value_given(entry->items[k]) ? value.ptr : NULL);
		}
	}
	return 0;
}

/* Whether `status` is among the success_retcodes, or -1 if one of them is no number. */
static int
is_accepted(struct task *t, const struct command_options *o, int status)
{
	const struct value *codes = list_split(t->arena, o->success_retcodes, ",");
	bool accepted = false;
	int64_t code;

	for (size_t i = 0; i < codes->len; i++) {
		if (!str_to_int(value_show(t->arena, codes->items[i]), 10, &code))
			return err_set(t->err, "success_retcodes holds %s, which is not a number",
			    value_repr(t->arena, codes->items[i]));
		accepted |= code == status;
	}
	return accepted;
}

int
command_check(struct task *t, const struct command_options *o)
{
	struct words env = words_new(t->arena);

	if (has_text(o->output_encoding) && charset_check(o->output_encoding, t->err) < 0)
		return err_wrap(t->err, "output_encoding");
	if (o->bg && o->private_tmp)
		return err_set(t->err, "a command in the background would outlive its private_tmp");
	return add_variables(t, &env, o->env) < 0 || is_accepted(t, o, 0) < 0 ? -1 : 0;
}

static struct value *
render_text(struct state *st, const char *engine, struct str text)
{
	struct buf rendered = buf_new(st->arena);
	struct master_file file;

	if (content_render_text(st, engine, text, NULL, &file) < 0 ||
	    master_fetch(st->task, &file, sink_to_buf(&rendered)) < 0)
		return NULL;
	return value_from_buf(&rendered);
}

int
command_render(struct state *st, struct command *c)
{
	struct command_options *o = &c->options;

	if (!has_text(o->template))
		return 0;
	if (value_is_container(c->line))
		return err_set(st->err, "a command that is a list cannot be a template");
	if ((c->line = render_text(st, o->template, value_show(st->arena, c->line))) == NULL)
		return -1;
	if (!has_text(o->cwd))
		return 0;
	const struct value *cwd = render_text(st, o->template, str_of(o->cwd));
	o->cwd = cwd != NULL ? cwd->str.ptr : NULL;
	return cwd != NULL ? 0 : -1;
}

/* `user` is NULL if the command runs as the agent does. */
static int
set_environment(struct task *t, const struct command_options *o, const struct user *user,
    struct proc_spec *spec)
{
	struct words env = o->clean_env ? words_new(t->arena) : environment_current(t);

	/* A daemon that the command starts must not report to the agent's service manager. */
	words_setenv(&env, "NOTIFY_SOCKET", NULL);
	for (const char *const *name = LOCALE_VARIABLES; o->reset_system_locale && *name != NULL;
	     name++)
		words_setenv(&env, *name, "C");
	if (user != NULL) {
		environment_drop_agents(t, &env);
		login_environment(t, user, command_shell(t, o), &env);
		environment_add_own(t, user, &env);
	}
	if (add_variables(t, &env, o->env) < 0)
		return -1;
	/* As in Salt, `env` cannot change these two for a `runas` user. */
	if (user != NULL) {
		words_setenv(&env, "HOME", user->home);
		words_setenv(&env, "USER", user->name);
	}
	if (has_text(o->prepend_path)) {
		const char *path = words_getenv(env.items, "PATH");

		words_setenv(&env, "PATH",
		    has_text(path) ? str_printf(t->arena, "%s:%s", o->prepend_path, path) :
				     o->prepend_path);
	}
	spec->env = env.items;
	return 0;
}

static int
set_directory(struct task *t, const char *cwd, const char *home, struct proc_spec *spec)
{
	if (!has_text(cwd))
		cwd = home != NULL && *home == '/' && fs_is_dir(home) && access(home, X_OK) == 0 ?
		    home :
		    "/";
	if (*cwd != '/')
		return err_set(t->err, "cwd '%s' is not an absolute path", cwd);
	spec->cwd = cwd;
	return 0;
}

/* Sets the identity, the directory and the environment. */
static int
set_account(struct task *t, const struct command *c, struct proc_spec *spec)
{
	const struct command_options *o = &c->options;
	const char *name = command_user(t, o);
	struct group group;
	struct user user;

	/* A chroot has accounts of its own. */
	if (c->root != NULL || (name == NULL && !has_text(o->group)))
		return set_directory(t, o->cwd, getenv("HOME"), spec) < 0 ?
		    -1 :
		    set_environment(t, o, NULL, spec);
	if (name == NULL)
		name = accounts_user_name(t, geteuid());
	if (!accounts_user(t, name, &user))
		return err_unmet(t->err, "there is no user '%s'", name);
	struct proc_identity *identity = ARENA_NEW(t->arena, struct proc_identity);

	*identity = accounts_identity(t, &user);
	if (has_text(o->group)) {
		if (!accounts_group(t, o->group, &group))
			return err_unmet(t->err, "there is no group '%s'", o->group);
		identity->gid = group.gid;
	}
	spec->identity = identity;
	return set_directory(t, o->cwd, user.home, spec) < 0 ? -1 :
							       set_environment(t, o, &user, spec);
}

static int
add_command(struct task *t, const struct command *c, struct words *argv)
{
	const struct command_options *o = &c->options;
	const struct value *words = list_of(t->arena, c->line);
	bool use_shell =
	    value_given(o->python_shell) ? value_truthy(o->python_shell) : c->use_shell;
	const char *shell = command_shell(t, o);

	for (size_t i = 0; i < words->len; i++)
		if (value_is_container(words->items[i]) ||
		    str_has_nul(value_show(t->arena, words->items[i])))
			return err_set(
			    t->err, "a command must be text without NUL bytes, or a list of such");
	if (words->len == 0)
		return err_set(t->err, "the command is empty");
	if (c->root != NULL)
		return chroot_add_command(t, c, argv);
	if (use_shell && (*shell != '/' || proc_which(t->arena, shell, NULL) == NULL))
		return err_set(
		    t->err, "the shell '%s' is not the absolute path of a program", shell);
	if (use_shell)
		words_extend(argv, WORDS(shell, "-c"));
	if (use_shell || value_is_sequence(c->line)) {
		for (size_t i = 0; i < words->len; i++)
			words_add(argv, value_show_text(t->arena, words->items[i]));
		return 0;
	}
	const char **split = shell_split(t->arena, value_show(t->arena, c->line), t->err);
	if (split == NULL || split[0] == NULL)
		return split == NULL ? -1 : err_set(t->err, "the command is empty");
	words_extend(argv, split);
	return 0;
}

/* The command is meant to outlive the session, so it is not registered with the janitor. */
static int
start_in_background(struct task *t, struct proc_spec spec, struct command_result *result)
{
	struct proc started;

	spec.discard_output = true;
	if (proc_start(&spec, &started, t->err) < 0)
		return -1;
	/* Nothing tells when it has ended. */
	t->agent->unwaited++;
	fd_close(&started.in);
	fd_close(&started.out);
	fd_close(&started.err);
	result->pid = started.pid;
	result->in_background = true;
	return 0;
}

struct str
command_as_on_terminal(struct arena *ar, struct str output)
{
	struct buf text = buf_new(ar);
	struct str line;

	while (str_cut(output, "\n", &line, &output)) {
		buf_add(&text, line);
		buf_add_text(&text, "\r\n");
	}
	buf_add(&text, line);
	return buf_str(&text);
}

static struct str
as_text(struct arena *ar, const struct command_options *o, struct str output)
{
	struct err impossible; /* command_check() has seen the encoding's name */

	if (has_text(o->output_encoding))
		charset_decode(ar, output, o->output_encoding, "replace", &output, &impossible);
	if (o->tty)
		output = command_as_on_terminal(ar, output);
	if (o->rstrip)
		output = str_trim_right(output);
	return utf8_repair(ar, output);
}

static bool
holds_any(struct arena *ar, struct str output, struct value *wanted)
{
	const struct value *texts = list_split(ar, wanted, ",");

	for (size_t i = 0; i < texts->len; i++)
		if (str_find(output, value_show(ar, texts->items[i])) != STR_NOT_FOUND)
			return true;
	return false;
}

/* State trees look for Salt's words in stdout, so the command's own output moves to stderr. */
static void
report_timeout(struct arena *ar, const struct command *c, struct command_result *result)
{
	struct buf written = buf_new(ar);

	buf_add(&written, result->out);
	if (result->err.len > 0)
		buf_separate(&written, "\n");
	buf_add(&written, result->err);
	result->err = buf_str(&written);
	result->out = str_of(str_printf(ar, "%s : Timed out after %g seconds",
	    value_show_text(ar, c->line), c->options.timeout));
	result->retcode = 1;
}

/* The other end is result_decode_output(). */
static void
stream_output(void *context, pid_t pid, bool is_stderr, struct str piece)
{
	struct arena *ar = arena_new();
	struct value *message = dict_new(ar);
	struct err ignored; /* a lost connection shows when the result is sent */

	dict_set(message, "output", value_bytes(ar, piece));
	dict_set_int(message, "pid", pid);
	dict_set_bool(message, "stderr", is_stderr);
	master_tell(context, MESSAGE_STATE, message, &ignored);
	arena_free(ar);
}

static int
run_to_end(
    struct task *t, const struct command *c, struct proc_spec spec, struct command_result *result)
{
	const struct command_options *o = &c->options;
	struct proc_result ended;

	spec.input = str_of(o->stdin_text != NULL ? o->stdin_text : "");
	if (!o->stdin_raw_newlines)
		spec.input = str_of(str_replace(t->arena, spec.input, "\\n", "\n"));
	/* In another encoding, the master would not recognize a secret. */
	if (c->streams && t->agent->options.stream && !o->hide_output &&
	    !has_text(o->output_encoding)) {
		spec.watch = stream_output;
		spec.watch_context = t->agent;
	}
	if ((c->once ? agent_ask_once(t, spec, &ended) : agent_run(t, spec, c->delicate, &ended)) <
	    0)
		return -1;
	*result = (struct command_result){ .pid = ended.pid,
		.retcode = ended.status,
		.timed_out = ended.timed_out,
		.truncated = ended.truncated,
		.out = as_text(t->arena, o, ended.out),
		.err = as_text(t->arena, o, ended.err) };
	if (ended.timed_out)
		report_timeout(t->arena, c, result);
	else if (is_accepted(t, o, ended.status) > 0 ||
	    holds_any(t->arena, result->out, o->success_stdout) ||
	    holds_any(t->arena, result->err, o->success_stderr))
		result->retcode = 0;
	if (o->hide_output)
		result->out = result->err = STR("");
	return 0;
}

int
command_prepare(struct task *t, const struct command *c, const char *tmp, struct proc_spec *spec)
{
	const struct command_options *o = &c->options;
	mode_t *mask = ARENA_NEW(t->arena, mode_t);
	struct words env = words_new(t->arena);

	*mask = (mode_t)o->umask;
	*spec = (struct proc_spec){ .umask = o->umask != ARG_NO_MODE ? mask : NULL,
		.merge_stderr = o->redirect_stderr || o->tty,
		.timeout = o->timeout };
	if (set_account(t, c, spec) < 0)
		return -1;
	words_extend(&env, spec->env);
	if (!o->clean_env)
		words_setenv(&env, "THINCTL_TMPDIR", tmp);
	/* Only on request, since a daemon, or a later state that uses a mktemp file, would outlive
	 * it. */
	if (o->private_tmp)
		words_setenv(&env, "TMPDIR", tmp);
	spec->env = env.items;
	return 0;
}

int
command_run(struct task *t, const struct command *c, struct command_result *result)
{
	const struct command_options *o = &c->options;
	struct words argv = words_new(t->arena);
	struct scratch tmp = { 0 };
	struct proc_spec spec;

	*result = (struct command_result){ .out = STR(""), .err = STR("") };
	if (o->bg && c->leftover != NULL)
		words_extend(&argv, WORDS("/bin/sh", "-c", REMOVE_AFTERWARDS, c->leftover));
	if (command_check(t, o) < 0 || add_command(t, c, &argv) < 0 ||
	    (!c->inspects && gate_check(t, argv.items[0]) < 0))
		return -1;
	/* A full disk must not stop the command that might free it. */
	if (!o->bg && !c->once && c->root == NULL &&
	    scratch_open_for_task(t, command_user(t, o), &tmp) < 0 && o->private_tmp)
		return -1;
	int rc = command_prepare(t, c, tmp.dir, &spec);
	const struct value *expected =
	    o->bg || c->inspects || c->root != NULL ? NULL : undo_command_begin(t, argv.items);

	spec.argv = argv.items;
	if (rc == 0)
		rc = o->bg ? start_in_background(t, spec, result) : run_to_end(t, c, spec, result);
	undo_command_end(t, expected);
	scratch_close(&tmp);
	return rc;
}

struct value *
command_result_value(struct arena *ar, const struct command_result *result)
{
	struct value *all = dict_new(ar);

	dict_set_int(all, "pid", result->pid);
	dict_set(
	    all, "retcode", result->in_background ? value_none() : value_int(ar, result->retcode));
	dict_set(all, "stdout", value_str(ar, result->out));
	dict_set(all, "stderr", value_str(ar, result->err));
	return all;
}
