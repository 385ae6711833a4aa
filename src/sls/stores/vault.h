/* Reading from Vault or OpenBao, by their HTTP API. */
#ifndef THINCTL_SLS_STORES_VAULT_H
#define THINCTL_SLS_STORES_VAULT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

struct vault_secret {
	struct value *data; /* a dict */
	struct value *metadata; /* NULL unless the secret is in version 2 of the KV engine */
};

/*
 * `config` is Salt's setting `vault`, or NULL. Returns 1, or 0 with a message if there is nothing
 * at that path, or -1. The caller makes secrets of the data.
 */
int vault_read(struct arena *, const struct value *config, const char *path, struct vault_secret *,
    struct err *);

#endif
