#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/neighbours.h"
#include "thin/runner/plan.h"
#include "thin/runner/python_state.h"
#include "thin/state.h"

/* With one of these, something happens between two states, or a state must be kept to itself. */
#define SOLITARY_ARGUMENTS \
	"onlyif unless creates check_cmd retry parallel reload_grains reload_pillar no_log"
/* These have no bearing on what a state's function does. */
#define INCIDENTAL_ARGUMENTS "__id__ __sls__ aggregate failhard reload_modules fire_event"

struct search {
	struct state *st;
	const struct step *first;
	const char *varying;
	struct value *joined; /* with `aggregate`, the set of the numbers found; or else NULL */
	bool expects_reboot;
};

/* NULL in a dry run, and for a state that Python calls or that only listens. */
static struct step *
own_step(const struct state *st)
{
	if (st->plan == NULL || st->test || python_state_has_called(st))
		return NULL;
	struct step *step = &st->plan->steps[st->number];

	return step->progress == STEP_ACTIVE ? step : NULL;
}

static bool
is_sociable(const struct step *step)
{
	const struct value *low = step->low;
	const struct value *aggregate = dict_get(low, "aggregate");

	for (size_t i = 0; i < low->len; i++)
		if (str_among(low->keys[i]->str.ptr, SOLITARY_ARGUMENTS))
			return false;
	return (aggregate == NULL || value_truthy(aggregate)) && step->note == NULL &&
	    step->def != &python_state && dict_get(step->entry, "error") == NULL &&
	    dict_get(step->entry, "missing") == NULL && dict_get(step->entry, "settled") == NULL &&
	    !slot_is_within(low);
}

/* As in Salt, the state's own argument comes before the setting, and either may list modules. */
static bool
aggregates(const struct plan *plan, const struct step *step)
{
	const struct value *own = dict_get(step->low, "aggregate");
	const struct value *asked = own != NULL ? own : plan->aggregate;

	return value_is_sequence(asked) ? list_has_text(asked, dict_text(step->low, "state")) :
					  value_truthy(asked);
}

static bool
is_within(const struct search *s, const struct value *low, const struct value *other)
{
	for (size_t i = 0; i < low->len; i++) {
		const char *key = low->keys[i]->str.ptr;
		const struct value *counterpart = dict_get(other, key);

		if (!str_among(key, INCIDENTAL_ARGUMENTS) && !str_among(key, s->varying) &&
		    (counterpart == NULL || !value_equal(counterpart, low->items[i])))
			return false;
	}
	return true;
}

static bool
join(const struct search *s, const struct step *step, struct neighbour *found)
{
	struct state *st = s->st;
	const struct signature *signature = &s->first->def->signature;
	struct err ignored;

	if (step->def != s->first->def || !is_sociable(step) ||
	    !is_within(s, step->low, s->first->low) || !is_within(s, s->first->low, step->low) ||
	    (step != s->first && !order_is_sure_to_run(st->plan, step, s->joined)))
		return false;
	found->number = (size_t)(step - st->plan->steps);
	found->args = args_bind(
	    st->arena, signature, NULL, low_keywords(st->arena, signature, step->low), &ignored);
	if (found->args != NULL && s->joined != NULL)
		set_add(s->joined, value_int(st->arena, (int64_t)found->number));
	return found->args != NULL;
}

static bool
may_yet_reboot(const struct step *step)
{
	return step->progress != STEP_DONE && dict_get(step->entry, "reboots") != NULL;
}

/* Notes do not outlast a reboot, which a step that waits for its requisites may bring forward. */
static bool
is_barrier(const struct search *s, const struct step *step, const char *barriers)
{
	return may_yet_reboot(step) ||
	    (s->expects_reboot && !order_is_sure_to_run(s->st->plan, step, s->joined)) ||
	    (step->def != s->first->def && str_among(dict_text(step->low, "state"), barriers));
}

/*
 * The step at a position in the series that the runner is going through: the plan, or what another
 * step requires. NULL past its end.
 */
static const struct step *
step_in(const struct plan *plan, const struct value *required, size_t position)
{
	if (position >= (required != NULL ? required->len : plan->len))
		return NULL;
	return &plan->steps[required != NULL ? (size_t)required->items[position]->integer :
					       position];
}

size_t
neighbours_find(struct state *st, const char *varying, const char *barriers,
    struct neighbour found[NEIGHBOURS_MAX])
{
	const struct plan *plan = st->plan;
	struct search s = { st, own_step(st), varying, NULL, false };
	const struct value *required = NULL;
	const struct step *step;
	size_t count = 1;

	if (s.first == NULL || plan->parallel_count > 0 || neighbours_only_report(st))
		return 0;
	if (aggregates(plan, s.first))
		s.joined = container_new(st->arena, VALUE_SET);
	for (size_t i = 0; s.joined != NULL && i < plan->len; i++)
		s.expects_reboot |= may_yet_reboot(&plan->steps[i]);
	if ((s.joined == NULL && !st->task->agent->options.shortcuts) || !join(&s, s.first, found))
		return 0;
	if (s.first->needed_by != NULL && (s.joined == NULL || plan->only != NULL))
		required = order_requisites(s.first->needed_by, "require");
	if (required != NULL &&
	    list_find(required, value_int(st->arena, (int64_t)st->number)) == CONTAINER_NOT_FOUND)
		return count;

	for (size_t i = 0; count < NEIGHBOURS_MAX && (step = step_in(plan, required, i)) != NULL;
	     i++) {
		if (step == s.first || step->progress == STEP_DONE ||
		    (required == NULL && plan->only != NULL && strcmp(plan->only, step->id) != 0))
			continue;
		if (s.joined == NULL &&
		    plan_fails_hard(plan, &plan->steps[found[count - 1].number]))
			break;
		if (step->progress == STEP_WAITING && join(&s, step, &found[count]))
			count++;
		else if (s.joined == NULL || is_barrier(&s, step, barriers))
			break;
	}
	return count;
}

void
neighbours_announce(struct state *st, const struct neighbour *neighbour)
{
	struct step *step = &st->plan->steps[neighbour->number];

	step->is_announced = plan_begin(st->plan, step);
}

void
neighbours_leave_note(struct state *st, const struct neighbour *neighbour, struct value *note)
{
	struct step *step = &st->plan->steps[neighbour->number];

	step->note = value_copy(st->plan->task->arena, note);
	step->must_report = value_truthy(dict_get(note, "changes"));
}

struct value *
neighbours_take_note(struct state *st)
{
	struct step *step = own_step(st);
	struct value *note = step != NULL ? step->note : NULL;

	if (note != NULL)
		step->note = NULL;
	return note;
}

bool
neighbours_only_report(const struct state *st)
{
	return st->plan->stopped || st->task->agent->shared->stopping;
}
