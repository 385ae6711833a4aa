#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/pool.h"
#include "fleet/roster/roster.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* `answer` is NULL for an error. */
static struct value *
reply_of(struct arena *ar, struct value *answer, const char *error)
{
	struct value *body = dict_new(ar);

	dict_set(body, answer != NULL ? "answer" : "error",
	    answer != NULL ? value_copy(ar, answer) : value_text(ar, error));
	return body;
}

static void
send_reply(struct slot *slot, const struct value *body)
{
	struct err e;

	if (stream_send(&slot->stream, MESSAGE_RETURN, body, &e) < 0)
		stream_send(&slot->stream, MESSAGE_RETURN, reply_of(slot->arena, NULL, e.text), &e);
}

static void
ask_operator(struct pool *pool, struct slot *slot, const struct value *question)
{
	const struct audience *audience = &pool->fanout->audience;
	struct err e;
	const char *answer = audience->ask(audience->context, slot->host, question, &e);

	send_reply(slot,
	    reply_of(slot->arena, answer != NULL ? value_text(slot->arena, answer) : NULL, e.text));
}

static void
take_trial(struct pool *pool, struct slot *slot, struct value *prompt, const struct value *verdict)
{
	prompt = value_copy(pool->arena, prompt);
	if (verdict == NULL)
		slot->trial = prompt;
	else if (value_is_text(verdict, "wrong"))
		dict_put(pool->trials, prompt, value_bool(false));
	else if (value_is(dict_find(pool->trials, prompt), VALUE_INT))
		dict_put(pool->trials, prompt,
		    value_is_text(verdict, "right") ? value_bool(true) : value_none());
}

void
questions_release(struct pool *pool, pid_t worker)
{
	for (size_t i = 0; i < pool->trials->len; i++)
		if (pool->trials->items[i]->kind == VALUE_INT &&
		    pool->trials->items[i]->integer == worker)
			container_replace(pool->trials, i, value_none());
}

static void
take_survey_order(struct pool *pool, struct slot *slot, struct value *order)
{
	struct value *key = value_copy(pool->arena, dict_get(order, "key"));

	if (dict_find(pool->surveys, key) == NULL) {
		dict_put(pool->surveys, key, value_none());
		list_add(pool->orders, value_copy(pool->arena, order));
	}
	if (dict_get(order, "ahead") == NULL)
		slot->awaited = key;
}

void
questions_take(struct pool *pool, struct slot *slot, struct value *question)
{
	if (dict_get(question, "trial") != NULL)
		take_trial(pool, slot, dict_get(question, "trial"), dict_get(question, "verdict"));
	else if (dict_get(question, "survey") != NULL)
		take_survey_order(pool, slot, question);
	else
		ask_operator(pool, slot, question);
}

void
questions_note_survey(struct pool *pool, const struct value *order, struct job_result result)
{
	struct arena *ar = pool->arena;

	dict_put(pool->surveys, dict_get(order, "key"),
	    reply_of(ar, result.outcome == HOST_SUCCEEDED ? result.value : NULL,
		job_reason(ar, result)));
}

static void
start_surveys(struct pool *pool)
{
	const struct fanout *fanout = pool->fanout;
	struct err e;

	while (pool->orders_started < pool->orders->len && pool->surveying < fanout->max_procs) {
		const struct value *order = pool->orders->items[pool->orders_started++];
		struct roster_host *host = ARENA_NEW(pool->arena, struct roster_host);

		if (pool->ordered != STOP_NONE)
			pool_fail(pool, host, order, HOST_SKIPPED, fanout->interrupt->reason);
		else if (inventory_host(pool->arena, fanout->job->inventory,
			     dict_text(order, "survey"), host, &e) < 0)
			pool_fail(pool, host, order, HOST_UNREACHABLE, e.text);
		else
			pool_start(pool, host, order);
	}
}

static void
allow_trial(struct pool *pool, struct slot *slot)
{
	const struct value *state = dict_find(pool->trials, slot->trial);
	bool wrong = value_is(state, VALUE_BOOL) && !state->boolean;

	if (value_is(state, VALUE_INT))
		return;
	send_reply(slot,
	    reply_of(slot->arena, wrong ? NULL : value_none(),
		"it was refused for another host, and is not tried again"));
	if (!value_given(state))
		dict_put(pool->trials, slot->trial, value_int(pool->arena, slot->pid));
	slot->trial = NULL;
}

void
questions_advance(struct pool *pool)
{
	start_surveys(pool);
	for (struct slot *slot = pool->slots; slot < pool->slots + pool->active; slot++) {
		if (slot->trial != NULL)
			allow_trial(pool, slot);
		if (slot->awaited != NULL && value_given(dict_find(pool->surveys, slot->awaited))) {
			send_reply(slot, dict_find(pool->surveys, slot->awaited));
			slot->awaited = NULL;
		}
	}
}
