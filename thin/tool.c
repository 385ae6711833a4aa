#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/environment.h"
#include "thin/gate.h"
#include "thin/register.h"
#include "thin/tool.h"

/* Only the end of a long error output is shown, since that usually has the cause. */
#define SAID_MAX 4000

struct registration {
	const struct agent *agent;
	double grace;
};

static void
announce(const void *context, const struct proc *p)
{
	const struct registration *registration = context;

	janitor_watch_program(registration->agent, p, registration->grace);
}

double
agent_grace(const struct task *t, bool delicate)
{
	if (t->stop_grace != NULL)
		return *t->stop_grace;
	return delicate ? t->agent->options.stop_grace : 0;
}

int
agent_start(struct task *t, struct proc_spec spec, struct proc *p)
{
	spec.announce = announce;
	spec.announce_context = &(struct registration){ t->agent, 0 };
	int rc = proc_start(&spec, p, t->err);

	if (rc < 0 && p->pid > 0)
		janitor_forget_program(t->agent, p->pid);
	return rc;
}

static int
run_registered(struct task *t, struct proc_spec spec, bool delicate, struct proc_result *result)
{
	struct registration registration = { t->agent, agent_grace(t, delicate) };

	if (t->gate_open)
		gate_forget(t);
	if (spec.timeout == 0)
		spec.timeout = t->program_timeout;
	spec.announce = announce;
	spec.announce_context = &registration;
	int rc = proc_run(t->arena, &spec, result, t->err);

	/* What the program has left running, it has left on purpose. */
	if (result->pid > 0)
		janitor_forget_program(t->agent, result->pid);
	return rc;
}

int
agent_run(struct task *t, struct proc_spec spec, bool delicate, struct proc_result *result)
{
	gate_forget(t);
	return run_registered(t, spec, delicate, result);
}

static const char *
question_of(struct arena *ar, const struct proc_spec *spec)
{
	const struct proc_identity *who = spec->identity;

	return str_printf(ar, "%s\n%s\n%s\n%s\n%s", words_quote(ar, spec->argv),
	    spec->env != NULL ? words_quote(ar, spec->env) : "",
	    shell_quote(ar, str_of(spec->cwd != NULL ? spec->cwd : "")),
	    who != NULL ? str_printf(ar, "%u:%u", (unsigned)who->uid, (unsigned)who->gid) : "",
	    base64_encode(ar, spec->input));
}

int
agent_ask_once(struct task *t, struct proc_spec spec, struct proc_result *result)
{
	const char *question = question_of(t->arena, &spec);
	struct value *answer = gate_recall(t, question);

	if (answer != NULL) {
		*result = (struct proc_result){ .status = (int)dict_int(answer, "status", -1),
			.out = dict_get(answer, "out")->str,
			.err = dict_get(answer, "err")->str };
		return 0;
	}
	if (run_registered(t, spec, false, result) < 0)
		return -1;
	if (result->status < 0 || result->timed_out || result->truncated)
		return 0;
	answer = dict_new(t->arena);
	dict_set_int(answer, "status", result->status);
	dict_set(answer, "out", value_bytes(t->arena, result->out));
	dict_set(answer, "err", value_bytes(t->arena, result->err));
	gate_remember(t, question, answer);
	return 0;
}

int
tool_run(struct task *t, struct tool tool, struct proc_result *result)
{
	struct words env = environment_current(t);
	struct proc_spec spec = { .argv = tool.argv,
		.cwd = tool.cwd,
		.input = tool.input,
		.timeout = tool.timeout,
		.output = tool.output };
	struct proc_identity identity;
	struct user user;

	*result = (struct proc_result){ .out = STR(""), .err = STR("") };
	if (!tool.inspects && gate_check(t, tool.argv[0]) < 0)
		return -1;
	words_setenv(&env, "LC_ALL", "C");
	words_setenv(&env, "LANGUAGE", NULL);
	if (tool.user != NULL) {
		if (!accounts_user(t, tool.user, &user))
			return err_unmet(t->err, "there is no user '%s'", tool.user);
		identity = accounts_identity(t, &user);
		spec.identity = &identity;
		words_setenv(&env, "HOME", user.home);
		words_setenv(&env, "USER", user.name);
		words_setenv(&env, "LOGNAME", user.name);
	}
	if (spec.cwd == NULL)
		spec.cwd = "/";
	for (const char *const *entry = tool.env; entry != NULL && *entry != NULL; entry++) {
		struct str name;
		struct str value;

		str_cut(str_of(*entry), "=", &name, &value);
		words_setenv(&env, str_dup(t->arena, name), value.ptr);
	}
	spec.env = env.items;
	if ((tool.once ? agent_ask_once(t, spec, result) :
			 run_registered(t, spec, tool.delicate, result)) < 0)
		return -1;
	if (result->truncated)
		return err_set(
		    t->err, "%s wrote more than %zu MiB", tool.argv[0], PROC_OUTPUT_MAX / MIB);
	return 0;
}

int
tool_failed(struct task *t, const char *const *argv, const struct proc_result *result)
{
	struct str said = str_trim(str_trim(result->err).len > 0 ? result->err : result->out);

	said = str_from(said, said.len > SAID_MAX ? said.len - SAID_MAX : 0);
	return err_set(t->err, "%.1000s %s%s%s%.*s", words_quote(t->arena, argv),
	    result->timed_out ? "timed out" : "failed with ",
	    result->timed_out ? "" : proc_describe(t->arena, result->status),
	    said.len > 0 ? ":\n" : "", STR_ARG(said));
}

const char *
tool_check(struct task *t, struct tool tool)
{
	struct proc_result result;

	if (tool_run(t, tool, &result) < 0 ||
	    (result.status != 0 && tool_failed(t, tool.argv, &result) < 0))
		return NULL;
	return str_dup(t->arena, str_trim_right(result.out));
}

const char *
tool_output_optional(struct task *t, const char *const *argv)
{
	struct task quiet = *t;
	struct err ignored;

	quiet.err = &ignored;
	return tool_check(&quiet, (struct tool){ .argv = argv, .inspects = true });
}

bool
tool_exists(struct task *t, const char *name)
{
	return proc_which(t->arena, name, NULL) != NULL;
}
