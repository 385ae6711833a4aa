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

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int
local_socket_send(int fd, const char *text, int passed)
{
	union descriptor_room room = { .bytes = { 0 } };
	struct iovec part = { (char *)text, strlen(text) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (passed >= 0) {
		room.header.cmsg_len = CMSG_LEN(sizeof(passed));
		room.header.cmsg_level = SOL_SOCKET;
		room.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&room.header), &passed, sizeof(passed));
		message.msg_control = &room;
		message.msg_controllen = sizeof(room);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

ssize_t
local_socket_receive(int fd, char *text, size_t size, int *passed)
{
	union descriptor_room room;
	struct iovec part = { text, size - 1 };
	/* With room for exactly one descriptor, the kernel closes any further ones. */
	struct msghdr message = { .msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &room,
		.msg_controllen = CMSG_LEN(sizeof(*passed)) };
	ssize_t got = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);

	*passed = -1;
	if (got >= 0 && CMSG_FIRSTHDR(&message) != NULL && room.header.cmsg_type == SCM_RIGHTS)
		memcpy(passed, CMSG_DATA(&room.header), sizeof(*passed));
	text[MAX_OF(got, 0)] = '\0';
	return got;
}
