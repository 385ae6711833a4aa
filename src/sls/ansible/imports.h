/* The module_utils that a Python module needs, found by reading its import statements. */
#ifndef THINCTL_SLS_ANSIBLE_IMPORTS_H
#define THINCTL_SLS_ANSIBLE_IMPORTS_H

#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/ansible/catalog.h"

/* Whether the text imports any, which makes it a module of the new style. */
bool imports_any(struct arena *, struct str text);
/*
 * A dict from each import name to the file's description, with `package` and `own`, or to {alias:
 * NAME}. `own` is for what is not ansible-core's. The files are granted to the host.
 */
struct value *imports_of(
    struct ansible *, const char *env, const struct catalog_entry *, struct str text, struct err *);

#endif
