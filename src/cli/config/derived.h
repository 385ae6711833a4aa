/* What follows from the settings: paths, what templates see, and the roster's defaults. */
#ifndef THINCTL_CLI_CONFIG_DERIVED_H
#define THINCTL_CLI_CONFIG_DERIVED_H

#include "base/err.h"
#include "base/macros.h"
#include "cli/config/config.h"
#include "data/value.h"

/* thinctl's own folder in cachedir. */
const char *derived_cache_dir(const struct config *) NONNULL_RESULT;
/* For fleet/job/kept.h. */
const char *derived_kept_dir(const struct config *) NONNULL_RESULT;
const char *derived_pki_dir(const struct config *);
/* salt-ssh's private key, which need not exist. */
const char *derived_salt_key(const struct config *) NONNULL_RESULT;
/* NULL if there is none. */
const char *derived_log_file(const struct config *);
/* Where --cron puts warnings if there is no such file. */
const char *derived_cron_log_file(const struct config *) NONNULL_RESULT;

/* The `opts` of templates. It lacks the login's settings, since a host may ask for any of it. */
struct value *derived_opts(const struct config *, struct err *);
/* The grains for every host. Takes those of ssh_minion_opts out of `opts`. */
struct value *derived_grains(const struct config *, struct value *opts) NONNULL_RESULT;
/* Roster keys: from the options, which override a host's own, or else from the files. */
struct value *derived_host_keys(const struct config *, bool from_options) NONNULL_RESULT;

#endif
