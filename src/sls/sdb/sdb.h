/*
 * A setting may be a reference, sdb://PROFILE/KEY, to a value in a database. Every setting passes
 * through here before it is used, so that a reference is never taken for the value.
 */
#ifndef THINCTL_SLS_SDB_SDB_H
#define THINCTL_SLS_SDB_SDB_H

#include "base/err.h"
#include "data/value.h"

/*
 * Returns `setting` with the references in it resolved, at any depth. thinctl has no sdb driver, so
 * this is the setting itself, or NULL with an error that names the first reference. `key` is the
 * setting's name, and gives the error its file and line if it came from YAML.
 */
struct value *sdb_resolve(const struct value *key, struct value *setting, struct err *);
/* The same for a whole dict of settings. */
struct value *sdb_resolve_all(struct value *settings, struct err *);

#endif
