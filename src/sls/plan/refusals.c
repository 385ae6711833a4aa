#include <string.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/ansible/ansible_module.h"
#include "sls/compile/high.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/host/python.h"
#include "sls/plan/calls.h"
#include "sls/plan/python.h"
#include "sls/plan/refusals.h"
#include "sls/signatures/salt_names.h"
#include "sls/signatures/signatures.h"

#define ABSENT_ENGINES "cheetah genshi wempy"
/* Salt's state compiler acts on these, whatever the state's function. */
#define UNSUPPORTED_GLOBAL_ARGUMENTS "provider beacon"

struct search {
	struct arena *arena;
	struct sls_host *host;
};

/* `others` names arguments that are refused although the function has no row for them. */
static const char *
refused_arguments(struct arena *ar, const struct signature *signature, const struct value *given,
    const char *others)
{
	const char *engine = roles_engine(ar, signature, given);
	struct buf names = buf_new(ar);

	for (size_t i = 0; i < given->len; i++) {
		const char *name = value_show_text(ar, given->keys[i]);
		const struct arg_spec *row = args_find(args_rows(signature), name);

		if (value_truthy(given->items[i]) &&
		    (row != NULL ? row->type == ARG_UNSUPPORTED : str_among(name, others))) {
			buf_separate(&names, ", ");
			buf_printf(&names, "'%s'", name);
		}
	}
	if (names.len > 0)
		return str_printf(
		    ar, "thinctl's %s does not support %s", signature->name, buf_text(&names));
	if (engine != NULL && str_among(engine, ABSENT_ENGINES))
		return str_printf(ar, "thinctl does not have the template engine '%s'", engine);
	return NULL;
}

/* A function that Salt does not have either is not refused. It fails its own state, as in Salt. */
static const char *
refused_call(const struct search *s, const struct named_call *call)
{
	const struct sls_function *own = sls_function_find(call->function);
	struct str module;
	struct str function;

	if (sls_python_claim(s->host, NULL, "modules", call->function) != CLAIM_NONE)
		return NULL;
	if (call->signature != NULL)
		return refused_arguments(s->arena, call->signature, call->given, "");
	if (own != NULL && own->needs_roster && s->host->orchestration.serve == NULL)
		return str_printf(s->arena, "only an orchestration can call %s", call->function);
	if (own != NULL && own->access == ACCESS_ANY)
		return refused_arguments(s->arena, &own->signature, call->given, "");
	if (own != NULL)
		return str_printf(s->arena, "%s can be called %s, but not by a state",
		    call->function,
		    own->access == ACCESS_COMMAND ? "from the command line" : "from a template");
	if (!str_cut(str_of(call->function), ".", &module, &function))
		return NULL;
	if (salt_has_function(str_dup(s->arena, module), function.ptr))
		return str_printf(
		    s->arena, "thinctl does not have Salt's function %s", call->function);
	return NULL;
}

static const char *
refused_state(const struct search *s, const char *env, const struct value *low)
{
	const char *module = dict_text(low, "state");
	const struct signature *signature = signature_of_state(low_function(s->arena, low));

	if (sls_python_claim(s->host, dict_text(low, "__env__"), "states",
		low_function(s->arena, low)) != CLAIM_NONE)
		return NULL;
	if (ansible_module_is_state(low)) {
		const struct value *found =
		    ansible_module_grant(s->host->ansible, env, dict_text(low, "fun"), NULL);

		return value_truthy(dict_get(found, "refused")) ? dict_text(found, "error") : NULL;
	}
	if (signature != NULL && strcmp(module, STEP_MODULE) == 0 &&
	    s->host->orchestration.serve == NULL)
		return str_printf(s->arena,
		    "%s is a step of an orchestration, which only thinctl --orchestrate runs, "
		    "and thinctl --orchestrate state.check checks",
		    signature->name);
	if (signature != NULL && !low_is_wildcard(signature))
		return refused_arguments(s->arena, signature, low, UNSUPPORTED_GLOBAL_ARGUMENTS);
	if (salt_has_state(module, dict_text(low, "fun")))
		return str_printf(
		    s->arena, "thinctl does not have Salt's state %s", low_function(s->arena, low));
	return NULL;
}

struct value *
refusals_by_state(struct sls_host *h, const struct lows *lows)
{
	struct arena *ar = arena_new();
	struct search s = { ar, h };
	struct value *reasons = list_new(h->notes);

	for (size_t i = 0; i < lows->len; i++) {
		const struct value *low = lows->items[i].data;
		const char *env = low_env(h->notes, low);
		const char *reason = refused_state(&s, env, low);
		struct named_calls calls = calls_of_state(ar, low);

		for (size_t k = 0; reason == NULL && k < calls.len; k++)
			if (calls.items[k].function != NULL)
				reason = refused_call(&s, &calls.items[k]);
		list_add(reasons, reason != NULL ? value_text(h->notes, reason) : value_none());
	}
	arena_free(ar);
	plan_python_refuse(h, lows, reasons);
	return reasons;
}

struct value *
refusals_as_lines(struct arena *ar, const struct lows *lows, const struct value *reasons)
{
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < reasons->len; i++)
		if (value_given(reasons->items[i]))
			list_add(
			    lines, high_describe(ar, &lows->items[i], reasons->items[i]->str.ptr));
	return lines;
}
