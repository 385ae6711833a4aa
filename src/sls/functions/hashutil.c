/* Digests and encodings of text. Those of files are the agent's. */

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

#define MIME_LINE_LENGTH 76

struct hash_args {
	struct value *text;
	const char *checksum;
	struct value *secret;
	const char *challenge;
};

#define TEXT_ROW(word) \
	ARG_NAMED(word, struct hash_args, text, ARG_ANY, "text or bytes", .required = true)
#define SECRET_ROW \
	ARG_NAMED("shared_secret", struct hash_args, secret, ARG_ANY, "the key", .required = true)

static const struct arg_spec text_spec[] = {
	TEXT_ROW("instr"),
	{ 0 },
};

static const struct arg_spec digest_spec[] = {
	TEXT_ROW("instr"),
	ARG(struct hash_args, checksum, ARG_TEXT, "such as md5, sha256 or sha512",
	    .fallback = "md5"),
	{ 0 },
};

static const struct arg_spec hash_spec[] = {
	TEXT_ROW("value"),
	ARG_NAMED("algorithm", struct hash_args, checksum, ARG_TEXT, "md5, sha1 or one of SHA-2",
	    .fallback = "sha512"),
	{ 0 },
};

static const struct arg_spec encode_spec[] = {
	TEXT_ROW("value"),
	ARG_NAMED(
	    "encoder", struct hash_args, checksum, ARG_TEXT, "only base64", .fallback = "base64"),
	{ 0 },
};

static const struct arg_spec hmac_spec[] = {
	TEXT_ROW("string"),
	SECRET_ROW,
	{ 0 },
};

static const struct arg_spec signature_spec[] = {
	TEXT_ROW("string"),
	SECRET_ROW,
	ARG_NAMED("challenge_hmac", struct hash_args, challenge, ARG_TEXT, "the signature to check",
	    .required = true),
	{ 0 },
};

static int
bytes_of(struct sls_call *c, const struct value *v, struct str *bytes)
{
	if (v->kind != VALUE_STR && v->kind != VALUE_BYTES)
		return err_set(c->err, "only text and bytes can be hashed or encoded, not a %s",
		    value_type_name(v));
	*bytes = v->str;
	return 0;
}

static struct value *
digest_by(struct sls_call *c, const struct hash_args *a, const char *name)
{
	enum digest_kind kind;
	struct str bytes;

	if (digest_by_name(name, &kind, c->err) < 0 || bytes_of(c, a->text, &bytes) < 0)
		return NULL;
	return value_text(c->arena, digest_of(c->arena, kind, bytes));
}

static struct value *
hashutil_digest(struct sls_call *c, const void *args)
{
	const struct hash_args *a = args;

	return digest_by(c, a, a->checksum);
}

static struct value *
hashutil_md5(struct sls_call *c, const void *args)
{
	return digest_by(c, args, "md5");
}

static struct value *
hashutil_sha256(struct sls_call *c, const void *args)
{
	return digest_by(c, args, "sha256");
}

static struct value *
hashutil_sha512(struct sls_call *c, const void *args)
{
	return digest_by(c, args, "sha512");
}

static struct value *
hashutil_encode(struct sls_call *c, const void *args)
{
	const struct hash_args *a = args;
	struct str bytes;

	if (a->checksum != NULL && strcmp(a->checksum, "base64") != 0)
		return err_null(
		    c->err, "random.str_encode knows base64, but not '%s'", a->checksum);
	return bytes_of(c, a->text, &bytes) < 0 ?
	    NULL :
	    value_text(c->arena, base64_encode(c->arena, bytes));
}

static struct value *
hashutil_encode_lines(struct sls_call *c, const void *args)
{
	const struct value *encoded = hashutil_encode(c, args);
	struct buf lines = buf_new(c->arena);

	if (encoded == NULL)
		return NULL;
	for (size_t at = 0; at < encoded->str.len; at += MIME_LINE_LENGTH) {
		buf_add(&lines, str_slice(encoded->str, at, at + MIME_LINE_LENGTH));
		buf_add_char(&lines, '\n');
	}
	return value_from_buf(&lines);
}

static struct value *
hashutil_decode(struct sls_call *c, const void *args)
{
	const struct hash_args *a = args;
	struct str bytes;

	if (bytes_of(c, a->text, &bytes) < 0 || base64_decode(c->arena, bytes, &bytes, c->err) < 0)
		return NULL;
	return utf8_valid(bytes) ? value_str(c->arena, bytes) : value_bytes(c->arena, bytes);
}

static int
authenticate(struct sls_call *c, const struct hash_args *a, const char *digest, struct str *code)
{
	const EVP_MD *method = EVP_get_digestbyname(digest);
	unsigned char *out = arena_alloc(c->arena, EVP_MAX_MD_SIZE);
	unsigned length;
	struct str text;
	struct str secret;

	if (bytes_of(c, a->text, &text) < 0 || bytes_of(c, a->secret, &secret) < 0)
		return -1;
	if (method == NULL ||
	    HMAC(method, secret.ptr, (int)secret.len, (const unsigned char *)text.ptr, text.len,
		out, &length) == NULL)
		return err_set(c->err, "there is no HMAC with '%s'", digest);
	*code = (struct str){ (const char *)out, length };
	return 0;
}

static struct value *
same_code(const char *own, struct str given)
{
	return value_bool(
	    strlen(own) == given.len && CRYPTO_memcmp(own, given.ptr, given.len) == 0);
}

static struct value *
hashutil_hmac_compute(struct sls_call *c, const void *args)
{
	struct str code;

	return authenticate(c, args, "sha256", &code) < 0 ?
	    NULL :
	    value_text(c->arena, hex_encode(c->arena, code));
}

static struct value *
hashutil_hmac_signature(struct sls_call *c, const void *args)
{
	const struct hash_args *a = args;
	struct str code;

	if (authenticate(c, a, "sha256", &code) < 0)
		return NULL;
	return same_code(base64_encode(c->arena, code), str_of(a->challenge));
}

static struct value *
hashutil_github_signature(struct sls_call *c, const void *args)
{
	const struct hash_args *a = args;
	struct str digest;
	struct str given;
	struct str code;

	if (!str_cut(str_of(a->challenge), "=", &digest, &given))
		return err_null(
		    c->err, "hashutil.github_signature: a signature looks like sha256=DIGITS");
	if (authenticate(c, a, str_dup(c->arena, digest), &code) < 0)
		return NULL;
	return same_code(hex_encode(c->arena, code), given);
}

const struct sls_function sls_hashutil_functions[] = {
	DEFINE("hashutil.base64_b64decode", "Decode base64.", text_spec, struct hash_args,
	    hashutil_decode),
	DEFINE("hashutil.base64_b64encode", "Encode as one line of base64.", text_spec,
	    struct hash_args, hashutil_encode),
	DEFINE("hashutil.base64_decodestring", "Decode base64.", text_spec, struct hash_args,
	    hashutil_decode),
	DEFINE("hashutil.base64_encodestring", "Encode as base64, in lines.", text_spec,
	    struct hash_args, hashutil_encode_lines),
	DEFINE("hashutil.digest", "The digest of a text.", digest_spec, struct hash_args,
	    hashutil_digest),
	DEFINE("hashutil.github_signature", "Check a signature of GitHub's form.", signature_spec,
	    struct hash_args, hashutil_github_signature),
	DEFINE("hashutil.hmac_compute", "The HMAC-SHA256 of a text.", hmac_spec, struct hash_args,
	    hashutil_hmac_compute),
	DEFINE("hashutil.hmac_signature", "Check an HMAC-SHA256 in base64.", signature_spec,
	    struct hash_args, hashutil_hmac_signature),
	DEFINE("hashutil.md5_digest", "The MD5 digest of a text.", text_spec, struct hash_args,
	    hashutil_md5),
	DEFINE("hashutil.sha256_digest", "The SHA-256 digest of a text.", text_spec,
	    struct hash_args, hashutil_sha256),
	DEFINE("hashutil.sha512_digest", "The SHA-512 digest of a text.", text_spec,
	    struct hash_args, hashutil_sha512),
	DEFINE(
	    "random.hash", "The digest of a text.", hash_spec, struct hash_args, hashutil_digest),
	DEFINE("random.str_encode", "Encode as one line of base64.", encode_spec, struct hash_args,
	    hashutil_encode),
	{ .run = NULL },
};
