/* tls.*: an older and simpler way to certificates, which all lie under one directory. */

#include <string.h>
#include <time.h>

#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/extensions.h"
#include "states/x509/family.h"
#include "states/x509/issue.h"
#include "states/x509/store.h"
#include "thin/master.h"

#define BASE_SETTING "ca.cert_base_path"
#define SPAN_COUNT 5

struct tls_args {
	const char *ca_name;
	int64_t bits;
	int64_t days;
	const char *CN, *C, *ST, *L, *O, *OU, *emailAddress;
	struct value *subjectAltName;
	const char *cacert_path;
	const char *ca_filename;
	const char *dir;
	const char *filename;
	const char *digest;
	const char *cert_type;
	const char *passphrase;
	const char *date_format;
	struct value *cert;
	double spans[SPAN_COUNT];
	bool type_ext;
	bool replace;
	bool as_text;
};

#define ROW(member, kind, ...) ARG(struct tls_args, member, kind, __VA_ARGS__)
#define NAMED_ROW(word, member, kind, ...) \
	ARG_NAMED(word, struct tls_args, member, kind, __VA_ARGS__)
#define CA_ROW ROW(ca_name, ARG_TEXT, "the authority", .required = true)
#define BITS_ROW ROW(bits, ARG_INT, "the size of a new RSA key", .fallback = "2048")
#define DAYS_ROW ROW(days, ARG_INT, "how long it lasts", .fallback = "365")
#define CN_ROW ROW(CN, ARG_TEXT, "the common name", .fallback = "localhost")
#define BASE_ROW ROW(cacert_path, ARG_PATH, "the base directory, if not /etc/pki")
#define CA_FILE_ROW ROW(ca_filename, ARG_TEXT, "the authority's files, if not NAME_ca_cert")
#define DIR_ROW(word) NAMED_ROW(word, dir, ARG_PATH, "its directory, if not NAME/certs")
#define FILE_ROW(word) NAMED_ROW(word, filename, ARG_TEXT, "its files' name, if not the CN")
#define DIGEST_ROW ROW(digest, ARG_TEXT, "the digest", .fallback = "sha256")
#define TYPE_ROW ROW(cert_type, ARG_TEXT, "server, client or common")
#define TYPE_EXT_ROW ROW(type_ext, ARG_BOOL, "add the type to the files' name")
#define REPLACE_ROW ROW(replace, ARG_BOOL, "make it anew if it exists; its key stays")
#define AS_TEXT_ROW ROW(as_text, ARG_BOOL, "return the contents, not the path")
#define CERT_ROW(word) NAMED_ROW(word, cert, ARG_ANY, "a path, or the text", .required = true)
#define SPAN_ROW(word, number) NAMED_ROW(word, spans[number], ARG_NUMBER, "time that must be left")

static const struct arg_spec subject_spec[] = {
	CN_ROW,
	ROW(C, ARG_TEXT, "the country", .fallback = "US"),
	ROW(ST, ARG_TEXT, "the state", .fallback = "Utah"),
	ROW(L, ARG_TEXT, "the place", .fallback = "Salt Lake City"),
	ROW(O, ARG_TEXT, "the organization", .fallback = "SaltStack"),
	ROW(OU, ARG_TEXT, "its unit"),
	ROW(emailAddress, ARG_TEXT, "a mail address"),
	{ 0 },
};
static const struct arg_spec ca_spec[] = { CA_ROW, BITS_ROW, DAYS_ROW, ARGS_OF(subject_spec),
	ARG_WITHOUT_EFFECT("fixmode", "a new key is always private"), BASE_ROW, CA_FILE_ROW,
	DIGEST_ROW, REPLACE_ROW, { 0 } };
static const struct arg_spec self_spec[] = { NAMED_ROW("tls_dir", ca_name, ARG_TEXT,
						 "a folder in the base", .fallback = "tls"),
	BITS_ROW, DAYS_ROW, ARGS_OF(subject_spec), BASE_ROW, FILE_ROW("cert_filename"), DIGEST_ROW,
	REPLACE_ROW, { 0 } };
static const struct arg_spec csr_spec[] = { CA_ROW, BITS_ROW, ARGS_OF(subject_spec),
	ROW(subjectAltName, ARG_ANY, "further names, such as DNS:example.org"), BASE_ROW,
	CA_FILE_ROW, DIR_ROW("csr_path"), FILE_ROW("csr_filename"), DIGEST_ROW, TYPE_EXT_ROW,
	TYPE_ROW, REPLACE_ROW, { 0 } };
static const struct arg_spec signed_spec[] = { CA_ROW, CN_ROW, DAYS_ROW, BASE_ROW, CA_FILE_ROW,
	DIR_ROW("cert_path"), FILE_ROW("cert_filename"), DIGEST_ROW, TYPE_ROW, TYPE_EXT_ROW,
	REPLACE_ROW, { 0 } };
static const struct arg_spec pkcs12_spec[] = { CA_ROW, CN_ROW,
	ROW(passphrase, ARG_TEXT, "encrypt it with this", .roles = ROLE_SECRET), BASE_ROW,
	REPLACE_ROW, { 0 } };
static const struct arg_spec base_spec[] = { BASE_ROW, { 0 } };
static const struct arg_spec exists_spec[] = { CA_ROW, BASE_ROW, CA_FILE_ROW, { 0 } };
static const struct arg_spec get_ca_spec[] = { CA_ROW, AS_TEXT_ROW, BASE_ROW, { 0 } };
static const struct arg_spec get_cert_spec[] = { CA_ROW, CN_ROW, AS_TEXT_ROW, BASE_ROW,
	FILE_ROW("cert_filename"), { 0 } };
static const struct arg_spec get_key_spec[] = { CA_ROW, CN_ROW, AS_TEXT_ROW, BASE_ROW,
	FILE_ROW("key_filename"), { 0 } };
static const struct arg_spec info_spec[] = { CERT_ROW("cert"), DIGEST_ROW, { 0 } };
static const struct arg_spec date_spec[] = { CERT_ROW("cert"),
	ROW(date_format, ARG_TEXT, "as for strftime", .fallback = "'%Y-%m-%d'"), { 0 } };
static const struct arg_spec valid_spec[] = { CERT_ROW("name"), SPAN_ROW("weeks", 0),
	SPAN_ROW("days", 1), SPAN_ROW("hours", 2), SPAN_ROW("minutes", 3), SPAN_ROW("seconds", 4),
	{ 0 } };

static struct value *
cert_base_path(struct task *t, const void *args)
{
	const struct tls_args *a = args;
	struct value *base = a->cacert_path != NULL ? value_text(t->arena, a->cacert_path) :
						      master_setting(t, BASE_SETTING);

	return base == NULL || value_truthy(base) ? base : value_text(t->arena, "/etc/pki");
}

/* The paths of the authority's files and of the certificate's, without their endings. */
struct stems {
	const char *ca;
	const char *own;
};

static int
find_stems(struct task *t, const struct tls_args *a, struct stems *stems)
{
	struct arena *ar = t->arena;
	const struct value *base = cert_base_path(t, a);
	const char *name = a->filename != NULL ? a->filename : a->CN != NULL ? a->CN : "";

	if (base == NULL)
		return -1;
	if (strchr(name, '/') != NULL)
		return err_set(t->err, "'%s' cannot be the name of a file", name);
	const char *dir = str_printf(ar, "%s/%s", value_show_text(ar, base), a->ca_name);

	if (a->type_ext && a->filename == NULL)
		name = str_printf(ar, "%s_%s", name, a->cert_type ? a->cert_type : "server");
	stems->ca = a->ca_filename != NULL ? str_printf(ar, "%s/%s", dir, a->ca_filename) :
					     str_printf(ar, "%s/%s_ca_cert", dir, a->ca_name);
	stems->own = a->dir != NULL ? str_printf(ar, "%s/%s", a->dir, name) :
				      str_printf(ar, "%s/certs/%s", dir, name);
	return 0;
}

static const char *
file_of(struct task *t, const char *stem, const char *ending)
{
	return str_printf(t->arena, "%s.%s", stem, ending);
}

static struct value *
fields_of(struct arena *ar, const struct tls_args *a)
{
	struct value *fields = dict_new(ar);

	dict_set_text(fields, "C", a->C);
	dict_set_text(fields, "ST", a->ST);
	dict_set_text(fields, "L", a->L);
	dict_set_text(fields, "O", a->O);
	dict_set_text(fields, "OU", a->OU);
	dict_set_text(fields, "CN", a->CN);
	dict_set_text(fields, "MAIL", a->emailAddress);
	for (size_t i = fields->len; i-- > 0;)
		if (!value_truthy(fields->items[i]))
			container_remove_at(fields, i);
	dict_set_text(fields, "digest", a->digest);
	dict_set_int(fields, "days_valid", a->days);
	return fields;
}

static int
ensure_key(struct task *t, const char *path, int64_t bits)
{
	struct str old;
	struct key key;
	int exists = store_read(t, path, &old);

	if (exists != 0)
		return exists;
	return key_generate(t, "rsa", bits, &key) < 0 ? -1 :
							store_write(t, path, key.pem, true, false);
}

/* Makes STEM.crt or STEM.csr. If `key_field` is not NULL, it gets STEM.key, which may be new. */
static struct value *
create(struct task *t, const struct tls_args *a, const char *stem, const char *key_field,
    struct value *fields)
{
	bool is_request = key_field != NULL && strcmp(key_field, "private_key") == 0;
	const char *path = file_of(t, stem, is_request ? "csr" : "crt");
	struct issued issued;
	struct str pem;
	int exists = store_read(t, path, &pem);

	if (exists > 0 && !a->replace)
		return value_printf(t->arena, "Certificate \"%s\" already exists", path);
	if (exists < 0 ||
	    (key_field != NULL && ensure_key(t, file_of(t, stem, "key"), a->bits) < 0))
		return NULL;
	if (key_field != NULL)
		dict_set_text(fields, key_field, file_of(t, stem, "key"));
	if ((is_request ? issue_request : issue_certificate)(t, fields, false, &issued) < 0 ||
	    document_pack(
		t, &issued.document, NULL, NULL, (struct packing){ .encoding = "pem" }, &pem) < 0 ||
	    store_write(t, path, pem, false, false) < 0)
		return NULL;
	return value_printf(t->arena, "Created \"%s\"", path);
}

static struct value *
create_ca(struct task *t, const void *args)
{
	struct value *fields = fields_of(t->arena, args);
	struct stems stems;

	dict_set_text(fields, "basicConstraints", "critical, CA:true, pathlen:0");
	dict_set_text(fields, "keyUsage", "critical, keyCertSign, cRLSign");
	dict_set_text(fields, "subjectKeyIdentifier", "hash");
	return find_stems(t, args, &stems) < 0 ?
	    NULL :
	    create(t, args, stems.ca, "signing_private_key", fields);
}

static struct value *
create_self_signed_cert(struct task *t, const void *args)
{
	struct stems stems;

	return find_stems(t, args, &stems) < 0 ?
	    NULL :
	    create(t, args, stems.own, "signing_private_key", fields_of(t->arena, args));
}

static struct value *
create_csr(struct task *t, const void *args)
{
	const struct tls_args *a = args;
	const char *type = a->cert_type != NULL ? a->cert_type : "server";
	struct value *fields = fields_of(t->arena, a);
	struct stems stems;

	if (!str_among(type, "server client common"))
		return err_null(t->err, "cert_type is '%s', not server, client or common", type);
	dict_set_text(fields, "basicConstraints", "CA:false");
	if (strcmp(type, "common") != 0) {
		dict_set(fields, "extendedKeyUsage", value_printf(t->arena, "%sAuth", type));
		dict_set(fields, "keyUsage",
		    value_printf(t->arena, "digitalSignature, keyEncipherment%s",
			*type == 'c' ? ", nonRepudiation" : ""));
	}
	if (a->subjectAltName != NULL)
		dict_set(fields, "subjectAltName", a->subjectAltName);
	return find_stems(t, a, &stems) < 0 ? NULL : create(t, a, stems.own, "private_key", fields);
}

static struct value *
create_ca_signed_cert(struct task *t, const void *args)
{
	struct value *fields = fields_of(t->arena, args);
	struct tls_args by_name = *(const struct tls_args *)args;
	struct stems request;
	struct stems stems;

	/* The CN names the request, whatever the certificate's file is called. */
	by_name.filename = NULL;
	if (find_stems(t, args, &stems) < 0 || find_stems(t, &by_name, &request) < 0)
		return NULL;
	dict_take(fields, "CN");
	dict_set_text(fields, "csr", file_of(t, request.own, "csr"));
	dict_set_text(fields, "signing_private_key", file_of(t, stems.ca, "key"));
	dict_set_text(fields, "signing_cert", file_of(t, stems.ca, "crt"));
	dict_set_text(fields, "subjectKeyIdentifier", "hash");
	dict_set_text(fields, "authorityKeyIdentifier", "keyid");
	return create(t, args, stems.own, NULL, fields);
}

static struct value *
create_pkcs12(struct task *t, const void *args)
{
	const struct tls_args *a = args;
	struct value *files = list_new(t->arena);
	struct stems stems;
	struct document d;
	struct str packed;
	struct key key;

	if (find_stems(t, a, &stems) < 0)
		return NULL;
	const char *path = file_of(t, stems.own, "p12");

	if (!a->replace && !fs_is_missing(path))
		return value_printf(t->arena, "Certificate \"%s\" already exists", path);
	list_add_text(files, file_of(t, stems.ca, "crt"));
	const struct value *chain = document_load_chain(t, files);

	if (chain == NULL ||
	    document_load(t, DOCUMENT_CERTIFICATE, "the certificate",
		value_text(t->arena, file_of(t, stems.own, "crt")), &d) < 0 ||
	    key_load(t, "the key", value_text(t->arena, file_of(t, stems.own, "key")), NULL, &key) <
		0 ||
	    document_pack(t, &d, chain, &key,
		(struct packing){ .encoding = "pkcs12", .passphrase = a->passphrase },
		&packed) < 0 ||
	    store_write(t, path, packed, true, true) < 0)
		return NULL;
	return value_printf(t->arena, "Created \"%s\"", path);
}

static struct value *
ca_exists(struct task *t, const void *args)
{
	struct stems stems;
	struct str text;
	int exists = find_stems(t, args, &stems) < 0 ?
	    -1 :
	    store_read(t, file_of(t, stems.ca, "crt"), &text);

	return exists >= 0 ? value_bool(exists) : NULL;
}

/* The authority's file, unless there is a common name. */
static struct value *
get_file(struct task *t, const struct tls_args *a, const char *ending)
{
	struct stems stems;
	struct str text;

	if (find_stems(t, a, &stems) < 0)
		return NULL;
	const char *path = file_of(t, a->CN != NULL ? stems.own : stems.ca, ending);
	int exists = store_read(t, path, &text);

	if (exists <= 0)
		return exists < 0 ? NULL : err_null_unmet(t->err, "%s does not exist", path);
	return a->as_text ? value_str(t->arena, text) : value_text(t->arena, path);
}

static struct value *
get_certificate(struct task *t, const void *args)
{
	return get_file(t, args, "crt");
}

static struct value *
get_key(struct task *t, const void *args)
{
	return get_file(t, args, "key");
}

/* Decimal digits, by dividing the bytes by ten again and again. */
static struct value *
serial_number(struct arena *ar, struct str serial)
{
	unsigned char *bytes = (unsigned char *)str_dup(ar, serial);
	const char *digits = "";

	for (bool is_left = true; is_left;) {
		unsigned rest = 0;

		is_left = false;
		for (size_t i = 0; i < serial.len; i++) {
			rest = rest << 8 | bytes[i];
			bytes[i] = (unsigned char)(rest / 10);
			rest %= 10;
			is_left |= bytes[i] != 0;
		}
		digits = str_printf(ar, "%u%s", rest, digits);
	}
	return value_decimal(ar, str_of(digits));
}

static struct value *
cert_info(struct task *t, const void *args)
{
	const struct tls_args *a = args;
	struct arena *ar = t->arena;
	struct value *info = dict_new(ar);
	enum digest_kind kind;
	struct document d;
	struct str type;
	struct str name;

	if (digest_by_name(a->digest, &kind, t->err) < 0 ||
	    document_load(t, DOCUMENT_CERTIFICATE, "cert", a->cert, &d) < 0)
		return NULL;
	const struct value *names = general_names_show(
	    ar, der_first(extensions_find(ar, d.extensions, "subjectAltName")).body);

	dict_set_text(info, "fingerprint",
	    octets_show(ar, hex_decode(ar, str_of(digest_of(ar, kind, d.der)))));
	name_show(ar, d.subject, dict_ensure(info, "subject", VALUE_DICT));
	name_show(ar, d.issuer, dict_ensure(info, "issuer", VALUE_DICT));
	dict_set(
	    info, "serial_number", serial_number(ar, str_slice(d.serial, 0, SERIAL_BYTES_MAX + 1)));
	dict_set_int(info, "not_before", d.not_before);
	dict_set_int(info, "not_after", d.not_after);
	dict_set_text(info, "signature_algorithm", signature_usual_name(ar, d.algorithm));
	dict_set(info, "extensions", extensions_show(ar, d.extensions));
	for (size_t i = 0; i < names->len; i++)
		if (str_cut(names->items[i]->str, ":", &type, &name) &&
		    (str_is(type, "DNS") || str_is(type, "IP")))
			list_add(dict_ensure(info, "subject_alt_names", VALUE_LIST),
			    value_str(ar, name));
	return info;
}

static struct value *
get_expiration_date(struct task *t, const void *args)
{
	const struct tls_args *a = args;
	struct document d;

	if (document_load(t, DOCUMENT_CERTIFICATE, "cert", a->cert, &d) < 0)
		return NULL;
	return time_show(t->arena, d.not_after, a->date_format);
}

static int
valid_certificate(struct state *st, const void *args)
{
	static const int seconds[SPAN_COUNT] = { 7 * DAY_SECONDS, DAY_SECONDS, 3600, 60, 1 };
	const struct tls_args *a = args;
	int64_t now = time(NULL);
	double needed = 0;
	struct document d;

	if (document_load(st->task, DOCUMENT_CERTIFICATE, "name", a->cert, &d) < 0)
		return resource_unreadable(st);
	const char *end = time_show(st->arena, d.not_after, TIME_FORMAT)->str.ptr;

	for (size_t i = 0; i < SPAN_COUNT; i++)
		needed += a->spans[i] * seconds[i];
	if (now < d.not_before)
		return err_set(st->err, "the certificate is not valid yet");
	if (now > d.not_after || (double)(d.not_after - now) < needed)
		return err_set(st->err, "the certificate %s %s UTC",
		    now > d.not_after ? "expired on" : "expires too soon, on", end);
	return state_ok(st, "The certificate is valid until %s UTC", end);
}

const struct state_def tls_states[] = {
	DEFINE("tls.valid_certificate", "Checks that a certificate has time left.", valid_spec,
	    struct tls_args, valid_certificate),
	{ .run = NULL },
};

#define TLS(name, summary, spec, function) \
	DEFINE(name, summary, spec, struct tls_args, function, .signature.settings = BASE_SETTING)

const struct function_def tls_functions[] = {
	TLS("tls.ca_exists", "Whether there is such an authority.", exists_spec, ca_exists),
	TLS("tls.cert_base_path", "The base directory.", base_spec, cert_base_path),
	TLS("tls.cert_info", "What a certificate says.", info_spec, cert_info),
	TLS("tls.create_ca", "Makes an authority.", ca_spec, create_ca),
	TLS("tls.create_ca_signed_cert", "Signs a request.", signed_spec, create_ca_signed_cert),
	TLS("tls.create_csr", "Makes a key and a signing request.", csr_spec, create_csr),
	TLS("tls.create_pkcs12", "Packs a certificate with its key.", pkcs12_spec, create_pkcs12),
	TLS("tls.create_self_signed_cert", "Makes a key and a self-signed certificate.", self_spec,
	    create_self_signed_cert),
	TLS("tls.get_ca", "An authority's certificate.", get_ca_spec, get_certificate),
	TLS("tls.get_ca_signed_cert", "A certificate that it has signed.", get_cert_spec,
	    get_certificate),
	TLS("tls.get_ca_signed_key", "That certificate's key.", get_key_spec, get_key),
	TLS("tls.get_expiration_date", "When a certificate ends.", date_spec, get_expiration_date),
	{ .run = NULL },
};
