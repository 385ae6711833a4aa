/* What the master has found out about Ansible modules while it works for one host. */
#ifndef THINCTL_SLS_ANSIBLE_ANSIBLE_H
#define THINCTL_SLS_ANSIBLE_ANSIBLE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/sdb/sdb.h"

struct ansible {
	struct arena *arena;
	const struct value *opts;
	struct sdb *sdb;
	struct grants *grants;
	struct value *granted_names; /* the set of Ansible modules that the agent may ask about */
	struct value *descriptions; /* those made so far, by "ENV|module:NAME" */
	struct value *routing; /* each collection's table of renamed and removed plugins */
	struct value *used_files; /* see installed_used() */
	struct value *collection_roots; /* NULL until a collection is looked for */
	const char *core_dir; /* NULL if ansible-core is not installed */
	bool looked_for_core;
};

struct ansible *ansible_new(
    struct arena *, const struct value *opts, struct sdb *, struct grants *) NONNULL_RESULT;

#endif
