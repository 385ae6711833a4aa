/* An inventory of Ansible's, as its INI and YAML files give it. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_INVENTORY_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_INVENTORY_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/roster/ansible_files.h"

struct ansible_inventory {
	struct arena *arena;
	struct ansible_files *files;
	struct value *hosts; /* name: its own variables */
	struct value *groups; /* name: a dict of the lists `hosts` and `children`, and of `vars` */
};

struct ansible_inventory ansible_inventory_new(struct ansible_files *);
/* Adds a file's text in either format. Returns 0, -1, or 1 if it only configures a plugin. */
int ansible_inventory_parse(
    struct ansible_inventory *, const char *path, struct str text, struct err *);
/* Adds a later source. */
void ansible_inventory_merge(struct ansible_inventory *, const struct ansible_inventory *later);
/* The group of that name, which is made if need be. */
struct value *ansible_group(struct ansible_inventory *, const char *name);

#endif
