/* The functions that read a file: its contents, its hash, and searches in it. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/url.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/checksum.h"
#include "states/lib/diff.h"
#include "states/lib/paths.h"
#include "states/lib/source.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"

struct read_args {
	const char *path;
	bool binary;
	int64_t size;
	int64_t offset;
	const char *form;
	const char *hash;
	const char *pattern;
	const char *lchar;
	struct value *flags;
	bool ignore_if_missing;
	bool multiline;
	struct value *options;
};

#define PATH_ROW ARG(struct read_args, path, ARG_TEXT, "the file", .required = true)

static const struct arg_spec read_spec[] = {
	PATH_ROW,
	ARG(struct read_args, binary, ARG_BOOL, "return bytes"),
	{ 0 },
};

static const struct arg_spec seek_read_spec[] = {
	PATH_ROW,
	ARG(struct read_args, size, ARG_INT, "how many bytes", .required = true),
	ARG(struct read_args, offset, ARG_INT, "from where", .required = true),
	{ 0 },
};

static const struct arg_spec hash_spec[] = {
	PATH_ROW,
	ARG(struct read_args, form, ARG_TEXT, "md5, sha1, sha224, sha256, sha384 or sha512",
	    .fallback = "sha256"),
	ARG_WITHOUT_EFFECT("chunk_size", "files are always read in pieces"),
	{ 0 },
};

static const struct arg_spec digest_spec[] = {
	ARG_NAMED("infile", struct read_args, path, ARG_TEXT, "the file", .required = true),
	ARG_NAMED(
	    "checksum", struct read_args, form, ARG_TEXT, "the kind of hash", .fallback = "md5"),
	{ 0 },
};

static const struct arg_spec encode_spec[] = {
	ARG_NAMED("fname", struct read_args, path, ARG_TEXT, "the file", .required = true),
	{ 0 },
};

static const struct arg_spec check_hash_spec[] = {
	PATH_ROW,
	ARG_NAMED("file_hash", struct read_args, hash, ARG_TEXT,
	    "DIGITS, TYPE=DIGITS or TYPE:DIGITS", .required = true),
	{ 0 },
};

static const struct arg_spec search_spec[] = {
	PATH_ROW,
	ARG(struct read_args, pattern, ARG_TEXT, "a regular expression", .required = true),
	ARG(struct read_args, flags, ARG_LIST, "Python's, by name or as a number", .fallback = "8"),
	ARG_WITHOUT_EFFECT("bufsize", "the whole file is searched at once"),
	ARG(struct read_args, ignore_if_missing, ARG_BOOL, "a missing file is no error"),
	ARG(struct read_args, multiline, ARG_BOOL, "add the flag MULTILINE"),
	{ 0 },
};

static const struct arg_spec contains_spec[] = {
	PATH_ROW,
	ARG_NAMED(
	    "text", struct read_args, pattern, ARG_TEXT, "what to look for", .required = true),
	{ 0 },
};

static const struct arg_spec contains_regex_spec[] = {
	PATH_ROW,
	ARG_NAMED(
	    "regex", struct read_args, pattern, ARG_TEXT, "a regular expression", .required = true),
	ARG(struct read_args, lchar, ARG_TEXT, "characters to skip at the start of each line",
	    .fallback = "''"),
	{ 0 },
};

static const struct arg_spec contains_glob_spec[] = {
	PATH_ROW,
	ARG_NAMED(
	    "glob_expr", struct read_args, pattern, ARG_TEXT, "a shell pattern", .required = true),
	{ 0 },
};

static const struct arg_spec grep_spec[] = {
	ARG(struct read_args, path, ARG_TEXT, "the file, or a shell pattern", .required = true),
	ARG(struct read_args, pattern, ARG_TEXT, "what to look for", .required = true),
	ARG_NAMED("opts", struct read_args, options, ARG_REST, "options for grep, one each"),
	{ 0 },
};

struct diff_args {
	const char *files[2];
	const char *saltenv;
	bool show_filenames;
	bool show_changes;
	const char *hashes[2];
	struct diff_filter ignored;
};

static const struct arg_spec diff_spec[] = {
	ARG_NAMED("file1", struct diff_args, files[0], ARG_TEXT, "a path or URL", .required = true,
	    .roles = ROLE_SOURCE),
	ARG_NAMED("file2", struct diff_args, files[1], ARG_TEXT, "the other path or URL",
	    .required = true, .roles = ROLE_SOURCE),
	ARG(struct diff_args, saltenv, ARG_TEXT, "the environment of salt:// URLs",
	    .fallback = "base"),
	ARG(struct diff_args, show_filenames, ARG_BOOL, "name them in the header",
	    .fallback = "True"),
	ARG(struct diff_args, show_changes, ARG_BOOL, "give the lines", .fallback = "True"),
	ARG_WITHOUT_EFFECT(
	    "template", "it serves the setting obfuscate_templates, which thinctl lacks"),
	ARG_NAMED("source_hash_file1", struct diff_args, hashes[0], ARG_TEXT,
	    "the first one's hash", .roles = ROLE_HASH),
	ARG_NAMED("source_hash_file2", struct diff_args, hashes[1], ARG_TEXT,
	    "the second one's hash", .roles = ROLE_HASH),
	ARGS_FROM(struct diff_args, ignored, diff_filter_spec),
	{ 0 },
};

static int
read_file(struct task *t, const struct read_args *a, struct str *contents)
{
	return fs_read(t->arena, accounts_expand_home(t, a->path), contents, t->err);
}

static struct value *
file_read(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct str contents;

	if (read_file(t, a, &contents) < 0)
		return NULL;
	if (!a->binary && !utf8_valid(contents))
		return err_null(t->err, "%s is not UTF-8 text; set binary to read it", a->path);
	return a->binary ? value_bytes(t->arena, contents) : value_str(t->arena, contents);
}

static struct value *
file_seek_read(struct task *t, const void *args)
{
	const struct read_args *a = args;

	if (a->size < 0 || a->size > (int64_t)FS_READ_MAX)
		return err_null(
		    t->err, "the size must be between 0 and %zu MiB", FS_READ_MAX / MIB);
	char *bytes = arena_alloc(t->arena, (size_t)a->size + 1);
	int fd = open(accounts_expand_home(t, a->path), O_RDONLY | O_NOCTTY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : pread(fd, bytes, (size_t)a->size, a->offset);

	if (len < 0)
		err_format_sys(t->err, "cannot read %s", a->path);
	fd_close(&fd);
	return len < 0 ? NULL : value_bytes(t->arena, (struct str){ bytes, (size_t)len });
}

static struct value *
file_get_hash(struct task *t, const void *args)
{
	const struct read_args *a = args;
	const char *hex =
	    checksum_of_file(t->arena, a->form, accounts_expand_home(t, a->path), t->err);

	return hex != NULL ? value_text(t->arena, hex) : NULL;
}

static struct value *
file_get_sum(struct task *t, const void *args)
{
	const struct read_args *a = args;

	return fs_is_file(accounts_expand_home(t, a->path)) ?
	    file_get_hash(t, a) :
	    value_text(t->arena, "File not found");
}

static struct value *
file_check_hash(struct task *t, const void *args)
{
	const struct read_args *a = args;
	size_t split = strcspn(a->hash, ":=");
	struct checksum sum = { .hex = a->hash + split + 1 };

	/* With a type, digits of the wrong length are merely another hash. */
	int rc = a->hash[split] == '\0' ?
	    checksum_parse(t->arena, a->hash, &sum, t->err) :
	    digest_by_name(str_dup(t->arena, (struct str){ a->hash, split }), &sum.kind, t->err);
	const char *hex = rc < 0 ?
	    NULL :
	    digest_of_file(t->arena, sum.kind, accounts_expand_home(t, a->path), t->err);

	return hex != NULL ? value_bool(strcasecmp(hex, sum.hex) == 0) : NULL;
}

static struct value *
hashutil_base64_encodefile(struct task *t, const void *args)
{
	const size_t bytes_per_line = 57;
	struct buf lines = buf_new(t->arena);
	struct str rest;

	if (read_file(t, args, &rest) < 0)
		return NULL;
	for (; rest.len > 0; rest = str_from(rest, bytes_per_line))
		buf_printf(
		    &lines, "%s\n", base64_encode(t->arena, str_slice(rest, 0, bytes_per_line)));
	return value_from_buf(&lines);
}

static struct value *
file_search(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct value *keywords = dict_new(t->arena);
	struct value *flags = container_clone(t->arena, a->flags);

	if (a->multiline)
		list_add_text(flags, "MULTILINE");
	dict_set_text(keywords, "path", paths_real(t, accounts_expand_home(t, a->path)));
	dict_set_text(keywords, "pattern", a->pattern);
	dict_set_text(keywords, "repl", "");
	dict_set(keywords, "flags", flags);
	dict_set_bool(keywords, "search_only", true);
	dict_set_bool(keywords, "ignore_if_missing", a->ignore_if_missing);
	return function_call(t, "file.replace", NULL, keywords);
}

/* After a failure to read: a file that is missing holds nothing, and all else is an error. */
static struct value *
false_if_missing(const struct task *t)
{
	return t->err->sys == ENOENT || t->err->sys == ENOTDIR ? value_bool(false) : NULL;
}

static struct value *
file_contains(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct str contents;

	if (read_file(t, a, &contents) < 0)
		return false_if_missing(t);
	return value_bool(str_find(contents, str_trim(str_of(a->pattern))) != STR_NOT_FOUND);
}

static struct value *
file_contains_glob(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct str contents;

	if (read_file(t, a, &contents) < 0)
		return false_if_missing(t);
	return value_bool(str_glob(a->pattern, contents.ptr));
}

static struct value *
file_contains_regex(struct task *t, const void *args)
{
	const struct read_args *a = args;
	struct regex *regex = regex_compile(t->arena, str_of(a->pattern), 0, t->err);
	struct str rest;
	int found = 0;

	if (regex == NULL)
		return NULL;
	if (read_file(t, a, &rest) < 0)
		return false_if_missing(t);
	for (rest = utf8_repair(t->arena, rest); found == 0 && rest.len > 0;) {
		size_t end = MIN_OF(str_find(rest, STR("\n")), rest.len - 1) + 1;
		struct str line = str_slice(rest, 0, end);

		while (str_only(str_slice(line, 0, 1), a->lchar))
			line = str_from(line, 1);
		found = regex_search(regex, line, 0, t->err);
		rest = str_from(rest, end);
	}
	return found < 0 ? NULL : value_bool(found);
}

static struct value *
file_grep(struct task *t, const void *args)
{
	const struct read_args *a = args;
	const struct value *paths = paths_glob(t, accounts_expand_home(t, a->path));
	struct words argv = words_new(t->arena);
	struct value *keywords = dict_new(t->arena);

	if (paths == NULL)
		return NULL;
	words_add(&argv, "grep");
	for (size_t i = 0; i < a->options->len; i++)
		words_add(
		    &argv, str_dup(t->arena, str_trim(value_show(t->arena, a->options->items[i]))));
	words_extend(&argv, WORDS("-e", a->pattern, "--"));
	for (size_t i = 0; i < MAX_OF(paths->len, 1); i++)
		words_add(&argv, paths->len > 0 ? paths->items[i]->str.ptr : a->path);
	dict_set_text(keywords, "cmd", words_quote(t->arena, argv.items));
	dict_set_bool(keywords, "python_shell", false);
	return function_call(t, "cmd.run_all", NULL, keywords);
}

static struct value *
show_diff(struct task *t, const struct diff_args *a, struct str old, struct str new)
{
	bool same = str_equal(old, new);

	if (same || !a->show_changes)
		return value_text(t->arena, same ? "" : "<show_changes=False>");
	struct str diff = str_of(diff_unified(t->arena, old, new));
	if (!a->show_filenames || !str_skip(&diff, "--- \n+++ \n"))
		return value_str(t->arena, diff);
	return value_printf(t->arena, "--- %s\n+++ %s\n%s", url_redacted(t->arena, a->files[0]),
	    url_redacted(t->arena, a->files[1]), diff.ptr);
}

static struct value *
file_get_diff(struct task *t, const void *args)
{
	const struct diff_args *a = args;
	struct task within = *t;
	struct buf texts[2];

	within.saltenv = a->saltenv;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct source_args how = { .source_hash = a->hashes[i],
			.skip_verify = a->hashes[i] == NULL,
			.verify_ssl = true };
		struct source source;

		texts[i] = buf_new(t->arena);
		if (source_locate(&within, value_text(t->arena, a->files[i]), how, NULL, &source) <
			0 ||
		    source_pass(&within, &source, sink_to_buf(&texts[i])) < 0)
			return NULL;
	}
	struct str old = buf_str(&texts[0]);
	struct str new = buf_str(&texts[1]);
	struct value *diff = show_diff(t, a, old, new);

	if (!diff_filter_is_set(&a->ignored))
		return diff;
	return tuple_pair(
	    t->arena, value_bool(diff_matters(t->arena, &a->ignored, old, new)), diff);
}

const struct function_def file_read_functions[] = {
	DEFINE("file.check_hash", "Whether a file has this hash.", check_hash_spec,
	    struct read_args, file_check_hash),
	DEFINE("file.contains", "Whether a file holds this text.", contains_spec, struct read_args,
	    file_contains),
	DEFINE("file.contains_glob", "Whether a whole file matches a shell pattern.",
	    contains_glob_spec, struct read_args, file_contains_glob),
	DEFINE("file.contains_regex", "Whether a line of a file matches.", contains_regex_spec,
	    struct read_args, file_contains_regex),
	DEFINE("file.get_hash", "A file's hash.", hash_spec, struct read_args, file_get_hash),
	DEFINE("file.get_sum", "A file's hash, or 'File not found'.", hash_spec, struct read_args,
	    file_get_sum),
	DEFINE("file.grep", "Runs grep, and returns what cmd.run_all does.", grep_spec,
	    struct read_args, file_grep),
	DEFINE("file.read", "A file's contents.", read_spec, struct read_args, file_read),
	DEFINE("file.search", "Whether a regular expression matches in a file.", search_spec,
	    struct read_args, file_search),
	DEFINE("file.seek_read", "Bytes from within a file.", seek_read_spec, struct read_args,
	    file_seek_read),
	DEFINE("hashutil.base64_encodefile", "A file's contents in base64.", encode_spec,
	    struct read_args, hashutil_base64_encodefile),
	DEFINE(
	    "hashutil.digest_file", "A file's hash.", digest_spec, struct read_args, file_get_hash),
	DEFINE("file.get_diff",
	    "The unified diff of two files; with ignore_*, a pair of whether it matters and the "
	    "diff.",
	    diff_spec, struct diff_args, file_get_diff),
	{ .run = NULL },
};
