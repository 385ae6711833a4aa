#include "base/arena.h"
#include "base/buf.h"
#include "base/cipher.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/review/seal.h"
#include "fleet/ssh/link.h"
#include "wire/frame.h"

struct str
seal_subkey(struct arena *ar, struct str key, const char *purpose)
{
	return digest_hmac(ar, DIGEST_SHA256, key, str_of(purpose));
}

const char *
seal_digest(struct arena *ar, struct str key, struct str text)
{
	return hex_encode(ar, digest_hmac(ar, DIGEST_SHA256, key, text));
}

/* The bytes are a nonce, and then an encrypted frame of the protocol. */
struct value *
seal_close(struct arena *ar, struct str key, struct value *v, struct err *e)
{
	struct buf frame = buf_new(ar);

	if (frame_build(&frame, (struct message){ MESSAGE_DATA, v }, link_compress, e) < 0)
		return NULL;
	size_t size = CIPHER_NONCE_SIZE + frame.len + CIPHER_TAG_SIZE;
	unsigned char *sealed = arena_alloc(ar, size);

	random_fill(sealed, CIPHER_NONCE_SIZE);
	if (!cipher_transform(true, (const unsigned char *)key.ptr, sealed, buf_str(&frame),
		sealed + CIPHER_NONCE_SIZE))
		return err_null(e, "OpenSSL cannot encrypt with ChaCha20-Poly1305");
	return value_text(ar, base64_encode(ar, (struct str){ (const char *)sealed, size }));
}

struct value *
seal_open(struct arena *ar, struct str key, struct str sealed, struct err *e)
{
	const size_t overhead = CIPHER_NONCE_SIZE + FRAME_HEADER_SIZE + CIPHER_TAG_SIZE;
	struct frame_header header;
	struct message message;

	if (base64_decode(ar, sealed, &sealed, e) < 0)
		return NULL;
	char *frame = arena_alloc(ar, sealed.len + 1);

	if (sealed.len < overhead ||
	    !cipher_transform(false, (const unsigned char *)key.ptr,
		(const unsigned char *)sealed.ptr, str_from(sealed, CIPHER_NONCE_SIZE), frame) ||
	    frame_read_header(frame, &header, e) < 0 || header.size != sealed.len - overhead)
		return err_null(e, "it is damaged, or was sealed with another key");
	return frame_read_body(ar, header, frame + FRAME_HEADER_SIZE, &message, e) < 0 ?
	    NULL :
	    message.body;
}
