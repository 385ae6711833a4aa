#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/session/connect.h"
#include "fleet/session/credentials.h"
#include "fleet/session/thin.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/askpass.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"
#include "fleet/ssh/nagle.h"
#include "fleet/ssh/pre_hook.h"
#include "fleet/ssh/progress.h"
#include "wire/stream.h"

/* What start-up files may print before the shim speaks. */
#define NOISE_MAX MIB
#define SHIM_LINE_MAX (8 * KIB)
/* One for each directory that the shim tries. */
#define UPLOADS_MAX 4
#define UPLOAD_BLOCK (32 * KIB)
#define CLEAN_UP_SECONDS 1.5
#define PAUSE_SECONDS_MAX 8.0
/* sshd drops connections at random while too many are logging in, as behind one jump host. */
#define CROWDED_RETRIES 10
/*
 * By default sshd holds a login that it has taken, and that fails, against the master's address for
 * this many seconds. These add up, and at 15 it refuses the address (PerSourcePenalties).
 */
#define PENALTY_BEFORE_AUTHENTICATION 1
#define PENALTY_IN_AUTHENTICATION 5

enum failure {
	FAILURE_FINAL,
	FAILURE_NO_ROUTE,
	FAILURE_TIMEOUT,
	FAILURE_CROWDED,
	FAILURE_TOO_MANY_KEYS,
	FAILURE_NO_TRACE,
};

struct attempt {
	struct arena *arena;
	struct worker *worker;
	const struct login *login;
	const struct thins *thins;
	struct link *link;
	struct credentials credentials;
	struct nagle nagle;
	int askpass;
	int64_t deadline; /* for the login */
	bool logged_in;
	bool becoming; /* sudo or its like has been started, and the shim has not */
	bool shim_started;
	bool self_explained; /* ssh has nothing to add to the error */
	const struct thin *thin;
	size_t noise;
	size_t uploads;
	enum stage stage;
	enum failure failure;
};

static int
upload(struct attempt *a, const char *formats, struct err *e)
{
	struct thin_tarball tarball;

	if (a->thin == NULL || ++a->uploads > UPLOADS_MAX)
		return err_set(e, "the shim asked for the thin out of turn");
	struct arena *ar = arena_new();
	int rc = thin_tarball(ar, a->thin, formats, &tarball, e);

	if (rc == 0) {
		size_t blocks = (tarball.bytes.len - 1) / UPLOAD_BLOCK;

		/* The empty lines end whatever character an earlier upload has left half read. */
		stream_write(&a->link->stream,
		    str_of(str_printf(ar, "\n\n\n\n%s %s %zu %zu %zu %s %s %d %jd\n",
			a->link->marker, tarball.format, UPLOAD_BLOCK, blocks,
			tarball.bytes.len - blocks * UPLOAD_BLOCK, tarball.digest,
			a->thin->agent_digest, THIN_AGENT_START, (intmax_t)a->thin->agent_size)));
		stream_write(&a->link->stream, tarball.bytes);
		log_info("sent the thin %s (%zu bytes)", tarball.digest, tarball.bytes.len);
	}
	arena_free(ar);
	return rc;
}

static void
note_login(struct attempt *a)
{
	a->logged_in = true;
	a->deadline = CLOCK_NEVER;
	a->link->liveness = login_liveness(a->login->host);
	/* The shim can only count in whole seconds. */
	a->link->liveness.count++;
	fd_close(&a->askpass);
	credentials_settle(&a->credentials, true, buf_str(&a->link->said));
}

/* Returns 1 if the script is ready, 0 if there is more to come, or -1. */
static int
take_line(struct attempt *a, struct str line, struct err *e)
{
	if (!a->logged_in)
		note_login(a);
	/*
	 * A prompt is answered only while sudo starts. Otherwise any host could get the sudo
	 * password by printing one.
	 */
	a->becoming = str_is(line, "become") && a->login->host->sudo && !a->shim_started;
	/* A refusal quotes the script after its reason, which must not be pushed out. */
	if (a->becoming)
		a->link->said_max += strlen(a->login->script);
	a->shim_started |= !str_starts(line, "note ");
	if (str_is(line, "ready"))
		return 1;
	if (str_skip(&line, "note "))
		log_info("%s", line.ptr);
	else if (str_skip(&line, "upload "))
		return upload(a, line.ptr, e);
	else if (str_skip(&line, "system ") && a->thins != NULL)
		a->self_explained = (a->thin = thins_choose(a->thins, line.ptr, e)) == NULL;
	else if (!a->becoming && !str_is(line, "alive"))
		a->self_explained =
		    err_set(e, "%s",
			line.ptr + (str_starts(line, "error ") ? strlen("error ") : 0)) < 0;
	return a->self_explained ? -1 : 0;
}

/* With a terminal, sudo's messages arrive on standard output. Keep them for the error. */
static void
keep_noise(struct attempt *a, struct str line)
{
	if (a->becoming && line.len > 0 && a->link->said.len < SHIM_LINE_MAX)
		buf_printf(&a->link->said, "%.*s\n", STR_ARG(line));
}

static int
read_lines(struct attempt *a, struct err *e)
{
	struct stream *stream = &a->link->stream;
	int rc = 0;

	while (rc == 0) {
		struct str unread = str_slice(stream_unread(stream), 0, SHIM_LINE_MAX);
		struct str line;
		struct str rest;

		if (!str_cut(unread, "\n", &line, &rest) && unread.len < SHIM_LINE_MAX)
			break;
		line = str_of(str_dup(a->arena, str_trim_right(line)));
		stream_consume(stream, unread.len - rest.len);
		a->noise += unread.len - rest.len;
		if (a->noise > NOISE_MAX)
			return err_set(e,
			    "the login printed more than %zu MiB, and the shim did not start",
			    NOISE_MAX / MIB);
		if (str_skip(&line, a->link->marker) && str_skip(&line, " "))
			rc = take_line(a, line, e);
		else
			keep_noise(a, line);
	}
	return rc;
}

static bool
ends_with_prompt(struct str output)
{
	size_t newline = str_find_last(output, STR("\n"));
	struct str last = str_trim(str_from(output, newline != STR_NOT_FOUND ? newline : 0));

	return str_ends(last, ":") && str_find(last, STR("assword")) != STR_NOT_FOUND;
}

/* The job has not started yet, so its output can never pass for a prompt. */
static int
answer_sudo(struct attempt *a, struct err *e)
{
	struct link *l = a->link;

	if (!a->becoming ||
	    (!ends_with_prompt(stream_unread(&l->stream)) && !ends_with_prompt(buf_str(&l->said))))
		return 0;
	stream_consume(&l->stream, stream_unread(&l->stream).len);
	buf_truncate(&l->said, 0);
	const char *password = credentials_for_sudo(&a->credentials, e);

	if (password == NULL) {
		a->self_explained = true;
		return -1;
	}
	stream_write(&l->stream, str_of(str_printf(a->arena, "%s\n", password)));
	l->stream.heard = clock_microseconds();
	return 0;
}

static int
answer_ssh(struct attempt *a, struct err *e)
{
	int64_t asked = clock_microseconds();
	struct askpass_request request;

	if (!askpass_accept(a->arena, a->askpass, a->link->proc.pid, &request))
		return 0;
	if (credentials_answer_ssh(&a->credentials, &request, e) < 0) {
		a->self_explained = true;
		/* End ssh first: if the helper declined, ssh would try an empty password. */
		worker_close_link(a->worker, a->link, 0);
		fd_close(&request.fd);
		return -1;
	}
	/* The time that the operator takes to answer does not count towards the timeout. */
	if (a->deadline != CLOCK_NEVER)
		a->deadline += clock_microseconds() - asked;
	return 0;
}

/* Returns whether ssh has a question. */
static bool
await_news(struct attempt *a)
{
	bool tends = a->login->shortcuts && host_uses_ssh(a->login->host) && !a->logged_in;
	int64_t due = tends ? nagle_tend(&a->nagle, a->link) : CLOCK_NEVER;

	return worker_wait(a->worker, a->askpass, MIN_OF(due, a->deadline));
}

static int
converse(struct attempt *a, struct err *e)
{
	for (;;) {
		int ready = read_lines(a, e);

		if (ready != 0)
			return ready < 0 ? -1 : 0;
		if (worker_check(a->worker, NULL, e) < 0) {
			a->self_explained = true;
			return -1;
		}
		if (link_check(a->link, e) < 0)
			return a->logged_in ? -1 : err_set(e, "cannot log in");
		if (clock_microseconds() >= a->deadline) {
			a->failure = FAILURE_TIMEOUT;
			return err_set(
			    e, "no login within the timeout of %g s", a->login->host->timeout);
		}
		if (answer_sudo(a, e) < 0)
			return -1;
		/* Lines may have come while it waited for the operator. */
		if (str_find(stream_unread(&a->link->stream), STR("\n")) == STR_NOT_FOUND &&
		    !a->link->stream.ended && await_news(a) && answer_ssh(a, e) < 0)
			return -1;
	}
}

static bool
has_said(const struct attempt *a, const char *text)
{
	return str_find(buf_str(&a->link->said), str_of(text)) != STR_NOT_FOUND;
}

/* Whether the other side closed the connection before sshd had said a word. */
static bool
was_dropped(const struct attempt *a)
{
	/* A jump host that could not reach the host says so, and then closes in the same way. */
	if (a->stage > STAGE_CONNECTED || has_said(a, "connect failed") ||
	    has_said(a, "connect to host") || has_said(a, "Could not resolve") ||
	    has_said(a, "timed out"))
		return false;
	return a->stage == STAGE_CONNECTED || has_said(a, "Connection closed") ||
	    has_said(a, "Connection reset");
}

static enum failure
classify(const struct attempt *a)
{
	if (a->logged_in || a->self_explained || a->credentials.password != NULL ||
	    has_said(a, "Host key verification failed") || has_said(a, "Permission denied ("))
		return FAILURE_FINAL;
	/* Another program's failures cannot be told apart, so `retries` holds for them all. */
	if (!host_uses_ssh(a->login->host))
		return FAILURE_NO_ROUTE;
	if (has_said(a, "Too many authentication failures"))
		return a->stage == STAGE_AUTHENTICATING ? FAILURE_TOO_MANY_KEYS : FAILURE_FINAL;
	if (a->failure == FAILURE_TIMEOUT)
		return FAILURE_TIMEOUT;
	if (a->link->status != 255 || a->stage == STAGE_AUTHENTICATING)
		return FAILURE_FINAL;
	if (has_said(a, "option: logverbose") && !a->login->without_trace)
		return FAILURE_NO_TRACE;
	return was_dropped(a) ? FAILURE_CROWDED : FAILURE_NO_ROUTE;
}

static void
name_keys(const struct progress *progress, struct err *e)
{
	err_append(
	    e, progress->keys.len > 0 ? "\nssh offered these keys:" : "\nssh offered no key");
	for (size_t i = 0; i < progress->keys.len; i++)
		err_append(e, "\n  %s", progress->keys.items[i]);
}

/* A refusal of sudo quotes the whole command line. Leaves only the program of that. */
static void
drop_quoted_shim(struct attempt *a)
{
	struct str before;
	struct str rest;

	if (!str_cut(
		str_of(str_dup(a->arena, buf_str(&a->link->said))), "/bin/sh -c ", &before, &rest))
		return;
	size_t end = str_find_last(rest, STR("' as "));

	/* In another language, the rest of the line goes too. */
	if (end == STR_NOT_FOUND)
		end = strcspn(rest.ptr, "\n");
	buf_truncate(&a->link->said, before.len);
	buf_printf(&a->link->said, "/bin/sh%.*s", STR_ARG(str_from(rest, end)));
}

static void
give_up(struct attempt *a, struct err *e)
{
	bool may_have_made_files =
	    a->logged_in && !a->becoming && !stream_is_silent(&a->link->stream, a->link->liveness);

	worker_close_link(a->worker, a->link,
	    may_have_made_files || a->link->stream.ended ? CLEAN_UP_SECONDS : 0);
	struct progress progress = progress_take(a->arena, &a->link->said);

	a->stage = progress.stage;
	credentials_settle(&a->credentials, false, buf_str(&a->link->said));
	if (a->becoming && !a->self_explained) {
		drop_quoted_shim(a);
		err_format(e, "%s failed%s", a->login->host->sudo_method,
		    has_said(a, "must have a tty") ? "; set tty: True" : "");
	}
	if (!a->self_explained)
		link_explain(a->link, e);
	if (!a->self_explained && a->login->host->connect_command != NULL && a->link->said.len == 0)
		err_append(e,
		    "\nconnect_command must give its last argument to a shell, and pass standard "
		    "input and output on unchanged");
	if (!a->logged_in && a->stage == STAGE_AUTHENTICATING)
		name_keys(&progress, e);
	a->failure = classify(a);
}

static int
try_once(struct attempt *a, struct err *e)
{
	const struct roster_host *host = a->login->host;
	const char *marker = str_printf(a->arena, "thinctl-%s", random_hex(a->arena, 6));
	struct words environment = words_environment(a->arena);
	int rc = -1;

	a->credentials = credentials_new(a->arena, a->worker, host);
	a->deadline = clock_deadline(host->local ? 0 : host->timeout);
	if (host_uses_ssh(host) && (a->askpass = askpass_listen(&environment, e)) < 0)
		return -1;
	struct proc_spec spec = { .argv = login_command(a->arena, a->login, marker, e),
		.env = environment.items,
		.die_with_parent = true };

	if (spec.argv != NULL && (a->link = link_start(a->arena, &spec, e)) != NULL) {
		a->link->marker = marker;
		if (host->connection != NULL)
			a->link->program = host->connection;
		if (host->local || host_is_image(host))
			a->link->stream.compress = NULL;
		worker_add_link(a->worker, a->link);
		if ((rc = converse(a, e)) < 0)
			give_up(a, e);
	}
	fd_close(&a->askpass);
	return rc;
}

/* Changes whatever of thinctl's own may have caused the failure. Returns whether it did. */
static bool
try_otherwise(struct arena *ar, struct login *login, enum failure failure)
{
	const char *socket = NULL;

	/* OpenSSH 8.4 refuses the option, before it connects. */
	if (failure == FAILURE_NO_TRACE)
		return login->without_trace = true;
	/* The user's keys may have used up the tries before salt-ssh's had its turn. */
	if (failure == FAILURE_TOO_MANY_KEYS && login->host->salt_key != NULL &&
	    !login->only_salt_key)
		return login->only_salt_key = true;
	if (failure != FAILURE_TIMEOUT || login->without_control_master ||
	    (socket = login_control_path(ar, login)) == NULL)
		return false;
	log_warning("the ControlMaster at %s does not answer; connecting without it", socket);
	return login->without_control_master = true;
}

static double
penalty_seconds(enum stage stage)
{
	if (stage == STAGE_AUTHENTICATING)
		return PENALTY_IN_AUTHENTICATION;
	return stage == STAGE_GREETED ? PENALTY_BEFORE_AUTHENTICATION : 0;
}

struct link *
connect_host(struct arena *ar, struct worker *w, struct login login, const struct thins *thins,
    struct err *e)
{
	int64_t retries = login.host->retries;
	int crowded_retries = CROWDED_RETRIES;

	if (pre_hook_run(ar, login.host, e) < 0 || login_check_keys(ar, login.host, e) < 0)
		return NULL;
	for (double pause = 0.25;;) {
		struct attempt a = {
			.arena = ar, .worker = w, .login = &login, .thins = thins, .askpass = -1
		};

		if (try_once(&a, e) == 0) {
			a.link->liveness = login_liveness(login.host);
			buf_truncate(&a.link->said, 0);
			return a.link;
		}
		if (try_otherwise(ar, &login, a.failure))
			continue;
		if (login.refused != NULL)
			*login.refused =
			    a.failure == FAILURE_FINAL || a.failure == FAILURE_TOO_MANY_KEYS;
		if (a.failure == FAILURE_FINAL || a.failure == FAILURE_TOO_MANY_KEYS ||
		    ((a.failure != FAILURE_CROWDED || crowded_retries-- <= 0) && retries-- <= 0))
			return NULL;
		log_info("trying again: %s", e->text);
		/*
		 * The pause is random, so that logins that were dropped together do not come back
		 * together.
		 */
		double seconds = pause * (0.5 + (double)random_below(1000) / 1000);

		if (worker_sleep(w, penalty_seconds(a.stage) + seconds, e) < 0)
			return NULL;
		pause = MIN_OF(pause * (a.failure == FAILURE_CROWDED ? 1.3 : 2), PAUSE_SECONDS_MAX);
	}
}
