#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"

/* Kernels before 3.17 lack getrandom(), and have only /dev/urandom. */
static ssize_t
read_device(void *out, size_t size)
{
	int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size);

	fd_close(&fd);
	return got;
}

void
random_fill(void *out, size_t size)
{
	char *next = out;

	while (size > 0) {
		ssize_t got = getrandom(next, size, 0);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			got = read_device(next, size);
		if (got <= 0)
			log_fatal("the kernel gives no random numbers");
		next += got;
		size -= (size_t)got;
	}
}

uint64_t
random_below(uint64_t bound)
{
	uint64_t biased_below = -bound % bound;
	uint64_t number;

	do
		random_fill(&number, sizeof(number));
	while (number < biased_below);
	return number % bound;
}

char *
random_hex(struct arena *ar, size_t bytes)
{
	char *raw = arena_alloc(ar, bytes);

	random_fill(raw, bytes);
	return hex_encode(ar, (struct str){ raw, bytes });
}
