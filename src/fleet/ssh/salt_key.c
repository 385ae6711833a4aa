#include <stdbool.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/ssh/salt_key.h"

#define KEY_CHARACTERS ASCII_ALNUM "+/=@.-"

/* The key is RSA, as its file name says and as salt-ssh makes it. */
static int
generate(struct arena *ar, const char *path, struct err *e)
{
	struct proc_spec spec = { .argv =
				      WORDS("ssh-keygen", "-q", "-t", "rsa", "-N", "", "-f", path),
		.die_with_parent = true };
	struct proc_result result;

	if (fs_make_dirs(path_dirname(ar, path), 0700, e) < 0 ||
	    proc_run(ar, &spec, &result, e) < 0)
		return -1;
	return result.status == 0 ? 0 : err_set(e, "ssh-keygen failed: %s", result.err.ptr);
}

const char *
salt_key_public(struct arena *ar, const char *private_key, bool make, struct err *e)
{
	const char *path = str_printf(ar, "%s.pub", private_key);
	struct str text;
	struct str type;
	struct str key;

	if ((make && fs_is_missing(private_key) && generate(ar, private_key, e) < 0) ||
	    fs_read(ar, path, &text, e) < 0)
		return NULL;
	if (!str_next_word(&text, &type) || !str_next_word(&text, &key) ||
	    !str_only(type, KEY_CHARACTERS) || !str_only(key, KEY_CHARACTERS))
		return err_null(e, "%s is not a public key", path);
	return str_printf(ar, "%.*s %.*s", STR_ARG(type), STR_ARG(key));
}
