#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor/guardian.h"
#include "thin/janitor/relay.h"
#include "thin/janitor/rollback.h"
#include "thin/janitor/run_lock.h"
#include "thin/janitor/watcher.h"
#include "thin/undo/journal.h"
#include "wire/options.h"

#define RECHECK_SECONDS 0.01
#define VERDICT_RECHECK_SECONDS 0.1
/* Whatever sent the signal may be stopping sshd, and the rollback may be waiting for just that. */
#define MICROSECONDS_AFTER_SIGNAL 1000000

void
guardian_await_verdict(struct guardian *g)
{
	struct relay *r = g->relay;
	int64_t deadline = clock_deadline(g->agent->options.guard_timeout);

	while (g->watcher >= 0 && !r->commit_wanted && !r->timed_out && r->stop < STOP_DONE) {
		g->turn(g->janitor, VERDICT_RECHECK_SECONDS);
		r->timed_out |= !r->commit_wanted && clock_microseconds() >= deadline;
	}
}

static bool
wait_for_rollback(void *context)
{
	struct guardian *g = context;

	g->turn(g->janitor, RECHECK_SECONDS);
	return g->signalled == 0 ||
	    clock_microseconds() - g->signalled < MICROSECONDS_AFTER_SIGNAL ||
	    !watcher_share_lock(g->watcher, -1);
}

int
guardian_settle(struct guardian *g, struct err *e)
{
	const struct agent *agent = g->agent;

	if (!options_keep_undo(&agent->options))
		return 0;
	g->committed = g->relay->commit_wanted && !g->relay->timed_out &&
	    undo_journal_commit(agent->arena, agent->run_dir, e) == 0;
	if (!g->committed)
		g->summary = rollback_run(agent, agent->run_dir, wait_for_rollback, g, e);
	g->is_unsettled = !g->committed && g->summary == NULL;
	return g->is_unsettled ? err_wrap(e, "the rollback is not finished") : 0;
}

void
guardian_report(const struct guardian *g, struct value *report)
{
	if (!g->committed && g->summary == NULL)
		return;
	dict_set_bool(report, "committed", g->committed);
	dict_set_bool(report, "timed_out", g->relay->timed_out);
	if (g->summary != NULL)
		dict_set(report, "rollback", g->summary);
}

static bool
keep_waiting(void *context)
{
	struct guardian *g = context;

	g->turn(g->janitor, RECHECK_SECONDS);
	return g->signalled == 0;
}

bool
guardian_recover(void *context, const char *run_dir)
{
	struct guardian *g = context;
	struct agent *agent = g->agent;
	bool borrows_lock = g->lock->fd < 0;
	const char *holder;
	struct err e;

	if (agent->options.test) {
		agent->shared->rollback_is_due = true;
		relay_note(g->relay,
		    STR("an earlier run was cut short, and the next run that is not a dry run "
			"will roll it back"));
		return false;
	}
	/* A state run that arrives meanwhile must wait, even if this session needs no lock. */
	if (borrows_lock)
		run_lock_try(g->lock, agent->arena, &holder);
	const struct value *summary = rollback_run(agent, run_dir, keep_waiting, g, &e);

	if (borrows_lock) {
		fd_close(&g->lock->fd);
		fd_close(&g->lock->asking);
	}
	relay_note(g->relay,
	    str_of(str_printf(agent->arena, "an earlier run was cut short, and %s%s",
		summary != NULL ? "has now been rolled back\n" : "is not rolled back: ",
		summary != NULL ? dict_text(summary, "text") : e.text)));
	return summary != NULL;
}
