/*
 * What a state or a function needs from outside the host, as its signature and its arguments tell.
 * `given` has the arguments by name.
 */
#ifndef THINCTL_SLS_SIGNATURES_NEEDS_H
#define THINCTL_SLS_SIGNATURES_NEEDS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"

/*
 * The sources that it reads, as a list with a list of alternatives for each. An alternative is a
 * URL or {URL: HASH}. With `hashes`, arguments that may name a file of hashes or a signature
 * count too.
 */
struct value *needs_sources(struct arena *, const struct signature *, const struct value *given,
    bool hashes) NONNULL_RESULT;
/* Whether one of those is on a web or FTP server. */
bool needs_download(struct arena *, const struct signature *, const struct value *given);
/*
 * What it would ask the master for while it runs, such as "its 'template'"; or NULL. `prepared` has
 * the roles of the arguments for which the master has sent the answer along.
 */
const char *needs_of_master(
    struct arena *, const struct signature *, const struct value *given, unsigned prepared);

#endif
