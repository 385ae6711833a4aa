#include "base/arena.h"
#include "base/str.h"
#include "cli/output/by_host.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/result.h"
#include "wire/step_result.h"

struct sorter {
	struct arena *arena;
	struct value *hosts;
	const char *master;
	int64_t first_number; /* of the present step's states, which is the same on every host */
	int64_t next_number;
};

static void
add_state(struct sorter *s, const char *host, const char *prefix, struct state_result state,
    size_t position)
{
	struct arena *ar = s->arena;
	struct value *run = dict_ensure(s->hosts, host, VALUE_DICT);
	int64_t number = s->first_number + (int64_t)position;
	struct str module;
	struct str rest;

	str_cut(str_of(state.key), "_|-", &module, &rest);
	state.id = value_printf(ar, "%s%s", prefix, value_show_text(ar, state.id));
	state.number = value_int(ar, number);
	state.hosts = NULL;
	if (state.earlier != NULL)
		state.changes = dict_new(ar);
	s->next_number = MAX_OF(s->next_number, number + 1);
	dict_set(run, str_printf(ar, "%.*s_|-%s%.*s", STR_ARG(module), prefix, STR_ARG(rest)),
	    result_to_entry(ar, &state));
}

static const char *
prefix_within(
    struct arena *ar, const char *prefix, const struct state_result *step, const char *end)
{
	return str_printf(ar, "%s%s%s", prefix, value_show_text(ar, step->id), end);
}

/* What is said of a host that has returned no text. */
static const char *
comment_on(const struct value *outcome)
{
	if (value_is_text(outcome, "skipped"))
		return "Not started";
	if (value_is_text(outcome, "unreachable"))
		return "Unreachable, which the step allows";
	return step_outcome_is_success(outcome) ? "" : "Failed";
}

/* The step itself stands for a host that has not run states, or has changed nothing. */
static struct state_result
step_on_host(
    struct arena *ar, struct state_result step, const struct value *outcome, struct value *returned)
{
	bool succeeded = step_outcome_is_success(outcome);

	step.result = value_bool(succeeded);
	step.changes = dict_new(ar);
	step.comment = value_text(ar, comment_on(outcome));
	step.start_time = step.duration = step.warnings = NULL;
	if (!succeeded && value_is_sequence(returned))
		step.comment = value_str(ar, value_join(ar, returned, "\n"));
	else if (!succeeded && value_is(returned, VALUE_STR))
		step.comment = returned->str.len > 0 ? returned : step.comment;
	else if (returned != NULL)
		dict_set(step.changes, "return", returned);
	return step;
}

static void
add_host(struct sorter *s, const char *prefix, const struct state_result *step,
    const struct value *returns, size_t index)
{
	const char *host = value_show_text(s->arena, step->hosts->keys[index]);
	struct value *returned = dict_get(returns, host);

	if (!value_truthy(returned) || !output_is_state_run(returned)) {
		add_state(s, host, prefix,
		    step_on_host(s->arena, *step, step->hosts->items[index], returned), 0);
		return;
	}
	const struct state_result *states = output_states_in_order(s->arena, returned);

	for (size_t i = 0; i < returned->len; i++)
		add_state(s, host, prefix_within(s->arena, prefix, step, ": "), states[i], i);
}

static void
add_run(struct sorter *s, const char *prefix, const struct value *results)
{
	struct state_result *steps = output_states_in_order(s->arena, results);

	for (struct state_result *step = steps; step < steps + results->len; step++) {
		const struct value *nested =
		    step->earlier == NULL ? result_nested(step->changes) : NULL;
		const struct value *returns = step_new_returns(s->arena, step);
		bool has_hosts = value_is(step->hosts, VALUE_DICT) && step->hosts->len > 0;
		bool has_steps = nested != NULL && nested->len > 0 && output_is_state_run(nested);

		s->first_number = s->next_number;
		for (size_t i = 0; has_hosts && i < step->hosts->len; i++)
			add_host(s, prefix, step, returns, i);
		if (has_steps)
			add_run(s, prefix_within(s->arena, prefix, step, "/"), nested);
		if (has_hosts || has_steps)
			step->changes = dict_new(s->arena);
		s->first_number = s->next_number;
		if (result_has_failed(step) || value_truthy(step->warnings) ||
		    !(has_hosts || has_steps))
			add_state(s, s->master, prefix, *step, 0);
	}
}

struct value *
by_host(struct arena *ar, const char *master, const struct value *results)
{
	struct sorter s = { ar, dict_new_ordered(ar), master, .first_number = 0 };

	add_run(&s, "", results);
	return s.hosts;
}
