#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/document.h"
#include "states/x509/extensions.h"
#include "states/x509/key.h"

#define PKCS7_DATA "1.2.840.113549.1.7.1"
#define PKCS7_SIGNED "1.2.840.113549.1.7.2"

const char *const document_nouns[] = { "certificate", "signing request", "revocation list" };
static const char *const labels[] = { "CERTIFICATE", "CERTIFICATE REQUEST", "X509 CRL" };

static bool
parse_certificate(struct arena *ar, struct str rest, struct document *d)
{
	d->version = der_read_number(der_first(der_optional(&rest, DER_NESTED).body).body) + 1;
	d->serial = der_optional(&rest, DER_INTEGER).body;
	der_next(&rest);
	d->issuer = der_next(&rest).whole;
	struct str validity = der_next(&rest).body;

	d->not_before = der_read_time(ar, der_next(&validity));
	d->not_after = der_read_time(ar, der_next(&validity));
	d->subject = der_next(&rest).whole;
	d->public_key = der_next(&rest).whole;
	der_optional(&rest, DER_FIELD + 1);
	der_optional(&rest, DER_FIELD + 2);
	d->extensions = der_first(der_optional(&rest, DER_NESTED + 3).body).body;
	return d->serial.len > 0 && der_member(d->public_key, 1).tag == DER_BITS;
}

static bool
parse_request(struct arena *ar, struct str rest, struct document *d)
{
	der_next(&rest);
	d->subject = der_next(&rest).whole;
	d->public_key = der_next(&rest).whole;
	rest = der_next(&rest).body;
	for (struct der attribute; (attribute = der_next(&rest)).tag != DER_NONE;)
		if (str_equal(der_first(attribute.body).whole, der_oid(ar, EXTENSION_REQUEST)))
			d->extensions = der_first(der_member(attribute.whole, 1).body).body;
	return der_member(d->public_key, 1).tag == DER_BITS;
}

static bool
parse_revocations(struct arena *ar, struct str rest, struct document *d)
{
	der_optional(&rest, DER_INTEGER);
	der_next(&rest);
	d->issuer = der_next(&rest).whole;
	struct der issued = der_next(&rest);
	struct der next = der_optional(&rest, DER_UTC_TIME);

	d->not_before = der_read_time(ar, issued);
	d->not_after = der_read_time(ar, next.tag ? next : der_optional(&rest, DER_TIME));
	d->revoked = der_optional(&rest, DER_SEQUENCE).body;
	d->extensions = der_first(der_optional(&rest, DER_NESTED).body).body;
	return issued.tag == DER_UTC_TIME || issued.tag == DER_TIME;
}

bool
document_parse(struct arena *ar, enum document_kind kind, struct str der, struct document *d)
{
	struct der signed_part = der_member(der, 0);
	struct der signature = der_member(der, 2);

	*d = (struct document){ kind, der_first(der).whole, signed_part.whole,
		der_member(der, 1).whole, str_from(signature.body, 1), NOTHING, NOTHING, NOTHING,
		NOTHING, NOTHING, NOTHING, 0, 0, 0 };
	if (signature.tag != DER_BITS)
		return false;
	if (kind == DOCUMENT_CERTIFICATE)
		return parse_certificate(ar, signed_part.body, d);
	return (kind == DOCUMENT_REQUEST ? parse_request : parse_revocations)(
	    ar, signed_part.body, d);
}

static void
add_documents(struct arena *ar, enum document_kind kind, struct str der, struct value *found)
{
	struct document d;

	if (der_member(der, 0).tag == DER_OID)
		der = der_member(der_member(der, 1).body, 3).body;
	while (document_parse(ar, kind, der_next(&der).whole, &d))
		list_add(found, value_bytes(ar, d.der));
}

struct value *
documents_in(struct arena *ar, enum document_kind kind, struct str bytes)
{
	struct value *found = list_new(ar);

	add_documents(ar, kind, bytes, found);
	if (found->len > 0)
		return found;
	for (struct pem pem; pem_next(ar, &bytes, &pem);)
		add_documents(ar, kind, pem.der, found);
	return found;
}

static struct value *
load_all(struct task *t, enum document_kind kind, const char *what, const struct value *v)
{
	struct str bytes;

	if (material_read(t, what, v, &bytes) < 0 ||
	    (strcmp(material_encoding(bytes), "pkcs12") == 0 &&
		pkcs12_open(t, bytes, NULL, false, &bytes) <= 0))
		return NULL;
	struct value *found = documents_in(t->arena, kind, bytes);

	return found->len > 0 ? found :
				err_null(t->err, "%s holds no %s", what, document_nouns[kind]);
}

int
document_load(struct task *t, enum document_kind kind, const char *what, const struct value *v,
    struct document *d)
{
	const struct value *found = load_all(t, kind, what, v);

	return found != NULL && document_parse(t->arena, kind, found->items[0]->str, d) ? 0 : -1;
}

struct value *
document_load_chain(struct task *t, const struct value *arguments)
{
	struct value *chain = list_new(t->arena);

	for (size_t i = 0; i < arguments->len; i++) {
		const struct value *found =
		    load_all(t, DOCUMENT_CERTIFICATE, "append_certs", arguments->items[i]);

		if (found == NULL)
			return NULL;
		list_extend(chain, found);
	}
	return chain;
}

int
public_key_load(struct task *t, const char *what, const struct value *v, const char *passphrase,
    struct str *public_key)
{
	struct arena *ar = t->arena;
	struct document d;
	struct key key;
	struct str bytes;

	if (material_read(t, what, v, &bytes) < 0 ||
	    (strcmp(material_encoding(bytes), "pkcs12") == 0 &&
		pkcs12_open(t, bytes, passphrase, false, public_key) <= 0))
		return -1;
	struct str rest = strcmp(material_encoding(bytes), "pkcs12") == 0 ? *public_key : bytes;
	struct pem pem = { .der = rest };

	do {
		/* What follows the key must not get into a certificate with it. */
		*public_key = der_first(pem.der).whole;
		if (document_parse(ar, DOCUMENT_CERTIFICATE, pem.der, &d) ||
		    document_parse(ar, DOCUMENT_REQUEST, pem.der, &d))
			*public_key = d.public_key;
		if (der_member(*public_key, 0).tag == DER_SEQUENCE &&
		    der_member(*public_key, 1).tag == DER_BITS)
			return 0;
	} while (pem_next(ar, &rest, &pem));
	if (key_parse(t, bytes, passphrase, &key) <= 0)
		return err_wrap(t->err, "%s", what);
	*public_key = key.public_key;
	return 0;
}

static int
assemble(struct task *t, struct str signature, struct document *d)
{
	struct arena *ar = t->arena;
	struct str der = der_pair(ar, DER_SEQUENCE, der_concat(ar, d->signed_part, d->algorithm),
	    der_pair(ar, DER_BITS, STR("\0"), signature));

	if (!document_parse(ar, d->kind, der, d))
		return err_set(t->err, "the %s would be malformed", document_nouns[d->kind]);
	return 0;
}

int
document_draft(struct task *t, enum document_kind kind, struct str members, struct str algorithm,
    struct document *d)
{
	*d = (struct document){ .kind = kind,
		.signed_part = der_wrap(t->arena, DER_SEQUENCE, members),
		.algorithm = algorithm };
	return assemble(t, NOTHING, d);
}

int
document_sign(struct task *t, const struct key *key, struct document *d)
{
	struct str signature;

	if (key_sign(t, key, d->algorithm, d->signed_part, &signature) < 0)
		return -1;
	return assemble(t, signature, d);
}

int
document_verify(struct task *t, const struct document *d, struct str public_key)
{
	return key_verify(t, public_key, d->algorithm, d->signed_part, d->signature);
}

int
document_check_encoding(
    struct task *t, enum document_kind kind, const char *encoding, size_t others)
{
	const char *known =
	    kind == DOCUMENT_CERTIFICATE ? "pem der pkcs7_pem pkcs7_der pkcs12" : "pem der";

	if (!str_among(encoding, known))
		return err_set(t->err, "encoding is '%s', not one of: %s", encoding, known);
	if (others > 0 && strcmp(encoding, "der") == 0)
		return err_set(t->err, "der holds one certificate, so it cannot have append_certs");
	return 0;
}

static struct str
pkcs7_of(struct arena *ar, struct str certificates)
{
	struct str empty = der_wrap(ar, DER_SET, NOTHING);
	struct buf body = buf_new(ar);

	buf_add(&body, der_number(ar, DER_INTEGER, 1));
	buf_add(&body, empty);
	buf_add(&body, der_wrap(ar, DER_SEQUENCE, der_oid(ar, PKCS7_DATA)));
	buf_add(&body, der_wrap(ar, DER_NESTED, certificates));
	return der_pair(ar, DER_SEQUENCE, der_oid(ar, PKCS7_SIGNED),
	    der_wrap(ar, DER_NESTED, der_pair(ar, DER_SEQUENCE, buf_str(&body), empty)));
}

int
document_pack(struct task *t, const struct document *d, const struct value *others,
    const struct key *key, struct packing how, struct str *packed)
{
	struct arena *ar = t->arena;
	struct str pem = pem_encode(ar, labels[d->kind], d->der);
	size_t count = others != NULL ? others->len : 0;

	*packed = d->der;
	for (size_t i = 0; i < count; i++) {
		*packed = der_concat(ar, *packed, others->items[i]->str);
		pem = der_concat(ar, pem, pem_encode(ar, labels[d->kind], others->items[i]->str));
	}
	if (document_check_encoding(t, d->kind, how.encoding, count) < 0)
		return -1;
	if (strcmp(how.encoding, "pkcs12") == 0)
		return pkcs12_pack(t, key, pem, how, packed);
	if (str_starts(str_of(how.encoding), "pkcs7"))
		*packed = pkcs7_of(ar, *packed);
	if (str_among(how.encoding, "pem pkcs7_pem"))
		*packed = strcmp(how.encoding, "pem") == 0 ? pem : pem_encode(ar, "PKCS7", *packed);
	return 0;
}

const char *
serial_show(struct arena *ar, struct str serial)
{
	return octets_show(ar, str_from(serial, serial.len > 1 && serial.ptr[0] == 0));
}

int
serial_parse(struct task *t, const struct value *v, struct str *serial)
{
	struct str text = value_show(t->arena, v);
	unsigned char bytes[SERIAL_BYTES_MAX] = { 0 };
	unsigned carry = 0;

	str_skip(&text, "0x");
	*serial = octets_parse(t->arena, text);
	if (value_is_number(v) && str_only(text, "0123456789")) {
		for (size_t i = 0; i < text.len && carry == 0; i++) {
			carry = (unsigned)(text.ptr[i] - '0');
			for (size_t k = sizeof(bytes); k-- > 0; carry >>= 8) {
				carry += bytes[k] * 10U;
				bytes[k] = (unsigned char)carry;
			}
		}
		*serial = (struct str){ (const char *)bytes, sizeof(bytes) };
	}
	bool is_valid = serial->len > 0 && serial->len <= SERIAL_BYTES_MAX && carry == 0;

	*serial = der_first(der_unsigned(t->arena, DER_INTEGER, *serial)).body;
	return is_valid ? 0 : err_set(t->err, "'%s' is not a serial number", text.ptr);
}

struct value *
document_revocations(struct arena *ar, const struct document *d)
{
	struct value *all = dict_new(ar);
	struct str rest = d->revoked;

	for (struct der entry; (entry = der_next(&rest)).tag != DER_NONE;) {
		const char *serial = serial_show(ar, der_next(&entry.body).body);
		struct value *shown =
		    dict_ensure(all, str_replace(ar, str_of(serial), ":", ""), VALUE_DICT);

		dict_set(shown, "revocation_date",
		    time_show(ar, der_read_time(ar, der_next(&entry.body)), TIME_FORMAT));
		dict_set(shown, "extensions", extensions_show(ar, der_next(&entry.body).body));
	}
	return all;
}
