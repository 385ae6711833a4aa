/* The files of an inventory of Ansible's: which of them count, and in what order. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_FILES_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_FILES_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/value.h"

/* Adds the inventories in a folder and below it. */
int ansible_find_inventories(const char *dir, struct words *files, struct err *);
/* Adds the variables of group_vars/NAME or host_vars/NAME, which is `stem`. */
int ansible_read_variables(struct arena *, const char *stem, struct value *variables, struct err *);
struct value *ansible_load_yaml(struct arena *, const char *path, struct str text, struct err *);

#endif
