/* A bundle's passphrase. */
#ifndef THINCTL_CLI_BUNDLE_PASSPHRASE_H
#define THINCTL_CLI_BUNDLE_PASSPHRASE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"

/* The first line of `file`, or else what the terminal gives: twice, if it is a new one. */
const char *passphrase_get(struct arena *, const char *file, bool is_new, struct err *);

#endif
