/* The modules of the SELinux policy. */

#include <string.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "data/container.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "states/selinux/family.h"
#include "states/selinux/policy.h"
#include "thin/tool.h"

#define PACKAGE_MARK "SE Linux Module"
/* In a .pp file, five numbers follow the mark, and then the length of the module's name. */
#define NAME_LENGTH_OFFSET (sizeof(PACKAGE_MARK) - 1 + 5 * sizeof(uint32_t))

struct module_args {
	const char *name;
	const char *module_state;
	const char *version;
	bool install;
	bool remove;
	const char *source;
};

#define MODULE_ROW(word) \
	ARG_NAMED(word, struct module_args, name, ARG_TEXT, "the module", .required = true)
#define SOURCE_ROW(word, ...) \
	ARG_NAMED(word, struct module_args, source, ARG_TEXT, "a .pp, .pp.bz2 or .cil file", \
	    .roles = ROLE_SOURCE, __VA_ARGS__)

static const struct arg_spec module_spec[] = {
	MODULE_ROW("name"),
	ARG(struct module_args, module_state, ARG_TEXT, "Enabled or Disabled",
	    .fallback = "Enabled"),
	ARG(struct module_args, version, ARG_TEXT, "only 'any', as SELinux keeps no versions",
	    .fallback = "any"),
	ARG(struct module_args, install, ARG_BOOL, "install it from the source"),
	ARG(struct module_args, remove, ARG_BOOL, "remove it"),
	SOURCE_ROW("source", .required = false),
	{ 0 },
};

static const struct arg_spec install_spec[] = { SOURCE_ROW("name", .required = true), { 0 } };
static const struct arg_spec remove_spec[] = { MODULE_ROW("name"), { 0 } };
static const struct arg_spec path_spec[] = { SOURCE_ROW("module_path", .required = true), { 0 } };
static const struct arg_spec semod_spec[] = { MODULE_ROW("module"), { 0 } };

static const struct arg_spec setsemod_spec[] = {
	MODULE_ROW("module"),
	ARG_NAMED("state", struct module_args, module_state, ARG_TEXT, "Enabled or Disabled",
	    .required = true),
	{ 0 },
};

struct module {
	const char *name;
	const char *file_name; /* NAME.pp or NAME.cil; NULL if it is not to be installed */
	struct source contents;
};

/* The words of its line, such as "400 web pp disabled". The highest priority comes first. */
static int
find_module(struct task *t, const char *name, const struct value **words)
{
	const struct value *lines = policy_list(t, WORDS("semodule", "-lfull"));

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		*words = lines->items[i];
		if ((*words)->len >= 3 && value_is_text((*words)->items[1], name))
			return 1;
	}
	return lines != NULL ? 0 : -1;
}

/* A package's name is the one inside it, and that of any other file is the file's. */
static int
load_module(struct task *t, const char *url, struct module *m)
{
	struct str file_name = str_of(url_basename(t->arena, url));
	struct proc_result unpacked;
	struct str bytes;

	if (source_read_url(t, url, true, &bytes) < 0)
		return -1;
	if (str_ends(file_name, ".bz2")) {
		struct tool bzip2 = { WORDS("bzip2", "-dc"), .input = bytes, .inspects = true };

		if (tool_run(t, bzip2, &unpacked) < 0 ||
		    (unpacked.status != 0 && tool_failed(t, bzip2.argv, &unpacked) < 0))
			return -1;
		bytes = unpacked.out;
		file_name.len -= strlen(".bz2");
	}
	size_t mark = str_find(bytes, STR(PACKAGE_MARK));
	struct str name = str_slice(file_name, 0, str_find_last(file_name, STR(".")));

	if (str_ends(file_name, ".pp") && mark != STR_NOT_FOUND) {
		struct str rest = str_from(bytes, mark + NAME_LENGTH_OFFSET);

		name = str_slice(str_from(rest, 4), 0, rest.len > 0 ? (uint8_t)*rest.ptr : 0);
	} else if (!str_ends(file_name, ".cil")) {
		return err_set(t->err, "%s is neither a policy package nor a .cil file",
		    url_redacted(t->arena, url));
	}
	m->name = str_dup(t->arena, name);
	m->file_name =
	    str_printf(t->arena, "%s.%s", m->name, str_ends(file_name, ".pp") ? "pp" : "cil");
	m->contents = source_of_text(t->arena, bytes);
	return fields_require_word(t, "a module", m->name, "/");
}

static int
install(struct task *t, const struct module *m)
{
	struct scratch scratch = { 0 };
	const char *path = scratch_open_for_task(t, NULL, &scratch) == 0 ?
	    scratch_add(&scratch, m->file_name, &m->contents) :
	    NULL;
	int rc = path != NULL ? policy_change(t, WORDS("semodule"), WORDS("-i", path)) : -1;

	scratch_close(&scratch);
	return rc;
}

static int
installed_digest(struct task *t, const struct value *words, struct value *found)
{
	const char *name = words->items[1]->str.ptr;
	const char *file_name = str_printf(t->arena, "%s.%s", name, words->items[2]->str.ptr);
	struct tool extract = { WORDS("semodule", "-X", words->items[0]->str.ptr, "-E", name),
		.inspects = true };
	struct scratch scratch = { 0 };
	const char *digest = NULL;

	if (scratch_open_for_task(t, NULL, &scratch) < 0)
		return -1;
	extract.cwd = scratch.dir;
	if (tool_check(t, extract) != NULL)
		digest = digest_of_file(
		    t->arena, DIGEST_SHA256, path_join(t->arena, scratch.dir, file_name), t->err);
	scratch_close(&scratch);
	dict_set_text(found, "sha256", digest);
	return digest != NULL ? 0 : -1;
}

static int
read_module(const struct resource *r, struct value *found)
{
	const struct module *m = r->context;
	const struct value *words = NULL;
	int exists = find_module(r->task, m->name, &words);

	if (exists == 0 && m->file_name == NULL && r->wanted->len > 0)
		return err_set(r->task->err, "the policy has no module %s", m->name);
	if (exists <= 0)
		return exists;
	dict_set_bool(found, "enabled", words->len == 3);
	return m->file_name != NULL && installed_digest(r->task, words, found) < 0 ? -1 : 1;
}

static int
semodule(struct task *t, const char *option, const char *name)
{
	if (fields_require_word(t, "a module", name, "") < 0)
		return -1;
	return policy_change(t, WORDS("semodule"), WORDS(option, name));
}

/* semodule looks only at one priority, and a distribution's modules have another than the host's.
 */
static int
uninstall(struct task *t, const char *name)
{
	const struct value *words = NULL;
	int exists = find_module(t, name, &words);

	if (exists <= 0)
		return exists < 0 ? -1 : err_set(t->err, "the policy has no module %s", name);
	return policy_change(
	    t, WORDS("semodule"), WORDS("-X", words->items[0]->str.ptr, "-r", name));
}

static int
update_module(const struct resource *r)
{
	const struct value *enabled = dict_get(r->changing, "enabled");

	if (dict_get(r->changing, "sha256") != NULL && install(r->task, r->context) < 0)
		return -1;
	if (enabled == NULL || (r->found->len == 0 && value_truthy(enabled)))
		return 0;
	return semodule(r->task, value_truthy(enabled) ? "-e" : "-d", r->name);
}

static int
remove_module(const struct resource *r)
{
	return uninstall(r->task, r->name);
}

static const struct resource_type module_type = {
	.noun = "SELinux module",
	.properties =
	    (const struct property[]){ { .name = "sha256" }, { .name = "enabled" }, { 0 } },
	.read = read_module,
	.create = update_module,
	.update = update_module,
	.remove = remove_module,
	.needs_provider = true,
};

/* `source` and `enabled` may be NULL. */
static int
ensure_module(struct state *st, const char *name, const char *source, struct value *enabled)
{
	struct module m = { .name = name };

	if (source != NULL && load_module(st->task, source, &m) < 0)
		return resource_unreadable(st);
	struct resource r = resource_new(st, &module_type, m.name, &m);

	if (source != NULL)
		dict_set_text(r.wanted, "sha256", m.contents.digest);
	if (enabled != NULL)
		dict_set(r.wanted, "enabled", enabled);
	return resource_present(&r);
}

static int
module_install(struct state *st, const void *args)
{
	return ensure_module(st, NULL, ((const struct module_args *)args)->source, NULL);
}

static int
module_remove(struct state *st, const void *args)
{
	const struct module m = { .name = ((const struct module_args *)args)->name };
	struct resource r = resource_new(st, &module_type, m.name, &m);

	return resource_absent(&r);
}

static int
module(struct state *st, const void *args)
{
	const struct module_args *a = args;
	const char *source = a->source != NULL ? a->source : a->name;
	int enabled = policy_parse_switch(st->task, a->module_state);

	if (enabled < 0)
		return -1;
	if (a->install && a->remove)
		return err_set(st->err, "install and remove contradict each other");
	if (strcmp(a->version, "any") != 0)
		return err_set(st->err, "SELinux keeps no versions of modules");
	if (a->remove)
		return module_remove(st, a);
	return ensure_module(st, a->name, a->install ? source : NULL, value_bool(enabled));
}

static struct value *
list_semod(struct task *t, UNUSED const void *args)
{
	const struct value *lines = policy_list(t, WORDS("semodule", "-lfull"));
	struct value *modules = dict_new(t->arena);

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *words = lines->items[i];

		if (words->len < 3)
			continue;
		struct value *entry = dict_ensure(modules, words->items[1]->str.ptr, VALUE_DICT);

		dict_set_bool(entry, "Enabled", words->len == 3);
		dict_set(entry, "Version", value_none());
	}
	return lines != NULL ? modules : NULL;
}

static struct value *
getsemod(struct task *t, const void *args)
{
	struct value *modules = list_semod(t, NULL);

	if (modules == NULL)
		return NULL;
	return dict_ensure(modules, ((const struct module_args *)args)->name, VALUE_DICT);
}

static struct value *
setsemod(struct task *t, const void *args)
{
	const struct module_args *a = args;
	int enabled = policy_parse_switch(t, a->module_state);

	if (enabled < 0 || semodule(t, enabled ? "-e" : "-d", a->name) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
install_semod(struct task *t, const void *args)
{
	struct module m;

	if (load_module(t, ((const struct module_args *)args)->source, &m) < 0 ||
	    install(t, &m) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
remove_semod(struct task *t, const void *args)
{
	const struct module_args *a = args;

	return uninstall(t, a->name) == 0 ? value_bool(true) : NULL;
}

const struct state_def selinux_module_states[] = {
	DEFINE("selinux.module", "A policy module that is enabled, or disabled.", module_spec,
	    struct module_args, module),
	DEFINE("selinux.module_install", "A policy module with these contents.", install_spec,
	    struct module_args, module_install),
	DEFINE("selinux.module_remove", "No such policy module.", remove_spec, struct module_args,
	    module_remove),
	{ .run = NULL },
};

const struct function_def selinux_module_functions[] = {
	DEFINE("selinux.getsemod", "Whether a module is enabled.", semod_spec, struct module_args,
	    getsemod),
	DEFINE("selinux.install_semod", "Install a module.", path_spec, struct module_args,
	    install_semod),
	DEFINE_WITHOUT_ARGS("selinux.list_semod", "The policy's modules.", list_semod),
	DEFINE("selinux.remove_semod", "Remove a module.", semod_spec, struct module_args,
	    remove_semod),
	DEFINE("selinux.setsemod", "Enable or disable a module.", setsemod_spec, struct module_args,
	    setsemod),
	{ .run = NULL },
};
