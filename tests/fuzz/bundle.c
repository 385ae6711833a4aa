/* Reads the input as a bundle whose digest is right, as far as a fixed key opens it. */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/fs.h"
#include "bundle/build/describe.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
#include "data/container.h"
#include "data/value.h"
#include "tests/fuzz/fuzz.h"
#include "wire/codec.h"

/* That of tests/bundle/v1/box.key. */
#define HOST_KEY STR("thinctl's fixture key, no secret")

static void
read_sections(struct arena *ar, const struct payload *payload)
{
	struct age_party key = { .keys = list_of(ar, value_bytes(ar, HOST_KEY)) };
	const struct value *hosts = dict_get(payload->manifest, "hosts");
	struct buf text = buf_new(ar);
	struct section *section;
	struct str bytes;
	struct err e;

	for (size_t i = 0; i < hosts->len; i++)
		if ((section = payload_section(payload, hosts->items[i], key, &e)) != NULL &&
		    section_read_all(ar, section, &bytes, &e) == 0)
			codec_decode(ar, bytes, &e);
	if ((section = payload_section(payload, dict_get(payload->manifest, "identity"),
		 (struct age_party){ .passphrase = "x" }, &e)) != NULL)
		section_read_all(ar, section, &bytes, &e);
	section = payload_section(payload, dict_get(payload->manifest, "tree"), key, &e);
	describe_as_text(&text,
	    describe_bundle(ar, payload->manifest, payload->file_size, "",
		section != NULL ? tree_unpack(ar, section, NULL, &e) : NULL));
	value_check_walk(&e);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	struct arena *ar = arena_new();
	struct payload payload;
	struct err e;

	if (fd_write(fd, (struct str){ (const char *)data, size }) < 0)
		abort();
	if (payload_open(&payload, ar, fd, &e) == 0) {
		payload_check(&payload, &e);
		read_sections(ar, &payload);
	}
	arena_free(ar);
	close(fd);
	return 0;
}
