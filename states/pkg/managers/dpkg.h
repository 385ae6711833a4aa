/* The half of the apt back end that needs only dpkg. See manager.h for the contracts. */
#ifndef THINCTL_STATES_PKG_MANAGERS_DPKG_H
#define THINCTL_STATES_PKG_MANAGERS_DPKG_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"

#define DPKG_STATUS "/var/lib/dpkg/status"

int dpkg_read(struct pkg *, struct arena *, struct pkg_database *);
const char *dpkg_identify(struct pkg *, const char *path);
const char *dpkg_owner(struct pkg *, const char *path);
const char *dpkg_provider(struct pkg *, const char *name);
const char *dpkg_files(struct pkg *, const char *name);
struct value *dpkg_holds(struct pkg *);
struct value *dpkg_describe(struct pkg *, const struct value *names);

/* Sets what is to become of a package: install, hold, deinstall or purge. */
int dpkg_select(struct pkg *, const char *name, const char *selection);

/* The back end's `relations`, from the packages' control paragraphs and the `fields` to follow. */
struct value *dpkg_relations(
    struct arena *, struct str records, const char *fields, struct value *offers);

/* Takes the next paragraph off a control file. */
bool dpkg_next_stanza(struct str *rest, struct str *stanza);
/* Takes the next field, with its continuation lines, off a paragraph. */
bool dpkg_next_field(struct str *rest, struct str *name, struct str *value);

#endif
