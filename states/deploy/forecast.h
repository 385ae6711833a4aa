/* Works out what pip would install, without letting it install anything. */
#ifndef THINCTL_STATES_DEPLOY_FORECAST_H
#define THINCTL_STATES_DEPLOY_FORECAST_H

#include "data/value.h"
#include "states/deploy/pip.h"
#include "thin/agent.h"
#include "thin/state.h"

enum forecast {
	FORECAST_NOTHING,
	FORECAST_UNKNOWN, /* a URL, a marker or an option that only pip understands */
	FORECAST_INSTALL,
};

/* These return the forecast, or -1. `installed` is what pip_installed() gave. */
int forecast_packages(struct task *, const struct pip_args *, const struct value *installed,
    const struct value *packages);
/* For the `requirements` files and a list of `further` packages. */
int forecast_requirements(struct state *, const struct pip_args *, const struct value *installed,
    const struct value *further);
/*
 * Adds the requirements in those files to a list. Returns 1, or 0 if there may be more that only
 * pip can find, or -1. A file that is missing on the master is an error.
 */
int forecast_read_files(struct state *, const struct pip_args *, struct value *packages);

#endif
