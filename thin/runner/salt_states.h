/* Whether Salt 3006 has a state function. That tells what thinctl lacks from a typing error. */
#ifndef THINCTL_THIN_RUNNER_SALT_STATES_H
#define THINCTL_THIN_RUNNER_SALT_STATES_H

#include <stdbool.h>

bool salt_has_state(const char *module, const char *function);

#endif
