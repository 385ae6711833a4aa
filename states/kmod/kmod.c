/* kmod.*: kernel modules, now and after a boot. */

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"
#include "thin/tool.h"

struct kmod_args {
	const char *name;
	bool persist;
	bool comment;
	struct value *mods;
};

#define NAME_ROW(word) \
	ARG_NAMED(word, struct kmod_args, name, ARG_TEXT, "the module", .required = true)
#define PERSIST_ROW ARG(struct kmod_args, persist, ARG_BOOL, "after a boot too")
#define COMMENT_ROW \
	ARG(struct kmod_args, comment, ARG_BOOL, "with persist, keep its line as a comment", \
	    .fallback = "True")
#define MODS_ROW ARG(struct kmod_args, mods, ARG_ANY, "a list of modules, in place of the name")

static const struct arg_spec present_spec[] = {
	NAME_ROW("name"),
	PERSIST_ROW,
	MODS_ROW,
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	NAME_ROW("name"),
	PERSIST_ROW,
	COMMENT_ROW,
	MODS_ROW,
	{ 0 },
};

static const struct arg_spec mod_spec[] = {
	NAME_ROW("mod"),
	{ 0 },
};

static const struct arg_spec load_spec[] = {
	NAME_ROW("mod"),
	PERSIST_ROW,
	{ 0 },
};

static const struct arg_spec remove_spec[] = {
	NAME_ROW("mod"),
	PERSIST_ROW,
	COMMENT_ROW,
	{ 0 },
};

static const struct arg_spec mod_list_spec[] = {
	ARG_NAMED(
	    "only_persist", struct kmod_args, persist, ARG_BOOL, "those that a boot loads instead"),
	{ 0 },
};

/* The first word, since parameters may follow it, and as the kernel spells it. */
static const char *
module_name(struct arena *ar, struct str text)
{
	struct str word;

	return str_next_word(&text, &word) ? str_replace(ar, word, "-", "_") : "";
}

static bool
has_module(struct arena *ar, const struct value *names, const char *module)
{
	for (size_t i = 0; i < names->len; i++)
		if (strcmp(module_name(ar, names->items[i]->str),
			module_name(ar, str_of(module))) == 0)
			return true;
	return false;
}

static struct value *
sorted(struct task *t, const struct value *names)
{
	return names != NULL ? value_sorted(t->arena, names, NULL, false, t->err) : NULL;
}

static const char *
modules_dir(struct arena *ar)
{
	struct utsname kernel;

	return path_join(ar, "/lib/modules", uname(&kernel) == 0 ? kernel.release : "");
}

static void
add_file_name(struct arena *ar, struct value *names, const char *path)
{
	struct str name;
	struct str compression;

	if (str_cut(str_of(path_basename(path)), ".ko", &name, &compression))
		list_add_text(names, module_name(ar, name));
}

static struct value *
built_in(struct task *t)
{
	const struct value *lines =
	    lines_read(t, path_join(t->arena, modules_dir(t->arena), "modules.builtin"));
	struct value *names = list_new(t->arena);

	for (size_t i = 0; lines != NULL && i < lines->len; i++)
		add_file_name(t->arena, names, lines->items[i]->str.ptr);
	return names;
}

/* Links are not entered: some lead to the kernel's sources. */
static void
add_files_below(struct task *t, const char *dir, struct value *names)
{
	struct stat info;

	for (char **name = fs_list(t->arena, dir, t->err); name != NULL && *name != NULL; name++) {
		const char *path = path_join(t->arena, dir, *name);

		if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
			add_files_below(t, path, names);
		else
			add_file_name(t->arena, names, path);
	}
}

static struct value *
kmod_available(struct task *t, UNUSED const void *args)
{
	struct value *names = built_in(t);

	add_files_below(t, modules_dir(t->arena), names);
	return sorted(t, names);
}

static struct value *
kmod_lsmod(struct task *t, UNUSED const void *args)
{
	const char *text = tool_check(t, (struct tool){ .argv = WORDS("lsmod"), .inspects = true });
	struct value *modules = list_new(t->arena);
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		const struct value *fields = split_words(t->arena, line);
		struct value *module = dict_new(t->arena);

		if (fields->len < 3 || value_is_text(fields->items[0], "Module"))
			continue;
		dict_set(module, "size", fields->items[1]);
		dict_set(module, "module", fields->items[0]);
		dict_set(module, "depcount", fields->items[2]);
		dict_set(module, "deps",
		    list_split(t->arena, fields->len > 3 ? fields->items[3] : NULL, ","));
		list_add(modules, module);
	}
	return modules;
}

static struct value *
loaded(struct task *t)
{
	const struct value *modules = kmod_lsmod(t, NULL);
	struct value *names = list_new(t->arena);

	for (size_t i = 0; modules != NULL && i < modules->len; i++)
		list_add(names, dict_get(modules->items[i], "module"));
	return modules != NULL ? names : NULL;
}

static const char *
boot_list(struct task *t)
{
	return tool_exists(t, "systemctl") ? "/etc/modules-load.d/salt_managed.conf" :
					     "/etc/modules";
}

static struct value *
persistent(struct task *t)
{
	const struct value *lines = lines_read(t, boot_list(t));
	struct value *names = list_new(t->arena);

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *words = split_words(t->arena, lines->items[i]->str);

		if (words->len > 0 && !str_starts(words->items[0]->str, "#") &&
		    list_find(names, words->items[0]) == CONTAINER_NOT_FOUND)
			list_add(names, words->items[0]);
	}
	return lines != NULL ? names : NULL;
}

/* Returns whether the list had to change, or -1. */
static int
add_to_boot_list(struct task *t, const char *module)
{
	const char *path = boot_list(t);
	struct value *lines = lines_read(t, path);
	size_t at = 0;

	if (lines == NULL || has_module(t->arena, lines, module))
		return lines == NULL ? -1 : 0;
	for (; at < lines->len; at++) {
		struct str line = lines->items[at]->str;

		if (str_skip(&line, "#") && str_is(str_trim(line), module)) {
			container_remove_at(lines, at);
			break;
		}
	}
	list_insert(lines, at, value_text(t->arena, module));
	return fs_make_dirs(path_dirname(t->arena, path), 0755, t->err) < 0 ||
		lines_write(t, path, lines) < 0 ?
	    -1 :
	    1;
}

/* The same. */
static int
drop_from_boot_list(struct task *t, const char *module, bool comment)
{
	const char *name = module_name(t->arena, str_of(module));
	struct value *lines = lines_read(t, boot_list(t));

	if (lines == NULL || !has_module(t->arena, lines, module))
		return lines == NULL ? -1 : 0;
	for (size_t i = 0; i < lines->len; i++)
		if (strcmp(module_name(t->arena, lines->items[i]->str), name) == 0)
			container_replace(lines, i,
			    comment ? value_printf(t->arena, "#%s", lines->items[i]->str.ptr) :
				      value_text(t->arena, ""));
	return lines_write(t, boot_list(t), lines) < 0 ? -1 : 1;
}

/* The program, the module and its parameters. */
static const char *const *
command_for(struct task *t, const char *program, const char *module)
{
	const struct value *words = split_words(t->arena, str_of(module));
	struct words argv = words_new(t->arena);

	if (require_line(t, "a module", module) < 0)
		return NULL;
	if (words->len == 0)
		return err_null(t->err, "the module's name is empty");
	words_add(&argv, program);
	for (size_t i = 0; i < words->len; i++) {
		if (require_word(t, "a module or its parameter", words->items[i]->str.ptr,
			i == 0 ? "/#" : "") < 0)
			return NULL;
		words_add(&argv, words->items[i]->str.ptr);
	}
	return argv.items;
}

/*
 * What `more` has and `fewer` lacks, and the module itself if it was put on or off the boot list.
 */
static struct value *
affected(struct task *t, const struct value *more, const struct value *fewer, const char *module,
    int listed)
{
	const char *name = module_name(t->arena, str_of(module));
	struct value *names = list_new(t->arena);

	if (more == NULL || fewer == NULL || listed < 0)
		return NULL;
	for (size_t i = 0; i < more->len; i++)
		if (list_find(fewer, more->items[i]) == CONTAINER_NOT_FOUND)
			list_add(names, more->items[i]);
	if (listed && !list_has_text(names, name))
		list_add_text(names, name);
	return sorted(t, names);
}

static struct value *
kmod_load(struct task *t, const void *args)
{
	const struct kmod_args *a = args;
	const char *const *argv = command_for(t, "modprobe", a->name);
	const struct value *before = argv != NULL ? loaded(t) : NULL;

	if (before == NULL || tool_check(t, (struct tool){ .argv = argv }) == NULL)
		return NULL;
	const struct value *after = loaded(t);
	return affected(t, after, before, a->name,
	    after != NULL && a->persist ? add_to_boot_list(t, a->name) : 0);
}

static struct value *
kmod_remove(struct task *t, const void *args)
{
	const struct kmod_args *a = args;
	const char *const *argv = command_for(t, "rmmod", a->name);
	const struct value *before = argv != NULL ? loaded(t) : NULL;

	if (before == NULL)
		return NULL;
	/* To rmmod, a parameter would be another module. */
	if (has_module(t->arena, before, a->name) &&
	    tool_check(t, (struct tool){ .argv = WORDS(argv[0], argv[1]) }) == NULL)
		return NULL;
	const struct value *after = loaded(t);
	return affected(t, before, after, a->name,
	    after != NULL && a->persist ? drop_from_boot_list(t, a->name, a->comment) : 0);
}

static int
ensure_present(struct state *st, const struct kmod_args *a)
{
	const struct value *running = loaded(st->task);
	const struct value *at_boot = running != NULL ? persistent(st->task) : NULL;

	if (at_boot == NULL)
		return -1;
	if ((has_module(st->arena, running, a->name) ||
		has_module(st->arena, built_in(st->task), a->name)) &&
	    (!a->persist || has_module(st->arena, at_boot, a->name)))
		return state_ok(st, "Kernel module %s is already present", a->name);
	if (!state_may_change(st, "load kernel module %s", a->name))
		return 0;
	const struct value *names = kmod_load(st->task, a);
	for (size_t i = 0; names != NULL && i < names->len; i++)
		state_plan_text(st, names->items[i]->str.ptr, "loaded");
	return names == NULL ? -1 : state_done(st, "Loaded kernel module %s", a->name);
}

static int
ensure_absent(struct state *st, const struct kmod_args *a)
{
	const struct value *running = loaded(st->task);
	const struct value *at_boot = running != NULL ? persistent(st->task) : NULL;

	if (at_boot == NULL)
		return -1;
	if (!has_module(st->arena, running, a->name) &&
	    !(a->persist && has_module(st->arena, at_boot, a->name)))
		return state_ok(st, "Kernel module %s is already removed", a->name);
	if (!state_may_change(st, "remove kernel module %s", a->name))
		return 0;
	const struct value *names = kmod_remove(st->task, a);
	for (size_t i = 0; names != NULL && i < names->len; i++)
		state_plan_text(st, names->items[i]->str.ptr, "removed");
	return names == NULL ? -1 : state_done(st, "Removed kernel module %s", a->name);
}

/* One that fails does not keep the others from their turn. */
static int
for_each_module(struct state *st, const struct kmod_args *a,
    int (*ensure)(struct state *, const struct kmod_args *))
{
	const struct value *modules = value_is_sequence(a->mods) ?
	    a->mods :
	    list_of(st->arena, value_text(st->arena, a->name));
	struct buf errors = buf_new(st->arena);
	struct kmod_args one = *a;

	for (size_t i = 0; i < modules->len; i++) {
		one.name = value_show_text(st->arena, modules->items[i]);
		if (ensure(st, &one) < 0) {
			buf_separate(&errors, "\n");
			buf_add_text(&errors, st->err->text);
		}
	}
	return errors.len > 0 ? err_set(st->err, "%s", buf_text(&errors)) : 0;
}

static int
kmod_present(struct state *st, const void *args)
{
	return for_each_module(st, args, ensure_present);
}

static int
kmod_absent(struct state *st, const void *args)
{
	return for_each_module(st, args, ensure_absent);
}

static struct value *
includes(struct task *t, const struct value *names, const struct kmod_args *a)
{
	return names != NULL ? value_bool(has_module(t->arena, names, a->name)) : NULL;
}

static struct value *
kmod_check_available(struct task *t, const void *args)
{
	return includes(t, kmod_available(t, NULL), args);
}

static struct value *
kmod_is_loaded(struct task *t, const void *args)
{
	return includes(t, loaded(t), args);
}

static struct value *
kmod_mod_list(struct task *t, const void *args)
{
	return sorted(t, ((const struct kmod_args *)args)->persist ? persistent(t) : loaded(t));
}

static const struct state_def states[] = {
	DEFINE("kmod.absent", "Kernel modules that are not loaded.", absent_spec, struct kmod_args,
	    kmod_absent),
	DEFINE(
	    "kmod.present", "Loaded kernel modules.", present_spec, struct kmod_args, kmod_present),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE_WITHOUT_ARGS(
	    "kmod.available", "The modules that the running kernel has.", kmod_available),
	DEFINE("kmod.check_available", "Whether the kernel has a module.", mod_spec,
	    struct kmod_args, kmod_check_available),
	DEFINE("kmod.is_loaded", "Whether a module is loaded.", mod_spec, struct kmod_args,
	    kmod_is_loaded),
	DEFINE("kmod.load", "Load a module, and name all that came with it.", load_spec,
	    struct kmod_args, kmod_load),
	DEFINE_WITHOUT_ARGS(
	    "kmod.lsmod", "The loaded modules, with their sizes and users.", kmod_lsmod),
	DEFINE("kmod.mod_list", "The names of the loaded modules.", mod_list_spec, struct kmod_args,
	    kmod_mod_list),
	DEFINE("kmod.remove", "Unload a module.", remove_spec, struct kmod_args, kmod_remove),
	{ .run = NULL },
};

const struct family family_kmod = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
