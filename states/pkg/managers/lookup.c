#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"

const char *
pkg_normalize(struct pkg *p, const struct pkg_database *database, const char *name)
{
	char mark = p->manager->architecture_mark;
	const char *end = mark != 0 && p->options->normalize ? strrchr(name, mark) : NULL;

	if (end == NULL ||
	    (strcmp(end + 1, database->architecture) != 0 &&
		!str_among(end + 1, mark == ':' ? "all any" : "noarch")))
		return name;
	return str_dup(p->arena, (struct str){ name, (size_t)(end - name) });
}

static int
add_requested(struct pkg *p, const struct pkg_database *database, struct value *requested,
    struct str name, const char *version)
{
	size_t end = strcspn(str_dup(p->arena, name), "<>=(");

	/* NAME=VERSION, as apt and apk write it. rpm's capabilities have signs in parentheses. */
	if (version == NULL && end < name.len && name.ptr[end] != '(') {
		version = str_dup(p->arena, str_trim(str_from(name, end)));
		name = str_trim(str_slice(name, 0, end));
	}
	const char *key = pkg_normalize(p, database, str_dup(p->arena, name));

	if (*key == '\0' || *key == '-')
		return err_set(p->err, "'%s' is not the name of a package", key);
	if (dict_get(requested, key) != NULL)
		return err_set(p->err, "the package %s is listed twice", key);
	dict_set_text(requested, key, version != NULL && *version != '\0' ? version : NULL);
	return 0;
}

static struct value *
read_entries(struct pkg *p, const struct pkg_database *database, const char *argument,
    const struct value *entries)
{
	struct value *requested = dict_new(p->arena);

	if (entries->kind == VALUE_STR)
		entries = yaml_argument(p->arena, entries->str);
	if (!value_is_sequence(entries))
		return err_null(
		    p->err, "%s must be a list, not %s", argument, value_type_name(entries));
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];
		bool pair = entry->kind == VALUE_DICT && entry->len == 1;
		const struct value *name = pair ? entry->keys[0] : entry;
		const struct value *version = pair ? entry->items[0] : value_none();

		if (!value_given(name) || value_is_container(name) || value_is_container(version))
			return err_null(p->err,
			    "%s: %s is neither a name nor one name with its value", argument,
			    value_repr(p->arena, entry));
		if (add_requested(p, database, requested, value_show(p->arena, name),
			value_given(version) ? value_show_text(p->arena, version) : NULL) < 0)
			return err_null_wrap(p->err, "%s", argument);
	}
	return requested;
}

bool
pkg_none_listed(const struct pkg_args *a)
{
	return (value_is_sequence(a->pkgs) || value_is_sequence(a->sources)) &&
	    !value_truthy(a->pkgs) && !value_truthy(a->sources);
}

struct value *
pkg_requested(struct pkg *p, const struct pkg_database *database, const struct pkg_args *a)
{
	struct value *requested = dict_new(p->arena);
	const char *version =
	    value_truthy(a->version) ? value_show_text(p->arena, a->version) : NULL;
	struct str name;

	if (value_truthy(a->pkgs))
		return read_entries(p, database, "pkgs", a->pkgs);
	if (a->name == NULL)
		return err_null(p->err, "name or pkgs is needed");
	if (p->state != NULL)
		return add_requested(p, database, requested, str_of(a->name), version) < 0 ?
		    NULL :
		    requested;
	for (struct str rest = str_of(a->name); str_next_field(&rest, ",", &name);)
		if (add_requested(p, database, requested, str_trim(name), version) < 0)
			return NULL;
	return requested;
}

struct value *
pkg_take_latest(struct pkg *p, struct value *requested)
{
	struct value *latest = dict_new(p->arena);

	for (size_t i = 0; requested != NULL && i < requested->len; i++) {
		if (!value_is_text(requested->items[i], "latest"))
			continue;
		container_replace(requested, i, value_none());
		dict_put(latest, requested->keys[i], value_none());
	}
	return latest;
}

struct value *
pkg_sources(struct pkg *p, const struct pkg_database *database, const struct pkg_args *a)
{
	if (value_truthy(a->pkgs))
		return err_null(p->err, "pkgs and sources cannot be used together");
	struct value *sources = read_entries(p, database, "sources", a->sources);

	for (size_t i = 0; sources != NULL && i < sources->len; i++)
		if (!value_given(sources->items[i]))
			return err_null(p->err, "sources: '%s' needs the form NAME: FILE",
			    sources->keys[i]->str.ptr);
	return sources;
}

static int
identify(struct pkg *p, const char *path, struct str *name, struct str *version)
{
	const char *identity = p->manager->identify(p, path);

	if (identity == NULL)
		return -1;
	return str_cut(str_trim(str_of(identity)), " ", name, version) ?
	    0 :
	    err_set(p->err, "%s is not a package", path);
}

int
pkg_request_source(struct pkg *p, struct pkg_request *request, const char *name, const char *url)
{
	const char *path = pkg_fetch_file(p, url, p->manager->suffix);
	struct str own_name;
	struct str version;

	if (path == NULL || identify(p, path, &own_name, &version) < 0)
		return err_wrap(p->err, "the source of %s", name);
	/* The name may have an architecture after that in the file. */
	if (!str_is(own_name, name) &&
	    !str_starts(str_of(name),
		str_printf(p->arena, "%.*s%c", STR_ARG(own_name),
		    p->manager->architecture_mark != 0 ? p->manager->architecture_mark : ' '))) {
		if (p->state != NULL)
			return err_set(p->err, "the source of %s holds the package %.*s", name,
			    STR_ARG(own_name));
		name = str_dup(p->arena, own_name);
	}
	dict_set(request->requested, name, value_str(p->arena, version));
	dict_set_text(request->files, name, path);
	return 0;
}

const char *
pkg_names_text(struct arena *ar, const struct value *dict)
{
	return value_join(ar, dict_keys(ar, dict), ", ").ptr;
}

const char *const *
pkg_names(struct arena *ar, const struct value *dict)
{
	struct words names = words_new(ar);

	for (size_t i = 0; i < dict->len; i++)
		words_add(&names, dict->keys[i]->str.ptr);
	return names.items;
}

struct version_rules
pkg_rules(const struct pkg *p)
{
	return (struct version_rules){ p->manager->order, p->options->ignore_epoch, false };
}

struct value *
pkg_unmet(struct pkg *p, struct version_rules rules, const struct value *wanted,
    const struct value *packages)
{
	struct value *unmet = dict_new(p->arena);

	for (size_t i = 0; i < wanted->len; i++)
		if (version_newest(p->arena, rules, dict_find(packages, wanted->keys[i]),
			wanted->items[i]) == NULL)
			dict_put(unmet, wanted->keys[i], wanted->items[i]);
	return unmet;
}

struct value *
pkg_version_text(struct arena *ar, const struct value *packages, const char *name)
{
	const struct value *versions = dict_get(packages, name);

	return value_str(ar, versions != NULL ? value_join(ar, versions, ",") : STR(""));
}

struct value *
pkg_old_new(struct arena *ar, struct value *old, struct value *new)
{
	struct value *change = dict_new(ar);

	dict_set(change, "old", old);
	dict_set(change, "new", new);
	return change;
}

struct value *
pkg_differences(struct arena *ar, const struct value *before, const struct value *after)
{
	struct value *changes = dict_new(ar);
	struct value *all = container_clone(ar, after);

	dict_extend(all, before);
	for (size_t i = 0; i < all->len; i++) {
		const char *name = all->keys[i]->str.ptr;

		if (!value_equal(dict_get(before, name), dict_get(after, name)))
			dict_set(changes, name,
			    pkg_old_new(ar, pkg_version_text(ar, before, name),
				pkg_version_text(ar, after, name)));
	}
	return changes;
}

struct value *
pkg_candidates(struct pkg *p, const struct value *names)
{
	const struct pkg_manager *m = p->manager;
	struct value *candidates = dict_new(p->arena);

	if (names->len == 0)
		return candidates;
	const struct value *offered =
	    (m->candidates != NULL ? m->candidates : m->available)(p, pkg_names(p->arena, names));
	if (offered == NULL)
		return NULL;
	for (size_t i = 0; i < names->len; i++) {
		const struct value *versions = dict_find(offered, names->keys[i]);

		if (versions != NULL)
			dict_put(candidates, names->keys[i], versions->items[versions->len - 1]);
	}
	return candidates;
}

int
pkg_direction(struct pkg *p, const struct pkg_database *database, const char *name,
    const struct value *version)
{
	const struct value *versions = dict_get(database->installed, name);

	if (versions == NULL || !value_given(version))
		return 1;
	if (p->manager->order(version->str, versions->items[0]->str) < 0)
		return -1;
	return p->manager->order(version->str, versions->items[versions->len - 1]->str) > 0;
}

static struct value *
describe_download(struct arena *ar, const char *path, const struct stat *info)
{
	struct value *details = dict_new(ar);
	char date[sizeof("YYYY-MM-DDThh:mm:ss")] = "";
	struct tm parts;

	if (gmtime_r(&info->st_ctime, &parts) != NULL)
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &parts);
	dict_set_text(details, "path", path);
	dict_set_int(details, "size", info->st_size);
	dict_set_int(details, "creation_date_time_t", info->st_ctime);
	dict_set_text(details, "creation_date_time", date);
	return details;
}

/* Identifying a file starts a program, so files with unlikely names are skipped. */
static bool
may_hold(struct pkg *p, const char *file, const struct value *names)
{
	if (strstr(file, p->manager->suffix) == NULL)
		return false;
	for (size_t i = 0; names != NULL && i < names->len; i++)
		if (str_starts(str_of(file), names->keys[i]->str.ptr))
			return true;
	return names == NULL;
}

/* What cannot be read, such as half a download, does not count. */
static void
find_downloads(struct pkg *p, const char *dir, const struct value *names, struct value *packages,
    struct value *details)
{
	struct str name;
	struct str version;
	struct stat info;

	for (char **entry = fs_list(p->arena, dir, p->err); entry != NULL && *entry != NULL;
	     entry++) {
		const char *path = path_join(p->arena, dir, *entry);

		if (lstat(path, &info) < 0)
			continue;
		if (S_ISDIR(info.st_mode)) {
			find_downloads(p, path, names, packages, details);
		} else if (may_hold(p, *entry, names) && identify(p, path, &name, &version) == 0) {
			version_add(p->arena, p->manager->order, packages, name, version);
			if (details != NULL)
				dict_put(dict_ensure(details, str_dup(p->arena, name), VALUE_DICT),
				    value_str(p->arena, version),
				    describe_download(p->arena, path, &info));
		}
	}
}

struct value *
pkg_downloaded(struct pkg *p, const struct value *names, struct value *details)
{
	struct value *packages = dict_new(p->arena);

	if (p->manager->cache == NULL) {
		pkg_cannot(p, "downloading packages");
		return NULL;
	}
	find_downloads(p, p->manager->cache, names, packages, details);
	return packages;
}

struct value *
pkg_group(struct pkg *p, const char *name)
{
	struct value *members = dict_new(p->arena);

	for (const char *const *kind = WORDS("mandatory", "default", "optional", "conditional");
	     *kind != NULL; kind++)
		dict_set(members, *kind, list_new(p->arena));
	if (*name == '-')
		return err_null(p->err, "'%s' is not the name of a group", name);
	int rc = p->manager->group != NULL ? p->manager->group(p, name, members) :
					     pkg_cannot(p, "a group of packages");
	return rc < 0 ? NULL : members;
}

struct value *
pkg_verify(
    struct pkg *p, const char *name, const struct value *ignore_types, const struct value *options)
{
	if (p->manager->verify == NULL) {
		pkg_cannot(p, "verifying packages");
		return NULL;
	}
	struct value *altered = p->manager->verify(p, name, options);

	for (size_t i = altered != NULL ? altered->len : 0; i-- > 0;) {
		const char *type = dict_text(altered->items[i], "type");

		if (type != NULL && list_has_text(ignore_types, type))
			container_remove_at(altered, i);
	}
	return altered;
}
