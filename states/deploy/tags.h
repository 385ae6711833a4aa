/* A clone's tags beside those of its remote. Refs are dicts, as git_parse_refs() gives them. */
#ifndef THINCTL_STATES_DEPLOY_TAGS_H
#define THINCTL_STATES_DEPLOY_TAGS_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "states/deploy/checkout.h"

/* The names of the tags that match `pattern`, and are among `refs` but not among `others`. */
struct value *tags_only_in(
    struct arena *, const struct value *refs, const struct value *others, const char *pattern);
/* Deletes, through the gate, the tags that the remote lacks. Without `force`, no commit is lost. */
int tags_delete_gone(
    const struct checkout *, const struct value *local, const struct value *remote, bool force);

#endif
