/* state.orchestrate, and the function with which one of its states reads another's result. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/functions/functions.h"
#include "sls/functions/state.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/orchestrate/orchestration.h"
#include "sls/plan/calls.h"
#include "sls/plan/check.h"
#include "sls/plan/run.h"
#include "wire/result.h"

struct orchestrate_args {
	struct value *mods;
	struct run_options options;
	struct value *resume;
};

#define OPTION_ROW(member, kind, help) \
	ARG_NAMED(#member, struct orchestrate_args, options.member, kind, help)
#define MODS_ROW \
	ARG(struct orchestrate_args, mods, ARG_ANY, "SLS names, as a list or with commas", \
	    .required = true)
#define SALTENV_ROW OPTION_ROW(saltenv, ARG_TEXT, "their environment, which steps do not inherit")
#define TEST_ROW OPTION_ROW(test, ARG_ANY, "report what would change, and change nothing")
#define QUEUE_ROW OPTION_ROW(queue, ARG_ANY, "wait for another state run on the master to end")
#define PILLAR_ROW OPTION_ROW(pillar, ARG_DICT, "merged over the master's pillar")
#define PILLARENV_ROW OPTION_ROW(pillarenv, ARG_TEXT, "the only environment of that pillar")

static const struct arg_spec orchestrate_spec[] = {
	MODS_ROW,
	SALTENV_ROW,
	TEST_ROW,
	OPTION_ROW(exclude, ARG_ANY, "SLS names with commas, or a list of id: and sls: items"),
	PILLAR_ROW,
	PILLARENV_ROW,
	ARG_REFUSED("pillar_enc"),
	ARG_WITHOUT_EFFECT("orchestration_jid", "there is no event bus"),
	OPTION_ROW(failhard, ARG_ANY, "stop at the first step that fails"),
	QUEUE_ROW,
	OPTION_ROW(concurrent, ARG_ANY, "run even while another state run on the master does"),
	ARG(struct orchestrate_args, resume, ARG_DICT,
	    "the results of an earlier run to go on from, as --retry-failed gives them"),
	{ 0 },
};

static const struct arg_spec show_spec[] = { MODS_ROW, SALTENV_ROW, TEST_ROW, QUEUE_ROW, PILLAR_ROW,
	PILLARENV_ROW, ARG_REFUSED("pillar_enc"), { 0 } };

static bool
reads_a_result(struct arena *ar, const struct value *low)
{
	struct named_calls calls = calls_of_state(ar, low);

	for (size_t i = 0; i < calls.len; i++)
		if (calls.items[i].function != NULL &&
		    strcmp(calls.items[i].function, RESULT_FUNCTION) == 0)
			return true;
	return false;
}

/* A dry run calls no function, so it has no return value to give to a later state. */
static void
settle_readers(struct orchestration *o)
{
	struct arena *ar = o->host->notes;
	struct value *report = dict_new(ar);

	dict_set(report, "result", value_none());
	dict_set_text(report, "comment", "Would run with the result of an earlier step");
	for (size_t i = 0; i < o->lows.len; i++)
		if (reads_a_result(ar, o->lows.items[i].data))
			dict_put(o->host->orchestration.settled, value_int(ar, (int64_t)i), report);
}

/* What an earlier run has changed is not this run's change. */
static bool
has_own_changes(const struct value *results)
{
	for (size_t i = 0; i < results->len; i++) {
		struct state_result state = result_from_entry("", results->items[i]);

		if (result_has_changed(&state))
			return true;
	}
	return false;
}

static struct value *
run(struct sls_call *c, struct orchestration *o, const struct orchestrate_args *a)
{
	struct sls_host *h = c->host;
	struct high high;

	state_options_start(c, &a->options, &high);
	state_options_check_dry_run(&high, &a->options);
	sls_load_named(&high, a->mods);
	high_resolve(&high);
	if (high.errors->len == 0) {
		o->lows = high_to_lows(&high);
		list_extend(high.errors, orchestration_check(o));
	}
	if (high.errors->len > 0) {
		c->retcode = 1;
		return high.errors;
	}
	o->states = arena_array(h->notes, o->lows.len, sizeof(*o->states));
	if (sls_flag(h, "test"))
		settle_readers(o);
	if (a->resume != NULL)
		orchestration_resume(o, a->resume);
	struct value *results = run_states(c, o->lows, NULL);

	if (value_is(results, VALUE_DICT)) {
		orchestration_annotate(o, results);
		h->changed = has_own_changes(results);
	}
	return results;
}

static struct value *
orchestrate(struct sls_call *c, const void *args)
{
	struct sls_host *h = c->host;
	struct orchestration o = { h, .default_env = sls_option(h, "saltenv", "base") };

	h->orchestration =
	    (struct sls_orchestration){ orchestration_serve, &o, dict_new(h->notes) };
	struct value *results = run(c, &o, args);

	h->orchestration = (struct sls_orchestration){ 0 };
	return results;
}

static struct value *
show_sls(struct sls_call *c, const void *args)
{
	const struct orchestrate_args *a = args;
	struct high high;

	state_options_start(c, &a->options, &high);
	sls_load_named(&high, a->mods);
	if (high.errors->len == 0)
		high_verify(&high);
	c->retcode = high.errors->len > 0;
	return high.errors->len > 0 ? high.errors : high_show(&high);
}

static const struct signature check_signature =
    SIGNATURE("state.check", "", show_spec, struct orchestrate_args);

static struct value *
check(struct sls_call *c, const struct orchestrate_args *a)
{
	struct sls_host *h = c->host;
	struct orchestration o = { h, .default_env = sls_option(h, "saltenv", "base") };
	struct compiled tree = sls_compile_leniently(c, a->mods, &a->options);

	o.lows = tree.lows;
	/* Without a context the steps are accepted, and no template can start a nested run. */
	h->orchestration =
	    (struct sls_orchestration){ orchestration_serve, NULL, dict_new(h->notes) };
	const struct value *of_steps = orchestration_check(&o);
	struct value *report = check_states(c, tree);
	struct value *errors = dict_get(report, "errors");

	h->orchestration = (struct sls_orchestration){ 0 };
	/* Both checks look at the arguments and the requisites. */
	for (size_t i = 0; i < of_steps->len; i++)
		if (list_find(errors, of_steps->items[i]) == CONTAINER_NOT_FOUND)
			list_add(errors, of_steps->items[i]);
	c->retcode |= errors->len > 0;
	return report;
}

struct value *
orchestration_call(
    struct sls_call *c, const char *function, struct value *positional, struct value *keywords)
{
	if (strcmp(function, check_signature.name) != 0)
		return sls_function_call(c, function, positional, keywords);
	const struct orchestrate_args *a =
	    args_bind(c->arena, &check_signature, positional, keywords, c->err);

	return a != NULL ? check(c, a) : err_null_wrap(c->err, "%s", function);
}

struct result_args {
	const char *id;
	const char *host;
};

static const struct arg_spec result_spec[] = {
	ARG(struct result_args, id, ARG_TEXT, "the ID of a step or state that has run",
	    .required = true),
	ARG(struct result_args, host, ARG_TEXT, "only what this host has returned"),
	{ 0 },
};

/* Of the states with that ID, the last one that has a result. */
static struct value *
changes_of(struct sls_call *c, const struct orchestration *o, const char *id, size_t *number)
{
	const struct sls_run *run = c->host->run;

	for (*number = o->lows.len; run != NULL && (*number)-- > 0;) {
		const struct value *low = o->lows.items[*number].data;

		if (!value_is_text(dict_get(low, "__id__"), id))
			continue;
		struct value *changes = o->states[*number].changes;

		if (changes == NULL)
			changes = dict_get(
			    dict_get(run->results, low_result_key(c->arena, low, *number, false)),
			    "changes");
		if (changes != NULL)
			return changes;
	}
	return err_null(
	    c->err, "'%s' has no result yet; ask for it in a slot of a state that requires it", id);
}

static struct value *
orchestrate_result(struct sls_call *c, const void *args)
{
	const struct result_args *a = args;
	const struct orchestration *o = c->host->orchestration.context;
	size_t number;

	if (o == NULL)
		return err_null(c->err, "no orchestration is running");
	struct value *value =
	    sls_host_allow_effect(c->host, c->err) == 0 ? changes_of(c, o, a->id, &number) : NULL;

	if (value == NULL)
		return NULL;
	const struct value *low = o->lows.items[number].data;

	if (value_is_text(dict_get(low, "state"), STEP_MODULE)) {
		bool is_runner = value_is_text(dict_get(low, "fun"), "runner");

		value = dict_get(value, is_runner ? "return" : "ret");
	}
	if (a->host != NULL)
		value = dict_get(value, a->host);
	if (value == NULL)
		return err_null(c->err, "'%s' has returned nothing%s%s", a->id,
		    a->host != NULL ? " for " : "", a->host != NULL ? a->host : "");
	if (o->states[number].earlier != NULL &&
	    strstr(value_repr(c->arena, value), SECRET_MASK) != NULL)
		return err_null(c->err,
		    "the result of '%s' held a secret, which the earlier run did not record",
		    a->id);
	/* Written into a nested orchestration, it would let a host call a function on the master.
	 */
	if (slot_is_within(value))
		return err_null(c->err, "the result of '%s' has the form of a slot", a->id);
	if (low_hides_result(low))
		mask_add_secrets(c->arena, secret_all(), value, SECRET_MIN);
	return value;
}

#define ORCHESTRATE(name, summary) \
	DEFINE(name, summary, orchestrate_spec, struct orchestrate_args, orchestrate, \
	    .access = ACCESS_COMMAND, .needs_roster = true)
#define SHOW_SLS(name, summary) \
	DEFINE(name, summary, show_spec, struct orchestrate_args, show_sls, \
	    .access = ACCESS_COMMAND, .needs_roster = true)

const struct sls_function sls_orchestrate_functions[] = {
	DEFINE(RESULT_FUNCTION, "In an orchestration: what an earlier step has returned.",
	    result_spec, struct result_args, orchestrate_result, .needs_roster = true),
	ORCHESTRATE("state.orch", "The same as state.orchestrate."),
	SHOW_SLS("state.orch_show_sls", "The same as state.orchestrate_show_sls."),
	ORCHESTRATE("state.orchestrate", "With --local: run SLS files whose steps reach hosts."),
	SHOW_SLS(
	    "state.orchestrate_show_sls", "With --local: the declarations of an orchestration."),
	{ .run = NULL },
};
