/* The agent's main loop: it greets the master, and answers one call after another. */

#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/log.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "python/claims.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/derivation.h"
#include "thin/environment.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/grains/grains.h"
#include "thin/jobs/detach.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/runner/plan.h"
#include "thin/serve/pre_flight.h"
#include "wire/boot.h"
#include "wire/channel.h"
#include "wire/options.h"

static int
check_options(struct agent *agent, struct arena *ar, const struct value *call, struct err *e)
{
	struct options options;

	if (options_from_value(dict_get(call, "options"), &options, e) < 0)
		return err_wrap(e, "the agent refuses the call");
	if (!value_equal(options_to_value(ar, &options), options_to_value(ar, &agent->options)))
		return err_set(
		    e, "the agent refuses the call: its options package is not this session's");
	return 0;
}

static struct value *
make_hello(struct task *t)
{
	environment_current(t);
	struct value *hello = grains_refresh(t);

	dict_set_int(hello, "version", PROTOCOL_VERSION);
	dict_set_bool(hello, "uploaded", t->agent->uploaded);
	dict_set_int(hello, "janitor", getppid());
	dict_set_text(hello, "boot", boot_of_this_machine(t->arena));
	return hello;
}

/* What one job has read, gathered or only foretold must not count in the next. */
static struct value *
renew(struct task *t, const struct value *order)
{
	struct agent *agent = t->agent;

	environment_current(t);
	python_finish(agent);
	gate_forget(t);
	agent->python = NULL;
	agent->memory = dict_new(agent->arena);
	agent->settings = NULL;
	agent->prepared_outdated = false;
	agent->has_changed_host = false;
	agent->options.test = value_truthy(dict_get(order, "test"));
	return make_hello(t);
}

static struct value *
dispatch(struct task *t, struct value *call)
{
	const char *function = dict_text(call, "function");
	struct value *positional = dict_get(call, "args");
	struct value *keywords = dict_get(call, "kwargs");

	if (check_options(t->agent, t->arena, call, t->err) < 0)
		return NULL;
	if (dict_get(call, "renew") != NULL)
		return renew(t, dict_get(call, "renew"));
	if (dict_get(call, "python") != NULL)
		python_describe(t->agent, dict_take(call, "python"));
	if (dict_get(call, "detach") != NULL)
		return job_detach(t, call);
	if (dict_get(call, "plan") != NULL)
		return plan_run(t, dict_get(call, "plan"));
	if (dict_get(call, "slow_grains") != NULL)
		return grains_collect_named(t, dict_get(call, "slow_grains"));
	if (dict_get(call, "python_grains") != NULL)
		return grains_from_python(t);
	if (dict_get(call, "grains_about_python") != NULL)
		return grains_about_python(t, dict_text(call, "grains_about_python"));
	if (dict_text(call, "python_request") != NULL && keywords != NULL)
		return python_request(t, dict_text(call, "python_request"), keywords);
	if (dict_get(call, "pre_flight") != NULL)
		return pre_flight_run(t, dict_get(call, "pre_flight"));
	if (function == NULL || !value_is(positional, VALUE_LIST) ||
	    !value_is(keywords, VALUE_DICT))
		return err_null(t->err, "the call is malformed");
	if (function_find(function) == NULL &&
	    !python_may_have(python_description(t->agent), "modules"))
		return err_null(t->err, "'%s' is not available", function);
	/* A master that waits for the result knows by itself what that was made of. */
	if (t->agent->is_detached)
		return derivation_call(t, function, positional, keywords);
	return function_call_named(t, function, positional, keywords);
}

int
agent_answer(struct agent *agent, struct arena *ar, struct value *call, struct err *e)
{
	const char *env = dict_text(call, "saltenv");
	struct task t = { .arena = ar,
		.err = e,
		.agent = agent,
		.saltenv = env != NULL ? env : "base",
		.gate_open = true,
		.from_command_line = value_truthy(dict_get(call, "from_command_line")) };
	struct value *answer = dict_new(ar);
	struct value *result = dispatch(&t, call);

	if (t.from_command_line || dict_get(call, "plan") != NULL) {
		agent->shared->reboot_is_due = result != NULL && agent->reboot != NULL;
		if (agent->reboot != NULL)
			dict_set(answer, "reboot", agent->reboot);
		agent->reboot = NULL;
	}
	if (result != NULL) {
		dict_set(answer, "return", result);
		dict_set_int(answer, "retcode", t.retcode);
		if (master_tell(agent, MESSAGE_RETURN, answer, e) == 0)
			return 0;
	}
	return master_tell(agent, MESSAGE_ERROR, value_text(ar, e->text), e) < 0 ? -1 : 1;
}

static int
greet(struct agent *agent, struct err *e)
{
	struct task t = { .arena = agent->arena, .err = e, .agent = agent };

	return channel_send(&agent->channel, MESSAGE_HELLO, make_hello(&t), e);
}

/* Returns 1 to go on, 0 at the end of the session, or -1. */
static int
serve_one(struct agent *agent, struct arena *ar, struct err *e)
{
	struct message message;
	int got = channel_receive(&agent->channel, ar, &message, e);

	if (got <= 0)
		return got;
	if (message.type != MESSAGE_CALL)
		return err_set(e, "the master sent message %d out of turn", message.type);
	int failed = agent_answer(agent, ar, message.body, e);
	if (failed != 0)
		return failed;
	/* The master may hold a reboot back, and have the plan go on. */
	return !value_truthy(dict_get(message.body, "last")) || agent->shared->reboot_is_due;
}

int
agent_serve(struct agent *agent)
{
	struct err e;

	accounts_serve_arguments(agent);
	int more = greet(agent, &e) < 0 ? -1 : 1;

	while (more > 0) {
		struct arena *ar = arena_new();

		more = serve_one(agent, ar, &e);
		arena_free(ar);
	}
	python_finish(agent);
	if (more < 0)
		log_error("%s", e.text);
	return more < 0;
}
