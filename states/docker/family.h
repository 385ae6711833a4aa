/* docker_*: containers, with their images, networks and volumes. */
#ifndef THINCTL_STATES_DOCKER_FAMILY_H
#define THINCTL_STATES_DOCKER_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def docker_control_states[];
extern const struct state_def docker_image_states[];
extern const struct state_def docker_image_absent_states[];
extern const struct state_def docker_network_states[];
extern const struct state_def docker_run_states[];
extern const struct state_def docker_running_states[];
extern const struct state_def docker_volume_states[];

extern const struct function_def docker_connection_functions[];
extern const struct function_def docker_control_functions[];
extern const struct function_def docker_image_functions[];
extern const struct function_def docker_image_absent_functions[];
extern const struct function_def docker_network_functions[];
extern const struct function_def docker_query_functions[];
extern const struct function_def docker_registry_functions[];
extern const struct function_def docker_run_functions[];
extern const struct function_def docker_volume_functions[];

#endif
