/*
 * The C library loads shared objects for some of its functions, which a static program must not do
 * on another system than it was built on. The engine's link puts these in their place.
 */
#ifndef THINCTL_CLI_BUNDLE_STATIC_LIBC_H
#define THINCTL_CLI_BUNDLE_STATIC_LIBC_H

#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/types.h>

/* These read only /etc/passwd and /etc/group. */
struct passwd *static_getpwuid(uid_t);
struct group *static_getgrgid(gid_t);

/* These fail. libcrypto refers to them, for plugins and sockets that the engine does not use. */
void *static_dlopen(const char *path, int flags);
int static_getaddrinfo(
    const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found);
struct hostent *static_gethostbyname(const char *host);

#endif
