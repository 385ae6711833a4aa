#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/requisites.h"
#include "sls/host/function.h"
#include "sls/plan/calls.h"
#include "sls/plan/typos.h"
#include "sls/signatures/signatures.h"

/* The requisites that people write, as candidates for a misspelt name. */
#define COMMON_REQUISITES \
	"require require_in watch watch_in onchanges onchanges_in onfail onfail_in prereq listen " \
	"listen_in names order"

/* Arguments that any state accepts, and why thinctl does nothing with them. */
static const char *const idle_global_arguments[][2] = {
	{ "fire_event", "there is no event bus" },
	{ "runas_password", "it is for Windows" },
};

int
typos_check_state(struct arena *ar, const struct value *low, struct err *e)
{
	const char *function = low_function(ar, low);
	struct spelling spelling = spell_start(function);

	if (signature_of_state(function) != NULL)
		return 0;
	if (value_is_text(dict_get(low, "fun"), "__call__"))
		return err_set(e, "'%s' names no function", dict_text(low, "state"));
	signatures_consider_states(&spelling);
	err_format(e, "there is no state function '%s'", function);
	spell_suggest(&spelling, e);
	return -1;
}

static int
check_functions(struct arena *ar, const struct value *low, struct err *e)
{
	struct named_calls calls = calls_of_state(ar, low);

	for (size_t i = 0; i < calls.len; i++) {
		const char *name = calls.items[i].function;

		if (name == NULL || calls.items[i].signature != NULL ||
		    sls_function_find(name) != NULL)
			continue;
		struct spelling spelling = spell_start(name);

		signatures_consider_functions(&spelling);
		err_format(e, "'%s' is not available", name);
		spell_suggest(&spelling, e);
		return -1;
	}
	return 0;
}

static struct value *
own_keywords(struct arena *ar, const struct signature *signature, const struct value *low)
{
	return low_keywords(ar, signature, requisites_left_out(ar, low));
}

int
typos_check_all(struct arena *ar, const struct value *low, struct err *e)
{
	const struct signature *signature = signature_of_low(ar, low);
	const struct value *keywords = own_keywords(ar, signature, low);
	struct low_settings settings;

	if (typos_check_state(ar, low, e) < 0 || check_functions(ar, low, e) < 0)
		return -1;
	/* A slot's value is known only when its state runs. */
	if (slot_is_within(low))
		return 0;
	return low_read_settings(ar, low, &settings, e) == 0 &&
		args_bind(ar, signature, NULL, keywords, e) != NULL ?
	    0 :
	    -1;
}

/* The argument that a name merely extends, as `batch_size` does `batch`; or NULL. */
static const char *
extended_argument(struct arena *ar, const struct signature *signature, const char *name)
{
	struct str stem;
	struct str rest;

	/* Any name may be meant for a template, or for a function that the state calls. */
	if (roles_row(signature, ROLE_USED_KEYWORDS | ROLE_TEMPLATE | ROLE_FUNCTION) != NULL ||
	    !str_cut(str_of(name), "_", &stem, &rest))
		return NULL;
	const struct arg_spec *row = args_find(args_rows(signature), str_dup(ar, stem));

	return row != NULL ? row->name : NULL;
}

/* For a name that no row has. Salt lets many functions take any argument, without an error. */
static const char *
typo_in(struct arena *ar, const struct signature *signature, const char *name)
{
	struct spelling spelling = spell_start(name);

	if (str_among(name, CONDITION_ARGUMENTS))
		return NULL;
	if (strcmp(name, "test") == 0)
		return "'test' has no effect on a single state; give it on the command line";
	args_consider_names(args_rows(signature), &spelling);
	spell_consider_words(ar, &spelling, RUNNER_ARGUMENTS " " COMMON_REQUISITES);
	if (spelling.best == NULL)
		spelling.best = extended_argument(ar, signature, name);
	if (spelling.best == NULL)
		return NULL;
	/* Where any keyword has a meaning, iptables' `match` and `name_` are no typos. */
	if (roles_row(signature, ROLE_USED_KEYWORDS) != NULL &&
	    (*name != *spelling.best || str_ends(str_of(name), "_")))
		return NULL;
	return str_printf(
	    ar, "'%s' is not an argument of this state; did you mean '%s'?", name, spelling.best);
}

/* Why an argument has no effect, or NULL if it has one. */
static const char *
why_unused(
    struct arena *ar, const struct signature *signature, const struct value *low, const char *name)
{
	const struct arg_spec *row = args_find(args_rows(signature), name);
	bool renders = roles_engine(ar, signature, low) != NULL;

	if (row != NULL && row->type == ARG_INERT)
		return strcmp(name, "name") != 0 ? row->help : NULL;
	if (row != NULL)
		return row->roles == ROLE_TEMPLATE_DATA && !renders &&
			roles_row(signature, ROLE_TEMPLATE) != NULL ?
		    "no template engine is named" :
		    NULL;
	if (renders || roles_row(signature, ROLE_USED_KEYWORDS | ROLE_FUNCTION) != NULL)
		return NULL;
	if (str_among(name, CONDITION_ARGUMENTS) &&
	    (value_given(dict_get(low, "onlyif")) || value_given(dict_get(low, "unless"))))
		return NULL;
	return str_printf(ar, "%s does not use it", signature->name);
}

static void
add_unused(struct arena *ar, struct value *warnings, const char *name, const char *reason)
{
	if (reason != NULL)
		list_add(warnings, value_printf(ar, "'%s' has no effect: %s", name, reason));
}

static struct value *
warnings_of(struct arena *ar, const struct value *low, bool unused_too)
{
	const struct signature *signature = signature_of_low(ar, low);
	const struct value *keywords = own_keywords(ar, signature, low);
	struct value *warnings = list_new(ar);

	for (size_t i = 0; i < keywords->len && !low_is_wildcard(signature); i++) {
		const char *name = value_show_text(ar, keywords->keys[i]);
		const char *typo = args_find(args_rows(signature), name) == NULL ?
		    typo_in(ar, signature, name) :
		    NULL;

		if (typo != NULL)
			list_add_text(warnings, typo);
		else if (unused_too && value_given(keywords->items[i]))
			add_unused(ar, warnings, name, why_unused(ar, signature, low, name));
	}
	return warnings;
}

struct value *
typos_in_arguments(struct arena *ar, const struct value *low)
{
	return warnings_of(ar, low, false);
}

struct value *
typos_and_unused_arguments(struct arena *ar, const struct value *low)
{
	struct value *warnings = warnings_of(ar, low, true);

	for (size_t i = 0; i < COUNT_OF(idle_global_arguments); i++)
		if (value_truthy(dict_get(low, idle_global_arguments[i][0])))
			add_unused(
			    ar, warnings, idle_global_arguments[i][0], idle_global_arguments[i][1]);
	if (value_truthy(dict_get(low, "aggregate")) &&
	    !str_among(low_function(ar, low), "pkg.installed pkg.latest"))
		add_unused(ar, warnings, "aggregate", "only installations of packages are merged");
	if (dict_get(low, "onfail_stop") != NULL && !value_truthy(dict_get(low, "onfail_stop")))
		add_unused(ar, warnings, "onfail_stop", "a state that fails always fails the run");
	return warnings;
}
