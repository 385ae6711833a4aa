/* How a job's hosts are divided into waves, each of which ends before the next begins. */
#ifndef THINCTL_FLEET_POOL_WAVES_H
#define THINCTL_FLEET_POOL_WAVES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

/* A number of hosts, or a share of them. */
struct amount {
	size_t number;
	bool percent;
};

/* The last size repeats until no host is left. With no size, all hosts are one wave. */
struct waves {
	struct amount *sizes;
	size_t len;
};

/* Reads `3` or `10%`. */
bool amount_parse(struct str, struct amount *);
/* A share is rounded down, but the result is at least 1. */
size_t amount_of(struct amount, size_t hosts);

/* Reads one size, or a list such as `1,10%,100%`. The caller puts the setting's name first. */
int waves_parse(struct arena *, struct str, struct waves *, struct err *);
/* The size of the wave with that index, which begins when `done` of all `hosts` have had theirs. */
size_t waves_size(const struct waves *, size_t index, size_t done, size_t hosts);

#endif
