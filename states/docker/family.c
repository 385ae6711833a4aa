#include "states/docker/family.h"
#include "states/families.h"

const struct family family_docker = {
	STATE_TABLES(docker_control_states, docker_image_states, docker_image_absent_states,
	    docker_network_states, docker_run_states, docker_running_states, docker_volume_states),
	FUNCTION_TABLES(docker_connection_functions, docker_control_functions,
	    docker_image_functions, docker_image_absent_functions, docker_network_functions,
	    docker_query_functions, docker_registry_functions, docker_run_functions,
	    docker_volume_functions),
};
