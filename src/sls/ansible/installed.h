/*
 * ansible-core and the collections on the master. They are found without running Python. A path
 * here starts with "ansible/" or "ansible_collections/", as in a folder of Python's packages.
 */
#ifndef THINCTL_SLS_ANSIBLE_INSTALLED_H
#define THINCTL_SLS_ANSIBLE_INSTALLED_H

#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"

/* Its full path on the master, or NULL; as with the roots, an unreadable one counts as found.
 * Each file that is found is noted for installed_used(). */
const char *installed_file(struct ansible *, const char *path);
bool installed_has_dir(struct ansible *, const char *path);
/* Each as NAMESPACE.NAME. */
struct value *installed_collections(struct ansible *, struct err *);
/* A dict from path to full path: what a bundle needs in order to find the same again. */
struct value *installed_used(struct ansible *) NONNULL_RESULT;

#endif
