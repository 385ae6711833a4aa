#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/local_socket.h"
#include "base/str.h"
#include "thin/janitor/run_lock.h"
#include "wire/options.h"

#define MESSAGE_MAX 512
#define MESSAGE_MS 250
/* A real holder listens at once, and empties its backlog. */
#define UNHEARD_SECONDS 2
/* On a loaded machine, a slow session of the same run must not be mistaken for another run. */
#define UNANSWERED_SECONDS 10

struct run_lock
run_lock_new(struct arena *ar, const struct options *o)
{
	/* An image shares the master's network, and so the names of its sockets. */
	return (struct run_lock){ .name = str_printf(ar, "thinctl-lock/%u%.16s",
				      (unsigned)geteuid(), o->image != NULL ? o->image : ""),
		.options = o,
		.fd = -1,
		.asking = -1 };
}

static bool
has_been_mute_for(struct run_lock *lock, int64_t seconds)
{
	if (lock->mute_since == 0)
		lock->mute_since = clock_microseconds();
	return clock_microseconds() - lock->mute_since >= seconds * 1000000;
}

static bool
await_message(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, MESSAGE_MS) > 0;
}

static enum lock_outcome
read_answer(struct run_lock *lock, struct arena *ar, const char **holder)
{
	enum lock_outcome outcome = LOCK_BUSY;
	char *text = arena_alloc(ar, MESSAGE_MAX);
	struct ucred peer = { .uid = (uid_t)-1 };

	if (!local_socket_peer(lock->asking, &peer) || peer.uid != geteuid()) {
		*holder =
		    str_printf(ar, "process %d of user %u", (int)peer.pid, (unsigned)peer.uid);
		outcome = LOCK_USURPED;
	} else if (!await_message(lock->asking)) {
		if (has_been_mute_for(lock, UNANSWERED_SECONDS))
			*holder =
			    str_printf(ar, "process %d, which does not answer", (int)peer.pid);
		return LOCK_BUSY;
	} else if (local_socket_receive(lock->asking, text, MESSAGE_MAX, &lock->fd) > 0) {
		*holder = lock->fd >= 0 ? NULL : text;
		outcome = lock->fd >= 0 ? LOCK_TAKEN : LOCK_BUSY;
	}
	fd_close(&lock->asking);
	lock->mute_since = 0;
	return outcome;
}

enum lock_outcome
run_lock_try(struct run_lock *lock, struct arena *ar, const char **holder)
{
	*holder = NULL;
	lock->taken = clock_microseconds();
	if (lock->asking >= 0)
		return read_answer(lock, ar, holder);
	if ((lock->fd = local_socket_listen(lock->name)) >= 0)
		return LOCK_TAKEN;
	if (errno != EADDRINUSE) {
		*holder = str_printf(ar, "the system (%s)", strerror(errno));
		return LOCK_USURPED;
	}
	if ((lock->asking = local_socket_connect(lock->name)) >= 0) {
		/* If this fails the holder has just let go, which read_answer() finds out. */
		local_socket_send(lock->asking, lock->options->run_id, -1);
		return read_answer(lock, ar, holder);
	}
	if (!has_been_mute_for(lock, UNHEARD_SECONDS))
		return LOCK_BUSY;
	*holder = "a process that does not listen";
	return LOCK_USURPED;
}

void
run_lock_answer(const struct run_lock *lock)
{
	int fd = accept4(lock->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	char run_id[MESSAGE_MAX];
	char text[MESSAGE_MAX];
	struct ucred peer;
	int unwanted = -1;

	if (fd >= 0 && local_socket_peer(fd, &peer) && peer.uid == geteuid() && await_message(fd) &&
	    local_socket_receive(fd, run_id, sizeof(run_id), &unwanted) > 0) {
		snprintf(text, sizeof(text),
		    "%.400s, for %" PRId64 " s now (process %d on the host)", lock->options->holder,
		    (clock_microseconds() - lock->taken) / 1000000, (int)getpid());
		local_socket_send(
		    fd, text, strcmp(run_id, lock->options->run_id) == 0 ? lock->fd : -1);
	}
	fd_close(&unwanted);
	fd_close(&fd);
}
