/*
 * A host's variables from a dynamic inventory. Templates find them among the settings, as in
 * salt-ssh. They are kept apart under one key, so that thinctl never takes one for a setting.
 */
#ifndef THINCTL_SLS_HOST_VARIABLES_H
#define THINCTL_SLS_HOST_VARIABLES_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

#define SLS_VARIABLES "inventory_variables"

/* The settings with the variables that have other names, for `opts` and config.get alone. */
struct value *variables_with_settings(struct arena *, struct value *opts) NONNULL_RESULT;

#endif
