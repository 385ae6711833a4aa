/* test.*: states that change nothing and give a chosen result, for trying out requisites. */

#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/test/family.h"
#include "thin/runner/content.h"
#include "thin/state.h"

struct test_args {
	const char *comment;
	struct value *changes;
	struct value *result;
	struct value *warnings;
	bool allow_test_mode_failure;
	struct value *others;
};

#define OTHERS_ROW ARG(struct test_args, others, ARG_KEYWORDS, "any other arguments")

static const struct arg_spec plain_spec[] = {
	ARG(struct test_args, comment, ARG_TEXT, "the comment to give"),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec notification_spec[] = {
	ARG_NAMED("text", struct test_args, comment, ARG_TEXT, "what to show", .required = true),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec configurable_spec[] = {
	ARG(struct test_args, changes, ARG_ANY, "True, False or Random", .fallback = "True"),
	ARG(struct test_args, result, ARG_ANY, "True, False or Random", .fallback = "True"),
	ARG(struct test_args, comment, ARG_TEXT, "the comment to give", .fallback = "''"),
	ARG(struct test_args, warnings, ARG_LIST, "warnings to give"),
	ARG(struct test_args, allow_test_mode_failure, ARG_BOOL, "fail in a dry run too"),
	OTHERS_ROW,
	{ 0 },
};

static int
pretend(struct state *st, const char *comment, bool changes, bool succeeds)
{
	if (comment == NULL)
		comment = succeeds ? "Success!" : "Failure!";
	if (changes) {
		state_plan_old_new(st, "testing", value_text(st->arena, "Unchanged"),
		    value_text(st->arena, "Something pretended to change"));
		if (!state_may_change(
			st, "pretend to change something, and %s", succeeds ? "succeed" : "fail"))
			return 0;
	}
	state_done(st, "%s", comment);
	st->result = succeeds ? STATE_SUCCEEDED : STATE_FAILED;
	return 0;
}

static int
succeed_without_changes(struct state *st, const void *args)
{
	return pretend(st, ((const struct test_args *)args)->comment, false, true);
}

static int
succeed_with_changes(struct state *st, const void *args)
{
	return pretend(st, ((const struct test_args *)args)->comment, true, true);
}

static int
fail_without_changes(struct state *st, const void *args)
{
	return pretend(st, ((const struct test_args *)args)->comment, false, false);
}

static int
fail_with_changes(struct state *st, const void *args)
{
	return pretend(st, ((const struct test_args *)args)->comment, true, false);
}

static int
choose(struct state *st, const char *argument, const struct value *choice)
{
	if (value_is_text(choice, "Random"))
		return (int)random_below(2);
	return choice->kind == VALUE_BOOL ?
	    choice->boolean :
	    err_set(st->err, "%s must be True, False or Random", argument);
}

static int
configurable(struct state *st, const void *args)
{
	const struct test_args *a = args;
	int changes = choose(st, "changes", a->changes);
	int succeeds = changes < 0 ? -1 : choose(st, "result", a->result);

	if (succeeds < 0)
		return -1;
	for (size_t i = 0; i < a->warnings->len; i++)
		state_warn(st, "%s", value_show_text(st->arena, a->warnings->items[i]));
	pretend(st, a->comment, changes, succeeds || (st->test && !a->allow_test_mode_failure));
	if (!succeeds && a->allow_test_mode_failure)
		st->result = STATE_FAILED;
	return 0;
}

static int
report_watch(struct state *st, UNUSED const void *args)
{
	dict_set_bool(st->changes, "Requisites with changes", true);
	return state_ok(st, "Watch statement fired.");
}

struct check_pillar_args {
	struct value *keys[6];
	bool verbose;
};

static const struct {
	const char *description;
	enum value_kind kind;
} pillar_kinds[] = { { NULL, VALUE_NONE }, { "a boolean", VALUE_BOOL }, { "an integer", VALUE_INT },
	{ "text", VALUE_STR }, { "a list", VALUE_LIST }, { "a dict", VALUE_DICT } };

static const struct arg_spec check_pillar_spec[] = {
	ARG_NAMED("present", struct check_pillar_args, keys[0], ARG_LIST, "keys that must exist",
	    .roles = ROLE_PILLAR_KEY),
	ARG_NAMED("boolean", struct check_pillar_args, keys[1], ARG_LIST, "keys of booleans",
	    .roles = ROLE_PILLAR_KEY),
	ARG_NAMED("integer", struct check_pillar_args, keys[2], ARG_LIST, "keys of integers",
	    .roles = ROLE_PILLAR_KEY),
	ARG_NAMED("string", struct check_pillar_args, keys[3], ARG_LIST, "keys of text",
	    .roles = ROLE_PILLAR_KEY),
	ARG_NAMED("listing", struct check_pillar_args, keys[4], ARG_LIST, "keys of lists",
	    .roles = ROLE_PILLAR_KEY),
	ARG_NAMED("dictionary", struct check_pillar_args, keys[5], ARG_LIST, "keys of dicts",
	    .roles = ROLE_PILLAR_KEY),
	ARG(struct check_pillar_args, verbose, ARG_BOOL, "also list the keys that are fine"),
	{ 0 },
};

static int
check_pillar(struct state *st, const void *args)
{
	const struct check_pillar_args *a = args;

	for (size_t i = 0; i < COUNT_OF(pillar_kinds); i++) {
		for (size_t k = 0; k < a->keys[i]->len; k++) {
			const char *key = value_show_text(st->arena, a->keys[i]->items[k]);
			const struct value *v = content_pillar(st, key, ":");

			if (v != NULL && pillar_kinds[i].description != NULL &&
			    v->kind != pillar_kinds[i].kind)
				v = err_null(st->err, "the pillar key '%s' is not %s", key,
				    pillar_kinds[i].description);
			if (v == NULL) {
				state_ok(st, "%s", st->err->text);
				st->result = STATE_FAILED;
			} else if (a->verbose) {
				state_ok(st, "the pillar key '%s' is fine", key);
			}
		}
	}
	return 0;
}

const struct state_def test_states[] = {
	DEFINE("test.check_pillar", "Check that pillar keys exist and have their types.",
	    check_pillar_spec, struct check_pillar_args, check_pillar, .watch = report_watch),
	DEFINE("test.configurable_test_state", "Give any result.", configurable_spec,
	    struct test_args, configurable, .watch = report_watch),
	DEFINE("test.fail_with_changes", "Fail, with changes.", plain_spec, struct test_args,
	    fail_with_changes, .watch = report_watch),
	DEFINE("test.fail_without_changes", "Fail.", plain_spec, struct test_args,
	    fail_without_changes, .watch = report_watch),
	DEFINE("stateconf.set", "Do nothing. The pydsl renderer ends each file with it.",
	    plain_spec, struct test_args, succeed_without_changes),
	DEFINE("test.nop", "Do nothing.", plain_spec, struct test_args, succeed_without_changes,
	    .watch = report_watch),
	DEFINE("test.show_notification", "Show a text.", notification_spec, struct test_args,
	    succeed_without_changes, .watch = report_watch),
	DEFINE("test.succeed_with_changes", "Succeed, with changes.", plain_spec, struct test_args,
	    succeed_with_changes, .watch = report_watch),
	DEFINE("test.succeed_without_changes", "Succeed.", plain_spec, struct test_args,
	    succeed_without_changes, .watch = report_watch),
	{ .run = NULL },
};
