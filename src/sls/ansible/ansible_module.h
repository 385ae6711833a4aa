/* Describes Ansible modules to an agent, and grants it their files. */
#ifndef THINCTL_SLS_ANSIBLE_ANSIBLE_MODULE_H
#define THINCTL_SLS_ANSIBLE_ANSIBLE_MODULE_H

#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"

#define ANSIBLE_FUNCTION "ansible.call"

/* Whether a state runs an Ansible module. */
bool ansible_module_is_state(const struct value *low);
/* The Ansible module that the arguments of ANSIBLE_FUNCTION name. */
const char *ansible_module_called(
    struct arena *, const struct value *positional, const struct value *keywords);
/*
 * Grants an Ansible module and its imports, and adds its description to a plan's `files` unless
 * that is NULL. docs/protocol.md lists the members. One that cannot be run has only `error`, and
 * perhaps `refused`.
 */
struct value *ansible_module_grant(
    struct ansible *, const char *env, const char *name, struct value *files) NONNULL_RESULT;
/* If `v` mentions ANSIBLE_FUNCTION, as module.run or a condition may, any word in it can be asked
 * for. */
void ansible_module_grant_mentioned(struct ansible *, const struct value *v);
/* Answers an agent that asks for the description. */
struct value *ansible_module_describe(
    struct ansible *, const char *env, const char *name, struct err *);

#endif
