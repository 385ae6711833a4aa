/*
 * The folders and files that a session makes on a host have random names, which may appear in a
 * program's output. Two results that differ only in those say the same.
 */
#ifndef THINCTL_WIRE_RANDOM_NAMES_H
#define THINCTL_WIRE_RANDOM_NAMES_H

#include <stddef.h>

#include "base/str.h"

#define RANDOM_NAMES_PLACEHOLDER "<random>"

/* The length of the random part of such a name, if one starts at `at`. Otherwise 0. */
size_t random_names_length(struct str text, size_t at);

#endif
