/* gpg.*: the keys in GnuPG's keyrings. */
#ifndef THINCTL_STATES_GPG_FAMILY_H
#define THINCTL_STATES_GPG_FAMILY_H

#include "thin/function.h"
#include "thin/state.h"

extern const struct state_def gpg_states[];
extern const struct function_def gpg_key_functions[];
extern const struct function_def gpg_message_functions[];

#endif
