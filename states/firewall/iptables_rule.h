/* One rule of iptables: its words, made from a state's arguments, and how two rules compare. */
#ifndef THINCTL_STATES_FIREWALL_IPTABLES_RULE_H
#define THINCTL_STATES_FIREWALL_IPTABLES_RULE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

/* The words for a dict of options. Their order is Salt's, since iptables tells rules apart by it.
 */
const char *const *iptables_rule_build(struct task *, const struct value *options);
/* The words as iptables-restore reads them. */
const char *iptables_rule_quote(struct arena *, const char *const *words) NONNULL_RESULT;
/* The words of a rule as iptables-save lists it. */
const char *const *iptables_rule_split(struct arena *, struct str line) NONNULL_RESULT;

/* A dict from each option's long name to the list of its values, as iptables.get_rules has it. */
struct value *iptables_rule_options(struct arena *, const char *const *words) NONNULL_RESULT;
/*
 * A dict that is the same for the common spellings of a rule. Rules with equal forms are the same.
 * If the forms are neither equal nor known to differ, only iptables can tell.
 */
struct value *iptables_rule_form(struct arena *, const char *const *words) NONNULL_RESULT;
/* The part of a form that has only one spelling, for iptables_rule_differs(). */
struct value *iptables_rule_certain(struct arena *, const struct value *form) NONNULL_RESULT;
bool iptables_rule_differs(const struct value *certain, const struct value *listed_form);

#endif
