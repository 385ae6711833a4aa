#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/cipher.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "bundle/format/age.h"
#include "bundle/format/keys.h"
#include "data/value.h"

#define FORMAT "age-encryption.org/v1"
#define FILE_KEY_SIZE 16
#define NONCE_SIZE 16
#define SALT_SIZE 16
/* scrypt's N is 2^17, which takes 128 MiB and half a second. */
#define SCRYPT_WORK 17
#define SCRYPT_WORK_MAX (20 >> LIMIT_SHIFT / 2)
#define SCRYPT_BLOCK 8

static struct str
bytes_of(const void *start, size_t len)
{
	return (struct str){ start, len };
}

static bool
derive(struct str secret, struct str salt, const char *purpose, unsigned char *key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
	size_t len = KEY_SIZE;
	bool good = context != NULL && EVP_PKEY_derive_init(context) == 1 &&
	    EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) == 1 &&
	    (salt.len == 0 ||
		EVP_PKEY_CTX_set1_hkdf_salt(
		    context, (const unsigned char *)salt.ptr, (int)salt.len) == 1) &&
	    EVP_PKEY_CTX_set1_hkdf_key(
		context, (const unsigned char *)secret.ptr, (int)secret.len) == 1 &&
	    EVP_PKEY_CTX_add1_hkdf_info(
		context, (const unsigned char *)purpose, (int)strlen(purpose)) == 1 &&
	    EVP_PKEY_derive(context, key, &len) == 1;

	EVP_PKEY_CTX_free(context);
	return good;
}

static bool
wrap(bool sealing, const unsigned char *key, struct str in, void *out)
{
	return cipher_transform(
	    sealing, key, (const unsigned char[CIPHER_NONCE_SIZE]){ 0 }, in, out);
}

/* `own` and `other` are the ephemeral key and the recipient's, in either order. */
static bool
x25519_wrapping_key(struct str own, struct str other, bool own_is_ephemeral, unsigned char *key)
{
	unsigned char halves[2][KEY_SIZE];
	unsigned char shared[KEY_SIZE];

	if (other.len != KEY_SIZE)
		return false;
	memcpy(halves[own_is_ephemeral], other.ptr, KEY_SIZE);
	return keys_public_half(own, halves[!own_is_ephemeral]) && keys_agree(own, other, shared) &&
	    derive(bytes_of(shared, KEY_SIZE), bytes_of(halves, sizeof(halves)), FORMAT "/X25519",
		key);
}

static bool
scrypt_wrapping_key(const char *passphrase, struct str salt, int64_t work, unsigned char *key)
{
	static const char label[] = FORMAT "/scrypt";
	unsigned char labelled[sizeof(label) - 1 + SALT_SIZE];

	if (passphrase == NULL || salt.len != SALT_SIZE || work < 1 || work > SCRYPT_WORK_MAX)
		return false;
	memcpy(labelled, label, sizeof(label) - 1);
	memcpy(labelled + sizeof(label) - 1, salt.ptr, SALT_SIZE);
	return EVP_PBE_scrypt(passphrase, strlen(passphrase), labelled, sizeof(labelled),
		   (uint64_t)1 << work, SCRYPT_BLOCK, 1, UINT64_MAX, key, KEY_SIZE) == 1;
}

static const char *
encode(struct arena *ar, const void *bytes, size_t len)
{
	return str_replace(ar, str_of(base64_encode(ar, bytes_of(bytes, len))), "=", "");
}

/* Decodes base64. The result is empty unless the text is the canonical encoding. */
static struct str
decode(struct arena *ar, struct str text)
{
	struct err ignored;
	struct str bytes;

	if (base64_decode(ar,
		str_of(str_printf(ar, "%.*s%.*s", STR_ARG(text), (int)(-text.len % 4), "===")),
		&bytes, &ignored) < 0)
		return STR("");
	return str_is(text, encode(ar, bytes.ptr, bytes.len)) ? bytes : STR("");
}

/* `recipient` is NULL for the passphrase. */
static bool
add_stanza(
    struct buf *out, const struct value *recipient, const char *passphrase, struct str file_key)
{
	unsigned char wrapped[FILE_KEY_SIZE + AGE_TAG_SIZE];
	unsigned char random[KEY_SIZE];
	unsigned char share[KEY_SIZE];
	unsigned char key[KEY_SIZE];

	random_fill(random, sizeof(random));
	if (recipient != NULL ?
		!keys_public_half(bytes_of(random, KEY_SIZE), share) ||
		    !x25519_wrapping_key(bytes_of(random, KEY_SIZE), recipient->str, true, key) :
		!scrypt_wrapping_key(passphrase, bytes_of(random, SALT_SIZE), SCRYPT_WORK, key))
		return false;
	if (!wrap(true, key, file_key, wrapped))
		return false;
	if (recipient != NULL)
		buf_printf(out, "-> X25519 %s\n", encode(out->arena, share, KEY_SIZE));
	else
		buf_printf(
		    out, "-> scrypt %s %d\n", encode(out->arena, random, SALT_SIZE), SCRYPT_WORK);
	buf_printf(out, "%s\n", encode(out->arena, wrapped, sizeof(wrapped)));
	return true;
}

static bool
authenticate(struct str file_key, struct str header, unsigned char *mac)
{
	unsigned char key[KEY_SIZE];

	return derive(file_key, STR(""), "header", key) &&
	    HMAC(EVP_sha256(), key, KEY_SIZE, (const unsigned char *)header.ptr, header.len, mac,
		NULL) != NULL;
}

int
age_write_header(struct buf *out, struct age_party to, struct age_stream *stream, struct err *e)
{
	char fresh[FILE_KEY_SIZE + NONCE_SIZE];
	struct str file_key = bytes_of(fresh, FILE_KEY_SIZE);
	struct str nonce = bytes_of(fresh + FILE_KEY_SIZE, NONCE_SIZE);
	unsigned char mac[KEY_SIZE];
	size_t start = out->len;

	random_fill(fresh, sizeof(fresh));
	buf_add_text(out, FORMAT "\n");
	bool good = to.keys != NULL || add_stanza(out, NULL, to.passphrase, file_key);

	for (size_t i = 0; good && to.keys != NULL && i < to.keys->len; i++)
		good = add_stanza(out, to.keys->items[i], NULL, file_key);
	buf_add_text(out, "---");
	stream->counter = 0;
	if (!good || !authenticate(file_key, str_from(buf_str(out), start), mac) ||
	    !derive(file_key, nonce, "payload", stream->key))
		return err_set(e, "OpenSSL cannot encrypt to these keys");
	buf_printf(out, " %s\n", encode(out->arena, mac, sizeof(mac)));
	buf_add(out, nonce);
	return 0;
}

static bool
open_stanza(
    struct arena *ar, struct str arguments, struct str body, struct age_party with, char *file_key)
{
	struct str wrapped = decode(ar, body);
	unsigned char key[KEY_SIZE];
	struct str salt;
	struct str digits;
	int64_t work;

	if (wrapped.len != FILE_KEY_SIZE + AGE_TAG_SIZE)
		return false;
	if (with.keys == NULL)
		return str_skip(&arguments, "scrypt ") && str_cut(arguments, " ", &salt, &digits) &&
		    str_to_int(digits, 10, &work) &&
		    scrypt_wrapping_key(with.passphrase, decode(ar, salt), work, key) &&
		    wrap(false, key, wrapped, file_key);
	if (!str_skip(&arguments, "X25519 "))
		return false;
	for (size_t i = 0; i < with.keys->len; i++)
		if (x25519_wrapping_key(
			with.keys->items[i]->str, decode(ar, arguments), false, key) &&
		    wrap(false, key, wrapped, file_key))
			return true;
	return false;
}

size_t
age_read_header(struct arena *ar, struct str start, struct age_party with,
    struct age_stream *stream, struct err *e)
{
	char file_key[FILE_KEY_SIZE];
	unsigned char mac[KEY_SIZE];
	struct str rest = start;
	bool opened = false;
	struct str line;
	struct str body;

	err_format(e, "its encryption is damaged");
	if (!str_skip(&rest, FORMAT "\n"))
		return 0;
	/*
	 * An scrypt stanza must be the only one, so that a file cannot make us repeat that work.
	 */
	for (size_t count = 0; str_skip(&rest, "-> "); count++)
		if (!str_cut(rest, "\n", &line, &rest) || !str_cut(rest, "\n", &body, &rest) ||
		    (with.keys == NULL && count > 0))
			return 0;
		else if (!opened)
			opened = open_stanza(ar, line, body, with, file_key);
	if (!str_skip(&rest, "---"))
		return 0;
	struct str covered = str_slice(start, 0, start.len - rest.len);

	if (!str_skip(&rest, " ") || !str_cut(rest, "\n", &line, &rest) || rest.len < NONCE_SIZE)
		return 0;
	if (!opened) {
		err_format(e, "the %s is wrong", with.keys != NULL ? "key" : "passphrase");
		return 0;
	}
	struct str claimed = decode(ar, line);

	stream->counter = 0;
	if (!authenticate(bytes_of(file_key, FILE_KEY_SIZE), covered, mac) ||
	    claimed.len != sizeof(mac) || CRYPTO_memcmp(claimed.ptr, mac, sizeof(mac)) != 0 ||
	    !derive(bytes_of(file_key, FILE_KEY_SIZE), str_slice(rest, 0, NONCE_SIZE), "payload",
		stream->key))
		return 0;
	return start.len - rest.len + NONCE_SIZE;
}

static bool
transform_chunk(bool sealing, struct age_stream *stream, struct str in, bool last, char *out)
{
	unsigned char nonce[CIPHER_NONCE_SIZE] = { [CIPHER_NONCE_SIZE - 1] = last };

	for (size_t i = 0; i < sizeof(stream->counter); i++)
		nonce[CIPHER_NONCE_SIZE - 2 - i] = (unsigned char)(stream->counter >> (8 * i));
	stream->counter++;
	return cipher_transform(sealing, stream->key, nonce, in, out);
}

int
age_seal_chunk(struct age_stream *stream, struct str plain, bool last, char *out, struct err *e)
{
	return transform_chunk(true, stream, plain, last, out) ?
	    0 :
	    err_set(e, "OpenSSL cannot encrypt");
}

int
age_open_chunk(struct age_stream *stream, struct str sealed, bool last, char *out, struct err *e)
{
	return transform_chunk(false, stream, sealed, last, out) ?
	    0 :
	    err_set(e, "its encryption is damaged");
}
