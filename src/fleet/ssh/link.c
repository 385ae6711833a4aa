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
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "fleet/ssh/link.h"
#include "wire/stream.h"

#define SAID_MAX (4 * KIB)
#define TERM_SECONDS 0.1
#define LAST_READS_MAX 32
#define SAMPLE_SIZE (4 * KIB)

struct str
link_compress(struct arena *ar, struct str plain)
{
	char sample[SAMPLE_SIZE];

	/* Most large files are compressed already. A sample shows that, and saves the time. */
	if (plain.len >= 8 * SAMPLE_SIZE &&
	    ZSTD_isError(ZSTD_compress(
		sample, SAMPLE_SIZE - SAMPLE_SIZE / 32, plain.ptr + plain.len / 2, SAMPLE_SIZE, 1)))
		return STR("");
	size_t room = ZSTD_compressBound(plain.len);
	char *packed = arena_alloc(ar, room);
	size_t size = ZSTD_compress(packed, room, plain.ptr, plain.len, 1);

	return (struct str){ packed, ZSTD_isError(size) ? 0 : size };
}

struct link *
link_start(struct arena *ar, const struct proc_spec *spec, struct err *e)
{
	struct link *l = ARENA_NEW(ar, struct link);

	*l = (struct link){ .arena = ar,
		.program = path_basename(spec->argv[0]),
		.said = buf_new(ar),
		.said_max = SAID_MAX,
		.beat = STR("") };
	if (proc_start(spec, &l->proc, e) < 0)
		return NULL;
	l->stream = stream_new(l->proc.out, l->proc.in);
	l->stream.compress = link_compress;
	return l;
}

static bool
read_said(struct link *l)
{
	char piece[SAID_MAX];
	ssize_t got = l->proc.err >= 0 ? read(l->proc.err, piece, sizeof(piece)) : 0;

	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		fd_close(&l->proc.err);
	if (got <= 0)
		return false;
	buf_add(&l->said, (struct str){ piece, (size_t)got });
	if (l->said.len > 2 * l->said_max) {
		memmove(l->said.ptr, l->said.ptr + l->said.len - l->said_max, l->said_max);
		buf_truncate(&l->said, l->said_max);
	}
	return true;
}

int64_t
link_watch(struct link *l, struct pollfd fds[LINK_FDS])
{
	int64_t due = stream_keep_alive(&l->stream, l->liveness, l->beat);

	stream_watch(&l->stream, fds);
	fds[STREAM_FDS] = (struct pollfd){ l->proc.err, POLLIN, 0 };
	return due;
}

void
link_pump(struct link *l, const struct pollfd fds[LINK_FDS])
{
	stream_pump(&l->stream, fds);
	if (fds[STREAM_FDS].revents != 0)
		read_said(l);
}

int
link_check(const struct link *l, struct err *e)
{
	if (l->stream.ended)
		return err_set(e, "the connection ended early");
	if (stream_is_silent(&l->stream, l->liveness))
		return err_set(e, "the host has been silent for %g s",
		    l->liveness.interval * (double)l->liveness.count);
	return 0;
}

void
link_close(struct link *l)
{
	struct proc *p = &l->proc;
	int64_t deadline = clock_deadline(TERM_SECONDS);
	int status = -1;

	if (p->pid < 0)
		return;
	stream_free(&l->stream);
	/* After a clean end, a jump host's ssh that stays is serving other sessions. */
	if (!proc_has_exited(p->pid, &status) || status != 0) {
		kill(-p->pid, SIGTERM);
		while (!proc_has_exited(p->pid, &status) && clock_microseconds() < deadline)
			poll(NULL, 0, 1);
		kill(-p->pid, SIGKILL);
	}
	for (int i = 0; i < LAST_READS_MAX && read_said(l); i++)
		continue;
	l->status = proc_finish(p);
	p->pid = -1;
}

void
link_explain(const struct link *l, struct err *e)
{
	struct str said = str_trim(buf_str(&l->said));

	err_append(e, " (%s ended with %s)", l->program, proc_describe(l->arena, l->status));
	if (said.len > 0)
		err_append(e, ":\n%s", str_replace(l->arena, said, "\r\n", "\n"));
}
