#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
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
#include "data/low.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/ansible/ansible_module.h"
#include "sls/pillar/secrets.h"
#include "sls/signatures/signatures.h"

/* A run is named by its start in UTC, to the microsecond, like a job in Salt. */
#define PILLAR_KEYWORD "pillar="
#define NAME_DIGITS 20
#define DEFAULT_KEEP_SECONDS 86400

const char *
record_dir(const struct config *c)
{
	return path_join(c->arena, derived_cache_dir(c), "runs");
}

bool
record_is_file_name(const char *name)
{
	return strlen(name) == NAME_DIGITS + strlen(RECORD_SUFFIX) &&
	    strspn(name, ASCII_DIGITS) == NAME_DIGITS && str_ends(str_of(name), RECORD_SUFFIX);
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

struct value *
record_configuration(const struct config *c)
{
	struct value *configuration = dict_new(c->arena);

	dict_set_text(configuration, "config_dir", fs_real(c->arena, config_text(c, "config_dir")));
	dict_set_text(
	    configuration, "saltfile", c->saltfile != NULL ? fs_real(c->arena, c->saltfile) : NULL);
	return configuration;
}

static void
prune(const struct config *c)
{
	double keep = record_keep_seconds(c);
	struct err ignored;
	struct stat info;

	for (char **name = fs_list(c->arena, record_dir(c), &ignored);
	     keep > 0 && name != NULL && *name != NULL; name++) {
		const char *path = path_join(c->arena, record_dir(c), *name);

		if (record_is_file_name(*name) && lstat(path, &info) == 0 &&
		    difftime(time(NULL), info.st_mtime) > keep)
			unlink(path);
	}
}

/* The options that a repetition needs, which leaves out passwords and those for output. */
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

static void
give_up(struct record *r)
{
	log_error("cannot write the record %s: %s", r->path, strerror(errno));
	r->failed = true;
	/* What it holds so far must stay readable. */
	if (r->tail_at == 0) {
		unlink(r->path);
		r->name = NULL;
	} else if (ftruncate(r->fd, r->tail_at) == 0 && lseek(r->fd, r->tail_at, SEEK_SET) >= 0) {
		fd_write(r->fd, STR(RECORD_OPEN_TAIL));
	}
	fd_close(&r->fd);
}

/* Writes `text` where the tail was, and the tail after it. */
static void
extend(struct record *r, struct buf *text, const char *tail)
{
	size_t lasting = text->len;

	buf_add_text(text, tail);
	if (r->fd >= 0 &&
	    (lseek(r->fd, r->tail_at, SEEK_SET) < 0 || fd_write(r->fd, buf_str(text)) < 0))
		give_up(r);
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

/* The value is written anew, since YAML may have spelled a secret in it with escapes. */
static struct value *
recorded_pillar(struct arena *ar, const struct job *job, const char *word)
{
	struct value *pillar = yaml_argument(ar, str_of(word + strlen(PILLAR_KEYWORD)));
	struct buf text = buf_new(ar);

	pillar_note_secrets(job->opts, pillar);
	if (pillar->kind == VALUE_DICT && !value_holds_secret(ar, pillar))
		return value_text(ar, word);
	buf_add_text(&text, PILLAR_KEYWORD);
	output_json_line(&text,
	    pillar->kind == VALUE_DICT ? value_mask(ar, pillar) : value_text(ar, SECRET_MASK));
	return value_from_buf(&text);
}

/* One module's part of a declaration: `MODULE.FUNCTION: [...]` or `MODULE: [FUNCTION, ...]`. */
static void
note_declared_secrets(struct arena *ar, const char *name, const struct value *items)
{
	struct value *keywords = dict_new(ar);

	for (size_t i = 0; i < items->len; i++)
		if (items->items[i]->kind == VALUE_STR)
			name = str_printf(ar, "%s.%s", name, items->items[i]->str.ptr);
		else if (items->items[i]->kind == VALUE_DICT)
			dict_extend(keywords, items->items[i]);
	signature_note_secrets(signature_of_state(name), NULL, keywords);
}

/* The argument of state.high or state.low, or of state.template_str as far as it is plain YAML. */
static void
note_given_secrets(struct arena *ar, const struct value *data)
{
	struct err ignored;

	if (data->kind == VALUE_STR)
		data = yaml_load(ar, data->str, NULL, &ignored);
	if (dict_text(data, "state") != NULL && dict_text(data, "fun") != NULL)
		signature_note_secrets(signature_of_state(low_function(ar, data)), NULL, data);
	for (size_t i = 0; value_is(data, VALUE_DICT) && i < data->len; i++) {
		const struct value *body = data->items[i];

		for (size_t k = 0; body->kind == VALUE_DICT && k < body->len; k++)
			note_declared_secrets(
			    ar, value_show_text(ar, body->keys[k]), body->items[k]);
	}
}

static void
note_secret_arguments(struct arena *ar, const struct job *job)
{
	const char *state = dict_text(job->keywords, "fun");

	if (str_among(job->function, "state.high state.low state.template_str")) {
		for (size_t i = 0; i < job->positional->len; i++)
			note_given_secrets(ar, job->positional->items[i]);
		for (size_t i = 0; i < job->keywords->len; i++)
			note_given_secrets(ar, job->keywords->items[i]);
	}
	if (strcmp(job->function, "state.single") != 0) {
		signature_note_secrets(
		    signature_of_function(job->function), job->positional, job->keywords);
		return;
	}
	if (job->positional->len > 0 && job->positional->items[0]->kind == VALUE_STR)
		state = job->positional->items[0]->str.ptr;
	if (state != NULL)
		signature_note_secrets(signature_of_state(state), NULL, job->keywords);
}

static struct value *
recorded_words(struct arena *ar, const struct job *job, const char *const *words)
{
	/* Only an Ansible module knows which of its arguments are no_log. */
	bool hides_keywords =
	    calls_module(job, words) || value_truthy(dict_get(job->keywords, "no_log"));
	struct value *recorded = list_new(ar);

	note_secret_arguments(ar, job);
	for (; *words != NULL; words++) {
		size_t len = args_keyword_length(*words);

		if (len > 0 && hides_keywords)
			list_add(recorded, value_printf(ar, "%.*s=" SECRET_MASK, (int)len, *words));
		else if (str_starts(str_of(*words), PILLAR_KEYWORD))
			list_add(recorded, recorded_pillar(ar, job, *words));
		else
			list_add_text(recorded, *words);
	}
	return value_mask(ar, recorded);
}

static struct value *
describe_run(
    const struct config *c, const struct job *job, const struct tally *tally, const char *name)
{
	struct arena *ar = c->arena;
	struct value *run = dict_new(ar);

	dict_set_int(run, "version", RECORD_VERSION);
	dict_set_text(run, "id", name);
	dict_set_int(run, "started", time(NULL));
	dict_set_text(run, "function", job->function);
	dict_set_bool(run, "test", job->test);
	dict_set_text(run, "directory", fs_absolute(ar, "."));
	dict_set(run, "configuration", record_configuration(c));
	dict_set_bool(run, "cron", config_flag(c, "cron"));
	dict_set(run, "options", kept_options(c));
	dict_set(run, "words", recorded_words(ar, job, c->line->words.items));
	for (size_t i = 0; i < tally->len; i++)
		list_add_text(dict_ensure(run, "selected", VALUE_LIST), tally->hosts[i].id);
	return run;
}

struct record
record_start(const struct config *c, const struct job *job, const struct tally *tally)
{
	struct record r = { .fd = -1 };
	struct buf text = buf_new(c->arena);
	struct err e;

	if (!config_flag(c, "job_cache"))
		return r;
	const char *name = job->kind == JOB_DETACH ? dict_text(job->detach_order, "jid") :
						     record_new_name(c->arena);

	r.path = str_printf(c->arena, "%s/%s" RECORD_SUFFIX, record_dir(c), name);
	if (fs_make_dirs(derived_cache_dir(c), 0755, &e) < 0 ||
	    fs_make_dirs(record_dir(c), 0700, &e) < 0 ||
	    ((r.fd = open(r.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 &&
		err_sys(&e, "cannot write %s", r.path) < 0)) {
		log_error(
		    "this run cannot be recorded: %s; set cachedir, or job_cache: False", e.text);
		r.failed = true;
		return r;
	}
	/* For record_is_in_progress(). Workers do not inherit this kind of lock. */
	fcntl(r.fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
	prune(c);
	r.name = name;
	output_json_line(&text, describe_run(c, job, tally, name));
	buf_truncate(&text, text.len - strlen("}"));
	buf_add_text(&text, RECORD_HOSTS_OPENING);
	extend(&r, &text, RECORD_OPEN_TAIL);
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
	extend(r, &text, RECORD_OPEN_TAIL);
	arena_free(ar);
}

bool
record_sync(struct record *r)
{
	if (r->fd >= 0 && fsync(r->fd) < 0)
		give_up(r);
	return r->fd >= 0;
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

bool
record_is_in_progress(const char *path)
{
	struct flock lock = { .l_type = F_RDLCK };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	bool locked = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	fd_close(&fd);
	return locked;
}
