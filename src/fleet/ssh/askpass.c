#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/local_socket.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/process_table.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/ssh/askpass.h"

#define SOCKET_VARIABLE "THINCTL_ASKPASS"
#define MESSAGE_MAX (4 * KIB)
#define REQUEST_MS 5000
#define ANCESTORS_MAX 32

/* The first byte of a message. */
#define QUESTION '?'
#define NOTICE '.'
#define ANSWER '='

bool
askpass_is_helper(int argc, char **argv)
{
	const char *program = getenv("SSH_ASKPASS");

	return argc == 2 && getenv(SOCKET_VARIABLE) != NULL && program != NULL &&
	    strcmp(argv[0], program) == 0;
}

/* Returns the length of the terminated message, or 0. */
static size_t
receive(int fd, char message[MESSAGE_MAX], int timeout)
{
	ssize_t got = poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout) > 0 ?
	    read(fd, message, MESSAGE_MAX - 1) :
	    0;
	size_t len = (size_t)MAX_OF(got, 0);

	message[len] = '\0';
	return len;
}

static void
send_message(int fd, char kind, const char *text)
{
	char message[MESSAGE_MAX];

	snprintf(message, sizeof(message), "%c%s", kind, text);
	send(fd, message, strlen(message), MSG_NOSIGNAL);
	explicit_bzero(message, sizeof(message));
}

int
askpass_run_helper(const char *prompt)
{
	const char *name = getenv(SOCKET_VARIABLE);
	const char *hint = getenv("SSH_ASKPASS_PROMPT");
	int fd = name != NULL ? local_socket_connect(name) : -1;
	char answer[MESSAGE_MAX];
	struct ucred peer;

	if (fd < 0 || !local_socket_peer(fd, &peer) || peer.uid != geteuid())
		return 1;
	send_message(fd, hint != NULL && strcmp(hint, "none") == 0 ? NOTICE : QUESTION, prompt);
	size_t len = receive(fd, answer, -1);

	answer[len] = '\n';
	return len == 0 || fd_write(STDOUT_FILENO, (struct str){ answer + 1, len }) < 0;
}

int
askpass_listen(struct words *environment, struct err *e)
{
	struct arena *ar = environment->arena;
	const char *name = str_printf(ar, "thinctl-askpass/%s", random_hex(ar, 16));
	int fd = local_socket_listen(name);

	words_setenv(environment, SOCKET_VARIABLE, name);
	words_setenv(environment, "SSH_ASKPASS", str_printf(ar, "/proc/%d/exe", (int)getpid()));
	words_setenv(environment, "SSH_ASKPASS_REQUIRE", "force");
	return fd >= 0 ? fd : err_sys(e, "cannot open a socket for ssh's questions");
}

/* `if_unknown` is the caller's safe assumption for a process whose program cannot be read. */
static bool
is_ssh(struct arena *ar, pid_t pid, bool if_unknown)
{
	struct err ignored;
	const char *program = fs_read_link(ar, str_printf(ar, "/proc/%d/exe", (int)pid), &ignored);

	return program != NULL ? str_starts(str_of(path_basename(program)), "ssh") : if_unknown;
}

/* Whether the process is an ssh that another has started for ProxyJump. */
static bool
is_forwarding(struct arena *ar, pid_t pid)
{
	struct err ignored;
	struct str line;

	return fs_read(ar, str_printf(ar, "/proc/%d/cmdline", (int)pid), &line, &ignored) < 0 ||
	    str_find(line, STR("\0-W")) != STR_NOT_FOUND;
}

/* A wrapper may stand between the transport and the host's ssh, but no other ssh may. */
static bool
trace_ancestry(struct arena *ar, pid_t helper, pid_t transport, bool *direct)
{
	struct process p = { .parent = helper };

	for (int level = 0; level < ANCESTORS_MAX && process_find(ar, p.parent, &p); level++) {
		if (level == 1)
			*direct = p.pid == transport ||
			    (is_ssh(ar, p.pid, false) && !is_forwarding(ar, p.pid));
		else if (level > 1 && is_ssh(ar, p.pid, true))
			*direct = false;
		if (p.pid == transport)
			return true;
	}
	return false;
}

bool
askpass_accept(struct arena *ar, int listener, pid_t transport, struct askpass_request *request)
{
	char message[MESSAGE_MAX];
	struct ucred peer;

	*request = (struct askpass_request){ .fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC) };
	if (request->fd < 0 || !local_socket_peer(request->fd, &peer) || peer.uid != geteuid() ||
	    !trace_ancestry(ar, peer.pid, transport, &request->direct) ||
	    receive(request->fd, message, REQUEST_MS) == 0) {
		fd_close(&request->fd);
		return false;
	}
	request->notice = message[0] == NOTICE;
	request->prompt = str_dup(ar, str_of(message + 1));
	return true;
}

void
askpass_reply(struct askpass_request *request, const char *answer)
{
	if (answer != NULL)
		send_message(request->fd, ANSWER, answer);
	fd_close(&request->fd);
}
