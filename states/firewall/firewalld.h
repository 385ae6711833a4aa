/* firewalld's zones and services as firewall-cmd lists them, and how their members compare. */
#ifndef THINCTL_STATES_FIREWALL_FIREWALLD_H
#define THINCTL_STATES_FIREWALL_FIREWALLD_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

/*
 * Reads such as --list-all-zones, as Salt's functions give it: each heading has a dict with a list
 * for each setting, of the text on its own line and of the lines that continue it.
 */
struct value *firewalld_parse(struct arena *, struct str) NONNULL_RESULT;
/* The settings of one zone or service, or NULL. A heading may say more, such as "(active)". */
const struct value *firewalld_settings(const struct value *listing, const char *name);
/* The list of a setting's members, such as its ports. `settings` may be NULL. */
struct value *firewalld_members(
    struct arena *, const struct value *settings, const char *key) NONNULL_RESULT;
/* Those of `these` members of a setting that `those` do not have in any spelling. */
struct value *firewalld_lacking(struct arena *, const char *key, const struct value *these,
    const struct value *those) NONNULL_RESULT;

/* Runs firewall-cmd, and returns its output. A part that it rejects is an error too. */
const char *firewalld_run(struct task *, const char *const *options, bool permanent);

#endif
