/* The file that holds a key or a certificate, as a resource. */
#ifndef THINCTL_STATES_X509_STORE_H
#define THINCTL_STATES_X509_STORE_H

#include <stdbool.h>

#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/check_cmd.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"

/* The arguments that these states share with file.managed. */
struct store_args {
	const char *user;
	const char *group;
	int mode;
	int dir_mode;
	bool makedirs;
	bool create;
	bool replace;
	bool follow_symlinks;
	struct value *backup;
	struct check_cmd_args check;
};

extern const struct arg_spec store_spec[];

#define STORE_NAME_ROW(holder) \
	ARG(holder, name, ARG_PATH, "the file", .required = true, .roles = ROLE_MANAGED_PATH)

struct store {
	const char *noun;
	const char *path;
	const struct store_args *args;
	bool is_private; /* it is to hold a private key */
	bool may_replace_key;
	const char *forced; /* as in a resource */
	/* Adds the properties of a file that is not empty to `found`. */
	int (*describe)(
	    const struct resource *, void *job, struct str contents, struct value *found);
	int (*produce)(const struct resource *, void *job, struct str *contents);
	void *job;
	struct perms perms; /* store_manage() sets it */
};

/* The whole of a state. `wanted` has properties that store.c lists. */
int store_manage(struct state *, struct store *, const struct value *wanted);
/* Whether all that changes is the file's owner and mode, and the space-separated `properties`. */
bool store_changes_only(const struct resource *, const char *properties);
/* Returns 1, 0 if there is no such file, or -1. */
int store_read(struct task *, const char *path, struct str *contents);
/* For execution functions. The file must not have a private key, unless `may_replace_key`. */
int store_write(
    struct task *, const char *path, struct str contents, bool is_private, bool may_replace_key);

/* Where an execution function puts what it makes. */
struct output_args {
	const char *path;
	bool raw;
};

extern const struct arg_spec output_spec[];

/* Writes the file, or else returns PEM as text and anything else as base64. */
struct value *store_output(
    struct task *, const struct output_args *, struct str contents, bool may_replace_key);

#endif
