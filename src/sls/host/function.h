/* Execution functions. Those in the master's tables run here; all others go to an agent. */
#ifndef THINCTL_SLS_HOST_FUNCTION_H
#define THINCTL_SLS_HOST_FUNCTION_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/args.h"
#include "data/value.h"
#include "sls/host/host.h"

enum sls_caller {
	CALLER_COMMAND, /* the command line */
	CALLER_TEMPLATE, /* an SLS file or a managed template */
	CALLER_PILLAR, /* a pillar template, whose calls go to an agent on the master */
	CALLER_HOST, /* the agent, or a template that came from the host: not trusted */
};

struct sls_call {
	struct arena *arena;
	struct err *err;
	struct sls_host *host;
	enum sls_caller caller;
	const char *saltenv;
	bool last; /* the agent may end the session once this has succeeded */
	int retcode; /* a function that returns a value but has failed sets it */
};

enum sls_access {
	ACCESS_ANY, /* it tells a host only what is the host's own */
	ACCESS_MASTER, /* it reads the master's files, so a host may not call it */
	ACCESS_COMMAND, /* from the command line only */
};

/* A table of these ends with a row of zeros. */
struct sls_function {
	struct signature signature;
	struct value *(*run)(struct sls_call *, const void *args);
	enum sls_access access;
	bool needs_roster; /* it works only on the master's own host, which has `steps` */
};

/* Every table, ended by NULL. */
extern const struct sls_function *const sls_function_tables[];

/* NULL if the master has no such function. */
const struct sls_function *sls_function_find(const char *name);
/* `positional` is a list and `keywords` a dict. */
struct value *sls_function_call(
    struct sls_call *, const char *name, struct value *positional, struct value *keywords);
/* Calls the agent's function of that name, whether or not the master has one. */
struct value *sls_function_forward(
    struct sls_call *, const char *name, struct value *positional, struct value *keywords);
/*
 * Returns the value itself, or a copy if the caller is the host. A host that could change the
 * settings or its own grains could have another host's pillar compiled for it.
 */
struct value *sls_share(struct arena *, enum sls_caller, struct value *);
/* Whether the master, the agent or the tree's Python has the function. Returns 1, 0 or -1. */
int sls_function_exists(struct sls_call *, const char *name);
/* False only if none of them, nor the master's Salt, can have a function of this module. */
bool sls_module_may_exist(struct sls_call *, const char *module);

#endif
