/* Digests, signatures and base64. */

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"

/* The namespace of the UUIDs that Salt derives from names. */
#define SALT_NAMESPACE "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"

static struct value *
filter_digest(struct builtin_call *c)
{
	if (filters_check_string(c, c->arg[0]) < 0)
		return NULL;
	return value_text(
	    c->arena, digest_of(c->arena, (enum digest_kind)c->variant, c->arg[0]->str));
}

static struct value *
filter_base64_encode(struct builtin_call *c)
{
	if (filters_check_string(c, c->arg[0]) < 0 ||
	    jinja_check_text(c->jinja, (double)c->arg[0]->str.len * 4 / 3) < 0)
		return NULL;
	return value_text(c->arena, base64_encode(c->arena, c->arg[0]->str));
}

static struct value *
filter_base64_decode(struct builtin_call *c)
{
	struct str decoded;

	if (filters_check_string(c, c->arg[0]) < 0 ||
	    base64_decode(c->arena, c->arg[0]->str, &decoded, c->err) < 0)
		return NULL;
	return (utf8_valid(decoded) ? value_str : value_bytes)(c->arena, decoded);
}

static int
sign(struct builtin_call *c, struct str *signature)
{
	const struct value *message = c->arg[0];
	const struct value *key = c->arg[1];
	unsigned char *bytes = arena_alloc(c->arena, EVP_MAX_MD_SIZE);
	unsigned len = 0;

	if (filters_check_string(c, message) < 0 || filters_check_string(c, key) < 0)
		return -1;
	if (HMAC(EVP_sha256(), key->str.ptr, (int)key->str.len,
		(const unsigned char *)message->str.ptr, message->str.len, bytes, &len) == NULL)
		return err_set(c->err, "cannot compute an HMAC");
	*signature = (struct str){ (const char *)bytes, len };
	return 0;
}

static struct value *
filter_hmac_compute(struct builtin_call *c)
{
	struct str signature;

	return sign(c, &signature) < 0 ? NULL :
					 value_text(c->arena, hex_encode(c->arena, signature));
}

static struct value *
filter_hmac(struct builtin_call *c)
{
	struct str signature;

	if (sign(c, &signature) < 0 || filters_check_string(c, c->arg[2]) < 0)
		return NULL;
	struct str valid = str_of(base64_encode(c->arena, signature));
	return value_bool(valid.len == c->arg[2]->str.len &&
	    CRYPTO_memcmp(valid.ptr, c->arg[2]->str.ptr, valid.len) == 0);
}

/* Version 5, of RFC 4122. */
static struct value *
filter_uuid(struct builtin_call *c)
{
	struct digest digest;
	int64_t variant = 0;

	if (filters_check_string(c, c->arg[0]) < 0)
		return NULL;
	digest_start(&digest, DIGEST_SHA1);
	digest_add(&digest, STR(SALT_NAMESPACE));
	digest_add(&digest, c->arg[0]->str);
	const char *hex = digest_finish(c->arena, &digest);
	str_to_int((struct str){ hex + 16, 1 }, 16, &variant);
	return value_printf(c->arena, "%.8s-%.4s-5%.3s-%c%.3s-%.12s", hex, hex + 8, hex + 13,
	    "89ab"[variant % 4], hex + 17, hex + 20);
}

const struct jinja_builtin salt_hash_filters[] = {
	{ "base64_decode", "instr", filter_base64_decode, 0 },
	{ "base64_encode", "instr", filter_base64_encode, 0 },
	{ "hmac", "string shared_secret challenge_hmac", filter_hmac, 0 },
	{ "hmac_compute", "string shared_secret", filter_hmac_compute, 0 },
	{ "md5", "instr", filter_digest, DIGEST_MD5 },
	{ "sha1", "instr", filter_digest, DIGEST_SHA1 },
	{ "sha256", "instr", filter_digest, DIGEST_SHA256 },
	{ "sha512", "instr", filter_digest, DIGEST_SHA512 },
	{ "uuid", "val", filter_uuid, 0 },
	{ 0 },
};
