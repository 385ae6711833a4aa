/* An inventory of Ansible's, as its INI and YAML files give it. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_INVENTORY_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_INVENTORY_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

struct ansible_inventory {
	struct arena *arena;
	struct value *hosts; /* name: its own variables */
	struct value *groups; /* name: a dict of the lists `hosts` and `children`, and of `vars` */
};

/* Adds a file in either format. */
int ansible_inventory_read(struct ansible_inventory *, const char *path, struct err *);
/* The group of that name, which is made if need be. */
struct value *ansible_group(struct ansible_inventory *, const char *name);

#endif
