/*
 * The options package: the settings of a session, built once for each host. The shim gets the
 * package and every call carries it. The agent refuses a call that lacks it or has a different one.
 */
#ifndef THINCTL_WIRE_OPTIONS_H
#define THINCTL_WIRE_OPTIONS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "wire/stream.h"

/* What a session does if another state run holds the host's run lock. */
enum lock_mode {
	LOCK_NOT_NEEDED,
	LOCK_OR_WAIT,
	LOCK_OR_FAIL,
};

struct options {
	const char *id; /* the host's name in the roster */
	const char *thin_dir; /* NULL: in /var/tmp, named after the user and `dir_tag` */
	const char *dir_tag; /* a hash of the master's name, or random digits */
	bool random_dir;
	bool wipe;
	bool test;
	bool stream; /* commands' output goes to the master as it comes */
	bool shortcuts; /* the setting: false turns off all that only saves time */
	bool pre_flight; /* keep the thin only after the pre-flight script has succeeded */
	bool offline; /* running from a bundle, so downloads come from the master */
	const char *packages; /* the directory of a bundle's packages, or NULL */
	const char *image; /* in a chroot, which nothing runs in: a tag for that image; or NULL */
	int umask; /* -1 keeps the login's umask */
	struct liveness liveness;
	double stop_grace; /* seconds that a package manager gets to finish */
	bool rollback; /* the run is rolled back if a state fails */
	double guard_timeout; /* seconds for the master to log in anew; 0 without --guard */
	enum lock_mode lock;
	bool lock_late; /* lock when the master says so, not before the greeting */
	double queue_timeout; /* seconds to wait for the run lock; 0 for no limit */
	const char *run_id; /* sessions with the same ID share the run lock */
	const char *holder; /* describes this run to another that finds the host locked */
};

/* Whether a real run keeps an undo journal, and is rolled back unless the master commits it. */
bool options_keep_undo(const struct options *);

struct value *options_to_value(struct arena *, const struct options *) NONNULL_RESULT;
/* Every member must be there, and of its type. */
int options_from_value(const struct value *, struct options *, struct err *);

/* The package as one word that is safe in any shell. */
const char *options_to_word(struct arena *, const struct options *) NONNULL_RESULT;
int options_from_word(struct arena *, const char *word, struct options *, struct err *);

#endif
