/* The answers to what ssh and sudo ask during one login: from the roster, or from the operator. */
#ifndef THINCTL_FLEET_SESSION_CREDENTIALS_H
#define THINCTL_FLEET_SESSION_CREDENTIALS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "fleet/roster/host_settings.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/askpass.h"

struct credentials {
	struct arena *arena;
	struct worker *worker;
	const struct roster_host *host;
	const char *password; /* once it has been given to ssh */
	struct value *answered; /* a set of the prompts that have had a secret */
	struct value
	    *trials; /* the prompts of secrets that all hosts share: whether each was refused */
	bool prompts_checked;
	bool sudo_answered;
};

struct credentials credentials_new(struct arena *, struct worker *, const struct roster_host *);
/* Replies; or fails, if the login cannot succeed or must not be tried any further. */
int credentials_answer_ssh(struct credentials *, struct askpass_request *, struct err *);
const char *credentials_for_sudo(struct credentials *, struct err *);
/* When the login has succeeded or failed. `said` is ssh's standard error. */
void credentials_settle(struct credentials *, bool logged_in, struct str said);

#endif
