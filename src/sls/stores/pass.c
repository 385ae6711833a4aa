#include <stdlib.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "sls/stores/decrypt.h"
#include "sls/stores/pass.h"
#include "sls/stores/backend.h"

static const char *
store_dir(const struct decryption *d)
{
	const char *dir = dict_text(d->settings, "pass_dir");

	if (dir == NULL)
		dir = getenv("PASSWORD_STORE_DIR");
	return fs_absolute(d->arena, dir != NULL && *dir != '\0' ? dir : "~/.password-store");
}

/* pass itself would answer for a folder too, with a listing. */
static int
probe_entry(struct decryption *d, const char *name)
{
	struct stat info;

	if (backend_name_escapes(name))
		return err_set(d->err, "'%s' cannot be the name of an entry of pass", name);
	int exists = fs_probe(store_dir(d), &info, d->err);

	if (exists == 0)
		return err_set(d->err, "there is no password store at %s", store_dir(d));
	if (exists > 0)
		exists =
		    fs_probe(str_printf(d->arena, "%s/%s.gpg", store_dir(d), name), &info, d->err);
	if (exists < 0)
		return -1;
	if (exists > 0 && S_ISREG(info.st_mode))
		return 1;
	err_format(d->err, "the password store %s has no entry '%s'", store_dir(d), name);
	return 0;
}

int
pass_read(struct decryption *d, const char *name, struct value **secret)
{
	struct value *variables = dict_new(d->arena);
	struct backend_program pass = { .argv = WORDS("pass", "show", "--", name),
		.variables = variables,
		.agent = &d->agent };
	struct str output;
	int exists = probe_entry(d, name);

	if (exists <= 0)
		return exists;
	d->agent.key_dir = gpg_agent_home(d->arena, dict_text(d->settings, "pass_gnupghome"));
	dict_set_text(variables, "PASSWORD_STORE_DIR", store_dir(d));
	dict_set_text(variables, "GNUPGHOME", d->agent.key_dir);
	if (backend_run(d->arena, pass, &output, d->err) < 0)
		return err_wrap(
		    d->err, "cannot read '%s' with the keys in %s", name, d->agent.key_dir);
	*secret = backend_text(d->arena, output);
	if ((*secret)->str.len == 0)
		return err_set(d->err, "the entry '%s' of the password store is empty", name);
	backend_note(d->arena, *secret);
	return 1;
}

static struct value *
open_text(struct decryption *d, struct value *text)
{
	const char *prefix = dict_text(d->settings, "pass_variable_prefix");
	struct str name = text->str;
	struct value *secret = NULL;

	if (prefix != NULL && !str_skip(&name, prefix))
		return text;
	int found = pass_read(d, str_dup(d->arena, str_trim(name)), &secret);

	if (found != 0)
		return found > 0 ? secret : NULL;
	if (value_equal(dict_get(d->settings, "pass_strict_fetch"), value_bool(false))) {
		log_warning("%s", d->err->text);
		return text;
	}
	if (prefix == NULL)
		err_append(
		    d->err, "; to have plain texts beside entries, set pass_variable_prefix");
	return NULL;
}

const struct decrypter pass_decrypter = {
	"pass_dir pass_gnupghome pass_strict_fetch pass_variable_prefix", open_text, NULL
};
