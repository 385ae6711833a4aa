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
#include "data/container.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/grains/grains.h"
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
	ARG(struct alternative_args, link, ARG_PATH, "the link that people use", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	PATH_ROW,
	ARG(struct alternative_args, priority, ARG_INT, "the highest wins in auto mode",
	    .required = true),
	{ 0 },
};

static const char *
program(const struct task *t)
{
	return grains_family_among(t->agent->grains, "RedHat") ? "alternatives" :
								 "update-alternatives";
}

/* The tools store each of these on a line of a file. */
static int
check(struct task *t, const struct alternative_args *a)
{
	if (fields_require_word(t, "the name of a group", a->name, "/") < 0 ||
	    fields_require_line(t, "the link", a->link) < 0)
		return -1;
	if (a->link != NULL && paths_check_parent(t, a->link) < 0)
		return -1;
	return fields_require_line(t, "the path", a->path);
}

/* Both tools keep a file for each group, with the link on its second line. It may not exist. */
static int
read_group_file(struct task *t, const char *name, struct text_file *f)
{
	static const char *const databases[] = { "/var/lib/dpkg/alternatives",
		"/var/lib/alternatives", "/var/lib/rpm/alternatives" };

	for (size_t i = 0; i < COUNT_OF(databases); i++) {
		if (text_file_read(t, path_join(t->arena, databases[i], name), NULL, f) < 0)
			return -1;
		if (f->exists)
			break;
	}
	return 0;
}

/* The tool's description of the group, or its complaint if there is no such group. */
static const char *
display(struct task *t, const struct alternative_args *a)
{
	struct tool tool = { WORDS(program(t), "--display", a->name), .inspects = true,
		.once = true };
	struct proc_result result;
	struct text_file group;

	if (check(t, a) < 0 || tool_run(t, tool, &result) < 0)
		return NULL;
	if (result.status != 0 &&
	    (read_group_file(t, a->name, &group) < 0 ||
		(group.exists && tool_failed(t, tool.argv, &result) < 0)))
		return NULL;
	return str_dup(t->arena,
	    str_trim_right(result.status != 0 && result.err.len > 0 ? result.err : result.out));
}

/* What the description says after "PATH - ", to its end. NULL if the path is no alternative. */
static const char *
find_path(struct arena *ar, const char *description, const char *path)
{
	const char *heading = str_printf(ar, "\n%s - ", path);
	const char *found = strstr(description, heading);

	return found != NULL ? found + strlen(heading) : NULL;
}

/* Returns 1, 0 or -1. */
static int
is_registered(struct task *t, const struct alternative_args *a)
{
	const char *text = display(t, a);

	return text != NULL ? find_path(t->arena, text, a->path) != NULL : -1;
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

/* False if there is no such group. */
static struct value *
group_link(struct task *t, const char *name)
{
	struct text_file f;

	if (read_group_file(t, name, &f) < 0)
		return NULL;
	return text_file_count(&f) > 1 ? value_str(t->arena, text_file_line(&f, 1)) :
					 value_bool(false);
}

/*
 * Installing a path again drops the links that follow it, such as its manual page, unless they are
 * named again. The description has "slave NAME: PATH" below the path, and dpkg's also has
 * "slave NAME is LINK" at its top.
 */
static int
add_followers(struct task *t, const struct alternative_args *a, struct words *argv)
{
	const char *text = display(t, a);
	const char *found = text != NULL ? find_path(t->arena, text, a->path) : NULL;
	struct str rest = str_of(found != NULL ? found + strcspn(found, "\n") : "");
	struct str line;
	struct str name;
	struct str path;
	struct str link;

	str_skip(&rest, "\n");
	while (str_next_line(&rest, &line) && str_starts(line, " ") &&
	    str_cut(str_trim(line), ": ", &name, &path)) {
		const char *heading = str_printf(t->arena, " %.*s is ", STR_ARG(name));

		if (!str_cut(str_of(text), heading, &line, &link) || !str_skip(&name, "slave "))
			return err_set(t->err,
			    "to install %s again would drop the links that follow it", a->path);
		str_cut(link, "\n", &link, &line);
		words_extend(argv,
		    WORDS("--slave", str_dup(t->arena, link), str_dup(t->arena, name),
			str_dup(t->arena, path)));
	}
	return text != NULL ? 0 : -1;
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
	if (check(t, a) < 0 || (a->link != NULL && add_followers(t, a, &argv) < 0))
		return NULL;
	const char *said = tool_check(t, (struct tool){ .argv = argv.items, .delicate = true });
	return said != NULL ? value_text(t->arena, said) : NULL;
}

static int
read_alternative(const struct resource *r, struct value *found)
{
	const struct alternative_args *a = r->context;
	struct task *t = r->task;
	const char *text = display(t, a);
	struct value *link = text != NULL ? group_link(t, a->name) : NULL;
	struct str before;
	struct str rest;
	struct str number;
	int64_t priority;

	if (link == NULL)
		return -1;
	if ((text = find_path(t->arena, text, a->path)) == NULL)
		return 0;
	dict_set(found, "link", link);
	if (str_cut(str_of(text), "priority ", &before, &rest) && str_next_word(&rest, &number) &&
	    str_to_int(number, 10, &priority))
		dict_set_int(found, "priority", priority);
	return 1;
}

/* Where /bin is a link to /usr/bin, /bin/vi and /usr/bin/vi are the same link. */
static int
link_matches(const struct resource *r, const struct value *found, const struct value *wanted)
{
	return !value_is(found, VALUE_STR) ||
	    strcmp(paths_real_name(r->task, found->str.ptr),
		paths_real_name(r->task, wanted->str.ptr)) == 0;
}

static int
install_alternative(const struct resource *r)
{
	return change(r->task, "--install", r->context) != NULL ? 0 : -1;
}

static void
report_alternative(const struct resource *r)
{
	const struct alternative_args *a = r->context;

	state_plan_text(r->state, "name", a->name);
	state_plan_text(r->state, "link", a->link);
	state_plan_text(r->state, "path", a->path);
	state_plan(r->state, "priority", dict_get(r->wanted, "priority"));
}

static const struct property properties[] = {
	{ .name = "link", .matches = link_matches },
	{ .name = "priority" },
	{ 0 },
};

static const struct resource_type alternative_type = {
	.noun = "alternative",
	.properties = properties,
	.read = read_alternative,
	.create = install_alternative,
	.update = install_alternative,
	.report = report_alternative,
	.dry_run_omits_changes = true,
};

static int
state_install(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	const char *name = str_printf(st->arena, "%s for %s", a->path, a->name);
	struct resource r = resource_new(st, &alternative_type, name, a);

	dict_set_text(r.wanted, "link", a->link);
	dict_set_int(r.wanted, "priority", a->priority);
	return resource_present(&r);
}

static int
state_remove(struct state *st, const void *args)
{
	const struct alternative_args *a = args;
	int registered = is_registered(st->task, a);

	if (registered < 0)
		return -1;
	if (!registered && current_path(st->task, a->name) == NULL)
		return err_unmet(st->err, "there are no alternatives for %s", a->name);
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
		return err_unmet(st->err, "%s is not an alternative for %s", a->path, a->name);
	if (!state_may_change(st, "set %s to %s", a->name, a->path))
		return 0;
	if (change(st->task, "--set", a) == NULL)
		return -1;
	if (!is_current(st->task, a))
		return err_set(
		    st->err, "%s succeeded, but %s is not %s", program(st->task), a->name, a->path);
	state_plan_text(st, "path", a->path);
	return state_done(st, "Set %s to %s", a->name, a->path);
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

static struct value *
alternatives_show_link(struct task *t, const void *args)
{
	return check(t, args) < 0 ? NULL :
				    group_link(t, ((const struct alternative_args *)args)->name);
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
