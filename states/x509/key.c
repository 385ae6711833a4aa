#include <string.h>

#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/show.h"
#include "states/lib/paths.h"
#include "states/x509/der.h"
#include "states/x509/key.h"
#include "states/x509/names.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define PASSPHRASE_VARIABLE "THINCTL_PASSPHRASE"
#define PASSPHRASE "env:THINCTL_PASSPHRASE"
#define RSA_BITS 2048
#define RSA_BITS_MIN 1024
#define RSA_BITS_MAX 16384
#define CURVE_BITS 256
#define RSA "1.2.840.113549.1.1."
#define ECDSA "1.2.840.10045.4."
#define NIST "2.16.840.1.101.3.4.3."

static const char algos[] =
    RSA "1 rsa\n1.2.840.10045.2.1 ec\n1.3.101.112 ed25519\n1.3.101.113 ed448\n";
static const char signatures[] = RSA
    "5 rsa-sha1\n" RSA "14 rsa-sha224\n" RSA "11 rsa-sha256\n" RSA "12 rsa-sha384\n" RSA
    "13 rsa-sha512\n" RSA "15 rsa-sha512-224\n" RSA "16 rsa-sha512-256\n" NIST
    "13 rsa-sha3-224\n" NIST "14 rsa-sha3-256\n" NIST "15 rsa-sha3-384\n" NIST
    "16 rsa-sha3-512\n" ECDSA "1 ec-sha1\n" ECDSA "3.1 ec-sha224\n" ECDSA "3.2 ec-sha256\n" ECDSA
    "3.3 ec-sha384\n" ECDSA "3.4 ec-sha512\n" NIST "9 ec-sha3-224\n" NIST "10 ec-sha3-256\n" NIST
    "11 ec-sha3-384\n" NIST "12 ec-sha3-512\n1.3.101.112 ed25519\n1.3.101.113 ed448\n";

/* Returns 1, 0 with the error set if openssl says no, or -1. It never changes the host. */
static int
openssl(struct task *t, const char *const *words, struct str input, const char *passphrase,
    struct str *output)
{
	struct words argv = words_new(t->arena);
	const char *variable =
	    str_printf(t->arena, PASSPHRASE_VARIABLE "=%s", passphrase != NULL ? passphrase : "");
	struct proc_result result;

	words_add(&argv, "openssl");
	words_extend(&argv, words);
	if (tool_run(t,
		(struct tool){
		    .argv = argv.items, .env = WORDS(variable), .input = input, .inspects = true },
		&result) < 0)
		return -1;
	*output = result.out;
	if (result.status == 0)
		return 1;
	result.out = NOTHING;
	tool_failed(t, argv.items, &result);
	return result.status == 1 ? 0 : -1;
}

/* A temporary file for what is not secret, since openssl has only one standard input. */
static const char *
public_file(struct task *t, struct str contents)
{
	const char *dir = scratch_dir_new(t);
	const char *path = dir != NULL ? path_join(t->arena, dir, "data") : NULL;

	return path == NULL || fs_replace(path, contents, 0600, t->err) < 0 ? NULL : path;
}

static bool
has(struct str s, const char *text)
{
	return str_find(s, str_of(text)) != STR_NOT_FOUND;
}

static bool
is_der(struct str s)
{
	return der_first(s).tag == DER_SEQUENCE && der_first(s).whole.len == s.len;
}

int
material_read(struct task *t, const char *what, const struct value *v, struct str *bytes)
{
	if (!value_given(v))
		return err_set(t->err, "%s is needed", what);
	struct str text = value_show(t->arena, v);

	*bytes = value_is_string(v) ? v->str : text;
	if (has(*bytes, "-----BEGIN ") || is_der(*bytes))
		return 0;
	if (str_starts(text, "/"))
		return paths_resolve(t, text.ptr) == NULL ||
			fs_read(t->arena, text.ptr, bytes, t->err) < 0 ?
		    err_wrap(t->err, "%s", what) :
		    0;
	*bytes = octets_parse(t->arena, text);
	if (is_der(*bytes) || (base64_decode(t->arena, text, bytes, t->err) == 0 && is_der(*bytes)))
		return 0;
	return err_set(t->err, "%s is neither an absolute path nor PEM, nor DER as text", what);
}

const char *
material_encoding(struct str s)
{
	struct der first = der_member(s, 0);

	if (!is_der(s))
		return has(s, "-----BEGIN PKCS7") ? "pkcs7_pem" : "pem";
	if (first.tag == DER_OID)
		return "pkcs7_der";
	return first.tag == DER_INTEGER && der_read_number(first.body) == 3 ? "pkcs12" : "der";
}

bool
material_has_key(struct str s)
{
	if (strcmp(material_encoding(s), "der") != 0)
		return has(s, "PRIVATE KEY-----");
	return der_member(s, 0).tag == DER_INTEGER || der_member(s, 1).tag == DER_OCTETS;
}

int
pkcs12_open(struct task *t, struct str s, const char *passphrase, bool wants_key, struct str *pem)
{
	return openssl(t,
	    WORDS("pkcs12", "-passin", PASSPHRASE, "-nodes", wants_key ? "-nocerts" : "-nokeys"), s,
	    passphrase, pem);
}

int
pkcs12_pack(struct task *t, const struct key *key, struct str certificates, struct packing how,
    struct str *packed)
{
	const char *path = public_file(t, certificates);
	const char *cipher = how.is_compatible ? "PBE-SHA1-3DES" : "AES-256-CBC";
	struct words argv = words_new(t->arena);

	if (path == NULL)
		return -1;
	words_extend(&argv,
	    WORDS("pkcs12", "-export", "-passout", PASSPHRASE, "-keypbe", cipher, "-certpbe",
		cipher, "-macalg", how.is_compatible ? "sha1" : "sha256"));
	words_extend(&argv, certificates.len > 0 ? WORDS("-in", path) : WORDS("-nocerts"));
	words_extend(&argv, key != NULL ? WORDS("-inkey", "/dev/stdin") : WORDS("-nokeys"));
	if (how.friendly_name != NULL)
		words_extend(&argv, WORDS(key != NULL ? "-name" : "-caname", how.friendly_name));
	return openssl(t, argv.items, key != NULL ? key->pem : NOTHING, how.passphrase, packed) >
		0 ?
	    0 :
	    -1;
}

static int
derive_public_key(struct task *t, struct key *key)
{
	return openssl(
	    t, WORDS("pkey", "-pubout", "-outform", "DER"), key->pem, NULL, &key->public_key);
}

/* The key's own block, with its line ends in place. */
static struct str
key_block(struct arena *ar, struct str text)
{
	for (struct pem pem; pem_next(ar, &text, &pem);)
		if (str_ends(str_of(pem.label), "PRIVATE KEY"))
			return pem_text(ar, pem);
	return NOTHING;
}

int
key_parse(struct task *t, struct str bytes, const char *passphrase, struct key *key)
{
	struct str plain = bytes;
	int rc = 1;

	*key = (struct key){ .encoding = material_encoding(bytes) };
	if (strcmp(key->encoding, "pkcs12") == 0) {
		rc = pkcs12_open(t, bytes, NULL, true, &plain);
		key->is_encrypted = rc == 0;
		if (key->is_encrypted)
			rc = pkcs12_open(t, bytes, passphrase, true, &plain);
	} else if (is_der(bytes) && der_member(bytes, 1).tag == DER_OCTETS &&
	    der_member(bytes, 0).tag == DER_SEQUENCE) {
		plain = pem_encode(t->arena, "ENCRYPTED PRIVATE KEY", bytes);
	}
	if (rc > 0 && !material_has_key(plain))
		return err_set(t->err, "it is not a private key") + 1;
	if (rc > 0 && !is_der(plain)) {
		plain = key_block(t->arena, plain);
		key->is_encrypted |= has(plain, "ENCRYPTED");
	}
	if (rc > 0)
		rc = openssl(t,
		    WORDS("pkey", "-passin", PASSPHRASE, "-inform", is_der(plain) ? "DER" : "PEM"),
		    plain, passphrase, &key->pem);
	if (rc == 0 && key->is_encrypted)
		err_format(t->err, "%s",
		    passphrase != NULL ? "the passphrase does not open the key" :
					 "the key needs a passphrase");
	return rc > 0 && derive_public_key(t, key) <= 0 ? -1 : rc;
}

int
key_load(struct task *t, const char *what, const struct value *v, const char *passphrase,
    struct key *key)
{
	struct str bytes;

	if (material_read(t, what, v, &bytes) < 0)
		return -1;
	return key_parse(t, bytes, passphrase, key) > 0 ? 0 : err_wrap(t->err, "%s", what);
}

int
key_check_kind(struct task *t, const char *algo, int64_t size)
{
	if (!str_among(algo, "rsa ec ed25519 ed448"))
		return err_set(t->err, "algo is '%s', not rsa, ec, ed25519 or ed448", algo);
	if (size == 0 || (*algo == 'r' && size >= RSA_BITS_MIN && size <= RSA_BITS_MAX) ||
	    (strcmp(algo, "ec") == 0 && (size == 256 || size == 384 || size == 521)))
		return 0;
	return err_set(t->err, "an %s key cannot have the keysize %lld", algo, (long long)size);
}

int
key_generate(struct task *t, const char *algo, int64_t size, struct key *key)
{
	struct words argv = words_new(t->arena);
	bool is_rsa = strcmp(algo, "rsa") == 0;

	*key = (struct key){ .encoding = "pem" };
	if (key_check_kind(t, algo, size) < 0)
		return -1;
	if (size == 0)
		size = is_rsa ? RSA_BITS : CURVE_BITS;
	words_extend(&argv, WORDS("genpkey", "-algorithm", algo));
	if (is_rsa || strcmp(algo, "ec") == 0)
		words_extend(&argv,
		    WORDS("-pkeyopt",
			str_printf(t->arena, "%s%d",
			    is_rsa ? "rsa_keygen_bits:" : "ec_paramgen_curve:P-", (int)size)));
	if (openssl(t, argv.items, NOTHING, NULL, &key->pem) <= 0)
		return -1;
	return derive_public_key(t, key) > 0 ? 0 : -1;
}

int
key_pack(struct task *t, const struct key *key, struct packing how, struct str *packed)
{
	struct words argv = words_new(t->arena);

	if (strcmp(how.encoding, "pkcs12") == 0)
		return pkcs12_pack(t, key, NOTHING, how, packed);
	words_extend(&argv, WORDS("pkcs8", "-topk8", "-outform", how.encoding));
	if (how.passphrase == NULL || *how.passphrase == '\0')
		words_add(&argv, "-nocrypt");
	else
		words_extend(&argv,
		    WORDS("-passout", PASSPHRASE, "-v2",
			how.cipher != NULL ? str_replace(t->arena, str_of(how.cipher), "_", "-") :
					     "aes-256-cbc"));
	return openssl(t, argv.items, key->pem, how.passphrase, packed) > 0 ? 0 : -1;
}

const char *
key_algo(struct arena *ar, struct str public_key)
{
	return term_of_oid(ar, algos, der_member(der_member(public_key, 0).whole, 0).body);
}

static struct str
key_bytes(struct str public_key)
{
	return str_from(der_member(public_key, 1).body, 1);
}

struct value *
key_size(struct arena *ar, struct str public_key)
{
	const char *algo = key_algo(ar, public_key);
	struct str bytes = key_bytes(public_key);
	struct str modulus = der_member(bytes, 0).body;
	int64_t bits = (int64_t)modulus.len * 8;

	if (strcmp(algo, "ec") == 0) {
		/* A point has both coordinates, unless it is compressed. */
		bits = ((int64_t)bytes.len - 1) * (str_starts(bytes, "\4") ? 4 : 8);
		return value_int(ar, bits == 528 ? 521 : bits);
	}
	if (strcmp(algo, "rsa") != 0 || modulus.len == 0)
		return value_none();
	for (int bit = 0x80; bit > 0 && !(modulus.ptr[0] & bit); bit >>= 1)
		bits--;
	return value_int(ar, bits);
}

struct str
key_identifier(struct arena *ar, struct str public_key)
{
	return hex_decode(ar, str_of(digest_of(ar, DIGEST_SHA1, key_bytes(public_key))));
}

int
signature_choose(struct task *t, struct str public_key, const char *digest, struct str *algorithm)
{
	struct arena *ar = t->arena;
	const char *algo = key_algo(ar, public_key);
	const char *name = algo;

	digest = digest != NULL && *digest != '\0' ? digest : "sha256";
	if (str_among(algo, "rsa ec"))
		name = str_printf(ar, "%s-%s", algo, str_replace(ar, str_of(digest), "_", "-"));
	const char *oid = term_code(ar, signatures, str_of(name));

	if (oid == NULL)
		return err_set(
		    t->err, "cannot sign with an %s key and the digest %s", algo, digest);
	*algorithm = der_pair(ar, DER_SEQUENCE, der_oid(ar, oid),
	    strcmp(algo, "rsa") == 0 ? der_wrap(ar, DER_NULL, NOTHING) : NOTHING);
	return 0;
}

const char *
signature_name(struct arena *ar, struct str algorithm)
{
	return term_of_oid(ar, signatures, der_member(algorithm, 0).body);
}

const char *
signature_usual_name(struct arena *ar, struct str algorithm)
{
	const char *name = signature_name(ar, algorithm);
	struct str digest = str_of(name);

	if (str_skip(&digest, "rsa-"))
		return str_printf(ar, "%sWithRSAEncryption", digest.ptr);
	return str_skip(&digest, "ec-sha") ? str_printf(ar, "ecdsa-with-SHA%s", digest.ptr) : name;
}

int
key_sign(struct task *t, const struct key *key, struct str algorithm, struct str data,
    struct str *signature)
{
	const char *digest = strchr(signature_name(t->arena, algorithm), '-');
	const char *path = public_file(t, data);
	const char *const *argv = digest != NULL ?
	    WORDS("dgst", digest, "-sign", "/dev/stdin", path) :
	    WORDS("pkeyutl", "-sign", "-rawin", "-inkey", "/dev/stdin", "-in", path);

	return path != NULL && openssl(t, argv, key->pem, NULL, signature) > 0 ? 0 : -1;
}

int
key_verify(struct task *t, struct str public_key, struct str algorithm, struct str data,
    struct str signature)
{
	const char *name = signature_name(t->arena, algorithm);
	const char *digest = strchr(name, '-');
	const char *path = public_file(t, data);
	const char *proof = public_file(t, signature);
	const char *const *argv = digest != NULL ?
	    WORDS("dgst", digest, "-verify", "/dev/stdin", "-signature", proof, path) :
	    WORDS("pkeyutl", "-verify", "-rawin", "-pubin", "-inkey", "/dev/stdin", "-sigfile",
		proof, "-in", path);
	struct str said;

	if (strchr(name, '.') != NULL)
		return err_set(t->err, "cannot check a signature of the kind %s", name);
	if (path == NULL || proof == NULL)
		return -1;
	return openssl(t, argv, pem_encode(t->arena, "PUBLIC KEY", public_key), NULL, &said);
}
