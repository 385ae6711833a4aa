/*
 * Answers what workers ask of the parent.
 *
 * Some secrets go to the same place for every host, such as a token's PIN or a jump host's
 * password, where a few wrong tries would lock it. So one worker makes a trial while the others
 * wait. The fleet's `trials` maps each prompt to the process that is trying it, then to whether the
 * secret was right, or to None if the next worker may try.
 */

#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/pool.h"
#include "fleet/session/worker.h"

static void
ask_operator(struct pool *pool, struct slot *slot, const struct value *question)
{
	const struct audience *audience = &pool->audience;
	struct err e;
	const char *answer = audience->ask != NULL ?
	    audience->ask(audience->context, slot->work.host, question, &e) :
	    err_null(&e, "there is nobody to ask");

	pool_reply(slot, answer != NULL ? value_text(slot->arena, answer) : NULL, e.text);
}

static void
take_trial(struct fleet *fleet, struct slot *slot, const struct value *question)
{
	struct value *prompt = value_copy(fleet->arena, dict_get(question, "prompt"));
	const struct value *verdict = dict_get(question, "verdict");

	if (verdict == NULL)
		slot->trial = prompt;
	else if (value_is_text(verdict, "wrong"))
		dict_put(fleet->trials, prompt, value_bool(false));
	else if (value_is(dict_find(fleet->trials, prompt), VALUE_INT))
		dict_put(fleet->trials, prompt,
		    value_is_text(verdict, "right") ? value_bool(true) : value_none());
}

static void
deliver(struct pool *pool, struct slot *slot, const struct value *question)
{
	const struct audience *audience = &pool->audience;
	struct job_result result = job_result_decode(dict_get(question, "result"));
	bool is_safe = slot->work.turn == NULL && audience->deliver != NULL &&
	    audience->deliver(audience->context, slot->work.host, result);

	pool_reply(slot, value_bool(is_safe), NULL);
}

static void
take_order(struct pool *pool, struct slot *slot, struct value *question)
{
	const struct conducting *conducting = pool->fleet->conducting;

	if (conducting != NULL && slot->work.survey == NULL && slot->work.job->orchestrates)
		conducting->take_question(conducting->context, pool, slot, question);
	else
		pool_reply(slot, NULL, "only an orchestration can order a step");
}

void
questions_take(struct pool *pool, struct slot *slot, struct value *question)
{
	switch ((enum question)dict_int(question, "kind", QUESTION_OPERATOR)) {
	case QUESTION_OPERATOR:
		ask_operator(pool, slot, question);
		break;
	case QUESTION_TRIAL:
		take_trial(pool->fleet, slot, question);
		break;
	case QUESTION_MINE:
		surveys_take_query(pool, slot, question);
		break;
	case QUESTION_DELIVER:
		deliver(pool, slot, question);
		break;
	case QUESTION_NEXT_JOB:
		slot->result = job_result_decode(dict_get(question, "result"));
		slot->waits = true;
		break;
	case QUESTION_CHECK_STEP:
	case QUESTION_START_STEP:
	case QUESTION_COLLECT_STEP:
		take_order(pool, slot, question);
		break;
	}
}

void
questions_release(struct pool *pool, pid_t worker)
{
	struct value *trials = pool->fleet->trials;

	for (size_t i = 0; i < trials->len; i++)
		if (trials->items[i]->kind == VALUE_INT && trials->items[i]->integer == worker)
			container_replace(trials, i, value_none());
}

static void
allow_trial(struct fleet *fleet, struct slot *slot)
{
	const struct value *state = dict_find(fleet->trials, slot->trial);
	bool wrong = value_is(state, VALUE_BOOL) && !state->boolean;

	if (value_is(state, VALUE_INT))
		return;
	pool_reply(slot, wrong ? NULL : value_none(),
	    "it was refused for another host, and is not tried again");
	if (!value_given(state))
		dict_put(fleet->trials, slot->trial, value_int(fleet->arena, slot->pid));
	slot->trial = NULL;
}

void
questions_advance(struct pool *pool)
{
	for (struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++)
		if (slot->trial != NULL)
			allow_trial(pool->fleet, slot);
}
