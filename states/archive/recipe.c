#include <fnmatch.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "states/archive/recipe.h"
#include "thin/agent.h"

#define TAR_SUFFIXES \
	".tar .tar.gz .tgz .tar.bz2 .tbz2 .tbz .tar.xz .txz .tar.lzma .tlz .tar.zst .tzst"

/* Options without effect: thinctl does that anyway, detects it, or tar ignores it as well. */
#define TAR_IGNORED_LETTERS "xfvzjJaU"
#define TAR_IGNORED_FLAGS \
	"--extract --get --verbose --gzip --gunzip --ungzip --bzip2 --xz --lzma --zstd " \
	"--auto-compress " \
	"--overwrite --overwrite-dir --unlink-first --wildcards --no-xattrs --no-acls " \
	"--no-selinux --delay-directory-restore"
#define TAR_IGNORED_SETTINGS "--owner --group --warning"
#define TAR_DECOMPRESSORS \
	"gzip gunzip pigz unpigz bzip2 bunzip2 pbzip2 lbzip2 xz unxz pixz lzma zstd unzstd pzstd"

static const char *
guess_format(struct arena *ar, const char *url)
{
	const char *name = str_ascii_lower(ar, str_of(url_basename(ar, url)));

	for (const char *dot = strchr(name, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
		if (str_among(dot, TAR_SUFFIXES))
			return "tar";
		if (str_among(dot, ".zip .rar"))
			return dot + 1;
	}
	return NULL;
}

int
recipe_start(struct task *t, const char *format, const char *url, struct recipe *r)
{
	if (format == NULL && (format = guess_format(t->arena, url)) == NULL)
		return err_set(t->err,
		    "the name of %s does not tell its format; set archive_format to tar or zip",
		    url_redacted(t->arena, url));
	bool is_tar = strcasecmp(format, "tar") == 0;

	if (!is_tar && strcasecmp(format, "zip") != 0)
		return err_set(
		    t->err, "thinctl unpacks the formats tar and zip, but not '%s'", format);
	*r = (struct recipe){ .format = is_tar ? RECIPE_TAR : RECIPE_ZIP,
		.excluded = words_new(t->arena),
		.wanted = words_new(t->arena),
		.same_owner = is_tar && geteuid() == 0,
		.exact_modes = true,
		.same_times = true };
	return 0;
}

static int
take_letter(struct task *t, struct recipe *r, char letter)
{
	bool is_tar = r->format == RECIPE_TAR;

	if (letter == (is_tar ? 'k' : 'n'))
		r->keep_existing = true;
	else if (letter == (is_tar ? 'm' : 'D'))
		r->same_times = false;
	else if (is_tar && letter == 'p')
		r->exact_modes = true;
	else if (is_tar && letter == 'o')
		r->same_owner = false;
	else if (!is_tar && letter == 'j')
		r->flatten = true;
	else if (strchr(is_tar ? TAR_IGNORED_LETTERS : "oq", letter) == NULL)
		return err_set(t->err, "thinctl does not have %s's option -%c",
		    is_tar ? "tar" : "unzip", letter);
	return 0;
}

static int
take_letters(struct task *t, struct recipe *r, const char *letters)
{
	for (letters += *letters == '-'; *letters != '\0'; letters++)
		if (take_letter(t, r, *letters) < 0)
			return -1;
	return 0;
}

static bool
take_flag(struct recipe *r, const char *flag)
{
	if (str_among(flag, "--same-owner --no-same-owner"))
		r->same_owner = strcmp(flag, "--same-owner") == 0;
	else if (str_among(flag, "--same-permissions --preserve-permissions --no-same-permissions"))
		r->exact_modes = strcmp(flag, "--no-same-permissions") != 0;
	else if (str_among(flag, "--keep-old-files --skip-old-files"))
		r->keep_existing = true;
	else if (strcmp(flag, "--numeric-owner") == 0)
		r->numeric_owner = true;
	else if (strcmp(flag, "--touch") == 0)
		r->same_times = false;
	else
		return str_among(flag, TAR_IGNORED_FLAGS);
	return true;
}

/* `value` is NULL if the options have ended. */
static int
take_setting(struct task *t, struct recipe *r, const char *name, const char *value)
{
	bool strips =
	    str_starts(str_of(name), "--strip") && str_starts(STR("--strip-components"), name);
	bool decompresses = str_among(name, "-I --use-compress-program");
	struct str rest = str_of(value != NULL ? value : "");
	struct str program;

	if (!strips && !decompresses && !str_among(name, "--exclude " TAR_IGNORED_SETTINGS))
		return err_set(t->err, "thinctl does not have tar's option %s", name);
	if (!str_next_word(&rest, &program))
		return err_set(t->err, "tar's option %s needs a value", name);
	if (strips && (!str_to_int(str_of(value), 10, &r->strip) || r->strip < 0))
		return err_set(t->err, "%s takes a number, not '%s'", name, value);
	if (decompresses &&
	    !str_among(path_basename(str_dup(t->arena, program)), TAR_DECOMPRESSORS))
		return err_set(
		    t->err, "thinctl does not run '%s', and cannot decompress in its place", value);
	if (strcmp(name, "--exclude") == 0)
		words_add(&r->excluded, value);
	return 0;
}

/* Takes one option off the list, with its value. */
static int
take_tar_option(struct task *t, struct recipe *r, const char *const **words, bool first)
{
	const char *word = *(*words)++;
	struct str name;
	struct str value;

	if (take_flag(r, word))
		return 0;
	if (str_starts(str_of(word), "--") || strcmp(word, "-I") == 0) {
		if (str_cut(str_of(word), "=", &name, &value))
			return take_setting(t, r, str_dup(t->arena, name), value.ptr);
		return take_setting(t, r, word, **words != NULL ? *(*words)++ : NULL);
	}
	if (first || word[0] == '-')
		return take_letters(t, r, word);
	words_add(&r->wanted, word);
	return 0;
}

int
recipe_add_options(struct task *t, struct recipe *r, const char *options)
{
	const char *const *words = shell_split(t->arena, str_of(options), t->err);
	int rc = words != NULL ? 0 : -1;

	for (bool first = true; rc == 0 && *words != NULL; first = false)
		rc = r->format == RECIPE_TAR ? take_tar_option(t, r, &words, first) :
					       take_letters(t, r, *words++);
	return rc < 0 ? err_wrap(t->err, "options") : 0;
}

/* As in tar, a pattern that matches a directory matches what is below it. */
static bool
matches_any(const struct words *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->len; i++)
		if (fnmatch(patterns->items[i], name, FNM_LEADING_DIR) == 0 ||
		    (str_ends(str_of(patterns->items[i]), "/") &&
			str_starts(str_of(name), patterns->items[i])))
			return true;
	return false;
}

bool
recipe_selects(const struct recipe *r, const char *name)
{
	/* tar excludes by any tail of a name, and unzip by all of it. */
	for (const char *tail = name; tail != NULL; tail = strchr(tail, '/')) {
		tail += *tail == '/';
		if (matches_any(&r->excluded, tail))
			return false;
		if (r->format == RECIPE_ZIP)
			break;
	}
	return r->wanted.len == 0 || matches_any(&r->wanted, name);
}

const char *
recipe_strip(const struct recipe *r, const char *name)
{
	if (r->flatten)
		return path_basename(name);
	for (int64_t i = 0; i < r->strip && *name != '\0'; i++) {
		name += strspn(name, "/");
		name += strcspn(name, "/");
		name += strspn(name, "/");
	}
	return name;
}
