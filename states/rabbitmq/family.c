#include "states/families.h"
#include "states/rabbitmq/family.h"

const struct family family_rabbitmq = {
	STATE_TABLES(
	    rabbit_node_states, rabbit_upstream_states, rabbit_user_states, rabbit_vhost_states),
	FUNCTION_TABLES(rabbit_node_functions, rabbit_upstream_functions, rabbit_user_functions,
	    rabbit_vhost_functions),
};
