#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/session/connect.h"
#include "fleet/session/session.h"
#include "fleet/session/thin.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"
#include "sls/files/listings.h"
#include "sls/files/grant.h"
#include "sls/plan/inputs.h"
#include "sls/plan/run.h"
#include "sls/plan/serve.h"
#include "sls/render/python_asks.h"
#include "sls/sdb/sdb.h"
#include "wire/boot.h"
#include "wire/frame.h"
#include "wire/options.h"
#include "wire/stream.h"

#define NOTES_MAX 50
#define MESSAGES_PER_TURN 64
/*
 * How long a host gets to end after STOP_NOW. Its janitor needs a second for a command that ignores
 * TERM.
 */
#define STOP_SECONDS 1.6
#define EXIT_SECONDS 5.0
#define EXIT_AFTER_STOP_SECONDS 0.2

enum arrival {
	ARRIVED_NOTHING,
	ARRIVED_FROM_JANITOR, /* and has been dealt with */
	ARRIVED_FROM_AGENT,
	ARRIVED_LAST, /* nothing more will, and the error says why */
};

static void
order(struct session *s, enum stop how)
{
	struct err ignored;

	if (how <= s->ordered)
		return;
	s->ordered = how;
	if (how != STOP_DONE)
		log_debug("told the host to stop");
	stream_send(&s->link->stream, MESSAGE_STOP, value_int(s->arena, how), &ignored);
}

static enum arrival
take_arrived(struct session *s, struct arena *ar, struct message *message, struct err *e)
{
	int got = s->end == NULL ? stream_receive(&s->link->stream, ar, message, e) : 1;

	if (got <= 0)
		return got < 0 || link_check(s->link, e) < 0 ? ARRIVED_LAST : ARRIVED_NOTHING;
	if (s->end == NULL && message->type == MESSAGE_END)
		s->end = value_copy(s->arena, message->body);
	if (s->end != NULL) {
		err_format(e, "%s",
		    dict_text(s->end, "error") != NULL ? dict_text(s->end, "error") :
							 "the agent ended early");
		return ARRIVED_LAST;
	}
	if (message->type == MESSAGE_NOTE && message->body->kind == VALUE_STR &&
	    s->notes++ < NOTES_MAX)
		log_warning("%.2000s", message->body->str.ptr);
	return message->type == MESSAGE_NOTE || message->type == MESSAGE_BEAT ?
	    ARRIVED_FROM_JANITOR :
	    ARRIVED_FROM_AGENT;
}

/* Waits for a message of the agent's. It is in `*ar`, which the caller frees in any case. */
static int
receive(struct session *s, struct arena **ar, struct message *message, struct err *e)
{
	for (;;) {
		arena_free(*ar);
		*ar = arena_new();
		if (s->loss != NULL || worker_check(s->worker, s->link, e) < 0)
			return -1;
		order(s, s->worker->stop);
		enum arrival got = take_arrived(s, *ar, message, e);

		if (got == ARRIVED_LAST)
			return -1;
		/* A host that never pauses must not keep a stop from being heard. */
		if (got == ARRIVED_NOTHING || ++s->messages % MESSAGES_PER_TURN == 0)
			worker_wait(s->worker, -1, got == ARRIVED_NOTHING ? CLOCK_NEVER : 0);
		if (got == ARRIVED_FROM_AGENT)
			return 0;
	}
}

/* Tells the host to end, and waits for its report. State results that arrive meanwhile count. */
static void
await_end(struct session *s, enum stop how)
{
	int64_t deadline = CLOCK_NEVER;
	struct message message;
	struct err ignored;

	for (enum arrival got = ARRIVED_NOTHING;
	     got != ARRIVED_LAST && clock_microseconds() < deadline;) {
		struct arena *ar = arena_new();

		order(s, MAX_OF(how, s->worker->stop));
		if (s->ordered >= STOP_NOW && deadline == CLOCK_NEVER)
			deadline = clock_deadline(STOP_SECONDS);
		got = take_arrived(s, ar, &message, &ignored);
		if (got == ARRIVED_FROM_AGENT && message.type == MESSAGE_STATE && s->host != NULL)
			run_record(s->host, message.body, &ignored);
		arena_free(ar);
		if (got != ARRIVED_LAST)
			worker_wait(s->worker, -1, got == ARRIVED_NOTHING ? deadline : 0);
	}
	if (s->is_over && value_truthy(dict_get(s->end, "cleaned")))
		return;
	bool will_exit = value_truthy(dict_get(s->end, "cleaned")) || s->link->stream.ended;

	worker_close_link(s->worker, s->link,
	    !will_exit                      ? 0 :
		s->worker->stop >= STOP_NOW ? EXIT_AFTER_STOP_SECONDS :
					      EXIT_SECONDS);
}

/* Ends a session that has failed, and completes the error with how that went. */
static void *
abandon(struct session *s, struct err *e)
{
	if (s->loss != NULL)
		return err_null(e, "%s", s->loss);
	bool broke = s->link->stream.ended;

	await_end(s, STOP_NOW);
	const char *trouble = dict_text(s->end, "error");

	if (trouble != NULL && broke)
		err_format(e, "%s", trouble);
	else if (trouble != NULL && strstr(e->text, trouble) == NULL)
		err_append(e, "; %s", trouble);
	if (s->end == NULL && broke)
		link_explain(s->link, e);
	else if (s->end == NULL)
		err_append(e, "; the host has not confirmed its clean-up");
	else if (!value_truthy(dict_get(s->end, "cleaned")))
		err_append(e,
		    "; a program is being left to finish within its stop_grace, and the clean-up "
		    "follows");
	s->loss = str_dup(s->arena, str_of(e->text));
	return NULL;
}

static int
await_hello(struct session *s, struct err *e)
{
	struct arena *ar = NULL;
	struct message hello;
	int rc = receive(s, &ar, &hello, e);

	if (rc == 0 &&
	    (hello.type != MESSAGE_HELLO || dict_int(hello.body, "version", 0) != PROTOCOL_VERSION))
		rc = err_set(
		    e, "the agent does not speak version %d of the protocol", PROTOCOL_VERSION);
	if (rc == 0)
		s->hello = value_copy(s->arena, hello.body);
	else
		abandon(s, e);
	arena_free(ar);
	return rc;
}

static int
log_in(struct session *s, bool without_control_master, struct err *e)
{
	const struct options *o = &s->options;
	struct login login = { .host = s->entry,
		.script = shim_line,
		.deploy_key = s->deploy_key,
		.shortcuts = o->shortcuts,
		.without_control_master = without_control_master,
		.arguments = WORDS(o->dir_tag, o->thin_dir != NULL ? o->thin_dir : "",
		    o->wipe ? "1" : "0", o->random_dir ? "" : thins_digests(s->arena, s->thins),
		    options_to_word(s->arena, o)) };

	if ((s->link = connect_host(s->arena, s->worker, login, s->thins, e)) == NULL) {
		s->loss = str_dup(s->arena, str_of(e->text));
		return -1;
	}
	s->link->beat = STREAM_BEAT;
	s->link->liveness = o->liveness;
	return await_hello(s, e);
}

int
session_open(struct session *s, struct err *e)
{
	return log_in(s, false, e);
}

int
session_open_anew(struct session *s, struct err *e)
{
	s->end = NULL;
	s->loss = NULL;
	s->is_over = false;
	s->has_lock = false;
	s->ordered = STOP_NONE;
	return log_in(s, true, e);
}

/*
 * Looks for the end of the session while a large file is being sent, so that the rest of the file
 * does not travel for nothing.
 */
static int
hear_janitor(struct session *s, struct err *e)
{
	struct frame_header header;
	struct message message;
	enum arrival got = ARRIVED_NOTHING;

	while (got != ARRIVED_LAST &&
	    (s->end != NULL ||
		(stream_peek(&s->link->stream, &header, e) > 0 && header.type >= MESSAGE_BEAT &&
		    header.type != MESSAGE_LOCK))) {
		struct arena *ar = arena_new();

		got = take_arrived(s, ar, &message, e);
		arena_free(ar);
	}
	return got == ARRIVED_LAST ? -1 : 0;
}

static int
send_message(struct session *s, enum message_type type, const struct value *body, struct err *e)
{
	if (s->loss != NULL)
		return err_set(e, "%s", s->loss);
	while (stream_is_full(&s->link->stream)) {
		if (hear_janitor(s, e) < 0 || worker_check(s->worker, s->link, e) < 0 ||
		    link_check(s->link, e) < 0)
			return -1;
		worker_wait(s->worker, -1, CLOCK_NEVER);
	}
	return stream_send(&s->link->stream, type, body, e);
}

/* The janitor answers with the same type of message, or ends the session. */
static int
ask_janitor(struct session *s, enum message_type type, const struct value *body, struct err *e)
{
	struct arena *ar = NULL;
	struct message reply;
	int rc = send_message(s, type, body, e) < 0 ? -1 : receive(s, &ar, &reply, e);

	if (rc == 0 && reply.type != type)
		rc = err_set(e, "the other side sent message %d out of turn", reply.type);
	if (rc < 0)
		abandon(s, e);
	arena_free(ar);
	return rc;
}

int
session_lock(struct session *s, struct err *e)
{
	if (!s->options.lock_late || s->lock == LOCK_NOT_NEEDED || s->has_lock)
		return 0;
	s->has_lock = ask_janitor(s, MESSAGE_LOCK, value_int(s->arena, s->lock), e) == 0;
	return s->has_lock ? 0 : -1;
}

static int
send_piece(void *context, struct str piece, struct err *e)
{
	return send_message(
	    context, MESSAGE_DATA, &(struct value){ .kind = VALUE_BYTES, .str = piece }, e);
}

static struct value *
serve(struct session *s, struct arena *ar, struct value *question, struct err *e)
{
	const char *ask = dict_text(question, "ask");
	const char *engine = dict_text(question, "engine");
	const char *key = dict_text(question, "key");

	if (s->on_master && python_asks_covers(question))
		return python_asks_answer(s->host, ar, question, e);
	if (s->on_master && ask != NULL && str_among(ask, "reload_grains reload_pillar"))
		return err_null(e, "a pillar template cannot change the host's grains or pillar");
	/* Python on the master may read the settings that are kept from hosts. */
	if (s->on_master && value_is_text(dict_get(question, "ask"), "fact") &&
	    value_is_text(dict_get(question, "name"), "opts") && key != NULL &&
	    dict_get(s->host->opts, key) == NULL)
		return sdb_settings(s->host->sdb, ar, key, e);
	/* It would be sent to the host's Python. */
	if (s->on_master && engine != NULL && strcmp(engine, "jinja") != 0)
		return err_null(
		    e, "in the pillar, only slsutil.renderer can render with %s", engine);
	return sls_serve(s->host, ar, question, (struct sink){ send_piece, s }, e);
}

static int
answer_ask(struct session *s, struct arena *ar, struct value *question, struct err *e)
{
	struct grants *grants = s->host->grants;
	/* A question of one agent's may be answered within one of the other's. */
	bool served_master = grants->serves_master;

	grants->serves_master = s->on_master;
	const struct value *answer = serve(s, ar, question, e);

	grants->serves_master = served_master;
	/*
	 * A template that was interrupted may have swallowed the error. Its incomplete output must
	 * not reach the host.
	 */
	if (s->worker->gave_up && worker_check(s->worker, NULL, e) < 0)
		return -1;
	if (answer != NULL && send_message(s, MESSAGE_RETURN, answer, e) == 0)
		return 0;
	return send_message(s, MESSAGE_ERROR, value_text(ar, e->text), e);
}

/* Returns -1 if the session is lost, and else sets `*answer`, to NULL for an error. */
static int
await_answer(struct session *s, struct arena *ar, struct value **answer, struct err *e)
{
	struct arena *scratch = NULL;
	struct message message;
	int rc = 0;

	while (rc == 0 && (rc = receive(s, &scratch, &message, e)) == 0) {
		if (message.type == MESSAGE_ASK) {
			rc = answer_ask(s, scratch, message.body, e);
		} else if (message.type == MESSAGE_STATE) {
			rc = run_record(s->host, message.body, e);
		} else {
			if ((*answer = message_outcome(&message, e)) != NULL)
				*answer = value_copy(ar, *answer);
			rc = message.type == MESSAGE_RETURN || message.type == MESSAGE_ERROR ? 1 :
											       -1;
		}
	}
	arena_free(scratch);
	return rc;
}

/* Adds what the agent would otherwise ask for, at the cost of a round trip each. */
static void
answer_ahead(const struct session *s, struct value *plan)
{
	const char *boot = dict_text(s->hello, "boot");

	if (plan == NULL || boot == NULL || !s->options.shortcuts || s->entry->local ||
	    s->host->detach != NULL)
		return;
	struct value *inputs = inputs_for_host(s->host, s->arena, boot_kernel(boot));

	dict_set(plan, "inputs", inputs);
	/*
	 * On the master's own machine, even a condition can change a source directory. A review
	 * must see each listing as it is used.
	 */
	if (!value_given(inputs) && s->host->review.served == NULL)
		listings_add_small(s->host->grants, dict_get(plan, "files"));
}

struct value *
session_call(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct session *s = context;
	struct worker *w = s->worker;
	bool is_job = w->own == s->link && s->open_calls == 0 &&
	    (dict_get(request, "plan") != NULL ||
		value_truthy(dict_get(request, "from_command_line")));
	struct value *answer = NULL;

	if (s->is_over && s->loss == NULL)
		return err_null(e, "the session has ended for a reboot");
	if (s->loss != NULL || worker_check(w, NULL, e) < 0)
		return abandon(s, e);
	if (s->stays_open)
		dict_take(request, "last");
	answer_ahead(s, dict_get(request, "plan"));
	dict_set(request, "options", options_to_value(s->arena, &s->options));
	if (send_message(s, MESSAGE_CALL, request, e) < 0)
		return NULL;
	w->committed |= is_job;
	s->open_calls++;
	int rc = await_answer(s, ar, &answer, e);

	s->open_calls--;
	w->committed &= !is_job;
	if (rc < 0)
		return abandon(s, e);
	/* The agent now ends by itself. */
	if (answer != NULL && value_truthy(dict_get(request, "last")) && w->own == s->link)
		w->own = NULL;
	return answer;
}

int
session_renew(struct session *s, bool test, struct err *e)
{
	struct value *request = dict_new(s->arena);

	dict_set_bool(dict_ensure(request, "renew", VALUE_DICT), "test", test);
	const struct value *answer = session_call(s, s->arena, request, e);

	if (answer == NULL)
		return -1;
	if (!value_is(dict_get(answer, "return"), VALUE_DICT))
		return err_set(e, "the agent's answer holds no grains");
	s->options.test = test;
	s->hello = dict_get(answer, "return");
	return 0;
}

void
session_commit(struct session *s)
{
	struct err ignored;

	stream_send(&s->link->stream, MESSAGE_COMMIT, value_none(), &ignored);
}

int
session_commit_so_far(struct session *s, struct err *e)
{
	return ask_janitor(s, MESSAGE_COMMIT, value_bool(true), e);
}

void
session_pass_on_stop(struct session *s)
{
	if (s->link != NULL && s->loss == NULL)
		order(s, s->worker->stop);
}

static int
finish(struct session *s, struct err *e)
{
	struct worker *w = s->worker;

	if (s->loss == NULL && w->gave_up && worker_check(w, NULL, e) < 0)
		abandon(s, e);
	if (w->own == s->link)
		w->own = NULL;
	if (s->loss != NULL)
		return err_set(e, "%s", s->loss);
	await_end(s, STOP_DONE);
	if (dict_text(s->end, "error") != NULL)
		return err_set(e, "%s", dict_text(s->end, "error"));
	if (value_truthy(dict_get(s->end, "cleaned")))
		return 0;
	err_format(e, "the host has not confirmed its clean-up");
	link_explain(s->link, e);
	return -1;
}

int
session_close(struct session *s, struct err *e)
{
	return s->is_over && s->loss == NULL ? 0 : finish(s, e);
}

int
session_wind_up(struct session *s, struct err *e)
{
	s->is_over = true;
	return finish(s, e);
}

bool
session_was_busy(const struct session *s)
{
	return value_truthy(dict_get(s->end, "busy"));
}
