/* The rules that give files their SELinux contexts, and applying them. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/resource.h"
#include "states/selinux/family.h"
#include "states/selinux/policy.h"
#include "thin/tool.h"

struct label_args {
	const char *name;
	const char *filetype;
	const char *sel_type;
	const char *sel_user;
	const char *sel_level;
	bool recursive;
};

#define NAME_ROW \
	ARG(struct label_args, name, ARG_TEXT, "a regular expression for paths", .required = true)
#define FILETYPE_ROW \
	ARG(struct label_args, filetype, ARG_TEXT, "a for all files, or f, d, c, b, s, l or p", \
	    .fallback = "a")
#define USER_ROW ARG(struct label_args, sel_user, ARG_TEXT, "the SELinux user")
#define LEVEL_ROW ARG(struct label_args, sel_level, ARG_TEXT, "the MLS range")

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	ARG(struct label_args, sel_type, ARG_TEXT, "such as httpd_sys_content_t", .required = true),
	FILETYPE_ROW,
	USER_ROW,
	LEVEL_ROW,
	{ 0 },
};

static const struct arg_spec rule_spec[] = {
	NAME_ROW,
	FILETYPE_ROW,
	ARG(struct label_args, sel_type, ARG_TEXT, "the SELinux type"),
	USER_ROW,
	LEVEL_ROW,
	{ 0 },
};

static const struct arg_spec applied_spec[] = {
	ARG(struct label_args, name, ARG_PATH, "a file or directory", .required = true),
	ARG(struct label_args, recursive, ARG_BOOL, "also all that is below it"),
	{ 0 },
};

/* As semanage lists them. */
static const char *
filetype_name(struct task *t, const char *letter)
{
	static const char letters[] = "afdcbslp";
	static const char *const names[] = { "all files", "regular file", "directory",
		"character device", "block device", "socket", "symbolic link", "named pipe" };

	if (strlen(letter) != 1 || strchr(letters, *letter) == NULL)
		return err_null(t->err, "filetype must be one of the letters %s", letters);
	return names[strchr(letters, *letter) - letters];
}

/* A context is USER:ROLE:TYPE:LEVEL, or <<None>> for files that get no label. */
static void
parse_context(struct arena *ar, struct str context, struct value *found)
{
	static const char *const parts[] = { "sel_user", "sel_role", "sel_type" };
	struct str part;

	if (str_is(context, "<<None>>"))
		dict_set_text(found, "sel_type", "<<none>>");
	for (size_t i = 0; !str_starts(context, "<<") && i < COUNT_OF(parts); i++)
		if (str_next_field(&context, ":", &part))
			dict_set(found, parts[i], value_str(ar, part));
	if (context.len > 0 && !str_starts(context, "<<"))
		dict_set(found, "sel_level", value_str(ar, context));
}

/* A line is such as "/srv(/.*)?  all files  system_u:object_r:var_t:s0". */
static int
find_rule(struct task *t, const struct label_args *a, bool only_local, struct value *found)
{
	const char *filetype = filetype_name(t, a->filetype);

	if (filetype == NULL || fields_require_word(t, "a pattern for paths", a->name, "") < 0)
		return -1;
	const char *start = str_printf(t->arena, "%s %s ", a->name, filetype);
	const struct value *lines =
	    policy_list(t, WORDS("semanage", "fcontext", "-l", "-n", only_local ? "-C" : NULL));

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		struct str line = value_join(t->arena, lines->items[i], " ");

		if (str_skip(&line, start)) {
			dict_set_text(found, "filespec", a->name);
			dict_set_text(found, "filetype", filetype);
			parse_context(t->arena, line, found);
		}
	}
	return lines != NULL ? found->len > 0 : -1;
}

static bool
agrees(const struct value *rule, const char *key, const char *wanted)
{
	return wanted == NULL || value_is_text(dict_get(rule, key), wanted);
}

static bool
is_meant(const struct label_args *a, const struct value *rule)
{
	return agrees(rule, "sel_type", a->sel_type) && agrees(rule, "sel_user", a->sel_user) &&
	    agrees(rule, "sel_level", a->sel_level);
}

static int
change_rule(struct task *t, const struct label_args *a, const char *action)
{
	struct words operands = words_new(t->arena);

	policy_add_option(&operands, "--ftype", a->filetype);
	if (strcmp(action, "--delete") != 0) {
		policy_add_option(&operands, "--type", a->sel_type);
		policy_add_option(&operands, "--seuser", a->sel_user);
		policy_add_option(&operands, "--range", a->sel_level);
	}
	words_extend(&operands, WORDS("--", a->name));
	return policy_change(t, WORDS("semanage", "fcontext", action), operands.items);
}

static int
read_rule(const struct resource *r, struct value *found)
{
	return find_rule(r->task, r->context, false, found);
}

/* A rule of the policy's own cannot be removed. It is an error only if its type is named. */
static int
read_removable(const struct resource *r, struct value *found)
{
	const struct label_args *a = r->context;
	int exists = find_rule(r->task, a, true, found);

	if (exists != 0 || a->sel_type == NULL)
		return exists > 0 ? is_meant(a, found) : exists;
	if ((exists = read_rule(r, found)) > 0 && is_meant(a, found))
		return err_set(r->task->err, "the rule for %s is part of the policy", a->name);
	return exists < 0 ? -1 : 0;
}

static int
set_rule(const struct resource *r)
{
	return change_rule(r->task, r->context, r->found->len > 0 ? "--modify" : "--add");
}

static int
delete_rule(const struct resource *r)
{
	return change_rule(r->task, r->context, "--delete");
}

static const struct resource_type rule_type = {
	.noun = "SELinux rule for",
	.properties = (const struct property[]){ { .name = "sel_type" }, { .name = "sel_user" },
	    { .name = "sel_level" }, { 0 } },
	.read = read_rule,
	.create = set_rule,
	.update = set_rule,
	.needs_provider = true,
};

static const struct resource_type removable_type = {
	.noun = "local SELinux rule for",
	.read = read_removable,
	.remove = delete_rule,
	.needs_provider = true,
};

static int
fcontext_policy_present(struct state *st, const void *args)
{
	const struct label_args *a = args;
	struct resource r = resource_new(st, &rule_type, a->name, a);

	dict_set_text(r.wanted, "sel_type", a->sel_type);
	dict_set_text(r.wanted, "sel_user", a->sel_user);
	dict_set_text(r.wanted, "sel_level", a->sel_level);
	return resource_present(&r);
}

static int
fcontext_policy_absent(struct state *st, const void *args)
{
	const struct label_args *a = args;
	struct resource r = resource_new(st, &removable_type, a->name, a);

	return resource_absent(&r);
}

static struct value *
fcontext_get_policy(struct task *t, const void *args)
{
	struct value *rule = dict_new(t->arena);
	int exists = find_rule(t, args, false, rule);

	if (exists < 0)
		return NULL;
	return exists && is_meant(args, rule) ? rule : value_none();
}

static struct value *
fcontext_add_policy(struct task *t, const void *args)
{
	int exists = find_rule(t, args, false, dict_new(t->arena));

	if (exists < 0 || change_rule(t, args, exists ? "--modify" : "--add") < 0)
		return NULL;
	return policy_succeeded(t->arena);
}

static struct value *
fcontext_delete_policy(struct task *t, const void *args)
{
	return change_rule(t, args, "--delete") == 0 ? policy_succeeded(t->arena) : NULL;
}

/* Where SELinux is off, restorecon does nothing and says nothing. */
static const char *
restorecon(struct task *t, const struct label_args *a, bool inspects)
{
	const char *options =
	    str_printf(t->arena, "-v%c%s", inspects ? 'n' : 'F', a->recursive ? "R" : "");

	if (!policy_is_active())
		return err_null(t->err, "SELinux is disabled, so files cannot be labelled");
	if (paths_check_for_program(t, NULL, a->name) < 0)
		return NULL;
	return tool_check(t,
	    (struct tool){ .argv = WORDS("restorecon", options, a->name), .inspects = inspects });
}

/* A line is "Would relabel PATH from OLD to NEW", or the same after "Relabeled". */
static struct value *
relabelled(struct arena *ar, const char *said)
{
	struct value *changes = dict_new(ar);
	struct str line;
	struct str old;
	struct str new;

	for (struct str rest = str_of(said); str_next_line(&rest, &line);) {
		if (!str_skip(&line, "Would relabel ") && !str_skip(&line, "Relabeled "))
			continue;
		size_t end = str_find_last(line, STR(" from "));

		if (end == STR_NOT_FOUND ||
		    !str_cut(str_from(line, end + strlen(" from ")), " to ", &old, &new))
			continue;
		struct value *change =
		    dict_ensure(changes, str_dup(ar, str_slice(line, 0, end)), VALUE_DICT);

		dict_set(change, "old", value_str(ar, old));
		dict_set(change, "new", value_str(ar, new));
	}
	return changes;
}

static int
fcontext_policy_applied(struct state *st, const void *args)
{
	const struct label_args *a = args;
	const char *said = restorecon(st->task, a, true);

	if (said == NULL)
		return resource_unreadable(st);
	if (relabelled(st->arena, said)->len == 0)
		return state_ok(st, "%s has the labels that the policy gives it", a->name);
	dict_extend(st->planned, relabelled(st->arena, said));
	if (!state_may_change(st, "relabel %s", a->name))
		return 0;
	if ((said = restorecon(st->task, a, false)) == NULL)
		return -1;
	dict_extend(st->planned, relabelled(st->arena, said));
	return state_done(st, "Relabelled %s", a->name);
}

static struct value *
fcontext_policy_is_applied(struct task *t, const void *args)
{
	const char *said = restorecon(t, args, true);

	return said != NULL ? value_text(t->arena, said) : NULL;
}

static struct value *
fcontext_apply_policy(struct task *t, const void *args)
{
	const char *said = restorecon(t, args, false);
	struct value *result = policy_succeeded(t->arena);

	if (said == NULL)
		return NULL;
	dict_set(result, "changes", relabelled(t->arena, said));
	return result;
}

const struct state_def selinux_label_states[] = {
	DEFINE("selinux.fcontext_policy_absent", "No local SELinux rule for such paths.", rule_spec,
	    struct label_args, fcontext_policy_absent),
	DEFINE("selinux.fcontext_policy_applied", "Files with the labels that the rules give them.",
	    applied_spec, struct label_args, fcontext_policy_applied),
	DEFINE("selinux.fcontext_policy_present", "A rule for the SELinux labels of files.",
	    present_spec, struct label_args, fcontext_policy_present),
	{ .run = NULL },
};

const struct function_def selinux_label_functions[] = {
	DEFINE("selinux.fcontext_add_policy", "Add or change a rule for files.", rule_spec,
	    struct label_args, fcontext_add_policy),
	DEFINE("selinux.fcontext_apply_policy", "Relabel files by the rules.", applied_spec,
	    struct label_args, fcontext_apply_policy),
	DEFINE("selinux.fcontext_delete_policy", "Remove a local rule for files.", rule_spec,
	    struct label_args, fcontext_delete_policy),
	DEFINE("selinux.fcontext_get_policy", "A rule for files, or None.", rule_spec,
	    struct label_args, fcontext_get_policy),
	DEFINE("selinux.fcontext_policy_is_applied", "What relabelling would do; '' for nothing.",
	    applied_spec, struct label_args, fcontext_policy_is_applied),
	{ .run = NULL },
};
