#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/history/record.h"
#include "cli/history/retry.h"
#include "cli/output/tally.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"

/* The records' file names, oldest first. Those below `left` have not been looked at. */
struct search {
	const struct config *config;
	char **names;
	size_t left;
};

/* The record without its hosts, which may be megabytes. NULL if it is laid out in another way. */
static const char *
read_first_line(struct arena *ar, const char *path)
{
	FILE *file = fopen(path, "re");
	const char *text = NULL;
	char *line = NULL;
	size_t size = 0;

	if (file == NULL)
		return NULL;
	if (getline(&line, &size, file) > 0 && str_ends(str_of(line), RECORD_HOSTS_OPENING "\n"))
		text = str_printf(ar, "%s" RECORD_OPEN_TAIL, line);
	free(line);
	fclose(file);
	return text;
}

static struct value *
read_record(struct arena *ar, const char *path, bool with_hosts, struct err *e)
{
	struct stat info;
	struct str text;

	if (lstat(path, &info) < 0)
		return err_null_sys(e, "cannot read %s", path);
	/* A record says what to run, and with which ssh. */
	if (!S_ISREG(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 022) != 0)
		return err_null(e, "%s is another user's, or others can write to it", path);
	const char *start = with_hosts ? NULL : read_first_line(ar, path);

	if (start != NULL)
		text = str_of(start);
	else if (fs_read(ar, path, &text, e) < 0)
		return NULL;
	struct value *run = json_parse(ar, text, path, e);

	if (run != NULL && dict_int(run, "version", 0) != RECORD_VERSION)
		return err_null(e, "%s is not a record of version %d", path, RECORD_VERSION);
	if (run != NULL &&
	    (dict_text(run, "id") == NULL || dict_text(run, "directory") == NULL ||
		!value_is(dict_get(run, "options"), VALUE_DICT) ||
		!value_is(dict_get(run, "words"), VALUE_LIST) ||
		!value_is(dict_get(run, "selected"), VALUE_LIST)))
		return err_null(e, "%s is damaged", path);
	return run;
}

/* A record that does not name its configuration can still tell by its -c. */
static bool
is_of_configuration(const struct config *c, const struct value *run)
{
	const struct value *options = dict_get(run, "options");
	const struct value *current = record_configuration(c);
	const char *dir = dict_text(options, "config_dir");

	if (config_is_option(c, "roster_file") &&
	    !value_equal(dict_get(options, "roster_file"), config_value(c, "roster_file")))
		return false;
	if (dict_get(run, "configuration") != NULL)
		return value_equal(dict_get(run, "configuration"), current);
	return dir == NULL ||
	    value_is_text(dict_get(current, "config_dir"), fs_real(c->arena, dir));
}

static int
start_search(const struct config *c, struct search *s, struct err *e)
{
	*s = (struct search){ c, fs_list(c->arena, record_dir(c), e), 0 };
	if (s->names == NULL)
		return e->sys == ENOENT ? 0 : -1;
	while (s->names[s->left] != NULL)
		s->left++;
	return 0;
}

/* Finds the next older run that a bare --retry-failed may take. Returns 1, 0 if none, or -1. */
static int
next_candidate(struct search *s, const char **path, struct err *e)
{
	const struct config *c = s->config;

	while (s->left > 0) {
		if (!record_is_file_name(s->names[--s->left]))
			continue;
		*path = path_join(c->arena, record_dir(c), s->names[s->left]);
		const struct value *run = read_record(c->arena, *path, false, e);

		if (run == NULL)
			return -1;
		if (!value_truthy(dict_get(run, "cron")) && is_of_configuration(c, run))
			return 1;
	}
	return 0;
}

static const char *
find_record(struct search *s, const char *name, struct err *e)
{
	const struct config *c = s->config;
	const char *path = NULL;

	if (name == NULL) {
		int found = next_candidate(s, &path, e);

		if (found == 0)
			err_format(e,
			    "%s has no record of a run with this configuration (%s) and without "
			    "--cron; name a run to repeat another",
			    record_dir(c),
			    c->saltfile != NULL ? c->saltfile : config_text(c, "config_dir"));
		return found > 0 ? path : NULL;
	}
	for (size_t i = 0; i < s->left; i++)
		if (record_is_file_name(s->names[i]) &&
		    strcmp(s->names[i], str_printf(c->arena, "%s" RECORD_SUFFIX, name)) == 0)
			return path_join(c->arena, record_dir(c), s->names[i]);
	return err_null(e, "%s has no record of the run %s", record_dir(c), name);
}

static struct value *
hosts_to_repeat(struct arena *ar, const struct value *run)
{
	const struct value *selected = dict_get(run, "selected");
	struct value *hosts = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < selected->len; i++) {
		const struct value *outcome =
		    dict_get(dict_find(dict_get(run, "hosts"), selected->items[i]), "outcome");

		if (selected->items[i]->kind == VALUE_STR &&
		    !value_is_text(outcome, tally_group_name(HOST_SUCCEEDED)) &&
		    !value_is_text(outcome, tally_group_name(HOST_NOT_SELECTED)))
			set_add(hosts, selected->items[i]);
	}
	return hosts;
}

/* Such as: 20261225120000000000 ('web*' state.apply, in /srv/site) */
static const char *
describe(struct arena *ar, const struct value *run)
{
	const struct value *recorded = dict_get(run, "words");
	struct words words = words_new(ar);

	for (size_t i = 0; i < recorded->len; i++)
		words_add(&words, value_show_text(ar, recorded->items[i]));
	return str_printf(ar, "%s (%s, %sin %s)", dict_text(run, "id"),
	    words_quote(ar, words.items), value_truthy(dict_get(run, "test")) ? "a dry run " : "",
	    dict_text(run, "directory"));
}

static void
name_latest_failure(struct search *s)
{
	struct err ignored;
	const char *path;
	bool found = false;

	while (!found && s->left > 0) {
		if (next_candidate(s, &path, &ignored) <= 0)
			continue;
		struct arena *ar = arena_new();
		const struct value *run = read_record(ar, path, true, &ignored);

		found = run != NULL && hosts_to_repeat(ar, run)->len > 0;
		if (found)
			log_warning(
			    "the latest run with a failure is %s; --retry-failed %s repeats it",
			    describe(ar, run), dict_text(run, "id"));
		arena_free(ar);
	}
}

static int
restore_line(struct arena *ar, const struct value *run, struct command_line *line, struct err *e)
{
	const struct value *options = dict_get(run, "options");
	const struct value *words = dict_get(run, "words");

	line->words = words_new(ar);
	for (size_t i = 0; i < words->len; i++) {
		words_add(&line->words, value_show_text(ar, words->items[i]));
		if (strstr(line->words.items[i], SECRET_MASK) != NULL)
			return err_set(e, "its command line held a secret, which was not recorded");
	}
	for (size_t i = 0; i < options->len; i++) {
		const struct setting *s = setting_find(options->keys[i]->str.ptr);
		struct value *v = s != NULL ? setting_convert(ar, s, options->items[i], e) : NULL;

		if (v == NULL)
			return err_set(e, "its option %s is not known", options->keys[i]->str.ptr);
		if (dict_get(line->options, s->name) != NULL)
			continue;
		dict_set(line->options, s->name, v);
		dict_set(line->spellings, s->name, value_printf(ar, "the run's %s", s->name));
	}
	/* A dry run stays one, even if the setting that made it one has changed since. */
	if (value_truthy(dict_get(run, "test")))
		dict_set_bool(line->options, "dry_run", true);
	return chdir(dict_text(run, "directory")) < 0 ?
	    err_sys(e, "cannot enter %s", dict_text(run, "directory")) :
	    0;
}

struct value *
retry_prepare(const struct config *c, struct command_line *line, struct err *e)
{
	struct arena *ar = c->arena;
	const char *name = line->words.items[0];
	struct search search;

	if (line->words.len > 1)
		return err_null(
		    e, "--retry-failed takes a run's name at most; the rest comes from its record");
	const char *path = start_search(c, &search, e) == 0 ? find_record(&search, name, e) : NULL;
	const struct value *run = path != NULL ? read_record(ar, path, true, e) : NULL;

	if (run == NULL)
		return NULL;
	if (record_is_in_progress(path))
		return err_null(e, "the run %s has not ended yet", describe(ar, run));
	struct value *hosts = hosts_to_repeat(ar, run);

	if (hosts->len == 0) {
		log_warning("the run %s succeeded on every host, so there is nothing to repeat",
		    describe(ar, run));
		if (name == NULL)
			name_latest_failure(&search);
		return hosts;
	}
	if (restore_line(ar, run, line, e) < 0)
		return err_null_wrap(e, "cannot repeat %s", path);
	log_warning("repeating the run %s on %zu of its %zu hosts", describe(ar, run), hosts->len,
	    dict_get(run, "selected")->len);
	return hosts;
}
