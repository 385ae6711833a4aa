/* The order of versions in each packaging system, and Salt's conditions on them. */
#ifndef THINCTL_STATES_PKG_MANAGERS_VERSION_H
#define THINCTL_STATES_PKG_MANAGERS_VERSION_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"

/* Returns -1, 0 or 1. */
typedef int version_order(struct str, struct str);

int version_order_deb(struct str, struct str);
/* These two leave the release out of account unless both versions have one. */
int version_order_rpm(struct str, struct str);
int version_order_pacman(struct str, struct str);
int version_order_apk(struct str, struct str);

struct str version_without_epoch(struct str);

struct version_rules {
	version_order *order;
	/* NULL or None: only where a condition asks for equality and names no epoch. */
	const struct value *ignore_epoch;
	bool allow_updates; /* a single version stands for itself or any later one */
};

/*
 * The last of a list of versions that meets `conditions`, or NULL. That is a version, a glob,
 * comparisons such as ">=1.2, <2", or None for any version.
 */
struct value *version_newest(struct arena *, struct version_rules, const struct value *versions,
    const struct value *conditions);
/* Adds a version to the list under `name`, which stays sorted and free of duplicates. */
void version_add(
    struct arena *, version_order *, struct value *packages, struct str name, struct str version);

#endif
