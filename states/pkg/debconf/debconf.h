/* Answers to the questions of Debian's packages. */
#ifndef THINCTL_STATES_PKG_DEBCONF_DEBCONF_H
#define THINCTL_STATES_PKG_DEBCONF_DEBCONF_H

#include "states/pkg/managers/manager.h"

/* Loads a file in the format of debconf-set-selections. */
int debconf_load_url(struct pkg *, const char *url);

#endif
