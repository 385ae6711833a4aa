/* grains.from_programs, with which the master runs the programs in a tree's _grains. */

#include <unistd.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "states/grains/family.h"
#include "states/lib/command.h"
#include "states/lib/script.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
#include "thin/state.h"

#define SECONDS_MAX 60

struct programs_args {
	struct value *urls;
};

static const struct arg_spec programs_spec[] = {
	ARG(struct programs_args, urls, ARG_REST, "the programs; a later one's grain wins"),
	{ 0 },
};

static struct value *
run_program(struct task *t, struct value *url)
{
	struct command command = {
		.options = { .umask = ARG_NO_MODE, .rstrip = true, .timeout = SECONDS_MAX }
	};
	struct state st = state_for_function(t);
	struct command_result result;
	struct source source;

	if (source_find(&st, url, &source) < 0 ||
	    script_run(t, &(struct script){ .source = &source }, command, &result) < 0)
		return NULL;
	if (result.timed_out)
		return err_null(t->err, "it took more than %d seconds", SECONDS_MAX);
	if (result.retcode != 0)
		return err_null(t->err, "it failed with %s%s%.2000s",
		    proc_describe(t->arena, result.retcode), result.err.len > 0 ? ": " : "",
		    str_dup(t->arena, result.err));
	struct value *grains = json_parse(t->arena, result.out, "its output", t->err);

	return grains == NULL || grains->kind == VALUE_DICT ?
	    grains :
	    err_null(t->err, "it must print a JSON object, not a %s", value_type_name(grains));
}

static struct value *
grains_from_programs(struct task *t, const void *args)
{
	const struct programs_args *a = args;
	struct value *all = dict_new(t->arena);

	for (size_t i = 0; i < a->urls->len; i++) {
		const struct value *grains = run_program(t, a->urls->items[i]);

		if (grains == NULL)
			return err_null_wrap(
			    t->err, "%s", value_show_text(t->arena, a->urls->items[i]));
		dict_extend(all, grains);
	}
	grains_add_custom(t, all);
	return all;
}

const struct function_def grains_program_functions[] = {
	DEFINE("grains.from_programs", "Run programs that print grains as JSON, as for _grains.",
	    programs_spec, struct programs_args, grains_from_programs),
	{ .run = NULL },
};
