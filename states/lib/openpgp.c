#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/openpgp.h"

#define ARMOR_BEGIN "-----BEGIN PGP PUBLIC KEY BLOCK-----"
#define ARMOR_END "-----END PGP PUBLIC KEY BLOCK-----"
#define ARMOR_WIDTH 64

enum packet_tag {
	TAG_PUBLIC_KEY = 6,
	TAG_USER_ID = 13,
	TAG_PUBLIC_SUBKEY = 14,
};

int
openpgp_dearmor(struct arena *ar, struct str text, struct str *packets, struct err *e)
{
	struct buf all = buf_new(ar);
	struct str block;
	struct str line;

	*packets = text;
	while (
	    str_cut(text, ARMOR_BEGIN, &block, &text) && str_cut(text, ARMOR_END, &block, &text)) {
		struct buf digits = buf_new(ar);

		/* All but the headers and the checksum. */
		while (str_next_line(&block, &line))
			if (str_find(line, STR(":")) == STR_NOT_FOUND &&
			    !(str_starts(str_trim(line), "=") &&
				str_trim(line).len == strlen("=SUM4")))
				buf_add(&digits, line);
		if (base64_decode(ar, buf_str(&digits), &block, e) < 0)
			return -1;
		buf_add(&all, block);
		*packets = buf_str(&all);
	}
	return 0;
}

static uint32_t
crc24(struct str bytes)
{
	uint32_t crc = 0xb704ce;

	for (size_t i = 0; i < bytes.len; i++) {
		crc ^= (uint32_t)(unsigned char)bytes.ptr[i] << 16;
		for (int bit = 0; bit < 8; bit++)
			crc = (crc << 1) ^ ((crc & 0x800000) != 0 ? 0x1864cfb : 0);
	}
	return crc;
}

struct str
openpgp_armor(struct arena *ar, struct str packets)
{
	uint32_t crc = crc24(packets);
	const char sum[] = { (char)(crc >> 16), (char)(crc >> 8), (char)crc };
	struct buf text = buf_new(ar);

	buf_add_text(&text, ARMOR_BEGIN "\n\n");
	for (struct str rest = str_of(base64_encode(ar, packets)); rest.len > 0;
	     rest = str_from(rest, ARMOR_WIDTH))
		buf_printf(&text, "%.*s\n", STR_ARG(str_slice(rest, 0, ARMOR_WIDTH)));
	buf_printf(
	    &text, "=%s\n" ARMOR_END "\n", base64_encode(ar, (struct str){ sum, sizeof(sum) }));
	return buf_str(&text);
}

/* A big-endian number. Past the end it is SIZE_MAX, which no length can be. */
static size_t
take_number(struct str *s, size_t bytes)
{
	size_t number = 0;

	if (s->len < bytes)
		return SIZE_MAX;
	for (size_t i = 0; i < bytes; i++)
		number = number << 8 | (unsigned char)s->ptr[i];
	*s = str_from(*s, bytes);
	return number;
}

static size_t
take_new_length(struct str *s)
{
	size_t first = take_number(s, 1);

	if (first < 192)
		return first;
	if (first < 224 && s->len > 0)
		return ((first - 192) << 8) + take_number(s, 1) + 192;
	return first == 255 ? take_number(s, 4) : SIZE_MAX;
}

/* RFC 9580, section 4.2. Leaves `*rest` alone if it does not start with a whole packet. */
static bool
next_packet(struct str *rest, size_t *tag, struct str *body)
{
	struct str s = *rest;
	size_t header = take_number(&s, 1);

	if (header == SIZE_MAX || (header & 0x80) == 0)
		return false;
	bool recent = (header & 0x40) != 0;
	size_t length = recent ? take_new_length(&s) : take_number(&s, (size_t)1 << (header & 3));

	if (length > s.len)
		return false;
	*tag = recent ? header & 0x3f : (header >> 2) & 0xf;
	*body = str_slice(s, 0, length);
	*rest = str_from(s, length);
	return true;
}

/* That of version 4, which is all that apt's own checker reads. */
static struct value *
fingerprint(struct arena *ar, struct str body)
{
	const char header[] = { (char)0x99, (char)(body.len >> 8), (char)body.len };
	struct digest digest;

	digest_start(&digest, DIGEST_SHA1);
	digest_add(&digest, (struct str){ header, sizeof(header) });
	digest_add(&digest, body);
	char *hex = digest_finish(ar, &digest);
	for (char *c = hex; *c != '\0'; c++)
		*c = (char)toupper((unsigned char)*c);
	return value_text(ar, hex);
}

bool
openpgp_next_key(struct arena *ar, struct str *rest, struct openpgp_key *key)
{
	struct str whole = *rest;
	struct str ahead = *rest;
	struct str body;
	size_t tag;

	*key = (struct openpgp_key){ .fingerprints = list_new(ar), .user = "" };
	while (next_packet(&ahead, &tag, &body) &&
	    (tag == TAG_PUBLIC_KEY) == (key->fingerprints->len == 0)) {
		if (tag == TAG_PUBLIC_KEY || tag == TAG_PUBLIC_SUBKEY)
			list_add(key->fingerprints, fingerprint(ar, body));
		if (tag == TAG_USER_ID && *key->user == '\0')
			key->user = str_dup(ar, body);
		*rest = ahead;
	}
	key->packets = str_slice(whole, 0, whole.len - rest->len);
	return key->fingerprints->len > 0;
}

bool
openpgp_key_is(const struct openpgp_key *key, const char *id)
{
	for (size_t i = 0; i < key->fingerprints->len; i++)
		if (str_ends(key->fingerprints->items[i]->str, id))
			return true;
	return false;
}
