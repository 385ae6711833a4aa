#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_vault.h"
#include "fleet/roster/program.h"
#include "fleet/roster/roster.h"

#define VARIABLE_ENDINGS ".yml .yaml .json"

static bool
is_inventory(const char *path)
{
	const char *name = path_basename(path);
	const char *ending = strrchr(name, '.');

	return ending == NULL ? !str_among(name, "group_vars host_vars vars_plugins") :
				!str_among(ending, ANSIBLE_IGNORED_ENDINGS);
}

static bool
holds_variables(const char *path)
{
	const char *ending = strrchr(path_basename(path), '.');

	return ending == NULL || (str_among(ending, VARIABLE_ENDINGS) && !fs_is_dir(path));
}

/* Adds the path if it is a file, or else those below it that count and are not hidden or backups.
 */
static int
find_files(const char *path, bool (*counts)(const char *), struct words *files, struct err *e)
{
	struct stat info;
	int exists = fs_probe(path, &info, e);

	if (exists > 0 && S_ISREG(info.st_mode))
		words_add(files, path);
	if (exists <= 0 || !S_ISDIR(info.st_mode))
		return exists;
	char **names = fs_list(files->arena, path, e);

	for (; names != NULL && *names != NULL; names++) {
		const char *below = path_join(files->arena, path, *names);

		if (**names != '.' && !str_ends(str_of(*names), "~") && counts(below) &&
		    find_files(below, counts, files, e) < 0)
			return -1;
	}
	return names != NULL ? 1 : -1;
}

int
ansible_find_inventories(const char *dir, struct words *files, struct err *e)
{
	return find_files(dir, is_inventory, files, e) < 0 ? -1 : 0;
}

int
ansible_read_text(struct ansible_files *f, const char *path, struct str *text, struct err *e)
{
	if (dict_get(f->texts, path) == NULL) {
		if (roster_read_text(f->arena, path, text, e) < 0)
			return -1;
		dict_set(f->texts, path, value_str(f->arena, *text));
	}
	*text = dict_get(f->texts, path)->str;
	return 0;
}

struct value *
ansible_load_yaml(struct ansible_files *f, const char *path, struct str text, struct err *e)
{
	struct yaml_source source = { .file = path,
		.ordered = true,
		.ansible = true,
		.vaults = f->vaults,
		.unsafe = f->unsafe };

	return yaml_load(f->arena, text, &source, e);
}

static int
read_file(struct ansible_files *f, const char *path, struct value *variables, struct err *e)
{
	struct str text;

	if (fs_read_text(f->arena, path, &text, e) < 0)
		return -1;
	bool is_vault = ansible_is_vault(text);

	/* A vault may say where and as whom to log in, so its hosts cannot be used without it. */
	if (is_vault && ansible_vault_text(f, path, &text, e) < 0) {
		dict_set_text(variables, ROSTER_FAULT_KEY, e->text);
		return 0;
	}
	const struct value *file = ansible_load_yaml(f, path, text, e);

	/* The error would quote the text. */
	if (file == NULL && is_vault)
		return err_set(e, "the vault %s does not hold valid YAML", path);
	if (value_given(file) && file->kind != VALUE_DICT)
		return err_set(e, "%s must map variables to their values", path);
	if (is_vault)
		mask_add_secrets(f->arena, secret_all(), file, SECRET_MIN);
	dict_extend(variables, file);
	return file != NULL ? 0 : -1;
}

/* Of the name itself and the name with each ending, only the first that exists counts. */
int
ansible_read_variables(struct ansible_files *f, const char *folder, const char *name,
    struct value *variables, struct err *e)
{
	struct arena *ar = f->arena;
	const char *stem = str_printf(ar, "%s/%s/%s", f->dir, folder, name);
	struct words files = words_new(ar);
	struct str endings = STR(VARIABLE_ENDINGS);
	struct str ending;

	/* Such a name would lead to other files. */
	if (*name == '\0' || *name == '.' || strchr(name, '/') != NULL)
		return 0;
	int found = find_files(stem, holds_variables, &files, e);

	while (found == 0 && str_next_word(&endings, &ending))
		found = find_files(
		    str_printf(ar, "%s%.*s", stem, STR_ARG(ending)), holds_variables, &files, e);
	if (found < 0)
		return -1;
	for (size_t i = 0; i < files.len; i++)
		if (read_file(f, files.items[i], variables, e) < 0)
			return -1;
	return 0;
}
