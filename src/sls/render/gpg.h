/*
 * The gpg renderer. Returns the data with each armoured message in its text replaced by what it
 * says. gpg runs on the master, once for each message in a run.
 */
#ifndef THINCTL_SLS_RENDER_GPG_H
#define THINCTL_SLS_RENDER_GPG_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/host.h"

struct value *gpg_decrypt_within(
    struct arena *, const struct sls_host *, struct value *data, struct err *);
/* How many messages this process has replaced, and whether a text holds what one of them said. */
size_t gpg_decryption_count(void);
bool gpg_plaintext_found_in(struct str text);

#endif
