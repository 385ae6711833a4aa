#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/command/command.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

const struct arg_spec command_spec[] = {
	ARG(struct command_options, cwd, ARG_PATH, "where to run it; by default the user's home"),
	ARG_NAMED("stdin", struct command_options, stdin_text, ARG_TEXT, "its standard input"),
	ARG(struct command_options, runas, ARG_TEXT, "the user to run it as"),
	ARG(struct command_options, shell, ARG_TEXT, "the shell; by default the login's"),
	ARG(struct command_options, env, ARG_LIST, "variables, as a dict or a list of dicts"),
	ARG(struct command_options, umask, ARG_MODE, "its umask"),
	ARG(struct command_options, timeout, ARG_NUMBER,
	    "seconds until its process group is killed"),
	ARG(struct command_options, success_retcodes, ARG_LIST,
	    "further statuses that mean success"),
	ARG_REFUSED("bg"),
	ARG_REFUSED("clean_env"),
	ARG_REFUSED("group"),
	ARG_REFUSED("prepend_path"),
	ARG_REFUSED("root"),
	ARG_REFUSED("success_stderr"),
	ARG_REFUSED("success_stdout"),
	ARG_REFUSED("template"),
	ARG_REFUSED("use_vt"),
	{ 0 },
};

static int
add_variables(struct task *t, struct words *env, const struct value *entries)
{
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];

		if (entry->kind != VALUE_DICT)
			return err_set(t->err,
			    "env must be a dict or a list of dicts, and holds %s",
			    value_repr(t->arena, entry));
		for (size_t k = 0; k < entry->len; k++)
			words_setenv(env, value_show_text(t->arena, entry->keys[k]),
			    value_show_text(t->arena, entry->items[k]));
	}
	return 0;
}

int
command_run(struct task *t, const char *command, const struct command_options *o, unsigned flags,
    struct command_result *result)
{
	const char *shell = o->shell != NULL ? o->shell : dict_text(t->agent->grains, "shell");
	const char *const through_shell[] = { shell, "-c", command, NULL };
	const char *runas = o->runas != NULL ? o->runas : t->runas;
	struct words env = words_environment(t->arena);
	mode_t mask = (mode_t)o->umask;
	struct proc_spec spec = {
		.argv = flags & COMMAND_SHELL ? through_shell :
						shell_split(t->arena, str_of(command), t->err),
		.umask = o->umask != ARG_NO_MODE ? &mask : NULL,
		.merge_stderr = (flags & COMMAND_MERGE_OUTPUT) != 0,
		.input = str_of(o->stdin_text != NULL ? o->stdin_text : ""),
		.timeout = o->timeout,
	};
	struct proc_identity identity;
	struct proc_result ended;
	struct user user;

	if (spec.argv == NULL || spec.argv[0] == NULL)
		return spec.argv == NULL ? -1 : err_set(t->err, "the command is empty");
	if (runas != NULL) {
		if (!accounts_user(t, runas, &user))
			return err_set(t->err, "there is no user '%s'", runas);
		identity = accounts_identity(t, &user);
		spec.identity = &identity;
		words_setenv(&env, "HOME", user.home);
		words_setenv(&env, "USER", user.name);
		words_setenv(&env, "LOGNAME", user.name);
	}
	const char *home = words_getenv(env.items, "HOME");
	spec.cwd = home != NULL && fs_is_dir(home) ? home : "/";
	if (o->cwd != NULL)
		spec.cwd = o->cwd;
	if (add_variables(t, &env, o->env) < 0)
		return -1;
	spec.env = env.items;
	if (agent_run(t, spec, false, &ended) < 0)
		return -1;

	*result = (struct command_result){ ended.pid, ended.timed_out ? 1 : ended.status,
		ended.timed_out, str_trim_right(ended.out), str_trim_right(ended.err) };
	if (!ended.timed_out &&
	    list_find(o->success_retcodes, value_int(t->arena, ended.status)) !=
		CONTAINER_NOT_FOUND)
		result->retcode = 0;
	return 0;
}

struct value *
command_result_value(struct arena *ar, const struct command_result *result)
{
	struct value *all = dict_new(ar);

	dict_set_int(all, "pid", result->pid);
	dict_set_int(all, "retcode", result->retcode);
	dict_set(all, "stdout", value_str(ar, utf8_repair(ar, result->out)));
	dict_set(all, "stderr", value_str(ar, utf8_repair(ar, result->err)));
	return all;
}
