#include "sls/function.h"
#include "sls/functions/functions.h"
#include "sls/state_functions.h"

const struct sls_function *const sls_function_tables[] = {
	sls_grains_functions,
	sls_pillar_functions,
	sls_state_functions,
	NULL,
};
