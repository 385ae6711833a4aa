/* The external pillars that the setting ext_pillar can name: a row and a file for each. */
#ifndef THINCTL_SLS_PILLAR_EXTERNAL_H
#define THINCTL_SLS_PILLAR_EXTERNAL_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "sls/host/host.h"

struct external_call {
	struct arena *arena;
	struct err *err;
	struct sls_host *host;
	struct value *settings; /* what stands under its name, or NULL */
	struct value *pillar; /* a copy of what has been compiled so far */
};

struct external_pillar {
	const char *name;
	/* Returns a dict, which the caller merges into the pillar. */
	struct value *(*read)(const struct external_call *);
	bool reads_pillar; /* without this, the call's `pillar` is NULL */
};

/* NULL if there is none of that name. */
const struct external_pillar *external_find(const char *name);
/* All names, with commas between them. */
const char *external_names(struct arena *) NONNULL_RESULT;

/* For a row: binds its settings, which are a dict of keywords, a list of arguments or just one. */
void *external_settings(const struct external_call *, const struct signature *);
/* A list of the nodegroups that the host is in. */
struct value *external_nodegroups(struct sls_host *, struct err *);

struct value *cmd_json_pillar(const struct external_call *);
struct value *cmd_yaml_pillar(const struct external_call *);
struct value *file_tree_pillar(const struct external_call *);
struct value *git_pillar(const struct external_call *);
struct value *nodegroups_pillar(const struct external_call *);
struct value *stack_pillar(const struct external_call *);
struct value *vault_pillar(const struct external_call *);

#endif
