#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/output.h"
#include "cli/output/progress.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/value.h"

/* A run that is over sooner shows nothing. */
#define FIRST_DRAW_SECONDS 0.3
#define REDRAW_SECONDS 0.1
#define HOST_ROWS_MAX 12
#define BAR_MAX 30
#define ROOMY_COLUMNS 60

struct progress
progress_new(const struct tally *tally, bool wanted, bool colour)
{
	const char *kind = getenv("TERM");

	return (struct progress){ .tally = tally,
		.enabled =
		    wanted && isatty(STDERR_FILENO) && kind != NULL && strcmp(kind, "dumb") != 0,
		.colour = colour,
		.due = clock_deadline(FIRST_DRAW_SECONDS) };
}

static const char *
duration_text(struct arena *ar, int64_t since)
{
	int seconds = (int)((clock_microseconds() - since) / 1000000);

	return seconds < 3600 ?
	    str_printf(ar, "%d:%02d", seconds / 60, seconds % 60) :
	    str_printf(ar, "%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

/* Exactly `width` characters, on one line and without controls. */
static const char *
fit(struct arena *ar, const char *text, size_t width)
{
	struct buf safe = buf_new(ar);

	utf8_add_for_terminal(&safe,
	    str_of(str_replace(ar, str_of(str_replace(ar, str_of(text), "\n", " ")), "\t", " ")));
	size_t len = utf8_length(buf_str(&safe));

	if (len > width) {
		buf_truncate(&safe, utf8_offset(buf_str(&safe), width - MIN_OF(width, 2)));
		buf_repeat(&safe, STR("."), MIN_OF(width, 2));
	}
	buf_repeat(&safe, STR(" "), width - MIN_OF(width, len));
	return buf_text(&safe);
}

static void
add_headline(struct buf *out, const struct progress *p, size_t width)
{
	struct arena *ar = out->arena;
	const struct tally *t = p->tally;
	size_t failed = tally_unsuccessful(t);
	size_t done = failed + t->counts[HOST_SUCCEEDED] + t->counts[TALLY_CHANGED] + t->previewed;
	size_t total = MAX_OF(tally_total(t), 1);
	const char *counts = str_printf(ar,
	    width >= ROOMY_COLUMNS ? "%zu/%zu done, %zu running, " : "%zu/%zu, %zu run, ", done,
	    total, t->running);
	const char *failures = str_printf(ar, "%zu failed", failed);
	const char *elapsed = duration_text(ar, t->started);
	size_t used = strlen(counts) + strlen(failures) + strlen(elapsed) + strlen("  [] ");
	size_t bar = width > used + 10 && total > 1 ? MIN_OF(width - used, BAR_MAX) : 0;

	if (bar > 0) {
		buf_add_char(out, '[');
		buf_repeat(out, STR("#"), bar * done / total);
		buf_repeat(out, STR("."), bar - bar * done / total);
		buf_add_text(out, "] ");
	}
	buf_add_text(out, counts);
	output_paint(out, &(struct output_style){ .colour = p->colour },
	    failed > 0 ? COLOUR_RED : COLOUR_NONE, str_of(failures));
	buf_printf(out, "  %s", elapsed);
}

static void
add_step_headline(struct buf *out, const struct progress *p, size_t width)
{
	struct arena *ar = out->arena;
	const struct host_tally *master = p->tally->hosts;
	size_t failed = tally_unsuccessful(p->reached);
	const char *steps = master->states == 0 ?
	    "" :
	    str_printf(ar, "%zu/%zu steps done, ", MIN_OF(master->states_done, master->states),
		master->states);
	const char *counts = str_printf(ar, "%s%zu running, ", steps, p->working->running);
	const char *failures = str_printf(ar, "%zu failed", failed);
	const char *rest =
	    str_printf(ar, "  %s  %s", duration_text(ar, p->tally->started), master->doing);

	buf_add_text(out, counts);
	output_paint(out, &(struct output_style){ .colour = p->colour },
	    failed > 0 ? COLOUR_RED : COLOUR_NONE, str_of(failures));
	buf_add(out,
	    str_trim_right(
		str_of(fit(ar, rest, width - MIN_OF(width, strlen(counts) + strlen(failures))))));
}

static void
add_host_row(struct buf *out, const struct host_tally *host, size_t id_width, size_t width)
{
	struct arena *ar = out->arena;
	const char *doing = host->states > 0 ?
	    str_printf(ar, "%zu/%zu %s", MIN_OF(host->states_done + 1, host->states), host->states,
		host->doing) :
	    "...";
	const char *row = str_printf(ar, " %s %s  %s%s", fit(ar, host->id, id_width),
	    duration_text(ar, host->started),
	    host->step != NULL ? str_printf(ar, "%s: ", host->step) : "", doing);

	buf_add(out, str_trim_right(str_of(fit(ar, row, width))));
}

/* Returns how many lines it has begun after the first. */
static size_t
add_host_rows(struct buf *out, const struct tally *t, size_t rows, size_t width)
{
	size_t shown = t->running <= rows ? t->running : rows - MIN_OF(rows, 1);
	size_t id_width = 0;
	size_t count = 0;

	for (const struct host_tally *host = t->hosts; host < t->hosts + t->len; host++)
		if (host->running)
			id_width = MIN_OF(MAX_OF(id_width, strlen(host->id)), width / 3);
	for (const struct host_tally *host = t->hosts; host < t->hosts + t->len && count < shown;
	     host++) {
		if (!host->running)
			continue;
		buf_add_text(out, "\033[K\n");
		add_host_row(out, host, id_width, width);
		count++;
	}
	if (count < t->running && count < rows) {
		buf_printf(out, "\033[K\n and %zu more", t->running - count);
		count++;
	}
	return count;
}

static void
show(struct str bytes)
{
	struct err ignored;

	fd_write_patiently(STDERR_FILENO, bytes, &ignored);
}

/*
 * The cursor rests at the display's start, so that erasing it needs no count of lines, which a
 * resize would falsify. Lines do not wrap, whatever the width of their characters.
 */
int64_t
progress_draw(struct progress *p)
{
	if (!p->enabled)
		return CLOCK_NEVER;
	if (clock_microseconds() < p->due)
		return p->due;
	p->due = clock_deadline(REDRAW_SECONDS);
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (foreground > 0 && foreground != getpgrp())
		return p->due;
	struct winsize size = output_terminal_size(STDERR_FILENO);
	struct buf out = buf_new(arena_new());

	buf_add_text(&out, "\033[?7l\r");
	(p->working != NULL ? add_step_headline : add_headline)(&out, p, size.ws_col - 1U);
	size_t below = add_host_rows(&out, p->working != NULL ? p->working : p->tally,
	    MIN_OF(size.ws_row / 2U, HOST_ROWS_MAX), size.ws_col - 1U);

	buf_add_text(&out, "\033[J\r\033[?7h");
	if (below > 0)
		buf_printf(&out, "\033[%zuA", below);
	show(buf_str(&out));
	p->drawn = true;
	arena_free(out.arena);
	return p->due;
}

void
progress_erase(struct progress *p)
{
	if (p->drawn)
		show(STR("\r\033[J"));
	p->drawn = false;
}

static void
add_names(struct buf *out, const struct tally *t, size_t group, size_t room)
{
	struct buf names = buf_new(out->arena);
	size_t left = t->counts[group];

	for (const struct host_tally *host = t->hosts; host < t->hosts + t->len; host++) {
		if (!host->finished || tally_group(host) != group)
			continue;
		if (names.len > 0 &&
		    names.len + strlen(host->id) +
			    (left > 1 ? strlen(",  and 999 more") : strlen(", ")) >
			room) {
			const char *more = str_printf(out->arena, " and %zu more", left);

			buf_add_text(&names, names.len + strlen(more) <= room ? more : ", ...");
			break;
		}
		buf_separate(&names, ", ");
		buf_add_text(&names, host->id);
		left--;
	}
	utf8_add_for_terminal(out, buf_str(&names));
}

static void
add_folded_names(struct buf *out, const struct tally *t, size_t group, size_t room)
{
	struct value *names = list_new(out->arena);

	for (const struct host_tally *host = t->hosts; host < t->hosts + t->len; host++)
		if (host->finished && tally_group(host) == group)
			list_add_text(names, host->id);
	buf_add_text(out, host_list_fold(out->arena, names, room));
}

void
progress_add_table(struct buf *out, const struct progress *p, bool dry_run, const char *run)
{
	static const size_t order[] = { HOST_SUCCEEDED, TALLY_CHANGED, HOST_FAILED,
		HOST_NOT_CHECKED, HOST_BUSY, HOST_UNREACHABLE, HOST_LOST, HOST_SKIPPED };
	const struct tally *t = p->reached != NULL ? p->reached : p->tally;
	size_t width = output_terminal_size(STDERR_FILENO).ws_col;

	buf_printf(out, "\n%zu host%s in %.1f s\n", tally_total(t), tally_total(t) == 1 ? "" : "s",
	    (double)(clock_microseconds() - t->started) / 1e6);
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		size_t group = order[i];
		const char *label = group == TALLY_CHANGED && dry_run ? "would change" :
		    group == HOST_SUCCEEDED && t->counts[TALLY_CHANGED] > 0 ?
									"unchanged" :
									tally_group_name(group);
		const char *head = str_printf(out->arena, "%-12s %4zu  ", label, t->counts[group]);

		if (t->counts[group] == 0)
			continue;
		output_paint(out, &(struct output_style){ .colour = p->colour },
		    group == HOST_SUCCEEDED    ? COLOUR_GREEN :
			group == TALLY_CHANGED ? COLOUR_CYAN :
						 COLOUR_RED,
		    str_of(head));
		(p->folds_names ? add_folded_names : add_names)(
		    out, t, group, width - MIN_OF(width, strlen(head)));
		buf_add_char(out, '\n');
	}
	if (run != NULL && tally_unsuccessful(p->tally) > 0)
		buf_printf(out,
		    "To repeat it where it did not succeed:\n  thinctl --retry-failed %s\n", run);
}
