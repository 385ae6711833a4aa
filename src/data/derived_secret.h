/*
 * When a filter, method, operator or function transforms a secret, the result is a secret too. Code
 * that makes such a call for a template does this:
 *
 *   uint32_t generation = value_start_generation();
 *   struct value *result = call(subject, positional, keywords);
 *   derived_secrets_note(generation, result,
 *       (struct call_inputs){ subject, positional, keywords });
 *
 * Only strings that the call has created are examined. Any part of them that does not come from the
 * non-secret inputs is registered with base/secret.h. For example, in the result of {'user': 'bob',
 * 'pw': SECRET} | urlencode, that is the text after "pw=".
 */
#ifndef THINCTL_DATA_DERIVED_SECRET_H
#define THINCTL_DATA_DERIVED_SECRET_H

#include <stdbool.h>
#include <stdint.h>

#include "data/value.h"

/* Each may be NULL. */
struct call_inputs {
	const struct value *subject; /* a filter's input; by default the first positional one */
	const struct value *positional;
	const struct value *keywords;
};

/* Returns `result`, which may be NULL. */
struct value *derived_secrets_note(uint32_t generation, struct value *result, struct call_inputs);
/*
 * Whether an execution function computes a text from its arguments. The others say what they did,
 * as in "Wrote 1 lines to /etc/app.conf", which has to stay readable where a result is shown.
 */
bool derived_secrets_come_from(const char *function);

#endif
