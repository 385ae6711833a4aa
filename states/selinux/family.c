#include "states/families.h"
#include "states/selinux/family.h"

const struct family family_selinux = {
	STATE_TABLES(selinux_label_states, selinux_module_states, selinux_port_states,
	    selinux_switch_states),
	FUNCTION_TABLES(selinux_label_functions, selinux_module_functions, selinux_port_functions,
	    selinux_switch_functions),
};
