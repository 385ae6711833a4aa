/* rabbitmq_*: the users, virtual hosts, policies, upstreams, plugins and cluster of a broker. */
#ifndef THINCTL_STATES_RABBITMQ_FAMILY_H
#define THINCTL_STATES_RABBITMQ_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def rabbit_node_states[];
extern const struct state_def rabbit_upstream_states[];
extern const struct state_def rabbit_user_states[];
extern const struct state_def rabbit_vhost_states[];
extern const struct function_def rabbit_node_functions[];
extern const struct function_def rabbit_upstream_functions[];
extern const struct function_def rabbit_user_functions[];
extern const struct function_def rabbit_vhost_functions[];

#endif
