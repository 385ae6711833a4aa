/* A monotonic clock, and deadlines on it. */
#ifndef THINCTL_BASE_CLOCK_H
#define THINCTL_BASE_CLOCK_H

#include <stdint.h>

#define CLOCK_NEVER INT64_MAX

int64_t clock_microseconds(void);
/* The time `seconds` from now, or CLOCK_NEVER if `seconds` is not positive. */
int64_t clock_deadline(double seconds);
/* Milliseconds until `deadline`, as poll() wants them: never negative, but -1 for CLOCK_NEVER. */
int clock_poll_timeout(int64_t deadline);
void clock_sleep(double seconds);

#endif
