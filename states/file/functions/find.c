/* file.find: searches a tree, and lists, removes or runs a command on what it finds. */

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/tool.h"

#define TYPE_LETTERS "bcdflps"
#define PRINT_FIELDS "path name size type mode mtime user group md5"

struct find_args {
	const char *path;
	struct value *actions;
	const char *name;
	const char *iname;
	const char *regex;
	const char *iregex;
	const char *type;
	const char *owner;
	const char *group;
	const char *size;
	const char *mtime;
	const char *grep;
	int64_t mindepth;
	int64_t maxdepth;
	const char *print;
	const char *delete;
	const char *exec;
	bool test;
};

static const struct arg_spec find_spec[] = {
	ARG(struct find_args, path, ARG_TEXT, "where to start; may be a shell pattern",
	    .required = true),
	ARG(struct find_args, actions, ARG_REST, "delete or print, without a value"),
	ARG(struct find_args, name, ARG_TEXT, "a shell pattern for the name"),
	ARG(struct find_args, iname, ARG_TEXT, "the same, in any case"),
	ARG(struct find_args, regex, ARG_TEXT, "a regular expression that the name starts with"),
	ARG(struct find_args, iregex, ARG_TEXT, "the same, in any case"),
	ARG(struct find_args, type, ARG_TEXT, "any of the letters b, c, d, f, l, p and s"),
	ARG(struct find_args, owner, ARG_TEXT, "users, with commas"),
	ARG(struct find_args, group, ARG_TEXT, "groups, with commas"),
	ARG(struct find_args, size, ARG_TEXT, "such as 10k; +10k for at least, -10k for at most"),
	ARG(struct find_args, mtime, ARG_TEXT,
	    "at least this old, such as 1w2d3h4m5s; with - at most"),
	ARG(struct find_args, grep, ARG_TEXT, "a regular expression in the contents"),
	ARG(struct find_args, mindepth, ARG_INT, "levels below the start"),
	ARG(struct find_args, maxdepth, ARG_INT, "levels below the start", .fallback = "-1"),
	ARG(struct find_args, print, ARG_TEXT, "what to return, with commas: " PRINT_FIELDS),
	ARG(struct find_args, delete, ARG_TEXT, "remove matches of these types; a for all"),
	ARG(struct find_args, exec, ARG_TEXT, "run this command, with {} for the path"),
	ARG(struct find_args, test, ARG_BOOL, "neither delete nor run anything"),
	{ 0 },
};

struct search {
	struct task *task;
	struct find_args args;
	struct value *users; /* lists of numbers; empty for any */
	struct value *groups;
	struct value *fields;
	double min_size;
	double max_size;
	double min_age;
	double max_age;
	struct value *results;
	struct value *to_remove; /* removed only once the search has found no mount among them */
};

static struct value *
words_of(struct arena *ar, const char *text)
{
	return list_split(
	    ar, value_text(ar, str_replace(ar, str_of(text != NULL ? text : ""), " ", ",")), ",");
}

static struct value *
account_numbers(struct task *t, const char *text, bool users)
{
	const struct value *names = words_of(t->arena, text);
	struct value *numbers = list_new(t->arena);
	struct perms perms;

	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->items[i]->str.ptr;

		if (perms_lookup(t, users ? name : NULL, users ? NULL : name, ARG_NO_MODE, &perms) <
		    0)
			return NULL;
		list_add(numbers, value_int(t->arena, users ? perms.uid : perms.gid));
	}
	return numbers;
}

static int
read_size(struct search *s, const char *text)
{
	static const char units[] = "bkmgt";
	char *end;
	double amount = strtod(text + (*text == '+' || *text == '-'), &end);
	const char *unit = str_ascii_lower(s->task->arena, str_trim(str_of(end)));
	const char *letter = strchr(units, *unit != '\0' ? *unit : 'b');

	if (end <= text + (*text == '+' || *text == '-') || letter == NULL || strlen(unit) > 1)
		return err_set(s->task->err, "'%s' is not a size", text);
	double multiplier = (double)((int64_t)1 << 10 * (letter - units));

	amount = floor(amount * multiplier);
	s->min_size = *text == '-' ? 0 : amount;
	s->max_size = *text == '-' ? amount : *text == '+' ? INFINITY : amount + multiplier - 1;
	return 0;
}

static int
read_age(struct search *s, const char *text)
{
	static const char units[] = "wdhms";
	static const double seconds[] = { 604800, 86400, 3600, 60, 1 };
	const char *at =
	    str_replace(s->task->arena, str_of(text + (*text == '+' || *text == '-')), " ", "");
	double age = 0;

	do {
		char *end;
		double amount = strtod(at, &end);
		const char *unit =
		    *end != '\0' ? strchr(units, tolower((unsigned char)*end)) : NULL;

		if (end == at || unit == NULL)
			return err_set(s->task->err, "'%s' is not an age such as 1w2d3h4m5s", text);
		age += amount * seconds[unit - units];
		at = end + 1;
	} while (*at != '\0');
	*(*text == '-' ? &s->max_age : &s->min_age) = age;
	return 0;
}

static int
prepare(struct search *s)
{
	struct find_args *a = &s->args;
	struct task *t = s->task;

	if (list_has_text(a->actions, "delete"))
		a->delete = "f";
	if (list_has_text(a->actions, "print") ||
	    (a->print == NULL && a->delete == NULL && a->exec == NULL))
		a->print = "path";
	if ((a->type != NULL && !str_only(str_of(a->type), TYPE_LETTERS ", ")) ||
	    (a->delete != NULL && !str_only(str_of(a->delete), TYPE_LETTERS "a, ")))
		return err_set(t->err, "a type is one of the letters b, c, d, f, l, p and s");
	s->fields = words_of(t->arena, a->print);
	for (size_t i = 0; i < s->fields->len; i++)
		if (!str_among(s->fields->items[i]->str.ptr, PRINT_FIELDS))
			return err_set(t->err, "print takes only: %s", PRINT_FIELDS);
	if ((s->users = account_numbers(t, a->owner, true)) == NULL ||
	    (s->groups = account_numbers(t, a->group, false)) == NULL ||
	    (a->size != NULL && read_size(s, a->size) < 0))
		return -1;
	return a->mtime != NULL ? read_age(s, a->mtime) : 0;
}

static char
type_letter(const struct stat *info)
{
	static const mode_t types[] = { S_IFBLK, S_IFCHR, S_IFDIR, S_IFREG, S_IFLNK, S_IFIFO };
	size_t i = 0;

	while (i < COUNT_OF(types) && types[i] != (info->st_mode & S_IFMT))
		i++;
	return TYPE_LETTERS[i];
}

static bool
is_among(struct arena *ar, const struct value *numbers, int64_t number)
{
	return numbers->len == 0 ||
	    list_find(numbers, value_int(ar, number)) != CONTAINER_NOT_FOUND;
}

/* Returns 1, 0 or -1. */
static int
matches(struct arena *ar, const struct search *s, const struct walk_entry *entry,
    const struct stat *info)
{
	const struct find_args *a = &s->args;
	struct str name = utf8_repair(ar, str_of(path_basename(entry->path)));
	double age = difftime(time(NULL), info->st_mtime);
	struct err *e = s->task->err;
	struct str contents;

	int found = (a->name == NULL || str_glob(a->name, path_basename(entry->path))) &&
	    (a->iname == NULL ||
		str_glob(str_ascii_lower(ar, str_of(a->iname)), str_ascii_lower(ar, name))) &&
	    (a->type == NULL || strchr(a->type, type_letter(info)) != NULL) &&
	    is_among(ar, s->users, info->st_uid) && is_among(ar, s->groups, info->st_gid) &&
	    (double)info->st_size >= s->min_size && (double)info->st_size <= s->max_size &&
	    age >= s->min_age && age <= s->max_age;
	if (found > 0 && a->regex != NULL)
		found = regex_test(ar, str_of(a->regex), REGEX_ANCHORED, name, e);
	if (found > 0 && a->iregex != NULL)
		found =
		    regex_test(ar, str_of(a->iregex), REGEX_ANCHORED | REGEX_IGNORECASE, name, e);
	if (found <= 0 || a->grep == NULL)
		return found;
	if (!S_ISREG(info->st_mode))
		return 0;
	return fs_read(ar, entry->path, &contents, e) < 0 ?
	    -1 :
	    regex_test(ar, str_of(a->grep), REGEX_BYTES, contents, e);
}

static struct value *
field_of(struct task *t, const char *field, const char *path, const struct stat *info)
{
	struct arena *ar = t->arena;

	if (str_among(field, "path name"))
		return value_text(ar, *field == 'p' ? path : path_basename(path));
	if (str_among(field, "size mtime"))
		return value_int(ar, *field == 's' ? info->st_size : info->st_mtime);
	if (str_among(field, "user group"))
		return value_text(ar,
		    *field == 'u' ? accounts_user_name(t, info->st_uid) :
				    accounts_group_name(t, info->st_gid));
	if (strcmp(field, "type") == 0)
		return value_printf(ar, "%c", type_letter(info));
	if (strcmp(field, "mode") == 0)
		return value_int(ar, info->st_mode & 0777);
	const char *hex =
	    S_ISREG(info->st_mode) ? digest_of_file(ar, DIGEST_MD5, path, t->err) : "";
	return hex != NULL ? value_text(ar, hex) : NULL;
}

static int
print(struct search *s, const char *path, const struct stat *info)
{
	struct value *row = list_new(s->task->arena);

	for (size_t i = 0; i < s->fields->len; i++) {
		struct value *field = field_of(s->task, s->fields->items[i]->str.ptr, path, info);

		if (field == NULL)
			return -1;
		list_add(row, field);
	}
	if (row->len > 0)
		list_add(s->results, row->len == 1 ? row->items[0] : row);
	return 0;
}

/* The command is split before the path goes in, so that a name cannot add words to it. */
static int
execute(struct search *s, const char *path)
{
	struct task *t = s->task;
	const char **argv = shell_split(t->arena, str_of(s->args.exec), t->err);
	struct proc_result result = { .out = STR("") };

	if (argv == NULL || *argv == NULL)
		return argv == NULL ? -1 : err_set(t->err, "exec has no command");
	for (const char **word = argv; *word != NULL; word++)
		*word = str_replace(t->arena, str_of(*word), "{}", path);
	if (!s->args.test &&
	    (gate_check(t, *argv) < 0 ||
		agent_run(t, (struct proc_spec){ .argv = argv }, false, &result) < 0))
		return -1;
	list_add(s->results,
	    value_printf(t->arena, "%s:\n%s\n",
		str_replace(t->arena, str_of(s->args.exec), "{}", path), result.out.ptr));
	return 0;
}

static int
act(struct search *s, const struct walk_entry *entry, const struct stat *info)
{
	const struct find_args *a = &s->args;

	if (print(s, entry->path, info) < 0 || (a->exec != NULL && execute(s, entry->path) < 0))
		return -1;
	if (a->delete == NULL ||
	    (strchr(a->delete, 'a') == NULL && strchr(a->delete, type_letter(info)) == NULL))
		return 0;
	list_add_text(s->results, entry->path);
	if (!a->test)
		list_add_text(s->to_remove, entry->path);
	return walk_check_removal(entry, NULL);
}

static int
visit(const struct walk_entry *entry, void *context)
{
	struct search *s = context;
	struct arena *ar = arena_new();
	struct stat info = entry->info;
	size_t to_remove_before = s->to_remove->len;

	/* A link counts as what it points to, unless links are asked for. */
	if (S_ISLNK(info.st_mode) && (s->args.type == NULL || strchr(s->args.type, 'l') == NULL) &&
	    fstatat(entry->dir, entry->name, &info, 0) < 0)
		info = entry->info;
	int found = entry->depth >= s->args.mindepth ? matches(ar, s, entry, &info) : 0;

	arena_free(ar);
	if (found < 0 || (found > 0 && act(s, entry, &info) < 0))
		return -1;
	if ((s->args.maxdepth >= 0 && entry->depth >= s->args.maxdepth) ||
	    s->to_remove->len > to_remove_before)
		return 0;
	return walk_children(entry, visit, s);
}

static struct value *
file_find(struct task *t, const void *args)
{
	struct search s = { .task = t,
		.args = *(const struct find_args *)args,
		.max_size = INFINITY,
		.min_age = -INFINITY,
		.max_age = INFINITY,
		.results = list_new(t->arena),
		.to_remove = list_new(t->arena) };
	const struct value *starts = paths_glob(t, accounts_expand_home(t, s.args.path));

	if (starts == NULL || prepare(&s) < 0)
		return NULL;
	for (size_t i = 0; i < starts->len; i++)
		if (paths_walk(t, starts->items[i]->str.ptr, fs_is_dir(starts->items[i]->str.ptr),
			visit, &s) < 0)
			return NULL;
	for (size_t i = 0; i < s.to_remove->len; i++)
		if (remove_path(t, s.to_remove->items[i]->str.ptr) < 0)
			return NULL;
	struct value *sorted = value_sorted(t->arena, s.results, NULL, false, t->err);
	return sorted != NULL ? sorted : s.results;
}

const struct function_def file_find_functions[] = {
	DEFINE("file.find", "Finds files, and lists, removes or runs a command on them.", find_spec,
	    struct find_args, file_find),
	{ .run = NULL },
};
