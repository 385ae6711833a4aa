/* Scripts: a source is copied to the host, run as a command, and removed. */
#ifndef THINCTL_STATES_LIB_SCRIPT_H
#define THINCTL_STATES_LIB_SCRIPT_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/lib/command.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"

struct script {
	struct source *source; /* it is released */
	struct value *args; /* text for a shell, or a list of words; may be NULL */
	const char *interpreter; /* NULL: the script is itself the program */
};

/* `command` has everything but its line. */
int script_run(
    struct task *, const struct script *, struct command command, struct command_result *);
/* What Salt returns in place of a result when there is no such source. */
struct value *script_missing_value(struct arena *) NONNULL_RESULT;

#endif
