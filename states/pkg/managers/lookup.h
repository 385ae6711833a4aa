/* Reads the packages that a state names, and looks them up with any manager. */
#ifndef THINCTL_STATES_PKG_MANAGERS_LOOKUP_H
#define THINCTL_STATES_PKG_MANAGERS_LOOKUP_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"

/* A package's name without the native architecture, unless `normalize` is off. */
const char *pkg_normalize(struct pkg *, const struct pkg_database *, const char *name);
/* Whether `pkgs` or `sources` is an empty list. Then `name` is only an ID, and not a package. */
bool pkg_none_listed(const struct pkg_args *);
/* The packages in `pkgs`, or else in `name` and `version`, each with None or a condition. */
struct value *pkg_requested(struct pkg *, const struct pkg_database *, const struct pkg_args *);
/*
 * The user's word "latest" is no condition. Makes it None in `requested`, which gives the version
 * that the manager prefers, and returns those packages.
 */
struct value *pkg_take_latest(struct pkg *, struct value *requested);
/* pkg_requested() for `sources`, with URLs in place of versions. */
struct value *pkg_sources(struct pkg *, const struct pkg_database *, const struct pkg_args *);
/* Fetches a source and adds it to the request, with the version that it turns out to have. */
int pkg_request_source(struct pkg *, struct pkg_request *, const char *name, const char *url);
/* A dict's keys, for messages and for a command line. */
const char *pkg_names_text(struct arena *, const struct value *dict);
const char *const *pkg_names(struct arena *, const struct value *dict);

struct version_rules pkg_rules(const struct pkg *);
/* Those of the `wanted` that are not among `packages` as asked. */
struct value *pkg_unmet(
    struct pkg *, struct version_rules, const struct value *wanted, const struct value *packages);
/* A package's versions as Salt shows them: with commas between them, or "". */
struct value *pkg_version_text(struct arena *, const struct value *packages, const char *name);
/* Names to {old: ..., new: ...}, for all that differs between two sets of packages. */
struct value *pkg_differences(
    struct arena *, const struct value *before, const struct value *after);
struct value *pkg_old_new(struct arena *, struct value *old, struct value *new);

/* For each of a dict's keys that the repositories have, the version that would be installed. */
struct value *pkg_candidates(struct pkg *, const struct value *names);
/* Whether a version is earlier (-1) or later (1) than all that are installed. None is later. */
int pkg_direction(
    struct pkg *, const struct pkg_database *, const char *name, const struct value *version);
/*
 * The packages in the manager's cache: all, or at least the keys of `names` if that is not NULL.
 * `details`, unless NULL, gets what pkg.list_downloaded says.
 */
struct value *pkg_downloaded(struct pkg *, const struct value *names, struct value *details);

/* The lists mandatory, default, optional and conditional. */
struct value *pkg_group(struct pkg *, const char *name);
/* Altered files, but for those whose type is in the list `ignore_types`. */
struct value *pkg_verify(
    struct pkg *, const char *name, const struct value *ignore_types, const struct value *options);

#endif
