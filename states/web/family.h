/* apache.*, apache_conf.*, apache_module.*, apache_site.* and webutil.*: Apache's configuration. */
#ifndef THINCTL_STATES_WEB_FAMILY_H
#define THINCTL_STATES_WEB_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def apache_config_states[];
extern const struct state_def apache_part_states[];
extern const struct state_def htpasswd_states[];
extern const struct function_def apache_config_functions[];
extern const struct function_def apache_part_functions[];
extern const struct function_def apachectl_functions[];
extern const struct function_def htpasswd_functions[];

#endif
