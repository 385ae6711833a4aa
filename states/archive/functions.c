/* The archive.* functions that read tar and zip files themselves. */

#include "base/err.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/family.h"
#include "states/archive/reader.h"
#include "states/archive/recipe.h"
#include "states/archive/unpack.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"

struct list_args {
	struct value *name;
	const char *archive_format;
	int64_t strip_components;
	bool verbose;
	const char *saltenv;
	const char *source_hash;
};

static const struct arg_spec list_spec[] = {
	ARG(struct list_args, name, ARG_ANY, "the archive's URL or path", .required = true,
	    .roles = ROLE_SOURCE),
	ARG(struct list_args, archive_format, ARG_TEXT, "tar or zip, if the name does not tell"),
	ARG_WITHOUT_EFFECT("options", "the compression is recognised without a program"),
	ARG(struct list_args, strip_components, ARG_INT, "leading directories to take off"),
	ARG_WITHOUT_EFFECT("clean", "a download is never kept"),
	ARG(struct list_args, verbose, ARG_BOOL, "give a dict of lists, by type"),
	ARG(struct list_args, saltenv, ARG_TEXT, "the environment of a salt:// URL"),
	ARG(struct list_args, source_hash, ARG_TEXT, "the archive's hash, or a file that has it",
	    .roles = ROLE_HASH),
	ARG_WITHOUT_EFFECT("use_etag", "a download is never kept"),
	{ 0 },
};

static const struct arg_spec is_encrypted_spec[] = {
	ARG(struct list_args, name, ARG_ANY, "the zip file's URL or path", .required = true,
	    .roles = ROLE_SOURCE),
	ARG_WITHOUT_EFFECT("clean", "a download is never kept"),
	ARG(struct list_args, saltenv, ARG_TEXT, "the environment of a salt:// URL"),
	ARG(struct list_args, source_hash, ARG_TEXT, "its hash, or a file that has it",
	    .roles = ROLE_HASH),
	ARG_WITHOUT_EFFECT("use_etag", "a download is never kept"),
	{ 0 },
};

static int
list_source(struct task *t, const struct list_args *a, const char *format, struct listing *listing)
{
	struct source_args fetch = SOURCE_UNHASHED;
	struct source source;
	struct recipe recipe;

	if (a->strip_components < 0)
		return err_set(t->err, "strip_components must not be negative");
	fetch.source_hash = a->source_hash;
	fetch.skip_verify = a->source_hash == NULL;
	if (a->saltenv != NULL)
		t->saltenv = a->saltenv;
	if (source_locate(t, a->name, fetch, NULL, &source) < 0 ||
	    recipe_start(t, format, source.url, &recipe) < 0)
		return -1;
	recipe.strip = a->strip_components;
	const char *path = source_path(t, &source);
	int rc = path != NULL ?
	    reader_list(t, path, url_redacted(t->arena, source.url), &recipe, listing) :
	    -1;

	source_release(&source);
	return rc;
}

static struct value *
list_function(struct task *t, const void *args)
{
	const struct list_args *a = args;
	struct listing listing;

	if (list_source(t, a, a->archive_format, &listing) < 0)
		return NULL;
	if (a->verbose)
		return listing_describe(t->arena, &listing);
	list_extend(listing.dirs, listing.files);
	list_extend(listing.dirs, listing.links);
	return value_sorted(t->arena, listing.dirs, NULL, false, t->err);
}

static struct value *
is_encrypted_function(struct task *t, const void *args)
{
	struct listing listing;

	return list_source(t, args, "zip", &listing) < 0 ? NULL : value_bool(listing.encrypted);
}

struct unzip_args {
	const char *zip_file;
	const char *dest;
	struct value *excludes;
	const char *options;
	struct value *trim_output;
	const char *password;
	bool extract_perms;
};

static const struct arg_spec unzip_spec[] = {
	ARG(struct unzip_args, zip_file, ARG_PATH, "the archive", .required = true),
	ARG(struct unzip_args, dest, ARG_PATH, "the directory to unpack into", .required = true),
	ARG(struct unzip_args, excludes, ARG_ANY,
	    "members to leave out: a list, or text with commas"),
	ARG(struct unzip_args, options, ARG_TEXT, "options of unzip"),
	ARG_REFUSED("template"),
	ARG_REFUSED("runas"),
	ARG(struct unzip_args, trim_output, ARG_ANY, "list only so many names; True for 100"),
	ARG(struct unzip_args, password, ARG_TEXT, "the archive's password", .roles = ROLE_SECRET),
	ARG(struct unzip_args, extract_perms, ARG_BOOL, "keep the modes", .fallback = "True"),
	{ 0 },
};

static struct value *
unzip_function(struct task *t, const void *args)
{
	const struct unzip_args *a = args;
	const struct value *excludes = list_split(t->arena, a->excludes, ",");
	struct destination destination;
	struct recipe recipe;

	if (recipe_start(t, "zip", a->zip_file, &recipe) < 0 ||
	    (a->options != NULL && recipe_add_options(t, &recipe, a->options) < 0))
		return NULL;
	recipe.password = a->password;
	recipe.default_modes = !a->extract_perms;
	for (size_t i = 0; i < excludes->len; i++)
		words_add(&recipe.excluded, value_show_text(t->arena, excludes->items[i]));
	const char *dest = paths_resolve(t, a->dest);

	if (dest == NULL || unpack_check(t, a->zip_file, a->zip_file, &recipe) < 0 ||
	    perms_make_dirs(t, &PERMS_ANY, dest) < 0)
		return NULL;
	struct value *names = list_new(t->arena);
	int rc = destination_open(t, dest, &destination) < 0 ?
	    -1 :
	    unpack(&destination, a->zip_file, a->zip_file, &recipe, names);

	destination_close(&destination);
	return rc == 0 ? unpack_trim(t, names, a->trim_output, &recipe) : NULL;
}

const struct function_def archive_functions[] = {
	DEFINE("archive.list", "The members of a tar or zip file.", list_spec, struct list_args,
	    list_function),
	DEFINE("archive.is_encrypted", "Whether a zip file needs a password.", is_encrypted_spec,
	    struct list_args, is_encrypted_function),
	DEFINE("archive.unzip", "Unpack a zip file, and list its members.", unzip_spec,
	    struct unzip_args, unzip_function),
	DEFINE("archive.cmd_unzip", "The same as archive.unzip.", unzip_spec, struct unzip_args,
	    unzip_function),
	{ .run = NULL },
};
