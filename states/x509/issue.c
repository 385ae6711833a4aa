#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/document.h"
#include "states/x509/extensions.h"
#include "states/x509/family.h"
#include "states/x509/issue.h"
#include "states/x509/names.h"
#include "states/x509/store.h"

#define USUAL_DAYS 365
#define SERIAL_BYTES 19
#define VERSION_3 2
#define KEY_CERT_SIGN 0x04
/* What a host may ask of an authority, besides a subject's attributes and extensions. */
#define REQUEST_FIELDS "subject public_key csr digest days_valid not_before not_after"

const char *
field_text(struct arena *ar, const struct value *fields, const char *name)
{
	const struct value *v = dict_get(fields, name);

	return value_given(v) ? value_show_text(ar, v) : NULL;
}

static bool
has_field(const struct value *fields, const char *name)
{
	return value_given(dict_get(fields, name));
}

static const char *
passphrase_of(struct arena *ar, const struct value *fields, const char *name)
{
	return field_text(ar, fields, str_printf(ar, "%s_passphrase", name));
}

int
field_key(struct task *t, const struct value *fields, const char *name, struct key *key)
{
	return key_load(
	    t, name, dict_get(fields, name), passphrase_of(t->arena, fields, name), key);
}

int
field_signer(struct task *t, const struct value *fields, struct key *key, struct document *ca)
{
	if (field_key(t, fields, "signing_private_key", key) < 0)
		return -1;
	if (!has_field(fields, "signing_cert"))
		return 0;
	if (document_load(
		t, DOCUMENT_CERTIFICATE, "signing_cert", dict_get(fields, "signing_cert"), ca) < 0)
		return -1;
	if (!str_equal(ca->public_key, key->public_key))
		return err_set(t->err, "signing_private_key is not the key of signing_cert");
	return 1;
}

/* Leaves `*public_key` alone if no field gives one. */
static int
find_public_key(struct task *t, const struct value *fields, struct str *public_key)
{
	for (const char *const *name = WORDS("private_key", "public_key", "csr"); *name; name++)
		if (has_field(fields, *name))
			return public_key_load(t, *name, dict_get(fields, *name),
			    passphrase_of(t->arena, fields, *name), public_key);
	return 0;
}

static int
load_request(struct task *t, const struct value *fields, struct document *request)
{
	*request = (struct document){ .subject = NOTHING, .extensions = NOTHING };
	if (!has_field(fields, "csr"))
		return 0;
	return document_load(t, DOCUMENT_REQUEST, "csr", dict_get(fields, "csr"), request);
}

static struct str
encode_subject(struct encoder *e, const struct value *fields)
{
	struct value *subject = dict_get(fields, "subject");

	if (!value_is(subject, VALUE_DICT))
		return name_encode(e, value_truthy(subject) ? subject : fields);
	subject = fields_normalize(e->arena, subject);
	for (size_t i = 0; i < subject->len; i++)
		if (term_code(e->arena, name_attributes, subject->keys[i]->str) == NULL)
			encoder_reject(e, subject->keys[i]->str, "an attribute of a subject");
	return name_encode(e, subject);
}

static int
encode_validity(struct task *t, const struct value *fields, struct str *validity)
{
	struct arena *ar = t->arena;
	const char *text = field_text(ar, fields, "days_valid");
	int64_t start = time(NULL);
	int64_t days = USUAL_DAYS;

	if (text != NULL && (!str_to_int(str_of(text), 10, &days) || days < 0 || days > DAYS_MAX))
		return err_set(t->err, "days_valid is '%s', not a number of days", text);
	int64_t end = start + days * DAY_SECONDS;

	if ((has_field(fields, "not_before") &&
		time_parse(ar, dict_get(fields, "not_before"), &start, t->err) < 0) ||
	    (has_field(fields, "not_after") &&
		time_parse(ar, dict_get(fields, "not_after"), &end, t->err) < 0))
		return -1;
	*validity =
	    der_pair(ar, DER_SEQUENCE, der_time(ar, start, false), der_time(ar, end, false));
	return end >= start ? 0 : err_set(t->err, "the certificate would end before it begins");
}

static int
keep_copy(struct task *t, const struct value *fields, const struct document *d)
{
	struct arena *ar = t->arena;
	const char *dir = field_text(ar, fields, "copypath");
	const char *name = str_printf(ar, "%s.crt", serial_show(ar, d->serial));
	struct value *subject = dict_new(ar);

	if (dir == NULL)
		return 0;
	name_show(ar, d->subject, subject);
	if (value_truthy(dict_get(fields, "prepend_cn")) && dict_text(subject, "CN") != NULL)
		name = str_printf(
		    ar, "%s-%s", str_replace(ar, dict_get(subject, "CN")->str, "/", "_"), name);
	return store_write(
	    t, path_join(ar, dir, name), pem_encode(ar, "CERTIFICATE", d->der), false, false);
}

static int
draft_certificate(struct task *t, const struct value *fields, struct key *key, struct issued *out)
{
	struct arena *ar = t->arena;
	struct encoder e = { .task = t, .arena = ar, .public_key = NOTHING };
	struct value *serial_number = dict_get(fields, "serial_number");
	struct str algorithm, serial, validity;
	struct document request, ca;
	int has_ca = field_signer(t, fields, key, &ca);

	if (!value_given(serial_number))
		serial_number = value_text(ar, random_hex(ar, SERIAL_BYTES));
	if (has_ca < 0 || load_request(t, fields, &request) < 0 ||
	    find_public_key(t, fields, &e.public_key) < 0 ||
	    signature_choose(t, key->public_key, field_text(ar, fields, "digest"), &algorithm) <
		0 ||
	    serial_parse(t, serial_number, &serial) < 0 ||
	    encode_validity(t, fields, &validity) < 0)
		return -1;
	if (has_ca && e.public_key.len == 0)
		return err_set(t->err, "signing_cert needs private_key, public_key or csr");
	if (!has_ca && e.public_key.len > 0 && !str_equal(e.public_key, key->public_key))
		return err_set(t->err, "a certificate for another key needs signing_cert");
	e.public_key = has_ca ? e.public_key : key->public_key;
	e.signer = out->signer = key->public_key;
	e.issuer = has_ca ? &ca : NULL;
	struct str subject = encode_subject(&e, fields);
	struct str extensions = der_concat(ar, extensions_encode(&e, fields),
	    extensions_requested(ar, request.extensions, fields));
	struct buf body = buf_new(ar);

	if (der_first(subject).body.len == 0 && request.subject.len > 0)
		subject = request.subject;
	buf_add(&body, der_wrap(ar, DER_NESTED, der_number(ar, DER_INTEGER, VERSION_3)));
	buf_add(&body, der_wrap(ar, DER_INTEGER, serial));
	buf_add(&body, algorithm);
	buf_add(&body, has_ca ? ca.subject : subject);
	buf_add(&body, validity);
	buf_add(&body, subject);
	buf_add(&body, e.public_key);
	if (extensions.len > 0)
		buf_add(
		    &body, der_wrap(ar, DER_NESTED + 3, der_wrap(ar, DER_SEQUENCE, extensions)));
	out->pinned = list_new(ar);
	for (const char *const *name = WORDS("serial_number", "not_before", "not_after"); *name;
	     name++)
		if (has_field(fields, *name))
			list_add_text(out->pinned, *name);
	return e.failed ?
	    -1 :
	    document_draft(t, DOCUMENT_CERTIFICATE, buf_str(&body), algorithm, &out->document);
}

static int
finish_certificate(struct task *t, const struct value *fields, struct key *key, struct issued *out)
{
	return document_sign(t, key, &out->document) < 0 ? -1 :
							   keep_copy(t, fields, &out->document);
}

/* What a policy sets cannot be had otherwise, under whatever name it is asked for. */
static struct value *
apply_policy(struct arena *ar, const struct value *policy, const struct value *asked)
{
	struct value *fields = container_clone(ar, asked);
	struct value *subject = dict_get(asked, "subject");

	for (size_t i = 0; i < policy->len; i++)
		if (term_code(ar, name_attributes, policy->keys[i]->str) != NULL)
			dict_take(fields, "subject");
	if (has_field(policy, "days_valid") || has_field(policy, "not_after")) {
		dict_take(fields, "not_before");
		dict_take(fields, "not_after");
	}
	dict_extend(fields, policy);
	if (value_is(subject, VALUE_DICT) && value_is(dict_get(policy, "subject"), VALUE_DICT))
		dict_set(fields, "subject",
		    fields_normalize(ar, tuple_pair(ar, subject, dict_get(policy, "subject"))));
	if (has_field(policy, "algorithm"))
		dict_set(fields, "digest", dict_get(policy, "algorithm"));
	return fields;
}

static struct value *
request_fields(struct arena *ar, const struct value *fields)
{
	struct value *request = dict_new(ar);

	for (size_t i = 0; i < fields->len; i++)
		if (field_name(ar, fields->keys[i]) != NULL ||
		    str_among(fields->keys[i]->str.ptr, REQUEST_FIELDS))
			dict_put(request, fields->keys[i], fields->items[i]);
	return request;
}

/* Only public keys leave the host, whatever the arguments name. */
static int
ask_authority(struct task *t, struct value *fields, bool is_draft, struct issued *out)
{
	struct arena *ar = t->arena;
	struct value *request = request_fields(ar, fields);
	struct value *call = dict_new(ar);
	struct str public_key = NOTHING;
	struct document csr;

	if (!has_field(fields, "signing_policy") || has_field(fields, "serial_number") ||
	    has_field(fields, "copypath"))
		return err_set(t->err,
		    "ca_server needs signing_policy, and only that can set serial_number or "
		    "copypath");
	if (find_public_key(t, fields, &public_key) < 0 || load_request(t, fields, &csr) < 0)
		return -1;
	if (public_key.len == 0)
		return err_set(t->err, "ca_server needs private_key, public_key or csr");
	dict_set(request, "public_key", value_str(ar, pem_encode(ar, "PUBLIC KEY", public_key)));
	if (has_field(fields, "csr"))
		dict_set(
		    request, "csr", value_str(ar, pem_encode(ar, "CERTIFICATE REQUEST", csr.der)));
	dict_set(call, "signing_policy", dict_get(fields, "signing_policy"));
	dict_set(call, "ca_server", dict_get(fields, "ca_server"));
	dict_set(call, "kwargs", request);
	dict_set_bool(call, "draft", is_draft);
	const struct value *answer = function_call(t, "x509.sign_remote_certificate", NULL, call);

	if (answer == NULL)
		return -1;
	out->pinned = list_of(ar, dict_get(answer, "pinned"));
	if (material_read(t, "the signer", dict_get(answer, "signer"), &out->signer) < 0 ||
	    document_load(t, DOCUMENT_CERTIFICATE, "the answer", dict_get(answer, "certificate"),
		&out->document) < 0)
		return -1;
	if (!str_equal(out->document.public_key, public_key))
		return err_set(t->err, "the authority's certificate is for another key");
	return 0;
}

int
issue_certificate(struct task *t, struct value *fields, bool is_draft, struct issued *out)
{
	struct key key;

	if (has_field(fields, "ca_server"))
		return ask_authority(t, fields, is_draft, out);
	if (has_field(fields, "signing_policy")) {
		struct value *policy = function_call(t, "x509.get_signing_policy",
		    list_of(t->arena, dict_get(fields, "signing_policy")), NULL);

		if (policy == NULL)
			return -1;
		fields = apply_policy(t->arena, fields_normalize(t->arena, policy), fields);
	}
	if (draft_certificate(t, fields, &key, out) < 0)
		return -1;
	return is_draft ? 0 : finish_certificate(t, fields, &key, out);
}

int
issue_request(struct task *t, struct value *fields, bool is_draft, struct issued *out)
{
	struct arena *ar = t->arena;
	/* The older module takes the private key as public_key too. */
	const char *name = has_field(fields, "private_key") || !has_field(fields, "public_key") ?
	    "private_key" :
	    "public_key";
	struct str algorithm;
	struct key key;

	if (field_key(t, fields, name, &key) < 0 ||
	    signature_choose(t, key.public_key, field_text(ar, fields, "digest"), &algorithm) < 0)
		return -1;
	struct encoder e = { t, ar, false, key.public_key, key.public_key, NULL };
	struct str attributes = extensions_encode(&e, fields);
	struct buf body = buf_new(ar);

	if (attributes.len > 0)
		attributes = der_pair(ar, DER_SEQUENCE, der_oid(ar, EXTENSION_REQUEST),
		    der_wrap(ar, DER_SET, der_wrap(ar, DER_SEQUENCE, attributes)));
	buf_add(&body, der_number(ar, DER_INTEGER, 0));
	buf_add(&body, encode_subject(&e, fields));
	buf_add(&body, key.public_key);
	buf_add(&body, der_wrap(ar, DER_NESTED, attributes));
	*out = (struct issued){ .signer = key.public_key, .pinned = list_new(ar) };
	if (e.failed ||
	    document_draft(t, DOCUMENT_REQUEST, buf_str(&body), algorithm, &out->document) < 0)
		return -1;
	return is_draft ? 0 : document_sign(t, &key, &out->document);
}

void
issued_describe(struct arena *ar, const struct document *d, struct value *properties)
{
	if (d->subject.len > 0) {
		dict_set(properties, "subject", name_show(ar, d->subject, NULL));
		dict_set_text(
		    properties, "public_key", hex_encode(ar, key_identifier(ar, d->public_key)));
	}
	if (d->issuer.len > 0)
		dict_set(properties, "issuer", name_show(ar, d->issuer, NULL));
	if (d->kind == DOCUMENT_REVOCATIONS)
		dict_set(properties, "revoked", document_revocations(ar, d));
	dict_set_text(properties, "digest", signature_name(ar, d->algorithm));
	dict_set(properties, "extensions", extensions_show(ar, d->extensions));
	dict_set_text(properties, "serial_number", serial_show(ar, d->serial));
	dict_set(properties, "not_before", time_show(ar, d->not_before, TIME_FORMAT));
	dict_set(properties, "not_after", time_show(ar, d->not_after, TIME_FORMAT));
}

struct value *
issued_wanted(struct arena *ar, const struct issued *draft)
{
	struct value *wanted = dict_new(ar);

	issued_describe(ar, &draft->document, wanted);
	for (const char *const *name = WORDS("serial_number", "not_before", "not_after"); *name;
	     name++)
		if (!list_has_text(draft->pinned, *name))
			dict_take(wanted, *name);
	dict_set_text(wanted, "signed_by", hex_encode(ar, key_identifier(ar, draft->signer)));
	if (draft->document.kind != DOCUMENT_REQUEST)
		dict_set_bool(wanted, "expiring", false);
	return wanted;
}

int
issued_compare(struct task *t, const struct issued *draft, const struct document *d,
    const struct value *days, int usual_days, struct value *found)
{
	struct arena *ar = t->arena;
	int64_t lifetime = draft->document.not_after - draft->document.not_before;
	int64_t margin = (int64_t)usual_days * DAY_SECONDS;
	int is_signed = str_equal(d->algorithm, draft->document.algorithm) ?
	    document_verify(t, d, draft->signer) :
	    0;

	if (value_given(days)) {
		if (!str_to_int(value_show(ar, days), 10, &margin) || margin < 0 ||
		    margin > DAYS_MAX)
			return err_set(t->err, "days_remaining is not a number of days");
		margin *= DAY_SECONDS;
	} else if (margin >= lifetime) {
		/* The usual margin would renew it in every run. */
		margin = lifetime / 3;
	}
	issued_describe(ar, d, found);
	if (is_signed > 0)
		dict_set_text(
		    found, "signed_by", hex_encode(ar, key_identifier(ar, draft->signer)));
	dict_set_bool(found, "expiring",
	    d->not_after < time(NULL) + margin && d->not_after < draft->document.not_after);
	return is_signed < 0 ? -1 : 0;
}

struct sign_args {
	struct value *policy;
	struct value *request;
	bool draft;
};

static const struct arg_spec sign_spec[] = {
	ARG(struct sign_args, policy, ARG_DICT, "the signing policy itself", .required = true),
	ARG(struct sign_args, request, ARG_DICT, "what another host asks for", .required = true),
	ARG(struct sign_args, draft, ARG_BOOL, "leave the signature out"),
	{ 0 },
};

/* A host gets no power to sign, unless the policy gives it. */
static int
refuse_authority(struct task *t, const struct value *policy, const struct document *d)
{
	struct str constraints = extensions_find(t->arena, d->extensions, "basicConstraints");
	struct str usage = der_first(extensions_find(t->arena, d->extensions, "keyUsage")).body;

	if (!has_field(policy, "basicConstraints") &&
	    ((constraints.len > 0 &&
		 !str_equal(constraints, der_wrap(t->arena, DER_SEQUENCE, NOTHING))) ||
		(usage.len > 1 && (usage.ptr[1] & KEY_CERT_SIGN))))
		return err_set(t->err,
		    "only a policy with basicConstraints can give a certificate that signs others");
	return 0;
}

static struct value *
sign_by_policy(struct task *t, const void *args)
{
	const struct sign_args *a = args;
	struct arena *ar = t->arena;
	const struct value *policy = fields_normalize(ar, a->policy);
	const struct value *request = request_fields(ar, fields_normalize(ar, a->request));
	const struct value *fields = apply_policy(ar, policy, request);
	struct value *answer = dict_new(ar);
	struct issued issued;
	struct key key;

	/* A path would name one of this host's files. */
	for (const char *const *name = WORDS("public_key", "csr"); *name != NULL; name++)
		if (has_field(request, *name) &&
		    !str_starts(value_show(ar, dict_get(request, *name)), "-----BEGIN "))
			return err_null(t->err, "the request's %s is not PEM", *name);
	if (!has_field(policy, "signing_cert"))
		return err_null(t->err, "the policy has no signing_cert");
	if (draft_certificate(t, fields, &key, &issued) < 0 ||
	    refuse_authority(t, policy, &issued.document) < 0 ||
	    (!a->draft && finish_certificate(t, fields, &key, &issued) < 0))
		return NULL;
	dict_set(answer, "certificate",
	    value_str(ar, pem_encode(ar, "CERTIFICATE", issued.document.der)));
	dict_set_text(answer, "signer", base64_encode(ar, issued.signer));
	dict_set(answer, "pinned", issued.pinned);
	return answer;
}

const struct function_def issue_functions[] = {
	DEFINE("x509.sign_by_policy", "The authority's side of x509.sign_remote_certificate.",
	    sign_spec, struct sign_args, sign_by_policy),
	{ .run = NULL },
};
