/*
 * A setting may be a reference, sdb://PROFILE/KEY, to a value in a database. Every setting passes
 * through here before it is used, so that a reference is never taken for the value. A value of
 * an inventory that Ansible has encrypted counts as a reference too.
 */
#ifndef THINCTL_SLS_SDB_SDB_H
#define THINCTL_SLS_SDB_SDB_H

#include "base/err.h"
#include "data/value.h"

/*
 * Returns `setting` with the references in it resolved, at any depth. thinctl has no sdb driver, so
 * this is the setting itself, or NULL with an error that names the first reference.
 */
struct value *sdb_resolve(const char *name, struct value *setting, struct err *);
/* The same for a whole dict of settings. */
struct value *sdb_resolve_all(struct value *settings, struct err *);
/*
 * Call this on settings as they come from YAML. Each reference takes the file and line of its key,
 * so that it still has them after the settings have been merged.
 */
void sdb_note_origins(const struct value *key, struct value *setting);

#endif
