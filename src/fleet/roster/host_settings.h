/* One host of a roster, and how to reach it. */
#ifndef THINCTL_FLEET_ROSTER_HOST_SETTINGS_H
#define THINCTL_FLEET_ROSTER_HOST_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/args.h"
#include "data/value.h"

/* The ways to reach a host without ssh, besides connect_command. */
#define HOST_CONNECTIONS "chroot docker podman incus machine"

struct roster_host {
	const char *id;
	bool local; /* through sh instead of ssh */
	bool undecided; /* the roster does not tell whether the target selects it */

	const char *connection; /* one of HOST_CONNECTIONS, or NULL */
	struct value *connect_command; /* a list of words, or NULL */
	const char *host;
	const char *user;
	int64_t port; /* 0: ssh's own choice */
	const char *priv;
	const char *salt_key; /* salt-ssh's own, for a host without `priv` */
	const char *passwd;
	const char *priv_passwd;
	bool identities_only;
	bool ignore_host_keys;
	bool no_host_keys;
	struct value *ssh_options;
	const char *ssh_config_file;
	const char *ssh_program;
	struct value *remote_port_forwards;

	double timeout;
	int64_t retries;
	bool keepalive;
	double keepalive_interval;
	int64_t keepalive_count_max;
	double stop_grace;

	bool sudo;
	const char *sudo_user;
	const char *sudo_passwd;
	const char *sudo_method;
	bool tty;

	const char *set_path; /* with @ for $PATH */
	const char *ssh_pre_hook;
	const char *ssh_pre_flight;
	struct value *ssh_pre_flight_args;
	const char *thin_dir;
	int cmd_umask;
	struct value *grains;
	struct value *minion_opts;
	struct value *mine_functions;
};

/* The keys of a roster's entry. */
extern const struct arg_spec host_spec[];

/*
 * Checks the settings so that none can become an option of ssh's, or shell syntax. The host shares
 * their values, but neither the dict itself nor the list of ssh_options.
 */
int host_from_settings(struct arena *, const char *id, bool local, const struct value *settings,
    struct roster_host *, struct err *);
bool host_uses_ssh(const struct roster_host *);
/* Whether it is a chroot: a system that does not run, under this machine's kernel. */
bool host_is_image(const struct roster_host *);

#endif
