#include "states/families.h"
#include "states/firewall/family.h"

const struct family family_firewall = {
	STATE_TABLES(firewalld_states, ipset_states, iptables_chain_states, iptables_rule_states,
	    nftables_states),
	FUNCTION_TABLES(
	    firewalld_functions, ipset_functions, iptables_functions, nftables_functions),
};
