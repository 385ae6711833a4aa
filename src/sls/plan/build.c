#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible_module.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/host/settings.h"
#include "sls/plan/build.h"
#include "sls/plan/calls.h"
#include "sls/plan/content.h"
#include "sls/plan/inputs.h"
#include "sls/plan/python.h"
#include "sls/plan/typos.h"
#include "sls/signatures/signatures.h"

static void
grant_sources(struct sls_host *h, const struct signature *signature, const struct value *low,
    struct value *files)
{
	const char *env = low_env(h->notes, low);
	bool merges = roles_value(signature, low, ROLE_MERGES_SOURCES) != NULL;

	for (size_t i = 0; i < low->len; i++) {
		const struct arg_spec *row = args_find(args_rows(signature), low->keys[i]->str.ptr);
		unsigned roles = row != NULL ? row->roles : 0;

		if ((roles & ROLE_TEMPLATE_DATA) == 0)
			grant_urls(h->grants, low->items[i], env,
			    (roles & ROLE_SOURCE) != 0 && !merges, files);
	}
}

static void
apply_settings(const struct sls_host *h, const struct signature *signature, struct value *low)
{
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++)
		if (row->setting != NULL && !value_truthy(roles_given(row, low)) &&
		    value_truthy(sls_setting(h, row->setting)))
			dict_set(low, row->name, sls_setting(h, row->setting));
}

static void
grant_settings(struct sls_host *h, struct arena *ar, const struct signature *signature,
    struct named_calls calls)
{
	sls_settings_grant_declared(h, signature);
	for (size_t i = 0; i < calls.len; i++) {
		const struct named_call *call = &calls.items[i];

		if (call->function != NULL)
			sls_settings_grant_call(h, ar,
			    (struct low_call){ call->function, call->positional, call->given });
	}
}

static void
note_secrets(const struct signature *signature, const struct value *low, struct named_calls calls)
{
	signature_note_secrets(signature, NULL, low);
	for (size_t i = 0; i < calls.len; i++)
		signature_note_secrets(calls.items[i].signature, NULL, calls.items[i].given);
}

/* Returns why the Ansible module cannot be run, or NULL. */
static const char *
add_ansible_module(struct sls_host *h, const struct value *low, struct value *files)
{
	struct value *no_log = dict_get(low, "no_log");

	/* The agent masks the Ansible module's output, but not the state's name. */
	if (!value_is(no_log, VALUE_BOOL) &&
	    list_has_text(list_split(h->notes, no_log, ","), "name"))
		secret_note(value_show(h->notes, dict_get(low, "name")));
	return dict_text(
	    ansible_module_grant(h->ansible, low_env(h->notes, low), dict_text(low, "fun"), files),
	    "error");
}

static struct value *
entry_of(
    struct sls_host *h, const struct low *state, const struct value *refusal, struct value *files)
{
	struct arena *scratch = arena_new();
	const struct signature *signature = signature_of_low(scratch, state->data);
	struct value *low = requisites_left_out(h->notes, state->data);
	struct value *warnings = typos_in_arguments(scratch, low);
	struct value *entry = dict_new(h->notes);
	const char *error = ansible_module_is_state(low) ? add_ansible_module(h, low, files) : NULL;
	struct err e;

	grant_sources(h, signature, low, files);
	ansible_module_grant_mentioned(h->ansible, low);
	apply_settings(h, signature, low);
	struct named_calls calls = calls_of_state(scratch, low);

	grant_settings(h, scratch, signature, calls);
	note_secrets(signature, low, calls);
	dict_set(entry, "low", low);
	if (value_given(refusal))
		error = refusal->str.ptr;
	else if (plan_python_add(h, entry, files))
		container_clear(warnings);
	else if (typos_check_state(scratch, low, &e) < 0)
		error = e.text;

	dict_set_text(
	    entry, "where", location_of_key(h->notes, state->declared_at, "the command line"));
	if (error != NULL)
		dict_set_text(entry, "error", error);
	if (warnings->len > 0)
		dict_set(entry, "warnings", value_copy(h->notes, warnings));
	arena_free(scratch);
	return entry;
}

struct value *
plan_build(
    struct sls_host *h, const struct lows *lows, const struct value *refusals, struct value *inputs)
{
	struct value *plan = dict_new(h->notes);
	struct value *entries = dict_ensure(plan, "states", VALUE_LIST);
	struct value *files = dict_ensure(plan, "files", VALUE_DICT);
	struct value *versions = dict_new(h->notes);
	bool changed_shared = false;

	/* A file that changes from here on is noticed by its version, like one that changes later.
	 */
	if (sls_flag(h, "shortcuts"))
		roots_remember(&h->files);
	for (size_t i = 0; i < lows->len; i++) {
		inputs_start(h);
		struct value *entry = entry_of(h, &lows->items[i], refusals->items[i], files);
		struct value *prepared = changed_shared ?
		    NULL :
		    content_prepare(h, lows->items[i].data, &changed_shared);

		if (prepared != NULL)
			dict_set(entry, "prepared", prepared);
		list_add(inputs, inputs_finish(h, versions));
		if (inputs->items[i]->len > 0)
			dict_set_bool(entry, "has_inputs", true);
		list_add(entries, entry);
	}
	roots_forget(&h->files);
	/* If one template changes what others see, their order matters, so none is rendered ahead.
	 */
	for (size_t i = 0; i < lows->len && changed_shared; i++)
		dict_take(entries->items[i], "prepared");
	requisites_resolve(h->notes, lows, entries);
	dict_set_bool(plan, "failhard", sls_flag(h, "failhard"));
	if (value_truthy(sls_setting(h, "state_aggregate")))
		dict_set(plan, "aggregate", sls_setting(h, "state_aggregate"));
	return plan;
}
