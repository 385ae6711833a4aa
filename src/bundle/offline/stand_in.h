/* While a bundle runs, it stands in for the network. */
#ifndef THINCTL_BUNDLE_OFFLINE_STAND_IN_H
#define THINCTL_BUNDLE_OFFLINE_STAND_IN_H

#include "sls/host/host.h"

extern const struct sls_stand_in bundle_stand_in;

#endif
