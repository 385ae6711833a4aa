#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>

#include "cli/bundle/static_libc.h"

struct passwd *
static_getpwuid(uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *user;

	if (file == NULL)
		return NULL;
	while ((user = fgetpwent(file)) != NULL && user->pw_uid != uid)
		continue;
	fclose(file);
	return user;
}

struct group *
static_getgrgid(gid_t gid)
{
	FILE *file = fopen("/etc/group", "re");
	struct group *group;

	if (file == NULL)
		return NULL;
	while ((group = fgetgrent(file)) != NULL && group->gr_gid != gid)
		continue;
	fclose(file);
	return group;
}

void *
static_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	return NULL;
}

int
static_getaddrinfo(
    const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
	(void)host;
	(void)service;
	(void)hints;
	(void)found;
	return EAI_FAIL;
}

struct hostent *
static_gethostbyname(const char *host)
{
	(void)host;
	return NULL;
}
