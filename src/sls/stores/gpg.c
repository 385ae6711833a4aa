/* Messages that gpg has armoured, which the program gpg decrypts. */

#include "base/log.h"
#include "base/path.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "sls/stores/decrypt.h"
#include "sls/stores/backend.h"

#define BEGIN "-----BEGIN PGP MESSAGE-----"
#define END "-----END PGP MESSAGE-----"

static const char *
key_dir(const struct decryption *d)
{
	const char *config_dir = dict_text(d->settings, "config_dir");

	if (dict_text(d->settings, "gpg_keydir") != NULL)
		return dict_text(d->settings, "gpg_keydir");
	return path_join(d->arena, config_dir != NULL ? config_dir : "/etc/salt", "gpgkeys");
}

static int
decrypt(struct decryption *d, struct str message, struct str *plaintext)
{
	d->agent.key_dir = key_dir(d);
	struct backend_program gpg = { .argv = WORDS("gpg", "--homedir", d->agent.key_dir,
					   "--batch", "--no-tty", "--quiet", "--decrypt"),
		/* On a command line, a message is written with \n for its line ends. */
		.input = str_of(str_replace(d->arena, message, "\\n", "\n")),
		.agent = &d->agent };

	if (backend_run(d->arena, gpg, plaintext, d->err) == 0) {
		backend_note(d->arena, backend_text(d->arena, *plaintext));
		return 0;
	}
	err_prepend(d->err, "cannot decrypt with the keys in %s", d->agent.key_dir);
	if (!value_equal(dict_get(d->settings, "gpg_decrypt_must_succeed"), value_bool(false)))
		return -1;
	log_warning("%s", d->err->text);
	*plaintext = message;
	return 0;
}

static struct value *
open_text(struct decryption *d, struct value *text)
{
	return decrypt_armoured(d, &(struct armour){ BEGIN, END, decrypt }, text);
}

const struct decrypter gpg_decrypter = { "config_dir gpg_decrypt_must_succeed gpg_keydir",
	open_text, BEGIN };
