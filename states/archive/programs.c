/* The archive.* functions that run tar, zip, gzip or gunzip. */

#include <string.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/archive/family.h"
#include "states/lib/paths.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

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

/* A pattern without a match, or with a closed folder, is left for the program to complain of. */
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

		if (found == NULL || found->len == 0)
			words_add(argv, source);
		for (size_t j = 0; found != NULL && j < found->len; j++)
			words_add(argv,
			    str_from(found->items[j]->str, strlen(pattern) - strlen(source)).ptr);
	}
}

static int
check_path(struct task *t, const struct program_args *a, const char *path)
{
	if (path == NULL)
		return 0;
	return paths_check_for_program(
	    t, a->runas, a->cwd != NULL ? path_join(t->arena, a->cwd, path) : path);
}

static struct value *
output_lines(struct task *t, const struct program_args *a, const struct words *argv)
{
	if (check_path(t, a, a->file) < 0 || check_path(t, a, a->dest) < 0 ||
	    check_path(t, a, a->cwd) < 0)
		return NULL;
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

const struct function_def archive_program_functions[] = {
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
