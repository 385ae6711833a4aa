/* Runs the steps that the orchestration's agent hands over. The other end is states/salt/. */

#include "base/err.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/orchestrate/orchestration.h"
#include "sls/orchestrate/runners.h"
#include "sls/orchestrate/step.h"
#include "sls/plan/run.h"
#include "wire/result.h"

static struct value *
report_runner(struct sls_host *h, struct arena *ar, const struct step *step,
    const struct value *answer, struct err *e)
{
	struct sls_call call = { .arena = ar, .err = e, .host = h, .saltenv = "base" };
	struct value *returned = runner_return(&call, &step->call, answer);

	return returned != NULL ? step_report_runner(ar, step, returned, call.retcode != 0) : NULL;
}

/* `answer` is NULL for a step without an order. */
static struct value *
conclude(struct sls_host *h, struct arena *ar, struct progress_of_state *p,
    const struct value *answer, struct err *e)
{
	struct value *hosts = orchestration_earlier_hosts(ar, p);

	dict_extend(hosts, answer);
	struct value *report = p->step.kind == STEP_RUNNER ?
	    report_runner(h, ar, &p->step, answer, e) :
	    step_report(ar, &p->step, hosts);

	if (report == NULL || p->is_forecast)
		return report;
	p->changes = value_copy(h->notes, dict_get(report, "changes"));
	if (p->step.kind != STEP_RUNNER)
		p->outcomes = step_outcomes(h->notes, hosts);
	return report;
}

static int
start(struct sls_host *h, struct arena *ar, struct progress_of_state *p, struct err *e)
{
	struct value *order = p->step.order;
	struct value *nested = result_nested(dict_get(p->earlier, "changes"));

	dict_set(order, "done", dict_keys(h->notes, orchestration_earlier_hosts(h->notes, p)));
	if (value_truthy(dict_get(p->earlier, RESULT_HOSTS)))
		dict_set(order, "earlier_hosts", dict_get(p->earlier, RESULT_HOSTS));
	if (value_is(nested, VALUE_DICT) && value_truthy(dict_get(order, "nested")))
		dict_set(dict_get(order, "kwargs"), "resume", nested);
	p->number = runner_start(h, ar, container_clone(ar, order), e);
	p->is_running = p->number >= 0;
	return p->is_running ? 0 : -1;
}

struct value *
orchestration_serve(void *context, struct arena *ar, const struct value *question, struct err *e)
{
	struct orchestration *o = context;
	struct sls_host *h = o->host;

	if (run_state(h, question, e) == NULL)
		return NULL;
	int64_t number = dict_int(question, "state", 0);
	struct progress_of_state *p = &o->states[number];
	struct value *low = dict_get(question, "low");

	if (p->is_running == (low != NULL))
		return err_null(e, "the agent has lost track of a step");
	if (low != NULL) {
		bool test = value_truthy(dict_get(question, "test"));

		p->is_forecast = test && !sls_flag(h, "test");
		if (step_read(h->notes, value_copy(h->notes, low), o->lows.items[number].data, test,
			&p->step, e) < 0)
			return NULL;
		struct value *report = step_report_left_out(ar, &p->step);

		if (report != NULL)
			return report;
		if (p->step.order == NULL)
			return conclude(h, ar, p, NULL, e);
		if (start(h, ar, p, e) < 0)
			return NULL;
	}
	struct value *answer = h->steps.collect(
	    h->steps.context, ar, p->number, value_truthy(dict_get(question, "waits")), e);

	p->is_running = value_is(answer, VALUE_NONE);
	return value_given(answer) ? conclude(h, ar, p, answer, e) : answer;
}
