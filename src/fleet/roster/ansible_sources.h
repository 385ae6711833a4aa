/* The sources of an inventory of Ansible's: files, pipes, programs and plugins. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_SOURCES_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_SOURCES_H

#include "base/err.h"
#include "fleet/roster/ansible_inventory.h"

/* Adds one source, or a folder of them. All but the user's own files are held to printed.h. */
int ansible_sources_read(struct ansible_inventory *, const char *path, struct err *);

#endif
