#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/random.h"
#include "base/str.h"
#include "bundle/thin.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/login.h"
#include "fleet/roster.h"
#include "fleet/session.h"
#include "sls/run.h"
#include "sls/serve.h"
#include "wire/channel.h"
#include "wire/options.h"

#define SAID_MAX (4 * KIB)
/* What start-up files may print before the shim speaks. */
#define NOISE_MAX MIB
#define SHIM_LINE_MAX 1024
/* The janitor gives a package manager ten minutes. */
#define CLOSE_SECONDS 660.0
#define CLOSE_AFTER_STOP_SECONDS 5.0

static struct str
compress(struct arena *ar, struct str plain)
{
	size_t room = ZSTD_compressBound(plain.len);
	char *packed = arena_alloc(ar, room);
	size_t size = ZSTD_compress(packed, room, plain.ptr, plain.len, 1);

	return (struct str){ packed, ZSTD_isError(size) ? 0 : size };
}

/* Reads once from `*fd`, and closes it at its end. Keeps the last of it in `kept`, if given. */
static void
drain(int *fd, struct buf *kept)
{
	char piece[SAID_MAX];
	ssize_t got = read(*fd, piece, sizeof(piece));

	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		fd_close(fd);
	if (got <= 0 || kept == NULL)
		return;
	buf_add(kept, (struct str){ piece, (size_t)got });
	if (kept->len > SAID_MAX) {
		memmove(kept->ptr, kept->ptr + kept->len - SAID_MAX, SAID_MAX);
		buf_truncate(kept, SAID_MAX);
	}
}

static int
wait_for(void *context, int fd, short events, struct err *e)
{
	struct session *s = context;

	for (;;) {
		struct pollfd fds[] = { { fd, events, 0 }, { s->transport.err, POLLIN, 0 },
			{ s->stop, POLLIN, 0 } };

		poll(fds, COUNT_OF(fds), -1);
		if (fds[2].revents != 0)
			return err_set(e, "interrupted");
		if (fds[1].revents != 0)
			drain(&s->transport.err, &s->said);
		if (fds[0].revents != 0)
			return 0;
	}
}

/* The end of its input tells the target to clean up, and the end of its output that it has. */
static int
end_transport(struct session *s)
{
	struct proc *p = &s->transport;
	int64_t deadline = clock_deadline(CLOSE_SECONDS);
	int stop = s->stop;

	s->channel.broken = true;
	fd_close(&p->in);
	while (p->out >= 0 && clock_microseconds() < deadline) {
		struct pollfd fds[] = { { p->out, POLLIN, 0 }, { p->err, POLLIN, 0 },
			{ stop, POLLIN, 0 } };

		poll(fds, COUNT_OF(fds), clock_poll_timeout(deadline));
		if (fds[0].revents != 0)
			drain(&p->out, NULL);
		if (fds[1].revents != 0)
			drain(&p->err, &s->said);
		if (fds[2].revents != 0) {
			stop = -1;
			deadline = clock_deadline(CLOSE_AFTER_STOP_SECONDS);
		}
	}
	if (p->out >= 0)
		kill(p->pid, SIGTERM);

	/* Standard error stays open until the exit, since ssh says why it ends as it does so. */
	int err = p->err;
	p->err = -1;
	int status = proc_finish(p);
	for (int i = 0; i < 32 && err >= 0; i++)
		drain(&err, &s->said);
	fd_close(&err);
	p->pid = -1;
	return status;
}

static void
add_ending(struct session *s, int status, struct err *e)
{
	struct str said = str_trim(buf_str(&s->said));

	err_append(e, " (%s ended with %s)", s->program, proc_describe(s->arena, status));
	if (said.len > 0)
		err_append(e, ":\n%s", str_replace(s->arena, said, "\r\n", "\n"));
}

/* Ends a session that has failed, and adds what the transport had to say to the error. */
static void *
abandon(struct session *s, struct err *e)
{
	if (s->transport.pid > 0)
		add_ending(s, end_transport(s), e);
	return NULL;
}

/* Returns what follows the marker in the next line that starts with it. */
static const char *
read_shim_line(struct session *s, const char *marker, struct err *e)
{
	struct buf line = buf_new(s->arena);
	char c;

	for (size_t total = 0; total < NOISE_MAX; total++) {
		if (channel_read(&s->channel, &c, 1, e) < 0)
			return NULL;
		struct str text = buf_str(&line);
		if (c == '\n' && str_skip(&text, marker) && str_skip(&text, " "))
			return text.ptr;
		if (c == '\n')
			buf_truncate(&line, 0);
		else if (line.len < SHIM_LINE_MAX)
			buf_add_char(&line, c);
	}
	return err_null(
	    e, "the login printed more than %zu MiB, and the shim did not start", NOISE_MAX / MIB);
}

/* `offer` is the system, and the formats that it can unpack. */
static int
upload(struct session *s, const struct thin *thin, struct str offer, struct err *e)
{
	size_t space = str_find_last(offer, STR(" "));
	struct str system = str_slice(offer, 0, space);
	struct arena *ar = arena_new();
	struct thin_tarball tarball;
	int rc = -1;

	if (!str_is(system, thin->system))
		err_format(e, "the host is %.*s, and this thinctl has a thin only for %s",
		    STR_ARG(system), thin->system);
	else if (thin_tarball(ar, thin, str_from(offer, space + 1).ptr, &tarball, e) == 0 &&
	    channel_write(&s->channel,
		str_of(str_printf(ar, "%s %zu %s %s\n", tarball.format, tarball.bytes.len,
		    tarball.digest, thin->agent_digest)),
		e) == 0)
		rc = channel_write(&s->channel, tarball.bytes, e);
	if (rc == 0)
		log_info("sent the thin %s (%zu bytes)", tarball.digest, tarball.bytes.len);
	arena_free(ar);
	return rc;
}

static int
start_agent(struct session *s, const struct thin *thin, const char *marker, struct err *e)
{
	for (bool uploaded = false;; uploaded = true) {
		const char *text = read_shim_line(s, marker, e);

		if (text == NULL)
			return -1;
		struct str line = str_of(text);
		if (str_is(line, "ready"))
			return 0;
		if (uploaded || !str_skip(&line, "upload ")) {
			str_skip(&line, "error ");
			return err_set(e, "%s", line.ptr);
		}
		if (upload(s, thin, line, e) < 0)
			return -1;
	}
}

struct session *
session_open(struct arena *ar, const struct roster_host *host, struct options options,
    const struct thin *thin, int stop, struct err *e)
{
	struct session *s = ARENA_NEW(ar, struct session);
	const char *marker = str_printf(ar, "thinctl-%s", random_hex(ar, 6));
	struct proc_spec spec = { .argv = login_command(ar, host, &options, thin, marker),
		.die_with_parent = true };
	struct message hello;

	*s = (struct session){ .arena = ar,
		.options = options,
		.program = path_basename(spec.argv[0]),
		.said = buf_new(ar),
		.stop = stop };
	if (proc_start(&spec, &s->transport, e) < 0)
		return NULL;
	s->channel = (struct channel){ .in = s->transport.out,
		.out = s->transport.in,
		.wait = wait_for,
		.wait_context = s,
		.compress = host->local ? NULL : compress };
	if (start_agent(s, thin, marker, e) < 0 || channel_expect(&s->channel, ar, &hello, e) < 0)
		return abandon(s, e);
	if (hello.type != MESSAGE_HELLO || dict_int(hello.body, "version", 0) != PROTOCOL_VERSION) {
		err_format(
		    e, "the agent does not speak version %d of the protocol", PROTOCOL_VERSION);
		return abandon(s, e);
	}
	s->hello = hello.body;
	return s;
}

static int
send_piece(void *context, struct str piece, struct err *e)
{
	struct session *s = context;

	return channel_send(
	    &s->channel, MESSAGE_DATA, &(struct value){ .kind = VALUE_BYTES, .str = piece }, e);
}

/* Deals with one message of the agent's. Returns 1 if it was the call's last, 0, or -1. */
static int
take_message(struct session *s, struct arena *ar, struct message *message, struct err *e)
{
	if (channel_expect(&s->channel, ar, message, e) < 0)
		return -1;
	const char *ask = dict_text(message->body, "ask");
	if (message->type == MESSAGE_ASK && s->on_master && ask != NULL &&
	    str_among(ask, "reload_grains reload_pillar"))
		return channel_reply(&s->channel,
		    err_null(e, "a pillar template cannot change the host's grains or pillar"), e);
	if (message->type == MESSAGE_ASK)
		return channel_reply(&s->channel,
		    sls_serve(s->host, ar, message->body, (struct sink){ send_piece, s }, e), e);
	return message->type == MESSAGE_STATE ? run_record(s->host, message->body, e) : 1;
}

struct value *
session_call(void *context, struct arena *ar, struct value *request, struct err *e)
{
	struct session *s = context;
	struct value *answer = NULL;
	int last = 0;

	dict_set(request, "options", options_to_value(s->arena, &s->options));
	if (channel_send(&s->channel, MESSAGE_CALL, request, e) < 0)
		return s->channel.broken ? abandon(s, e) : NULL;
	while (last == 0) {
		struct arena *scratch = arena_new();
		struct message message;

		last = take_message(s, scratch, &message, e);
		if (last > 0 && (answer = channel_outcome(&s->channel, &message, e)) != NULL)
			answer = value_copy(ar, answer);
		arena_free(scratch);
	}
	return last < 0 || s->channel.broken ? abandon(s, e) : answer;
}

/* The agent's own, among whatever else the login wrote to standard error. */
static void
pass_on_warnings(const struct session *s)
{
	struct str rest = buf_str(&s->said);
	struct str line;

	while (str_next_line(&rest, &line))
		if (str_skip(&line, "agent: warning: ") || str_skip(&line, "agent: "))
			log_warning("%.*s", STR_ARG(line));
}

int
session_close(struct session *s, struct err *e)
{
	if (s->transport.pid < 0)
		return err_set(e, "the session was lost");
	int status = end_transport(s);
	if (status == 0) {
		pass_on_warnings(s);
		return 0;
	}
	err_format(e, "the session did not end cleanly");
	add_ending(s, status, e);
	return -1;
}
