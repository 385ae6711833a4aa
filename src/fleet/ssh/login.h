/* The command that reaches a host and starts one of the scripts in shim/ there. */
#ifndef THINCTL_FLEET_SSH_LOGIN_H
#define THINCTL_FLEET_SSH_LOGIN_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "fleet/roster/host_settings.h"
#include "wire/stream.h"

struct login {
	const struct roster_host *host;
	const char *script;
	const char *const *arguments; /* the script's own */
	const char *deploy_key; /* a public key to authorize, or NULL */
	bool shortcuts; /* the setting */
	bool without_control_master;
	bool without_trace;
	bool only_salt_key;
	bool *refused; /* if not NULL: set after a failure to whether the host has answered */
};

/* The scripts in shim/ as one line each, from the build. */
extern const char shim_line[];
extern const char raw_line[];
extern const char look_line[];
extern const char boot_line[];

const char *const *login_command(
    struct arena *, const struct login *, const char *marker, struct err *);
/* ssh would pass over a key file that it cannot read, and might log in with another key. */
int login_check_keys(struct arena *, const struct roster_host *, struct err *);
/* The socket of the user's ControlMaster for this host, or NULL if there is none. */
const char *login_control_path(struct arena *, const struct login *);
bool login_has_terminal(const struct roster_host *);
struct liveness login_liveness(const struct roster_host *);

#endif
