#include "fleet/job/reboot.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/verdict.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/next_boot.h"
#include "fleet/session/session.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/plan/grain_programs.h"
#include "sls/plan/run.h"
#include "sls/python/tree.h"
#include "wire/boot.h"
#include "wire/options.h"
#include "wire/report.h"
#include "wire/result.h"

/* A reboot only stops such a container. */
#define CONNECTIONS_WITHOUT_RETURN "docker podman"

enum departure {
	DEPARTED, /* the host is going down */
	HELD_BACK, /* the master would not let it, and the session goes on */
	REFUSED, /* by the host, after its session had ended well */
	BROKEN, /* the session did not end well */
};

/* One reboot in the middle of a plan. */
struct passage {
	struct session *session;
	struct arena *arena;
	struct options options; /* the session's, before it ended */
	const struct value *low;
	struct value *report; /* the state's, which the agent has held back */
	double timeout;
	int64_t began;
};

struct sls_reboots
reboot_terms(struct arena *ar, const struct job *job, const struct roster_host *host)
{
	struct sls_reboots terms = { .if_needed = job->reboot_if_needed && !job->orchestrates,
		.timeout = job->reboot_timeout };

	if (job->kind == JOB_DETACH)
		terms.obstacle = "--async";
	else if (job->offline.stand_in != NULL)
		terms.obstacle = "a bundle";
	else if (host->local)
		terms.obstacle = "a run on the master itself, as with --local,";
	else if (host_is_image(host) ||
	    (host->connection != NULL && str_among(host->connection, CONNECTIONS_WITHOUT_RETURN)))
		terms.obstacle = str_printf(ar, "a %s target", host->connection);
	return terms;
}

/* No undo journal outlasts a reboot, so the changes must be ones that the host is to keep. */
static enum departure
depart(struct session *s, struct err *e)
{
	struct worker *w = s->worker;
	const struct sls_run *run = s->host->run;

	w->own = s->link;
	if (w->stop != STOP_NONE) {
		err_format(e, "%s", w->stop_reason);
		return HELD_BACK;
	}
	if (verdict_commit_early(s, run != NULL && run->failed, e) < 0)
		return HELD_BACK;
	int rc = session_wind_up(s, e);

	if (value_truthy(dict_get(s->end, "committed"))) {
		s->options.rollback = false;
		s->options.guard_timeout = 0;
	}
	if (rc == 0 && options_keep_undo(&s->options))
		rc = err_set(e, "the host has not kept the changes");
	if (rc == 0 && w->stop != STOP_NONE)
		rc = err_set(e, "%s", w->stop_reason);
	/* A bundle's own wipe would come after the order, and race with the shutdown. */
	if (rc == 0 && s->host->offline.unpacked != NULL)
		rc = fs_remove(s->host->offline.unpacked, e);
	if (rc == 0 && next_boot_order(s, e) == 0)
		return DEPARTED;
	next_boot_let_go(s);
	if (rc < 0)
		s->loss = str_dup(s->arena, str_of(e->text));
	return rc < 0 ? BROKEN : REFUSED;
}

static int
leave_for_good(struct session *s, struct err *e)
{
	if (depart(s, e) != DEPARTED)
		return err_wrap(e, "the host was not rebooted");
	next_boot_let_go(s);
	return 0;
}

static void
show_progress(const struct passage *p, const char *doing)
{
	const struct sls_host *h = p->session->host;

	if (h->observer.tell != NULL)
		h->observer.tell(h->observer.context,
		    &(struct state_event){ .begun = str_printf(p->arena, "%s (%s)",
					       dict_text(p->low, "__id__"), doing),
			.planned = h->run->lows.len });
}

static double
seconds_taken(const struct passage *p)
{
	return (double)(clock_microseconds() - p->began) / 1e6;
}

static void
add_duration(const struct passage *p)
{
	const struct value *before = dict_get(p->report, "duration");

	dict_set(p->report, "duration",
	    value_float(p->arena,
		(value_is_number(before) ? value_as_float(before) : 0) + 1000 * seconds_taken(p)));
}

/* Half a run cannot be left to the next, as --cron leaves a whole one, so it waits for the lock. */
static int
come_back(const struct passage *p, enum departure departure, struct err *e)
{
	struct session *s = p->session;
	struct sls_host *h = s->host;
	const char *old = dict_text(s->hello, "boot");
	struct options next = p->options;

	if (next.lock == LOCK_OR_FAIL)
		next.lock = LOCK_OR_WAIT;
	if (s->lock == LOCK_OR_FAIL)
		s->lock = LOCK_OR_WAIT;
	if (next.queue_timeout == 0)
		next.queue_timeout = p->timeout;
	s->options = next;
	int rc = departure == DEPARTED ?
	    next_boot_log_in(s, old != NULL ? old : BOOT_UNKNOWN, p->timeout, e) :
	    session_open_anew(s, e);

	if (rc < 0) {
		s->options.rollback = false;
		s->options.guard_timeout = 0;
		s->loss = str_dup(s->arena, str_of(e->text));
		return -1;
	}
	s->worker->own = s->link;
	h->python->is_told[PYTHON_ON_HOST] = false;
	container_clear(h->render.templates);
	if (session_lock(s, e) < 0 || sls_host_set_grains(h, s->hello, e) < 0)
		return -1;
	return grain_programs_run(h, e);
}

static int
await_return(const struct passage *p, struct err *e)
{
	show_progress(p, "rebooting");
	int rc = come_back(p, DEPARTED, e);

	report_amend(p->arena, p->report, rc == 0,
	    rc == 0 ? str_printf(p->arena, "Rebooted, and back after %.0f s", seconds_taken(p)) :
		      str_printf(p->arena, "The reboot was ordered, but %s", e->text));
	return rc;
}

/* The error says why the host has not departed. */
static int
stay(const struct passage *p, enum departure departure, struct err *e)
{
	report_not_rebooted(p->arena, p->report, e->text);
	if (departure == BROKEN || p->session->worker->stop != STOP_NONE)
		return -1;
	return departure == REFUSED ? come_back(p, departure, e) : 0;
}

/* Completes the report. Unless it fails, an agent is ready to go on. */
static int
pass_through(const struct passage *p, struct err *e)
{
	struct session *s = p->session;

	show_progress(p, "cleaning up");
	enum departure departure = depart(s, e);

	/* The commit comes before the order, so it holds even if the host refuses that. */
	if (options_keep_undo(&p->options) && !options_keep_undo(&s->options))
		report_amend(p->arena, p->report, true,
		    "The changes up to here were committed, and no rollback undoes them");
	int rc = departure == DEPARTED ? await_return(p, e) : stay(p, departure, e);

	add_duration(p);
	/* A host that counts as busy has not been touched. */
	if (rc < 0 && session_was_busy(s))
		dict_take(s->end, "busy");
	return rc;
}

static int
reboot_midway(struct session *s, struct arena *ar, const struct value *wish, struct err *e)
{
	const struct value *timeout = dict_get(wish, "timeout");
	struct passage p = { .session = s,
		.arena = ar,
		.options = s->options,
		.report = dict_get(dict_get(wish, "checkpoint"), "report"),
		.timeout = value_is_number(timeout) && value_as_float(timeout) > 0 ?
		    MIN_OF(value_as_float(timeout), INT32_MAX) :
		    s->host->reboots.timeout,
		.began = clock_microseconds() };
	struct err malformed;

	if ((p.low = run_state(s->host, p.report, e)) == NULL)
		return -1;
	if (pass_through(&p, e) == 0)
		return 0;
	run_record(s->host, p.report, &malformed);
	return -1;
}

struct value *
reboot_call(void *session, struct arena *ar, struct value *request, struct err *e)
{
	struct session *s = session;
	struct sls_host *h = s->host;
	struct value *plan = dict_get(request, "plan");

	for (size_t reboots = 0;; reboots++) {
		struct value *answer = session_call(s, ar, request, e);
		const struct value *wish = dict_get(answer, "reboot");

		if (wish == NULL || s->open_calls > 0)
			return answer;
		if (dict_get(wish, "checkpoint") == NULL)
			return leave_for_good(s, e) == 0 ? answer : NULL;
		if (plan == NULL || h->reboots.obstacle != NULL || reboots >= h->run->begun_count)
			return err_null(e, "the agent asked for a reboot out of turn");
		if (reboot_midway(s, ar, wish, e) < 0)
			return NULL;
		dict_set(plan, "checkpoint", dict_get(wish, "checkpoint"));
		sls_python_announce(h, &h->agent, request);
	}
}
