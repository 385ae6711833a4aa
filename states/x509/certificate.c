/* The states and functions that make certificates and signing requests. */

#include <string.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/extensions.h"
#include "states/x509/family.h"
#include "states/x509/issue.h"
#include "states/x509/store.h"

#define USUAL_DAYS_REMAINING 90
#define FIELD_COUNT 18
#define WITH_KEY "a certificate with its key"

struct certificate_args {
	const char *name;
	struct value *days_remaining;
	struct value *fields[FIELD_COUNT];
	struct packing packing;
	struct value *append_certs;
	struct value *document;
	bool overwrite;
	struct store_args store;
	struct output_args output;
	struct value *others;
};

/* A policy can set these too, so they go into a dict. */
#define FIELD(number, word, ...) \
	ARG_NAMED(word, struct certificate_args, fields[number], ARG_ANY, __VA_ARGS__)
#define PASSPHRASE(number, word) FIELD(number, word, "what opens it", .roles = ROLE_SECRET)
#define ENCODING_ROW(help) \
	ARG_NAMED("encoding", struct certificate_args, packing.encoding, ARG_TEXT, help, \
	    .fallback = "pem")
#define OTHERS_ROW \
	ARG(struct certificate_args, others, ARG_KEYWORDS, \
	    "the subject's attributes, such as CN, and extensions", .roles = ROLE_USED_KEYWORDS)
#define RAW_ROW ARG_NAMED("raw", struct certificate_args, output.raw, ARG_BOOL, "return bytes")

static const struct arg_spec key_spec[] = {
	FIELD(0, "private_key", "the key that it is for"),
	PASSPHRASE(1, "private_key_passphrase"),
	{ 0 },
};

static const struct arg_spec subject_spec[] = {
	ARGS_OF(key_spec),
	FIELD(2, "digest", "the signature's digest, if not sha256", .alias = "algorithm"),
	FIELD(3, "subject", "the whole subject, as text, a list or a dict"),
	FIELD(4, "public_key", "a key, certificate or request, in place of private_key"),
	PASSPHRASE(5, "public_key_passphrase"),
	ARG_WITHOUT_EFFECT("version", "it is always the current one"),
	{ 0 },
};

static const struct arg_spec authority_spec[] = {
	FIELD(6, "ca_server", "the roster's host that signs it, or master",
	    .roles = ROLE_ASKS_MASTER),
	FIELD(7, "signing_policy", "a name in x509_signing_policies", .roles = ROLE_ASKS_MASTER),
	{ 0 },
};

static const struct arg_spec signing_spec[] = {
	FIELD(8, "signing_private_key", "the key that signs it"),
	PASSPHRASE(9, "signing_private_key_passphrase"),
	FIELD(10, "signing_cert", "that key's certificate; without it, it is self-signed"),
	FIELD(11, "csr", "a request that gives the public key and extensions"),
	FIELD(12, "serial_number", "a number or hexadecimal digits; random by default"),
	FIELD(13, "not_before", "its start, as 2030-12-31 23:59:59 in UTC"),
	FIELD(14, "not_after", "its end"),
	FIELD(15, "days_valid", "how long a new one lasts, if not 365 days"),
	FIELD(16, "copypath", "a directory that gets a copy of each new one"),
	FIELD(17, "prepend_cn", "start the copy's name with the common name"),
	ARGS_OF(subject_spec),
	ARG_WITHOUT_EFFECT("serial_bits", "a random serial number has 152"),
	ARG_REFUSED("managed_private_key"),
	ARG_REFUSED("ext_mapping"),
	{ 0 },
};

static const struct arg_spec chain_spec[] = {
	ENCODING_ROW("pem, der, pkcs7_pem, pkcs7_der or pkcs12"),
	ARG(struct certificate_args, append_certs, ARG_LIST, "certificates that follow it"),
	{ 0 },
};

static const struct arg_spec pkcs12_spec[] = {
	ARG_NAMED("pkcs12_passphrase", struct certificate_args, packing.passphrase, ARG_TEXT,
	    "encrypt PKCS #12 with this", .roles = ROLE_SECRET),
	ARG_NAMED("pkcs12_encryption_compat", struct certificate_args, packing.is_compatible,
	    ARG_BOOL, "encrypt PKCS #12 as older programs need it"),
	ARG_NAMED("pkcs12_friendlyname", struct certificate_args, packing.friendly_name, ARG_TEXT,
	    "its name in PKCS #12"),
	{ 0 },
};

static const struct arg_spec certificate_spec[] = {
	STORE_NAME_ROW(struct certificate_args),
	ARG(struct certificate_args, days_remaining, ARG_ANY,
	    "renew it when fewer days are left, if not 90"),
	ARGS_OF(authority_spec),
	ARGS_OF(chain_spec),
	ARGS_OF(signing_spec),
	ARGS_OF(pkcs12_spec),
	ARGS_FROM(struct certificate_args, store, store_spec),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec request_spec[] = {
	STORE_NAME_ROW(struct certificate_args),
	ARGS_OF(subject_spec),
	ENCODING_ROW("pem or der"),
	ARGS_FROM(struct certificate_args, store, store_spec),
	OTHERS_ROW,
	{ 0 },
};

struct job {
	const struct certificate_args *args;
	enum document_kind kind;
	struct value *fields;
	struct value *chain;
	struct issued draft;
	struct document current;
	struct str strangers; /* see pem_strangers() */
};

static int
start_job(
    struct task *t, const struct certificate_args *a, enum document_kind kind, struct job *job)
{
	static const struct signature all = { .args = certificate_spec };
	const size_t first = offsetof(struct certificate_args, fields);

	*job = (struct job){ .args = a, .kind = kind, .strangers = NOTHING };
	job->fields = fields_normalize(t->arena, a->others);
	for (const struct arg_spec *row = args_rows(&all); row->name != NULL; row++) {
		size_t index = (row->offset - first) / sizeof(struct value *);

		if (row->type == ARG_ANY && index < FIELD_COUNT && value_given(a->fields[index]))
			dict_set(job->fields, row->name, a->fields[index]);
	}
	job->chain = document_load_chain(t, list_of(t->arena, a->append_certs));
	return job->chain != NULL ? 0 : -1;
}

static int
issue(struct task *t, const struct job *job, bool is_draft, struct issued *out)
{
	return (job->kind == DOCUMENT_REQUEST ? issue_request : issue_certificate)(
	    t, job->fields, is_draft, out);
}

/* The field with the key that PKCS #12 is to hold, or NULL. */
static const char *
packed_key(const struct job *job)
{
	if (strcmp(job->args->packing.encoding, "pkcs12") != 0)
		return NULL;
	return dict_get(job->fields, "private_key") != NULL ? "private_key" : NULL;
}

static int
pack(struct task *t, const struct job *job, const struct document *d, struct str *packed)
{
	const char *name = packed_key(job);
	struct key key;

	if (name != NULL && field_key(t, job->fields, name, &key) < 0)
		return -1;
	return document_pack(
	    t, d, job->chain, name != NULL ? &key : NULL, job->args->packing, packed);
}

static struct value *
fingerprints(struct arena *ar, const struct value *certificates, size_t start)
{
	struct value *all = list_new(ar);

	for (size_t i = start; i < certificates->len; i++)
		list_add_text(all, digest_of(ar, DIGEST_SHA256, certificates->items[i]->str));
	return all;
}

/* Opens PKCS #12, unless it is the only place of a key. Returns 1, 0 if it stays shut, or -1. */
static int
open_package(struct task *t, const struct job *job, struct str *contents, struct value *found)
{
	const char *passphrase = job->args->packing.passphrase;
	const char *key_path = field_text(t->arena, job->fields, "private_key");
	struct str name = NOTHING;
	struct str rest;
	int opened = pkcs12_open(t, *contents, passphrase, true, &rest);

	if (opened < 0)
		return -1;
	if ((key_path == NULL || strcmp(key_path, job->args->name) == 0) &&
	    (!opened || material_has_key(rest)))
		return err_set(t->err, "it may hold the only copy of a key");
	if (opened && material_has_key(rest))
		dict_set_text(found, "contents", WITH_KEY);
	opened = pkcs12_open(t, *contents, passphrase, false, contents);
	if (str_cut(*contents, "friendlyName: ", &name, &rest) && str_next_line(&rest, &name))
		dict_set(found, "pkcs12_friendlyname", value_str(t->arena, name));
	return opened;
}

static int
describe(const struct resource *r, void *context, struct str contents, struct value *found)
{
	struct job *job = context;
	struct task *t = r->task;
	const char *encoding = material_encoding(contents);
	int opened = strcmp(encoding, "pkcs12") == 0 ? open_package(t, job, &contents, found) : 1;

	if (opened <= 0)
		return opened;
	if (material_has_key(contents))
		return err_set(t->err, "it holds a private key, which would be lost");
	if (pem_strangers(
		t->arena, contents, job->args->packing.encoding, &job->strangers, t->err) < 0)
		return -1;
	const struct value *all = documents_in(t->arena, job->kind, contents);

	if (all->len == 0)
		return 0;
	document_parse(t->arena, job->kind, all->items[0]->str, &job->current);
	dict_set_text(found, "encoding", encoding);
	dict_set(found, "additional_certs", fingerprints(t->arena, all, 1));
	return issued_compare(
	    t, &job->draft, &job->current, job->args->days_remaining, USUAL_DAYS_REMAINING, found);
}

static int
produce(const struct resource *r, void *context, struct str *contents)
{
	const struct job *job = context;
	struct issued issued = { .document = job->current };

	if (!store_changes_only(r, "contents encoding additional_certs pkcs12_friendlyname") &&
	    issue(r->task, job, false, &issued) < 0)
		return -1;
	if (pack(r->task, job, &issued.document, contents) < 0)
		return -1;
	*contents = der_concat(r->task->arena, *contents, job->strangers);
	return 0;
}

/* In a dry run, an earlier state may yet make a key or an authority. */
static int
cannot_draft(struct state *st, const char *path)
{
	if (resource_unreadable(st) < 0)
		return -1;
	state_plan_text(st, "pending", path);
	state_may_change(st, "check %s again", path);
	return 0;
}

static int
manage(struct state *st, const struct certificate_args *a, enum document_kind kind)
{
	struct job job;

	for (size_t i = 0; i < a->others->len; i++)
		if (field_name(st->arena, a->others->keys[i]) == NULL)
			state_warn(st, "'%s' is no attribute or extension, and is ignored",
			    value_show_text(st->arena, a->others->keys[i]));
	if (document_check_encoding(st->task, kind, a->packing.encoding,
		a->append_certs != NULL ? a->append_certs->len : 0) < 0)
		return -1;
	/* openssl cannot print any other name, so the state would never settle. */
	for (const char *c = a->packing.friendly_name; c != NULL && *c != '\0'; c++)
		if (*c < ' ' || *c > '~')
			return err_set(st->err, "pkcs12_friendlyname must be printable ASCII");
	if (start_job(st->task, a, kind, &job) < 0 || issue(st->task, &job, true, &job.draft) < 0)
		return cannot_draft(st, a->name);
	struct value *wanted = issued_wanted(st->arena, &job.draft);
	struct store store = { .noun = document_nouns[kind],
		.path = a->name,
		.args = &a->store,
		.is_private = packed_key(&job) != NULL,
		.may_replace_key = true, /* describe() decides */
		.describe = describe,
		.produce = produce,
		.job = &job };

	dict_set_text(wanted, "encoding", a->packing.encoding);
	dict_set(wanted, "additional_certs", fingerprints(st->arena, job.chain, 0));
	if (strcmp(a->packing.encoding, "pkcs12") == 0)
		dict_set_text(wanted, "pkcs12_friendlyname", a->packing.friendly_name);
	if (store.is_private)
		dict_set_text(wanted, "contents", WITH_KEY);
	return store_manage(st, &store, wanted);
}

static int
certificate_managed(struct state *st, const void *args)
{
	return manage(st, args, DOCUMENT_CERTIFICATE);
}

static int
csr_managed(struct state *st, const void *args)
{
	return manage(st, args, DOCUMENT_REQUEST);
}

static const struct arg_spec create_spec[] = {
	ARGS_OF(authority_spec),
	ARGS_OF(chain_spec),
	ARGS_OF(pkcs12_spec),
	ARGS_FROM(struct certificate_args, output, output_spec),
	ARG(struct certificate_args, overwrite, ARG_BOOL, "replace a file that is at the path",
	    .fallback = "True"),
	ARGS_OF(signing_spec),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec create_csr_spec[] = {
	ARGS_OF(subject_spec),
	ENCODING_ROW("pem or der"),
	ARGS_FROM(struct certificate_args, output, output_spec),
	OTHERS_ROW,
	{ 0 },
};

#define DOCUMENT_ROW(word) \
	ARG_NAMED(word, struct certificate_args, document, ARG_ANY, "a path, or the text", \
	    .required = true)

static const struct arg_spec encode_spec[] = {
	DOCUMENT_ROW("certificate"),
	ARGS_OF(chain_spec),
	ARGS_OF(key_spec),
	ARGS_OF(pkcs12_spec),
	RAW_ROW,
	{ 0 },
};

static const struct arg_spec encode_csr_spec[] = { DOCUMENT_ROW("csr"), ENCODING_ROW("pem or der"),
	RAW_ROW, { 0 } };
static const struct arg_spec encode_crl_spec[] = { DOCUMENT_ROW("crl"), ENCODING_ROW("pem or der"),
	RAW_ROW, { 0 } };

static struct value *
output(struct task *t, const struct certificate_args *a, enum document_kind kind)
{
	struct issued issued;
	struct str packed;
	struct job job;

	if (start_job(t, a, kind, &job) < 0 ||
	    (a->document != NULL ?
		    document_load(t, kind, "the argument", a->document, &issued.document) :
		    issue(t, &job, false, &issued)) < 0 ||
	    pack(t, &job, &issued.document, &packed) < 0)
		return NULL;
	return store_output(t, &a->output, packed, false);
}

static struct value *
output_certificate(struct task *t, const void *args)
{
	const struct certificate_args *a = args;
	struct str old;
	int exists =
	    a->output.path != NULL && !a->overwrite ? store_read(t, a->output.path, &old) : 0;

	if (exists == 0)
		return output(t, a, DOCUMENT_CERTIFICATE);
	return exists < 0 ? NULL : value_printf(t->arena, "%s exists already", a->output.path);
}

static struct value *
output_request(struct task *t, const void *args)
{
	return output(t, args, DOCUMENT_REQUEST);
}

static struct value *
output_revocations(struct task *t, const void *args)
{
	return output(t, args, DOCUMENT_REVOCATIONS);
}

const struct state_def certificate_states[] = {
	DEFINE("x509.certificate_managed", "A certificate, which is renewed in time.",
	    certificate_spec, struct certificate_args, certificate_managed),
	DEFINE("x509.csr_managed", "A signing request.", request_spec, struct certificate_args,
	    csr_managed),
	{ .run = NULL },
};

const struct function_def certificate_functions[] = {
	DEFINE("x509.create_certificate", "Makes a certificate.", create_spec,
	    struct certificate_args, output_certificate),
	DEFINE("x509.create_csr", "Makes a signing request.", create_csr_spec,
	    struct certificate_args, output_request),
	DEFINE("x509.encode_certificate", "A certificate in another encoding.", encode_spec,
	    struct certificate_args, output_certificate),
	DEFINE("x509.encode_crl", "A revocation list in another encoding.", encode_crl_spec,
	    struct certificate_args, output_revocations),
	DEFINE("x509.encode_csr", "A signing request in another encoding.", encode_csr_spec,
	    struct certificate_args, output_request),
	{ .run = NULL },
};
