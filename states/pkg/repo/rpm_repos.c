/* The repositories of dnf, yum and zypper: the sections of their .repo files. */

#include <string.h>

#include "base/arena.h"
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
#include "states/lib/text_file.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/repo.h"
#include "states/pkg/repo/rpm_section.h"
#include "thin/state.h"

#define OWN_OVERRIDES "/etc/dnf/repos.override.d"
#define VENDOR_OVERRIDES "/usr/share/dnf5/repos.override.d"
#define ZYPPER_FLAGS "enabled autorefresh keeppackages gpgcheck repo_gpgcheck pkg_gpgcheck"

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

	if (p->manager == &pkg_dnf5)
		usual = "/etc/yum.repos.d,/etc/distro.repos.d,/usr/share/dnf5/repos.d";
	struct value *dirs = list_split(
	    p->arena, value_truthy(a->basedir) ? a->basedir : value_text(p->arena, usual), ",");

	return list_split(p->arena, value_str(p->arena, value_join(p->arena, dirs, ",")), ",");
}

/* The array ends with a file whose name is NULL. */
static struct text_file *
read_each(struct pkg *p, const struct value *paths)
{
	struct text_file *files = arena_alloc(p->arena, (paths->len + 1) * sizeof(*files));

	for (size_t i = 0; i < paths->len; i++)
		if (text_file_read(p->task, paths->items[i]->str.ptr, NULL, &files[i]) < 0)
			return NULL;
	files[paths->len].name = NULL;
	return files;
}

static struct text_file *
read_files(struct pkg *p, const struct repo_args *a)
{
	const struct value *dirs = directories(p, a);
	struct value *paths = list_new(p->arena);

	for (size_t i = 0; i < dirs->len; i++)
		if (repo_find_files(p, dirs->items[i]->str.ptr, ".repo", paths) < 0)
			return NULL;
	return read_each(p, paths);
}

/* dnf 5 applies these after all repositories, by name. One in /etc hides the vendor's namesake. */
static struct text_file *
read_overrides(struct pkg *p)
{
	struct value *paths = list_new(p->arena);
	struct value *by_name = dict_new(p->arena);

	if (p->manager == &pkg_dnf5 &&
	    (repo_find_files(p, VENDOR_OVERRIDES, ".repo", paths) < 0 ||
		repo_find_files(p, OWN_OVERRIDES, ".repo", paths) < 0))
		return NULL;
	for (size_t i = 0; i < paths->len; i++)
		dict_set(by_name, path_basename(paths->items[i]->str.ptr), paths->items[i]);
	paths = value_sorted_keys(p->arena, by_name);
	for (size_t i = 0; i < paths->len; i++)
		container_replace(paths, i, dict_find(by_name, paths->items[i]));
	return read_each(p, paths);
}

static struct rpm_section
before_first(const struct pkg *p, struct text_file *file)
{
	return (struct rpm_section){ .file = file, .zypper = for_zypper(p) };
}

static bool
find_next(struct rpm_section *s, const char *id)
{
	while (rpm_section_next(s))
		if (strcmp(s->id, id) == 0)
			return true;
	return false;
}

static struct value *
describe(struct pkg *p, const struct rpm_section *s, struct text_file *overrides)
{
	struct value *repo = container_clone(p->arena, s->settings);

	for (; overrides->name != NULL; overrides++) {
		for (struct rpm_section over = before_first(p, overrides);
		     rpm_section_next(&over);) {
			dict_take(over.settings, "comments");
			if (str_glob(over.id, s->id))
				dict_extend(repo, over.settings);
		}
	}
	dict_set_text(
	    repo, for_zypper(p) ? "alias" : "file", for_zypper(p) ? s->id : s->file->name);
	for (size_t i = 0; for_zypper(p) && i < repo->len; i++)
		if (str_among(repo->keys[i]->str.ptr, ZYPPER_FLAGS))
			container_replace(
			    repo, i, value_bool(repo_is_true(p->arena, repo->items[i])));
	return repo;
}

static struct value *
rpm_list(struct pkg *p, const struct repo_args *a)
{
	struct value *repos = dict_new(p->arena);
	struct text_file *overrides = read_overrides(p);
	struct text_file *file = overrides != NULL ? read_files(p, a) : NULL;

	for (; file != NULL && file->name != NULL; file++)
		for (struct rpm_section s = before_first(p, file); rpm_section_next(&s);)
			dict_set(repos, s.id, describe(p, &s, overrides));
	return file != NULL ? repos : NULL;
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
	if (a->humanname != NULL || a->names_by_id)
		dict_set_text(wanted, "name", a->humanname != NULL ? a->humanname : a->repo);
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
has_setting(struct pkg *p, const struct rpm_section *s, const char *name, struct value *wanted)
{
	struct value *current = dict_get(s->settings, name);

	/* A repository is enabled by default, but a new one says so. */
	if (current == NULL)
		return !value_given(wanted) ||
		    (s->settings->len > 0 && strcmp(name, "enabled") == 0 && value_truthy(wanted));
	if (wanted->kind == VALUE_BOOL)
		return repo_is_true(p->arena, current) == wanted->boolean;
	if (for_zypper(p) && strcmp(name, "baseurl") == 0 && wanted->kind == VALUE_STR)
		return str_equal(
		    plain_url(p->arena, current->str), plain_url(p->arena, wanted->str));
	return value_given(wanted) &&
	    value_equal(value_lines(p->arena, current), value_lines(p->arena, wanted));
}

/* Changes the settings that differ in place, and adds the missing ones at the section's end. */
static int
edit_section(
    struct pkg *p, const struct repo_args *a, struct rpm_section *s, const struct value *wanted)
{
	bool keeps_name = a->humanname == NULL && dict_get(s->settings, "name") != NULL;

	for (size_t i = 0; i < wanted->len; i++) {
		const char *name = wanted->keys[i]->str.ptr;

		if (!has_setting(p, s, name, wanted->items[i]) &&
		    !(keeps_name && strcmp(name, "name") == 0) &&
		    rpm_section_set(s, name, value_lines(p->arena, wanted->items[i])) < 0)
			return -1;
	}
	s->end = s->start;
	rpm_section_next(s);
	if (dict_get(s->settings, "baseurl") == NULL &&
	    dict_get(s->settings, "mirrorlist") == NULL &&
	    dict_get(s->settings, "metalink") == NULL)
		return err_set(p->err, "the repository needs baseurl, mirrorlist or metalink");
	state_note_managed(p->task, s->file->name);
	return 0;
}

/* Changes the override that has the last word on a setting, if there is one and it disagrees. */
static int
edit_override(struct pkg *p, struct text_file *overrides, const char *id, const char *name,
    struct value *wanted)
{
	struct rpm_section last = { 0 };

	for (struct text_file *file = overrides; file->name != NULL; file++)
		for (struct rpm_section s = before_first(p, file); rpm_section_next(&s);)
			if (str_glob(s.id, id) && dict_get(s.settings, name) != NULL)
				last = s;
	if (last.file == NULL || has_setting(p, &last, name, wanted))
		return 0;
	if (strcmp(last.id, id) != 0 || !path_within(last.file->name, OWN_OVERRIDES))
		return err_set(
		    p->err, "[%s] in %s overrides the setting %s", last.id, last.file->name, name);
	if (rpm_section_set(&last, name, value_lines(p->arena, wanted)) < 0)
		return -1;
	/* Removing a setting may uncover an earlier one. */
	return value_given(wanted) ? 0 : edit_override(p, overrides, id, name, wanted);
}

/* Returns the overrides as they will be. */
static struct text_file *
plan_overrides(struct pkg *p, const struct repo_args *a, const char *id, const struct value *wanted,
    struct repo_plan *plan)
{
	struct text_file *overrides = read_overrides(p);

	for (size_t i = 0; overrides != NULL && i < wanted->len; i++) {
		const char *name = wanted->keys[i]->str.ptr;

		if (!str_among(name, a->humanname != NULL ? "comments" : "comments name") &&
		    edit_override(p, overrides, id, name, wanted->items[i]) < 0)
			return NULL;
	}
	for (struct text_file *file = overrides; file != NULL && file->name != NULL; file++)
		repo_plan_file(plan, file, false);
	return overrides;
}

/* A new section goes at the end of the file that is named after the repository. */
static int
plan_new(struct pkg *p, const struct repo_args *a, const struct value *wanted,
    struct text_file *overrides, struct repo_plan *plan)
{
	const struct value *dirs = directories(p, a);
	struct text_file file;
	struct rpm_section s = before_first(p, &file);
	size_t at = 0;

	if (!str_only(str_of(a->repo), RPM_ID_BYTES) ||
	    (!for_zypper(p) && strchr(a->repo, ' ') != NULL))
		return err_set(p->err, "'%s' cannot be the ID of a repository", a->repo);
	while (at < dirs->len && !fs_is_dir(dirs->items[at]->str.ptr))
		at++;
	if (at == dirs->len)
		return err_unmet(p->err, "there is no directory for repositories: %s",
		    value_join(p->arena, dirs, ", ").ptr);
	if (text_file_read(p->task,
		str_printf(p->arena, "%s/%s.repo", dirs->items[at]->str.ptr, a->repo), NULL,
		&file) < 0 ||
	    text_file_append(&file, str_of(str_printf(p->arena, "[%s]", a->repo))) < 0 ||
	    text_file_append(&file, STR("")) < 0 || !find_next(&s, a->repo) ||
	    edit_section(p, a, &s, wanted) < 0)
		return -1;
	plan->after = describe(p, &s, overrides);
	repo_plan_file(plan, &file, false);
	return 0;
}

/* dnf's own command makes the file for a project on Copr. */
static int
plan_copr(struct pkg *p, const struct repo_args *a, struct value *wanted, struct repo_plan *plan)
{
	const char *project = a->repo + strlen("copr:");
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS(p->manager->program, "--assumeyes", "copr", "enable", project));
	plan->command = argv.items;
	plan->after = wanted;
	return *project == '-' ? err_set(p->err, "copr must be OWNER/NAME") : 0;
}

/* An address, a list of mirrors or a metalink replaces those of the three that are not given. */
static int
check_settings(struct pkg *p, struct value *wanted)
{
	bool direct = value_given(dict_get(wanted, "baseurl"));
	bool mirrored = value_given(dict_get(wanted, "mirrorlist"));

	if (direct && mirrored)
		return err_set(p->err, "baseurl and mirrorlist cannot be used together");
	bool located = direct || mirrored || value_given(dict_get(wanted, "metalink"));

	for (const char *const *name = WORDS("baseurl", "mirrorlist", "metalink"); *name != NULL;
	     name++)
		if (located && dict_get(wanted, *name) == NULL)
			dict_set(wanted, *name, value_none());
	for (size_t i = 0; i < wanted->len; i++)
		if (!str_only(wanted->keys[i]->str, RPM_ID_BYTES))
			return err_set(p->err, "'%s' cannot be the name of a setting",
			    wanted->keys[i]->str.ptr);
	return 0;
}

/* An ID that is in several files is changed, or removed, in all of them. */
static int
rpm_plan_add(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *id = section_id(p, a);
	struct value *wanted = wanted_settings(p, a);
	struct text_file *file = check_settings(p, wanted) < 0 ? NULL : read_files(p, a);
	struct text_file *old_overrides = file != NULL ? read_overrides(p) : NULL;
	struct text_file *overrides =
	    old_overrides != NULL ? plan_overrides(p, a, id, wanted, plan) : NULL;
	bool found = false;

	if (overrides == NULL)
		return -1;
	for (; file->name != NULL; file++) {
		for (struct rpm_section s = before_first(p, file); find_next(&s, id);
		     found = true) {
			struct value *before = describe(p, &s, old_overrides);

			if (edit_section(p, a, &s, wanted) < 0)
				return -1;
			if (!found) {
				plan->before = before;
				plan->after = describe(p, &s, overrides);
			}
		}
		repo_plan_file(plan, file, false);
	}
	if (found)
		return 0;
	if (plan->command != NULL)
		return err_set(
		    p->err, "%s succeeded, but made no repository %s", p->manager->program, id);
	return (id != a->repo ? plan_copr(p, a, wanted, plan) :
				plan_new(p, a, wanted, overrides, plan));
}

static int
rpm_plan_remove(struct pkg *p, const struct repo_args *a, struct repo_plan *plan)
{
	const char *id = section_id(p, a);
	struct text_file *overrides = read_overrides(p);
	struct text_file *file = overrides != NULL ? read_files(p, a) : NULL;

	for (; file != NULL && file->name != NULL; file++) {
		for (struct rpm_section s = before_first(p, file); find_next(&s, id);) {
			if (plan->before->len == 0)
				plan->before = describe(p, &s, overrides);
			rpm_section_remove(&s);
		}
		repo_plan_file(
		    plan, file, text_file_differs(file) && str_trim(text_file_text(file)).len == 0);
	}
	return file != NULL ? 0 : -1;
}

const struct repo_format repo_format_rpm = { rpm_list, rpm_plan_add, rpm_plan_remove, NULL };
