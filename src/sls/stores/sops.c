#include "base/fs.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/yaml.h"
#include "sls/stores/sops.h"
#include "sls/stores/backend.h"

#define CIPHERTEXT_START "ENC[AES256_GCM,data:"

static bool
is_ciphertext(const struct value *v)
{
	return value_is(v, VALUE_STR) && str_starts(v->str, CIPHERTEXT_START) &&
	    str_ends(v->str, "]");
}

static bool
is_json(struct str text)
{
	return str_starts(str_trim(text), "{");
}

bool
sops_recognize(struct arena *ar, const char *path, struct str text, struct sops_file *file)
{
	struct err ignored;

	if (str_find(text, STR(CIPHERTEXT_START)) == STR_NOT_FOUND)
		return false;
	text = utf8_without_bom(text);
	*file = (struct sops_file){ path, text,
		is_json(text) ? json_parse(ar, text, NULL, &ignored) :
				yaml_load(ar, text, NULL, &ignored) };
	return is_ciphertext(dict_get(dict_get(file->sealed, "sops"), "mac"));
}

/* That is what sops does with a file whose extension it does not know, such as .sls. */
static bool
is_encrypted_whole(const struct sops_file *file)
{
	return is_json(file->text) && file->sealed->len == 2 &&
	    is_ciphertext(dict_get(file->sealed, "data"));
}

/* What the file has in the clear is no secret. Where the two differ in shape, everything is. */
static void
note_encrypted(struct arena *ar, const struct value *sealed, const struct value *plain)
{
	if (value_is(sealed, VALUE_DICT) && plain->kind == VALUE_DICT)
		for (size_t i = 0; i < plain->len; i++)
			note_encrypted(ar, dict_find(sealed, plain->keys[i]), plain->items[i]);
	else if (value_is(sealed, VALUE_LIST) && plain->kind == VALUE_LIST &&
	    sealed->len == plain->len)
		for (size_t i = 0; i < plain->len; i++)
			note_encrypted(ar, sealed->items[i], plain->items[i]);
	else if (sealed == NULL || is_ciphertext(sealed) || value_is_container(sealed))
		backend_note(ar, plain);
}

static bool
has_pgp_key(const struct value *metadata)
{
	const struct value *groups = dict_get(metadata, "key_groups");
	bool found = value_truthy(dict_get(metadata, "pgp"));

	for (size_t i = 0; value_is(groups, VALUE_LIST) && i < groups->len; i++)
		found |= value_truthy(dict_get(groups->items[i], "pgp"));
	return found;
}

static int
run_sops(struct arena *ar, const struct sops_file *file, const struct value *settings,
    struct str *output, struct err *e)
{
	bool is_whole = is_encrypted_whole(file);
	const char *format = is_whole ? "binary" : is_json(file->text) ? "json" : "yaml";
	struct gpg_agent agent = { .key_dir =
				       gpg_agent_home(ar, dict_text(settings, "gpg_keydir")) };
	struct value *variables = dict_new(ar);
	struct backend_program sops = { .argv = WORDS("sops", "--decrypt", "--input-type", format,
					    "--output-type", is_whole ? "binary" : "json",
					    "/dev/stdin"),
		.variables = variables,
		.input = file->text };

	if (dict_text(settings, "age_identity_file") != NULL)
		dict_set(variables, "SOPS_AGE_KEY_FILE", dict_get(settings, "age_identity_file"));
	if (has_pgp_key(dict_get(file->sealed, "sops")) && fs_is_dir(agent.key_dir)) {
		dict_set_text(variables, "GNUPGHOME", agent.key_dir);
		sops.agent = &agent;
	}
	int rc = backend_run(ar, sops, output, e);

	gpg_agent_stop(&agent);
	return rc;
}

struct value *
sops_decrypt(
    struct arena *ar, const struct sops_file *file, const struct value *settings, struct err *e)
{
	struct str output;

	if (run_sops(ar, file, settings, &output, e) < 0)
		return err_null_wrap(e, "cannot decrypt %s", file->path);
	if (is_encrypted_whole(file))
		return utf8_valid(output) ? value_str(ar, output) : value_bytes(ar, output);
	struct value *data = json_parse(ar, output, NULL, e);

	if (!value_is(data, VALUE_DICT))
		return err_null(e, "cannot decrypt %s: sops has printed no mapping", file->path);
	note_encrypted(ar, file->sealed, data);
	return data;
}

struct value *
sops_load_text(struct arena *ar, const char *path, struct str text, struct err *e)
{
	struct value *data = yaml_load(ar, text, &(struct yaml_source){ .file = path }, e);

	if (data != NULL)
		backend_note(ar, data);
	else
		backend_hide_text(path, "is not valid YAML", e);
	return data;
}

/* The innermost key above a ciphertext, or NULL. */
static const struct value *
key_of_ciphertext(const struct value *key, const struct value *v)
{
	const struct value *found = NULL;

	if (is_ciphertext(v))
		return key;
	if (!value_is_container(v) || !value_descend(v))
		return NULL;
	for (size_t i = 0; found == NULL && i < v->len; i++)
		found = key_of_ciphertext(v->kind == VALUE_DICT ? v->keys[i] : key, v->items[i]);
	value_ascend();
	return found;
}

int
sops_refuse_ciphertext(struct arena *ar, const struct value *data, struct err *e)
{
	const struct value *key = key_of_ciphertext(value_none(), data);

	if (key == NULL)
		return 0;
	err_format(e, "%s is encrypted by sops, but is in no file that sops can decrypt",
	    value_repr(ar, key));
	return key->origin != NULL ? err_wrap(e, "%s:%zu", key->origin->file, key->origin->line) :
				     -1;
}
