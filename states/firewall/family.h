/* firewalld.*, ipset.*, iptables.* and nftables.*: the host's packet filter. */
#ifndef THINCTL_STATES_FIREWALL_FAMILY_H
#define THINCTL_STATES_FIREWALL_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def firewalld_states[];
extern const struct state_def ipset_states[];
extern const struct state_def iptables_chain_states[];
extern const struct state_def iptables_rule_states[];
extern const struct state_def nftables_states[];
extern const struct function_def firewalld_functions[];
extern const struct function_def ipset_functions[];
extern const struct function_def iptables_functions[];
extern const struct function_def nftables_functions[];

#endif
