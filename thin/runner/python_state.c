#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "python/claims.h"
#include "thin/agent.h"
#include "thin/python.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/state.h"

struct python_args {
	struct value *all;
};

static const struct arg_spec python_spec[] = {
	ARG(struct python_args, all, ARG_KEYWORDS, "the function's own"),
	{ 0 },
};

static int
run_plain(struct state *st, UNUSED const void *args)
{
	return python_state_run(st, INVOKE_PLAIN);
}

const struct state_def python_state =
    DEFINE("python", "", python_spec, struct python_args, run_plain, .watch = run_plain);

int
python_state_choose(struct state *st, struct step *step)
{
	if (step->def != &python_state)
		return 0;
	const struct state_def *native = state_find(step->function);
	enum python_claim claim =
	    python_claim(python_description(st->task->agent), "states", step->function);

	if (claim == CLAIM_MODULE || (claim == CLAIM_FUNCTION && native == NULL))
		return 0;
	const struct value *found =
	    python_provides(st->task, "states", step->function, native == NULL);

	/* The master took a name that nothing claims for a mistake. */
	if (native == NULL && value_is(found, VALUE_LIST))
		dict_take((struct value *)step->entry, "error");
	if (native != NULL && value_is(found, VALUE_STR))
		step->def = native;
	return native != NULL && found == NULL ? -1 : 0;
}

static struct value *
all_lows(const struct state *st)
{
	struct value *lows = list_new(st->arena);

	for (size_t i = 0; i < st->plan->len; i++)
		list_add(lows, st->plan->steps[i].low);
	return lows;
}

static const struct value *
request_run(struct state *st, struct value *keywords)
{
	struct agent_python *python = st->task->agent->python;

	if (python != NULL)
		python->running = st->plan->results;
	const struct value *returned = python_request_for(st, "states.run", keywords);

	if (python != NULL)
		python->running = NULL;
	return returned;
}

int
python_state_run(struct state *st, enum invocation invocation)
{
	struct task *t = st->task;
	struct value *keywords = dict_new(st->arena);

	if (st->test && st->plan->pending.any && !python_is_installed(t)) {
		state_may_change(st, "run if an earlier state installs Python: %s", st->err->text);
		return 0;
	}
	dict_set(keywords, "low", st->low);
	dict_set(keywords, "keywords", low_keywords(st->arena, &python_state.signature, st->low));
	dict_set_text(keywords, "env", t->saltenv);
	dict_set_bool(keywords, "itself", invocation != INVOKE_LISTENER);
	dict_set_bool(
	    keywords, "watch", invocation == INVOKE_WATCH || invocation == INVOKE_LISTENER);
	if (value_truthy(dict_get(python_description(t->agent), "reads_lowstate")))
		dict_set(keywords, "lows", all_lows(st));
	t->agent->has_changed_host |= !st->test;
	const struct value *returned = request_run(st, keywords);
	const struct value *result = dict_get(returned, "result");
	const struct value *warnings = list_of(st->arena, dict_get(returned, "warnings"));

	if (returned == NULL)
		return -1;
	if (result == NULL || dict_text(returned, "comment") == NULL)
		return err_set(st->err, "Python's answer is malformed");
	st->result = value_truthy(result) ? STATE_SUCCEEDED : STATE_FAILED;
	if (!value_given(result))
		st->result = STATE_PENDING;
	dict_extend(st->changes, dict_get(returned, "changes"));
	for (size_t i = 0; i < warnings->len; i++)
		state_warn(st, "%s", value_show_text(st->arena, warnings->items[i]));
	return state_ok(st, "%s", dict_text(returned, "comment"));
}

bool
python_state_has_called(const struct state *st)
{
	return st->plan != NULL ? st->plan->steps[st->number].def == &python_state :
				  dict_get(st->low, "fun") != NULL;
}

/* As a state, or as a function of module.run in either style. */
static bool
names_saltutil(const struct state *st)
{
	for (size_t i = 0; i < st->low->len; i++)
		if (str_starts(value_show(st->arena, st->low->keys[i]), "saltutil."))
			return true;
	return value_is_text(dict_get(st->low, "state"), "saltutil") ||
	    str_starts(str_of(st->name), "saltutil.");
}

void
python_state_note_outcome(const struct state *st)
{
	struct agent_python *python = st->task->agent->python;

	if (python == NULL || st->test)
		return;
	python->changes += st->changes->len > 0;
	python->reloads += value_truthy(dict_get(st->low, "reload_modules")) ||
	    names_saltutil(st) ||
	    (st->changes->len > 0 && str_among(dict_text(st->low, "state"), "pip pkg"));
}
