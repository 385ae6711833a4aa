#include "sls/functions/functions.h"
#include "sls/functions/state.h"
#include "sls/host/function.h"

const struct sls_function *const sls_function_tables[] = {
	sls_config_functions,
	sls_cp_functions,
	sls_event_functions,
	sls_given_state_functions,
	sls_grains_functions,
	sls_hashutil_functions,
	sls_jobs_functions,
	sls_log_functions,
	sls_match_functions,
	sls_merging_functions,
	sls_mine_functions,
	sls_network_functions,
	sls_orchestrate_functions,
	sls_path_functions,
	sls_pillar_functions,
	sls_provider_functions,
	sls_push_functions,
	sls_random_functions,
	sls_runner_functions,
	sls_saltutil_functions,
	sls_secret_functions,
	sls_serialize_functions,
	sls_state_functions,
	sls_state_preview_functions,
	sls_signing_functions,
	sls_text_functions,
	sls_tree_functions,
	NULL,
};
