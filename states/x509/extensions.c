#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/document.h"
#include "states/x509/extensions.h"
#include "states/x509/key.h"
#include "states/x509/names.h"

#define PKIX "1.3.6.1.5.5.7."
#define MICROSOFT "1.3.6.1.4.1.311."
#define TRUE_BYTE STR("\xff")
#define NAMED_BITS_MAX 9

static const char extension_names[] =
    "2.5.29.19 basicConstraints X509v3BasicConstraints\n"
    "2.5.29.15 keyUsage X509v3KeyUsage\n"
    "2.5.29.37 extendedKeyUsage X509v3ExtendedKeyUsage\n"
    "2.5.29.14 subjectKeyIdentifier X509v3SubjectKeyIdentifier\n"
    "2.5.29.35 authorityKeyIdentifier X509v3AuthorityKeyIdentifier\n"
    "2.5.29.18 issuerAltName X509v3IssuerAlternativeName issuserAltName\n"
    "2.5.29.17 subjectAltName X509v3SubjectAlternativeName\n"
    "2.5.29.31 crlDistributionPoints X509v3CRLDistributionPoints\n"
    "2.5.29.28 issuingDistributionPoint X509v3IssuingDistributionPoint\n"
    "2.5.29.32 certificatePolicies X509v3CertificatePolicies\n"
    "2.5.29.36 policyConstraints X509v3PolicyConstraints\n"
    "2.5.29.54 inhibitAnyPolicy X509v3InhibitAnyPolicy\n"
    "2.5.29.30 nameConstraints X509v3NameConstraints\n"
    "2.5.29.20 cRLNumber X509v3CRLNumber\n"
    "2.5.29.27 deltaCRLIndicator X509v3DeltaCRLIndicator\n"
    "2.5.29.46 freshestCRL X509v3FreshestCRL\n"
    "2.5.29.21 CRLReason\n2.5.29.24 invalidityDate\n2.5.29.29 certificateIssuer\n"
    "1.3.6.1.5.5.7.1.1 authorityInfoAccess AuthorityInformationAccess\n"
    "1.3.6.1.5.5.7.48.1.5 noCheck OCSPNoCheck\n"
    "1.3.6.1.5.5.7.1.24 tlsfeature\n"
    "2.16.840.1.113730.1.13 nsComment NetscapeComment\n"
    "2.16.840.1.113730.1.1 nsCertType NetscapeCertificateType\n";

static const char usages[] = "0 digitalSignature\n1 nonRepudiation contentCommitment\n"
			     "2 keyEncipherment\n3 dataEncipherment\n4 keyAgreement\n"
			     "5 keyCertSign\n6 cRLSign\n7 encipherOnly\n8 decipherOnly\n";
static const char purposes[] =
    PKIX "3.1 serverAuth\n" PKIX "3.2 clientAuth\n" PKIX "3.3 codeSigning\n" PKIX
	 "3.4 emailProtection\n" PKIX "3.8 timeStamping\n" PKIX "3.9 OCSPSigning\n" PKIX
	 "3.17 ipsecIKE\n1.3.6.1.5.2.3.5 pkInitKDC\n" MICROSOFT
	 "20.2.2 msSmartcardLogin\n" MICROSOFT "2.1.21 msCodeInd\n" MICROSOFT
	 "2.1.22 msCodeCom\n" MICROSOFT "10.3.1 msCTLSign\n" MICROSOFT "10.3.4 msEFS\n";
static const char access_methods[] =
    PKIX "48.1 OCSP\n" PKIX "48.2 caIssuers\n" PKIX "48.5 caRepository\n";
static const char netscape_types[] =
    "0 client\n1 server\n2 email\n3 objsign\n5 sslCA\n6 emailCA\n7 objCA\n";
#define COMMON_REASONS \
	"1 keyCompromise\n2 cACompromise\n3 affiliationChanged\n4 superseded\n" \
	"5 cessationOfOperation\n6 certificateHold\n"
static const char reason_bits[] = COMMON_REASONS "7 privilegeWithdrawn\n8 aACompromise\n";
static const char reasons[] =
    COMMON_REASONS "0 unspecified\n8 removeFromCRL\n9 privilegeWithdrawn\n10 aACompromise\n";

const char *
field_name(struct arena *ar, const struct value *name)
{
	struct str text = value_show(ar, name);
	const char *found = term_name(ar, name_attributes, term_code(ar, name_attributes, text));

	return found != NULL ? found :
			       term_name(ar, extension_names, term_code(ar, extension_names, text));
}

struct value *
fields_normalize(struct arena *ar, struct value *given)
{
	const struct value *dicts = list_of(ar, given);
	struct value *fields = dict_new(ar);

	for (size_t i = 0; i < dicts->len; i++) {
		const struct value *dict = dicts->items[i];

		for (size_t k = 0; dict->kind == VALUE_DICT && k < dict->len; k++) {
			const char *name = field_name(ar, dict->keys[k]);

			dict_set(fields, name != NULL ? name : value_show_text(ar, dict->keys[k]),
			    dict->items[k]);
		}
	}
	return fields;
}

/* The entries of a text with commas, a list or a dict. A dict gives a dict for each member. */
static struct value *
entries_of(struct arena *ar, struct value *v)
{
	struct value *entries = list_new(ar);

	if (!value_is(v, VALUE_DICT))
		return container_clone(ar, list_split(ar, v, ","));
	for (size_t i = 0; i < v->len; i++) {
		struct value *entry = dict_new(ar);

		dict_put(entry, v->keys[i], v->items[i]);
		list_add(entries, entry);
	}
	return entries;
}

/* Splits "key:value" or {key: value}. A word alone has the value True. */
static struct value *
split_entry(struct arena *ar, struct value *entry, const char *separator, const char **key)
{
	struct str before;
	struct str after;

	if (entry->kind == VALUE_DICT && entry->len == 1) {
		*key = str_ascii_lower(ar, value_show(ar, entry->keys[0]));
		return entry->items[0];
	}
	bool has_value = str_cut(value_show(ar, entry), separator, &before, &after);

	*key = str_ascii_lower(ar, str_trim(before));
	return has_value ? value_str(ar, str_trim(after)) : value_bool(true);
}

/* Removes the entry with that key, which is in lower case, and returns its value or NULL. */
static struct value *
take(struct encoder *e, struct value *entries, const char *wanted)
{
	for (size_t i = 0; i < entries->len; i++) {
		const char *key;
		struct value *v = split_entry(e->arena, entries->items[i], ":", &key);

		if (strcmp(key, wanted) == 0) {
			container_remove_at(entries, i);
			return value_given(v) ? v : NULL;
		}
	}
	return NULL;
}

static bool
is_true(struct encoder *e, const struct value *v)
{
	const char *word = v != NULL ? str_ascii_lower(e->arena, value_show(e->arena, v)) : "no";

	if (!str_among(word, "true yes false no"))
		encoder_reject(e, str_of(word), "true or false");
	return str_among(word, "true yes");
}

static struct str
flag(struct encoder *e, int tag, const struct value *v)
{
	return is_true(e, v) ? der_wrap(e->arena, tag, TRUE_BYTE) : NOTHING;
}

static struct str
number(struct encoder *e, int tag, const char *vocabulary, const struct value *v)
{
	int64_t n;

	if (v == NULL)
		return NOTHING;
	struct str text = value_show(e->arena, v);
	const char *code = term_code(e->arena, vocabulary, text);

	if (!str_to_int(code != NULL ? str_of(code) : text, 10, &n) || n < 0)
		return encoder_reject(e, text, *vocabulary != '\0' ? "a known name" : "a number");
	return der_number(e->arena, tag, (uint64_t)n);
}

static struct str
bits(struct encoder *e, int tag, const char *vocabulary, const struct value *entries)
{
	char bytes[3] = { 0 };
	int last = -1;

	for (size_t i = 0; i < entries->len; i++) {
		const char *key;
		bool is_set = is_true(e, split_entry(e->arena, entries->items[i], ":", &key));
		const char *code = term_code(e->arena, vocabulary, str_of(key));

		if (code == NULL)
			return encoder_reject(e, str_of(key), "a known name");
		int bit = *code - '0';

		bytes[1 + bit / 8] = (char)(bytes[1 + bit / 8] | is_set << (7 - bit % 8));
		last = is_set && bit > last ? bit : last;
	}
	bytes[0] = (char)(7 - last % 8);
	return last < 0 ? NOTHING :
			  der_wrap(e->arena, tag, (struct str){ bytes, last < 8 ? 2 : 3 });
}

/* For the parts that are left out if they are empty. */
static struct str
wrap_any(struct encoder *e, int tag, struct str body)
{
	return body.len > 0 ? der_wrap(e->arena, tag, body) : NOTHING;
}

static struct str
general_name(struct encoder *e, struct value *entry, bool is_constraint)
{
	const char *key;
	struct str text = value_show(e->arena, split_entry(e->arena, entry, ":", &key));

	if (strcmp(key, "issuer") == 0 && str_is(text, "copy") && e->issuer != NULL)
		return der_first(extensions_find(e->arena, e->issuer->extensions, "subjectAltName"))
		    .body;
	if (entry->kind == VALUE_DICT)
		entry = value_str(
		    e->arena, der_concat(e->arena, str_of(str_printf(e->arena, "%s:", key)), text));
	return general_name_encode(e, value_show(e->arena, entry), is_constraint);
}

/* Encodes each entry, and leaves the list empty. */
static struct str
each(struct encoder *e, struct value *entries, struct str (*one)(struct encoder *, struct value *))
{
	struct buf out = buf_new(e->arena);

	for (size_t i = 0; i < entries->len; i++)
		buf_add(&out, one(e, entries->items[i]));
	container_clear(entries);
	return buf_str(&out);
}

static struct str
one_name(struct encoder *e, struct value *entry)
{
	return general_name(e, entry, false);
}

static struct str
one_purpose(struct encoder *e, struct value *entry)
{
	return term_encode_oid(e, purposes, value_show(e->arena, entry));
}

static struct str
one_feature(struct encoder *e, struct value *entry)
{
	return number(e, DER_INTEGER, "5 status_request\n17 status_request_v2\n", entry);
}

static struct str
one_access(struct encoder *e, struct value *entry)
{
	const char *method;
	struct str place = one_name(e, split_entry(e->arena, entry, ";", &method));

	return der_pair(
	    e->arena, DER_SEQUENCE, term_encode_oid(e, access_methods, str_of(method)), place);
}

static struct str
nothing_left(struct encoder *e, const struct value *entries)
{
	if (entries->len > 0)
		encoder_reject(e, value_show(e->arena, entries->items[0]), "known here");
	return NOTHING;
}

static struct str
take_names(struct encoder *e, int tag, struct value *entries, const char *key)
{
	return wrap_any(e, tag, each(e, entries_of(e->arena, take(e, entries, key)), one_name));
}

static struct str
point_name(struct encoder *e, struct value *entries)
{
	struct value *relative = take(e, entries, "relativename");

	return wrap_any(e, DER_NESTED,
	    relative != NULL ?
		der_wrap(e->arena, DER_NESTED + 1, der_member(name_encode(e, relative), 0).body) :
		take_names(e, DER_NESTED, entries, "fullname"));
}

static struct str
take_reasons(struct encoder *e, int tag, struct value *entries, const char *key)
{
	return bits(e, tag, reason_bits, entries_of(e->arena, take(e, entries, key)));
}

static struct str
one_point(struct encoder *e, struct value *entry)
{
	struct arena *ar = e->arena;
	struct value *entries = entries_of(ar, entry);
	struct buf out = buf_new(ar);

	if (entry->kind != VALUE_DICT)
		return der_wrap(ar, DER_SEQUENCE,
		    der_wrap(ar, DER_NESTED, der_wrap(ar, DER_NESTED, one_name(e, entry))));
	buf_add(&out, point_name(e, entries));
	buf_add(&out, take_reasons(e, DER_FIELD + 1, entries, "reasons"));
	buf_add(&out, take_names(e, DER_NESTED + 2, entries, "crlissuer"));
	nothing_left(e, entries);
	return der_wrap(ar, DER_SEQUENCE, buf_str(&out));
}

static struct str
one_number(struct encoder *e, struct value *entry)
{
	return number(e, DER_INTEGER, "", entry);
}

static struct str
take_text(struct encoder *e, struct value *entries, const char *key)
{
	const struct value *text = take(e, entries, key);

	return text != NULL ? der_wrap(e->arena, DER_UTF8, value_show(e->arena, text)) : NOTHING;
}

static struct str
one_qualifier(struct encoder *e, struct value *entry)
{
	struct arena *ar = e->arena;
	struct value *entries = entries_of(ar, entry);

	if (entry->kind != VALUE_DICT)
		return der_pair(ar, DER_SEQUENCE, der_oid(ar, PKIX "2.1"),
		    der_wrap(ar, DER_IA5, value_show(ar, entry)));
	struct str reference = take_text(e, entries, "organization");
	struct str text = take_text(e, entries, "text");

	if (reference.len > 0)
		reference = der_pair(ar, DER_SEQUENCE, reference,
		    der_wrap(ar, DER_SEQUENCE,
			each(e, entries_of(ar, take(e, entries, "noticenumbers")), one_number)));
	nothing_left(e, entries);
	return der_pair(
	    ar, DER_SEQUENCE, der_oid(ar, PKIX "2.2"), der_pair(ar, DER_SEQUENCE, reference, text));
}

static struct str
one_policy(struct encoder *e, struct value *entry)
{
	const char *oid;
	struct value *v = split_entry(e->arena, entry, ":", &oid);
	struct value *qualifiers =
	    container_clone(e->arena, list_of(e->arena, v->kind != VALUE_BOOL ? v : NULL));

	return der_pair(e->arena, DER_SEQUENCE, term_encode_oid(e, "", str_of(oid)),
	    wrap_any(e, DER_SEQUENCE, each(e, qualifiers, one_qualifier)));
}

static struct str
one_subtree(struct encoder *e, struct value *entry)
{
	return der_wrap(e->arena, DER_SEQUENCE, general_name(e, entry, true));
}

static struct str
take_subtrees(struct encoder *e, int tag, struct value *entries, const char *wanted)
{
	struct value *names = list_new(e->arena);

	for (size_t i = 0; i < entries->len;) {
		const char *key;
		struct value *v = split_entry(e->arena, entries->items[i], ";", &key);

		if (strcmp(key, wanted) != 0) {
			i++;
			continue;
		}
		list_extend(names, list_of(e->arena, v));
		container_remove_at(entries, i);
	}
	return wrap_any(e, tag, each(e, names, one_subtree));
}

static struct str
authority_identifier(struct encoder *e, struct value *entries)
{
	struct arena *ar = e->arena;
	const struct document *ca = e->issuer;
	bool wants_key = take(e, entries, "keyid") != NULL;
	const struct value *issuer = take(e, entries, "issuer");
	struct str id =
	    ca != NULL ? extensions_find(ar, ca->extensions, "subjectKeyIdentifier") : NOTHING;

	id = der_wrap(
	    ar, DER_FIELD, id.len > 0 ? der_first(id).body : key_identifier(ar, e->signer));
	if (ca == NULL || issuer == NULL || (wants_key && !value_is_text(issuer, "always")))
		return id;
	return der_concat(ar, wants_key ? id : NOTHING,
	    der_concat(ar, der_wrap(ar, DER_NESTED + 1, der_wrap(ar, DER_NESTED + 4, ca->issuer)),
		der_wrap(ar, DER_FIELD + 2, ca->serial)));
}

/* The members of an extension that is a sequence. It takes the entries that it knows. */
static struct str
encode_members(struct encoder *e, const char *name, struct value *entries)
{
	static const struct {
		const char *names;
		struct str (*one)(struct encoder *, struct value *);
	} lists[] = {
		{ "subjectAltName issuerAltName certificateIssuer", one_name },
		{ "extendedKeyUsage", one_purpose },
		{ "tlsfeature", one_feature },
		{ "authorityInfoAccess", one_access },
		{ "crlDistributionPoints freshestCRL", one_point },
		{ "certificatePolicies", one_policy },
	};
	struct buf out = buf_new(e->arena);

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (str_among(name, lists[i].names))
			return each(e, entries, lists[i].one);
	if (strcmp(name, "authorityKeyIdentifier") == 0)
		return authority_identifier(e, entries);
	if (strcmp(name, "basicConstraints") == 0) {
		buf_add(&out, flag(e, DER_BOOLEAN, take(e, entries, "ca")));
		buf_add(&out, number(e, DER_INTEGER, "", take(e, entries, "pathlen")));
	} else if (strcmp(name, "policyConstraints") == 0) {
		buf_add(&out, number(e, DER_FIELD, "", take(e, entries, "requireexplicitpolicy")));
		buf_add(
		    &out, number(e, DER_FIELD + 1, "", take(e, entries, "inhibitpolicymapping")));
	} else if (strcmp(name, "nameConstraints") == 0) {
		buf_add(&out, take_subtrees(e, DER_NESTED, entries, "permitted"));
		buf_add(&out, take_subtrees(e, DER_NESTED + 1, entries, "excluded"));
	} else {
		buf_add(&out, point_name(e, entries));
		buf_add(&out, flag(e, DER_FIELD + 1, take(e, entries, "onlyuser")));
		buf_add(&out, flag(e, DER_FIELD + 2, take(e, entries, "onlyca")));
		buf_add(&out, take_reasons(e, DER_FIELD + 3, entries, "onlysomereasons"));
		buf_add(&out, flag(e, DER_FIELD + 4, take(e, entries, "indirectcrl")));
		buf_add(&out, flag(e, DER_FIELD + 5, take(e, entries, "onlyaa")));
	}
	return buf_str(&out);
}

/* Returns an empty slice if the entries make no value. */
static struct str
encode_value(struct encoder *e, const char *name, struct value *entries)
{
	struct arena *ar = e->arena;
	struct value *only = value_str(ar, value_join(ar, entries, ", "));
	int64_t seconds;

	if (str_among(name, "keyUsage nsCertType"))
		return bits(e, DER_BITS, *name == 'k' ? usages : netscape_types, entries);
	if (str_among(name, "inhibitAnyPolicy cRLNumber deltaCRLIndicator"))
		return one_number(e, only);
	if (strcmp(name, "CRLReason") == 0)
		return number(e, DER_ENUMERATED, reasons, only);
	if (strcmp(name, "noCheck") == 0)
		return der_wrap(ar, DER_NULL, NOTHING);
	if (strcmp(name, "nsComment") == 0)
		return der_wrap(ar, DER_IA5, only->str);
	if (strcmp(name, "invalidityDate") == 0)
		return time_parse(ar, only, &seconds, &(struct err){ 0 }) < 0 ?
		    NOTHING :
		    der_time(ar, seconds, true);
	if (strcmp(name, "subjectKeyIdentifier") == 0)
		return wrap_any(e, DER_OCTETS,
		    value_is_text(only, "hash") ? key_identifier(ar, e->public_key) :
						  octets_parse(ar, only->str));
	struct str members = encode_members(e, name, entries);

	nothing_left(e, entries);
	return members.len > 0 || strcmp(name, "basicConstraints") == 0 ?
	    der_wrap(ar, DER_SEQUENCE, members) :
	    NOTHING;
}

struct str
extensions_encode(struct encoder *e, const struct value *fields)
{
	struct arena *ar = e->arena;
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < fields->len && !e->failed; i++) {
		const char *name = fields->keys[i]->str.ptr;
		const char *oid = term_code(ar, extension_names, str_of(name));
		struct value *v = fields->items[i];

		if (oid == NULL || !value_given(v))
			continue;
		/* The older module has no comma after this word. */
		if (v->kind == VALUE_STR && str_starts(v->str, "critical "))
			v = value_printf(ar, "critical,%s", v->str.ptr + strlen("critical"));
		struct value *entries = entries_of(ar, v);
		struct str critical = flag(e, DER_BOOLEAN, take(e, entries, "critical"));
		struct str encoded = encode_value(e, name, entries);

		if (encoded.len == 0)
			encoder_reject(e, value_show(ar, fields->items[i]), "valid");
		if (e->failed)
			err_prepend(e->task->err, "%s", name);
		buf_add(&out,
		    der_pair(ar, DER_SEQUENCE, der_concat(ar, der_oid(ar, oid), critical),
			der_wrap(ar, DER_OCTETS, encoded)));
	}
	return buf_str(&out);
}

struct extension {
	const char *name;
	bool is_critical;
	struct str value;
	struct str whole;
};

static bool
next_extension(struct arena *ar, struct str *rest, struct extension *x)
{
	struct der element = der_next(rest);

	x->whole = element.whole;
	x->name = term_of_oid(ar, extension_names, der_next(&element.body).body);
	x->is_critical = der_read_number(der_optional(&element.body, DER_BOOLEAN).body) != 0;
	x->value = der_first(element.body).body;
	return element.tag != DER_NONE;
}

struct str
extensions_requested(struct arena *ar, struct str extensions, const struct value *fields)
{
	struct value *seen = container_clone(ar, fields);
	struct buf out = buf_new(ar);

	for (struct extension x; next_extension(ar, &extensions, &x);) {
		if (dict_get(seen, x.name) == NULL &&
		    str_among(x.name,
			"basicConstraints keyUsage extendedKeyUsage subjectKeyIdentifier "
			"subjectAltName certificatePolicies policyConstraints inhibitAnyPolicy "
			"nameConstraints noCheck tlsfeature"))
			buf_add(&out, x.whole);
		dict_set_bool(seen, x.name, true);
	}
	return buf_str(&out);
}

struct str
extensions_find(struct arena *ar, struct str extensions, const char *name)
{
	for (struct extension x; next_extension(ar, &extensions, &x);)
		if (strcmp(x.name, name) == 0)
			return x.value;
	return NOTHING;
}

static void
show_value(struct arena *ar, const struct extension *x, struct value *shown)
{
	struct der first = der_first(x->value);
	struct str body = first.body;

	if (strcmp(x->name, "basicConstraints") == 0) {
		dict_set_bool(
		    shown, "ca", der_read_number(der_optional(&body, DER_BOOLEAN).body) != 0);
		dict_set(shown, "pathlen",
		    body.len > 0 ? value_int(ar, der_read_number(der_first(body).body)) :
				   value_none());
	} else if (strcmp(x->name, "keyUsage") == 0) {
		for (size_t bit = 0; bit < NAMED_BITS_MAX; bit++)
			dict_set_bool(shown, term_name(ar, usages, str_printf(ar, "%zu", bit)),
			    1 + bit / 8 < body.len && (body.ptr[1 + bit / 8] & 0x80 >> bit % 8));
	} else if (strcmp(x->name, "extendedKeyUsage") == 0) {
		for (struct der oid; (oid = der_next(&body)).tag != DER_NONE;)
			list_add_text(dict_ensure(shown, "value", VALUE_LIST),
			    term_of_oid(ar, purposes, oid.body));
	} else if (str_among(x->name, "subjectAltName issuerAltName certificateIssuer")) {
		dict_set(shown, "value", general_names_show(ar, body));
	} else if (first.tag == DER_ENUMERATED) {
		dict_set_text(shown, "value",
		    term_name(ar, reasons, str_printf(ar, "%d", (int)der_read_number(body))));
	} else if (first.tag == DER_INTEGER) {
		dict_set_int(shown, "value", der_read_number(body));
	} else {
		dict_set_text(shown, "value", octets_show(ar, body));
	}
}

struct value *
extensions_show(struct arena *ar, struct str extensions)
{
	struct value *all = dict_new(ar);

	for (struct extension x; next_extension(ar, &extensions, &x);) {
		struct value *shown = dict_ensure(all, x.name, VALUE_DICT);

		dict_set_bool(shown, "critical", x.is_critical);
		show_value(ar, &x, shown);
	}
	return all;
}
