/* What a query has found, as text for people. */

#include <string.h>
#include <time.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/history/description.h"
#include "cli/history/listing.h"
#include "cli/history/query.h"
#include "cli/history/record.h"
#include "cli/output/grouping/host_list.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

#define USUAL_COLUMNS 80
#define LEAST_COLUMNS 40
#define COMMIT_DIGITS 10
/* The width of "  would change  ". */
#define LABEL_COLUMNS 16

/* The lines of one run, with an arena that lasts as long as it takes to write them. */
struct page {
	struct buf *out;
	const struct output_style *style;
	struct arena *arena;
};

static size_t
room_of(const struct page *p)
{
	return (p->style->columns > 0 ? MAX_OF(p->style->columns, LEAST_COLUMNS) : USUAL_COLUMNS) -
	    LABEL_COLUMNS;
}

static enum colour
colour_of(const char *label)
{
	if (str_among(label, "command commit step succeeded") || *label == '\0')
		return COLOUR_NONE;
	if (strcmp(label, "changed") == 0)
		return COLOUR_CYAN;
	return strcmp(label, "would change") == 0 || strcmp(label, "rolled back") == 0 ?
	    COLOUR_YELLOW :
	    COLOUR_RED;
}

/* The text goes on one line, and loses its end if that is too short. */
static const char *
shortened(const struct page *p, struct str text)
{
	struct buf safe = buf_new(p->arena);
	struct str word;

	while (str_next_word(&text, &word) && safe.len < 8 * room_of(p)) {
		buf_separate(&safe, " ");
		utf8_add_for_terminal(&safe, word);
	}
	if (utf8_length(buf_str(&safe)) > room_of(p)) {
		buf_truncate(&safe, utf8_offset(buf_str(&safe), room_of(p) - strlen("...")));
		buf_add_text(&safe, "...");
	}
	return buf_text(&safe);
}

static void
add_line(const struct page *p, const char *label, struct str text)
{
	buf_add_text(p->out, "  ");
	output_paint(p->out, p->style, colour_of(label), str_of(label));
	buf_printf(p->out, "%*s%s\n", (int)(LABEL_COLUMNS - 2 - MIN_OF(strlen(label), 13)), "",
	    shortened(p, text));
}

static void
add_hosts(const struct page *p, const char *label, const struct value *names)
{
	const char *folded =
	    host_list_fold(p->arena, host_list_sorted(p->arena, names), room_of(p) - strlen("on "));

	add_line(p, label, str_of(str_printf(p->arena, "on %s", folded)));
}

static void
add_title(const struct page *p, const char *id, const struct value *origin)
{
	const char *operator_name = dict_text(origin, "operator");
	const char *user = dict_text(origin, "user");
	time_t started = (time_t)(record_name_time(str_of(id)) / 1000000);
	struct buf title = buf_new(p->arena);
	struct tm parts;

	buf_commit(&title,
	    strftime(
		buf_room(&title, KIB), KIB, "%Y-%m-%d %H:%M:%S", localtime_r(&started, &parts)));
	buf_printf(&title, "  %s", id);
	if (operator_name != NULL)
		buf_printf(&title, "  %s", operator_name);
	if (operator_name != NULL && user != NULL && strcmp(operator_name, user) != 0)
		buf_printf(&title, " as %s", user);
	buf_add_text(&title, value_truthy(dict_get(origin, "cron")) ? "  cron" : "");
	buf_add_text(&title, value_truthy(dict_get(origin, "test")) ? "  dry run" : "");
	output_paint(p->out, p->style, COLOUR_BOLD, buf_str(&title));
	buf_add_char(p->out, '\n');
}

static void
add_heading(const struct page *p, const char *id, const struct value *origin)
{
	const struct value *roots = dict_get(origin, "roots");

	add_title(p, id, origin);
	add_line(p, "command", str_of(description_command(p->arena, origin)));
	for (size_t i = 0; i < roots->len; i++) {
		const struct value *root = roots->items[i];

		add_line(p, "commit",
		    str_of(str_printf(p->arena, "%.*s%s in %s", COMMIT_DIGITS,
			value_show_text(p->arena, dict_get(root, "commit")),
			value_truthy(dict_get(root, "dirty")) ? " (dirty)" : "",
			value_show_text(p->arena, dict_get(root, "repository")))));
	}
}

void
listing_add_heading(
    struct buf *out, const struct output_style *style, const char *id, const struct value *origin)
{
	add_heading(&(struct page){ out, style, out->arena }, id, origin);
}

static const char *
label_of(const struct past_run *run, const char *outcome)
{
	if (strcmp(outcome, tally_group_name(TALLY_CHANGED)) == 0)
		return value_truthy(dict_get(run->origin, "test")) ? "would change" : outcome;
	return outcome;
}

/* Returns the number of hosts. */
static size_t
add_outcomes(const struct page *p, const struct past_run *run)
{
	struct value *groups = dict_new(p->arena);
	size_t count = 0;

	for (const struct past_host *host = run->hosts; host != NULL; host = host->next, count++)
		list_add(dict_ensure(groups, label_of(run, host->outcome), VALUE_LIST), host->name);
	for (size_t i = 0; i < groups->len; i++)
		add_hosts(p, groups->keys[i]->str.ptr, groups->items[i]);
	return count;
}

/* Each with a line such as "changed on web[1-3]" for every outcome. */
static void
add_steps(const struct page *p, const struct past_run *run)
{
	const struct value *steps = listing_steps(p->arena, run);

	for (size_t i = 0; i < steps->len; i++) {
		const struct value *hosts = dict_get(steps->items[i], "hosts");
		const char *name = dict_text(steps->items[i], "name");
		struct value *groups = dict_new(p->arena);

		for (size_t k = 0; k < hosts->len; k++)
			list_add(dict_ensure(
				     groups, label_of(run, hosts->items[k]->str.ptr), VALUE_LIST),
			    hosts->keys[k]);
		add_line(p, "step", str_of(name != NULL ? name : ""));
		for (size_t k = 0; k < groups->len; k++)
			add_line(p, "",
			    str_of(str_printf(p->arena, "%s on %s", groups->keys[k]->str.ptr,
				host_list_fold(p->arena,
				    host_list_sorted(p->arena, groups->items[k]),
				    room_of(p) - groups->keys[k]->str.len - strlen(" on ")))));
	}
}

/* Such as "file.managed /etc/motd". NULL for the failure of a host as a whole. */
static const char *
state_of(struct arena *ar, const struct value *change)
{
	const char *function = dict_text(change, "function");
	const char *id = dict_text(change, "id");

	return function != NULL && id != NULL ? str_printf(ar, "%s %s", function, id) : NULL;
}

/* Changes that would print alike are merged, with a set of their hosts. */
static const struct value *
merged_changes(const struct page *p, const struct value *changes, bool in_full)
{
	struct arena *ar = p->arena;
	struct value *merged = dict_new(ar);

	for (size_t i = 0; changes != NULL && i < changes->len; i++) {
		const struct value *change = changes->items[i];
		const struct value *hosts = dict_get(change, "hosts");
		const char *verdict = listing_verdict(change);
		struct value *key = container_new(ar, VALUE_TUPLE);

		list_add_text(key, verdict);
		list_add_text(key, state_of(ar, change));
		if (strcmp(verdict, "failed") == 0)
			list_add_text(key, shortened(p, listing_comment(ar, change)));
		if (in_full)
			list_add(key, changes->keys[i]);
		if (dict_find(merged, key) == NULL) {
			dict_put(merged, key, container_clone(ar, change));
			dict_set(dict_find(merged, key), "hosts", container_new(ar, VALUE_SET));
		}
		for (size_t k = 0; k < hosts->len; k++)
			set_add(dict_get(dict_find(merged, key), "hosts"), hosts->items[k]);
	}
	return merged;
}

static void
add_change(const struct page *p, const struct value *change, size_t all_hosts, bool in_full)
{
	const struct value *hosts = dict_get(change, "hosts");
	const char *verdict = listing_verdict(change);
	const char *state = state_of(p->arena, change);
	struct str comment = listing_comment(p->arena, change);

	if (state != NULL)
		add_line(p, verdict, str_of(state));
	else
		add_line(
		    p, "error", comment.len > 0 ? comment : STR("it failed without a message"));
	if (hosts->len < all_hosts)
		add_hosts(p, "", dict_keys(p->arena, hosts));
	if (state != NULL && comment.len > 0 && (in_full || strcmp(verdict, "failed") == 0))
		add_line(p, "", comment);
	if (in_full && value_truthy(dict_get(change, "changes")))
		output_nested(p->out, p->style, dict_get(change, "changes"), LABEL_COLUMNS);
}

static void
add_run(struct buf *out, const struct output_style *style, const struct past_run *run, bool in_full)
{
	struct page p = { out, style, arena_new() };
	const struct value *changes = merged_changes(&p, run->changes, in_full);

	buf_separate(out, "\n");
	add_heading(&p, run->id, run->origin);
	size_t hosts = add_outcomes(&p, run);

	add_steps(&p, run);
	for (size_t i = 0; i < changes->len; i++)
		add_change(&p, changes->items[i], hosts, in_full);
	arena_free(p.arena);
}

void
listing_add_text(struct buf *out, const struct output_style *style, const struct query *q)
{
	for (const struct past_run *run = q->runs; run < q->runs + q->len; run++) {
		add_run(out, style, run, q->state != NULL);
		if (run->folded > 0)
			buf_printf(out, "\n... and %zu more runs like it, without a change\n",
			    run->folded);
	}
}
