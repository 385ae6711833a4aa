#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/settings.h"
#include "cli/history/record.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible_module.h"

#define RECORD_VERSION 1
/* Its start in UTC, to the microsecond, as a job ID of Salt's. */
#define NAME_DIGITS 20
#define SUFFIX ".json"
/* Closes a record whose run has not ended. */
#define OPEN_TAIL "\n}}\n"
#define DEFAULT_KEEP_SECONDS 86400

static const char *
records_dir(const struct config *c)
{
	return path_join(c->arena, derived_cache_dir(c), "runs");
}

static bool
is_record_name(const char *name)
{
	return strlen(name) == NAME_DIGITS + strlen(SUFFIX) &&
	    strspn(name, "0123456789") == NAME_DIGITS && str_ends(str_of(name), SUFFIX);
}

double
record_keep_seconds(const struct config *c)
{
	if (config_value(c, "keep_jobs_seconds") != NULL)
		return config_seconds(c, "keep_jobs_seconds");
	return config_value(c, "keep_jobs") != NULL ? config_seconds(c, "keep_jobs") * 3600 :
						      DEFAULT_KEEP_SECONDS;
}

const char *
record_new_name(struct arena *ar)
{
	char stamp[NAME_DIGITS];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", gmtime_r(&now.tv_sec, &parts));
	return str_printf(ar, "%s%06ld", stamp, now.tv_nsec / 1000);
}

static void
prune(const struct config *c)
{
	double keep = record_keep_seconds(c);
	struct err ignored;
	struct stat info;

	for (char **name = fs_list(c->arena, records_dir(c), &ignored);
	     keep > 0 && name != NULL && *name != NULL; name++) {
		const char *path = path_join(c->arena, records_dir(c), *name);

		if (is_record_name(*name) && lstat(path, &info) == 0 &&
		    difftime(time(NULL), info.st_mtime) > keep)
			unlink(path);
	}
}

/* What a repetition needs: neither passwords, nor how this run was shown. */
static struct value *
kept_options(const struct config *c)
{
	struct value *kept = dict_new(c->arena);
	const struct value *options = c->line->options;

	for (size_t i = 0; i < options->len; i++) {
		const struct setting *s = setting_find(options->keys[i]->str.ptr);

		if (s->type != SETTING_SECRET && !s->for_one_run)
			dict_put(kept, options->keys[i], options->items[i]);
	}
	return kept;
}

/* Writes `text` where the tail was, and the tail after it. */
static void
extend(struct record *r, struct buf *text, const char *tail)
{
	size_t lasting = text->len;

	buf_add_text(text, tail);
	if (r->fd >= 0 &&
	    (lseek(r->fd, r->tail_at, SEEK_SET) < 0 || fd_write(r->fd, buf_str(text)) < 0)) {
		log_warning("the record of this run is incomplete: %s", strerror(errno));
		/* What it holds so far must stay readable. */
		if (ftruncate(r->fd, r->tail_at) == 0 && lseek(r->fd, r->tail_at, SEEK_SET) >= 0)
			fd_write(r->fd, STR(OPEN_TAIL));
		fd_close(&r->fd);
	}
	r->tail_at += (off_t)lasting;
}

static bool
calls_module(const struct job *job, const char *const *words)
{
	bool is_single = strcmp(job->function, "state.single") == 0;

	for (; is_single && *words != NULL; words++)
		if (str_glob("ansible.*", *words) || str_glob("fun=ansible.*", *words))
			return true;
	return strcmp(job->function, ANSIBLE_FUNCTION) == 0;
}

/* Only a module knows which of its arguments are no_log. */
static const char *
recorded_word(struct arena *ar, bool is_for_module, const char *word)
{
	size_t len = is_for_module ? args_keyword_length(word) : 0;

	return len > 0 ? str_printf(ar, "%.*s=" SECRET_MASK, (int)len, word) : word;
}

static struct value *
describe_run(
    const struct config *c, const struct job *job, const struct tally *tally, const char *name)
{
	struct arena *ar = c->arena;
	struct value *run = dict_new(ar);
	bool is_for_module = calls_module(job, c->line->words.items);

	dict_set_int(run, "version", RECORD_VERSION);
	dict_set_text(run, "id", name);
	dict_set_int(run, "started", time(NULL));
	dict_set_text(run, "function", job->function);
	dict_set_bool(run, "test", job->test);
	dict_set_text(run, "directory", fs_absolute(ar, "."));
	dict_set(run, "options", kept_options(c));
	for (const char *const *word = c->line->words.items; *word != NULL; word++)
		list_add_text(
		    dict_ensure(run, "words", VALUE_LIST), recorded_word(ar, is_for_module, *word));
	for (size_t i = 0; i < tally->len; i++)
		list_add_text(dict_ensure(run, "selected", VALUE_LIST), tally->hosts[i].id);
	return value_mask(ar, run);
}

struct record
record_start(const struct config *c, const struct job *job, const struct tally *tally)
{
	struct record r = { .fd = -1 };
	struct buf text = buf_new(c->arena);
	struct err e;

	if (!config_flag(c, "job_cache"))
		return r;
	const char *name =
	    job->detach != NULL ? dict_text(job->detach, "jid") : record_new_name(c->arena);
	const char *path = str_printf(c->arena, "%s/%s" SUFFIX, records_dir(c), name);

	if (fs_make_dirs(derived_cache_dir(c), 0755, &e) < 0 ||
	    fs_make_dirs(records_dir(c), 0700, &e) < 0 ||
	    ((r.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 &&
		err_sys(&e, "cannot write %s", path) < 0)) {
		log_warning("this run is not recorded: %s", e.text);
		return r;
	}
	prune(c);
	r.name = name;
	output_json_line(&text, describe_run(c, job, tally, name));
	buf_truncate(&text, text.len - strlen("}"));
	buf_add_text(&text, ", \"hosts\": {");
	extend(&r, &text, OPEN_TAIL);
	return r;
}

void
record_host(struct record *r, const struct host_tally *host, struct value *result)
{
	if (r->fd < 0)
		return;
	struct arena *ar = arena_new();
	struct buf text = buf_new(ar);

	buf_add_text(&text, r->hosts++ > 0 ? ",\n" : "\n");
	output_json_line(&text, value_text(ar, host->id));
	buf_printf(&text,
	    ": {\"outcome\": \"%s\", \"changed\": %s, \"seconds\": %.3f, \"return\": ",
	    tally_group_name(host->outcome), host->changed ? "true" : "false", host->seconds);
	output_json_line(&text, result);
	buf_add_char(&text, '}');
	extend(r, &text, OPEN_TAIL);
	arena_free(ar);
}

void
record_finish(struct record *r, int status)
{
	struct buf text = buf_new(arena_new());

	buf_printf(&text, "\n}, \"ended\": %jd, \"status\": %d}\n", (intmax_t)time(NULL), status);
	extend(r, &text, "");
	fd_close(&r->fd);
	arena_free(text.arena);
}

static const char *
find_record(const struct config *c, const char *name, struct err *e)
{
	const char *found = name != NULL ? str_printf(c->arena, "%s" SUFFIX, name) : NULL;

	for (char **names = name == NULL ? fs_list(c->arena, records_dir(c), e) : NULL;
	     names != NULL && *names != NULL; names++)
		found = is_record_name(*names) ? *names : found;
	if (found == NULL || !is_record_name(found) ||
	    !fs_is_file(path_join(c->arena, records_dir(c), found)))
		return err_null(e, "%s has no record of %s%s", records_dir(c),
		    name != NULL ? "the run " : "any run", name != NULL ? name : "");
	return path_join(c->arena, records_dir(c), found);
}

static struct value *
read_record(struct arena *ar, const char *path, struct err *e)
{
	struct stat info;
	struct str text;

	/* It says what to run, and with which ssh. */
	if (lstat(path, &info) < 0 || info.st_uid != geteuid() || (info.st_mode & 022) != 0)
		return err_null(e, "%s is another user's, or others can write to it", path);
	struct value *run = fs_read(ar, path, &text, e) < 0 ? NULL : json_parse(ar, text, path, e);

	if (run != NULL && dict_int(run, "version", 0) != RECORD_VERSION)
		return err_null(e, "%s is not a record of version %d", path, RECORD_VERSION);
	if (run != NULL &&
	    (dict_text(run, "directory") == NULL ||
		!value_is(dict_get(run, "options"), VALUE_DICT) ||
		!value_is(dict_get(run, "words"), VALUE_LIST) ||
		!value_is(dict_get(run, "selected"), VALUE_LIST)))
		return err_null(e, "%s is damaged", path);
	return run;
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
	/* Even if the setting that made it one has changed since. */
	if (value_truthy(dict_get(run, "test")))
		dict_set_bool(line->options, "dry_run", true);
	return chdir(dict_text(run, "directory")) < 0 ?
	    err_sys(e, "cannot enter %s", dict_text(run, "directory")) :
	    0;
}

struct value *
record_recall(const struct config *c, struct command_line *line, struct err *e)
{
	struct arena *ar = c->arena;
	struct value *left = container_new(ar, VALUE_SET);

	if (line->words.len > 1)
		return err_null(
		    e, "--retry-failed takes a run's name at most; the rest comes from its record");
	const char *path = find_record(c, line->words.items[0], e);
	const struct value *run = path != NULL ? read_record(ar, path, e) : NULL;

	if (run == NULL)
		return NULL;
	if (restore_line(ar, run, line, e) < 0)
		return err_null_wrap(e, "cannot repeat %s", path);
	const struct value *selected = dict_get(run, "selected");

	for (size_t i = 0; i < selected->len; i++) {
		const struct value *outcome =
		    dict_get(dict_find(dict_get(run, "hosts"), selected->items[i]), "outcome");

		if (selected->items[i]->kind == VALUE_STR &&
		    !value_is_text(outcome, tally_group_name(HOST_SUCCEEDED)) &&
		    !value_is_text(outcome, tally_group_name(HOST_NOT_SELECTED)))
			set_add(left, selected->items[i]);
	}
	return left;
}
