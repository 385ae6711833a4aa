/* file.tidied: removes the old or large files from a tree. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/state.h"

struct tidied_args {
	const char *name;
	double age;
	struct value *matches;
	bool rmdirs;
	const char *size;
	struct value *exclude;
	bool full_path_match;
	bool followlinks;
	const char *time_comparison;
	const char *age_size_logical_operator;
	const char *age_size_only;
	bool rmlinks;
	struct value *others;
};

static const struct arg_spec tidied_spec[] = {
	ARG(struct tidied_args, name, ARG_PATH, "the directory", .required = true),
	ARG(struct tidied_args, age, ARG_NUMBER, "remove what is this many days old",
	    .fallback = "0"),
	ARG(struct tidied_args, matches, ARG_LIST,
	    "only names that start with one of these regular expressions", .fallback = "'.*'"),
	ARG(struct tidied_args, rmdirs, ARG_BOOL,
	    "remove directories too, unless they hold a file that is fresh or excluded"),
	ARG(struct tidied_args, size, ARG_TEXT,
	    "remove what is this large: bytes, or such as 10M or 1GB", .fallback = "0"),
	ARG(struct tidied_args, exclude, ARG_LIST, "regular expressions for names that stay"),
	ARG(struct tidied_args, full_path_match, ARG_BOOL, "match whole paths instead of names"),
	ARG(struct tidied_args, followlinks, ARG_BOOL, "go into linked directories"),
	ARG(struct tidied_args, time_comparison, ARG_TEXT, "atime, mtime or ctime",
	    .fallback = "atime"),
	ARG(struct tidied_args, age_size_logical_operator, ARG_TEXT, "OR or AND", .fallback = "OR"),
	ARG(struct tidied_args, age_size_only, ARG_TEXT, "age or size, to go by that alone",
	    .fallback = "''"),
	ARG(struct tidied_args, rmlinks, ARG_BOOL, "remove symbolic links too", .fallback = "True"),
	ARG(struct tidied_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

struct tidy {
	struct task *task;
	const struct tidied_args *args;
	double size;
	bool by_age;
	bool by_size;
	bool needs_both;
	int64_t today;
	struct value *found; /* what goes, each directory after its contents */
	struct value *unmatched; /* what is due, but goes only if a directory above it does */
	struct value *entered; /* a set of the directories that links have led to */
	size_t visited;
	size_t spared; /* how many of those keep the directories above them */
	size_t mounts;
};

/* KB and its like count in thousands; K and KiB in 1024s. */
static int
parse_size(struct state *st, const char *text, double *size)
{
	static const char letters[] = "bkmgtpezy";
	char *end;

	*size = strtod(text, &end);
	const char *unit = str_ascii_lower(st->arena, str_trim(str_of(end)));
	const char *letter = strchr(letters, *unit != '\0' ? *unit : 'b');
	const char *suffix = unit + (*unit != '\0');

	if (end == text || !(*size >= 0) || letter == NULL ||
	    (*suffix != '\0' && !str_among(suffix, "b ib")))
		return err_set(st->err, "'%s' is not a size", text);
	for (; letter > letters; letter--)
		*size *= strcmp(suffix, "b") == 0 ? 1000 : 1024;
	return 0;
}

static int64_t
local_day(time_t when)
{
	struct tm local = { 0 };

	localtime_r(&when, &local);
	return (when + local.tm_gmtoff) / DAY_SECONDS;
}

static int
read_criteria(struct state *st, struct tidy *tidy)
{
	const struct tidied_args *a = tidy->args;
	const char *only = str_ascii_lower(st->arena, str_of(a->age_size_only));

	tidy->needs_both = strcasecmp(a->age_size_logical_operator, "and") == 0;
	if (!tidy->needs_both && strcasecmp(a->age_size_logical_operator, "or") != 0)
		return err_set(st->err, "age_size_logical_operator must be AND or OR");
	if (*only != '\0' && !str_among(only, "age size"))
		return err_set(st->err, "age_size_only must be age or size");
	if (!str_among(str_ascii_lower(st->arena, str_of(a->time_comparison)), "atime mtime ctime"))
		return err_set(st->err, "time_comparison must be atime, mtime or ctime");
	if (parse_size(st, a->size, &tidy->size) < 0)
		return -1;
	tidy->by_age = a->age > 0 && strcmp(only, "size") != 0;
	tidy->by_size = tidy->size > 0 && strcmp(only, "age") != 0;
	tidy->today = local_day(time(NULL));
	return 0;
}

static bool
is_due(const struct tidy *tidy, const struct stat *info)
{
	int clock = tolower((unsigned char)*tidy->args->time_comparison);
	time_t when = clock == 'a' ? info->st_atime :
	    clock == 'm'           ? info->st_mtime :
				     info->st_ctime;
	bool old = (double)(tidy->today - local_day(when)) >= tidy->args->age;
	bool large = !S_ISDIR(info->st_mode) && (double)info->st_size >= tidy->size;

	if (tidy->by_age && tidy->by_size && !tidy->needs_both)
		return old || large;
	return (old || !tidy->by_age) && (large || !tidy->by_size);
}

static int
starts_with_any(struct task *t, const struct value *patterns, const char *name)
{
	struct arena *ar = arena_new();
	int matches = 0;

	for (size_t i = 0; matches == 0 && i < patterns->len; i++)
		matches = regex_test(ar, value_show(ar, patterns->items[i]), REGEX_ANCHORED,
		    utf8_repair(ar, str_of(name)), t->err);
	arena_free(ar);
	return matches;
}

static walk_visitor find_due;

/* Cuts `unmatched` back to `len` paths. With `going`, those that it loses are found. */
static void
decide_unmatched(struct tidy *tidy, size_t len, bool going)
{
	for (size_t i = len; going && i < tidy->unmatched->len; i++)
		list_add(tidy->found, tidy->unmatched->items[i]);
	while (tidy->unmatched->len > len)
		container_remove_at(tidy->unmatched, tidy->unmatched->len - 1);
}

static int
search_children(const struct walk_entry *entry, void *tidy)
{
	return walk_children(entry, find_due, tidy);
}

/* What lies behind a link has no bearing on the directory that holds the link. */
static int
search(struct tidy *tidy, const char *dir)
{
	struct value *real = value_text(tidy->task->arena, paths_real(tidy->task, dir));
	struct tidy behind = *tidy;

	if (dict_find(tidy->entered, real) != NULL)
		return 0;
	set_add(tidy->entered, real);
	behind.unmatched = list_new(tidy->task->arena);
	return paths_walk(tidy->task, dir, true, search_children, &behind);
}

static int
find_due(const struct walk_entry *entry, void *context)
{
	struct tidy *tidy = context;
	const struct tidy before = *tidy;
	const struct tidied_args *a = tidy->args;
	const char *name = a->full_path_match ? entry->path : entry->name;
	size_t unmatched_before = tidy->unmatched->len;
	bool is_link = S_ISLNK(entry->info.st_mode);
	bool is_dir = S_ISDIR(entry->info.st_mode);
	int matches = starts_with_any(tidy->task, a->matches, name);
	int excluded = matches < 0 ? -1 : starts_with_any(tidy->task, a->exclude, name);

	if (excluded < 0 ||
	    (is_link && a->followlinks && fs_is_dir(entry->path) &&
		search(tidy, entry->path) < 0) ||
	    (!(excluded && entry->is_mount_point) && walk_children(entry, find_due, tidy) < 0))
		return -1;
	bool due = is_due(tidy, &entry->info);
	bool has_children = tidy->visited++ > before.visited;

	tidy->mounts += entry->is_mount_point;
	/* Removing a file makes its directory look fresh, so that is judged by what it holds. */
	if (excluded || (is_link && !a->rmlinks) || (is_dir && !a->rmdirs) ||
	    (!due && !has_children) || tidy->spared > before.spared) {
		tidy->spared++;
		decide_unmatched(tidy, unmatched_before, false);
		return 0;
	}
	list_add_text(tidy->unmatched, entry->path);
	if (!due || !matches)
		return 0;
	decide_unmatched(tidy, unmatched_before, true);
	return tidy->mounts > before.mounts ? walk_check_removal(entry, NULL) :
					      walk_check_mount(entry);
}

static int
file_tidied(struct state *st, const void *args)
{
	const struct tidied_args *a = args;
	struct tidy tidy = { .task = st->task,
		.args = a,
		.found = list_new(st->arena),
		.entered = container_new(st->arena, VALUE_SET) };

	if (!fs_is_dir(a->name))
		return err_unmet(st->err, "%s is not a directory", a->name);
	if (read_criteria(st, &tidy) < 0 || search(&tidy, a->name) < 0)
		return -1;
	if (tidy.found->len == 0)
		return state_ok(st, "Nothing to remove from %s", a->name);
	state_plan(st, "removed", tidy.found);
	if (!state_may_change(st, "remove %zu entries from %s", tidy.found->len, a->name))
		return 0;
	return remove_exactly(st, tidy.found) < 0 ?
	    -1 :
	    state_done(st, "Removed %zu entries from %s", tidy.found->len, a->name);
}

const struct state_def file_tidy_states[] = {
	DEFINE("file.tidied", "A directory without old or large files.", tidied_spec,
	    struct tidied_args, file_tidied),
	{ .run = NULL },
};
