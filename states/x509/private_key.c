/* x509.private_key_managed, and the functions that make and encode private keys. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "states/x509/der.h"
#include "states/x509/document.h"
#include "states/x509/family.h"
#include "states/x509/key.h"
#include "states/x509/store.h"

struct key_args {
	const char *name;
	const char *algo;
	int64_t keysize;
	struct packing packing;
	bool new;
	bool overwrite;
	struct value *private_key;
	const char *private_key_passphrase;
	struct store_args store;
	struct output_args output;
	struct value *others;
};

#define ENCODING_ROW \
	ARG_NAMED("encoding", struct key_args, packing.encoding, ARG_TEXT, "pem, der or pkcs12", \
	    .fallback = "pem")
#define PASSPHRASE_ROW \
	ARG_NAMED("passphrase", struct key_args, packing.passphrase, ARG_TEXT, \
	    "encrypt it with this", .roles = ROLE_SECRET)
#define COMPATIBLE_ROW \
	ARG_NAMED("pkcs12_encryption_compat", struct key_args, packing.is_compatible, ARG_BOOL, \
	    "encrypt PKCS #12 as older programs need it")

static const struct arg_spec kind_spec[] = {
	ARG(struct key_args, algo, ARG_TEXT, "rsa, ec, ed25519 or ed448; a new key is rsa"),
	ARG(struct key_args, keysize, ARG_INT, "its bits; a new key has 2048, or 256 for ec",
	    .alias = "bits"),
	PASSPHRASE_ROW,
	ENCODING_ROW,
	COMPATIBLE_ROW,
	{ 0 },
};

static const struct arg_spec older_spec[] = {
	ARG_NAMED("cipher", struct key_args, packing.cipher, ARG_TEXT,
	    "what encrypts it, if not aes_256_cbc"),
	ARG_WITHOUT_EFFECT("verbose", "no progress is shown"),
	{ 0 },
};

static const struct arg_spec managed_spec[] = {
	STORE_NAME_ROW(struct key_args),
	ARGS_OF(kind_spec),
	ARG(struct key_args, new, ARG_BOOL, "make a new key each time; for use with prereq"),
	ARG(struct key_args, overwrite, ARG_BOOL, "replace a file that cannot be opened as a key"),
	ARGS_OF(older_spec),
	ARGS_FROM(struct key_args, store, store_spec),
	ARG(struct key_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

struct key_job {
	const struct key_args *args;
	struct key key; /* empty unless the file has one */
	struct str certificates; /* those that share its file, and any other blocks, as PEM */
};

static const char *
algo_of(const struct key_args *a)
{
	return a->algo != NULL ? a->algo : "rsa";
}

static int
check_args(struct task *t, const struct key_args *a)
{
	if (!str_among(a->packing.encoding, "pem der pkcs12"))
		return err_set(
		    t->err, "encoding is '%s', not pem, der or pkcs12", a->packing.encoding);
	return key_check_kind(t, algo_of(a), a->keysize);
}

static int
note_certificates(struct task *t, struct key_job *job, struct str contents)
{
	if (strcmp(job->key.encoding, "pkcs12") == 0 &&
	    pkcs12_open(t, contents, job->key.is_encrypted ? job->args->packing.passphrase : NULL,
		false, &contents) <= 0)
		return -1;
	const struct value *all = documents_in(t->arena, DOCUMENT_CERTIFICATE, contents);

	if (pem_strangers(
		t->arena, contents, job->args->packing.encoding, &job->certificates, t->err) < 0)
		return -1;
	for (size_t i = 0; i < all->len; i++)
		job->certificates = der_concat(t->arena, job->certificates,
		    pem_encode(t->arena, "CERTIFICATE", all->items[i]->str));
	if (all->len > 0 && strcmp(job->args->packing.encoding, "der") == 0)
		return err_set(t->err, "it has certificates too, which der cannot hold");
	return 0;
}

static int
describe_key(const struct resource *r, void *context, struct str contents, struct value *found)
{
	struct key_job *job = context;
	struct task *t = r->task;
	int opened = key_parse(t, contents, job->args->packing.passphrase, &job->key);

	if (opened == 0 && job->args->overwrite)
		return 0;
	if (opened == 0)
		err_append(t->err, "; set overwrite to replace it by a new key");
	if (opened <= 0)
		return -1;
	dict_set_text(found, "contents", "a private key");
	dict_set_text(found, "algo", key_algo(t->arena, job->key.public_key));
	dict_set(found, "keysize", key_size(t->arena, job->key.public_key));
	dict_set_text(found, "encoding", job->key.encoding);
	dict_set_bool(found, "encrypted", job->key.is_encrypted);
	return note_certificates(t, job, contents);
}

static int
produce_key(const struct resource *r, void *context, struct str *contents)
{
	struct key_job *job = context;
	const struct key_args *a = job->args;
	/* A renewed key is of the old one's kind, unless the state names another. */
	bool is_alike = a->algo == NULL && a->keysize == 0 && dict_text(r->found, "algo") != NULL;
	const char *algo = is_alike ? dict_text(r->found, "algo") : algo_of(a);
	int64_t size = a->keysize == 0 && dict_get(r->changing, "algo") == NULL ?
	    dict_int(r->found, "keysize", 0) :
	    a->keysize;

	if (!store_changes_only(r, "encoding encrypted") &&
	    key_generate(r->task, algo, size, &job->key) < 0)
		return -1;
	if (strcmp(a->packing.encoding, "pkcs12") == 0)
		return pkcs12_pack(r->task, &job->key, job->certificates, a->packing, contents);
	if (key_pack(r->task, &job->key, a->packing, contents) < 0)
		return -1;
	*contents = der_concat(r->task->arena, *contents, job->certificates);
	return 0;
}

static int
private_key_managed(struct state *st, const void *args)
{
	const struct key_args *a = args;
	const char *passphrase = a->packing.passphrase;
	struct value *wanted = dict_new(st->arena);
	struct store store = { .noun = "private key",
		.path = a->name,
		.args = &a->store,
		.is_private = true,
		.may_replace_key = true,
		.forced = a->new ? "contents" : NULL,
		.describe = describe_key,
		.produce = produce_key,
		.job = &(struct key_job){ .args = a, .certificates = NOTHING } };

	if (check_args(st->task, a) < 0)
		return -1;
	dict_set_text(wanted, "contents", a->new ? "a new private key" : "a private key");
	/* A default is no reason to throw a key away. */
	dict_set_text(wanted, "algo", a->keysize != 0 ? algo_of(a) : a->algo);
	if (a->keysize != 0)
		dict_set_int(wanted, "keysize", a->keysize);
	dict_set_text(wanted, "encoding", a->packing.encoding);
	dict_set_bool(wanted, "encrypted", passphrase != NULL && *passphrase != '\0');
	return store_manage(st, &store, wanted);
}

static const struct arg_spec create_spec[] = {
	ARGS_OF(kind_spec),
	ARGS_FROM(struct key_args, output, output_spec),
	ARG(struct key_args, overwrite, ARG_BOOL, "replace a key that is at the path"),
	ARGS_OF(older_spec),
	{ 0 },
};

static const struct arg_spec encode_spec[] = {
	ARG(struct key_args, private_key, ARG_ANY, "the key", .required = true),
	ENCODING_ROW,
	PASSPHRASE_ROW,
	ARG(struct key_args, private_key_passphrase, ARG_TEXT, "what opens it now",
	    .roles = ROLE_SECRET),
	COMPATIBLE_ROW,
	ARG_NAMED("raw", struct key_args, output.raw, ARG_BOOL, "return bytes"),
	{ 0 },
};

static struct value *
output_key(struct task *t, const void *args)
{
	struct key_args a = *(const struct key_args *)args;
	struct str packed;
	struct key key;

	/* The older module's first argument is the path. */
	if (a.algo != NULL && *a.algo == '/' && a.output.path == NULL) {
		a.output.path = a.algo;
		a.algo = NULL;
	}
	if (check_args(t, &a) < 0 ||
	    (a.private_key != NULL ?
		    key_load(t, "private_key", a.private_key, a.private_key_passphrase, &key) :
		    key_generate(t, algo_of(&a), a.keysize, &key)) < 0 ||
	    key_pack(t, &key, a.packing, &packed) < 0)
		return NULL;
	return store_output(t, &a.output, packed, a.overwrite);
}

const struct state_def private_key_states[] = {
	DEFINE("x509.private_key_managed", "A private key.", managed_spec, struct key_args,
	    private_key_managed),
	{ .run = NULL },
};

const struct function_def private_key_functions[] = {
	DEFINE("x509.create_private_key", "Makes a private key.", create_spec, struct key_args,
	    output_key),
	DEFINE("x509.encode_private_key", "A private key in another encoding.", encode_spec,
	    struct key_args, output_key),
	{ .run = NULL },
};
