#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/history/description.h"
#include "cli/history/keeper.h"
#include "cli/history/record.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/value.h"

/* A run is named by its start in UTC, to the microsecond, like a job in Salt. */
#define NAME_FORMAT "%Y%m%d%H%M%S"
#define SECOND_DIGITS 14
#define NAME_DIGITS 20
#define DEFAULT_KEEP_SECONDS 86400
/* A keeper has shorter limits of its own, so this is only for one that is stuck. */
#define KEEPER_PATIENCE 3

const char *
record_dir(const struct config *c)
{
	return path_join(c->arena, derived_cache_dir(c), "history");
}

const char *
record_queue_path(struct arena *ar, const char *dir, const char *name)
{
	return str_printf(ar, "%s/%s" RECORD_QUEUE_SUFFIX, dir, name);
}

double
record_keep_seconds(const struct config *c)
{
	if (config_value(c, "keep_jobs_seconds") != NULL)
		return config_seconds(c, "keep_jobs_seconds");
	return config_value(c, "keep_jobs") != NULL ? config_seconds(c, "keep_jobs") * 3600 :
						      DEFAULT_KEEP_SECONDS;
}

const char *
record_new_name(struct arena *ar)
{
	char stamp[NAME_DIGITS];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), NAME_FORMAT, gmtime_r(&now.tv_sec, &parts));
	return str_printf(ar, "%s%06ld", stamp, now.tv_nsec / 1000);
}

int64_t
record_name_time(struct str name)
{
	char stamp[NAME_DIGITS];
	struct tm parts = { 0 };
	int64_t microseconds;

	if (name.len != NAME_DIGITS || !str_only(name, ASCII_DIGITS) ||
	    !str_to_int(str_from(name, SECOND_DIGITS), 10, &microseconds) ||
	    strptime(name.ptr, NAME_FORMAT, &parts) == NULL)
		return -1;
	int64_t seconds = timegm(&parts);

	/* No two names may have one time, as February 30 and March 2 would. */
	strftime(stamp, sizeof(stamp), NAME_FORMAT, &parts);
	return seconds >= 0 && str_starts(name, stamp) ? seconds * 1000000 + microseconds : -1;
}

int64_t
record_file_time(const char *path, const char *suffix)
{
	const char *slash = strrchr(path, '/');
	struct str name = str_of(slash != NULL ? slash + 1 : path);

	return str_ends(name, suffix) ?
	    record_name_time(str_slice(name, 0, name.len - strlen(suffix))) :
	    -1;
}

/* A line that was cut short is passed over by whoever reads the file. */
static void
give_up(struct record *r)
{
	log_error("cannot write the record %s: %s", r->path, strerror(errno));
	r->failed = true;
}

void
record_note(struct record *r, const struct value *entry)
{
	if (r->fd < 0 || r->failed)
		return;
	struct buf line = buf_new(arena_new());

	output_json_line(&line, entry);
	buf_add_char(&line, '\n');
	if (fd_write(r->fd, buf_str(&line)) < 0)
		give_up(r);
	if (r->keeper > 0)
		send(r->keeper_socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	arena_free(line.arena);
}

/* Without a keeper the run stays in the queue, for the next one. */
static void
start_keeper(struct record *r, const struct config *c, const struct job *job)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		keeper_main(c, job, r, ends[1]);
	}
	close(ends[1]);
	r->keeper = MAX_OF(pid, 0);
	r->keeper_socket = ends[0];
	if (pid < 0)
		close(ends[0]);
}

/* Passes on what the keeper has logged. It may be killed at any point without harm. */
static void
stop_keeper(struct record *r, struct arena *ar)
{
	struct pollfd socket = { .fd = r->keeper_socket, .events = POLLIN };
	int64_t deadline = clock_deadline(KEEPER_PATIENCE);
	struct buf said = buf_new(ar);
	ssize_t got;

	shutdown(socket.fd, SHUT_WR);
	while (poll(&socket, 1, clock_poll_timeout(deadline)) > 0 &&
	    (got = read(socket.fd, buf_room(&said, KIB), KIB)) > 0)
		buf_commit(&said, (size_t)got);
	kill(r->keeper, SIGKILL);
	waitpid(r->keeper, NULL, 0);
	close(socket.fd);
	r->keeper = 0;
	if (said.len > 0)
		log_pass_on(buf_str(&said));
}

struct record
record_start(const struct config *c, const struct job *job, const struct tally *tally)
{
	struct record r = { .fd = -1 };
	struct err e;

	if (!config_flag(c, "job_cache"))
		return r;
	const char *name = job->kind == JOB_DETACH ? dict_text(job->detach_order, "jid") :
						     record_new_name(c->arena);

	r.path = record_queue_path(c->arena, record_dir(c), name);
	if (fs_make_dirs(derived_cache_dir(c), 0755, &e) < 0 ||
	    fs_make_dirs(record_dir(c), 0700, &e) < 0 ||
	    ((r.fd = open(r.path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 &&
		err_sys(&e, "cannot write %s", r.path) < 0)) {
		log_error(
		    "this run cannot be recorded: %s; set cachedir, or job_cache: False", e.text);
		r.failed = true;
		return r;
	}
	/* No child inherits this kind of lock. */
	fcntl(r.fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
	record_note(&r, description_of_run(c, job, tally, name));
	if (r.failed)
		unlink(r.path);
	else
		r.name = name;
	/* Even on a full disk, since it removes what has expired. */
	start_keeper(&r, c, job);
	return r;
}

void
record_step(struct record *r, int64_t number, const char *name, const struct host_tally *host,
    struct value *result)
{
	struct arena *ar = arena_new();
	struct value *entry = dict_new(ar);

	dict_set_text(entry, "host", host->id);
	dict_set_text(entry, "outcome", tally_group_name(host->outcome));
	dict_set_bool(entry, "changed", host->changed);
	dict_set(entry, "seconds", value_float(ar, round(host->seconds * 1000) / 1000));
	dict_set_bool(entry, "delivered", host->delivered);
	dict_set(entry, "return", result);
	if (name != NULL) {
		dict_set_int(entry, "step", number);
		dict_set_text(entry, "step_name", name);
	}
	record_note(r, entry);
	arena_free(ar);
}

void
record_host(struct record *r, const struct host_tally *host, struct value *result)
{
	record_step(r, 0, NULL, host, result);
}

void
record_words(struct record *r, const struct config *c, const struct job *job)
{
	if (r->fd < 0 || !value_truthy(job->keywords))
		return;
	struct value *note = dict_new(c->arena);

	dict_set(note, "words", dict_get(description_of_command(c, job), "words"));
	record_note(r, note);
}

bool
record_sync(struct record *r)
{
	if (r->fd >= 0 && !r->failed && fsync(r->fd) < 0)
		give_up(r);
	return r->fd >= 0 && !r->failed;
}

void
record_finish(struct record *r, int status)
{
	struct arena *ar = arena_new();
	struct value *end = dict_new(ar);

	dict_set_int(end, "ended", time(NULL));
	dict_set_int(end, "status", status);
	record_note(r, end);
	if (r->keeper > 0)
		stop_keeper(r, ar);
	fd_close(&r->fd);
	arena_free(ar);
}
