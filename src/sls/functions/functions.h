/* The master's execution functions, a module to a table. */
#ifndef THINCTL_SLS_FUNCTIONS_FUNCTIONS_H
#define THINCTL_SLS_FUNCTIONS_FUNCTIONS_H

#include "sls/function.h"

extern const struct sls_function sls_grains_functions[];
extern const struct sls_function sls_pillar_functions[];

#endif
