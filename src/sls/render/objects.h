/* The variables `salt`, `grains` and `opts`, whose contents are fetched when a template asks. */
#ifndef THINCTL_SLS_RENDER_OBJECTS_H
#define THINCTL_SLS_RENDER_OBJECTS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

struct value *salt_object(struct arena *) NONNULL_RESULT;
struct value *grains_object(struct arena *) NONNULL_RESULT;
struct value *opts_object(struct arena *) NONNULL_RESULT;

#endif
