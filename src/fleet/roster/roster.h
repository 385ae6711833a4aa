/* The hosts that can be reached, and how. */
#ifndef THINCTL_FLEET_ROSTER_ROSTER_H
#define THINCTL_FLEET_ROSTER_ROSTER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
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
int inventory_read_ssh_config(struct inventory *, struct err *);
int inventory_read_ansible(struct inventory *, struct err *);
/* Adds [USER@]HOST[:PORT], or lays it over the entry of that name. Returns the ID. */
const char *inventory_add_address(struct inventory *, const char *address, struct err *);

/* A host's keys with defaults and overrides, unchecked. */
struct value *inventory_keys(struct arena *, const struct inventory *, const char *id);
int inventory_host(
    struct arena *, const struct inventory *, const char *id, struct roster_host *, struct err *);

#endif
