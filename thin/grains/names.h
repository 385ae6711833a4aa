/*
 * Host names. A static program cannot use the system's resolver, so these read /etc/hosts and ask
 * getent for what is not there.
 */
#ifndef THINCTL_THIN_GRAINS_NAMES_H
#define THINCTL_THIN_GRAINS_NAMES_H

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

enum names_reach {
	NAMES_FILE_ONLY, /* starts no program and sends nothing */
	NAMES_ANYWHERE,
};

/* The official name of a host, or NULL. */
const char *names_canonical(struct task *, const char *name, enum names_reach);
/* The official name of this host, or else the name that the kernel has. */
const char *names_own(struct task *) NONNULL_RESULT;
/* A host's addresses of the family AF_INET or AF_INET6, as a list. */
struct value *names_addresses(
    struct task *, const char *name, int family, enum names_reach) NONNULL_RESULT;
/* The official name of an address and then its aliases, as a list. */
struct value *names_of_address(struct task *, const char *address) NONNULL_RESULT;

#endif
