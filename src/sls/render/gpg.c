#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/memo.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/host/place.h"
#include "sls/render/gpg.h"

#define BEGIN "-----BEGIN PGP MESSAGE-----"
#define END "-----END PGP MESSAGE-----"
#define GPG_SECONDS 120

struct message_to_open {
	const char *key_dir;
	struct str ciphertext;
};

static int
run_gpg(struct arena *ar, const void *context, struct str *plaintext, struct err *e)
{
	const struct message_to_open *m = context;
	struct proc_spec spec = { .argv = WORDS("gpg", "--homedir", m->key_dir, "--batch",
				      "--no-tty", "--quiet", "--decrypt"),
		.input = m->ciphertext,
		.timeout = GPG_SECONDS,
		.die_with_parent = true };
	struct proc_result result;

	if (proc_run(ar, &spec, &result, e) < 0)
		return -1;
	if (result.status != 0 || result.truncated)
		return err_set(e, "cannot decrypt with the keys in %s: %.*s", m->key_dir,
		    STR_ARG(str_trim(result.err)));
	*plaintext = result.out;
	return 0;
}

static int
add_plaintext(struct buf *out, const struct sls_host *h, struct str armoured, struct err *e)
{
	struct arena *ar = out->arena;
	const char *key_dir = sls_option(
	    h, "gpg_keydir", path_join(ar, sls_option(h, "config_dir", "/etc/salt"), "gpgkeys"));
	/* On a command line, a message is written with \n for its line ends. */
	struct message_to_open m = { key_dir, str_of(str_replace(ar, armoured, "\\n", "\n")) };
	struct memo_question question = {
		str_of(str_printf(ar, "gpg %s %s", key_dir, m.ciphertext.ptr)), run_gpg, &m
	};
	struct str plaintext = armoured;

	if (memo_ask(ar, question, &plaintext, e) < 0) {
		if (!value_equal(dict_get(h->opts, "gpg_decrypt_must_succeed"), value_bool(false)))
			return -1;
		log_warning("%s", e->text);
	} else {
		secret_note(plaintext);
	}
	buf_add(out, plaintext);
	return 0;
}

static struct value *
decrypt_text(struct arena *ar, const struct sls_host *h, struct value *v, struct err *e)
{
	struct buf out = buf_new(ar);
	struct str rest = v->str;

	for (size_t start; (start = str_find(rest, STR(BEGIN))) != STR_NOT_FOUND;) {
		size_t len = str_find(str_from(rest, start), STR(END));

		if (len == STR_NOT_FOUND)
			break;
		size_t end = start + len + strlen(END);
		buf_add(&out, str_slice(rest, 0, start));
		if (add_plaintext(&out, h, str_slice(rest, start, end), e) < 0)
			return NULL;
		rest = str_from(rest, end);
	}
	if (rest.len == v->str.len)
		return v;
	buf_add(&out, rest);
	while (str_ends(buf_str(&out), "\n"))
		buf_truncate(&out, out.len - 1);
	return utf8_valid(buf_str(&out)) ? value_from_buf(&out) : value_bytes(ar, buf_str(&out));
}

struct value *
gpg_decrypt_within(struct arena *ar, const struct sls_host *h, struct value *data, struct err *e)
{
	if (data->kind == VALUE_STR)
		return decrypt_text(ar, h, data, e);
	for (size_t i = 0; i < data->len && data->kind != VALUE_SET; i++) {
		const struct value *old = data->items[i];
		struct value *item = gpg_decrypt_within(ar, h, data->items[i], e);

		if (item == NULL && data->kind == VALUE_DICT && !value_is_container(old))
			err_prepend(e, "%s: %s", place_of_key(ar, data->keys[i], "gpg"),
			    value_repr(ar, data->keys[i]));
		if (item == NULL)
			return NULL;
		container_replace(data, i, item);
	}
	return data;
}
