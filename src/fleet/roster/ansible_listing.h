/* A listing is the JSON that an inventory program, or ansible-inventory, prints for --list. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_LISTING_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_LISTING_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "fleet/roster/ansible_inventory.h"

/* Tells it from a flat roster or a YAML inventory that is written as JSON. */
bool ansible_is_listing(struct arena *, struct str text);
/* If `path` is a program and the listing has no _meta, that is asked for each host's variables. */
int ansible_listing_parse(
    struct ansible_inventory *, const char *path, struct str text, struct err *);
/* What ansible-inventory lists for a path. `plugins` is NULL, or the only ones to use. */
int ansible_list(
    struct arena *, const char *path, const char *plugins, struct str *text, struct err *);

#endif
