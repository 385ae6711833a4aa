#include <limits.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/janitor/ledger.h"
#include "thin/register.h"

#define TERM_SECONDS 1.0
/* A process that outlasts KILL by this much belongs to another user, or is stuck in the kernel. */
#define KILL_MICROSECONDS 500000
#define DRAIN_ROUNDS 64

struct ledger
ledger_new(struct arena *ar)
{
	return (struct ledger){ .arena = ar, .paths = container_new(ar, VALUE_SET) };
}

void
ledger_drop_program(struct ledger *l, size_t index)
{
	fd_close(&l->programs[index].outputs[0]);
	fd_close(&l->programs[index].outputs[1]);
	l->programs[index] = l->programs[--l->len];
}

void
ledger_take(struct ledger *l, struct str record, const int outputs[2])
{
	struct str subject = str_from(record, 1);
	int64_t numbers[3] = { 0 };
	struct str word;

	if (record.ptr[0] == RECORD_PATH && str_starts(subject, "/"))
		set_add(l->paths, value_str(l->arena, subject));
	if (record.ptr[0] == RECORD_FORGET)
		dict_take(l->paths, subject.ptr);
	for (size_t i = 0; i < COUNT_OF(numbers) && str_next_word(&subject, &word); i++)
		str_to_int(word, 10, &numbers[i]);
	for (size_t i = l->len; record.ptr[0] == RECORD_FORGET && i-- > 0;)
		if (l->programs[i].pid == numbers[0])
			ledger_drop_program(l, i);
	if (record.ptr[0] != RECORD_PROGRAM || numbers[0] <= 1 || numbers[0] > INT_MAX)
		return;
	l->programs =
	    arena_reserve(l->arena, l->programs, l->len, &l->capacity, sizeof(*l->programs));
	l->programs[l->len++] = (struct program){ .pid = (pid_t)numbers[0],
		.started = numbers[1],
		.grace = (double)numbers[2] / 1000,
		.outputs = { outputs[0], outputs[1] } };
}

void
ledger_receive(struct ledger *l, int *socket)
{
	while (*socket >= 0) {
		char record[RECORD_MAX];
		int outputs[2] = { -1, -1 };
		union {
			struct cmsghdr header;
			char bytes[CMSG_SPACE(sizeof(outputs))];
		} control = { 0 };
		struct iovec piece = { record, sizeof(record) };
		struct msghdr message = { .msg_iov = &piece,
			.msg_iovlen = 1,
			.msg_control = &control,
			.msg_controllen = sizeof(control) };
		ssize_t got = recvmsg(*socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (got <= 0) {
			fd_close(socket);
			return;
		}
		if (control.header.cmsg_len == CMSG_LEN(sizeof(outputs)))
			memcpy(outputs, CMSG_DATA(&control.header), sizeof(outputs));
		record[got - 1] = '\0';
		ledger_take(l, str_of(record), outputs);
	}
}

/* If nobody read its output, a package manager would block or die of SIGPIPE. */
static void
discard_output(int *fd)
{
	char piece[64 * KIB];

	for (int i = 0; *fd >= 0 && i < DRAIN_ROUNDS; i++) {
		ssize_t got = read(*fd, piece, sizeof(piece));

		if (got == 0)
			fd_close(fd);
		if (got <= 0)
			return;
	}
}

/* Returns whether there is more to do. */
static bool
end_program(struct program *p, int64_t since, bool force)
{
	int64_t now = clock_microseconds();

	discard_output(&p->outputs[0]);
	discard_output(&p->outputs[1]);
	if (p->tree.len > 0)
		return process_tree_signal(&p->tree, now >= p->kill_at ? SIGKILL : 0) &&
		    now < p->kill_at + KILL_MICROSECONDS;
	/* A program that has finished may have started a daemon on purpose, so that is left alone.
	 */
	if (p->grace > 0 && kill(p->pid, 0) < 0 && errno == ESRCH)
		return false;
	if (!force && (double)(now - since) < p->grace * 1e6)
		return true;
	p->tree = (struct process_tree){ { p->pid }, 1 };
	p->kill_at = clock_deadline(TERM_SECONDS);
	return process_tree_signal(&p->tree, SIGTERM);
}

void
ledger_end_programs(struct ledger *l, int64_t since, bool force)
{
	for (size_t i = l->len; i-- > 0;)
		if (!end_program(&l->programs[i], since, force))
			ledger_drop_program(l, i);
}

size_t
ledger_graced(const struct ledger *l)
{
	size_t count = 0;

	for (size_t i = 0; i < l->len; i++)
		count += l->programs[i].tree.len == 0;
	return count;
}

int
ledger_remove_paths(struct ledger *l, struct err *e)
{
	int rc = 0;

	for (size_t i = 0; i < l->paths->len; i++)
		if (fs_remove(l->paths->keys[i]->str.ptr, e) < 0)
			rc = -1;
	return rc;
}
