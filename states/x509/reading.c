/* The functions of x509 that read and check keys, certificates and revocation lists. */

#include <string.h>
#include <time.h>

#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "states/lib/paths.h"
#include "states/x509/der.h"
#include "states/x509/extensions.h"
#include "states/x509/family.h"
#include "states/x509/issue.h"
#include "states/x509/store.h"

struct read_args {
	struct value *first;
	struct value *second;
	const char *passphrase;
	const char *pattern;
	double days;
};

#define FIRST_ROW(word) \
	ARG_NAMED(word, struct read_args, first, ARG_ANY, "a path, or the text", .required = true)
#define SECOND_ROW(word) ARG_NAMED(word, struct read_args, second, ARG_ANY, "a path, or the text")
#define PASSPHRASE_ROW(word) \
	ARG_NAMED( \
	    word, struct read_args, passphrase, ARG_TEXT, "what opens it", .roles = ROLE_SECRET)

static const struct arg_spec certificate_spec[] = { FIRST_ROW("certificate"), { 0 } };
static const struct arg_spec csr_spec[] = { FIRST_ROW("csr"), { 0 } };
static const struct arg_spec crl_spec[] = { FIRST_ROW("crl"), { 0 } };
static const struct arg_spec days_spec[] = { FIRST_ROW("certificate"),
	ARG(struct read_args, days, ARG_NUMBER, "how far to look ahead"), { 0 } };
static const struct arg_spec glob_spec[] = {
	ARG_NAMED("glob_path", struct read_args, pattern, ARG_PATH, "a pattern", .required = true),
	{ 0 },
};
static const struct arg_spec key_spec[] = { FIRST_ROW("key"), PASSPHRASE_ROW("passphrase"),
	ARG_REFUSED("asObj"), { 0 } };
static const struct arg_spec size_spec[] = { FIRST_ROW("private_key"), PASSPHRASE_ROW("passphrase"),
	{ 0 } };
static const struct arg_spec pair_spec[] = { FIRST_ROW("private_key"), SECOND_ROW("public_key"),
	PASSPHRASE_ROW("passphrase"), { 0 } };
static const struct arg_spec signature_spec[] = { FIRST_ROW("certificate"),
	SECOND_ROW("signing_pub_key"), PASSPHRASE_ROW("signing_pub_key_passphrase"), { 0 } };
static const struct arg_spec verify_crl_spec[] = { FIRST_ROW("crl"), SECOND_ROW("cert"), { 0 } };

/* The older module's names for the same members. */
static const char *const older_names[][2] = {
	{ "subject", "Subject" },
	{ "issuer", "Issuer" },
	{ "serial_number", "Serial Number" },
	{ "not_before", "Not Before" },
	{ "not_after", "Not After" },
	{ "last_update", "Last Update" },
	{ "next_update", "Next Update" },
	{ "key_size", "Key Size" },
	{ "public_key", "Public Key" },
	{ "version", "Version" },
};

static void
add_name(struct arena *ar, struct value *read, const char *key, struct str name)
{
	if (name.len > 0)
		dict_set(read, str_printf(ar, "%s_str", key),
		    name_show(ar, name, dict_ensure(read, key, VALUE_DICT)));
}

static void
add_certificate(struct arena *ar, struct value *read, const struct document *d)
{
	struct value *prints = dict_ensure(read, "fingerprints", VALUE_DICT);

	for (enum digest_kind kind = DIGEST_MD5; kind <= DIGEST_SHA256; kind++)
		if (kind != DIGEST_SHA224)
			dict_set_text(prints, digest_name(kind),
			    octets_show(ar, hex_decode(ar, str_of(digest_of(ar, kind, d->der)))));
	dict_set(read, "SHA-256 Finger Print", dict_get(prints, "sha256"));
	dict_set_int(read, "version", d->version);
	dict_set_text(read, "serial_number", serial_show(ar, d->serial));
	dict_set(read, "public_key", value_str(ar, pem_encode(ar, "PUBLIC KEY", d->public_key)));
}

static struct value *
read_document(struct task *t, enum document_kind kind, const struct value *given)
{
	struct arena *ar = t->arena;
	struct value *read = dict_new(ar);
	bool is_list = kind == DOCUMENT_REVOCATIONS;
	struct document d;

	if (document_load(t, kind, "the argument", given, &d) < 0)
		return NULL;
	add_name(ar, read, "subject", d.subject);
	add_name(ar, read, "issuer", d.issuer);
	dict_set(read, "extensions", extensions_show(ar, d.extensions));
	dict_set_text(read, "signature_algorithm", signature_usual_name(ar, d.algorithm));
	if (is_list) {
		dict_set(read, "revoked_certificates", document_revocations(ar, &d));
	} else {
		dict_set_text(read, "key_type", key_algo(ar, d.public_key));
		dict_set(read, "key_size", key_size(ar, d.public_key));
	}
	if (kind == DOCUMENT_REQUEST) {
		dict_set_text(
		    read, "public_key_hash", octets_show(ar, key_identifier(ar, d.public_key)));
	} else {
		dict_set(read, is_list ? "last_update" : "not_before",
		    time_show(ar, d.not_before, TIME_FORMAT));
		dict_set(read, is_list ? "next_update" : "not_after",
		    time_show(ar, d.not_after, TIME_FORMAT));
	}
	if (kind == DOCUMENT_CERTIFICATE)
		add_certificate(ar, read, &d);
	for (size_t i = 0; i < COUNT_OF(older_names); i++)
		if (dict_get(read, older_names[i][0]) != NULL)
			dict_set(read, older_names[i][1],
			    value_copy(ar, dict_get(read, older_names[i][0])));
	return read;
}

static struct value *
read_certificate(struct task *t, const void *args)
{
	return read_document(t, DOCUMENT_CERTIFICATE, ((const struct read_args *)args)->first);
}

static struct value *
read_csr(struct task *t, const void *args)
{
	return read_document(t, DOCUMENT_REQUEST, ((const struct read_args *)args)->first);
}

static struct value *
read_crl(struct task *t, const void *args)
{
	return read_document(t, DOCUMENT_REVOCATIONS, ((const struct read_args *)args)->first);
}

static struct value *
read_certificates(struct task *t, const void *args)
{
	const struct value *paths = paths_glob(t, ((const struct read_args *)args)->pattern);
	struct value *all = dict_new(t->arena);
	struct str bytes;

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		if (!fs_is_file(paths->items[i]->str.ptr))
			continue;
		if (store_read(t, paths->items[i]->str.ptr, &bytes) < 0)
			return NULL;
		const struct value *found = documents_in(t->arena, DOCUMENT_CERTIFICATE, bytes);
		struct value *read =
		    found->len > 0 ? read_document(t, DOCUMENT_CERTIFICATE, found->items[0]) : NULL;

		if (read != NULL)
			dict_put(all, paths->items[i], read);
	}
	return paths != NULL ? all : NULL;
}

/* With a `key`, the answer is that member of a dict. */
static struct value *
expiry(struct task *t, const struct read_args *a, const char *key)
{
	struct value *answer = dict_new(t->arena);
	struct value *subject = dict_new(t->arena);
	struct document d;

	if (document_load(t, DOCUMENT_CERTIFICATE, "certificate", a->first, &d) < 0)
		return NULL;
	bool ends = (double)(d.not_after - time(NULL)) <= a->days * DAY_SECONDS;

	if (key == NULL)
		return value_bool(ends);
	name_show(t->arena, d.subject, subject);
	if (value_is(a->first, VALUE_STR) && str_starts(a->first->str, "/"))
		dict_set(answer, "path", a->first);
	if (dict_get(subject, "CN") != NULL)
		dict_set(answer, "cn", dict_get(subject, "CN"));
	dict_set_bool(answer, key, ends);
	return answer;
}

static struct value *
expires(struct task *t, const void *args)
{
	return expiry(t, args, NULL);
}

static struct value *
expired(struct task *t, const void *args)
{
	return expiry(t, args, "expired");
}

static struct value *
will_expire(struct task *t, const void *args)
{
	struct value *answer = expiry(t, args, "will_expire");

	if (answer != NULL)
		dict_set_int(answer, "check_days", (int64_t)((const struct read_args *)args)->days);
	return answer;
}

static struct value *
get_public_key(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct str key;

	if (public_key_load(t, "key", a->first, a->passphrase, &key) < 0)
		return NULL;
	return value_str(t->arena, pem_encode(t->arena, "PUBLIC KEY", key));
}

/* Without a public key to compare it with, the answer is the key's size. */
static struct value *
inspect_private_key(struct task *t, const struct read_args *a, bool compares)
{
	struct str public_key;
	struct key key;

	if (key_load(t, "private_key", a->first, a->passphrase, &key) < 0)
		return NULL;
	if (!compares)
		return key_size(t->arena, key.public_key);
	if (public_key_load(t, "public_key", a->second, NULL, &public_key) < 0)
		return NULL;
	return value_bool(str_equal(public_key, key.public_key));
}

static struct value *
get_private_key_size(struct task *t, const void *args)
{
	return inspect_private_key(t, args, false);
}

static struct value *
verify_private_key(struct task *t, const void *args)
{
	return inspect_private_key(t, args, true);
}

static struct value *
verify(struct task *t, const struct read_args *a, enum document_kind kind)
{
	struct document d;
	struct str key;

	if (document_load(t, kind, "the argument", a->first, &d) < 0 ||
	    public_key_load(t, "the signer", value_given(a->second) ? a->second : a->first,
		a->passphrase, &key) < 0)
		return NULL;
	int verified = document_verify(t, &d, key);

	return verified >= 0 ? value_bool(verified) : NULL;
}

static struct value *
verify_signature(struct task *t, const void *args)
{
	return verify(t, args, DOCUMENT_CERTIFICATE);
}

static struct value *
verify_crl(struct task *t, const void *args)
{
	return verify(t, args, DOCUMENT_REVOCATIONS);
}

#define READER(function, summary, spec) \
	DEFINE("x509." #function, summary, spec, struct read_args, function)

const struct function_def reading_functions[] = {
	READER(expired, "Whether a certificate has expired, as a dict.", certificate_spec),
	READER(expires, "Whether a certificate ends within some days.", days_spec),
	READER(get_private_key_size, "The bits of a private key.", size_spec),
	READER(get_public_key, "The public key of a key, certificate or request.", key_spec),
	READER(read_certificate, "What a certificate says.", certificate_spec),
	READER(read_certificates, "The same for each file that matches.", glob_spec),
	READER(read_crl, "What a revocation list says.", crl_spec),
	READER(read_csr, "What a signing request says.", csr_spec),
	READER(verify_crl, "Whether a certificate's key has signed the list.", verify_crl_spec),
	READER(verify_private_key, "Whether two keys are a pair.", pair_spec),
	READER(verify_signature, "Whether a key has signed a certificate.", signature_spec),
	READER(will_expire, "Whether a certificate ends within some days, as a dict.", days_spec),
	{ .run = NULL },
};
