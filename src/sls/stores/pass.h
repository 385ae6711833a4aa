/* Entries of the password store, which the program pass reads. */
#ifndef THINCTL_SLS_STORES_PASS_H
#define THINCTL_SLS_STORES_PASS_H

#include "data/value.h"
#include "sls/stores/decrypt.h"

/*
 * Returns 1, or 0 with a message if there is no such entry, or -1. The caller stops the
 * decryption's agent.
 */
int pass_read(struct decryption *, const char *name, struct value **secret);

#endif
