/* apt's repositories: the one-line entries of sources.list and sources.list.d. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/ppa.h"
#include "states/pkg/repo/repo.h"
#include "thin/state.h"

#define SOURCES_FILE "/etc/apt/sources.list"
#define SOURCES_DIR "/etc/apt/sources.list.d"

/* A line of a list. To edit it is to change its text, and nothing is applied before plan_files().
 */
struct entry {
	struct apt_line line;
	size_t file; /* its index in `files` */
	size_t number;
	bool dropped;
};

/* Every line of every list. */
struct sources {
	struct text_file *files;
	size_t file_count;
	struct entry *entries;
	size_t len;
	size_t capacity;
};

/* `further` is a file to read wherever it is, or NULL. */
static int
read_sources(struct pkg *p, const char *further, struct sources *s)
{
	struct value *paths = list_of(p->arena, value_text(p->arena, SOURCES_FILE));

	if (repo_find_files(p, SOURCES_DIR, ".list", paths) < 0)
		return -1;
	if (further != NULL && !list_has_text(paths, further))
		list_add_text(paths, further);
	*s = (struct sources){ .files = arena_alloc(p->arena, paths->len * sizeof(*s->files)),
		.file_count = paths->len };
	for (size_t i = 0; i < paths->len; i++) {
		struct text_file *file = &s->files[i];

		if (text_file_read(p->task, paths->items[i]->str.ptr, NULL, file) < 0)
			return -1;
		for (size_t n = 0; n < text_file_count(file); n++) {
			s->entries = arena_reserve(
			    p->arena, s->entries, s->len, &s->capacity, sizeof(*s->entries));
			s->entries[s->len++] = (struct entry){ apt_line_parse(p->arena, file->name,
								   text_file_line(file, n)),
				i, n, false };
		}
	}
	return 0;
}

/* Applies the edits, and adds `added`, unless it is NULL, at the end of its file. */
static int
plan_files(struct sources *s, const struct apt_line *added, struct repo_plan *plan)
{
	/* From the end, so that the numbers of the lines still to come stay right. */
	for (size_t i = s->len; i-- > 0;) {
		const struct entry *entry = &s->entries[i];
		struct text_file *file = &s->files[entry->file];

		if (entry->dropped)
			text_file_remove(file, entry->number);
		else if (!str_equal(entry->line.text, text_file_line(file, entry->number)) &&
		    text_file_replace(file, entry->number, entry->line.text) < 0)
			return -1;
	}
	for (size_t i = 0; i < s->file_count; i++) {
		struct text_file *file = &s->files[i];

		if (added != NULL && strcmp(added->file, file->name) == 0 &&
		    text_file_append(file, added->text) < 0)
			return -1;
		repo_plan_file(plan, file,
		    text_file_differs(file) && text_file_count(file) == 0 &&
			path_within(file->name, SOURCES_DIR));
	}
	return 0;
}

static struct value *
apt_list(struct pkg *p, UNUSED const struct repo_args *a)
{
	struct value *repos = dict_new(p->arena);
	struct sources s;

	if (read_sources(p, NULL, &s) < 0)
		return NULL;
	for (size_t i = 0; i < s.len; i++)
		if (s.entries[i].line.valid)
			list_add(dict_ensure(repos, s.entries[i].line.uri, VALUE_LIST),
			    apt_line_describe(p->arena, &s.entries[i].line));
	return repos;
}

static bool
is_ppa(const struct repo_args *a)
{
	return str_starts(str_of(a->repo), "ppa:");
}

/* Joins a name that is spread over several lines. NULL if a line starts a second repository. */
static const char *
unfolded(struct arena *ar, const char *name)
{
	const struct value *lines = list_split(ar, value_text(ar, name), "\n");

	for (size_t i = 1; i < lines->len; i++)
		if (apt_line_parse(ar, SOURCES_FILE, lines->items[i]->str).valid ||
		    str_find(str_from(lines->items[i - 1]->str, i == 1), STR("#")) != STR_NOT_FOUND)
			return NULL;
	return value_join(ar, lines, " ").ptr;
}

static int
named_line(struct pkg *p, const struct repo_args *a, struct apt_line *line)
{
	const char *text = is_ppa(a) ? ppa_line(p, a->repo, a->ppa_auth) : a->repo;

	if (text == NULL)
		return -1;
	text = unfolded(p->arena, text);
	*line = apt_line_parse(p->arena, SOURCES_FILE, str_of(text != NULL ? text : ""));
	if (!line->valid)
		return err_set(p->err,
		    "a repository of apt's is one line such as 'deb URI DIST COMPONENT'%s",
		    a->ppa != NULL ? "; ppa works only on Ubuntu and its derivatives" : "");
	return 0;
}

/* An address for comparing: without final slashes, and without any of Launchpad's host names. */
static struct str
plain_uri(const char *uri)
{
	struct str plain = str_of(uri);

	for (const char *const *site = WORDS("http://ppa.launchpad.net/",
		 "https://ppa.launchpadcontent.net/", "http://ppa.launchpadcontent.net/");
	     *site != NULL; site++)
		str_skip(&plain, *site);
	while (str_ends(plain, "/"))
		plain.len--;
	return plain;
}

static bool
same_release(const struct apt_line *line, const struct apt_line *wanted)
{
	return line->valid && strcmp(line->dist, wanted->dist) == 0 &&
	    str_equal(plain_uri(line->uri), plain_uri(wanted->uri));
}

/* An empty list stands for all. */
static bool
have_common_item(const struct value *a, const struct value *b)
{
	for (size_t i = 0; i < a->len; i++)
		if (list_find(b, a->items[i]) != CONTAINER_NOT_FOUND)
			return true;
	return a->len == 0 || b->len == 0;
}

/* Whether two lines offer some of the same packages. */
static bool
overlaps(const struct apt_line *line, const struct apt_line *wanted)
{
	return same_release(line, wanted) && strcmp(line->type, wanted->type) == 0 &&
	    have_common_item(line->comps, wanted->comps) &&
	    have_common_item(line->architectures, wanted->architectures);
}

/* The line that stands for a repository: one that is as wanted, or else in use, or else any. */
static struct entry *
find_line(const struct sources *s, const struct apt_line *wanted)
{
	struct entry *found = NULL;
	int best = 0;

	for (size_t i = 0; i < s->len; i++) {
		const struct apt_line *line = &s->entries[i].line;

		if (!overlaps(line, wanted))
			continue;
		int rank = 1 + 4 * !line->disabled + 2 * apt_line_same(line, wanted) +
		    value_equal(line->architectures, wanted->architectures);
		if (rank > best) {
			best = rank;
			found = &s->entries[i];
		}
	}
	return found;
}

static int
apply_arguments(struct pkg *p, const struct repo_args *a, struct apt_line *line)
{
	if (a->uri != NULL)
		line->uri = a->uri;
	if (a->dist != NULL && !is_ppa(a))
		line->dist = a->dist;
	if (a->signedby != NULL)
		line->signed_by = a->signedby;
	if (value_given(a->comps))
		line->comps = list_split(p->arena, a->comps, ",");
	if (value_given(a->architectures))
		line->architectures = list_split(p->arena, a->architectures, ",");
	if (value_given(a->comments))
		line->comment = value_join(p->arena, list_of(p->arena, a->comments), " ").ptr;
	if (repo_enabled(a) >= 0)
		line->disabled = repo_enabled(a) == 0;

	/* The line is formatted and parsed again, so that it equals what a later run will read. */
	apt_line_format(p->arena, line);
	*line = apt_line_parse(p->arena, line->file, line->text);
	if (!line->valid || strpbrk(str_dup(p->arena, line->text), "\r\n") != NULL)
		return err_set(p->err, "the arguments do not make one valid line for apt");
	return 0;
}

static int
check_arguments(struct pkg *p, const struct repo_args *a, const struct apt_line *line)
{
	if (a->clean_file && a->file == NULL)
		return err_set(p->err, "clean_file needs file");
	if (!a->aptkey && *line->signed_by == '\0')
		return err_set(p->err, "aptkey: False needs signed-by in the repository's line");
	if (a->keyid->len > 0 && a->keyserver == NULL && !is_ppa(a))
		return err_set(p->err, "keyid needs keyserver");
	if (a->key_url != NULL && !a->allow_insecure_key &&
	    str_starts(str_trim(str_of(a->key_url)), "http:"))
		return err_set(p->err, "key_url is plain http, and allow_insecure_key is off");
	return 0;
}

/*
 * On recent Ubuntu, add-apt-repository gives an archive a .sources file of its own. Reads that
 * file, and returns 1, 0 if there is none, or -1.
 */
static int
find_ppa_file(
    struct pkg *p, const struct repo_args *a, const struct apt_line *wanted, struct text_file *file)
{
	struct value *paths = list_new(p->arena);

	if (is_ppa(a) && repo_find_files(p, SOURCES_DIR, ".sources", paths) < 0)
		return -1;
	for (size_t i = 0; i < paths->len; i++) {
		size_t addresses = 0;
		bool found = false;
		struct str name;
		struct str value;

		if (text_file_read(p->task, paths->items[i]->str.ptr, NULL, file) < 0)
			return -1;
		for (struct str rest = file->old; dpkg_next_field(&rest, &name, &value);) {
			addresses += str_is(name, "URIs");
			found |= str_is(name, "URIs") &&
			    str_equal(plain_uri(str_dup(p->arena, value)), plain_uri(wanted->uri));
		}
		if (found && addresses == 1)
			return 1;
	}
	return 0;
}

/* Takes the components off a line, and drops it if none are left. */
static void
remove_components(struct arena *ar, struct entry *entry, const struct value *comps)
{
	apt_line_drop_components(ar, &entry->line, comps);
	entry->dropped = comps->len == 0 || entry->line.comps->len == 0;
}

/* Puts `wanted` in place of `old`, which may be NULL, or at the end of its own file. */
static int
plan_line(struct arena *ar, struct sources *s, struct entry *old, const struct apt_line *wanted,
    bool clean_file, struct repo_plan *plan)
{
	bool in_place = old != NULL && strcmp(old->line.file, wanted->file) == 0;

	for (size_t i = 0; i < s->len; i++) {
		struct entry *entry = &s->entries[i];

		if (clean_file && strcmp(entry->line.file, wanted->file) == 0)
			entry->dropped = true;
		/* A repository is not disabled while another line still offers it. */
		else if (wanted->disabled && !entry->line.disabled &&
		    overlaps(&entry->line, wanted))
			remove_components(ar, entry, wanted->comps);
	}
	/* The line's other components stay in use, so the disabled ones get their own line. */
	if (old != NULL && wanted->disabled && !old->line.disabled && !old->dropped)
		return plan_files(s, wanted, plan);
	if (old != NULL) {
		old->line = *wanted;
		old->dropped = !in_place;
	}
	return plan_files(s, in_place ? NULL : wanted, plan);
}

/* What the line in the file has, and the arguments leave open, stays. */
static void
inherit(const struct repo_args *a, const struct apt_line *old, struct apt_line *wanted)
{
	if (!value_given(a->comments) && *wanted->comment == '\0')
		wanted->comment = old->comment;
	if (is_ppa(a)) {
		wanted->uri = old->uri;
		wanted->signed_by = old->signed_by;
	}
	wanted->file = old->file;
}

/* A line that changes gets its key afresh. */
static int
plan_key(struct pkg *p, const struct repo_args *a, const struct apt_line *wanted, bool changes,
    struct repo_plan *plan)
{
	if (a->key_url == NULL && a->key_text == NULL && a->keyid->len == 0 && !is_ppa(a))
		return 0;
	plan->keyring = *wanted->signed_by == '/' ? wanted->signed_by : NULL;
	if (plan->keyring != NULL)
		state_note_managed(p->task, plan->keyring);
	int missing = apt_keys_missing(p, a, plan->keyring);

	plan->needs_key = changes || missing > 0;
	return MIN_OF(missing, 0);
}

/* As in Salt, a line that is right stays in the file where it is. */
static int
apt_plan_add(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *file = a->file != NULL ? path_normalize(p->arena, a->file) : NULL;
	struct text_file ppa_own;
	struct apt_line named;
	struct sources s;

	if (named_line(p, a, &named) < 0)
		return -1;
	struct apt_line wanted = named;
	if (file == NULL && is_ppa(a))
		file = ppa_file(p, a->repo);
	if (apply_arguments(p, a, &wanted) < 0 || check_arguments(p, a, &wanted) < 0 ||
	    read_sources(p, file, &s) < 0)
		return -1;
	struct entry *old = find_line(&s, &wanted);
	int has_own = old == NULL ? find_ppa_file(p, a, &wanted, &ppa_own) : 0;

	if (has_own < 0)
		return -1;
	if (has_own > 0) {
		state_note_managed(p->task, ppa_own.name);
		plan->after = apt_line_describe(p->arena, &wanted);
		return 0;
	}
	if (old == NULL)
		old = find_line(&s, &named);
	if (old != NULL) {
		inherit(a, &old->line, &wanted);
		plan->before = apt_line_describe(p->arena, &old->line);
	}
	bool right = old != NULL && apt_line_same(&old->line, &wanted);

	if (file != NULL && !right)
		wanted.file = file;
	apt_line_format(p->arena, &wanted);
	state_note_managed(p->task, wanted.file);
	plan->after = right ? plan->before : apt_line_describe(p->arena, &wanted);
	if (plan_key(p, a, &wanted, !right, plan) < 0)
		return -1;
	return right ? 0 : plan_line(p->arena, &s, old, &wanted, a->clean_file, plan);
}

static int
apt_plan_remove(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *file = a->file != NULL ? path_normalize(p->arena, a->file) : NULL;
	struct text_file ppa_own;
	struct apt_line named;
	struct sources s;

	if (named_line(p, a, &named) < 0 || read_sources(p, file, &s) < 0)
		return -1;
	const struct entry *found = find_line(&s, &named);
	int has_own = find_ppa_file(p, a, &named, &ppa_own);

	if (has_own < 0)
		return -1;
	if (has_own > 0)
		repo_plan_file(plan, &ppa_own, true);
	if (found != NULL)
		plan->before = apt_line_describe(p->arena, &found->line);
	for (size_t i = 0; i < s.len; i++) {
		const struct apt_line *line = &s.entries[i].line;

		if ((is_ppa(a) ? same_release : overlaps)(line, &named))
			remove_components(p->arena, &s.entries[i], named.comps);
	}
	return plan_files(&s, NULL, plan);
}

const struct repo_format repo_format_apt = { apt_list, apt_plan_add, apt_plan_remove };
