#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/conductor.h"
#include "fleet/orchestrate/previews.h"
#include "fleet/orchestrate/step.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/pool.h"
#include "fleet/roster/roster.h"
#include "fleet/session/worker.h"
#include "sls/functions/state.h"
#include "sls/host/steps.h"

struct conductor {
	struct step_audience audience;
	struct conducting hooks;
	struct previews previews;
	struct step *steps; /* those that are not collected yet, oldest first */
	int64_t started;
	size_t running; /* the workers of the roster's hosts */
	size_t nested; /* the orchestrations that steps have ordered, and that have not ended */
};

static struct slot *
slot_of(struct pool *pool, pid_t worker)
{
	for (struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++)
		if (slot->pid == worker)
			return slot;
	return NULL;
}

static int
admit(struct conductor *c, struct step *step, const struct turn *outer, struct err *e)
{
	step->depth = outer != NULL ? outer->step->depth + 1 : 0;
	if (step->job.orchestrates && step->depth >= STEPS_NESTING_MAX)
		return err_set(e, "orchestrations are nested more than %d deep", STEPS_NESTING_MAX);
	if (step->job.orchestrates && c->nested >= POOL_NESTED_MAX)
		return err_set(
		    e, "more than %d nested orchestrations would run at once", POOL_NESTED_MAX);
	if (outer != NULL) {
		step->label.name =
		    str_printf(step->arena, "%s/%s", outer->step->label.name, step->label.name);
		step->label.is_hidden |= outer->step->label.is_hidden;
	}
	c->nested += step->job.orchestrates;
	return 0;
}

static void
start_step(struct conductor *c, struct pool *pool, struct slot *slot, struct value *question)
{
	struct err e;
	struct step *step = step_new(&pool->job, slot->work.host->id, question, &e);
	struct step **last = &c->steps;

	if (step == NULL || admit(c, step, slot->work.turn, &e) < 0) {
		arena_free(step != NULL ? step->arena : NULL);
		pool_reply(slot, NULL, e.text);
		return;
	}
	step->asker = slot->pid;
	step->label.number = ++c->started;
	previews_prepare(&c->previews, step, &pool->job.review);
	while (*last != NULL)
		last = &(*last)->next;
	*last = step;
	pool_reply(slot, value_int(slot->arena, step->label.number), NULL);
}

static void
check_step(struct pool *pool, struct slot *slot, struct value *question)
{
	struct err e;
	struct step *step = step_new(&pool->job, slot->work.host->id, question, &e);

	pool_reply(slot, step != NULL ? value_int(slot->arena, 0) : NULL, e.text);
	if (step != NULL)
		arena_free(step->arena);
}

static void
collect_step(struct conductor *c, struct slot *slot, const struct value *question)
{
	struct step *step = c->steps;

	while (step != NULL &&
	    (step->asker != slot->pid || step->label.number != dict_int(question, "number", 0)))
		step = step->next;
	if (step == NULL) {
		pool_reply(slot, NULL, "there is no such step");
		return;
	}
	step->is_awaited = true;
	step->has_patience = value_truthy(dict_get(question, "waits"));
	step->heard = (enum stop)dict_int(question, "stop", STOP_NONE);
}

static void
take_question(void *context, struct pool *pool, struct slot *slot, struct value *question)
{
	if (dict_int(question, "kind", 0) == QUESTION_CHECK_STEP)
		check_step(pool, slot, question);
	else if (dict_int(question, "kind", 0) == QUESTION_START_STEP)
		start_step(context, pool, slot, question);
	else
		collect_step(context, slot, question);
}

/* A nested orchestration is no host. Its steps show what it does. */
static bool
is_on_master(const struct turn *turn)
{
	return turn->step->job.orchestrates;
}

static void
end_turn(struct conductor *c, struct turn *turn, struct job_result result)
{
	struct step_label label = turn->step->label;
	bool is_last = step_finish_turn(turn, previews_take(&c->previews, turn, result));

	label.is_aside |= !is_last;
	if (!is_on_master(turn))
		c->audience.finished(
		    c->audience.context, &label, turn->id, is_last ? turn->result : result);
}

static void
take_result(void *context, struct turn *turn, struct job_result result)
{
	struct conductor *c = context;

	c->running -= !is_on_master(turn);
	end_turn(c, turn, result);
}

static void
take_progress(void *context, const struct turn *turn, const struct state_event *event)
{
	const struct conductor *c = context;

	if (!is_on_master(turn))
		c->audience.progressed(c->audience.context, &turn->step->label, turn->id, event);
}

static int
find_host(struct pool *pool, struct turn *turn, struct err *e)
{
	const struct inventory *inventory = pool->job.inventory;

	if (is_on_master(turn)) {
		turn->host = pool->hosts.hosts[0];
		return 0;
	}
	if (dict_get(inventory->entries, turn->id) == NULL)
		return err_set(e, "%s has no such host", inventory->path);
	if (inventory_host(turn->step->arena, inventory, turn->id, &turn->host, e) < 0)
		return -1;
	turn->host.undecided = turn->is_undecided;
	return 0;
}

static void
start_turn(struct conductor *c, struct pool *pool, struct turn *turn)
{
	struct step *step = turn->step;
	struct job_result result;
	struct err e;

	if (step->halt != NULL) {
		end_turn(c, turn,
		    job_failure(step->arena, HOST_SKIPPED,
			str_printf(step->arena, "not started: %s", step->halt)));
		return;
	}
	if (previews_recall_failure(turn, &result)) {
		end_turn(c, turn, result);
		return;
	}
	if (find_host(pool, turn, &e) < 0) {
		end_turn(c, turn, job_failure(step->arena, HOST_UNREACHABLE, e.text));
		return;
	}
	if (!is_on_master(turn)) {
		struct step_label label = step->label;

		label.is_aside |= turn->is_undecided;
		c->running++;
		c->audience.started(c->audience.context, &label, turn->id);
	}
	pool_start(pool,
	    (struct assignment){ .job = turn->is_undecided ? &step->selection : &step->job,
		.host = &turn->host,
		.turn = turn });
}

/* Takes the first turn that need not wait out of the queue. Two steps take turns on a host. */
static struct turn *
next_turn(const struct conductor *c, const struct pool *pool, struct step *step)
{
	bool needs_room = step->halt == NULL && !step->job.orchestrates;
	struct turn **link = &step->queue;

	if (needs_room && c->running >= pool->max_procs)
		return NULL;
	while (needs_room && *link != NULL && pool_is_working_on(pool, (*link)->id))
		link = &(*link)->next;
	struct turn *turn = *link;

	if (turn != NULL)
		*link = turn->next;
	return turn;
}

/* A function does not say whether it has changed anything. */
static void
end_step(struct conductor *c, struct pool *pool, struct step *step)
{
	bool may_change = !step->job.test && !step->label.is_aside;
	bool tells_changes = sls_function_runs_states(step->job.function);

	for (size_t i = 0; may_change && i < step->chosen_count; i++)
		if (step->chosen[i]->result.changed || !tells_changes)
			surveys_expire(pool, step->chosen[i]->id);
	c->nested -= step->job.orchestrates;
	step->is_over = true;
}

/* Starts one host at most, so that parallel steps share the pool. Returns whether it has. */
static bool
advance_step(struct conductor *c, struct pool *pool, struct step *step)
{
	if (step->halt == NULL && pool->ordered != STOP_NONE)
		step->halt = pool->fleet->interrupt->reason;
	if (step->unfinished == 0 && !step->is_over && !step_begin_wave(step))
		end_step(c, pool, step);
	struct turn *turn = next_turn(c, pool, step);

	if (turn != NULL)
		start_turn(c, pool, turn);
	return turn != NULL;
}

/* Returns whether the step is no longer needed. */
static bool
answer_asker(struct pool *pool, struct step *step)
{
	struct slot *asker = slot_of(pool, step->asker);

	if (asker == NULL)
		return step->is_over;
	if (!step->is_awaited ||
	    (!step->is_over && step->has_patience && step->heard == pool->ordered))
		return false;
	step->is_awaited = false;
	pool_reply(asker, step->is_over ? step_answer(asker->arena, step) : value_none(), NULL);
	return step->is_over;
}

/* A nested orchestration's worker may outlive the one that has ordered it. */
static bool
is_abandoned(struct pool *pool, const struct step *step)
{
	const struct slot *asker = slot_of(pool, step->asker);

	return asker == NULL || (asker->work.turn != NULL && asker->work.turn->step->halt != NULL);
}

static void
advance(void *context, struct pool *pool)
{
	struct conductor *c = context;

	for (struct step *step = c->steps; step != NULL; step = step->next)
		if (step->halt == NULL && pool->ordered == STOP_NONE && is_abandoned(pool, step))
			step->halt = "the orchestration has ended";
	for (bool has_moved = true; has_moved;) {
		has_moved = false;
		for (struct step *step = c->steps; step != NULL; step = step->next)
			has_moved |= advance_step(c, pool, step);
	}
	for (struct step **link = &c->steps; *link != NULL;) {
		struct step *step = *link;

		if (answer_asker(pool, step)) {
			*link = step->next;
			arena_free(step->arena);
		} else {
			link = &step->next;
		}
	}
}

void
conductor_attach(struct fleet *fleet, struct step_audience audience)
{
	struct conductor *c = ARENA_NEW(fleet->arena, struct conductor);

	*c = (struct conductor){ .audience = audience,
		.hooks = { c, take_question, take_progress, take_result, advance },
		.previews = { fleet->arena, dict_new(fleet->arena) } };
	fleet->conducting = &c->hooks;
}
