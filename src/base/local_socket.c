#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/local_socket.h"
#include "base/macros.h"

static int
open_socket(const char *name, bool listening)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = MIN_OF(strlen(name), sizeof(address.sun_path) - 1);
	socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + len);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	memcpy(address.sun_path + 1, name, len);
	if (fd < 0)
		return -1;
	if (listening ?
		bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 :
		connect(fd, (struct sockaddr *)&address, size) == 0)
		return fd;
	int reason = errno;

	close(fd);
	errno = reason;
	return -1;
}

int
local_socket_listen(const char *name)
{
	return open_socket(name, true);
}

int
local_socket_connect(const char *name)
{
	return open_socket(name, false);
}

bool
local_socket_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}
