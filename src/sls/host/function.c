#include <string.h>

#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/show.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/ansible/ansible_module.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/detach.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/settings.h"
#include "sls/host/salt.h"
#include "sls/python/reach.h"
#include "sls/python/tree.h"
#include "sls/signatures/signatures.h"

const struct sls_function *
sls_function_find(const char *name)
{
	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			if (*f->signature.name == *name && strcmp(f->signature.name, name) == 0)
				return f;
	return NULL;
}

static struct value *
call_agent(struct sls_call *c, struct arena *ar, const char *name, struct value *positional,
    struct value *keywords)
{
	struct sls_host *h = c->host;
	struct value *request = dict_new(c->arena);

	dict_set_text(request, "function", name);
	dict_set(request, "args", positional);
	dict_set(request, "kwargs", keywords);
	dict_set_text(request, "saltenv", c->saltenv);
	dict_set_bool(request, "from_command_line", c->caller == CALLER_COMMAND);
	dict_set_bool(request, "last", c->last);
	if (c->last && h->detach != NULL)
		return detach_call(c, request);
	return sls_host_call(h, c->caller == CALLER_PILLAR ? &h->master_agent : &h->agent, ar,
	    request, &c->retcode, c->err);
}

static bool
is_native(const char *name)
{
	return sls_function_find(name) != NULL || signature_of_function(name) != NULL;
}

int
sls_function_exists(struct sls_call *c, const char *name)
{
	int in_python = sls_python_provides(c, name, is_native(name));

	if (in_python != 0)
		return in_python;
	return is_native(name) && sls_python_claim_function(c, name) != CLAIM_MODULE;
}

bool
sls_module_may_exist(struct sls_call *c, const char *module)
{
	const char *prefix = str_printf(c->arena, "%s.", module);

	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			if (str_starts(str_of(f->signature.name), prefix))
				return true;
	return signatures_have_prefix(prefix) ||
	    sls_python_claim_function(c, prefix) != CLAIM_NONE ||
	    python_may_have(c->host->python->summary, "modules") ||
	    dict_get(dict_get(sls_salt(c->host)->index, "modules"), module) != NULL;
}

/* Sets the error for a function that thinctl does not have. */
static void
explain_missing(struct sls_call *c, const char *name)
{
	struct spelling spelling = spell_start(name);

	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			spell_consider(&spelling, f->signature.name);
	signatures_consider_functions(&spelling);
	err_format(c->err, "'%s' is not available", name);
	spell_suggest(&spelling, c->err);
}

struct value *
sls_function_forward(
    struct sls_call *c, const char *name, struct value *positional, struct value *keywords)
{
	const char *env = dict_text(keywords, "saltenv");
	bool is_claimed = sls_python_claim_function(c, name) != CLAIM_NONE;

	if (sls_host_allow_effect(c->host, c->err) < 0)
		return NULL;
	if (c->caller == CALLER_COMMAND || c->caller == CALLER_TEMPLATE) {
		env = env != NULL ? env : c->saltenv;
		sls_settings_grant_call(
		    c->host, c->arena, (struct low_call){ name, positional, keywords });
		if (is_claimed) {
			python_reach_grant(c->host->python, "modules", name, env, positional, NULL);
			python_reach_grant(c->host->python, "modules", name, env, keywords, NULL);
		}
		for (size_t i = 0; i < positional->len; i++) {
			grant_urls(c->host->grants, positional->items[i], env, false, NULL);
			/* The environment may be one of the positional arguments. */
			for (size_t k = 0; k < positional->len; k++)
				if (positional->items[k]->kind == VALUE_STR &&
				    dict_find(c->host->files.environments, positional->items[k]) !=
					NULL)
					grant_urls(c->host->grants, positional->items[i],
					    positional->items[k]->str.ptr, false, NULL);
		}
		grant_urls(c->host->grants, keywords, env, false, NULL);
		/* This one also takes its URLs as one text with commas. */
		if (strcmp(name, "cp.cache_files") == 0) {
			struct value *urls = positional->len > 0 ? positional->items[0] :
								   dict_get(keywords, "paths");

			grant_urls(
			    c->host->grants, list_split(c->arena, urls, ","), env, false, NULL);
		}
		if (strcmp(name, ANSIBLE_FUNCTION) == 0)
			ansible_module_grant(c->host->ansible, c->saltenv,
			    ansible_module_called(c->arena, positional, keywords), NULL);
	}
	signature_note_secrets(signature_of_function(name), positional, keywords);
	struct value *result = call_agent(c, c->arena, name, positional, keywords);
	/* Its complaint would become the value. That may hold a secret, so it is not shown. */
	if (result != NULL && c->caller == CALLER_PILLAR && c->retcode != 0 &&
	    str_among(name, "cmd.exec_code cmd.run cmd.run_stdout cmd.shell"))
		return err_null(c->err,
		    "the command of %s has failed, so its output is no value for the pillar; "
		    "ignore_retcode=True would take it",
		    name);
	/* Python may have had more to say of a name that is not native. */
	if (result == NULL && !is_native(name) &&
	    str_ends(str_of(c->err->text), "' is not available"))
		explain_missing(c, name);
	return result;
}

/* `f` is NULL for a function that the master does not have. */
static struct value *
dispatch(struct sls_call *c, const struct sls_function *f, const char *name,
    struct value *positional, struct value *keywords)
{
	if (f == NULL) {
		c->last = c->caller == CALLER_COMMAND;
		return sls_function_forward(c, name, positional, keywords);
	}
	if (f->access == ACCESS_COMMAND && c->caller != CALLER_COMMAND)
		return err_null(c->err, "%s can be called only from the command line", name);
	if (f->needs_roster && (c->host->steps.match == NULL || c->caller == CALLER_PILLAR))
		return err_null(c->err,
		    "%s is for orchestrations, which thinctl --orchestrate runs on the master",
		    name);
	if (f->access == ACCESS_MASTER && c->caller == CALLER_HOST)
		return err_null(c->err,
		    "%s reads the master's files, so it can be called from a template but not from "
		    "the host",
		    name);

	const void *args = args_bind(c->arena, &f->signature, positional, keywords, c->err);
	struct value *result = args != NULL ? f->run(c, args) : NULL;
	if (sls_check_settings(c->host, c->err) < 0)
		return NULL;
	result = sls_share(c->arena, c->caller, result);
	return result != NULL && value_check_walk(c->err) == 0 ? result : NULL;
}

/* Returns 1 if the tree's Python takes the place of a function of the master's, 0 if not, or -1. */
static int
is_overridden(struct sls_call *c, const char *name)
{
	/* The agent has asked its Python already. */
	if (c->caller == CALLER_HOST)
		return 0;
	if (sls_python_claim_function(c, name) == CLAIM_MODULE)
		return 1;
	return sls_python_provides(c, name, true);
}

struct value *
sls_function_call(
    struct sls_call *c, const char *name, struct value *positional, struct value *keywords)
{
	const struct sls_function *f = sls_function_find(name);
	int overridden = f != NULL ? is_overridden(c, name) : 0;

	if (overridden < 0)
		return NULL;
	f = overridden ? NULL : f;
	uint32_t generation = value_start_generation();
	struct value *result = dispatch(c, f, name, positional, keywords);

	/* Neither a report for the command line nor a file of the tree is made of a secret. */
	if ((c->caller == CALLER_COMMAND && !derived_secrets_come_from(name)) ||
	    (f != NULL && f->access == ACCESS_MASTER))
		return result;
	return derived_secrets_note(generation, result,
	    (struct call_inputs){ .positional = positional, .keywords = keywords });
}

struct value *
sls_share(struct arena *ar, enum sls_caller caller, struct value *v)
{
	return v != NULL && caller == CALLER_HOST ? value_copy(ar, v) : v;
}
