/* Messages that age has armoured, which the program age decrypts. */

#include <string.h>

#include "base/buf.h"
#include "base/words.h"
#include "data/container.h"
#include "sls/stores/decrypt.h"
#include "sls/stores/backend.h"

#define BEGIN "-----BEGIN AGE ENCRYPTED FILE-----"
#define END "-----END AGE ENCRYPTED FILE-----"

/* age is strict about its lines, which YAML may have indented or folded. */
static struct str
tidy(struct arena *ar, struct str message)
{
	struct str body = str_slice(message, strlen(BEGIN), message.len - strlen(END));
	struct buf out = buf_new(ar);
	struct str line;

	buf_add_text(&out, BEGIN "\n");
	for (body = str_of(str_replace(ar, body, "\\n", "\n")); str_next_word(&body, &line);)
		buf_printf(&out, "%.*s\n", STR_ARG(line));
	buf_add_text(&out, END "\n");
	return buf_str(&out);
}

static int
decrypt(struct decryption *d, struct str message, struct str *plaintext)
{
	const char *identity = dict_text(d->settings, "age_identity_file");

	if (identity == NULL)
		return err_set(d->err, "cannot decrypt, since age_identity_file is not set");
	struct backend_program age = { .argv = WORDS("age", "--decrypt", "--identity", identity),
		.input = tidy(d->arena, message) };

	if (backend_run(d->arena, age, plaintext, d->err) < 0)
		return err_wrap(d->err, "cannot decrypt with %s", identity);
	if (str_trim(*plaintext).len == 0)
		return err_set(d->err, "the message is empty");
	backend_note(d->arena, backend_text(d->arena, *plaintext));
	return 0;
}

static struct value *
open_text(struct decryption *d, struct value *text)
{
	return decrypt_armoured(d, &(struct armour){ BEGIN, END, decrypt }, text);
}

const struct decrypter age_decrypter = { "age_identity_file", open_text, BEGIN };
