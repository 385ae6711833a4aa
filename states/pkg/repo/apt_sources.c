#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/ppa.h"
#include "states/pkg/repo/repo.h"

#define SOURCES_FILE "/etc/apt/sources.list"
#define SOURCES_DIR "/etc/apt/sources.list.d"

/* Every line of every list. To drop a line is to empty its text. */
struct sources {
	struct apt_line *lines;
	size_t len;
	size_t capacity;
	struct value *contents; /* paths to what was read */
};

static void
add_line(struct arena *ar, struct sources *s, struct apt_line line)
{
	s->lines = arena_reserve(ar, s->lines, s->len, &s->capacity, sizeof(line));
	s->lines[s->len++] = line;
}

/* `further` is a file to read wherever it is, or NULL. */
static int
read_sources(struct pkg *p, const char *further, struct sources *s)
{
	struct value *paths = list_of(p->arena, value_text(p->arena, SOURCES_FILE));

	*s = (struct sources){ .contents = dict_new(p->arena) };
	repo_find_files(p->arena, SOURCES_DIR, ".list", paths);
	if (further != NULL && !list_has_text(paths, further))
		list_add_text(paths, further);
	for (size_t i = 0; i < paths->len; i++) {
		const char *path = paths->items[i]->str.ptr;
		struct str text = STR("");

		if (fs_exists(path) && fs_read(p->arena, path, &text, p->err) < 0)
			return -1;
		dict_set(s->contents, path, value_bytes(p->arena, text));
		while (text.len > 0) {
			size_t end = MIN_OF(str_find(text, STR("\n")), text.len - 1) + 1;

			add_line(
			    p->arena, s, apt_line_parse(p->arena, path, str_slice(text, 0, end)));
			text = str_from(text, end);
		}
	}
	return 0;
}

static void
plan_files(struct arena *ar, const struct sources *s, struct repo_plan *plan)
{
	for (size_t i = 0; i < s->contents->len; i++) {
		const char *path = s->contents->keys[i]->str.ptr;
		struct str old = s->contents->items[i]->str;
		struct buf text = buf_new(ar);

		for (size_t k = 0; k < s->len; k++) {
			if (strcmp(s->lines[k].file, path) != 0 || s->lines[k].text.len == 0)
				continue;
			if (text.len > 0 && !str_ends(buf_str(&text), "\n"))
				buf_add_char(&text, '\n');
			buf_add(&text, s->lines[k].text);
		}
		repo_plan_file(plan, ar, path, old, buf_str(&text));
		if (text.len == 0 && old.len > 0 && path_within(path, SOURCES_DIR))
			dict_set(plan->files, path, value_none());
	}
}

static struct value *
apt_list(struct pkg *p, UNUSED const struct repo_args *a)
{
	struct value *repos = dict_new(p->arena);
	struct sources s;

	if (read_sources(p, NULL, &s) < 0)
		return NULL;
	for (size_t i = 0; i < s.len; i++)
		if (s.lines[i].valid)
			list_add(dict_ensure(repos, s.lines[i].uri, VALUE_LIST),
			    apt_line_describe(p->arena, &s.lines[i]));
	return repos;
}

static bool
is_ppa(const struct repo_args *a)
{
	return str_starts(str_of(a->repo), "ppa:");
}

static int
named_line(struct pkg *p, const struct repo_args *a, struct apt_line *line)
{
	const char *text = is_ppa(a) ? ppa_line(p, a->repo, a->ppa_auth) : a->repo;

	if (text == NULL)
		return -1;
	*line = apt_line_parse(p->arena, SOURCES_FILE, str_trim(str_of(text)));
	if (!line->valid || str_find(line->text, STR("\n")) != STR_NOT_FOUND)
		return err_set(p->err,
		    "a repository of apt's is one line such as 'deb URI DIST COMPONENT'%s",
		    a->ppa != NULL ? "; ppa works only on Ubuntu and its derivatives" : "");
	return 0;
}

/* An address without what makes no difference: final slashes, and which of Launchpad's it is. */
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
same_place(const struct apt_line *line, const struct apt_line *wanted)
{
	return line->valid && line->text.len > 0 && strcmp(line->dist, wanted->dist) == 0 &&
	    str_equal(plain_uri(line->uri), plain_uri(wanted->uri));
}

static bool
overlaps(const struct apt_line *line, const struct apt_line *wanted)
{
	if (!same_place(line, wanted) || strcmp(line->type, wanted->type) != 0)
		return false;
	for (size_t i = 0; i < wanted->comps->len; i++)
		if (list_find(line->comps, wanted->comps->items[i]) != CONTAINER_NOT_FOUND)
			return true;
	return wanted->comps->len == 0 || line->comps->len == 0;
}

/* The line that stands for a repository: one that is as wanted, or else in use, or else any. */
static struct apt_line *
find_line(const struct sources *s, const struct apt_line *wanted)
{
	struct apt_line *found = NULL;
	int best = 0;

	for (size_t i = 0; i < s->len; i++) {
		struct apt_line *line = &s->lines[i];

		if (!overlaps(line, wanted))
			continue;
		int rank = 1 + 4 * !line->disabled +
		    2 * value_equal(line->architectures, wanted->architectures) +
		    apt_line_same(line, wanted);
		if (rank > best) {
			best = rank;
			found = line;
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

	/* Read back, it compares with what a later run finds. */
	apt_line_format(p->arena, line);
	*line = apt_line_parse(p->arena, line->file, line->text);
	if (!line->valid || str_find(str_trim(line->text), STR("\n")) != STR_NOT_FOUND)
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

/* On recent Ubuntu, add-apt-repository gives an archive a file of its own in the newer format. */
static const char *
find_ppa_stanza(struct pkg *p, const struct repo_args *a, const struct apt_line *wanted)
{
	struct value *paths = list_new(p->arena);

	if (is_ppa(a))
		repo_find_files(p->arena, SOURCES_DIR, ".sources", paths);
	for (size_t i = 0; i < paths->len; i++) {
		const char *text = fs_read_optional(p->arena, paths->items[i]->str.ptr);
		struct str rest = str_of(text != NULL ? text : "");
		size_t addresses = 0;
		bool found = false;
		struct str name;
		struct str value;

		while (dpkg_next_field(&rest, &name, &value)) {
			addresses += str_is(name, "URIs");
			found |= str_is(name, "URIs") &&
			    str_equal(plain_uri(str_dup(p->arena, value)), plain_uri(wanted->uri));
		}
		if (found && addresses == 1)
			return paths->items[i]->str.ptr;
	}
	return NULL;
}

/* Puts `wanted` in place of `old`, which may be NULL, or at the end of its own file. */
static void
place_line(
    struct arena *ar, struct sources *s, struct apt_line *old, struct apt_line wanted, bool alone)
{
	for (size_t i = 0; alone && i < s->len; i++)
		if (strcmp(s->lines[i].file, wanted.file) == 0)
			s->lines[i].text = STR("");
	if (old != NULL && strcmp(old->file, wanted.file) == 0) {
		*old = wanted;
		return;
	}
	if (old != NULL)
		old->text = STR("");
	add_line(ar, s, wanted);
}

/* Salt does not move a line that is right, nor fetch its key again. */
static int
apt_plan_add(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *file = a->file != NULL ? path_normalize(p->arena, a->file) : NULL;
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
	struct apt_line *old = find_line(&s, &wanted);
	const char *stanza = old == NULL ? find_ppa_stanza(p, a, &wanted) : NULL;

	if (old == NULL)
		old = find_line(&s, &named);
	if (old != NULL && !value_given(a->comments) && *wanted.comment == '\0')
		wanted.comment = old->comment;
	if (old != NULL && is_ppa(a)) {
		wanted.uri = old->uri;
		wanted.signed_by = old->signed_by;
	}
	wanted.file = file != NULL ? file : (old != NULL ? old : &named)->file;
	apt_line_format(p->arena, &wanted);

	bool right = stanza != NULL || (old != NULL && apt_line_same(old, &wanted));
	bool has_key = a->key_url != NULL || a->key_text != NULL || a->keyid->len > 0 || is_ppa(a);

	if (old != NULL)
		plan->before = apt_line_describe(p->arena, old);
	plan->after = right && old != NULL ? plan->before : apt_line_describe(p->arena, &wanted);
	plan->keyring = *wanted.signed_by == '/' ? wanted.signed_by : NULL;
	plan->needs_key =
	    has_key && (!right || (plan->keyring != NULL && !fs_exists(plan->keyring)));
	if (!right) {
		place_line(p->arena, &s, old, wanted, a->clean_file);
		plan_files(p->arena, &s, plan);
	}
	return 0;
}

/* Takes the components off a line, and drops it if none are left. */
static void
remove_components(struct arena *ar, struct apt_line *line, const struct value *comps)
{
	struct value *kept = list_new(ar);

	for (size_t i = 0; comps->len > 0 && i < line->comps->len; i++)
		if (list_find(comps, line->comps->items[i]) == CONTAINER_NOT_FOUND)
			list_add(kept, line->comps->items[i]);
	line->comps = kept;
	line->text = STR("");
	if (kept->len > 0)
		apt_line_format(ar, line);
}

static int
apt_plan_remove(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	struct apt_line named;
	struct sources s;

	if (named_line(p, a, &named) < 0 || read_sources(p, NULL, &s) < 0)
		return -1;
	const struct apt_line *found = find_line(&s, &named);
	const char *stanza = find_ppa_stanza(p, a, &named);

	if (found != NULL)
		plan->before = apt_line_describe(p->arena, found);
	if (stanza != NULL)
		dict_set(plan->files, stanza, value_none());
	for (size_t i = 0; i < s.len; i++) {
		struct apt_line *line = &s.lines[i];

		if ((is_ppa(a) ? same_place : overlaps)(line, &named) &&
		    (named.architectures->len == 0 || line->architectures->len == 0 ||
			value_equal(line->architectures, named.architectures)))
			remove_components(p->arena, line, named.comps);
	}
	plan_files(p->arena, &s, plan);
	return 0;
}

const struct repo_format repo_format_apt = { apt_list, apt_plan_add, apt_plan_remove };
