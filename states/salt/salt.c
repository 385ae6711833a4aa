/* salt.*: the steps of an orchestration. The master runs them: see src/sls/orchestrate/. */

#include "base/arena.h"
#include "base/clock.h"
#include "data/container.h"
#include "states/families.h"
#include "thin/master.h"
#include "thin/state.h"

#define ASK_AGAIN_SECONDS 0.02

/* The master reads the arguments, so here the rows only check their types. */
struct step_args {
	struct value *any;
	const char *text;
	int64_t count;
	double seconds;
};

#define ANY_ROW(word, ...) ARG_NAMED(word, struct step_args, any, ARG_ANY, __VA_ARGS__)
#define DICT_ROW(word, ...) ARG_NAMED(word, struct step_args, any, ARG_DICT, __VA_ARGS__)
#define TEXT_ROW(word, ...) ARG_NAMED(word, struct step_args, text, ARG_TEXT, __VA_ARGS__)
#define COUNT_ROW(word, ...) ARG_NAMED(word, struct step_args, count, ARG_INT, __VA_ARGS__)
#define OTHERS_ROW(...) ARG_NAMED("others", struct step_args, any, ARG_KEYWORDS, __VA_ARGS__)

static const struct arg_spec hosts_spec[] = {
	ANY_ROW("tgt", "the hosts of the roster", .required = true),
	TEXT_ROW("tgt_type", "the matcher", .fallback = "glob", .alias = "expr_form"),
	ANY_ROW("batch", "the size of a wave, such as 10%, or a list of sizes"),
	COUNT_ROW("subset", "take so many of the hosts, at random"),
	COUNT_ROW("allow_fail", "so many hosts may fail"),
	ANY_ROW("fail_minions", "these hosts may fail too"),
	ANY_ROW("expect_minions", "with False, hosts may be unreachable"),
	ANY_ROW("test", "make this step a dry run"),
	ARG_WITHOUT_EFFECT("ssh", "there is no other way"),
	ARG_WITHOUT_EFFECT("roster", "the run's roster is used"),
	ARG_WITHOUT_EFFECT("timeout", "a host is waited for as long as it is alive"),
	ARG_REFUSED("ret"),
	ARG_REFUSED("ret_config"),
	ARG_REFUSED("ret_kwargs"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG_WITHOUT_EFFECT("name", "it only names the step"),
	ARGS_OF(hosts_spec),
	ANY_ROW("highstate", "apply the top file"),
	TEXT_ROW("top", "or else another top file"),
	ANY_ROW("sls", "or else these SLS files"),
	DICT_ROW("pillar", "merged over each host's pillar", .roles = ROLE_TEMPLATE_DATA),
	TEXT_ROW("saltenv", "as for state.apply"),
	TEXT_ROW("pillarenv", "as for state.apply"),
	ANY_ROW("exclude", "as for state.apply"),
	ANY_ROW("queue", "as for state.apply"),
	ANY_ROW("concurrent", "as for state.apply"),
	ARG_WITHOUT_EFFECT("orchestration_jid", "there is no event bus"),
	OTHERS_ROW("Salt lets these pass"),
	{ 0 },
};

static const struct arg_spec call_spec[] = {
	TEXT_ROW("name", "the function", .required = true),
	ANY_ROW("arg", "a list of its arguments"),
	DICT_ROW("kwarg", "its keywords"),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARGS_OF(call_spec),
	ARGS_OF(hosts_spec),
	ARG_REFUSED("fail_function"),
	OTHERS_ROW("Salt lets these pass"),
	{ 0 },
};

static const struct arg_spec runner_spec[] = {
	ARGS_OF(call_spec),
	OTHERS_ROW("more of its keywords", .roles = ROLE_USED_KEYWORDS),
	{ 0 },
};

static const struct arg_spec event_spec[] = {
	TEXT_ROW("name", "the tag, which must be salt/minion/*/start", .required = true),
	ANY_ROW("id_list", "the hosts", .required = true),
	TEXT_ROW("event_id", "it must be id", .fallback = "id"),
	ARG_NAMED(
	    "timeout", struct step_args, seconds, ARG_NUMBER, "in seconds", .fallback = "300"),
	ARG_WITHOUT_EFFECT("node", "there is no event bus"),
	{ 0 },
};

/* Returns the step's report, or None while it is running. */
static struct value *
ask_for_report(struct state *st, struct value *question)
{
	struct task asking = *st->task;

	asking.arena = arena_new();
	struct value *report = master_ask(&asking, "step", container_clone(asking.arena, question));

	if (report != NULL)
		report = value_copy(st->arena, report);
	arena_free(asking.arena);
	return report;
}

static int
run_step(struct state *st, UNUSED const void *args)
{
	struct value *question = dict_new(st->arena);
	struct value *report;

	/* In a dry run the hosts have gates of their own. */
	if (!st->test && !state_may_change(st, "run the step"))
		return -1;
	dict_set_int(question, "state", (int64_t)st->number);
	dict_set(question, "low", st->low);
	dict_set_bool(question, "test", st->test);
	/* Parallel states share the link, so none may hold it while it waits. */
	dict_set_bool(question, "waits", st->task->agent->lock == NULL);
	while ((report = ask_for_report(st, question)) != NULL && !value_given(report)) {
		dict_take(question, "low");
		clock_sleep(ASK_AGAIN_SECONDS);
	}
	if (report == NULL)
		return -1;
	const struct value *result = dict_get(report, "result");

	if (!value_truthy(result))
		st->result = value_given(result) ? STATE_FAILED : STATE_PENDING;
	dict_extend(st->changes, dict_get(report, "changes"));
	return state_done(st, "%s", dict_text(report, "comment"));
}

#define STEP(name, summary, table) \
	DEFINE(name, summary, table, struct step_args, run_step, .signature.needs_master = true)

static const struct state_def states[] = {
	STEP("salt.function", "In an orchestration: call a function on hosts.", function_spec),
	STEP("salt.runner", "In an orchestration: call a runner, as saltutil.runner does.",
	    runner_spec),
	STEP("salt.state", "In an orchestration: apply states on hosts.", state_spec),
	STEP("salt.wait_for_event", "In an orchestration: wait until hosts have booted anew.",
	    event_spec),
	{ .run = NULL },
};

const struct family family_salt = { STATE_TABLES(states), NULL };
