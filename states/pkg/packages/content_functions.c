/* The pkg.* functions that describe installed packages and their files. */

#include "base/err.h"
#include "base/fs.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/packages/query.h"
#include "states/pkg/packages/tables.h"
#include "thin/agent.h"
#include "thin/function.h"

static const struct arg_spec names_spec[] = { QUERY_NAMES_ROW, QUERY_OPTION_ROWS, { 0 } };

/* The installed packages that the names stand for; all, if there are no names. */
static struct value *
installed_names(struct task *t, const struct query_args *a, bool insist, struct pkg *p)
{
	const struct pkg_database *database = query_begin(t, a, p);
	struct value *names = database != NULL ?
	    query_expand(t->arena, query_patterns(t->arena, a), database->installed) :
	    NULL;

	for (size_t i = names != NULL ? names->len : 0; i-- > 0;) {
		if (dict_find(database->installed, names->keys[i]) != NULL)
			continue;
		if (insist && dict_find(database->leftovers, names->keys[i]) == NULL)
			return err_null(
			    t->err, "the package %s is not installed", names->keys[i]->str.ptr);
		container_remove_at(names, i);
	}
	return names;
}

static const struct arg_spec info_spec[] = {
	QUERY_NAMES_ROW,
	ARG(struct query_args, failhard, ARG_BOOL, "a package that is not installed is an error",
	    .fallback = "True"),
	ARG(struct query_args, attr, ARG_ANY, "give only these keys"),
	ARG(struct query_args, all_versions, ARG_BOOL, "give a list for each package"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_info_installed(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *keys = list_split(t->arena, a->attr, ",");
	struct pkg p;
	struct value *names = installed_names(t, a, a->failhard, &p);

	if (names == NULL ||
	    (p.manager->describe == NULL && pkg_cannot(&p, "pkg.info_installed") < 0))
		return NULL;
	struct value *described = names->len > 0 ? p.manager->describe(&p, names) : names;
	for (size_t i = 0; described != NULL && i < described->len; i++) {
		struct value *info = described->items[i];

		for (size_t k = keys->len > 0 ? info->len : 0; k-- > 0;)
			if (list_find(keys, info->keys[k]) == CONTAINER_NOT_FOUND)
				container_remove_at(info, k);
		if (a->all_versions)
			container_replace(described, i, list_of(t->arena, info));
	}
	return described;
}

static const struct arg_spec owner_spec[] = {
	ARG_NAMED("paths", struct query_args, names, ARG_REST, "files"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_owner(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *answers = dict_new(t->arena);
	struct pkg p;

	if (pkg_open(t, &a->options, &p) < 0)
		return NULL;
	for (size_t i = 0; i < a->names->len; i++) {
		const char *path = value_show_text(t->arena, a->names->items[i]);
		const char *owner = p.manager->owner(&p, path);

		if (owner == NULL)
			return NULL;
		dict_set_text(answers, path, owner);
	}
	return query_unwrapped(t->arena, answers);
}

static const struct arg_spec which_spec[] = {
	ARG_NAMED("path", struct query_args, first, ARG_TEXT, "a file", .required = true),
	{ 0 },
};

static struct value *
function_which(struct task *t, const void *args)
{
	const char *path = ((const struct query_args *)args)->first;
	struct pkg p;

	if (*path != '/' || !fs_exists(path))
		return value_bool(false);
	const char *owner = pkg_open(t, NULL, &p) < 0 ? NULL : p.manager->owner(&p, path);

	if (owner == NULL)
		return NULL;
	return *owner != '\0' ? value_text(t->arena, owner) : value_none();
}

static struct value *
file_report(struct arena *ar, const char *key, struct value *files)
{
	struct value *report = dict_new(ar);

	dict_set(report, "errors", list_new(ar));
	dict_set(report, key, files);
	return report;
}

static struct value *
function_file_dict(struct task *t, const void *args)
{
	struct pkg p;
	struct value *packages = installed_names(t, args, true, &p);

	for (size_t i = 0; packages != NULL && i < packages->len; i++) {
		const char *paths = p.manager->files(&p, packages->keys[i]->str.ptr);

		if (paths == NULL)
			return NULL;
		container_replace(
		    packages, i, list_split(t->arena, value_text(t->arena, paths), "\n"));
	}
	return packages != NULL ? file_report(t->arena, "packages", packages) : NULL;
}

static struct value *
function_file_list(struct task *t, const void *args)
{
	const struct value *packages = dict_get(function_file_dict(t, args), "packages");
	struct value *paths = dict_new(t->arena);

	if (packages == NULL)
		return NULL;
	for (size_t i = 0; i < packages->len; i++)
		for (size_t k = 0; k < packages->items[i]->len; k++)
			dict_put(paths, packages->items[i]->items[k], value_none());
	return file_report(t->arena, "files", value_sorted_keys(t->arena, paths));
}

static const struct arg_spec verify_spec[] = {
	QUERY_NAMES_ROW,
	ARG(struct query_args, ignore_types, ARG_ANY,
	    "kinds of file to leave out: config, doc, ghost, license, readme"),
	ARG(struct query_args, verify_options, ARG_ANY,
	    "rpm's options without their dashes, such as nodeps"),
	QUERY_OPTION_ROWS,
	{ 0 },
};

static struct value *
function_verify(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *altered = dict_new(t->arena);
	struct pkg p;
	const struct value *names = installed_names(t, a, true, &p);

	for (size_t i = 0; names != NULL && i < names->len; i++) {
		const struct value *more = pkg_verify(&p, names->keys[i]->str.ptr,
		    list_split(t->arena, a->ignore_types, ","),
		    list_split(t->arena, a->verify_options, ","));

		if (more == NULL)
			return NULL;
		dict_extend(altered, more);
	}
	return names != NULL ? altered : NULL;
}

const struct function_def pkg_content_functions[] = {
	DEFINE("pkg.file_dict", "The files of installed packages, by package.", names_spec,
	    struct query_args, function_file_dict),
	DEFINE("pkg.file_list", "The files of installed packages.", names_spec, struct query_args,
	    function_file_list),
	DEFINE("pkg.info_installed", "What installed packages say of themselves.", info_spec,
	    struct query_args, function_info_installed),
	DEFINE("pkg.owner", "The package that a file belongs to, or ''.", owner_spec,
	    struct query_args, function_owner),
	DEFINE("pkg.verify", "The altered files of rpm packages.", verify_spec, struct query_args,
	    function_verify),
	DEFINE("pkg.which", "A file's package; None if it has none, False if there is no file.",
	    which_spec, struct query_args, function_which),
	{ .run = NULL },
};
