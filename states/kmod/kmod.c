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
#include "states/lib/fields.h"
#include "states/lib/image.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"
#include "thin/tool.h"

struct kmod_args {
	const char *name;
	bool persist;
	bool comment;
	struct value *mods;
};

#define PERSIST_ROW ARG(struct kmod_args, persist, ARG_BOOL, "after a boot too")
#define COMMENT_ROW \
	ARG(struct kmod_args, comment, ARG_BOOL, "with persist, keep its line as a comment", \
	    .fallback = "True")
#define MODS_ROW \
	ARG(struct kmod_args, mods, ARG_ANY, "a list of kernel modules, in place of the name")

static const struct arg_spec present_spec[] = {
	ARG(struct kmod_args, name, ARG_TEXT, "the kernel module", .required = true),
	PERSIST_ROW,
	MODS_ROW,
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG(struct kmod_args, name, ARG_TEXT, "the kernel module", .required = true),
	PERSIST_ROW,
	COMMENT_ROW,
	MODS_ROW,
	{ 0 },
};

static const struct arg_spec mod_spec[] = {
	ARG_NAMED("mod", struct kmod_args, name, ARG_TEXT, "the kernel module", .required = true),
	{ 0 },
};

static const struct arg_spec load_spec[] = {
	ARG_NAMED("mod", struct kmod_args, name, ARG_TEXT, "the kernel module", .required = true),
	PERSIST_ROW,
	{ 0 },
};

static const struct arg_spec remove_spec[] = {
	ARG_NAMED("mod", struct kmod_args, name, ARG_TEXT, "the kernel module", .required = true),
	PERSIST_ROW,
	COMMENT_ROW,
	{ 0 },
};

static const struct arg_spec mod_list_spec[] = {
	ARG_NAMED(
	    "only_persist", struct kmod_args, persist, ARG_BOOL, "those that a boot loads instead"),
	{ 0 },
};

/* The name as the kernel spells it, without parameters: "net-top debug=1" gives "net_top". */
static const char *
kernel_name(struct arena *ar, struct str text)
{
	struct str word;

	return str_next_word(&text, &word) ? str_replace(ar, word, "-", "_") : "";
}

static bool
is_named(struct arena *ar, struct str line, const char *mod)
{
	return strcmp(kernel_name(ar, line), kernel_name(ar, str_of(mod))) == 0;
}

static bool
has_name(struct arena *ar, const struct value *names, const char *mod)
{
	for (size_t i = 0; i < names->len; i++)
		if (is_named(ar, names->items[i]->str, mod))
			return true;
	return false;
}

static struct value *
sorted(struct task *t, const struct value *names)
{
	return names != NULL ? value_sorted(t->arena, names, NULL, false, t->err) : NULL;
}

static const char *
kernel_dir(struct arena *ar)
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
		list_add_text(names, kernel_name(ar, name));
}

static struct value *
built_in(struct task *t)
{
	const char *path = path_join(t->arena, kernel_dir(t->arena), "modules.builtin");
	struct value *names = list_new(t->arena);
	struct text_file f;

	if (text_file_read(t, path, NULL, &f) < 0)
		return NULL;
	for (size_t i = 0; i < text_file_count(&f); i++)
		add_file_name(t->arena, names, str_dup(t->arena, text_file_line(&f, i)));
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

	if (names != NULL)
		add_files_below(t, kernel_dir(t->arena), names);
	return sorted(t, names);
}

static struct value *
kmod_lsmod(struct task *t, UNUSED const void *args)
{
	const char *text = tool_check(t, (struct tool){ .argv = WORDS("lsmod"), .inspects = true });
	struct value *mods = list_new(t->arena);
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		const struct value *fields = fields_split(t->arena, line);
		struct value *mod = dict_new(t->arena);

		if (fields->len < 3 || value_is_text(fields->items[0], "Module"))
			continue;
		dict_set(mod, "size", fields->items[1]);
		dict_set(mod, "module", fields->items[0]);
		dict_set(mod, "depcount", fields->items[2]);
		dict_set(mod, "deps",
		    list_split(t->arena, fields->len > 3 ? fields->items[3] : NULL, ","));
		list_add(mods, mod);
	}
	return mods;
}

static struct value *
loaded(struct task *t)
{
	const struct value *mods = kmod_lsmod(t, NULL);
	struct value *names = list_new(t->arena);

	for (size_t i = 0; mods != NULL && i < mods->len; i++)
		list_add(names, dict_get(mods->items[i], "module"));
	return mods != NULL ? names : NULL;
}

static int
open_boot_list(struct task *t, struct text_file *f)
{
	const char *path =
	    tool_exists(t, "systemctl") ? "/etc/modules-load.d/salt_managed.conf" : "/etc/modules";

	return text_file_open(t, path, NULL, f);
}

static struct value *
persistent(struct task *t)
{
	struct value *names = container_new(t->arena, VALUE_SET);
	struct text_file f;
	struct str name;

	if (open_boot_list(t, &f) < 0)
		return NULL;
	for (size_t i = 0; i < text_file_count(&f); i++) {
		struct str line = text_file_line(&f, i);

		if (str_next_word(&line, &name) && !str_starts(name, "#") && !str_starts(name, ";"))
			set_add(names, value_str(t->arena, name));
	}
	return dict_keys(t->arena, names);
}

/* Returns whether the list had to change, or -1. A line that was commented out is used again. */
static int
add_to_boot_list(struct task *t, const char *mod)
{
	struct text_file f;
	size_t at = 0;

	if (open_boot_list(t, &f) < 0)
		return -1;
	for (size_t i = 0; i < text_file_count(&f); i++)
		if (is_named(t->arena, text_file_line(&f, i), mod))
			return 0;
	for (; at < text_file_count(&f); at++) {
		struct str line = text_file_line(&f, at);

		if (str_skip(&line, "#") && str_is(str_trim(line), mod))
			break;
	}
	int rc = at < text_file_count(&f) ? text_file_replace(&f, at, str_of(mod)) :
					    text_file_append(&f, str_of(mod));
	if (rc < 0 || perms_make_parent(t, &PERMS_ANY, f.name, true) < 0)
		return -1;
	return text_file_write(&f, PERMS_ANY) < 0 ? -1 : 1;
}

/* Returns whether the list had to change, or -1. */
static int
drop_from_boot_list(struct task *t, const char *mod, bool comment)
{
	struct text_file f;

	if (open_boot_list(t, &f) < 0)
		return -1;
	for (size_t i = text_file_count(&f); i-- > 0;) {
		struct str line = text_file_line(&f, i);

		if (!is_named(t->arena, line, mod))
			continue;
		if (!comment)
			text_file_remove(&f, i);
		else if (text_file_replace(
			     &f, i, str_of(str_printf(t->arena, "#%.*s", STR_ARG(line)))) < 0)
			return -1;
	}
	return text_file_write(&f, PERMS_ANY) < 0 ? -1 : text_file_differs(&f);
}

/* The command line: the program, the kernel module and its parameters. */
static const char *const *
command_for(struct task *t, const char *program, const char *mod)
{
	const struct value *words = fields_split(t->arena, str_of(mod));
	struct words argv = words_new(t->arena);

	if (fields_require_line(t, "a kernel module", mod) < 0)
		return NULL;
	if (words->len == 0)
		return err_null(t->err, "the kernel module's name is empty");
	words_add(&argv, program);
	for (size_t i = 0; i < words->len; i++) {
		if (fields_require_word(t, "a kernel module or its parameter",
			words->items[i]->str.ptr, i == 0 ? "/#" : "") < 0)
			return NULL;
		words_add(&argv, words->items[i]->str.ptr);
	}
	return argv.items;
}

/*
 * What a function reports: the names that `more` has and `fewer` lacks, and `mod` itself if
 * `listed` says that the boot list changed.
 */
static struct value *
affected(struct task *t, const struct value *more, const struct value *fewer, const char *mod,
    int listed)
{
	const char *name = kernel_name(t->arena, str_of(mod));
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

/* modprobe also succeeds if modprobe.d replaces the loading, as "install cramfs /bin/true" does. */
static int
verify_loaded(struct task *t, const struct value *running, const char *mod)
{
	struct value *present = built_in(t);

	if (present == NULL)
		return -1;
	list_extend(present, running);
	if (has_name(t->arena, present, mod))
		return 0;
	const char *real = tool_output_optional(t,
	    WORDS("modprobe", "--resolve-alias",
		fields_split(t->arena, str_of(mod))->items[0]->str.ptr));
	if (real != NULL && has_name(t->arena, present, real))
		return 0;
	return err_set(t->err, "modprobe succeeded, but the kernel module %s is not loaded", mod);
}

static struct value *
kmod_load(struct task *t, const void *args)
{
	const struct kmod_args *a = args;
	const char *const *argv = command_for(t, "modprobe", a->name);
	const struct value *before = argv != NULL ? loaded(t) : NULL;

	if (before == NULL || image_refuse(t, "change the kernel") < 0 ||
	    tool_check(t, (struct tool){ .argv = argv }) == NULL)
		return NULL;
	const struct value *after = loaded(t);
	if (after == NULL || (after->len <= before->len && verify_loaded(t, after, a->name) < 0))
		return NULL;
	return affected(t, after, before, a->name, a->persist ? add_to_boot_list(t, a->name) : 0);
}

static struct value *
kmod_remove(struct task *t, const void *args)
{
	const struct kmod_args *a = args;
	const char *const *argv = command_for(t, "rmmod", a->name);
	const struct value *before = argv != NULL ? loaded(t) : NULL;

	if (before == NULL || image_refuse(t, "change the kernel") < 0)
		return NULL;
	/* To rmmod, a parameter would be another kernel module. */
	if (has_name(t->arena, before, a->name) &&
	    tool_check(t, (struct tool){ .argv = WORDS(argv[0], argv[1]) }) == NULL)
		return NULL;
	const struct value *after = loaded(t);
	if (after != NULL && has_name(t->arena, after, a->name))
		return err_null(t->err, "rmmod succeeded, but %s is still loaded", argv[1]);
	return affected(t, before, after, a->name,
	    after != NULL && a->persist ? drop_from_boot_list(t, a->name, a->comment) : 0);
}

struct presence {
	bool loaded;
	bool built_in;
	bool listed; /* for the next boot; false unless the state has `persist` */
};

static int
inspect(struct task *t, const struct kmod_args *a, struct presence *is)
{
	const struct value *running =
	    command_for(t, "modprobe", a->name) != NULL ? loaded(t) : NULL;
	const struct value *fixed = running != NULL ? built_in(t) : NULL;
	const struct value *listed =
	    fixed != NULL && a->persist ? persistent(t) : list_new(t->arena);

	if (fixed == NULL || listed == NULL)
		return -1;
	is->loaded = has_name(t->arena, running, a->name);
	is->built_in = has_name(t->arena, fixed, a->name);
	is->listed = has_name(t->arena, listed, a->name);
	return 0;
}

/* The running kernel is the master's, and an image has only its list for the boot. */
static int
ensure_listed(struct state *st, const struct kmod_args *a, bool wanted)
{
	struct task *t = st->task;
	const char *verb = wanted ? "loaded" : "not loaded";

	if (command_for(t, "modprobe", a->name) == NULL ||
	    (!a->persist && image_refuse(t, "change the kernel; `persist` is for its boot") < 0))
		return -1;
	const struct value *listed = persistent(t);

	if (listed == NULL)
		return -1;
	image_note(st);
	if (has_name(t->arena, listed, a->name) == wanted)
		return state_ok(st, "Kernel module %s is already %s at boot", a->name, verb);
	state_plan_text(st, a->name, wanted ? "listed" : "unlisted");
	if (!state_may_change(st, "change whether kernel module %s is loaded at boot", a->name))
		return 0;
	if ((wanted ? add_to_boot_list(t, a->name) : drop_from_boot_list(t, a->name, a->comment)) <
	    0)
		return -1;
	return state_done(st, "Kernel module %s is now %s at boot", a->name, verb);
}

static int
ensure_present(struct state *st, const struct kmod_args *a)
{
	struct presence is;

	if (in_image(st->task))
		return ensure_listed(st, a, true);
	if (inspect(st->task, a, &is) < 0)
		return -1;
	if ((is.loaded || is.built_in) && (!a->persist || is.listed))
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
	struct presence is;

	if (in_image(st->task))
		return ensure_listed(st, a, false);
	if (inspect(st->task, a, &is) < 0)
		return -1;
	if (is.built_in)
		return err_set(
		    st->err, "%s is built into the kernel, and cannot be removed", a->name);
	if (!is.loaded && !is.listed)
		return state_ok(st, "Kernel module %s is already removed", a->name);
	if (!state_may_change(st, "remove kernel module %s", a->name))
		return 0;
	const struct value *names = kmod_remove(st->task, a);
	for (size_t i = 0; names != NULL && i < names->len; i++)
		state_plan_text(st, names->items[i]->str.ptr, "removed");
	return names == NULL ? -1 : state_done(st, "Removed kernel module %s", a->name);
}

/* A kernel module that fails does not stop the others. */
static int
for_each_name(struct state *st, const struct kmod_args *a,
    int (*ensure)(struct state *, const struct kmod_args *))
{
	const struct value *mods =
	    list_of(st->arena, value_given(a->mods) ? a->mods : value_text(st->arena, a->name));
	struct buf errors = buf_new(st->arena);
	struct kmod_args one = *a;

	for (size_t i = 0; i < mods->len; i++) {
		one.name = value_show_text(st->arena, mods->items[i]);
		if (ensure(st, &one) < 0 && !waiting_excuses(st)) {
			buf_separate(&errors, "\n");
			buf_add_text(&errors, st->err->text);
		}
	}
	return errors.len > 0 ? err_set(st->err, "%s", buf_text(&errors)) : 0;
}

static int
kmod_present(struct state *st, const void *args)
{
	return for_each_name(st, args, ensure_present);
}

static int
kmod_absent(struct state *st, const void *args)
{
	return for_each_name(st, args, ensure_absent);
}

static struct value *
includes(struct task *t, const struct value *names, const struct kmod_args *a)
{
	return names != NULL ? value_bool(has_name(t->arena, names, a->name)) : NULL;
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
	DEFINE_WITHOUT_ARGS("kmod.available",
	    "The kernel modules installed for the running kernel.", kmod_available),
	DEFINE("kmod.check_available", "Whether a kernel module is installed.", mod_spec,
	    struct kmod_args, kmod_check_available),
	DEFINE("kmod.is_loaded", "Whether a kernel module is loaded.", mod_spec, struct kmod_args,
	    kmod_is_loaded),
	DEFINE("kmod.load", "Load a kernel module, and name all that came with it.", load_spec,
	    struct kmod_args, kmod_load),
	DEFINE_WITHOUT_ARGS(
	    "kmod.lsmod", "The loaded kernel modules, with their sizes and users.", kmod_lsmod),
	DEFINE("kmod.mod_list", "The names of the loaded kernel modules.", mod_list_spec,
	    struct kmod_args, kmod_mod_list),
	DEFINE(
	    "kmod.remove", "Unload a kernel module.", remove_spec, struct kmod_args, kmod_remove),
	{ .run = NULL },
};

const struct family family_kmod = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
