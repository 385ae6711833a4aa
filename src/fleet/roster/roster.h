/* The hosts that can be reached, and how. */
#ifndef THINCTL_FLEET_ROSTER_ROSTER_H
#define THINCTL_FLEET_ROSTER_ROSTER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/roster/host_settings.h"

/* In an entry: the host is this machine. */
#define ROSTER_LOCAL_KEY "__local__"
/* In an entry: why the host cannot be used. */
#define ROSTER_FAULT_KEY "__fault__"

/* A roster as it was read, in any format. A host's entry is checked only when it is used. */
struct inventory {
	struct arena *arena;
	const char *path;
	struct value *entries; /* ID: roster keys, in the file's order */
	struct value *groups; /* name: a list of IDs */
	struct value *defaults; /* roster keys for those that an entry lacks */
	struct value *overrides; /* and those that win over an entry's */
	const struct value *opts; /* the settings, for their sdb profiles */
	bool
	    is_ansibles; /* minion_opts are its variables, which only happen to have Salt's names */
};

/* The hosts of one run. */
struct roster {
	struct roster_host *hosts;
	size_t len;
};

/* An empty one. */
struct inventory inventory_new(
    struct arena *, const char *path, struct value *defaults, struct value *overrides);
/* Each reads the inventory's path. `opts` is what a flat roster's Jinja sees. */
int inventory_read_flat(struct inventory *, struct value *opts, struct err *);
/* `domain` may be NULL. */
int inventory_read_dir(struct inventory *, struct value *opts, const char *domain, struct err *);
int inventory_read_ssh_config(struct inventory *, struct err *);
int inventory_read_ansible(struct inventory *, struct err *);
int inventory_read_known_hosts(struct inventory *, struct err *);
int inventory_read_terraform(struct inventory *, struct err *);
/* For a path that has been read already, and has given what ansible_is_listing() accepts. */
int inventory_read_listing(struct inventory *, struct str text, struct err *);

/* Adds an entry of one of Salt's rosters, where the user is root unless one is set. */
void inventory_add(struct inventory *, struct value *id, struct value *keys);
/* An entry for a host that cannot be used, which matters only if it is selected. */
struct value *inventory_fault(struct arena *, const char *reason);

/* Whether an address is KIND:NAME, as chroot:DIR and docker:NAME are. */
bool inventory_names_connection(const char *address);
/* Adds such an address under `id`, which it returns. */
const char *inventory_add_connection(struct inventory *, const char *address, const char *id);
/*
 * Adds such an address, or [USER@]HOST[:PORT], which is laid over the entry of that name. Returns
 * the ID.
 */
const char *inventory_add_address(struct inventory *, const char *address, struct err *);

/* A host's keys with defaults and overrides, unchecked. */
struct value *inventory_keys(struct arena *, const struct inventory *, const char *id);
int inventory_host(
    struct arena *, const struct inventory *, const char *id, struct roster_host *, struct err *);

#endif
