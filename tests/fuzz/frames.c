/* Reads the input as what a host sends, and lets the master answer it. */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/fs.h"
#include "base/macros.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/host/host.h"
#include "sls/plan/serve.h"
#include "tests/fuzz/fuzz.h"
#include "wire/codec.h"
#include "wire/stream.h"

#define GRANTED_SIZE (16 * KIB)

static int
discard(UNUSED void *context, UNUSED struct str piece, UNUSED struct err *e)
{
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sls_host *h = fuzz_host();
	struct stream stream = stream_new(memfd_create("input", MFD_CLOEXEC), -1);
	struct message message;
	struct err e;

	/* A granted file whose digest can be guessed: the input itself, several times over. */
	struct buf file = buf_new(h->grants->arena);

	buf_repeat(&file, (struct str){ (const char *)data, size }, GRANTED_SIZE / (size + 1));
	dict_set(h->grants->blobs, "file", value_bytes(file.arena, buf_str(&file)));
	if (fd_write(stream.in, (struct str){ (const char *)data, size }) < 0 ||
	    lseek(stream.in, 0, SEEK_SET) < 0)
		abort();
	while (stream_fill(&stream))
		continue;
	while (stream_receive(&stream, h->notes, &message, &e) > 0) {
		struct buf again = buf_new(h->notes);

		/* What could be read can be written, and read again. */
		if (codec_encode(&again, message.body, &e) < 0 ||
		    codec_decode(h->notes, buf_str(&again), &e) == NULL)
			abort();
		if (message.type == MESSAGE_ASK)
			sls_serve(h, h->notes, message.body, (struct sink){ discard, NULL }, &e);
		value_mask(h->notes, message.body);
		value_check_walk(&e);
	}
	close(stream.in);
	stream_free(&stream);
	sls_host_free(h);
	return 0;
}
