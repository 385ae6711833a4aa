#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/value.h"
#include "python/claims.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/undoable.h"

/* Stops at `name`, or else adds every name to `names`. */
static const struct function_def *
scan(const char *name, struct value *names)
{
	for (const struct family *const *family = agent_families; *family != NULL; family++) {
		for (const struct function_def *const *table = (*family)->functions;
		     table != NULL && *table != NULL; table++) {
			for (const struct function_def *f = *table; f->run != NULL; f++) {
				if (names != NULL)
					list_add_text(names, f->signature.name);
				else if (strcmp(f->signature.name, name) == 0)
					return f;
			}
		}
	}
	return NULL;
}

const struct function_def *
function_find(const char *name)
{
	return scan(name, NULL);
}

struct value *
function_names(struct arena *ar)
{
	struct value *names = list_new(ar);

	scan("", names);
	return names;
}

struct value *
function_native_parameters(struct task *t, const char *name)
{
	const struct function_def *f = function_find(name);
	struct value *question = dict_new(t->arena);
	struct task asking = *t;

	if (f != NULL)
		return args_names(t->arena, &f->signature);
	/* A job that names one of the master's functions is never detached. */
	if (t->agent->is_detached)
		return value_none();
	asking.may_ask_master = true;
	dict_set_text(question, "function", name);
	return master_ask(&asking, "parameters", question);
}

/*
 * The parameters of the Python function that `name` stands for, or None if it stands for none. One
 * whose file did not load is an error, unless native code can serve.
 */
static struct value *
python_parameters(struct task *t, const char *name)
{
	const struct value *description = python_description(t->agent);
	enum python_claim claim = python_claim(description, "modules", name);
	struct value *found = value_none();

	if (claim != CLAIM_NONE)
		found = python_provides(t, "modules", name, claim == CLAIM_MODULE);
	if (found == NULL || found->kind == VALUE_LIST || !python_may_have(description, "modules"))
		return found;
	if (claim != CLAIM_MODULE) {
		const struct value *native = function_native_parameters(t, name);

		if (native == NULL || value_given(native))
			return native != NULL ? value_none() : NULL;
		found = python_provides(t, "modules", name, true);
	}
	if (found == NULL && claim != CLAIM_NONE)
		return NULL;
	if (value_is(found, VALUE_STR) && found->str.len > 0)
		return err_null(t->err, "'%s' is not available: %s", name, found->str.ptr);
	if (claim == CLAIM_MODULE)
		return err_null(t->err,
		    "'%s' is not available: the tree's file for that module gives it another name",
		    name);
	return value_is(found, VALUE_LIST) ? found : value_none();
}

struct value *
function_parameters(struct task *t, const char *name)
{
	struct value *own = python_parameters(t, name);

	return own == NULL || value_given(own) ? own : function_native_parameters(t, name);
}

int
function_exists(struct task *t, const char *name)
{
	const struct value *parameters = function_parameters(t, name);

	return parameters != NULL ? value_given(parameters) : -1;
}

static struct value *
call_master(struct task *t, const char *name, struct value *positional, struct value *keywords)
{
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "function", name);
	dict_set(question, "args", positional != NULL ? positional : list_new(t->arena));
	dict_set(question, "kwargs", keywords != NULL ? keywords : dict_new(t->arena));
	const struct value *answer = master_ask(t, "function", question);
	t->retcode = (int)dict_int(answer, "retcode", 0);
	return dict_get(answer, "return");
}

struct value *
function_call(struct task *t, const char *name, struct value *positional, struct value *keywords)
{
	const struct function_def *f = function_find(name);

	/* With the gate open, the user has chosen the function, and it may be one that waits. */
	if (t->gate_open)
		gate_forget(t);
	if (f == NULL)
		return call_master(t, name, positional, keywords);
	/* A function that takes any keyword would swallow this one, and go ahead. */
	if (value_truthy(dict_get(keywords, "test")) && !str_starts(str_of(name), "test.") &&
	    args_find(args_rows(&f->signature), "test") == NULL)
		return err_null(t->err, "%s has no dry run, so it was not run", name);
	const void *args = args_bind(t->arena, &f->signature, positional, keywords, t->err);
	struct value *result = args != NULL ? f->run(t, args) : NULL;

	return accounts_check(t) < 0 ? NULL : result;
}

struct value *
function_call_native(
    struct task *t, const char *name, struct value *positional, struct value *keywords)
{
	const struct function_def *f = function_find(name);
	struct task own = *t;

	if (f == NULL && t->agent->is_detached)
		return err_null(t->err, "'%s' is not available", name);
	own.may_ask_master = true;
	if (f != NULL)
		master_permit(&own, &f->signature,
		    roles_by_name(t->arena, &f->signature, positional, keywords));
	struct value *result = function_call(&own, name, positional, keywords);

	t->retcode = own.retcode;
	return result;
}

struct value *
function_call_named(
    struct task *t, const char *name, struct value *positional, struct value *keywords)
{
	const struct value *parameters = python_parameters(t, name);

	if (!value_given(parameters))
		return parameters != NULL ? function_call_native(t, name, positional, keywords) :
					    NULL;
	struct value *call = dict_new(t->arena);

	dict_set_text(call, "name", name);
	dict_set(call, "args", list_of(t->arena, positional));
	dict_set(call, "kwargs", keywords != NULL ? keywords : dict_new(t->arena));
	if (t->gate_open)
		undoable_note_lasting(t);
	const struct value *answer = python_request(t, "modules.call", call);

	t->retcode = value_truthy(dict_get(answer, "failed"));
	return dict_get(answer, "return");
}
