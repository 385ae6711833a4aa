/* An Ansible module as a state, and as ansible.call. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/ansible/task.h"
#include "states/families.h"
#include "states/lib/diff.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

/* The members of a result that do not go into `changes` as they are. */
#define MAPPED \
	"changed failed skipped msg diff warnings deprecations exception module_stdout " \
	"module_stderr"

struct call_args {
	const char *module;
	struct value *words;
	bool test;
	struct ansible_options options;
};

static const struct arg_spec call_spec[] = {
	ARG(struct call_args, module, ARG_TEXT, "its short or full name", .required = true),
	ARG(struct call_args, words, ARG_REST,
	    "the free form of an Ansible module such as command"),
	ARG(struct call_args, test, ARG_BOOL, "check mode"),
	ARGS_FROM(struct call_args, options, ansible_options_spec),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARGS_FROM(struct call_args, options, ansible_options_spec),
	{ 0 },
};

static struct value *
ansible_call(struct task *t, const void *args)
{
	const struct call_args *a = args;

	if (a->words->len > 0)
		dict_set(a->options.arguments, "_raw_params",
		    value_str(t->arena, value_join(t->arena, a->words, " ")));
	struct value *result = ansible_run(&(struct ansible_task){ .task = t,
	    .name = a->module,
	    .options = &a->options,
	    .check_mode = a->test || t->agent->options.test });

	t->retcode = value_truthy(dict_get(result, "failed"));
	return result;
}

static struct str
side_text(struct arena *ar, const struct value *side)
{
	struct json_format format = { .indent = "    ", .sort_keys = true, .lenient = true };
	struct buf text = buf_new(ar);
	struct err ignored;

	if (!value_is_container(side))
		return value_given(side) ? value_show(ar, side) : STR("");
	json_write(&text, side, format, &ignored);
	buf_add_char(&text, '\n');
	return buf_str(&text);
}

static struct str
diff_text(struct arena *ar, struct value *given)
{
	const struct value *diffs = list_of(ar, given);
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < diffs->len; i++) {
		const struct value *diff = diffs->items[i];
		struct str before = side_text(ar, dict_get(diff, "before"));
		struct str after = side_text(ar, dict_get(diff, "after"));

		if (!str_equal(before, after))
			buf_add_text(&text, diff_unified(ar, before, after));
		buf_add(&text,
		    side_text(ar, diff->kind == VALUE_STR ? diff : dict_get(diff, "prepared")));
	}
	return buf_str(&text);
}

static void
plan_changes(struct state *st, const struct value *result)
{
	struct str diff = diff_text(st->arena, dict_get(result, "diff"));

	if (diff.len > 0)
		state_plan(st, "diff", value_str(st->arena, diff));
	for (size_t i = 0; i < result->len; i++)
		if (!str_among(result->keys[i]->str.ptr, MAPPED))
			state_plan(st, result->keys[i]->str.ptr, result->items[i]);
	if (st->planned->len == 0)
		state_plan(st, "changed", value_bool(true));
}

static void
add_warnings(struct state *st, const struct value *result)
{
	for (const char *const *key = WORDS("warnings", "deprecations"); *key != NULL; key++) {
		const struct value *warnings = list_of(st->arena, dict_get(result, *key));

		for (size_t i = 0; i < warnings->len; i++) {
			const struct value *text = dict_get(warnings->items[i], "msg");

			state_warn(st, "%s",
			    value_show_text(st->arena, text != NULL ? text : warnings->items[i]));
		}
	}
}

static void
explain_failure(struct state *st, const struct value *result)
{
	for (const char *const *key =
		 WORDS("rc", "stdout", "stderr", "module_stdout", "module_stderr", "exception");
	     *key != NULL; key++)
		if (value_truthy(dict_get(result, *key)) && dict_get(st->changes, *key) == NULL)
			state_ok(st, "%s: %.*s", *key,
			    STR_ARG(str_trim_right(value_show(st->arena, dict_get(result, *key)))));
	st->result = STATE_FAILED;
}

/*
 * An Ansible module inspects and changes in one go. So a real run opens the gate before it knows
 * whether anything will change, and a dry run uses check mode.
 */
static int
ansible_state(struct state *st, const void *args)
{
	const struct call_args *a = args;
	const char *name = dict_text(st->low, "fun");

	if (!st->test)
		state_may_change(st, "run %s", name);
	const struct value *result = ansible_run(&(struct ansible_task){
	    .task = st->task, .name = name, .options = &a->options, .check_mode = st->test });

	if (result == NULL)
		return -1;
	bool changed = value_truthy(dict_get(result, "changed"));
	bool failed = value_truthy(dict_get(result, "failed"));

	add_warnings(st, result);
	if (changed) {
		plan_changes(st, result);
		if (state_may_change(st, "have %s make changes", name))
			state_done(st, "%s made changes", name);
	}
	if (value_truthy(dict_get(result, "msg")))
		state_ok(st, "%s", value_show_text(st->arena, dict_get(result, "msg")));
	else if (!changed)
		state_ok(st, "%s %s", name, failed ? "failed" : "had nothing to change");
	if (failed)
		explain_failure(st, result);
	else if (st->test && value_truthy(dict_get(result, "skipped")))
		st->result = STATE_PENDING;
	return 0;
}

static const struct state_def states[] = {
	DEFINE("ansible.*",
	    "Run the Ansible module of that name, which gets `name` only if the state gives it.",
	    state_spec, struct call_args, ansible_state),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("ansible.call", "Run an Ansible module, and return what it prints.", call_spec,
	    struct call_args, ansible_call),
	{ .run = NULL },
};

const struct family family_ansible = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
