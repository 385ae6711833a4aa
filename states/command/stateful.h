/* The protocol of `stateful` commands, which say themselves whether they changed anything. */
#ifndef THINCTL_STATES_COMMAND_STATEFUL_H
#define THINCTL_STATES_COMMAND_STATEFUL_H

#include "data/value.h"
#include "states/lib/command.h"
#include "thin/agent.h"

struct stateful_report {
	struct value *changes; /* empty unless the command says that it changed something */
	const char *comment;
};

/* The output must be a JSON object, end with a line of name=value pairs, or be empty. */
int stateful_read(struct task *, const struct command_result *, struct stateful_report *);

#endif
