/*
 * The plan describes each source as it was before the first state ran. Where the host can see the
 * master's files, as with --local, a state can change the source of a later one. So once a state
 * has changed anything, the agent itself looks at the files that the master read for each state.
 * Over a network they come with the plan, and otherwise the agent asks for them.
 */

#include "base/err.h"
#include "base/file_version.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

/* A list with a dict for each state, or None if the master is on another machine. */
static struct value *
ask_for_inputs(struct task *t)
{
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "kernel", file_version_kernel(t->arena));
	return master_ask(t, "inputs", question);
}

int
inputs_check(struct state *st, struct step *step)
{
	struct plan *plan = st->plan;
	const struct agent *agent = st->task->agent;

	if (!agent->has_changed_host || !value_truthy(dict_get(step->entry, "has_inputs")))
		return 0;
	if (plan->inputs == NULL) {
		struct value *answer = ask_for_inputs(st->task);

		if (answer == NULL)
			return -1;
		plan->inputs = value_copy(plan->task->arena, answer);
	}
	if (plan->inputs->len != plan->len) {
		step->has_unchecked_inputs = !agent->is_detached;
		return 0;
	}
	const struct value *inputs = plan->inputs->items[st->number];

	for (size_t i = 0; i < inputs->len; i++) {
		const char *path = inputs->keys[i]->str.ptr;
		const char *version = file_version(st->arena, path);

		if (value_is_text(inputs->items[i], version))
			continue;
		/* A job has its own copy of every file, so the tree may be taken away meanwhile. */
		if (agent->is_detached && *version != '\0')
			return err_set(st->err,
			    "%s has changed since the job was detached; run this without --async",
			    path);
		step->is_outdated |= !agent->is_detached;
	}
	return 0;
}

int
inputs_take_along(struct task *t, struct value *plan)
{
	struct value *all = ask_for_inputs(t);

	if (all == NULL)
		return -1;
	/* In a container on the master's machine, the same path may be another file altogether. */
	for (size_t i = 0; i < all->len; i++) {
		struct value *inputs = all->items[i];

		for (size_t k = inputs->len; k-- > 0;)
			if (!value_is_text(
				inputs->items[k], file_version(t->arena, inputs->keys[k]->str.ptr)))
				container_remove_at(inputs, k);
	}
	dict_set(plan, "inputs", all);
	return 0;
}
