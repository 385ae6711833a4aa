#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/local_socket.h"
#include "base/str.h"
#include "thin/janitor/run_lock.h"
#include "wire/options.h"

#define DESCRIPTION_MAX 512
#define DESCRIPTION_MS 250
/* A real holder listens at once, and empties its backlog. */
#define MUTE_MICROSECONDS 2000000

struct run_lock
run_lock_new(struct arena *ar, const struct options *o)
{
	const char *name = str_printf(ar, "thinctl-lock/%u/%s", (unsigned)geteuid(),
	    digest_of(ar, DIGEST_SHA256, str_of(o->id)));

	return (
	    struct run_lock){ .arena = ar, .name = name, .own_description = o->holder, .fd = -1 };
}

/* NULL if the holder has just let go. */
static const char *
read_description(struct arena *ar, int fd, pid_t pid)
{
	char *text = arena_alloc(ar, DESCRIPTION_MAX);

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, DESCRIPTION_MS) == 0)
		return str_printf(ar, "process %d, which does not answer", (int)pid);
	return read(fd, text, DESCRIPTION_MAX - 1) > 0 ? text : NULL;
}

static enum lock_outcome
ask_holder(struct run_lock *lock, struct arena *ar, const char **holder)
{
	int fd = local_socket_connect(lock->name);
	enum lock_outcome outcome = LOCK_BUSY;
	struct ucred peer;

	if (fd < 0) {
		if (lock->mute_since == 0)
			lock->mute_since = clock_microseconds();
		if (clock_microseconds() - lock->mute_since < MUTE_MICROSECONDS)
			return LOCK_BUSY;
		*holder = "a process that does not listen";
		return LOCK_USURPED;
	}
	lock->mute_since = 0;
	if (local_socket_peer(fd, &peer)) {
		outcome = peer.uid == geteuid() ? LOCK_BUSY : LOCK_USURPED;
		*holder = outcome == LOCK_BUSY ?
		    read_description(ar, fd, peer.pid) :
		    str_printf(ar, "process %d of user %u", (int)peer.pid, (unsigned)peer.uid);
	}
	close(fd);
	return outcome;
}

enum lock_outcome
run_lock_try(struct run_lock *lock, struct arena *ar, const char **holder)
{
	*holder = NULL;
	lock->fd = local_socket_listen(lock->name);
	lock->taken = clock_microseconds();
	if (lock->fd >= 0)
		return LOCK_TAKEN;
	if (errno == EADDRINUSE)
		return ask_holder(lock, ar, holder);
	*holder = str_printf(ar, "the system (%s)", strerror(errno));
	return LOCK_USURPED;
}

void
run_lock_answer(const struct run_lock *lock)
{
	int fd = accept4(lock->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	char text[DESCRIPTION_MAX];
	struct ucred peer;

	if (fd < 0)
		return;
	snprintf(text, sizeof(text), "%.400s, for %" PRId64 " s now (process %d on the target)",
	    lock->own_description, (clock_microseconds() - lock->taken) / 1000000, (int)getpid());
	if (local_socket_peer(fd, &peer) && peer.uid == geteuid())
		send(fd, text, strlen(text), MSG_NOSIGNAL);
	close(fd);
}
