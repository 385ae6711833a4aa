/*
 * The part of a bundle after its script and engines: sections, a manifest and a trailer. See
 * docs/bundle-format.md.
 */
#ifndef THINCTL_BUNDLE_FORMAT_PAYLOAD_H
#define THINCTL_BUNDLE_FORMAT_PAYLOAD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "bundle/format/age.h"
#include "data/value.h"

#define BUNDLE_FORMAT_VERSION 1

struct payload_writer {
	struct arena *arena;
	const char *path;
	int fd;
	struct digest digest;
	uint64_t size; /* so far */
	uint64_t start; /* of the payload */

	/* The section that is being written. */
	uint64_t section_start;
	bool encrypting;
	struct age_stream age;
	struct buf pending;
};

/* Creates the file, mode 0600. `prefix` is what comes before the payload. */
int payload_create(
    struct payload_writer *, struct arena *, const char *path, struct str prefix, struct err *);
/* `to` is NULL for a section that anyone can read. */
int payload_begin_section(struct payload_writer *, const struct age_party *to, struct err *);
struct sink payload_sink(struct payload_writer *);
/* Returns the section's entry for the manifest. */
struct value *payload_end_section(struct payload_writer *, struct err *);
/* Closes the file, and returns its SHA-256. */
const char *payload_finish(struct payload_writer *, const struct value *manifest, struct err *);

struct payload {
	struct arena *arena;
	int fd; /* stays the caller's */
	uint64_t file_size;
	uint64_t start;
	uint64_t size; /* of the sections */
	struct value *manifest;
	const char *claimed_digest;
};

/* Reads the trailer and the manifest, and checks their form. It trusts nothing in the file. */
int payload_open(struct payload *, struct arena *, int fd, struct err *);
/* Reads the whole file, to find any damage. Returns its SHA-256. */
const char *payload_check(const struct payload *, struct err *);

struct section {
	int fd;
	uint64_t at;
	uint64_t end;
	bool encrypted;
	bool ended;
	struct age_stream age;
	char sealed[AGE_CHUNK_SIZE + AGE_TAG_SIZE];
	char plain[AGE_CHUNK_SIZE];
};

/* `entry` is the section's entry in the manifest. */
struct section *payload_section(
    const struct payload *, const struct value *entry, struct age_party with, struct err *);
/* The next piece, which is empty at the end. It is valid until the next call. */
int section_read(struct section *, struct str *piece, struct err *);
int section_read_all(struct arena *, struct section *, struct str *contents, struct err *);

#endif
