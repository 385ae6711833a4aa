/* What can be told of an orchestration's steps before the first one runs, without a login. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/cycles.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/files/roots.h"
#include "sls/functions/state.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/orchestrate/orchestration.h"
#include "sls/orchestrate/runners.h"
#include "sls/orchestrate/step.h"
#include "sls/plan/calls.h"
#include "sls/plan/refusals.h"
#include "sls/plan/typos.h"
#include "sls/python/tree.h"
#include "sls/sdb/sdb.h"
#include "sls/signatures/signatures.h"
#include "sls/sls.h"

struct checker {
	const struct orchestration *outermost;
	struct sls_host *host;
	struct lows lows;
	bool is_partial; /* a file did not render, so a state may only seem to be missing */
	size_t depth;
	struct value *errors; /* in the host's `notes` */
};

static void check_all(const struct checker *);

static int
check_target(const struct checker *k, struct arena *ar, const struct step *step, struct err *e)
{
	const struct sls_steps *steps = &k->host->steps;
	struct value *tgt = dict_get(step->order, "tgt");
	bool may_lack = value_truthy(dict_get(step->order, "excuses_unreachable"));

	if (tgt == NULL || slot_is_within(tgt))
		return 0;
	const struct value *hosts =
	    steps->match(steps->context, ar, tgt, dict_text(step->order, "tgt_type"), e);

	if (hosts == NULL)
		return err_wrap(e, "tgt");
	for (size_t i = 0; i < hosts->len && !may_lack; i++)
		if (value_given(hosts->items[i]) && !value_truthy(hosts->items[i]))
			return err_set(e, "the roster has no host %s", hosts->keys[i]->str.ptr);
	if (hosts->len == 0 && !step_may_be_empty(step))
		return err_set(e, "no host matches %s", value_repr(ar, tgt));
	return 0;
}

static int
check_sls(const struct roots *roots, struct arena *ar, const char *env, const char *pattern,
    struct err *e)
{
	const struct value *names = roots_match_sls(ar, roots, env, pattern, e);

	if (names == NULL)
		return -1;
	if (roots_find_sls(ar, roots, env, names->items[0]->str.ptr) != NULL)
		return 0;
	roots_explain_missing_sls(ar, roots, env, pattern, e);
	return -1;
}

static int
check_top(
    const struct roots *roots, struct arena *ar, const char *env, struct str name, struct err *e)
{
	const struct value *envs =
	    env != NULL ? list_of(ar, value_text(ar, env)) : roots_envs(ar, roots);

	str_skip(&name, "salt://");
	for (size_t i = 0; i < envs->len; i++)
		if (roots_find(ar, roots, envs->items[i]->str.ptr, name.ptr) != NULL)
			return 0;
	return err_set(e, "there is no top file %s", name.ptr);
}

static int
check_files(const struct checker *k, struct arena *ar, const struct low_call *call, struct err *e)
{
	const struct roots *roots = &k->host->files;
	const struct value *saltenv = dict_get(call->keywords, "saltenv");
	const char *env = saltenv != NULL ? value_show_text(ar, saltenv) : NULL;
	struct value *named = call->positional->len > 0 ? call->positional->items[0] : NULL;
	const struct value *names = list_split(ar, named, ",");

	if (slot_is(saltenv))
		return 0;
	if (env != NULL && roots_check_env(roots, env, e) < 0)
		return -1;
	if (named == NULL || slot_is_within(named))
		return 0;
	if (strcmp(call->function, "state.top") == 0)
		return check_top(roots, ar, env, value_show(ar, named), e);
	for (size_t i = 0; i < names->len; i++)
		if (check_sls(roots, ar, env != NULL ? env : k->outermost->default_env,
			value_show_text(ar, names->items[i]), e) < 0)
			return -1;
	return 0;
}

/* Only the hosts can tell about a function that is written in Python. */
static int
check_function(
    const struct checker *k, struct arena *ar, const struct low_call *call, struct err *e)
{
	const char *name = call->function;
	const struct sls_function *own = sls_function_find(name);
	const struct signature *signature =
	    own != NULL ? &own->signature : signature_of_function(name);
	struct spelling spelling = spell_start(name);

	if (slot_is(value_text(ar, name)) ||
	    sls_python_claim(k->host, NULL, "modules", name) != CLAIM_NONE)
		return 0;
	if (own != NULL && own->needs_roster)
		return err_set(e, "a host cannot call %s; use salt.runner", name);
	if (signature == NULL) {
		if (python_may_have(sls_python(k->host, NULL)->summary, "modules"))
			return 0;
		signatures_consider_functions(&spelling);
		err_format(e, "'%s' is not available", name);
		spell_suggest(&spelling, e);
		return -1;
	}
	if (slot_is_within(call->positional) || slot_is_within(call->keywords))
		return 0;
	if (args_bind(ar, signature, call->positional, call->keywords, e) == NULL)
		return err_wrap(e, "%s", name);
	return str_among(name, "state.apply state.sls state.top") ? check_files(k, ar, call, e) : 0;
}

static struct value *
refuse_mine(void *context, UNUSED struct arena *ar, UNUSED const struct sls_mine_query *query,
    struct err *e)
{
	return sls_unknown(context, "what a mine function returns", e);
}

/*
 * The master as a nested orchestration will find it. It has no agent, so nothing is run, and what
 * would need one is left for the check at that orchestration's own turn.
 */
static struct sls_host *
host_for_nested(const struct sls_host *outer, struct arena *ar)
{
	struct sls_host *h = sls_host_new(
	    outer->id, container_clone(ar, outer->sdb->settings), outer->facts.configured_grains);

	h->local = true;
	h->steps = outer->steps;
	h->orchestration = outer->orchestration;
	h->mine = (struct sls_mine){ refuse_mine, h, outer->mine.roster };
	h->facts.greeted = true;
	h->facts.must_not_guess = true;
	h->facts.slow_grains = value_copy(h->notes, outer->facts.slow_grains);
	sls_host_add_grains(h, value_copy(h->arena, outer->facts.reported_grains));
	return h;
}

static int
check_nested(const struct checker *k, struct arena *ar, const struct low *state,
    struct value *keywords, struct err *e)
{
	struct value *mods = dict_get(keywords, "mods");
	struct low_call files = { "state.sls", list_new(ar), keywords };

	list_add(files.positional, mods);
	if (check_files(k, ar, &files, e) < 0)
		return -1;
	if (slot_is_within(keywords))
		return 0;
	if (k->depth >= STEPS_NESTING_MAX)
		return err_set(e, "orchestrations are nested more than %d deep", STEPS_NESTING_MAX);
	struct sls_host *h = host_for_nested(k->outermost->host, ar);
	struct sls_call call = { .arena = h->arena, .err = e, .host = h, .saltenv = "base" };
	struct value *pillar = dict_get(keywords, "pillar");
	struct compiled tree = sls_compile_leniently(&call, mods,
	    &(struct run_options){
		.pillar = value_given(pillar) ? value_copy(h->arena, pillar) : NULL,
		.saltenv = dict_text(keywords, "saltenv"),
		.pillarenv = dict_text(keywords, "pillarenv"),
		.exclude = dict_get(keywords, "exclude") });

	list_extend(
	    tree.errors, refusals_as_lines(h->notes, &tree.lows, refusals_by_state(h, &tree.lows)));
	if (tree.errors->len == 0)
		check_all(&(struct checker){ k->outermost, h, tree.lows, tree.unchecked->len > 0,
		    k->depth + 1, tree.errors });
	for (size_t i = 0; i < tree.errors->len; i++)
		list_add(k->errors,
		    value_printf(k->host->notes, "%s\n  %s", tree.errors->items[i]->str.ptr,
			high_describe(ar, state, "runs that orchestration")->str.ptr));
	sls_host_free(h);
	return 0;
}

/* A slot is filled at its step's turn, so an argument that is one cannot be read yet. */
static struct value *
without_slots(struct arena *ar, const struct value *low)
{
	struct value *known = requisites_left_out(ar, low);

	for (size_t i = known->len; i-- > 0;)
		if (slot_is(known->items[i]) &&
		    str_among(value_show_text(ar, known->keys[i]),
			"subset allow_fail batch test expect_minions queue concurrent timeout"))
			container_remove_at(known, i);
	return known;
}

/* What only the fleet can judge, such as the sizes of the waves. */
static int
check_order(const struct checker *k, const struct step *step, struct err *e)
{
	const struct sls_steps *steps = &k->host->steps;

	return slot_is(dict_get(step->order, "tgt")) ? 0 :
						       steps->check(steps->context, step->order, e);
}

/* A state only warns of these. A step that lost its `batch` or `test` would change all hosts. */
static int
check_spelling(struct arena *ar, const struct value *low, struct err *e)
{
	const struct value *typos = typos_in_arguments(ar, low);

	if (typos->len == 0 || value_is_text(dict_get(low, "fun"), "runner"))
		return 0;
	return err_set(e, "%s", value_join(ar, typos, " ").ptr);
}

static int
check_step(const struct checker *k, struct arena *ar, const struct low *state, struct err *e)
{
	struct value *low = without_slots(ar, state->data);
	struct step step;

	if (typos_check_all(ar, low, e) < 0 || check_spelling(ar, low, e) < 0)
		return -1;
	if (slot_is(dict_get(low, "tgt_type")) || slot_is(dict_get(low, "name")))
		return 0;
	if (value_is_text(dict_get(low, "fun"), "runner") && slot_is_within(low))
		return runner_check_name(value_show_text(ar, dict_get(low, "name")), e);
	if (step_read(ar, low, state->data, false, &step, e) < 0 ||
	    check_target(k, ar, &step, e) < 0)
		return -1;
	if (step.kind == STEP_STATE)
		return check_files(k, ar, &step.call, e) < 0 ? -1 : check_order(k, &step, e);
	if (step.kind == STEP_FUNCTION)
		return check_function(k, ar, &step.call, e) < 0 ? -1 : check_order(k, &step, e);
	if (value_truthy(dict_get(step.order, "nested")))
		return check_nested(k, ar, state, dict_get(step.order, "kwargs"), e);
	return 0;
}

static struct value *
first_argument(const struct named_call *call, const char *keyword)
{
	return value_truthy(call->positional) ? call->positional->items[0] :
						dict_get(call->given, keyword);
}

static bool
has_id(const struct lows *lows, const char *id)
{
	for (size_t i = 0; i < lows->len; i++)
		if (value_is_text(dict_get(lows->items[i].data, "__id__"), id))
			return true;
	return false;
}

/* Of the functions that slots, conditions and module.run call. */
static int
check_calls(const struct checker *k, struct arena *ar, const struct value *low, struct err *e)
{
	struct named_calls calls = calls_of_state(ar, low);

	for (const struct named_call *c = calls.items; c < calls.items + calls.len; c++) {
		const char *function = c->function != NULL ? c->function : "";
		const struct value *runner = first_argument(c, "name");
		const struct value *id = first_argument(c, "id");

		if (strcmp(function, "saltutil.runner") == 0 && runner != NULL &&
		    !slot_is(runner) && runner_check_name(value_show_text(ar, runner), e) < 0)
			return -1;
		if (strcmp(function, RESULT_FUNCTION) == 0 && id != NULL && !k->is_partial &&
		    !has_id(&k->lows, value_show_text(ar, id)))
			return err_set(e, "%s: there is no ID %s", function, value_repr(ar, id));
	}
	return 0;
}

/* In a state run these would fail their own states, but here the rollout would stop halfway. */
static void
check_requisites(const struct checker *k)
{
	struct arena *ar = k->host->notes;
	struct value *entries = list_new(ar);

	for (size_t i = 0; i < k->lows.len; i++)
		list_add(entries, dict_new(ar));
	requisites_resolve(ar, &k->lows, entries);
	for (size_t i = 0; i < k->lows.len && !k->is_partial; i++)
		if (dict_text(entries->items[i], "missing") != NULL)
			list_add(k->errors,
			    high_describe(
				ar, &k->lows.items[i], dict_text(entries->items[i], "missing")));
	list_extend(k->errors, cycles_find(ar, &k->lows, entries));
}

static void
check_all(const struct checker *k)
{
	for (const struct low *state = k->lows.items; state < k->lows.items + k->lows.len;
	     state++) {
		struct arena *ar = arena_new();
		bool is_step = value_is_text(dict_get(state->data, "state"), STEP_MODULE) &&
		    signature_of_state(low_function(ar, state->data)) != NULL;
		struct err e;

		if (check_calls(k, ar, state->data, &e) < 0 ||
		    (is_step && check_step(k, ar, state, &e) < 0))
			list_add(k->errors, high_describe(k->host->notes, state, e.text));
		arena_free(ar);
	}
	check_requisites(k);
}

struct value *
orchestration_check(const struct orchestration *o)
{
	struct checker k = { o, o->host, o->lows, .errors = list_new(o->host->notes) };

	check_all(&k);
	return k.errors;
}
