/* Questions to the operator, one at a time: on the terminal, or through their own SSH_ASKPASS. */
#ifndef THINCTL_CLI_OUTPUT_PROMPT_H
#define THINCTL_CLI_OUTPUT_PROMPT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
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
/* Whether somebody is there: thinctl's input is a terminal, and it runs in the foreground. */
bool prompt_has_terminal(void);
/*
 * Writes `shown` to the terminal as it is, and asks until the answer is yes or no. What was typed
 * before the question does not count, and no program may answer. Returns 1, 0 or -1.
 */
int prompt_confirm(struct prompter *, struct str shown, const char *question, struct err *);

#endif
