#include "base/err.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/derivation.h"
#include "thin/function.h"
#include "thin/master.h"
#include "wire/channel.h"

static void
report(struct task *t, struct value *made, struct value *positional, struct value *keywords)
{
	if (!value_is_string(made) && !value_is_container(made))
		return;
	if (t->agent->is_detached) {
		derived_secrets_note(0, made,
		    (struct call_inputs){ .positional = positional, .keywords = keywords });
		return;
	}
	struct value *notice = dict_new(t->arena);
	struct err ignored;

	dict_set(notice, "made", made);
	dict_set(notice, "args", positional);
	dict_set(notice, "kwargs", keywords);
	/* A lost connection shows when the state's result is sent. */
	master_tell(t->agent, MESSAGE_STATE, notice, &ignored);
}

void
derivation_report(struct task *t, struct value *made, struct value *input)
{
	struct value *positional = list_new(t->arena);

	list_add(positional, input);
	report(t, made, positional, dict_new(t->arena));
}

struct value *
derivation_of_call(struct task *t, const char *name, struct value *result, struct value *positional,
    struct value *keywords)
{
	struct value *made = result;

	if (result == NULL || !derived_secrets_come_from(name))
		return result;
	/* A command's complaint must stay readable. A secret that it quotes is masked anyway. */
	if (dict_get(result, "stderr") != NULL) {
		made = container_clone(t->arena, result);
		dict_take(made, "stderr");
	}
	report(t, made, positional, keywords);
	return result;
}

struct value *
derivation_call(struct task *t, const char *name, struct value *positional, struct value *keywords)
{
	return derivation_of_call(
	    t, name, function_call_named(t, name, positional, keywords), positional, keywords);
}
