#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/pulse.h"
#include "cli/config/derived.h"
#include "cli/history/db.h"
#include "cli/history/expiry.h"
#include "cli/history/intake.h"
#include "cli/history/keeper.h"
#include "cli/history/queue.h"
#include "cli/history/record.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "sls/git/local.h"

/* For how many seconds each of these may keep a finished run from exiting. */
#define GRACE_FOR_GIT 1.0
#define GRACE_FOR_CHORES 0.25
/* A lock is waited for while the run goes on, and at least this long. */
#define LEAST_WAIT_FOR_LOCK 0.15
/* A checkpoint syncs, so it is better made at the start of a run than at its end. */
#define LOG_MAX_AT_START (128 * KIB)
#define LOG_MAX_AT_END (512 * KIB)

struct keeper {
	const struct config *config;
	const struct record *record;
	int socket;
	int64_t run_ended; /* CLOCK_NEVER while it goes on */
	int64_t chores_started;
};

static void
listen_to_run(struct keeper *k, int timeout)
{
	char news[KIB];

	if (k->run_ended == CLOCK_NEVER &&
	    poll(&(struct pollfd){ .fd = k->socket, .events = POLLIN }, 1, timeout) > 0 &&
	    read(k->socket, news, sizeof(news)) <= 0)
		k->run_ended = clock_microseconds();
}

static bool
run_has_ended(struct keeper *k, double seconds_ago)
{
	listen_to_run(k, 0);
	return k->run_ended != CLOCK_NEVER && tally_seconds_since(k->run_ended) >= seconds_ago;
}

static int
limit_git(void *context, struct err *e)
{
	return run_has_ended(context, GRACE_FOR_GIT) ? err_set(e, "git takes too long") : 0;
}

static bool
may_wait(void *context, double waited)
{
	return waited < LEAST_WAIT_FOR_LOCK || !run_has_ended(context, 0);
}

static bool
has_time(void *context)
{
	struct keeper *k = context;

	return tally_seconds_since(k->chores_started) < GRACE_FOR_CHORES ||
	    !run_has_ended(k, GRACE_FOR_CHORES);
}

static void
log_to_run(void *context, struct str line)
{
	const struct keeper *k = context;

	send(k->socket, line.ptr, line.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void
note_roots(struct keeper *k, const struct job *job, struct record *record)
{
	struct arena *ar = k->config->arena;
	struct value *note = dict_new(ar);
	const char *env = dict_text(job->keywords, "saltenv");

	if (env == NULL)
		env = dict_text(job->opts, "saltenv");
	pulse_set(limit_git, k);
	dict_set(note, "roots",
	    git_versions(ar, derived_cache_dir(k->config), job->opts, env != NULL ? env : "base"));
	pulse_set(NULL, NULL);
	record_note(record, note);
}

/* A chore that fails does not keep the next from being tried: on a full disk, it may make room. */
static void
do_chores(struct keeper *k, struct db *db)
{
	k->chores_started = clock_microseconds();
	if (intake_all(db, k->config, k->record->path) < 0 && db_recover(db))
		log_warning("%s", db->err.text);
	if (expiry_apply(db, k->config) < 0 && db_recover(db))
		log_warning("%s", db->err.text);
	db_checkpoint_above(db, LOG_MAX_AT_START);
}

static int
keep(struct db *db, void *context)
{
	struct keeper *k = context;
	struct queue_reader own = { .path = k->record->path };
	bool is_last;

	do_chores(k, db);
	if (k->record->name == NULL)
		return db_status(db);
	do {
		/* Listening first would miss the lines whose news came during the chores. */
		is_last = k->run_ended != CLOCK_NEVER;
		if (queue_store_news(db, &own) < 0)
			return -1;
		listen_to_run(k, -1);
	} while (!is_last);
	/* As for any file, the kernel may write it later, unless a host has given up its copy. */
	if (own.holds_delivery && db_sync(db) < 0)
		return -1;
	unlink(own.path);
	db_checkpoint_above(db, LOG_MAX_AT_END);
	return 0;
}

void
keeper_main(const struct config *c, const struct job *job, struct record *record, int socket)
{
	struct keeper k = { c, record, socket, .run_ended = CLOCK_NEVER };
	struct db_owner owner = { &k, may_wait, has_time };
	struct err e;

	/* The run handles these, and then ends its keeper. Nobody must wait for this one's output.
	 */
	setsid();
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	for (int fd = STDIN_FILENO, null = open("/dev/null", O_RDWR | O_CLOEXEC);
	     fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	log_divert(log_to_run, &k);
	if (job->kind != JOB_RAW)
		note_roots(&k, job, record);
	if (db_use(record_dir(c), &owner, keep, &k, &e) < 0 && record->name != NULL)
		log_say(e.sys == EBUSY ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
		    "%s; this run waits in %s, and a later one will store it", e.text,
		    record->path);
	_exit(0);
}
