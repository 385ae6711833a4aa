/* user.*, group.*, shadow.* and ssh*.*: accounts and their keys. */
#ifndef THINCTL_STATES_ACCOUNT_FAMILY_H
#define THINCTL_STATES_ACCOUNT_FAMILY_H

#include "thin/function.h"

extern const struct function_def account_info_functions[];

#endif
