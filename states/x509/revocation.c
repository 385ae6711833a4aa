/* x509.crl_managed and x509.create_crl: lists of revoked certificates. */

#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/extensions.h"
#include "states/x509/family.h"
#include "states/x509/issue.h"
#include "states/x509/store.h"

#define USUAL_DAYS_REMAINING 30

struct list_args {
	const char *name;
	struct value *signing_private_key;
	struct value *revoked;
	struct value *days_remaining;
	struct value *signing_cert;
	const char *passphrase;
	bool include_expired;
	int64_t days_valid;
	const char *digest;
	const char *encoding;
	struct value *extensions;
	struct store_args store;
	struct output_args output;
	struct value *others;
};

static const struct arg_spec list_spec[] = {
	ARG(struct list_args, signing_private_key, ARG_ANY, "the authority's key",
	    .required = true),
	ARG(struct list_args, revoked, ARG_LIST, "dicts, each with certificate or serial_number"),
	ARG(struct list_args, signing_cert, ARG_ANY, "the authority's certificate",
	    .required = true),
	ARG_NAMED("signing_private_key_passphrase", struct list_args, passphrase, ARG_TEXT,
	    "what opens the key", .roles = ROLE_SECRET),
	ARG(struct list_args, include_expired, ARG_BOOL, "list expired certificates too"),
	ARG(struct list_args, days_valid, ARG_INT, "how long a new one lasts", .fallback = "100"),
	ARG(struct list_args, digest, ARG_TEXT, "the signature's digest, if not sha256"),
	ARG(struct list_args, encoding, ARG_TEXT, "pem or der", .fallback = "pem"),
	ARG(struct list_args, extensions, ARG_DICT, "its extensions; cRLNumber may be auto"),
	{ 0 },
};

static const struct arg_spec managed_spec[] = {
	STORE_NAME_ROW(struct list_args),
	ARGS_OF(list_spec),
	ARG(struct list_args, days_remaining, ARG_ANY,
	    "renew it when fewer days are left, if not 30"),
	ARGS_FROM(struct list_args, store, store_spec),
	ARG(struct list_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	ARGS_OF(list_spec),
	ARGS_FROM(struct list_args, output, output_spec),
	{ 0 },
};

struct job {
	const struct list_args *args;
	struct key key;
	struct document authority;
	struct document current; /* its `der` is empty if there is none */
	struct value *listed; /* its entries */
	struct issued draft;
};

static struct str
wrap_extensions(struct encoder *e, const struct value *fields)
{
	struct str all = extensions_encode(e, fields);

	for (size_t i = 0; i < fields->len; i++)
		if (field_name(e->arena, fields->keys[i]) == NULL)
			encoder_reject(e, fields->keys[i]->str, "an extension");
	return all.len > 0 ? der_wrap(e->arena, DER_SEQUENCE, all) : NOTHING;
}

static int
add_entry(struct encoder *e, const struct job *job, struct value *given, struct buf *out)
{
	struct task *t = e->task;
	struct arena *ar = e->arena;
	/* The older module has {label: [{certificate: ...}, ...]}. */
	const struct value *entry = fields_normalize(
	    ar, given->len == 1 && value_is_sequence(given->items[0]) ? given->items[0] : given);
	struct value *extensions = fields_normalize(ar, dict_get(entry, "extensions"));
	const struct value *date = dict_get(entry, "revocation_date");
	struct document d = { .not_after = INT64_MAX };
	int64_t revoked = time(NULL);

	if (dict_get(entry, "serial_number") != NULL ?
		serial_parse(t, dict_get(entry, "serial_number"), &d.serial) < 0 :
		document_load(t, DOCUMENT_CERTIFICATE, "certificate or serial_number",
		    dict_get(entry, "certificate"), &d) < 0)
		return -1;
	/* A certificate keeps the date on which it was first listed. */
	if (!value_given(date))
		date = dict_get(dict_get(job->listed,
				    str_replace(ar, str_of(serial_show(ar, d.serial)), ":", "")),
		    "revocation_date");
	if ((date != NULL && time_parse(ar, date, &revoked, t->err) < 0) ||
	    (value_given(dict_get(entry, "not_after")) &&
		time_parse(ar, dict_get(entry, "not_after"), &d.not_after, t->err) < 0))
		return -1;
	if (dict_get(entry, "reason") != NULL)
		dict_set(extensions, "CRLReason", dict_get(entry, "reason"));
	if (job->args->include_expired || d.not_after >= time(NULL))
		buf_add(out,
		    der_pair(ar, DER_SEQUENCE, der_wrap(ar, DER_INTEGER, d.serial),
			der_concat(
			    ar, der_time(ar, revoked, false), wrap_extensions(e, extensions))));
	return 0;
}

static bool
is_counted(struct arena *ar, const struct list_args *a)
{
	return value_is_text(dict_get(fields_normalize(ar, a->extensions), "cRLNumber"), "auto");
}

static int
draft_list(struct task *t, struct job *job)
{
	const struct list_args *a = job->args;
	struct arena *ar = t->arena;
	struct value *signing = dict_new(ar);
	struct value *extensions = fields_normalize(ar, a->extensions);
	struct str number = extensions_find(ar, job->current.extensions, "cRLNumber");
	struct buf entries = buf_new(ar);
	struct buf body = buf_new(ar);
	int64_t now = time(NULL);
	struct str algorithm;

	if (a->days_valid < 0 || a->days_valid > DAYS_MAX || !value_given(a->signing_cert))
		return err_set(t->err, "it needs signing_cert, and a number of days as days_valid");
	dict_set(signing, "signing_private_key", a->signing_private_key);
	dict_set_text(signing, "signing_private_key_passphrase", a->passphrase);
	dict_set(signing, "signing_cert", a->signing_cert);
	if (field_signer(t, signing, &job->key, &job->authority) < 0 ||
	    signature_choose(t, job->key.public_key, a->digest, &algorithm) < 0)
		return -1;
	struct encoder e = { t, ar, false, job->key.public_key, job->key.public_key,
		&job->authority };

	job->listed = document_revocations(ar, &job->current);
	for (size_t i = 0; i < a->revoked->len; i++)
		if (add_entry(&e, job, a->revoked->items[i], &entries) < 0)
			return err_wrap(t->err, "entry %zu of revoked", i + 1);
	if (is_counted(ar, a))
		dict_set_int(extensions, "cRLNumber",
		    (der_read_number(der_first(number).body) & INT64_MAX >> 1) + 1);
	buf_add(&body, der_number(ar, DER_INTEGER, 1));
	buf_add(&body, algorithm);
	buf_add(&body, job->authority.subject);
	buf_add(&body, der_time(ar, now, false));
	buf_add(&body, der_time(ar, now + a->days_valid * DAY_SECONDS, false));
	if (entries.len > 0)
		buf_add(&body, der_wrap(ar, DER_SEQUENCE, buf_str(&entries)));
	if (extensions->len > 0)
		buf_add(&body, der_wrap(ar, DER_NESTED, wrap_extensions(&e, extensions)));
	job->draft = (struct issued){ .signer = job->key.public_key, .pinned = list_new(ar) };
	return e.failed ? -1 :
			  document_draft(t, DOCUMENT_REVOCATIONS, buf_str(&body), algorithm,
			      &job->draft.document);
}

static bool
parse_list(struct arena *ar, struct str contents, struct document *d)
{
	const struct value *all = documents_in(ar, DOCUMENT_REVOCATIONS, contents);

	*d = (struct document){ .extensions = NOTHING, .revoked = NOTHING };
	return all->len > 0 && document_parse(ar, DOCUMENT_REVOCATIONS, all->items[0]->str, d);
}

/* A number that counts by itself only has to be there. */
static void
ignore_count(struct arena *ar, const struct list_args *a, struct value *properties)
{
	struct value *extensions = dict_get(properties, "extensions");

	if (is_counted(ar, a) && dict_get(extensions, "cRLNumber") != NULL)
		dict_set_text(extensions, "cRLNumber", "auto");
}

static int
describe_list(const struct resource *r, void *context, struct str contents, struct value *found)
{
	struct job *job = context;
	const struct value *days = job->args->days_remaining;
	struct task *t = r->task;

	if (!parse_list(t->arena, contents, &job->current))
		return 0;
	if (issued_compare(t, &job->draft, &job->current, days, USUAL_DAYS_REMAINING, found) < 0)
		return -1;
	if (value_given(days) && !value_truthy(days))
		dict_set_bool(found, "expiring", false);
	dict_set_text(found, "encoding", material_encoding(contents));
	ignore_count(t->arena, job->args, found);
	return 0;
}

static int
sign_list(struct task *t, const struct job *job, struct str *contents)
{
	struct document d = job->draft.document;

	if (document_sign(t, &job->key, &d) < 0)
		return -1;
	return document_pack(
	    t, &d, NULL, NULL, (struct packing){ .encoding = job->args->encoding }, contents);
}

static int
produce_list(const struct resource *r, void *job, struct str *contents)
{
	return sign_list(r->task, job, contents);
}

static int
crl_managed(struct state *st, const void *args)
{
	const struct list_args *a = args;
	struct job job = { .args = a };
	struct str contents;

	if (document_check_encoding(st->task, DOCUMENT_REVOCATIONS, a->encoding, 0) < 0 ||
	    store_read(st->task, a->name, &contents) < 0)
		return -1;
	parse_list(st->arena, contents, &job.current);
	if (draft_list(st->task, &job) < 0)
		return resource_unreadable(st);
	struct value *wanted = issued_wanted(st->arena, &job.draft);

	dict_set_text(wanted, "encoding", a->encoding);
	ignore_count(st->arena, a, wanted);
	return store_manage(st,
	    &(struct store){ .noun = document_nouns[DOCUMENT_REVOCATIONS],
		.path = a->name,
		.args = &a->store,
		.describe = describe_list,
		.produce = produce_list,
		.job = &job },
	    wanted);
}

static struct value *
create_crl(struct task *t, const void *args)
{
	struct job job = { .args = args };
	struct str contents;

	parse_list(t->arena, NOTHING, &job.current);
	if (draft_list(t, &job) < 0 || sign_list(t, &job, &contents) < 0)
		return NULL;
	return store_output(t, &job.args->output, contents, false);
}

const struct state_def revocation_states[] = {
	DEFINE("x509.crl_managed", "A revocation list, which is renewed in time.", managed_spec,
	    struct list_args, crl_managed),
	{ .run = NULL },
};

const struct function_def revocation_functions[] = {
	DEFINE("x509.create_crl", "Makes a revocation list.", create_spec, struct list_args,
	    create_crl),
	{ .run = NULL },
};
