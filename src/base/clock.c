#include <limits.h>
#include <poll.h>
#include <time.h>

#include "base/clock.h"
#include "base/macros.h"

#define CENTURY_SECONDS 3.2e9

int64_t
clock_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t
clock_deadline(double seconds)
{
	if (!(seconds > 0 && seconds < CENTURY_SECONDS))
		return CLOCK_NEVER;
	return clock_microseconds() + (int64_t)(seconds * 1e6);
}

int
clock_poll_timeout(int64_t deadline)
{
	if (deadline == CLOCK_NEVER)
		return -1;
	int64_t left = (deadline - clock_microseconds() + 999) / 1000;
	return (int)MAX_OF(0, MIN_OF(left, INT_MAX));
}

void
clock_sleep(double seconds)
{
	int64_t deadline = clock_deadline(seconds);

	while (seconds > 0 && clock_microseconds() < deadline)
		poll(NULL, 0, clock_poll_timeout(deadline));
}
