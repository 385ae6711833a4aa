/* Reading and changing the policy store, through semanage, semodule and setsebool. */
#ifndef THINCTL_STATES_SELINUX_POLICY_H
#define THINCTL_STATES_SELINUX_POLICY_H

#include <stdbool.h>

#include "base/words.h"
#include "data/value.h"
#include "thin/agent.h"

#define SELINUX_ENFORCE_FILE "/sys/fs/selinux/enforce"

/* Whether the running kernel has SELinux on, in either mode. */
bool policy_is_active(void);
/* The lines that a command prints, each as a list of its words. States share the answer. */
const struct value *policy_list(struct task *, const char *const *argv);
/* Runs a command that changes the store. Where SELinux is off, it loads nothing into the kernel. */
int policy_change(struct task *, const char *const *argv, const char *const *operands);
/* {retcode: 0}, which is what callers of the functions that change a rule look at. */
struct value *policy_succeeded(struct arena *);
/* Adds an option and its value, unless that is NULL. */
void policy_add_option(struct words *, const char *option, const char *value);
/* Reads on, off, 1, True, Enabled and the like. Returns 1, 0 or -1. */
int policy_parse_switch(struct task *, const char *text);

#endif
