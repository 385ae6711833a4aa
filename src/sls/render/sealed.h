/* Which texts may be opened with the master's keys, and how a template imports a file of sops. */
#ifndef THINCTL_SLS_RENDER_SEALED_H
#define THINCTL_SLS_RENDER_SEALED_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/source.h"
#include "sls/stores/sops.h"

/*
 * Fails for a text that a host has sent. If the text itself `asks` to be opened, it must be a file
 * on the master too, since a string may have come from a grain.
 */
int sealed_check_source(const struct sls_source *, bool asks, struct err *);
/* sops_decrypt(), if the source may have that. */
struct value *sealed_open(
    struct arena *, const struct sls_source *, const struct sops_file *, struct err *);
/* If sops has encrypted the imported file, replaces its text by one that import_yaml can read. */
int sealed_import(
    struct arena *, const struct sls_source *, const char *file, struct str *text, struct err *);

#endif
