#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/accumulated.h"
#include "states/edit/family.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

struct accumulated_args {
	const char *name;
	const char *filename;
	struct value *text;
	struct value *others;
};

static const struct arg_spec accumulated_spec[] = {
	ARG(struct accumulated_args, name, ARG_TEXT, "the accumulator", .required = true),
	ARG(struct accumulated_args, filename, ARG_TEXT, "the file that it is for",
	    .required = true),
	ARG(struct accumulated_args, text, ARG_ANY, "a line or a list of lines", .required = true),
	ARG(struct accumulated_args, others, ARG_KEYWORDS, "ignored, as in Salt"),
	{ 0 },
};

static void
add_consumer(const struct plan *plan, const struct step *step, const char *kind)
{
	const struct value *numbers = order_requisites(step, kind);

	for (size_t i = 0; i < numbers->len; i++)
		list_add(
		    plan->consumers[numbers->items[i]->integer], dict_get(step->low, "__id__"));
}

/* The IDs of the file states that require or watch this one. */
static const struct value *
consumers_of(const struct state *st)
{
	struct plan *plan = st->plan;
	struct arena *ar = plan->task->arena;

	if (plan->consumers != NULL)
		return plan->consumers[st->number];
	plan->consumers = arena_array(ar, plan->len, sizeof(struct value *));
	for (size_t i = 0; i < plan->len; i++)
		plan->consumers[i] = list_new(ar);
	for (const struct step *step = plan->steps; step < plan->steps + plan->len; step++) {
		if (str_starts(str_of(step->function), "file.")) {
			add_consumer(plan, step, "require");
			add_consumer(plan, step, "watch");
		}
	}
	return plan->consumers[st->number];
}

static void
remember(struct state *st, const char *topic, const struct accumulated_args *a,
    const struct value *items)
{
	struct agent *agent = st->task->agent;
	struct value *by_name =
	    dict_ensure(dict_ensure(agent->memory, topic, VALUE_DICT), a->filename, VALUE_DICT);
	struct value *known = dict_ensure(by_name, a->name, VALUE_LIST);
	struct value *seen = dict_ensure(agent->memory, "accumulated", VALUE_DICT);

	for (size_t i = 0; i < items->len; i++) {
		const char *key = str_printf(st->arena, "%s\n%s\n%s\n%s", topic, a->filename,
		    a->name, value_repr(st->arena, items->items[i]));

		if (dict_get(seen, key) == NULL)
			list_add(known, value_copy(agent->arena, items->items[i]));
		dict_set_bool(seen, key, true);
	}
}

static int
file_accumulated(struct state *st, const void *args)
{
	const struct accumulated_args *a = args;
	const struct value *consumers = consumers_of(st);

	if (!value_given(a->text))
		return err_set(st->err, "the accumulator %s has no text", a->name);
	if (consumers->len == 0)
		return err_set(st->err,
		    "no file state uses the accumulator %s; name one in require_in or watch_in",
		    a->name);
	remember(st, "accumulators", a, list_of(st->arena, a->text));
	remember(st, "accumulator_consumers", a, consumers);
	return state_ok(st, "The accumulator %s for %s has the text", a->name, a->filename);
}

struct value *
accumulated_lines(struct state *st, const char *file)
{
	const struct value *memory = st->task->agent->memory;
	const struct value *accumulators = dict_get(dict_get(memory, "accumulators"), file);
	const struct value *consumers = dict_get(dict_get(memory, "accumulator_consumers"), file);
	struct value *own = list_new(st->arena);
	struct value *all = list_new(st->arena);

	for (size_t i = 0; accumulators != NULL && i < accumulators->len; i++) {
		list_extend(all, accumulators->items[i]);
		if (list_has_text(dict_find(consumers, accumulators->keys[i]), st->id))
			list_extend(own, accumulators->items[i]);
	}
	return own->len > 0 ? own : all;
}

const struct state_def edit_accumulated_states[] = {
	DEFINE("file.accumulated", "Lines for a later file.managed or file.blockreplace.",
	    accumulated_spec, struct accumulated_args, file_accumulated,
	    .signature.needs_master = true),
	{ .run = NULL },
};
