/* alias.* and aliases.*: the mail system's aliases file. */

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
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

struct alias_args {
	const char *name;
	struct value *target;
};

static const struct arg_spec present_spec[] = {
	ARG(struct alias_args, name, ARG_TEXT, "the local address", .required = true),
	ARG(struct alias_args, target, ARG_LIST, "where its mail goes", .required = true),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG(struct alias_args, name, ARG_TEXT, "the local address", .required = true),
	{ 0 },
};

static const struct arg_spec target_spec[] = {
	ARG_NAMED(
	    "alias", struct alias_args, name, ARG_TEXT, "the local address", .required = true),
	ARG(struct alias_args, target, ARG_LIST, "where its mail goes", .required = true),
	{ 0 },
};

static const struct arg_spec alias_spec[] = {
	ARG_NAMED(
	    "alias", struct alias_args, name, ARG_TEXT, "the local address", .required = true),
	{ 0 },
};

struct aliases {
	const char *path;
	struct value *lines;
	struct value *targets; /* by name */
};

struct entry {
	struct str name;
	struct str target;
	struct str comment; /* with the white space before it */
};

/* Such a line continues the entry above it. */
static bool
is_continuation(struct str line)
{
	struct str text = str_trim(line);

	return text.len > 0 && text.ptr != line.ptr && !str_starts(text, "#");
}

static size_t
comment_start(struct str text)
{
	size_t at = MIN_OF(str_find(text, STR(" #")), str_find(text, STR("\t#")));

	return at == STR_NOT_FOUND ? text.len : str_trim_right(str_slice(text, 0, at)).len;
}

static bool
parse_entry(struct str line, struct entry *entry)
{
	struct str rest;

	if (is_continuation(line) || !str_cut(line, ":", &entry->name, &rest) ||
	    str_find(entry->name, STR("#")) != STR_NOT_FOUND)
		return false;
	entry->target = str_slice(rest, 0, comment_start(rest));
	entry->comment = str_from(rest, entry->target.len);
	while (str_skip(&entry->target, " ") || str_skip(&entry->target, "\t"))
		continue;
	return entry->name.len > 0;
}

static int
load(struct task *t, struct aliases *file)
{
	struct entry entry;

	file->path = machine_configured_path(t, "aliases.file", "/etc/aliases");
	file->lines = file->path != NULL ? lines_read(t, file->path) : NULL;
	file->targets = dict_new(t->arena);
	if (file->lines == NULL)
		return -1;
	for (size_t i = 0; i < file->lines->len; i++)
		if (parse_entry(file->lines->items[i]->str, &entry))
			dict_put(file->targets, value_str(t->arena, str_trim(entry.name)),
			    value_str(t->arena, str_trim(entry.target)));
	return 0;
}

static struct value *
format_entry(struct arena *ar, struct str name, struct str target, struct str comment)
{
	return value_printf(ar, "%.*s: %.*s%.*s", STR_ARG(name), STR_ARG(target), STR_ARG(comment));
}

/* Gives `name` this target, or removes it if that is NULL. */
static int
save(struct task *t, const struct aliases *file, const char *name, const char *target)
{
	struct value *lines = list_new(t->arena);
	bool pending = target != NULL;
	bool ours = false;
	struct entry entry;

	for (size_t i = 0; i < file->lines->len; i++) {
		struct value *line = file->lines->items[i];

		if (!parse_entry(line->str, &entry)) {
			if (!ours || !is_continuation(line->str))
				list_add(lines, line);
			continue;
		}
		ours = str_is(str_trim(entry.name), name);
		if (ours && pending)
			list_add(lines,
			    format_entry(t->arena, str_of(name), str_of(target), entry.comment));
		else if (!ours && entry.target.len > 0)
			list_add(
			    lines, format_entry(t->arena, entry.name, entry.target, entry.comment));
		else if (!ours)
			list_add(lines, line);
		pending = pending && !ours;
	}
	if (pending)
		list_add(lines, format_entry(t->arena, str_of(name), str_of(target), STR("")));
	return lines_write(t, file->path, lines);
}

static int
rebuild_database(struct task *t)
{
	if (!tool_exists(t, "newaliases"))
		return 0;
	return tool_check(t, (struct tool){ .argv = WORDS("newaliases"), .delicate = true }) !=
		NULL ?
	    0 :
	    -1;
}

static const char *
checked_target(struct task *t, const struct alias_args *a)
{
	struct str joined = str_trim(value_join(t->arena, a->target, ", "));
	const char *target = str_dup(t->arena, joined);

	if (require_word(t, "an alias", a->name, ":#") < 0 ||
	    require_line(t, "the target", target) < 0)
		return NULL;
	if (*target == '\0' || *target == '#' || comment_start(joined) < joined.len)
		return err_null(t->err, "the target must be neither empty nor hold a comment");
	return target;
}

/* The mail system may only be set up by a later state, which then builds its database. */
static int
change(struct state *st, const struct aliases *file, const char *name, const char *target)
{
	if (save(st->task, file, name, target) < 0)
		return -1;
	if (rebuild_database(st->task) < 0)
		state_warn(st, "%s", st->err->text);
	state_plan_text(st, "alias", name);
	return 0;
}

static int
alias_present(struct state *st, const void *args)
{
	const struct alias_args *a = args;
	const char *target = checked_target(st->task, a);
	struct aliases file;

	if (target == NULL || load(st->task, &file) < 0)
		return -1;
	if (value_is_text(dict_get(file.targets, a->name), target))
		return state_ok(st, "Alias %s is already present", a->name);
	if (!state_may_change(st, "set alias %s -> %s", a->name, target))
		return 0;
	return change(st, &file, a->name, target) < 0 ?
	    -1 :
	    state_done(st, "Set alias %s -> %s", a->name, target);
}

static int
alias_absent(struct state *st, const void *args)
{
	const struct alias_args *a = args;
	struct aliases file;

	if (load(st->task, &file) < 0)
		return -1;
	if (dict_get(file.targets, a->name) == NULL)
		return state_ok(st, "Alias %s is already absent", a->name);
	if (!state_may_change(st, "remove alias %s", a->name))
		return 0;
	return change(st, &file, a->name, NULL) < 0 ? -1 :
						      state_done(st, "Removed alias %s", a->name);
}

static struct value *
aliases_list_aliases(struct task *t, UNUSED const void *args)
{
	struct aliases file;

	return load(t, &file) < 0 ? NULL : file.targets;
}

static struct value *
aliases_get_target(struct task *t, const void *args)
{
	struct aliases file;

	if (load(t, &file) < 0)
		return NULL;
	struct value *target = dict_get(file.targets, ((const struct alias_args *)args)->name);
	return target != NULL ? target : value_text(t->arena, "");
}

static struct value *
aliases_has_target(struct task *t, const void *args)
{
	const char *wanted = checked_target(t, args);
	const struct value *target = wanted != NULL ? aliases_get_target(t, args) : NULL;

	return target != NULL ? value_bool(value_is_text(target, wanted)) : NULL;
}

static struct value *
ensure_target(struct task *t, const char *name, const char *target)
{
	struct aliases file;

	if (load(t, &file) < 0)
		return NULL;
	const struct value *old = dict_get(file.targets, name);
	if (target != NULL ? value_is_text(old, target) : old == NULL)
		return value_bool(true);
	return save(t, &file, name, target) < 0 || rebuild_database(t) < 0 ? NULL :
									     value_bool(true);
}

static struct value *
aliases_set_target(struct task *t, const void *args)
{
	const struct alias_args *a = args;
	const char *target = checked_target(t, a);

	return target != NULL ? ensure_target(t, a->name, target) : NULL;
}

static struct value *
aliases_rm_alias(struct task *t, const void *args)
{
	return ensure_target(t, ((const struct alias_args *)args)->name, NULL);
}

static const struct state_def states[] = {
	DEFINE("alias.absent", "No such mail alias.", absent_spec, struct alias_args, alias_absent),
	DEFINE("alias.present", "A mail alias.", present_spec, struct alias_args, alias_present),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("aliases.get_target", "Where an alias leads, or ''.", alias_spec, struct alias_args,
	    aliases_get_target),
	DEFINE("aliases.has_target", "Whether an alias leads there.", target_spec,
	    struct alias_args, aliases_has_target),
	DEFINE_WITHOUT_ARGS(
	    "aliases.list_aliases", "Every mail alias, with its target.", aliases_list_aliases),
	DEFINE("aliases.rm_alias", "Remove a mail alias.", alias_spec, struct alias_args,
	    aliases_rm_alias),
	DEFINE("aliases.set_target", "Add or change a mail alias.", target_spec, struct alias_args,
	    aliases_set_target),
	{ .run = NULL },
};

const struct family family_alias = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
