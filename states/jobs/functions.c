/* The jobs.* functions that run on the host: they list, read, kill and remove detached jobs. */

#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/families.h"
#include "states/jobs/replay.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/janitor/job_file.h"

/* The janitor gives a command a second after TERM. A package manager may take longer. */
#define KILL_SECONDS 3
#define RECHECK_SECONDS 0.01

struct job_args {
	const char *jid;
	bool wait;
};

#define JID_ROW ARG(struct job_args, jid, ARG_TEXT, "what --async has printed", .required = true)

static const struct arg_spec jid_spec[] = { JID_ROW, { 0 } };
static const struct arg_spec read_spec[] = {
	JID_ROW,
	ARG(struct job_args, wait, ARG_BOOL, "wait until it has ended"),
	{ 0 },
};

struct job {
	const char *path;
	int fd;
	const struct value *header;
};

/* Fails for another host ID's job, since several hosts of a roster may be one machine. */
static bool
open_job(struct task *t, const char *path, struct job *job)
{
	*job = (struct job){ .path = path, .fd = job_file_open(path) };
	job->header = job->fd >= 0 ? replay_header(t->arena, job->fd) : NULL;
	if (!value_is_text(dict_get(job->header, "host"), t->agent->options.id))
		fd_close(&job->fd);
	return job->fd >= 0;
}

static int
find_job(struct task *t, const char *jid, struct job *job)
{
	const struct value *paths = job_file_list(t->arena, jid);

	for (size_t i = 0; i < paths->len; i++)
		if (open_job(t, paths->items[i]->str.ptr, job))
			return 0;
	return err_set(
	    t->err, "there is no job %s here; it may have been collected, or have expired", jid);
}

static struct value *
summary_of(struct task *t, const struct job *job)
{
	struct value *summary = replay_job(t->arena, job->fd, job->header, t->err);

	if (summary == NULL)
		return NULL;
	dict_take(summary, "return");
	dict_take(summary, "warnings");
	return summary;
}

static struct value *
jobs_list(struct task *t, UNUSED const void *args)
{
	const struct value *paths = job_file_list(t->arena, NULL);
	struct value *all = dict_new(t->arena);
	struct job job;

	for (size_t i = 0; i < paths->len; i++) {
		if (!open_job(t, paths->items[i]->str.ptr, &job))
			continue;
		struct value *summary = summary_of(t, &job);

		close(job.fd);
		if (summary == NULL)
			return NULL;
		dict_set(all, dict_text(job.header, "jid"), summary);
	}
	return all;
}

static struct value *
jobs_read(struct task *t, const void *args)
{
	const struct job_args *a = args;
	struct job job;

	if (find_job(t, a->jid, &job) < 0)
		return NULL;
	if (a->wait)
		flock(job.fd, LOCK_SH);
	struct value *result = replay_job(t->arena, job.fd, job.header, t->err);

	close(job.fd);
	t->retcode = result != NULL && !str_among(dict_text(result, "status"), "running succeeded");
	return result;
}

static struct value *
jobs_forget(struct task *t, const void *args)
{
	const struct job_args *a = args;
	struct job job;
	int rc = find_job(t, a->jid, &job);

	if (rc < 0)
		return NULL;
	if (job_file_is_running(job.fd))
		rc = err_set(t->err, "the job %s is still running", a->jid);
	else if (unlink(job.path) < 0)
		rc = err_sys(t->err, "cannot remove %s", job.path);
	close(job.fd);
	return rc < 0 ? NULL : value_bool(true);
}

/* While the file is locked, the number in it is that of the job's janitor. */
static struct value *
jobs_kill(struct task *t, const void *args)
{
	const struct job_args *a = args;
	int64_t deadline = clock_deadline(KILL_SECONDS);
	struct job job;

	if (find_job(t, a->jid, &job) < 0)
		return NULL;
	if (job_file_is_running(job.fd) && dict_int(job.header, "pid", 0) > 1)
		kill((pid_t)dict_int(job.header, "pid", 0), SIGTERM);
	while (job_file_is_running(job.fd) && clock_microseconds() < deadline)
		clock_sleep(RECHECK_SECONDS);
	struct value *summary = summary_of(t, &job);

	close(job.fd);
	return summary;
}

static const struct function_def functions[] = {
	DEFINE("jobs.forget", "Remove the result of a detached job that has ended.", jid_spec,
	    struct job_args, jobs_forget),
	DEFINE("jobs.kill", "End a detached job, as a second Ctrl-C ends a run.", jid_spec,
	    struct job_args, jobs_kill),
	DEFINE_WITHOUT_ARGS(
	    "jobs.list", "The detached jobs that run, or have not been collected.", jobs_list),
	DEFINE("jobs.read", "As jobs.lookup, but the result stays on the host.", read_spec,
	    struct job_args, jobs_read),
	{ .run = NULL },
};

const struct family family_jobs = { NULL, FUNCTION_TABLES(functions) };
