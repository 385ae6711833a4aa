/* archive.*: those that read tar and zip files themselves, and those that run a program. */

#include <string.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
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
#include "states/lib/url.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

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

struct program_args {
	const char *options;
	const char *file;
	struct value *sources;
	const char *dest;
	const char *cwd;
	const char *runas;
};

#define CWD_ROW ARG(struct program_args, cwd, ARG_PATH, "the directory to work in")
#define RUNAS_ROW ARG(struct program_args, runas, ARG_TEXT, "the user to run it as")

static const struct arg_spec tar_spec[] = {
	ARG(struct program_args, options, ARG_TEXT, "tar's options, such as czf", .required = true),
	ARG_NAMED("tarfile", struct program_args, file, ARG_TEXT, "the archive", .required = true),
	ARG(struct program_args, sources, ARG_ANY,
	    "paths or patterns: a list, or text with commas"),
	ARG(struct program_args, dest, ARG_TEXT, "the directory to unpack into"),
	CWD_ROW,
	ARG_REFUSED("template"),
	RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec zip_spec[] = {
	ARG_NAMED("zip_file", struct program_args, file, ARG_TEXT, "the archive", .required = true),
	ARG(struct program_args, sources, ARG_ANY, "paths or patterns: a list, or text with commas",
	    .required = true),
	ARG_REFUSED("template"),
	CWD_ROW,
	RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec gzip_spec[] = {
	ARG_NAMED("sourcefile", struct program_args, file, ARG_TEXT, "the file", .required = true,
	    .alias = "gzipfile"),
	ARG_REFUSED("template"),
	RUNAS_ROW,
	ARG(struct program_args, options, ARG_TEXT, "the program's options"),
	{ 0 },
};

static int
start_command(struct task *t, const char *program, const struct program_args *a, struct words *argv)
{
	const char **options =
	    shell_split(t->arena, str_of(a->options != NULL ? a->options : ""), t->err);

	*argv = words_new(t->arena);
	if (options == NULL)
		return err_wrap(t->err, "options");
	words_add(argv, program);
	words_extend(argv, options);
	return 0;
}

/* A pattern that matches nothing is left for the program to complain of. */
static void
add_sources(struct task *t, const struct program_args *a, struct words *argv)
{
	const struct value *sources = list_split(t->arena, a->sources, ",");

	words_add(argv, "--");
	for (size_t i = 0; i < sources->len; i++) {
		const char *source = value_show_text(t->arena, sources->items[i]);
		const char *pattern = a->cwd != NULL ? path_join(t->arena, a->cwd, source) : source;
		const struct value *found =
		    str_is_glob(source) ? paths_glob(t, pattern) : list_new(t->arena);

		if (found->len == 0)
			words_add(argv, source);
		for (size_t j = 0; j < found->len; j++)
			words_add(argv,
			    str_from(found->items[j]->str, strlen(pattern) - strlen(source)).ptr);
	}
}

static struct value *
output_lines(struct task *t, const struct program_args *a, const struct words *argv)
{
	const char *output =
	    tool_check(t, (struct tool){ .argv = argv->items, .cwd = a->cwd, .user = a->runas });
	struct value *lines = list_new(t->arena);
	struct str line;

	if (output == NULL)
		return NULL;
	for (struct str rest = str_of(output); str_next_line(&rest, &line);)
		list_add(lines, value_str(t->arena, line));
	return lines;
}

static struct value *
tar_function(struct task *t, const void *args)
{
	const struct program_args *a = args;
	struct words argv;

	if (start_command(t, "tar", a, &argv) < 0)
		return NULL;
	words_add(&argv, a->file);
	if (a->dest != NULL)
		words_extend(&argv, WORDS("-C", a->dest));
	add_sources(t, a, &argv);
	return output_lines(t, a, &argv);
}

static struct value *
zip_function(struct task *t, const void *args)
{
	const struct program_args *a = args;
	struct words argv = words_new(t->arena);

	words_extend(&argv,
	    WORDS("zip", "-r", a->file[0] == '-' ? path_join(t->arena, ".", a->file) : a->file));
	add_sources(t, a, &argv);
	return output_lines(t, a, &argv);
}

static struct value *
run_on_file(struct task *t, const char *program, const struct program_args *a)
{
	struct words argv;

	if (start_command(t, program, a, &argv) < 0)
		return NULL;
	words_extend(&argv, WORDS("--", a->file));
	return output_lines(t, a, &argv);
}

static struct value *
gzip_function(struct task *t, const void *args)
{
	return run_on_file(t, "gzip", args);
}

static struct value *
gunzip_function(struct task *t, const void *args)
{
	return run_on_file(t, "gunzip", args);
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
	DEFINE("archive.tar", "Run tar, and give the lines that it prints.", tar_spec,
	    struct program_args, tar_function),
	DEFINE("archive.cmd_zip", "Pack files with the program zip.", zip_spec, struct program_args,
	    zip_function),
	DEFINE("archive.gzip", "Compress a file with gzip.", gzip_spec, struct program_args,
	    gzip_function),
	DEFINE("archive.gunzip", "Decompress a file with gunzip.", gzip_spec, struct program_args,
	    gunzip_function),
	{ .run = NULL },
};
