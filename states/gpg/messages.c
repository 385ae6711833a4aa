/* The execution functions of gpg that sign, verify, encrypt and decrypt. */

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/container.h"
#include "data/show.h"
#include "states/gpg/call.h"
#include "states/gpg/family.h"
#include "states/lib/gpg.h"
#include "thin/scratch_dir.h"

static const struct arg_spec sign_spec[] = { USER, KEYID_ROW, TEXT_ROW, FILENAME_ROW, OUTPUT_ROW,
	PASSPHRASE_ROW, HOME, KEYRING, { 0 } };
static const struct arg_spec verify_spec[] = { TEXT_ROW, USER, FILENAME_ROW, HOME,
	NAMED_ROW("signature", word, ARG_PATH, "a file with a detached signature"),
	ARG_REFUSED("trustmodel"), ROW(signed_by_any, ARG_LIST, "one of these must have signed"),
	ROW(signed_by_all, ARG_LIST, "all of these must have signed"), KEYRING, { 0 } };
static const struct arg_spec encrypt_spec[] = { USER,
	NAMED_ROW("recipients", keys, ARG_ANY, "who can read it", .required = true), TEXT_ROW,
	FILENAME_ROW, OUTPUT_ROW, ROW(sign, ARG_ANY, "True, or the key to sign it with"),
	PASSPHRASE_ROW, ROW(always_trust, ARG_BOOL, "use keys that are not trusted"), HOME,
	BARE_ROW, KEYRING, { 0 } };
static const struct arg_spec decrypt_spec[] = { USER, TEXT_ROW, FILENAME_ROW, OUTPUT_ROW,
	PASSPHRASE_ROW, HOME, BARE_ROW, KEYRING, { 0 } };

static struct value *
transform(struct task *t, const struct call_args *a, const char *const *words, bool is_secret)
{
	struct str input;

	return call_input(t, a, &input) < 0 ?
	    NULL :
	    call_output(t, a, call_run(t, a, words, input), is_secret);
}

static struct value *
gpg_sign(struct task *t, const void *args)
{
	struct call_args a = *(const struct call_args *)args;
	const char *key = value_given(a.keyid) ? value_show_text(t->arena, a.keyid) : NULL;
	const char *const *words = WORDS("--local-user", key, "--clearsign");

	a.bare = true;
	return transform(t, &a, key != NULL ? words : words + 2, false);
}

static struct value *
gpg_encrypt(struct task *t, const void *args)
{
	const struct call_args *a = args;
	const struct value *recipients = list_split(t->arena, a->keys, ",");
	struct words words = words_new(t->arena);

	for (size_t i = 0; i < recipients->len; i++)
		words_extend(
		    &words, WORDS("--recipient", value_show_text(t->arena, recipients->items[i])));
	if (a->always_trust)
		words_extend(&words, WORDS("--trust-model", "always"));
	if (value_truthy(a->sign))
		words_add(&words, "--sign");
	if (value_truthy(a->sign) && a->sign->kind != VALUE_BOOL)
		words_extend(&words, WORDS("--local-user", value_show_text(t->arena, a->sign)));
	/* Otherwise gpg would look for an unknown recipient on the network. */
	words_extend(&words, WORDS("--no-auto-key-locate", "--encrypt"));
	return transform(t, a, words.items, false);
}

static struct value *
gpg_decrypt(struct task *t, const void *args)
{
	return transform(t, args, WORDS("--decrypt"), true);
}

static struct value *
verify_message(struct task *t, const void *args)
{
	const struct call_args *a = args;
	const char *dir = scratch_dir_new(t);
	struct keyring k;
	struct str input;

	if (dir == NULL || call_input(t, a, &input) < 0 || keyring_open(t, &a->where, &k) < 0)
		return NULL;
	const char *file = path_join(t->arena, dir, "input");
	struct gpg_args signers = { a->signed_by_any, a->signed_by_all, k.path, k.home, "gpg" };

	if (fs_replace(file, input, 0600, t->err) < 0)
		return NULL;
	bool is_good = gpg_verify(t, &signers, dir, file, a->word) != NULL;
	struct value *result =
	    call_result(t, is_good, is_good ? "The signature is good" : t->err->text);

	return fs_remove(dir, t->err) < 0 ? NULL : result;
}

const struct function_def gpg_message_functions[] = {
	DEFINE("gpg.decrypt", "Decrypts a message.", decrypt_spec, struct call_args, gpg_decrypt),
	DEFINE("gpg.encrypt", "Encrypts a message.", encrypt_spec, struct call_args, gpg_encrypt),
	DEFINE("gpg.sign", "Signs a message.", sign_spec, struct call_args, gpg_sign),
	DEFINE("gpg.verify", "Checks a signature.", verify_spec, struct call_args, verify_message),
	{ .run = NULL },
};
