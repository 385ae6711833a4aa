/* alias.* and aliases.*: the mail system's aliases file. */

#include <strings.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "states/lib/perms.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/master.h"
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

/* The slices of an entry's first line. */
struct entry {
	struct str name;
	struct str target;
};

/* An indented line continues the entry above it. */
static bool
is_continuation(struct str line)
{
	struct str text = str_trim(line);

	return text.len > 0 && text.ptr != line.ptr && !str_starts(text, "#");
}

static struct str
without_comment(struct str text)
{
	bool quoted = false;

	for (size_t i = 0; i + 1 < text.len; i++) {
		if (text.ptr[i] == '\\')
			i++;
		else if (text.ptr[i] == '"')
			quoted = !quoted;
		else if (!quoted && (text.ptr[i] == ' ' || text.ptr[i] == '\t') &&
		    text.ptr[i + 1] == '#')
			return str_slice(text, 0, i);
	}
	return text;
}

static bool
parse_entry(struct str line, struct entry *entry)
{
	if (is_continuation(line) || !str_cut(line, ":", &entry->name, &entry->target) ||
	    str_find(entry->name, STR("#")) != STR_NOT_FOUND)
		return false;
	entry->name = str_trim(entry->name);
	entry->target = str_trim(without_comment(entry->target));
	return entry->name.len > 0;
}

static struct str
unquoted(struct str name)
{
	return str_ends(name, "\"") && str_skip(&name, "\"") ? str_slice(name, 0, name.len - 1) :
							       name;
}

/* Mail systems ignore the case of a local address, and quotes around it. */
static bool
is_named(struct str found, const char *name)
{
	struct str wanted = unquoted(str_of(name));

	found = unquoted(found);
	return found.len == wanted.len && strncasecmp(found.ptr, wanted.ptr, found.len) == 0;
}

static int
open_aliases(struct task *t, struct text_file *f)
{
	const struct value *path = master_setting(t, "aliases.file");

	if (path == NULL)
		return -1;
	return text_file_open(
	    t, value_truthy(path) ? value_show_text(t->arena, path) : "/etc/aliases", NULL, f);
}

/* The target of the entry that starts at line `number`, with its continuation lines. */
static struct value *
whole_target(const struct text_file *f, size_t number, struct entry entry)
{
	struct buf target = buf_new(f->task->arena);

	buf_add(&target, entry.target);
	while (++number < text_file_count(f) && !parse_entry(text_file_line(f, number), &entry)) {
		if (is_continuation(text_file_line(f, number))) {
			buf_separate(&target, " ");
			buf_add(&target, str_trim(without_comment(text_file_line(f, number))));
		}
	}
	return value_from_buf(&target);
}

/* The distinct targets that the file has for `name`. A sound file has at most one. */
static struct value *
read_targets(struct task *t, const char *name)
{
	struct value *targets = container_new(t->arena, VALUE_SET);
	struct text_file f;
	struct entry entry;

	if (open_aliases(t, &f) < 0)
		return NULL;
	for (size_t i = 0; i < text_file_count(&f); i++)
		if (parse_entry(text_file_line(&f, i), &entry) && is_named(entry.name, name))
			set_add(targets, whole_target(&f, i, entry));
	return dict_keys(t->arena, targets);
}

/* Gives `name` this target, or removes it if that is NULL. */
static int
write_target(struct task *t, const char *name, const char *target)
{
	bool in_entry = false;
	struct text_file f;
	struct entry entry;

	if (open_aliases(t, &f) < 0)
		return -1;
	for (size_t i = 0; i < text_file_count(&f);) {
		struct str line = text_file_line(&f, i);
		bool starts_entry = parse_entry(line, &entry);

		if (starts_entry)
			in_entry = is_named(entry.name, name);
		if (!in_entry || !(starts_entry || is_continuation(line))) {
			i++;
		} else if (target == NULL) {
			text_file_remove(&f, i);
		} else {
			line = fields_replace(t->arena, line, entry.target, target);
			if (text_file_replace(&f, i++, line) < 0)
				return -1;
			target = NULL;
		}
	}
	if (target != NULL &&
	    text_file_append(&f, str_of(str_printf(t->arena, "%s: %s", name, target))) < 0)
		return -1;
	return text_file_write(&f, PERMS_ANY);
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

	if (fields_require_word(t, "an alias", a->name, ":#") < 0 ||
	    fields_require_line(t, "the target", target) < 0)
		return NULL;
	if (*target == '\0' || *target == '#' || without_comment(joined).len < joined.len)
		return err_null(t->err, "the target must be neither empty nor hold a comment");
	return target;
}

static int
read_alias(const struct resource *r, struct value *found)
{
	struct value *targets = read_targets(r->task, r->name);

	if (targets == NULL)
		return -1;
	if (targets->len > 0)
		dict_set(found, "target", targets->len == 1 ? targets->items[0] : targets);
	return targets->len > 0;
}

/* A later state may be the one that sets up the mail system, which then builds its database. */
static int
write_alias(const struct resource *r)
{
	if (write_target(r->task, r->name, dict_text(r->wanted, "target")) < 0)
		return -1;
	if (rebuild_database(r->task) < 0)
		state_warn(r->state, "%s", r->task->err->text);
	return 0;
}

static void
report_alias(const struct resource *r)
{
	state_plan_text(r->state, "alias", r->name);
}

static const struct resource_type alias_type = {
	.noun = "mail alias",
	.properties = (const struct property[]){ { .name = "target" }, { 0 } },
	.read = read_alias,
	.create = write_alias,
	.update = write_alias,
	.remove = write_alias,
	.report = report_alias,
	.dry_run_omits_changes = true,
};

static int
alias_present(struct state *st, const void *args)
{
	const struct alias_args *a = args;
	struct resource r = resource_new(st, &alias_type, a->name, a);
	const char *target = checked_target(st->task, a);

	dict_set_text(r.wanted, "target", target);
	return target != NULL ? resource_present(&r) : -1;
}

static int
alias_absent(struct state *st, const void *args)
{
	const struct alias_args *a = args;
	struct resource r = resource_new(st, &alias_type, a->name, a);

	return resource_absent(&r);
}

static struct value *
aliases_list_aliases(struct task *t, UNUSED const void *args)
{
	struct value *targets = dict_new(t->arena);
	struct text_file f;
	struct entry entry;

	if (open_aliases(t, &f) < 0)
		return NULL;
	for (size_t i = 0; i < text_file_count(&f); i++)
		if (parse_entry(text_file_line(&f, i), &entry))
			dict_put(
			    targets, value_str(t->arena, entry.name), whole_target(&f, i, entry));
	return targets;
}

static struct value *
aliases_get_target(struct task *t, const void *args)
{
	const struct value *targets = read_targets(t, ((const struct alias_args *)args)->name);

	if (targets == NULL)
		return NULL;
	return targets->len > 0 ? targets->items[targets->len - 1] : value_text(t->arena, "");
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
	const struct value *old = read_targets(t, name);

	if (old == NULL)
		return NULL;
	if (value_equal(old, list_of(t->arena, value_text(t->arena, target))))
		return value_bool(true);
	return write_target(t, name, target) < 0 || rebuild_database(t) < 0 ? NULL :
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
	DEFINE("alias.absent", "No such mail alias.", absent_spec, struct alias_args, alias_absent,
	    .signature.settings = "aliases.file"),
	DEFINE("alias.present", "A mail alias.", present_spec, struct alias_args, alias_present,
	    .signature.settings = "aliases.file"),
	{ .run = NULL },
};

static const struct function_def functions[] = {
	DEFINE("aliases.get_target", "Where an alias leads, or ''.", alias_spec, struct alias_args,
	    aliases_get_target, .signature.settings = "aliases.file"),
	DEFINE("aliases.has_target", "Whether an alias leads there.", target_spec,
	    struct alias_args, aliases_has_target, .signature.settings = "aliases.file"),
	DEFINE_WITHOUT_ARGS("aliases.list_aliases", "Every mail alias, with its target.",
	    aliases_list_aliases, .signature.settings = "aliases.file"),
	DEFINE("aliases.rm_alias", "Remove a mail alias.", alias_spec, struct alias_args,
	    aliases_rm_alias, .signature.settings = "aliases.file"),
	DEFINE("aliases.set_target", "Add or change a mail alias.", target_spec, struct alias_args,
	    aliases_set_target, .signature.settings = "aliases.file"),
	{ .run = NULL },
};

const struct family family_alias = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
