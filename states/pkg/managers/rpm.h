/* What dnf, yum and zypper leave to rpm. See manager.h for the contracts. */
#ifndef THINCTL_STATES_PKG_MANAGERS_RPM_H
#define THINCTL_STATES_PKG_MANAGERS_RPM_H

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"

extern const char *const rpm_database_paths[];

int rpm_read(struct pkg *, struct arena *, struct pkg_database *);
const char *rpm_identify(struct pkg *, const char *path);
const char *rpm_owner(struct pkg *, const char *path);
const char *rpm_provider(struct pkg *, const char *name);
const char *rpm_files(struct pkg *, const char *name);
struct value *rpm_describe(struct pkg *, const struct value *names);
struct value *rpm_verify(struct pkg *, const char *name, const struct value *options);

/* A package's name as Salt gives it: NAME.ARCH if the architecture is foreign, or else NAME. */
struct str rpm_name(struct arena *, struct str name, struct str architecture);
/* Adds a package under that name, and without an epoch of 0. */
void rpm_add(struct pkg *, struct arena *, struct value *packages, struct str name,
    struct str architecture, struct str version);
/* NAME-VERSION.ARCH, of which all but the name may be missing. */
const char *rpm_spec(struct arena *, const char *name, const struct value *version);

#endif
