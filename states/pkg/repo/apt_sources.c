/* apt's repositories: which lines belong to one, and what has to become of them. */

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
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_files.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/apt_stanza.h"
#include "states/pkg/repo/ppa.h"
#include "states/pkg/repo/repo.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static struct value *
apt_list(struct pkg *p, UNUSED const struct repo_args *a)
{
	struct value *repos = dict_new(p->arena);
	struct apt_files s;

	if (apt_files_read(p, NULL, &s) < 0)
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
		if (apt_line_parse(ar, APT_SOURCES_FILE, lines->items[i]->str).valid ||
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
	*line = apt_line_parse(p->arena, APT_SOURCES_FILE, str_of(text != NULL ? text : ""));
	if (!line->valid)
		return err_set(p->err,
		    "a repository of apt's is one line such as 'deb URI DIST COMPONENT'%s",
		    a->ppa != NULL ? "; ppa works only on Ubuntu and its derivatives" : "");
	return 0;
}

static const struct value *
given_or(struct arena *ar, struct value *given, const char *own)
{
	if (!value_truthy(given))
		return list_of(ar, value_text(ar, own));
	return list_split(ar, value_str(ar, value_join(ar, list_of(ar, given), ",")), ",");
}

/* The name's line, once for each combination of `types`, `uris` and `suites`. */
static int
named_lines(struct pkg *p, const struct repo_args *a, struct apt_lines *lines)
{
	struct apt_line line;

	*lines = (struct apt_lines){ 0 };
	if (named_line(p, a, &line) < 0)
		return -1;
	if ((a->uri != NULL && value_truthy(a->uris)) ||
	    (a->dist != NULL && value_truthy(a->suites)))
		return err_set(p->err, "uri does not go with uris, nor dist with suites");
	const struct value *types = given_or(p->arena, a->types, line.type);
	const struct value *uris = given_or(p->arena, a->uris, line.uri);
	const struct value *suites = given_or(p->arena, a->suites, line.dist);

	for (size_t i = 0; i < types->len * uris->len * suites->len; i++) {
		line.type = types->items[i / suites->len / uris->len]->str.ptr;
		line.uri = uris->items[i / suites->len % uris->len]->str.ptr;
		line.dist = suites->items[i % suites->len]->str.ptr;
		apt_line_format(p->arena, &line);
		struct apt_line read = apt_line_parse(p->arena, line.file, line.text);

		if (!read.valid || !apt_line_same(&read, &line))
			return err_set(p->err,
			    "types, uris and suites must be lists of single words, or have commas "
			    "between them; a type is deb or deb-src");
		apt_lines_add(p->arena, lines, &line);
	}
	return lines->len > 0 ? 0 : err_set(p->err, "types, uris or suites names nothing");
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

/*
 * The line that stands for a repository: one that is as wanted, or else in use, or else any. Of
 * equals, it is the one in `file`, which may be NULL.
 */
static struct apt_entry *
find_line(const struct apt_files *s, const struct apt_line *wanted, const char *file)
{
	struct apt_entry *found = NULL;
	int best = 0;

	for (size_t i = 0; i < s->len; i++) {
		const struct apt_line *line = &s->entries[i].line;

		if (!overlaps(line, wanted))
			continue;
		int rank = 1 + 8 * !line->disabled + 4 * apt_line_same(line, wanted) +
		    2 * value_equal(line->architectures, wanted->architectures) +
		    (file != NULL && strcmp(line->file, file) == 0);
		if (rank > best) {
			best = rank;
			found = &s->entries[i];
		}
	}
	return found;
}

static void
set_trusted(struct arena *ar, struct apt_line *line, bool trusted)
{
	line->options = container_clone(ar, line->options);
	for (size_t i = line->options->len; i-- > 0;)
		if (str_starts(line->options->items[i]->str, "trusted="))
			container_remove_at(line->options, i);
	list_add_text(line->options, trusted ? "trusted=yes" : "trusted=no");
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
	if (value_given(a->trusted))
		set_trusted(p->arena, line, repo_is_true(p->arena, a->trusted));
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

static bool
brings_key(const struct repo_args *a)
{
	return a->key_url != NULL || a->key_text != NULL || a->keyid->len > 0;
}

static int
check_arguments(struct pkg *p, const struct repo_args *a, const struct apt_line *line)
{
	if (a->clean_file && a->file == NULL)
		return err_set(p->err, "clean_file needs file");
	if (!a->aptkey && *line->signed_by == '\0' &&
	    (brings_key(a) || !list_has_text(line->options, "trusted=yes")))
		return err_set(p->err, "aptkey: False needs signed-by in the repository's line");
	if (a->keyid->len > 0 && a->keyserver == NULL && !is_ppa(a))
		return err_set(p->err, "keyid needs keyserver");
	if (a->key_url != NULL && !a->allow_insecure_key &&
	    str_starts(str_trim(str_of(a->key_url)), "http:"))
		return err_set(p->err, "key_url is plain http, and allow_insecure_key is off");
	return 0;
}

/* Takes the components off a line, and drops it if none are left. */
static void
remove_components(struct arena *ar, struct apt_entry *entry, const struct value *comps)
{
	apt_line_drop_components(ar, &entry->line, comps);
	entry->dropped = comps->len == 0 || entry->line.comps->len == 0;
}

/* The lines that the run's other states are to put into a file. */
static struct apt_lines
lines_of_others(struct pkg *p, const char *file)
{
	const struct plan *plan = p->state != NULL ? p->state->plan : NULL;
	struct apt_lines lines = { 0 };

	for (size_t i = 0; plan != NULL && i < plan->len; i++) {
		const struct step *step = &plan->steps[i];
		const char *its_file = dict_text(step->low, "file");
		struct repo_args a = { .repo = step->name,
			.uri = dict_text(step->low, "uri"),
			.dist = dict_text(step->low, "dist"),
			.types = dict_get(step->low, "types"),
			.uris = dict_get(step->low, "uris"),
			.suites = dict_get(step->low, "suites"),
			.comps = dict_get(step->low, "comps"),
			.architectures = dict_get(step->low, "architectures") };
		struct apt_lines named;

		if (i == p->state->number || strcmp(step->function, "pkgrepo.managed") != 0 ||
		    its_file == NULL || strcmp(path_normalize(p->arena, its_file), file) != 0 ||
		    named_lines(p, &a, &named) < 0)
			continue;
		for (size_t n = 0; n < named.len; n++)
			if (apply_arguments(p, &a, &named.items[n]) == 0)
				apt_lines_add(p->arena, &lines, &named.items[n]);
	}
	return lines;
}

/* What another state names stays, or the two would undo each other's work on every run. */
static void
clean_file(struct pkg *p, struct apt_files *s, const char *file, struct apt_entry *own,
    const struct apt_lines *siblings)
{
	struct apt_lines others = lines_of_others(p, file);

	for (size_t i = 0; i < siblings->len; i++)
		apt_lines_add(p->arena, &others, &siblings->items[i]);
	for (size_t i = 0; i < s->len; i++)
		s->entries[i].dropped = strcmp(s->entries[i].line.file, file) == 0;
	for (size_t i = 0; i < others.len; i++) {
		struct apt_entry *named = find_line(s, &others.items[i], file);

		if (named != NULL)
			named->dropped = false;
	}
	if (own != NULL)
		own->dropped = false;
}

/* Puts `wanted` in place of `old`, which may be NULL, or at the end of its own file. */
static int
plan_line(struct pkg *p, struct apt_files *s, struct apt_entry *old, const struct apt_line *wanted,
    struct repo_plan *plan)
{
	bool in_place = old != NULL && strcmp(old->line.file, wanted->file) == 0;

	if (old != NULL && !in_place && strcmp(wanted->signed_by, APT_EMBEDDED_KEY) == 0)
		return err_set(p->err,
		    "the repository is in %s with its key, and cannot move to %s", old->line.file,
		    wanted->file);
	/* A repository is not disabled while another line still offers it. */
	for (size_t i = 0; wanted->disabled && i < s->len; i++) {
		struct apt_entry *entry = &s->entries[i];

		if (!entry->dropped && !entry->line.disabled && overlaps(&entry->line, wanted))
			remove_components(p->arena, entry, wanted->comps);
	}
	/* The line's other components stay in use, so the disabled ones get their own line. */
	if (old != NULL && wanted->disabled && !old->line.disabled && !old->dropped)
		return apt_files_plan(s, wanted, in_place ? old->stanza : NULL, plan);
	if (old != NULL) {
		old->line = *wanted;
		old->dropped = !in_place;
	}
	return apt_files_plan(s, in_place ? NULL : wanted, NULL, plan);
}

/* What the line in the file has, and the arguments leave open, stays. */
static void
inherit(const struct repo_args *a, const struct apt_entry *entry, struct apt_line *wanted)
{
	const struct apt_line *old = &entry->line;
	bool in_stanza = entry->stanza != NULL;

	if (!value_given(a->comments) && *wanted->comment == '\0')
		wanted->comment = old->comment;
	if (is_ppa(a) || (in_stanza && same_release(old, wanted)))
		wanted->uri = old->uri;
	/* Distributions name a key in their stanzas, which trees made for one-line entries do not.
	 */
	if (is_ppa(a) || (in_stanza && *wanted->signed_by == '\0' && !brings_key(a)))
		wanted->signed_by = old->signed_by;
	wanted->file = old->file;
}

/* A line that changes gets its key afresh. */
static int
plan_key(struct pkg *p, const struct repo_args *a, const struct apt_line *wanted, bool changes,
    struct repo_plan *plan)
{
	if ((!brings_key(a) && !is_ppa(a)) || strcmp(wanted->signed_by, APT_EMBEDDED_KEY) == 0)
		return 0;
	plan->keyring = *wanted->signed_by == '/' ? wanted->signed_by : NULL;
	if (plan->keyring != NULL)
		state_note_managed(p->task, plan->keyring);
	int missing = apt_keys_missing(p, a, plan->keyring);

	plan->needs_key |= changes || missing > 0;
	return MIN_OF(missing, 0);
}

/*
 * Plans one line of a state, whose other lines are `siblings`. As in Salt, a line that is right
 * stays in the file where it is.
 */
static int
plan_named(struct pkg *p, const struct repo_args *a, struct apt_files *s, const char *file,
    const struct apt_line *named, const struct apt_lines *siblings, struct repo_plan *plan)
{
	struct apt_line wanted = *named;

	if (apply_arguments(p, a, &wanted) < 0 || check_arguments(p, a, &wanted) < 0)
		return -1;
	struct apt_entry *old = find_line(s, &wanted, file);

	if (old == NULL)
		old = find_line(s, named, file);
	const struct apt_entry *model = old;

	for (size_t i = 0; model == NULL && i < siblings->len; i++)
		model = find_line(s, &siblings->items[i], file);
	if (model != NULL)
		inherit(a, model, &wanted);
	bool right = old != NULL && apt_line_same(&old->line, &wanted);

	if (file != NULL && !right && (a->file != NULL || model == NULL || model->stanza == NULL))
		wanted.file = file;
	if (apt_files_check_usable(p, s, wanted.file) < 0)
		return -1;
	apt_line_format(p->arena, &wanted);
	state_note_managed(p->task, wanted.file);
	if (!right || plan->after == NULL) {
		plan->before =
		    old != NULL ? apt_line_describe(p->arena, &old->line) : dict_new(p->arena);
		plan->after = right ? plan->before : apt_line_describe(p->arena, &wanted);
	}
	if (plan_key(p, a, &wanted, !right, plan) < 0)
		return -1;
	if (a->clean_file)
		clean_file(p, s, file, right ? old : NULL, siblings);
	if (old == NULL && model != NULL && strcmp(model->line.file, wanted.file) == 0)
		return apt_files_plan(s, &wanted, model->stanza, plan);
	return right ? apt_files_plan(s, NULL, NULL, plan) : plan_line(p, s, old, &wanted, plan);
}

static int
apt_plan_add(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *file = a->file != NULL ? path_normalize(p->arena, a->file) : NULL;
	struct apt_lines named;
	struct apt_files s;

	if (named_lines(p, a, &named) < 0)
		return -1;
	if (file == NULL && is_ppa(a))
		file = ppa_file(p, a->repo);
	if (apt_files_read(p, file, &s) < 0)
		return -1;
	for (size_t i = 0; i < named.len; i++) {
		struct apt_lines siblings = { 0 };

		/* The line before comes first, since a new line joins the first that exists. */
		for (size_t back = 1; back < named.len; back++) {
			struct apt_line line = named.items[(i + named.len - back) % named.len];

			if (apply_arguments(p, a, &line) == 0)
				apt_lines_add(p->arena, &siblings, &line);
		}
		if (i > 0)
			apt_files_scan(&s);
		if (plan_named(p, a, &s, file, &named.items[i], &siblings, plan) < 0)
			return -1;
	}
	return 0;
}

static int
apt_plan_remove(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *file = a->file != NULL ? path_normalize(p->arena, a->file) : NULL;
	struct apt_lines lines;
	struct apt_files s;

	if (named_lines(p, a, &lines) < 0 || apt_files_read(p, file, &s) < 0)
		return -1;
	for (size_t n = 0; n < lines.len; n++) {
		const struct apt_line *named = &lines.items[n];
		const struct apt_entry *found = find_line(&s, named, file);

		if (found != NULL && plan->before->len == 0)
			plan->before = apt_line_describe(p->arena, &found->line);
		for (size_t i = 0; i < s.len; i++)
			if ((is_ppa(a) ? same_release : overlaps)(&s.entries[i].line, named))
				remove_components(p->arena, &s.entries[i], named->comps);
	}
	return apt_files_plan(&s, NULL, NULL, plan);
}

const struct repo_format repo_format_apt = { apt_list, apt_plan_add, apt_plan_remove,
	apt_files_check };
