/* Modules in Ansible's convention, as the master describes them to an agent. */
#ifndef THINCTL_SLS_ANSIBLE_ANSIBLE_MODULE_H
#define THINCTL_SLS_ANSIBLE_ANSIBLE_MODULE_H

#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"

#define MODULE_FUNCTION "ansible.call"

/* Whether a state runs one. */
bool module_is_state(const struct value *low);
/* The one that the arguments of MODULE_FUNCTION name. */
const char *module_called(
    struct arena *, const struct value *positional, const struct value *keywords);
/*
 * Grants it and its imports, and adds its description to a plan's `files`, unless those are NULL.
 * docs/protocol.md lists the members. One that cannot be run has only `error`, and perhaps
 * `refused`.
 */
struct value *module_grant(
    struct sls_host *, const char *env, const char *name, struct value *files) NONNULL_RESULT;
/* If `v` mentions MODULE_FUNCTION, as module.run or a condition may, any word in it can be asked
 * for. */
void module_grant_mentioned(struct sls_host *, const struct value *v);
/* For an agent's question. */
struct value *module_describe(struct sls_host *, const char *env, const char *name, struct err *);

#endif
