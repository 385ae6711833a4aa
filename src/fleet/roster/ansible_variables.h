/* From a host's variables in an inventory of Ansible's to its roster keys. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_VARIABLES_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_VARIABLES_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* As in salt-ssh, the variables that are left over become the host's minion_opts. */
struct value *ansible_convert(
    struct arena *, struct value *variables, const struct value *unsafe, struct err *);
/*
 * The variables that a program has printed for a host or a group, held to printed.h. One that it
 * must not set gives a fault. Those that only repeat `own`, which may be NULL, are left out.
 */
struct value *ansible_admit(struct arena *, const struct value *printed, const struct value *own);
/* With a typo such as ansible_usr, thinctl would log in as another user. `left` may be NULL. */
void ansible_warn_of_typos(struct arena *, const struct value *left, const char *id);

#endif
