/*
 * A known_hosts file. Changes are made in memory, and stored by known_hosts_save(). An entry is a
 * dict of hostname, key, enc and fingerprint.
 */
#ifndef THINCTL_STATES_ACCOUNT_KNOWN_HOSTS_H
#define THINCTL_STATES_ACCOUNT_KNOWN_HOSTS_H

#include <stdbool.h>
#include <stdint.h>

#include "data/args.h"
#include "data/value.h"
#include "states/account/key_file.h"
#include "thin/agent.h"

/* The arguments of all states and functions that deal with one. */
struct host_args {
	const char *hostname;
	const char *user;
	const char *fingerprint;
	const char *key;
	int64_t port; /* 0 for the usual one */
	const char *enc;
	const char *config;
	bool hash_known_hosts;
	int64_t timeout;
	const char *fingerprint_hash_type;
};

#define HOST_USER_ROW \
	ARG(struct host_args, user, ARG_TEXT, "whose file it is; by default the system's")
#define HOST_CONFIG_ROW \
	ARG(struct host_args, config, ARG_TEXT, "the file; with a user, from the home directory")
#define HOST_PORT_ROW ARG(struct host_args, port, ARG_INT, "the host's port")

/* The rows from `fingerprint` on, in the order above. */
extern const struct arg_spec known_host_spec[];

struct known_hosts {
	const struct host_args *args;
	struct key_file file;
};

int known_hosts_open(struct task *, const struct host_args *, struct known_hosts *);
int known_hosts_save(const struct known_hosts *);

/* A list of the host's entries, or None. Lines with wildcards count only with `patterns`. */
struct value *known_hosts_find(const struct known_hosts *, bool patterns);
/* Whether the entries give each name the key or fingerprint that is asked for, if any is. */
bool known_hosts_satisfy(const struct known_hosts *, const struct value *entries);
/* The entries that the host itself presents, as a list or None. */
struct value *known_hosts_scan(struct task *, const struct host_args *);

/*
 * Puts in the key that is given, or else those that the host presents, in place of older keys of
 * their types. `stored` is what known_hosts_find() has given with patterns. Returns the new
 * entries, or None if the file is right as it is.
 */
struct value *known_hosts_update(struct known_hosts *, const struct value *stored);
/* Removes the host's names. Other names on the same lines keep their keys. */
int known_hosts_remove(struct known_hosts *);
/* Replaces the names in all lines by their hashes. */
int known_hosts_hash(struct known_hosts *);

#endif
