/* What Salt 3006 has. That tells something that thinctl lacks from a typo. */
#ifndef THINCTL_SLS_SIGNATURES_SALT_NAMES_H
#define THINCTL_SLS_SIGNATURES_SALT_NAMES_H

#include <stdbool.h>

bool salt_has_state(const char *module, const char *function);
/*
 * For an execution function that thinctl does not have. In a module of which thinctl has nothing,
 * every name counts as Salt's.
 */
bool salt_has_function(const char *module, const char *function);

#endif
