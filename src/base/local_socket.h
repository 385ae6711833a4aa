/* Unix sockets in Linux's abstract namespace. They have no file, and vanish when closed. */
#ifndef THINCTL_BASE_LOCAL_SOCKET_H
#define THINCTL_BASE_LOCAL_SOCKET_H

#include <stdbool.h>
#include <sys/socket.h>

/* Both return a non-blocking descriptor, or -1 with errno set. */
int local_socket_listen(const char *name);
int local_socket_connect(const char *name);
/* Gets the peer's credentials. Any user can bind a name or connect, so both sides must check. */
bool local_socket_peer(int fd, struct ucred *);

/* Sends one message, with a duplicate of the descriptor `passed` unless that is -1. */
int local_socket_send(int fd, const char *text, int passed);
/* Reads one message into `text` and adds a NUL. `*passed` gets the descriptor in it, or -1. */
ssize_t local_socket_receive(int fd, char *text, size_t size, int *passed);

#endif
