/* The entry to Salt's language: makes the host that all of src/sls works for. */
#ifndef THINCTL_SLS_SLS_H
#define THINCTL_SLS_SLS_H

#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"

/*
 * `opts` is copied, and must hold file_roots and pillar_roots as dicts of lists of text.
 * `configured_grains` may be NULL. Free the result with sls_host_free().
 */
struct sls_host *sls_host_new(
    const char *id, struct value *opts, struct value *configured_grains) NONNULL_RESULT;

#endif
