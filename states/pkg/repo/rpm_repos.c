#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/repo.h"

#define ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:+ "
#define ZYPPER_FLAGS "enabled autorefresh keeppackages gpgcheck repo_gpgcheck pkg_gpgcheck"

/* A repository in a .repo file, as dnf and zypper both have them. */
struct section {
	const char *path;
	struct str file; /* all of it */
	struct str text; /* a slice of that, from the heading to the next */
	const char *id;
	struct value *settings; /* text by name; the comments are a list under "comments" */
};

static bool
for_zypper(const struct pkg *p)
{
	return p->manager == &pkg_zypper;
}

static struct value *
directories(struct pkg *p, const struct repo_args *a)
{
	const char *usual = for_zypper(p) ? "/etc/zypp/repos.d" :
					    "/etc/yum.repos.d,/etc/yum/repos.d,/etc/distro.repos.d";
	struct value *dirs = list_split(
	    p->arena, value_truthy(a->basedir) ? a->basedir : value_text(p->arena, usual), ",");

	return list_split(p->arena, value_str(p->arena, value_join(p->arena, dirs, ",")), ",");
}

/* Takes a line off, with its end and with the indented lines that continue a setting. */
static struct str
take_entry(struct str *rest)
{
	struct str whole = *rest;
	struct str line;

	str_next_line(rest, &line);
	bool setting = !str_starts(line, "#") && str_find(line, STR("=")) != STR_NOT_FOUND;

	for (struct str ahead = *rest; setting && str_next_line(&ahead, &line) &&
	     (str_starts(line, " ") || str_starts(line, "\t")) && str_trim(line).len > 0;)
		*rest = ahead;
	return str_slice(whole, 0, whole.len - rest->len);
}

/* The name of an entry's setting, "comments" for a comment, or NULL. */
static const char *
read_entry(struct arena *ar, struct str entry, struct value **value)
{
	struct str name;

	entry = str_trim(entry);
	if (str_skip(&entry, "#")) {
		*value = value_str(ar, str_trim(entry));
		return "comments";
	}
	if (str_starts(entry, ";") || str_starts(entry, "[") || !str_cut(entry, "=", &name, &entry))
		return NULL;
	*value = value_str(ar, value_join(ar, list_split(ar, value_str(ar, entry), "\n"), "\n"));
	return str_ascii_lower(ar, str_trim(name));
}

/* Moves on to the section that follows `text` in the file. */
static bool
next_section(struct arena *ar, struct section *s)
{
	struct str rest = str_from(s->file, (size_t)(s->text.ptr - s->file.ptr) + s->text.len);
	struct value *value;

	while (rest.len > 0 && !str_starts(rest, "["))
		take_entry(&rest);
	if (rest.len == 0)
		return false;
	s->text = rest;
	s->id = str_dup(ar, str_slice(take_entry(&rest), 1, str_find(s->text, STR("]"))));
	s->settings = dict_new(ar);
	while (rest.len > 0 && !str_starts(rest, "[")) {
		const char *name = read_entry(ar, take_entry(&rest), &value);

		if (name != NULL && strcmp(name, "comments") == 0)
			list_add(dict_ensure(s->settings, name, VALUE_LIST), value);
		else if (name != NULL)
			dict_set(s->settings, name, value);
	}
	s->text.len -= rest.len;
	return true;
}

static struct section
file_start(const char *path, struct str file)
{
	return (struct section){ .path = path, .file = file, .text = str_slice(file, 0, 0) };
}

static struct value *
describe(struct pkg *p, const struct section *s)
{
	struct value *repo = container_clone(p->arena, s->settings);

	dict_set_text(repo, for_zypper(p) ? "alias" : "file", for_zypper(p) ? s->id : s->path);
	for (size_t i = 0; for_zypper(p) && i < repo->len; i++)
		if (str_among(repo->keys[i]->str.ptr, ZYPPER_FLAGS))
			container_replace(
			    repo, i, value_bool(repo_is_true(p->arena, repo->items[i])));
	return repo;
}

/* Looks for the section `id`: 1, 0 or -1. `passed`, unless NULL, gets those before it. */
static int
find_section(struct pkg *p, const struct repo_args *a, const char *id, struct section *s,
    struct value *passed)
{
	const struct value *dirs = directories(p, a);
	struct value *paths = list_new(p->arena);
	struct str file;

	for (size_t i = 0; i < dirs->len; i++)
		repo_find_files(p->arena, dirs->items[i]->str.ptr, ".repo", paths);
	for (size_t i = 0; i < paths->len; i++) {
		if (fs_read(p->arena, paths->items[i]->str.ptr, &file, p->err) < 0)
			return -1;
		for (*s = file_start(paths->items[i]->str.ptr, file); next_section(p->arena, s);) {
			if (id != NULL && strcmp(s->id, id) == 0)
				return 1;
			if (passed != NULL)
				dict_set(passed, s->id, describe(p, s));
		}
	}
	return 0;
}

static struct value *
rpm_list(struct pkg *p, const struct repo_args *a)
{
	struct value *repos = dict_new(p->arena);
	struct section s;

	return find_section(p, a, NULL, &s, repos) < 0 ? NULL : repos;
}

static const char *
section_id(struct pkg *p, const struct repo_args *a)
{
	struct str project = str_of(a->repo);

	if (!str_skip(&project, "copr:") || str_find(project, STR("/")) == STR_NOT_FOUND)
		return a->repo;
	const char *owner = str_skip(&project, "@") ? "group_" : "";

	return str_printf(p->arena, "copr:copr.fedorainfracloud.org:%s%s", owner,
	    str_replace(p->arena, project, "/", ":"));
}

/* What the arguments ask for, by the names that the file uses. None stands for removal. */
static struct value *
wanted_settings(struct pkg *p, const struct repo_args *a)
{
	static const char *const zypper_names[][2] = { { "url", "baseurl" },
		{ "cache", "keeppackages" } };
	struct value *wanted = dict_new(p->arena);

	for (size_t i = 0; i < a->settings->len; i++) {
		const char *name =
		    str_ascii_lower(p->arena, value_show(p->arena, a->settings->keys[i]));
		struct value *value = a->settings->items[i];

		for (size_t k = 0; for_zypper(p) && k < COUNT_OF(zypper_names); k++)
			if (strcmp(name, zypper_names[k][0]) == 0)
				name = zypper_names[k][1];
		if (!str_starts(str_of(name), "__"))
			dict_set(wanted, name,
			    value_truthy(value) || value_is_number(value) ? value : value_none());
	}
	if (a->humanname != NULL)
		dict_set_text(wanted, "name", a->humanname);
	if (repo_enabled(a) >= 0)
		dict_set_bool(wanted, "enabled", repo_enabled(a) > 0);
	if (for_zypper(p) && value_given(a->refresh))
		dict_set_bool(wanted, "autorefresh", value_truthy(a->refresh));
	if (value_given(a->comments)) {
		struct value *comments = list_split(p->arena,
		    value_str(p->arena, value_join(p->arena, list_of(p->arena, a->comments), "\n")),
		    "\n");

		for (size_t i = 0; i < comments->len; i++) {
			struct str comment = comments->items[i]->str;

			str_skip(&comment, "#");
			container_replace(comments, i, value_str(p->arena, str_trim(comment)));
		}
		dict_set(wanted, "comments", comments->len > 0 ? comments : value_none());
	}
	return wanted;
}

/* The lines of a setting's value. */
static struct value *
value_lines(struct arena *ar, struct value *value)
{
	if (value->kind == VALUE_BOOL)
		value = value_int(ar, value->boolean);
	return list_split(ar, value_str(ar, value_join(ar, list_of(ar, value), "\n")), "\n");
}

/* zypper writes addresses back in a spelling of its own. */
static struct str
plain_url(struct arena *ar, struct str url)
{
	while (str_ends(url, "/"))
		url.len--;
	return str_of(str_replace(ar, url, ":///", ":/"));
}

static bool
has_setting(struct pkg *p, const struct section *s, const char *name, struct value *wanted)
{
	struct value *current = dict_get(s->settings, name);

	if (current == NULL)
		return !value_given(wanted) ||
		    (s->text.len > 0 && strcmp(name, "enabled") == 0 && value_truthy(wanted));
	if (wanted->kind == VALUE_BOOL)
		return repo_is_true(p->arena, current) == wanted->boolean;
	if (for_zypper(p) && strcmp(name, "baseurl") == 0 && wanted->kind == VALUE_STR)
		return str_equal(
		    plain_url(p->arena, current->str), plain_url(p->arena, wanted->str));
	return value_given(wanted) &&
	    value_equal(value_lines(p->arena, current), value_lines(p->arena, wanted));
}

static void
add_setting(struct buf *text, const char *name, struct value *value)
{
	const struct value *lines = value_lines(text->arena, value);

	if (!value_given(value))
		return;
	if (strcmp(name, "comments") == 0)
		buf_printf(text, "# %s\n", value_join(text->arena, lines, "\n# ").ptr);
	else
		buf_printf(text, "%s=%s\n", name, value_join(text->arena, lines, "\n ").ptr);
}

/* The section with the settings that differ changed in place, or else added at its end. */
static struct str
edit_section(struct pkg *p, const struct section *s, const struct value *wanted)
{
	struct value *differing = dict_new(p->arena);
	struct buf text = buf_new(p->arena);
	struct value *ignored;

	for (size_t i = 0; i < wanted->len; i++)
		if (!has_setting(p, s, wanted->keys[i]->str.ptr, wanted->items[i]))
			dict_put(differing, wanted->keys[i], wanted->items[i]);
	if (differing->len == 0)
		return s->text;
	struct value *pending = container_clone(p->arena, differing);
	struct str rest =
	    s->text.len > 0 ? str_trim_right(s->text) : str_of(str_printf(p->arena, "[%s]", s->id));

	while (rest.len > 0) {
		struct str entry = take_entry(&rest);
		const char *name = read_entry(p->arena, entry, &ignored);

		if (name == NULL || dict_get(differing, name) == NULL)
			buf_printf(
			    &text, "%.*s%s", STR_ARG(entry), str_ends(entry, "\n") ? "" : "\n");
		else if (dict_get(pending, name) != NULL)
			add_setting(&text, name, dict_take(pending, name));
	}
	for (size_t i = 0; i < pending->len; i++)
		add_setting(&text, pending->keys[i]->str.ptr, pending->items[i]);
	buf_add_char(&text, '\n');
	return buf_str(&text);
}

static struct str
file_with(struct arena *ar, const struct section *s, struct str replacement)
{
	size_t start = (size_t)(s->text.ptr - s->file.ptr);
	struct buf file = buf_new(ar);

	buf_add(&file, str_slice(s->file, 0, start));
	if (file.len > 0 && !str_ends(buf_str(&file), "\n"))
		buf_add_char(&file, '\n');
	buf_add(&file, replacement);
	buf_add(&file, str_from(s->file, start + s->text.len));
	return buf_str(&file);
}

/* An empty section at the end of the file that is named after the repository. */
static int
new_section(struct pkg *p, const struct repo_args *a, const char *id, struct section *s)
{
	const struct value *dirs = directories(p, a);
	struct str file = STR("");
	size_t at = 0;

	if (!str_only(str_of(id), ID_LETTERS) || (!for_zypper(p) && strchr(id, ' ') != NULL))
		return err_set(p->err, "'%s' cannot be the ID of a repository", id);
	while (at < dirs->len && !fs_is_dir(dirs->items[at]->str.ptr))
		at++;
	if (at == dirs->len)
		return err_set(p->err, "there is no directory for repositories: %s",
		    value_join(p->arena, dirs, ", ").ptr);
	const char *path = str_printf(p->arena, "%s/%s.repo", dirs->items[at]->str.ptr, id);

	if (fs_exists(path) && fs_read(p->arena, path, &file, p->err) < 0)
		return -1;
	*s = (struct section){ path, file, str_from(file, file.len), id, dict_new(p->arena) };
	return 0;
}

/* A repository has either an address or a list of mirrors. */
static int
check_settings(struct pkg *p, struct value *wanted)
{
	bool direct = value_given(dict_get(wanted, "baseurl"));
	bool mirrored = value_given(dict_get(wanted, "mirrorlist"));

	if (direct && mirrored)
		return err_set(p->err, "baseurl and mirrorlist cannot be used together");
	if (direct || mirrored)
		dict_set(wanted, direct ? "mirrorlist" : "baseurl", value_none());
	for (size_t i = 0; i < wanted->len; i++)
		if (!str_only(wanted->keys[i]->str, ID_LETTERS))
			return err_set(p->err, "'%s' cannot be the name of a setting",
			    wanted->keys[i]->str.ptr);
	return 0;
}

static int
rpm_plan_add(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *id = section_id(p, a);
	struct value *wanted = wanted_settings(p, a);
	struct section s;
	int found = check_settings(p, wanted) < 0 ? -1 : find_section(p, a, id, &s, NULL);

	if (found == 0 && id != a->repo) {
		struct words argv = words_new(p->arena);

		words_extend(&argv,
		    WORDS(p->manager->program, "--assumeyes", "copr", "enable",
			a->repo + strlen("copr:")));
		plan->command = argv.items;
		plan->after = wanted;
		return *argv.items[argv.len - 1] == '-' ?
		    err_set(p->err, "copr must be OWNER/NAME") :
		    0;
	}
	if (found < 0 || (found == 0 && new_section(p, a, id, &s) < 0))
		return -1;
	if (found > 0)
		plan->before = describe(p, &s);
	struct str text = edit_section(p, &s, wanted);
	struct section edited = file_start(s.path, text);

	if (!next_section(p->arena, &edited) ||
	    (dict_get(edited.settings, "baseurl") == NULL &&
		dict_get(edited.settings, "mirrorlist") == NULL &&
		dict_get(edited.settings, "metalink") == NULL))
		return err_set(p->err, "the repository needs baseurl, mirrorlist or metalink");
	plan->after = describe(p, &edited);
	repo_plan_file(plan, p->arena, s.path, s.file, file_with(p->arena, &s, text));
	return 0;
}

static int
rpm_plan_remove(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	struct section s;
	int found = find_section(p, a, section_id(p, a), &s, NULL);

	if (found <= 0)
		return found;
	struct section others = file_start(s.path, file_with(p->arena, &s, STR("")));

	plan->before = describe(p, &s);
	dict_set(plan->files, s.path,
	    next_section(p->arena, &others) ? value_bytes(p->arena, others.file) : value_none());
	return 0;
}

const struct repo_format repo_format_rpm = { rpm_list, rpm_plan_add, rpm_plan_remove };
