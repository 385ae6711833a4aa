/*
 * Frees the collectable allocations of all arenas (see arena_set_collectable()) that nothing points
 * to any more. Nothing moves, and nothing needs to describe its pointers: any word that holds an
 * address within an allocation keeps it, whether that word is in a register, on the stack, in an
 * ordinary allocation of any arena, or in a collectable one that is kept. Static variables and the
 * memory of libraries are not searched, so neither may hold the only pointer.
 */
#ifndef THINCTL_BASE_COLLECTOR_H
#define THINCTL_BASE_COLLECTOR_H

#include <stdbool.h>

/* Whether so much has been allocated since the last collection that another is worth its time. */
bool collector_is_due(void);
void collector_run(void);

#endif
