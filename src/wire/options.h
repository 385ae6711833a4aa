/*
 * The options package. It is built once for each host; the shim gets it, every call carries it, and
 * the agent refuses a call that lacks it or has another one.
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
	bool pre_flight; /* keep the thin only once a script has succeeded */
	bool offline; /* a bundle: the master has all downloads */
	const char *packages; /* a bundle's folder of them, or NULL */
	int umask; /* -1: as the login has it */
	struct liveness liveness;
	double stop_grace; /* seconds that a package manager gets to finish */
	enum lock_mode lock;
	bool lock_late; /* lock when the master says so, not before the greeting */
	double queue_timeout; /* 0: for ever */
	const char *run_id; /* sessions with the same one share the run lock */
	const char *holder; /* describes this run to another that finds the host locked */
};

struct value *options_to_value(struct arena *, const struct options *) NONNULL_RESULT;
/* Every member must be there, and of its type. */
int options_from_value(const struct value *, struct options *, struct err *);

/* The package as one word that is safe in any shell. */
const char *options_to_word(struct arena *, const struct options *) NONNULL_RESULT;
int options_from_word(struct arena *, const char *word, struct options *, struct err *);

#endif
