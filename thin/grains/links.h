/* Network interfaces and routes, as the kernel reports them. No program is needed. */
#ifndef THINCTL_THIN_GRAINS_LINKS_H
#define THINCTL_THIN_GRAINS_LINKS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* In the form of network.interfaces. */
struct value *links_interfaces(struct arena *, struct err *);
/* The main table, in the form of network.routes. */
struct value *links_routes(struct arena *, struct err *);
bool links_is_default_route(const struct value *route);

#endif
