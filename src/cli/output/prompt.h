/* Questions to the operator, one at a time: on the terminal, or through their own SSH_ASKPASS. */
#ifndef THINCTL_CLI_OUTPUT_PROMPT_H
#define THINCTL_CLI_OUTPUT_PROMPT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/pool/interrupt.h"

struct prompter {
	struct arena *arena;
	struct interrupt *interrupt;
	bool forbidden; /* by --cron */
	struct value *answers; /* by key */
};

/* An answer with a `key` is asked for only once. The terminal is restored however it ends. */
const char *prompt_ask(
    struct prompter *, const char *key, const char *prompt, bool echo, struct err *);

#endif
