/* A state's result in Salt's form, from its low data and from what the agent has reported of it. */
#ifndef THINCTL_WIRE_RESULT_H
#define THINCTL_WIRE_RESULT_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/* Such as file_|-motd_|-/etc/motd_|-managed. */
const char *result_name(
    struct arena *, const struct value *low, const struct value *report) NONNULL_RESULT;
/* It shares nothing with the report. */
struct value *result_entry(
    struct arena *, const struct value *low, const struct value *report) NONNULL_RESULT;
/* As in Salt, a function also fails by returning a dict that says so. */
bool result_says_failure(const struct value *returned);

#endif
