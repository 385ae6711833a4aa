#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/history/listing.h"
#include "cli/history/query.h"
#include "cli/output/printout.h"
#include "cli/run/look_back.h"
#include "cli/run/replay.h"
#include "cli/run/report.h"
#include "data/container.h"
#include "data/value.h"

/* How many runs are listed without --since. */
#define LATEST_RUNS 50

#define HISTORY_OPTIONS "history history_since history_state"
/* Of the options that have no setting, those that say where the history is. */
#define PLACE_OPTIONS "config_dir saltfile local"

bool
look_back_is_asked(const struct config *c)
{
	const struct value *options = c->line->options;

	for (size_t i = 0; i < options->len; i++)
		if (str_among(options->keys[i]->str.ptr, HISTORY_OPTIONS " show_run"))
			return true;
	return false;
}

static int
check_options(const struct config *c, const char *asked, const char *own, struct err *e)
{
	const struct value *options = c->line->options;

	for (size_t i = 0; i < options->len; i++) {
		const struct setting *s = setting_find(options->keys[i]->str.ptr);

		if (str_among(s->name, own) && !value_given(options->items[i]))
			return err_set(e, "%s needs a value", config_origin(c, s->name));
		if ((s->command_line_only || str_glob("match_*", s->name)) &&
		    !str_among(s->name, own) && !str_among(s->name, PLACE_OPTIONS))
			return err_set(
			    e, "%s does not go with %s", config_origin(c, s->name), asked);
	}
	return 0;
}

/* In the master's time zone, unless a Z follows. */
static bool
read_date(const char *text, int64_t *seconds)
{
	for (const char *const *format = WORDS("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
		 "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d");
	     *format != NULL; format++) {
		struct tm parts = { .tm_isdst = -1 };
		const char *rest = strptime(text, *format, &parts);
		int day = parts.tm_mday;

		if (rest == NULL || (*rest != '\0' && strcmp(rest, "Z") != 0))
			continue;
		*seconds = *rest == 'Z' ? timegm(&parts) : mktime(&parts);
		return parts.tm_mday == day && strspn(text, ASCII_DIGITS) == strlen("2026");
	}
	return false;
}

static int
read_since(const struct config *c, struct query *q, struct err *e)
{
	const char *text = config_text(c, "history_since");

	if (text == NULL) {
		q->limit = LATEST_RUNS;
		return 0;
	}
	if (read_date(text, &q->since))
		return 0;
	const struct value *age = setting_convert(
	    c->arena, &(struct setting){ .type = SETTING_SECONDS }, value_text(c->arena, text), e);

	/* A bare number might be meant as a year, or as days. */
	if (age == NULL || strchr(ASCII_DIGITS, text[strlen(text) - 1]) != NULL)
		return err_set(e,
		    "--since must be a date such as 2026-12-01 or '2026-12-01 14:30', or an age "
		    "such as 12h or 7d, not '%s'",
		    text);
	q->since = time(NULL) - (int64_t)value_as_float(age);
	return 0;
}

static void
add_for_programs(struct printout *p, struct buf *out, const struct query *q)
{
	for (const struct past_run *run = q->runs; run < q->runs + q->len; run++) {
		if (p->outputter->show_rows != NULL) {
			listing_add_rows(p, out, run);
			continue;
		}
		struct buf text = buf_new(arena_new());

		printout_add(p, &text, run->id,
		    (struct job_result){ .value = listing_data(text.arena, run) });
		buf_add(out, buf_str(&text));
		arena_free(text.arena);
	}
	printout_finish(p, out);
}

static int
list_runs(const struct config *c, struct err *e)
{
	const struct words *words = &c->line->words;
	const char *format = config_text(c, "output");
	bool is_data = format != NULL && str_among(format, "json yaml table csv");
	struct query q = { c->arena, words->len > 0 ? words->items[0] : "*",
		.state = config_text(c, "history_state"), .folds = !is_data };
	struct buf out = buf_new(c->arena);
	struct printout p;

	if (words->len > 1)
		return err_set(e, "--history takes one host or glob at most; put a glob in quotes");
	if (!is_data && config_is_option(c, "output"))
		return err_set(
		    e, "with --history, --out must be json, yaml, table or csv, not '%s'", format);
	if (read_since(c, &q, e) < 0 || printout_start(&p, c, "", 0, STDOUT_FILENO, e) < 0 ||
	    query_run(c, &q, e) < 0)
		return -1;
	if (is_data)
		add_for_programs(&p, &out, &q);
	else
		listing_add_text(&out, &p.style, &q);
	if (report_without_run(c, buf_str(&out), e) < 0)
		return -1;
	if (q.len == 0)
		log_warning("the history has no such run%s",
		    strchr(q.hosts, ',') != NULL ? "; it takes one host or glob, not a list" : "");
	if (q.has_older)
		log_warning("these are only the latest %zu runs; --since shows more", q.limit);
	return 0;
}

int
look_back(const struct config *c, struct err *e)
{
	if (config_is_option(c, "history"))
		return check_options(c, "--history", HISTORY_OPTIONS, e) < 0 ? -1 : list_runs(c, e);
	if (!config_is_option(c, "show_run"))
		return err_set(e, "--since and --state need --history");
	if (check_options(c, "--show-run", "show_run", e) < 0)
		return -1;
	if (c->line->words.len > 0)
		return err_set(e, "--show-run takes a run's ID, and nothing else");
	return replay_run(c, config_text(c, "show_run"), e);
}
