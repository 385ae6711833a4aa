/* test.*: functions for trying out a connection and the reading of arguments. */

#include "base/clock.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/test/family.h"
#include "thin/agent.h"
#include "thin/function.h"

struct echo_args {
	struct value *text;
};

static const struct arg_spec echo_spec[] = {
	ARG(struct echo_args, text, ARG_ANY, "what to return", .required = true),
	{ 0 },
};

struct any_args {
	struct value *args;
	struct value *kwargs;
};

static const struct arg_spec any_spec[] = {
	ARG(struct any_args, args, ARG_REST, "any arguments"),
	ARG(struct any_args, kwargs, ARG_KEYWORDS, "any keywords"),
	{ 0 },
};

static const struct arg_spec exception_spec[] = {
	ARG_NAMED(
	    "message", struct echo_args, text, ARG_ANY, "the error", .fallback = "Test Exception"),
	{ 0 },
};

struct number_args {
	double number;
};

static const struct arg_spec sleep_spec[] = {
	ARG_NAMED("length", struct number_args, number, ARG_NUMBER, "seconds", .required = true),
	{ 0 },
};

static const struct arg_spec retcode_spec[] = {
	ARG_NAMED(
	    "code", struct number_args, number, ARG_NUMBER, "0 for success", .fallback = "42"),
	{ 0 },
};

static struct value *
test_true(UNUSED struct task *t, UNUSED const void *args)
{
	return value_bool(true);
}

static struct value *
test_false(UNUSED struct task *t, UNUSED const void *args)
{
	return value_bool(false);
}

static struct value *
test_echo(UNUSED struct task *t, const void *args)
{
	return ((const struct echo_args *)args)->text;
}

static struct value *
test_exception(struct task *t, const void *args)
{
	return err_null(
	    t->err, "%s", value_show_text(t->arena, ((const struct echo_args *)args)->text));
}

static struct value *
test_arg(struct task *t, const void *args)
{
	const struct any_args *a = args;
	struct value *both = dict_new(t->arena);

	dict_set(both, "args", a->args);
	dict_set(both, "kwargs", a->kwargs);
	return both;
}

static struct value *
test_sleep(UNUSED struct task *t, const void *args)
{
	clock_sleep(((const struct number_args *)args)->number);
	return value_bool(true);
}

static struct value *
test_retcode(struct task *t, const void *args)
{
	t->retcode = ((const struct number_args *)args)->number != 0;
	return value_bool(true);
}

static struct value *
test_version(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, dict_text(t->agent->grains, "saltversion"));
}

const struct function_def test_functions[] = {
	DEFINE("test.arg", "Return the arguments as they were read.", any_spec, struct any_args,
	    test_arg),
	DEFINE("test.arg_clean", "The same as test.arg.", any_spec, struct any_args, test_arg),
	DEFINE("test.echo", "Return the argument.", echo_spec, struct echo_args, test_echo),
	DEFINE("test.exception", "Fail with a message.", exception_spec, struct echo_args,
	    test_exception),
	DEFINE_WITHOUT_ARGS("test.false", "Return False.", test_false),
	DEFINE_WITHOUT_ARGS("test.ping", "Return True, to show that the host answers.", test_true),
	DEFINE("test.retcode", "Return True, and fail.", retcode_spec, struct number_args,
	    test_retcode),
	DEFINE("test.sleep", "Wait.", sleep_spec, struct number_args, test_sleep),
	DEFINE_WITHOUT_ARGS("test.true", "Return True.", test_true),
	DEFINE_WITHOUT_ARGS(
	    "test.version", "The version of Salt that thinctl follows.", test_version),
	{ .run = NULL },
};
