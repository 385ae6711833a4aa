#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/anew.h"
#include "fleet/session/connect.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"
#include "wire/stream.h"

#define FIRST_PAUSE_SECONDS 0.25
#define PAUSE_SECONDS_MAX 4.0
#define PAUSE_AFTER_REFUSAL_SECONDS 2.0
#define PAUSE_AFTER_REFUSAL_SECONDS_MAX 30.0
#define SILENCE_SECONDS_MAX 30.0
/* An attempt with less time than this would only hide why the earlier ones have failed. */
#define ATTEMPT_SECONDS_MIN 0.5
#define EXIT_SECONDS 0.5
#define FILE_MAX (256 * KIB)

static double
seconds_until(int64_t deadline)
{
	return (double)(deadline - clock_microseconds()) / 1e6;
}

static int
check_file(struct worker *w, const struct anew *a, struct link *l, int64_t deadline, struct err *e)
{
	struct str end = str_of(str_printf(l->arena, "\n%s end", l->marker));

	for (;;) {
		struct str said = stream_unread(&l->stream);

		if (str_find(said, end) != STR_NOT_FOUND)
			return a->check(a->context, str_slice(said, 0, str_find(said, end)), e);
		if (worker_check(w, NULL, e) < 0 || link_check(l, e) < 0)
			return -1;
		if (said.len > FILE_MAX || clock_microseconds() >= deadline)
			return err_set(e, "the login did not finish");
		worker_wait(w, -1, deadline);
	}
}

static int
attempt(struct arena *ar, struct worker *w, const struct anew *a, int64_t deadline, bool *refused,
    struct err *e)
{
	double least = MAX_OF(a->attempt_seconds_min, ATTEMPT_SECONDS_MIN);
	double left = MAX_OF(seconds_until(deadline), least);
	struct roster_host host = *a->host;
	struct login login = { .host = &host,
		.script = a->script,
		.arguments = WORDS(a->argument),
		.without_control_master = true,
		.refused = refused };

	if (a->attempt_seconds_min > 0)
		deadline = clock_deadline(left);
	host.retries = 0;
	host.timeout = host.timeout > 0 ? MIN_OF(host.timeout, left) : left;
	/* These limit a sudo that hangs. */
	host.keepalive = true;
	host.keepalive_interval = MIN_OF(left / 2, SILENCE_SECONDS_MAX);
	host.keepalive_count_max = 1;
	/* The first login may still have those ports. */
	host.remote_port_forwards = list_new(ar);
	struct link *l = connect_host(ar, w, login, NULL, e);

	if (l == NULL)
		return -1;
	int rc = check_file(w, a, l, deadline, e);

	worker_close_link(w, l, rc == 0 ? EXIT_SECONDS : 0);
	return rc;
}

static int
keep_trying(struct arena *ar, struct worker *w, const struct anew *a, struct err *e)
{
	int64_t deadline = clock_deadline(a->seconds);
	double after_refusal = PAUSE_AFTER_REFUSAL_SECONDS;
	int refusals = 0;

	for (double pause = FIRST_PAUSE_SECONDS;; pause = MIN_OF(2 * pause, PAUSE_SECONDS_MAX)) {
		bool refused = false;

		if (attempt(ar, w, a, deadline, &refused, e) == 0)
			return 0;
		if (refused) {
			pause = after_refusal;
			after_refusal = MIN_OF(2 * after_refusal, PAUSE_AFTER_REFUSAL_SECONDS_MAX);
		}
		refusals += refused;
		if (w->gave_up || refusals >= a->refusals_max ||
		    seconds_until(deadline) < 2 * ATTEMPT_SECONDS_MIN)
			return -1;
		log_info("no new login yet: %s", e->text);
		if (worker_sleep(w, MIN_OF(pause, seconds_until(deadline) / 2), e) < 0)
			return -1;
	}
}

int
anew_log_in(struct arena *ar, struct worker *w, const struct anew *a, struct err *e)
{
	/* Through a ControlMaster, the first login has not shown what ssh usually asks. */
	if (!a->is_first)
		w->asking = login_control_path(ar, &(struct login){ .host = a->host }) != NULL ?
		    ASKING_FOR_SSH :
		    ASKING_NOTHING_NEW;
	int rc = keep_trying(ar, w, a, e);

	w->asking = ASKING_ANYTHING;
	return rc;
}
