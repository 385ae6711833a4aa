#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/gpg.h"
#include "states/lib/openpgp.h"
#include "states/lib/paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

#define EMPTY_KEYBOX_SIZE 32
#define FINGERPRINT_DIGITS_MIN 40
/* The place of the primary key's fingerprint among the arguments of VALIDSIG. */
#define PRIMARY_KEY_FIELD 9

const struct arg_spec gpg_spec[] = {
	ARG(struct gpg_args, signed_by_any, ARG_LIST,
	    "fingerprints of keys, of which one must have signed"),
	ARG(struct gpg_args, signed_by_all, ARG_LIST,
	    "fingerprints of keys that must all have signed"),
	ARG(struct gpg_args, keyring, ARG_TEXT, "a file on the host with the public keys"),
	ARG(struct gpg_args, gnupghome, ARG_PATH,
	    "the GnuPG directory that has them, if not ~/.gnupg"),
	ARG(struct gpg_args, sig_backend, ARG_TEXT, "only gpg", .fallback = "gpg"),
	{ 0 },
};

/* The status lines of signatures that do not count. GnuPG describes them in its doc/DETAILS. */
static const struct {
	const char *keyword;
	const char *reason;
} rejections[] = {
	{ "BADSIG", "the contents are not those that were signed by" },
	{ "ERRSIG", "cannot check the signature of" },
	{ "EXPKEYSIG", "it is signed by the expired" },
	{ "EXPSIG", "it has an expired signature of" },
	{ "NO_PUBKEY", "the keyring lacks" },
	{ "REVKEYSIG", "it is signed by the revoked" },
};

struct verdict {
	struct value *signers; /* the fingerprints of good signatures' keys, in lower case */
	struct buf rejected; /* why other signatures do not count */
	bool is_damaged; /* no signature counts, whatever the others say */
};

/* GnuPG 2.4 may keep its keys in a database, which only gpg can read. */
static int
export_keys(struct task *t, const char *home, struct str *keys)
{
	const char *const *argv = WORDS("gpg", "--batch", "--homedir", home, "--export");
	struct proc_result result;

	if (tool_run(t, (struct tool){ .argv = argv, .inspects = true }, &result) < 0)
		return -1;
	*keys = result.out;
	return result.status == 0 ? 0 : tool_failed(t, argv, &result);
}

static int
read_keys(struct task *t, const struct gpg_args *a, struct str *keys)
{
	struct arena *ar = t->arena;
	const char *home =
	    a->gnupghome != NULL ? a->gnupghome : accounts_expand_home(t, "~/.gnupg");
	const char *path = path_join(ar, home, "pubring.kbx");
	struct stat info;

	if (a->keyring != NULL && *a->keyring != '\0') {
		if (strstr(a->keyring, "://") != NULL)
			return err_set(t->err,
			    "keyring must be a file on the host, not a URL; file.managed can put "
			    "it there");
		path = accounts_expand_home(t, a->keyring);
		path = *path == '/' ? path : path_join(ar, home, path);
	} else if (fs_is_file(path_join(ar, home, "public-keys.d/pubring.db"))) {
		return export_keys(t, home, keys);
	} else if (stat(path, &info) < 0 || info.st_size <= EMPTY_KEYBOX_SIZE) {
		path = path_join(ar, home, "pubring.gpg");
		if (fs_is_missing(path))
			return err_set(t->err,
			    "%s has no public keys; import one, or give keyring or gnupghome",
			    home);
	}
	if (paths_resolve(t, path) == NULL || fs_read(ar, path, keys, t->err) < 0)
		return -1;
	/* Binary keyrings have NUL bytes. GnuPG itself takes no armoured one. */
	return str_has_nul(*keys) ? 0 : openpgp_dearmor(ar, *keys, keys, t->err);
}

/* It gets a home of its own, so that no configuration file can weaken the check. */
static const char *const *
command(struct task *t, const char *dir, const char *keyring, const char *const *operands)
{
	struct words argv = words_new(t->arena);

	if (tool_exists(t, "gpgv"))
		words_add(&argv, "gpgv");
	else
		words_extend(&argv,
		    WORDS("gpg", "--batch", "--no-options", "--no-default-keyring",
			"--no-autostart", "--trust-model", "always", "--verify"));
	words_extend(&argv, WORDS("--homedir", dir, "--keyring", keyring, "--status-fd", "1"));
	words_extend(&argv, operands);
	return argv.items;
}

static void
add_signer(struct arena *ar, struct verdict *verdict, struct str fields)
{
	struct str word;

	for (int i = 0; str_next_word(&fields, &word); i++)
		if (i == 0 || i == PRIMARY_KEY_FIELD)
			list_add_text(verdict->signers, str_ascii_lower(ar, word));
}

/* VALIDSIG follows the signature of an expired or revoked key too, so it counts after GOODSIG. */
static struct verdict
read_status(struct arena *ar, struct str status)
{
	struct verdict verdict = { .signers = list_new(ar), .rejected = buf_new(ar) };
	bool is_good = false;
	struct str line;
	struct str word;

	while (str_next_line(&status, &line)) {
		if (!str_skip(&line, "[GNUPG:] ") || !str_next_word(&line, &word))
			continue;
		const char *keyword = str_dup(ar, word);

		if (is_good && strcmp(keyword, "VALIDSIG") == 0)
			add_signer(ar, &verdict, line);
		if (str_among(keyword, "GOODSIG NEWSIG VALIDSIG"))
			is_good = strcmp(keyword, "GOODSIG") == 0;
		verdict.is_damaged |= str_among(keyword, "BADARMOR BADSIG ERROR NODATA UNEXPECTED");
		for (size_t i = 0; i < COUNT_OF(rejections); i++) {
			if (strcmp(keyword, rejections[i].keyword) != 0 ||
			    !str_next_word(&line, &word))
				continue;
			buf_separate(&verdict.rejected, "; ");
			buf_printf(
			    &verdict.rejected, "%s key %.*s", rejections[i].reason, STR_ARG(word));
		}
	}
	return verdict;
}

/* The `wanted` keys that have not signed. A short ID is refused, since it can be forged. */
static struct value *
missing_signers(struct task *t, const struct value *wanted, const struct verdict *verdict)
{
	struct value *missing = list_new(t->arena);

	for (size_t i = 0; i < wanted->len; i++) {
		struct str given = value_show(t->arena, wanted->items[i]);
		struct str digits = str_of(
		    str_ascii_lower(t->arena, str_of(str_replace(t->arena, given, " ", ""))));

		str_skip(&digits, "0x");
		if (digits.len < FINGERPRINT_DIGITS_MIN || !str_only(digits, "0123456789abcdef"))
			return err_null(
			    t->err, "'%.*s' is not the whole fingerprint of a key", STR_ARG(given));
		if (!list_has_text(verdict->signers, digits.ptr))
			list_add(missing, wanted->items[i]);
	}
	return missing;
}

static int
check_signers(struct task *t, const struct gpg_args *a, struct verdict *verdict)
{
	const struct value *of_any = missing_signers(t, a->signed_by_any, verdict);
	const struct value *of_all = missing_signers(t, a->signed_by_all, verdict);

	if (of_any == NULL || of_all == NULL)
		return -1;
	if (of_all->len > 0)
		err_format(t->err, "signed_by_all lacks a good signature by %s",
		    value_join(t->arena, of_all, ", ").ptr);
	else if (of_any->len > 0 && of_any->len == a->signed_by_any->len)
		err_format(t->err, "no key of signed_by_any has made a good signature");
	else
		return 0;
	if (verdict->rejected.len > 0)
		err_append(t->err, "; %s", buf_text(&verdict->rejected));
	return -1;
}

const char *
gpg_verify(struct task *t, const struct gpg_args *a, const char *dir, const char *file,
    const char *detached)
{
	const char *keyring = path_join(t->arena, dir, "keys");
	const char *message = path_join(t->arena, dir, "message");
	struct proc_result result;
	struct str keys;

	if (strcmp(a->sig_backend, "gpg") != 0)
		return err_null(
		    t->err, "sig_backend is '%s', but thinctl has only gpg", a->sig_backend);
	if (!tool_exists(t, "gpgv") && !tool_exists(t, "gpg"))
		return err_null(t->err, "the host has neither gpgv nor gpg");
	if (read_keys(t, a, &keys) < 0 || fs_replace(keyring, keys, 0600, t->err) < 0)
		return NULL;
	const char *const *argv = command(t, dir, keyring,
	    detached != NULL ? WORDS(detached, file) : WORDS("--output", message, file));

	if (tool_run(t, (struct tool){ .argv = argv, .inspects = true }, &result) < 0)
		return NULL;
	struct verdict verdict = read_status(t->arena, result.out);
	/* A signature by an unknown key sets the exit status, though another one may be enough. */
	bool failed = result.status < 0 || (result.status > 0 && verdict.rejected.len == 0);

	if (!failed && !verdict.is_damaged && verdict.signers->len > 0)
		return check_signers(t, a, &verdict) < 0 ? NULL : detached != NULL ? file : message;
	if (verdict.rejected.len > 0)
		return err_null(t->err, "%s", buf_text(&verdict.rejected));
	if (str_find(result.out, STR("[GNUPG:] NODATA")) != STR_NOT_FOUND)
		return err_null(t->err, "there is no good signature: GnuPG finds none in %s",
		    detached != NULL ? "the signature's file" : "the contents themselves");
	return err_null(t->err, "there is no good signature: %.*s", STR_ARG(str_trim(result.err)));
}
