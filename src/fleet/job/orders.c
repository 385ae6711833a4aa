#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/modes.h"
#include "fleet/job/orders.h"
#include "fleet/job/target.h"
#include "fleet/session/session.h"
#include "fleet/session/worker.h"
#include "sls/functions/state.h"
#include "sls/host/match.h"
#include "sls/host/steps.h"

#define AWAIT_BOOT_FUNCTION "system.wait_for_boot"

struct orders {
	const struct job *job;
	struct session *session;
	struct worker *worker;
};

static struct target
target_of(struct value *tgt, const char *tgt_type)
{
	return (struct target){ tgt_type != NULL ? tgt_type : "glob", tgt, ":" };
}

static struct value *
match_list(const struct job *job, struct arena *ar, struct value *tgt)
{
	const struct value *names = list_split(ar, tgt, ",");
	struct value *found = dict_new(ar);

	for (size_t i = 0; i < names->len; i++) {
		const char *id = value_show_text(ar, names->items[i]);

		dict_set_bool(found, id, dict_get(job->inventory->entries, id) != NULL);
	}
	return found;
}

static struct value *
match_hosts(void *context, struct arena *ar, struct value *tgt, const char *tgt_type, struct err *e)
{
	const struct job *job = ((const struct orders *)context)->job;
	const struct value *entries = job->inventory->entries;
	struct target target = target_of(tgt, tgt_type);
	struct value *found = dict_new(ar);

	if (!value_given(tgt))
		return err_null(e, "there is no target");
	if (strcmp(target.matcher, "list") == 0)
		return match_list(job, ar, tgt);
	const struct target_filter *filter = target_filter_new(ar, job, &target, e);

	if (filter == NULL)
		return NULL;
	for (size_t i = 0; i < entries->len; i++) {
		const char *id = entries->keys[i]->str.ptr;
		int matches = target_match_roster(filter, id, NULL, e);

		if (matches < 0)
			return NULL;
		if (matches != 0)
			dict_set(found, id, matches == 1 ? value_bool(true) : value_none());
	}
	return found;
}

/* A dry run of the orchestration is one of each step, whatever the step says. */
static int
decide_modes(struct arena *ar, const struct job *own, const struct value *order, struct job *job,
    struct err *e)
{
	bool is_dry = (own->test || value_truthy(dict_get(order, "test"))) &&
	    sls_function_runs_states(job->function);

	if (is_dry)
		dict_set_bool(job->keywords, "test", true);
	if (modes_decide_dry_run(ar, job, is_dry, e) < 0)
		return -1;
	return modes_decide_lock(ar, job, own->lock != LOCK_OR_FAIL, e);
}

static int
read_job(struct arena *ar, const struct job *own, const struct value *order, struct job *job,
    struct err *e)
{
	const struct value *keywords = dict_get(order, "kwargs");

	*job = (struct job){ .function = dict_text(order, "function"),
		.positional = list_of(ar, dict_get(order, "args")),
		.keywords =
		    value_is(keywords, VALUE_DICT) ? container_clone(ar, keywords) : dict_new(ar),
		.target = target_of(dict_get(order, "tgt"), dict_text(order, "tgt_type")),
		.force_pre_flight = own->force_pre_flight,
		.secrets = dict_get(order, "secrets"),
		.orchestrates = value_truthy(dict_get(order, "nested")) };
	if (job->function == NULL || dict_text(order, "name") == NULL)
		return err_set(e, "the step's order is malformed");
	job->keeps_session = !job->orchestrates;
	if (strcmp(job->function, AWAIT_BOOT_FUNCTION) == 0) {
		const struct value *timeout = dict_take(job->keywords, "timeout");

		job->function = "test.ping";
		job->await_boot =
		    value_is_number(timeout) ? value_as_float(timeout) : own->reboot_timeout;
		if (job->await_boot <= 0)
			return err_set(e, "the timeout must be above 0");
	}
	return decide_modes(ar, own, order, job, e);
}

static int
describe_step(struct orders *o, struct arena *ar, struct value *question, const struct value *order,
    struct err *e)
{
	bool only_checks = dict_int(question, "kind", 0) == QUESTION_CHECK_STEP;
	struct job job;

	if (read_job(ar, o->job, order, &job, e) < 0)
		return -1;
	if (!only_checks && o->job->test && !job.test && !value_truthy(dict_get(order, "probe")))
		return err_set(e, "%s has no dry run", job.function);
	struct value *hosts = job.orchestrates ?
	    dict_new(ar) :
	    match_hosts(o, ar, job.target.expression, job.target.matcher, e);

	if (hosts == NULL)
		return -1;
	struct value *terms = container_clone(ar, order);

	/* They are in the job, and may be large. */
	dict_take(terms, "args");
	dict_take(terms, "kwargs");
	dict_set(question, "terms", terms);
	dict_set(question, "job", job_encode_next(ar, &job));
	dict_set(question, "hosts", hosts);
	dict_set_bool(question, "in_dry_run", o->job->test);
	return 0;
}

static int64_t
hand_over(struct orders *o, enum question kind, const struct value *order, struct err *e)
{
	struct arena *ar = arena_new();
	struct value *question = worker_question(ar, kind);
	const struct value *answer = describe_step(o, ar, question, order, e) == 0 ?
	    worker_ask(o->worker, ar, question, e) :
	    NULL;
	int64_t number = answer != NULL ? answer->integer : -1;

	arena_free(ar);
	return number;
}

static int
check_step(void *context, struct value *order, struct err *e)
{
	return hand_over(context, QUESTION_CHECK_STEP, order, e) < 0 ? -1 : 0;
}

static int64_t
start_step(void *context, struct value *order, struct err *e)
{
	return hand_over(context, QUESTION_START_STEP, order, e);
}

static struct value *
collect_step(void *context, struct arena *ar, int64_t number, bool waits, struct err *e)
{
	const struct orders *o = context;
	struct worker *w = o->worker;
	struct value *question = worker_question(ar, QUESTION_COLLECT_STEP);
	struct value *answer;

	dict_set_int(question, "number", number);
	dict_set_bool(question, "waits", waits);
	/* The parent ends the wait at a stop, which the agent must hear before its next state. */
	do {
		dict_set_int(question, "stop", w->stop);
		if ((answer = worker_ask(w, ar, question, e)) == NULL)
			return NULL;
		session_pass_on_stop(o->session);
	} while (waits && !value_given(answer));
	if (!value_given(answer))
		return answer;
	mask_add_secrets(ar, secret_all(), dict_get(answer, "secrets"), SECRET_MIN);
	return dict_get(answer, "hosts");
}

struct sls_steps
orders_open(struct arena *ar, const struct job *job, struct session *session, struct worker *w)
{
	struct orders *o = ARENA_NEW(ar, struct orders);

	*o = (struct orders){ job, session, w };
	return (struct sls_steps){ match_hosts, check_step, start_step, collect_step, o };
}
