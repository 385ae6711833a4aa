/* A user's authorized_keys. Changes are made in memory, and stored by authorized_save(). */
#ifndef THINCTL_STATES_ACCOUNT_AUTHORIZED_KEYS_H
#define THINCTL_STATES_ACCOUNT_AUTHORIZED_KEYS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/account/key_file.h"
#include "states/account/public_key.h"
#include "thin/agent.h"

#define AUTHORIZED_CONFIG_ROW(holder) \
	ARG(holder, config, ARG_TEXT, \
	    "the file, from the home directory; with %u and %h as for sshd", \
	    .fallback = ".ssh/authorized_keys")

struct authorized_keys {
	struct key_file file;
	const char *user;
	const char *home; /* NULL if there is no such user */
	struct value *lines; /* by key, the numbers of its lines; NULL until they are needed */
	struct value *removed; /* a set of numbers; the lines stay until the end, so those hold */
};

enum key_change {
	KEY_UNCHANGED,
	KEY_ADDED,
	KEY_REPLACED,
};

int authorized_open(struct task *, const char *user, const char *config, struct authorized_keys *);
/* Fails if the user or the home directory is missing. Nothing can be changed afterwards. */
int authorized_save(struct authorized_keys *);

/* Completes the key's type, and adds or updates its line. Returns an enum key_change, or -1. */
int authorized_put(struct authorized_keys *, struct public_key *);
/* Returns whether the key was there. */
bool authorized_remove(struct authorized_keys *, const char *blob);

struct key_list {
	struct public_key *items;
	size_t len;
	size_t capacity;
	struct value *blobs; /* a set in the order of `items`; NULL while there are none */
};

/* Call it before any change, if all changes will be about these keys. */
void authorized_focus(struct authorized_keys *, const struct key_list *);

void key_list_add(struct arena *, struct key_list *, struct public_key);
/* Adds the valid keys among the lines of `text`. */
void key_list_parse(struct arena *, struct key_list *, struct str text);
/* The same for the contents of `url`. It is an error if they hold none. */
int key_list_parse_source(struct task *, struct key_list *, struct str text, const char *url);

#endif
