/* A GnuPG keyring on the host, through gpg. */
#ifndef THINCTL_STATES_GPG_KEYRING_H
#define THINCTL_STATES_GPG_KEYRING_H

#include <stdbool.h>

#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

struct keyring_args {
	const char *user;
	const char *gnupghome;
	const char *keyring;
};

#define USER_ROW(holder) ARG_NAMED("user", holder, where.user, ARG_TEXT, "whose keys")
#define HOME_ROW(holder) \
	ARG_NAMED("gnupghome", holder, where.gnupghome, ARG_PATH, "the directory, if not ~/.gnupg")
#define KEYRING_ROW(holder) \
	ARG_NAMED( \
	    "keyring", holder, where.keyring, ARG_TEXT, "a file in place of the usual keyring")

struct keyring {
	struct task *task;
	const char *user;
	const char *home;
	const char *path; /* NULL for the usual one */
	const char *sockets; /* the directory of the daemons' sockets */
};

int keyring_open(struct task *, const struct keyring_args *, struct keyring *);
/*
 * Runs gpg, and returns its output as bytes. Unless it `inspects`, the home is made first. A daemon
 * that it starts is ended again.
 */
struct value *keyring_run(
    const struct keyring *, const char *const *words, struct str input, bool inspects);
/* A list with a dict for each key, as Salt has it. Reading makes no file. */
struct value *keyring_list(const struct keyring *, bool secret);
/* The same for the keys in a text. */
struct value *keyring_show(const struct keyring *, struct str keys);
/* The listed key with that ID, or None. An ID that several keys have is an error. */
struct value *keyring_find(const struct keyring *, const char *id, bool secret);

/* A long ID or a fingerprint, in upper case. A short ID is refused, since it can be forged. */
const char *key_id(struct task *, const struct value *);
/* The public keys in `text` that have that ID. The result may be empty. */
int keys_select(struct task *, struct str text, const char *id, struct str *selected);
int keyring_receive(const struct keyring *, const char *keyserver, const char *id);

/* How a listing shows a level of trust such as `fully`. NULL, with an error, for an unknown one. */
const char *trust_title(struct task *, const char *level);
int keyring_trust(const struct keyring *, const char *fingerprint, const char *title);

#endif
