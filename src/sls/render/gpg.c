#include <string.h>

#include "base/arena.h"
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
#include "sls/host/location.h"
#include "sls/render/gpg.h"
#include "sls/render/gpg_agent.h"

#define BEGIN "-----BEGIN PGP MESSAGE-----"
#define END "-----END PGP MESSAGE-----"
#define GPG_SECONDS 120

struct decryption {
	struct arena *arena;
	struct err *err;
	const struct sls_host *host;
	struct gpg_agent agent;
};

struct message_to_open {
	struct gpg_agent *agent;
	struct str ciphertext;
};

/* Apart from the other secrets, since a bundle treats them more strictly. */
static struct secret_set *plaintexts;
static size_t decryption_count;

static int
run_gpg(struct arena *ar, const void *context, struct str *plaintext, struct err *e)
{
	const struct message_to_open *m = context;
	struct proc_spec spec = { .argv = WORDS("gpg", "--homedir", m->agent->key_dir, "--batch",
				      "--no-tty", "--quiet", "--decrypt"),
		.input = m->ciphertext,
		.timeout = GPG_SECONDS,
		.die_with_parent = true };
	struct proc_result result;
	int rc = gpg_agent_run(ar, m->agent, &spec, &result, e);

	if (rc == 0 && (result.status != 0 || result.truncated))
		rc = err_set(e, "%.*s", STR_ARG(str_trim(result.err)));
	if (rc < 0)
		return err_wrap(e, "cannot decrypt with the keys in %s", m->agent->key_dir);
	*plaintext = result.out;
	return 0;
}

static void
note_plaintext(struct str plaintext)
{
	if (plaintexts == NULL)
		plaintexts = secret_set_new(arena_new());
	secret_set_add(plaintexts, plaintext, SECRET_MIN);
	secret_note(plaintext);
	decryption_count++;
}

static int
add_plaintext(struct decryption *d, struct buf *out, struct str armoured)
{
	struct arena *ar = d->arena;
	/* On a command line, a message is written with \n for its line ends. */
	struct message_to_open m = { &d->agent, str_of(str_replace(ar, armoured, "\\n", "\n")) };
	struct memo_question question = {
		str_of(str_printf(ar, "gpg %s %s", d->agent.key_dir, m.ciphertext.ptr)), run_gpg, &m
	};
	struct str plaintext = armoured;

	if (memo_ask(ar, question, &plaintext, d->err) == 0)
		note_plaintext(plaintext);
	else if (value_equal(sls_setting(d->host, "gpg_decrypt_must_succeed"), value_bool(false)))
		log_warning("%s", d->err->text);
	else
		return -1;
	buf_add(out, plaintext);
	return 0;
}

static struct value *
decrypt_text(struct decryption *d, struct value *v)
{
	struct buf out = buf_new(d->arena);
	struct str rest = v->str;

	for (size_t start; (start = str_find(rest, STR(BEGIN))) != STR_NOT_FOUND;) {
		size_t len = str_find(str_from(rest, start), STR(END));

		if (len == STR_NOT_FOUND)
			break;
		size_t end = start + len + strlen(END);
		buf_add(&out, str_slice(rest, 0, start));
		if (add_plaintext(d, &out, str_slice(rest, start, end)) < 0)
			return NULL;
		rest = str_from(rest, end);
	}
	if (rest.len == v->str.len)
		return v;
	buf_add(&out, rest);
	while (str_ends(buf_str(&out), "\n"))
		buf_truncate(&out, out.len - 1);
	return utf8_valid(buf_str(&out)) ? value_from_buf(&out) :
					   value_bytes(d->arena, buf_str(&out));
}

static struct value *
decrypt_within(struct decryption *d, struct value *data)
{
	if (data->kind == VALUE_STR)
		return decrypt_text(d, data);
	for (size_t i = 0; i < data->len && data->kind != VALUE_SET; i++) {
		const struct value *old = data->items[i];
		struct value *item = decrypt_within(d, data->items[i]);

		if (item == NULL && data->kind == VALUE_DICT && !value_is_container(old))
			err_prepend(d->err, "%s: %s",
			    location_of_key(d->arena, data->keys[i], "gpg"),
			    value_repr(d->arena, data->keys[i]));
		if (item == NULL)
			return NULL;
		container_replace(data, i, item);
	}
	return data;
}

struct value *
gpg_decrypt_within(struct arena *ar, const struct sls_host *h, struct value *data, struct err *e)
{
	const char *usual_dir = path_join(ar, sls_option(h, "config_dir", "/etc/salt"), "gpgkeys");
	struct decryption d = { ar, e, h, { .key_dir = sls_option(h, "gpg_keydir", usual_dir) } };

	data = decrypt_within(&d, data);
	gpg_agent_stop(&d.agent);
	return data;
}

size_t
gpg_decryption_count(void)
{
	return decryption_count;
}

bool
gpg_plaintext_found_in(struct str text)
{
	return plaintexts != NULL && secret_set_found_in(plaintexts, text);
}
