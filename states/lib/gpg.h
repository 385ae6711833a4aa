/* Verifies OpenPGP signatures with the host's gpgv or gpg. It never changes or fetches a key. */
#ifndef THINCTL_STATES_LIB_GPG_H
#define THINCTL_STATES_LIB_GPG_H

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

/* Whose signatures count. */
struct gpg_args {
	struct value *signed_by_any;
	struct value *signed_by_all;
	const char *keyring;
	const char *gnupghome;
	const char *sig_backend;
};

extern const struct arg_spec gpg_spec[];

/*
 * Verifies `file` against the signatures in the file `detached`, or against its own if that is
 * NULL. Returns the path of what was signed: `file`, or else the message that it holds. That and
 * other temporary files go into the private directory `dir`.
 */
const char *gpg_verify(struct task *, const struct gpg_args *, const char *dir, const char *file,
    const char *detached);

#endif
