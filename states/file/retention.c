/* file.retention_schedule: thins out a directory of backups by their dates. */

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/state.h"

struct retention_args {
	const char *name;
	struct value *retain;
	const char *strptime_format;
};

static const struct arg_spec retention_spec[] = {
	ARG(struct retention_args, name, ARG_PATH, "the directory", .required = true),
	ARG(struct retention_args, retain, ARG_DICT,
	    "a number or 'all' for any of most_recent and first_of_hour, _day, _week, _month, "
	    "_year",
	    .required = true),
	ARG(struct retention_args, strptime_format, ARG_TEXT,
	    "how names tell the time; by default the mtime counts"),
	ARG_REFUSED("timezone"),
	{ 0 },
};

/* Returns the entry's time as text that sorts, followed by its week, or NULL if it has none. */
static const char *
stamp_of(struct arena *ar, const struct retention_args *a, const char *name)
{
	struct tm when = { .tm_mday = 1 };
	struct stat info = { 0 };
	char digits[64];
	char week[8];

	if (a->strptime_format != NULL) {
		const char *rest = strptime(name, a->strptime_format, &when);

		if (rest == NULL || *rest != '\0')
			return NULL;
		/* This fills in the day of the week and of the year. */
		timegm(&when);
	} else if (lstat(path_join(ar, a->name, name), &info) < 0 ||
	    localtime_r(&info.st_mtime, &when) == NULL) {
		return NULL;
	}
	strftime(digits, sizeof(digits), "%m%d%H%M%S", &when);
	strftime(week, sizeof(week), "%V", &when);
	return str_printf(
	    ar, "%04d%s%09ld%s/%s", when.tm_year + 1900, digits, info.st_mtim.tv_nsec, name, week);
}

/* `dated` goes from stamps to names. Adds the first name of each of the latest periods. */
static int
retain(struct state *st, const struct value *dated, const char *rule, const struct value *count,
    struct value *kept)
{
	/* A period is the start of a stamp; a week is its year and what follows the slash. */
	static const struct {
		const char *name;
		int length;
	} rules[] = { { "first_of_year", 4 }, { "first_of_week", 4 }, { "first_of_month", 6 },
		{ "first_of_day", 8 }, { "first_of_hour", 10 }, { "most_recent", INT_MAX } };
	const struct value *stamps = value_sorted_keys(st->arena, dated);
	struct value *firsts = dict_new(st->arena);
	bool weekly = strcmp(rule, "first_of_week") == 0;
	int64_t wanted = INT_MAX;
	size_t r = 0;

	while (strcmp(rules[r].name, rule) != 0)
		if (++r == COUNT_OF(rules))
			return err_set(st->err, "retain has no rule '%s'", rule);
	if (!value_is_text(count, "all") &&
	    (!str_to_int(value_show(st->arena, count), 10, &wanted) || wanted < 0))
		return err_set(st->err, "%s must be a number or 'all'", rule);
	for (size_t i = stamps->len; i-- > 0;) {
		const char *stamp = stamps->items[i]->str.ptr;

		dict_set(firsts,
		    str_printf(st->arena, "%.*s%s", rules[r].length, stamp,
			weekly ? path_basename(stamp) : ""),
		    dict_get(dated, stamp));
	}
	/* Salt keeps one week more, since the turn of the year can cut one in two. */
	const struct value *periods = value_sorted_keys(st->arena, firsts);
	for (size_t i = 0; i < periods->len && (int64_t)i - weekly < wanted; i++)
		set_add(kept, dict_find(firsts, periods->items[periods->len - 1 - i]));
	return 0;
}

static int
remove_names(struct state *st, const char *dir, const struct value *names)
{
	struct value *paths = list_new(st->arena);

	for (size_t i = 0; i < names->len; i++)
		list_add_text(paths, path_join(st->arena, dir, names->items[i]->str.ptr));
	const struct value *going = remove_preview(st->task, paths);

	if (going == NULL)
		return -1;
	if (!state_may_change(st, "remove %s", value_join(st->arena, going, ", ").ptr))
		return 0;
	return remove_paths(st, paths) < 0 ?
	    -1 :
	    state_done(st, "Removed %zu entries from %s", paths->len, dir);
}

static int
file_retention_schedule(struct state *st, const void *args)
{
	const struct retention_args *a = args;
	char **names = fs_list(st->arena, a->name, st->err);
	struct value *dated = dict_new(st->arena);
	struct value *kept = container_new(st->arena, VALUE_SET);
	struct value *retained = list_new(st->arena);
	struct value *deleted = list_new(st->arena);
	struct value *ignored = list_new(st->arena);

	if (names == NULL)
		return -1;
	list_add_text(ignored, ".");
	list_add_text(ignored, "..");
	for (; *names != NULL; names++) {
		const char *stamp = stamp_of(st->arena, a, *names);

		if (stamp != NULL)
			dict_set_text(dated, stamp, *names);
		else
			list_add_text(ignored, *names);
	}
	for (size_t i = 0; i < a->retain->len; i++)
		if (retain(st, dated, value_show_text(st->arena, a->retain->keys[i]),
			a->retain->items[i], kept) < 0)
			return -1;
	for (size_t i = dated->len; i-- > 0;)
		list_add(
		    dict_find(kept, dated->items[i]) != NULL ? retained : deleted, dated->items[i]);
	if (deleted->len == 0)
		return state_ok(st, "Nothing to remove from %s", a->name);
	state_plan(st, "retained", retained);
	state_plan(st, "deleted", deleted);
	state_plan(st, "ignored", value_sorted(st->arena, ignored, NULL, true, st->err));
	return remove_names(st, a->name, deleted);
}

const struct state_def file_retention_states[] = {
	DEFINE("file.retention_schedule", "A directory of backups, thinned out by their age.",
	    retention_spec, struct retention_args, file_retention_schedule),
	{ .run = NULL },
};
