/* alternatives.*: groups of interchangeable programs, through dpkg's or Red Hat's tool. */

#include <inttypes.h>
#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LINKS "/etc/alternatives"

struct alternative_args {
	const char *name;
	const char *link;
	const char *path;
	int64_t priority;
};

#define NAME_ROW \
	ARG(struct alternative_args, name, ARG_TEXT, "the group, such as editor", .required = true)
#define PATH_ROW ARG(struct alternative_args, path, ARG_PATH, "the alternative", .required = true)

static const struct arg_spec name_spec[] = {
	NAME_ROW,
	{ 0 },
};

static const struct arg_spec path_spec[] = {
	NAME_ROW,
	PATH_ROW,
	{ 0 },
};

static const struct arg_spec register_spec[] = {
	NAME_ROW,
	ARG(struct alternative_args, link, ARG_PATH, "the link that people use", .required = true),
	PATH_ROW,
	ARG(struct alternative_args, priority, ARG_INT, "the highest wins in auto mode",
	    .required = true),
	{ 0 },
};

static const char *
program(const struct task *t)
{
	return machine_is(t, "RedHat") ? "alternatives" : "update-alternatives";
}

/* The tools keep these in files of lines. */
static int
check(struct task *t, const struct alternative_args *a)
{
	if (require_word(t, "the name of a group", a->name, "/") < 0 ||
	    require_line(t, "the link", a->link) < 0)
		return -1;
	return require_line(t, "the path", a->path);
}

/* The tool's description of the group, or its complaint if there is none. */
static const char *
display(struct task *t, const struct alternative_args *a)
{
	struct proc_result result;

	if (check(t, a) < 0 ||
	    tool_run(t,
		(struct tool){ .argv = WORDS(program(t), "--display", a->name), .inspects = true },
		&result) < 0)
		return NULL;
	return str_dup(t->arena,
	    str_trim_right(result.status != 0 && result.err.len > 0 ? result.err : result.out));
}

/* Returns 1, 0 or -1. */
static int
is_registered(struct task *t, const struct alternative_args *a)
{
	const char *text = display(t, a);

	return text != NULL ? strstr(text, str_printf(t->arena, "\n%s - ", a->path)) != NULL : -1;
}

/* NULL if there is no such group. */
static const char *
current_path(struct task *t, const char *name)
{
	return fs_read_link(t->arena, str_printf(t->arena, LINKS "/%s", name), t->err);
}

static bool
is_current(struct task *t, const struct alternative_args *a)
{
	const char *current = current_path(t, a->name);

	return current != NULL && strcmp(current, a->path) == 0;
}

/* Returns what the tool said. */
static struct value *
change(struct task *t, const char *action, const struct alternative_args *a)
{
	struct words argv = words_new(t->arena);

	words_extend(&argv, WORDS(program(t), action));
	if (a->link != NULL)
		words_extend(&argv,
		    WORDS(
			a->link, a->name, a->path, str_printf(t->arena, "%" PRId64, a->priority)));
	else
		words_extend(&argv, WORDS(a->name, a->path));
	const char *said = check(t, a) < 0 ?
	    NULL :
	    tool_check(t, (struct tool){ .argv = argv.items, .delicate = true });
	return said != NULL ? value_text(t->arena, said) : NULL;
}

static int
state_install(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	int registered = is_registered(st->task, a);

	if (registered != 0)
		return registered < 0 ?
		    -1 :
		    state_ok(st, "%s is already an alternative for %s", a->path, a->name);
	if (!state_may_change(st, "make %s an alternative for %s", a->path, a->name))
		return 0;
	if (change(st->task, "--install", a) == NULL)
		return -1;
	state_plan_text(st, "name", a->name);
	state_plan_text(st, "link", a->link);
	state_plan_text(st, "path", a->path);
	state_plan(st, "priority", value_int(st->arena, a->priority));
	return state_done(st, "Made %s an alternative for %s, and it is %s", a->path, a->name,
	    is_current(st->task, a) ? "in use" : "not in use");
}

static int
state_remove(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	int registered = is_registered(st->task, a);

	if (registered < 0)
		return -1;
	if (!registered && current_path(st->task, a->name) == NULL)
		return err_set(st->err, "there are no alternatives for %s", a->name);
	if (!registered)
		return state_ok(st, "%s is not an alternative for %s", a->path, a->name);
	if (!state_may_change(st, "remove %s from the alternatives for %s", a->path, a->name))
		return 0;
	if (change(st->task, "--remove", a) == NULL)
		return -1;
	state_plan_text(st, "path", current_path(st->task, a->name));
	return state_done(st, "Removed %s from the alternatives for %s", a->path, a->name);
}

static int
state_set(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	int registered = is_registered(st->task, a);

	if (registered < 0)
		return -1;
	if (is_current(st->task, a))
		return state_ok(st, "%s is already set to %s", a->name, a->path);
	if (!registered)
		return err_set(st->err, "%s is not an alternative for %s", a->path, a->name);
	if (!state_may_change(st, "set %s to %s", a->name, a->path))
		return 0;
	state_plan_text(st, "path", a->path);
	return change(st->task, "--set", a) == NULL ?
	    -1 :
	    state_done(st, "Set %s to %s", a->name, a->path);
}

static int
state_auto(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	const char *text = display(st->task, a);

	if (text == NULL)
		return -1;
	struct str heading = str_slice(str_of(text), 0, strcspn(text, "\n"));
	if (str_ends(heading, " auto mode") || str_ends(heading, " is auto."))
		return state_ok(st, "%s is already in auto mode", a->name);
	if (!state_may_change(st, "put %s in auto mode", a->name))
		return 0;
	struct value *said = change(st->task, "--auto", a);
	if (said == NULL)
		return -1;
	state_plan(st, "result", said);
	return state_done(st, "Put %s in auto mode", a->name);
}

static struct value *
alternatives_display(struct task *t, const void *args)
{
	const char *text = display(t, args);

	return text != NULL ? value_text(t->arena, text) : NULL;
}

static struct value *
alternatives_show_current(struct task *t, const void *args)
{
	const char *path = current_path(t, ((const struct alternative_args *)args)->name);

	return path != NULL ? value_text(t->arena, path) : value_bool(false);
}

/* Both tools keep a file for each group, with the link on its second line. */
static struct value *
alternatives_show_link(struct task *t, const void *args)
{
	static const char *const databases[] = { "/var/lib/dpkg/alternatives",
		"/var/lib/alternatives", "/var/lib/rpm/alternatives" };
	const struct alternative_args *a = args;

	if (check(t, a) < 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(databases); i++) {
		const struct value *lines =
		    lines_read(t, path_join(t->arena, databases[i], a->name));

		if (lines != NULL && lines->len > 1)
			return lines->items[1];
	}
	return value_bool(false);
}

static struct value *
alternatives_check_exists(struct task *t, const void *args)
{
	int registered = is_registered(t, args);

	return registered < 0 ? NULL : value_bool(registered);
}

static struct value *
alternatives_check_installed(struct task *t, const void *args)
{
	return value_bool(is_current(t, args));
}

static struct value *
alternatives_install(struct task *t, const void *args)
{
	return change(t, "--install", args);
}

static struct value *
alternatives_remove(struct task *t, const void *args)
{
	return change(t, "--remove", args);
}

static struct value *
alternatives_auto(struct task *t, const void *args)
{
	return change(t, "--auto", args);
}

static struct value *
alternatives_set(struct task *t, const void *args)
{
	return change(t, "--set", args);
}

static const struct state_def states[] = {
	DEFINE("alternatives.auto", "A group that follows the highest priority.", name_spec,
	    struct alternative_args, state_auto),
	DEFINE("alternatives.install", "A path among a group's alternatives.", register_spec,
	    struct alternative_args, state_install),
	DEFINE("alternatives.remove", "No such path among a group's alternatives.", path_spec,
	    struct alternative_args, state_remove),
	DEFINE("alternatives.set", "The alternative that a group uses.", path_spec,
	    struct alternative_args, state_set),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("alternatives.auto", "Let a group follow the highest priority.", name_spec,
	    struct alternative_args, alternatives_auto),
	DEFINE("alternatives.check_exists", "Whether a path is an alternative.", path_spec,
	    struct alternative_args, alternatives_check_exists),
	DEFINE("alternatives.check_installed", "Whether a path is the one in use.", path_spec,
	    struct alternative_args, alternatives_check_installed),
	DEFINE("alternatives.display", "The tool's description of a group.", name_spec,
	    struct alternative_args, alternatives_display),
	DEFINE("alternatives.install", "Add an alternative.", register_spec,
	    struct alternative_args, alternatives_install),
	DEFINE("alternatives.remove", "Remove an alternative.", path_spec, struct alternative_args,
	    alternatives_remove),
	DEFINE("alternatives.set", "Choose an alternative.", path_spec, struct alternative_args,
	    alternatives_set),
	DEFINE("alternatives.show_current", "The alternative in use, or False.", name_spec,
	    struct alternative_args, alternatives_show_current),
	DEFINE("alternatives.show_link", "A group's link, or False.", name_spec,
	    struct alternative_args, alternatives_show_link),
	{ .run = NULL },
};

const struct family family_alternatives = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
