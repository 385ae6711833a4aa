/* The master's execution functions, a table to a file. */
#ifndef THINCTL_SLS_FUNCTIONS_FUNCTIONS_H
#define THINCTL_SLS_FUNCTIONS_FUNCTIONS_H

#include "sls/host/function.h"

extern const struct sls_function sls_config_functions[];
extern const struct sls_function sls_cp_functions[];
extern const struct sls_function sls_event_functions[];
extern const struct sls_function sls_given_state_functions[];
extern const struct sls_function sls_grains_functions[];
extern const struct sls_function sls_hashutil_functions[];
extern const struct sls_function sls_jobs_functions[];
extern const struct sls_function sls_log_functions[];
extern const struct sls_function sls_match_functions[];
extern const struct sls_function sls_merging_functions[];
extern const struct sls_function sls_mine_functions[];
extern const struct sls_function sls_network_functions[];
extern const struct sls_function sls_orchestrate_functions[];
extern const struct sls_function sls_path_functions[];
extern const struct sls_function sls_pillar_functions[];
extern const struct sls_function sls_provider_functions[];
extern const struct sls_function sls_push_functions[];
extern const struct sls_function sls_random_functions[];
extern const struct sls_function sls_runner_functions[];
extern const struct sls_function sls_saltutil_functions[];
extern const struct sls_function sls_secret_functions[];
extern const struct sls_function sls_serialize_functions[];
extern const struct sls_function sls_signing_functions[];
extern const struct sls_function sls_state_preview_functions[];
extern const struct sls_function sls_text_functions[];
extern const struct sls_function sls_tree_functions[];

#endif
