#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/orchestrate/runners.h"
#include "wire/codec.h"

#define ORCHESTRATE_NAMES "state.orchestrate state.orch state.sls"
#define MANAGE_NAMES "manage.up manage.down"

struct target_args {
	struct value *tgt;
	const char *tgt_type;
};

static const struct arg_spec target_spec[] = {
	ARG(struct target_args, tgt, ARG_ANY, "the hosts", .fallback = "'*'"),
	ARG(struct target_args, tgt_type, ARG_TEXT, "the matcher", .fallback = "glob",
	    .alias = "expr_form"),
	{ 0 },
};

static const struct arg_spec up_spec[] = {
	ARGS_OF(target_spec),
	ARG_WITHOUT_EFFECT("timeout", "the roster says how long a login may take"),
	ARG_WITHOUT_EFFECT("gather_job_timeout", "the roster says how long a login may take"),
	{ 0 },
};

static const struct arg_spec down_spec[] = { ARG_REFUSED("removekeys"), ARGS_OF(up_spec), { 0 } };

static const struct signature up = SIGNATURE("manage.up", "", up_spec, struct target_args);
static const struct signature down = SIGNATURE("manage.down", "", down_spec, struct target_args);

int
runner_check_name(const char *name, struct err *e)
{
	if (str_among(name, ORCHESTRATE_NAMES " " MANAGE_NAMES " mine.get"))
		return 0;
	return err_set(e,
	    "thinctl does not have the runner %s; it has state.orchestrate, manage.up, manage.down "
	    "and mine.get",
	    name);
}

static const struct signature *
signature_of_runner(const char *name)
{
	if (str_among(name, MANAGE_NAMES))
		return strcmp(name, up.name) == 0 ? &up : &down;
	return &sls_function_find(str_among(name, ORCHESTRATE_NAMES) ? "state.orchestrate" : name)
		    ->signature;
}

static struct value *
new_order(struct arena *ar, const char *name, const char *function, struct value *keywords)
{
	struct value *order = dict_new(ar);

	dict_set_text(order, "name", name);
	dict_set_text(order, "function", function);
	dict_set(order, "args", list_new(ar));
	dict_set(order, "kwargs", keywords);
	return order;
}

int
runner_order(struct arena *ar, const struct low_call *call, const char *env, bool test,
    struct value **order, struct err *e)
{
	if (runner_check_name(call->function, e) < 0)
		return -1;
	const struct signature *signature = signature_of_runner(call->function);
	const void *args = args_bind(ar, signature, call->positional, call->keywords, e);

	*order = NULL;
	if (args == NULL)
		return err_wrap(e, "%s", call->function);
	if (str_among(call->function, MANAGE_NAMES)) {
		const struct target_args *target = args;

		*order = new_order(ar, call->function, "test.ping", dict_new(ar));
		dict_set(*order, "tgt", target->tgt);
		dict_set_text(*order, "tgt_type", target->tgt_type);
		dict_set_bool(*order, "probe", true);
	} else if (str_among(call->function, ORCHESTRATE_NAMES)) {
		struct value *keywords = container_clone(
		    ar, roles_by_name(ar, signature, call->positional, call->keywords));

		if (!value_given(dict_get(keywords, "saltenv")))
			dict_set_text(keywords, "saltenv", env);
		dict_set_bool(keywords, "test", test || value_truthy(dict_get(keywords, "test")));
		*order = new_order(
		    ar, value_show_text(ar, dict_get(keywords, "mods")), signature->name, keywords);
		dict_set_bool(*order, "nested", true);
		dict_set(*order, "test", dict_get(keywords, "test"));
	}
	return 0;
}

static struct value *
hosts_that_answer(struct sls_call *c, const struct value *answer, bool do_answer)
{
	struct value *ids = list_new(c->arena);

	for (size_t i = 0; i < answer->len; i++) {
		if (!value_truthy(dict_get(answer->items[i], "started")))
			return err_null(c->err, "%s was not asked", answer->keys[i]->str.ptr);
		if (value_truthy(dict_get(answer->items[i], "succeeded")) == do_answer)
			list_add(ids, answer->keys[i]);
	}
	return value_sorted(c->arena, ids, NULL, false, c->err);
}

static struct value *
nested_return(struct sls_call *c, const struct value *answer)
{
	struct value *returned = dict_new(c->arena);

	if (answer->len != 1 || dict_get(answer->items[0], "return") == NULL)
		return err_null(c->err, "the nested orchestration gave no result");
	c->retcode = !value_truthy(dict_get(answer->items[0], "succeeded"));
	dict_put(dict_ensure(returned, "data", VALUE_DICT), answer->keys[0],
	    dict_get(answer->items[0], "return"));
	dict_set_text(returned, "outputter", "highstate");
	dict_set_int(returned, "retcode", c->retcode);
	return returned;
}

struct value *
runner_return(struct sls_call *c, const struct low_call *call, const struct value *answer)
{
	struct sls_call own = *c;

	if (answer != NULL && str_among(call->function, MANAGE_NAMES))
		return hosts_that_answer(c, answer, strcmp(call->function, up.name) == 0);
	if (answer != NULL)
		return nested_return(c, answer);
	/* The orchestration's agent runs on the master, and so may ask what a template may. */
	own.caller = CALLER_TEMPLATE;
	struct value *keywords = container_clone(c->arena, call->keywords);

	dict_set_bool(keywords, "exclude_minion", true);
	return sls_function_call(&own, call->function, call->positional, keywords);
}

int64_t
runner_start(struct sls_host *h, struct arena *ar, struct value *order, struct err *e)
{
	struct value *secrets = container_new(ar, VALUE_SET);
	struct buf bytes = buf_new(ar);

	if (codec_encode(&bytes, order, e) < 0)
		return -1;
	mask_collect_secrets(ar, secrets, buf_str(&bytes));
	dict_set(order, "secrets", dict_keys(ar, secrets));
	return h->steps.start(h->steps.context, order, e);
}

struct runner_args {
	const char *name;
	struct value *arg;
	struct value *kwarg;
	const char *saltenv;
	struct value *others;
};

static const struct arg_spec runner_spec[] = {
	ARG(struct runner_args, name, ARG_TEXT,
	    "state.orchestrate, manage.up, manage.down or mine.get", .required = true),
	ARG(struct runner_args, arg, ARG_LIST, "its arguments"),
	ARG(struct runner_args, kwarg, ARG_DICT, "its keywords"),
	ARG_REFUSED("full_return"),
	ARG(struct runner_args, saltenv, ARG_TEXT, "the environment of an orchestration",
	    .fallback = "base"),
	ARG_WITHOUT_EFFECT("jid", "there is no event bus"),
	ARG(struct runner_args, others, ARG_KEYWORDS, "more of its keywords"),
	{ 0 },
};

static struct value *
run_order(struct sls_call *c, struct value *order)
{
	struct sls_host *h = c->host;

	if (h->facts.must_not_guess)
		return sls_unknown(h, "what a runner returns", c->err);
	if (value_truthy(dict_get(order, "nested")) && h->orchestration.context == NULL)
		return err_null(c->err, "only a running orchestration can start another");
	if (sls_host_allow_effect(h, c->err) < 0)
		return NULL;
	int64_t number = runner_start(h, c->arena, order, c->err);

	return number >= 0 ? h->steps.collect(h->steps.context, c->arena, number, true, c->err) :
			     NULL;
}

static struct value *
saltutil_runner(struct sls_call *c, const void *args)
{
	const struct runner_args *a = args;
	struct low_call call = { a->name, a->arg, dict_new(c->arena) };
	const struct value *answer = NULL;
	struct value *order;

	dict_extend(call.keywords, a->kwarg);
	dict_extend(call.keywords, a->others);
	if (runner_order(c->arena, &call, a->saltenv, sls_flag(c->host, "test"), &order, c->err) <
	    0)
		return NULL;
	if (order != NULL && (answer = run_order(c, order)) == NULL)
		return NULL;
	return runner_return(c, &call, answer);
}

static struct value *
roster_match(struct sls_call *c, const void *args)
{
	const struct target_args *a = args;
	const struct sls_steps *steps = &c->host->steps;
	struct value *ids = list_new(c->arena);
	const struct value *hosts =
	    steps->match(steps->context, c->arena, a->tgt, a->tgt_type, c->err);

	for (size_t i = 0; hosts != NULL && i < hosts->len; i++) {
		const char *id = hosts->keys[i]->str.ptr;

		if (!value_given(hosts->items[i]))
			return err_null(c->err,
			    "roster.match: the roster does not tell whether %s selects %s; give it "
			    "those grains, or ask the hosts with the runner manage.up",
			    value_repr(c->arena, a->tgt), id);
		if (!value_truthy(hosts->items[i]))
			return err_null(c->err, "roster.match: the roster has no host %s", id);
		list_add(ids, hosts->keys[i]);
	}
	return hosts != NULL ? ids : NULL;
}

const struct sls_function sls_runner_functions[] = {
	DEFINE("roster.match",
	    "In an orchestration: the IDs that a target selects, without a login.", target_spec,
	    struct target_args, roster_match, .needs_roster = true),
	DEFINE("saltutil.runner", "In an orchestration: what one of Salt's runners returns.",
	    runner_spec, struct runner_args, saltutil_runner, .needs_roster = true),
	{ .run = NULL },
};
