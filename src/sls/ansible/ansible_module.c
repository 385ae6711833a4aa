#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/ansible/ansible_module.h"
#include "sls/ansible/catalog.h"
#include "sls/ansible/imports.h"
#include "sls/files/grant.h"
#include "sls/sdb/sdb.h"

#define OLD_IMPORT "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>"
#define ARGUMENTS_MARKER "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"
#define DECLARES_CHECK_MODE "supports_check_mode(?!['\"]?\\s*[=:]\\s*(false|no|off|0)\\b)"
#define PYTHONS_SETTING "ansible_interpreter_python_fallback"
#define SNIFF_SIZE 1024
#define WORD_BREAKS " \t\n'\",:=()[]{}"

bool
ansible_module_is_state(const struct value *low)
{
	/* ansible.playbooks is a state of Salt's own. */
	return value_is_text(dict_get(low, "state"), "ansible") &&
	    !value_is_text(dict_get(low, "fun"), "playbooks");
}

const char *
ansible_module_called(
    struct arena *ar, const struct value *positional, const struct value *keywords)
{
	const struct value *name =
	    positional->len > 0 ? positional->items[0] : dict_get(keywords, "module");

	return name != NULL ? value_show_text(ar, name) : "";
}

static bool
holds(struct str text, const char *word)
{
	return str_find(text, str_of(word)) != STR_NOT_FOUND;
}

static const char *
style_of(struct arena *ar, struct str text)
{
	if (str_has_nul(str_slice(text, 0, SNIFF_SIZE)))
		return "binary";
	if (holds(text, OLD_IMPORT) || imports_any(ar, text))
		return "python";
	if (holds(text, ARGUMENTS_MARKER))
		return "marker";
	return holds(text, "WANT_JSON") ? "json" : "old";
}

static bool
declares_check_mode(struct arena *ar, struct str text)
{
	struct err ignored;

	return holds(text, "_ansible_check_mode") ||
	    regex_test(
		ar, STR(DECLARES_CHECK_MODE), REGEX_BYTES | REGEX_IGNORECASE, text, &ignored) > 0;
}

/* A collection often makes its AnsibleModule in a class of its own. */
static bool
imports_declare_check_mode(struct ansible *a, struct arena *ar, const struct value *imports)
{
	for (size_t i = 0; imports != NULL && i < imports->len; i++) {
		const char *digest = dict_text(imports->items[i], "digest");
		const char *full_path = digest != NULL ? dict_text(a->grants->blobs, digest) : NULL;
		const char *text =
		    full_path != NULL && value_truthy(dict_get(imports->items[i], "own")) ?
		    fs_read_optional(ar, full_path) :
		    NULL;

		if (text != NULL && declares_check_mode(ar, str_of(text)))
			return true;
	}
	return false;
}

static const char *
configured_interpreter(struct ansible *a, const char *language)
{
	const char *fragment =
	    dict_text(a->opts, str_printf(a->arena, "ansible_%s_interpreter", language));

	return fragment != NULL && str_glob("auto*", fragment) && strchr(fragment, '/') == NULL ?
	    NULL :
	    fragment;
}

/* The host's setting for the language in "#!", and else that line. A plain python is looked for. */
static void
describe_interpreter(struct ansible *a, struct str text, struct value *description)
{
	struct arena *ar = a->arena;
	bool is_python = value_is_text(dict_get(description, "style"), "python");
	struct str line = is_python ? STR("python") : STR("/bin/sh");
	struct str program;

	if (str_skip(&text, "#!"))
		str_next_line(&text, &line);
	if (!str_next_word(&line, &program))
		program = STR("/bin/sh");
	if (str_ends(program, "/env") && !str_starts(str_trim(line), "-"))
		str_next_word(&line, &program);
	const char *language = path_basename(str_dup(ar, program));
	const char *fragment = configured_interpreter(a, language);

	if (fragment == NULL && (is_python || str_glob("python*", language)))
		fragment = configured_interpreter(a, "python");
	dict_set_text(description, "fragment", fragment);
	if (!str_is(program, "python") && !str_is(program, "/usr/bin/python"))
		dict_set(description, "interpreter", value_str(ar, program));
	else if (value_given(dict_get(a->opts, PYTHONS_SETTING)))
		dict_set(description, "pythons",
		    list_split(ar, dict_get(a->opts, PYTHONS_SETTING), ","));
	else
		dict_set(description, "pythons", catalog_pythons(a));
	dict_set(description, "interpreter_argument", value_str(ar, str_trim(line)));
}

static int
describe_entry(struct ansible *a, struct arena *scratch, const char *env,
    const struct catalog_entry *entry, struct value *description, struct err *e)
{
	struct value *file = grant_file(a->grants, scratch, entry->full_path, e);
	struct value *imports = NULL;
	struct str text;

	if (file == NULL || fs_read(scratch, entry->full_path, &text, e) < 0)
		return -1;
	const char *style = style_of(scratch, text);

	if (strcmp(style, "python") == 0) {
		if (holds(text, OLD_IMPORT)) {
			text = str_of(str_replace(
			    scratch, text, OLD_IMPORT, "from " CORE_UTILS ".basic import *"));
			file = grant_text(a->grants, a->arena, text);
		}
		if ((imports = imports_of(a, env, entry, text, e)) == NULL)
			return -1;
		dict_set(description, "imports", imports);
	}
	dict_set_text(description, "style", style);
	dict_set_text(description, "import_name", entry->import_name);
	dict_set_bool(description, "in_tree", entry->in_tree);
	dict_set(description, "file", file);
	dict_set_text(description, "version", catalog_version(a));
	dict_set_bool(description, "check_mode",
	    declares_check_mode(scratch, text) || imports_declare_check_mode(a, scratch, imports));
	if (strcmp(style, "binary") != 0)
		describe_interpreter(a, text, description);
	return 0;
}

/* The settings that say where Ansible is and which interpreters to use. */
static int
resolve_settings(struct ansible *a, struct err *e)
{
	struct value *own = dict_new(a->arena);

	for (size_t i = 0; i < a->opts->len; i++)
		if (a->opts->keys[i]->kind == VALUE_STR &&
		    str_starts(a->opts->keys[i]->str, "ansible_"))
			dict_put(own, a->opts->keys[i], a->opts->items[i]);
	if ((own = sdb_resolve(a->sdb, a->arena, "a setting", own, e)) == NULL)
		return -1;
	a->opts = own;
	return 0;
}

static struct value *
describe(struct ansible *a, const char *env, const char *name)
{
	struct value *description = dict_new(a->arena);
	struct arena *scratch = arena_new();
	struct catalog_entry entry;
	struct err e;
	enum catalog_outcome outcome = resolve_settings(a, &e) < 0 ?
	    CATALOG_REFUSED :
	    catalog_find_ansible_module(a, env, name, &entry, &e);

	if (outcome != CATALOG_FOUND ||
	    describe_entry(a, scratch, env, &entry, description, &e) < 0) {
		container_clear(description);
		dict_set_text(description, "error", e.text);
		dict_set_bool(description, "refused", outcome != CATALOG_MISSING);
	}
	arena_free(scratch);
	return description;
}

struct value *
ansible_module_grant(struct ansible *a, const char *env, const char *name, struct value *files)
{
	struct value *known = a->descriptions;
	const char *key = str_printf(a->arena, "%s|module:%s", env, name);

	set_add(a->granted_names, value_text(a->arena, name));
	if (dict_get(known, key) == NULL)
		dict_set(known, key, describe(a, env, name));
	if (files != NULL)
		dict_set(files, key, dict_get(known, key));
	return dict_get(known, key);
}

static bool
mentions_function(const struct value *v)
{
	bool found = v->kind == VALUE_STR && holds(v->str, ANSIBLE_FUNCTION);

	if (!value_is_container(v) || !value_descend(v))
		return found;
	for (size_t i = 0; i < v->len && !found; i++)
		found = mentions_function(v->items[i]) ||
		    (v->kind == VALUE_DICT && mentions_function(v->keys[i]));
	value_ascend();
	return found;
}

void
ansible_module_grant_mentioned(struct ansible *a, const struct value *v)
{
	if (!mentions_function(v))
		return;
	struct arena *ar = arena_new();

	for (const char *text = value_repr(ar, v); *text != '\0';
	     text += strspn(text, WORD_BREAKS)) {
		size_t len = strcspn(text, WORD_BREAKS);

		set_add(a->granted_names, value_str(a->arena, (struct str){ text, len }));
		text += len;
	}
	arena_free(ar);
}

struct value *
ansible_module_describe(struct ansible *a, const char *env, const char *name, struct err *e)
{
	if (dict_get(a->granted_names, name) == NULL)
		return err_null(e, "the master chose no module '%.100s' for this host", name);
	return ansible_module_grant(a, env, name, NULL);
}
