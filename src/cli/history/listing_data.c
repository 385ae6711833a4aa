/* What a query has found, as data and as rows. */

#include <time.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "cli/history/description.h"
#include "cli/history/listing.h"
#include "cli/history/query.h"
#include "cli/output/check_summary.h"
#include "cli/output/printout.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/result.h"

const char *
listing_verdict(const struct value *change)
{
	struct state_result state = result_from_entry("", change);

	if (dict_get(change, "error") != NULL || result_has_failed(&state))
		return "failed";
	if (value_truthy(dict_get(change, "rolled_back")))
		return "rolled back";
	return result_is_pending(&state) ? "would change" : "changed";
}

struct str
listing_comment(struct arena *ar, const struct value *change)
{
	struct value *why = dict_get(change, "error");

	if (why == NULL)
		why = dict_get(change, "comment");
	else if (value_truthy(dict_get(why, "stderr")))
		why = dict_get(why, "stderr");
	else
		why = check_summary_findings(ar, why);
	if (!value_given(why))
		return STR("");
	return str_trim(why->kind == VALUE_LIST ? value_join(ar, why, "\n") : value_show(ar, why));
}

static struct value *
utc_time(struct arena *ar, int64_t seconds)
{
	char text[sizeof("2026-12-31T23:59:59Z")];
	time_t when = (time_t)seconds;
	struct tm parts;

	if (seconds == 0 || gmtime_r(&when, &parts) == NULL ||
	    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
		return value_none();
	return value_text(ar, text);
}

struct value *
listing_steps(struct arena *ar, const struct past_run *run)
{
	const struct value *numbers =
	    run->steps != NULL ? value_sorted_keys(ar, run->steps) : list_new(ar);
	struct value *steps = list_new(ar);

	for (size_t i = 0; i < numbers->len; i++)
		list_add(steps, dict_find(run->steps, numbers->items[i]));
	return steps;
}

struct value *
listing_data(struct arena *ar, const struct past_run *run)
{
	struct value *data = dict_new_ordered(ar);
	struct value *hosts = dict_new_ordered(ar);
	struct value *changes = list_new(ar);

	dict_set(data, "started", utc_time(ar, run->run / 1000000));
	dict_set(data, "ended", utc_time(ar, run->ended));
	dict_set(data, "status", run->ended != 0 ? value_int(ar, run->status) : value_none());
	dict_set_text(data, "command", description_command(ar, run->origin));
	dict_extend(data, run->origin);
	for (const struct past_host *host = run->hosts; host != NULL; host = host->next)
		dict_put(hosts, host->name, value_text(ar, host->outcome));
	dict_set(data, "hosts", hosts);
	for (size_t i = 0; run->changes != NULL && i < run->changes->len; i++)
		list_add(changes, run->changes->items[i]);
	dict_set(data, "changes", changes);
	if (run->steps != NULL)
		dict_set(data, "steps", listing_steps(ar, run));
	return data;
}

static struct value *
run_cells(struct arena *ar, const struct past_run *run)
{
	const struct value *roots = dict_get(run->origin, "roots");
	struct value *cells = dict_new_ordered(ar);
	struct buf commits = buf_new(ar);
	bool dirty = false;

	for (size_t i = 0; i < roots->len; i++) {
		buf_separate(&commits, " ");
		buf_add(&commits, value_show(ar, dict_get(roots->items[i], "commit")));
		dirty |= value_truthy(dict_get(roots->items[i], "dirty"));
	}
	dict_set(cells, "started", utc_time(ar, run->run / 1000000));
	dict_set_text(cells, "run", run->id);
	dict_set_text(cells, "operator",
	    dict_text(run->origin, "operator") != NULL ? dict_text(run->origin, "operator") : "");
	dict_set_text(cells, "command", description_command(ar, run->origin));
	dict_set(cells, "test", dict_get(run->origin, "test"));
	dict_set(cells, "commit", value_from_buf(&commits));
	dict_set(cells, "dirty", roots->len > 0 ? value_bool(dirty) : value_text(ar, ""));
	return cells;
}

static void
add_row(struct printout *p, struct buf *out, struct value *cells, const struct past_host *host,
    const struct value *change)
{
	struct arena *ar = arena_new();
	struct value *row = container_clone(ar, cells);
	const char *id = dict_text(change, "id");
	const char *function = dict_text(change, "function");
	struct buf changes = buf_new(ar);

	if (value_truthy(dict_get(change, "changes")))
		output_json_line(&changes, dict_get(change, "changes"));
	dict_set_text(row, "outcome", host->outcome);
	dict_set_text(row, "id", id != NULL ? id : "");
	dict_set_text(row, "function", function != NULL ? function : "");
	dict_set_text(row, "result", id != NULL ? listing_verdict(change) : "");
	dict_set(row, "comment", value_str(ar, listing_comment(ar, change)));
	dict_set(row, "changes", value_from_buf(&changes));
	printout_add(p, out, host->name->str.ptr, (struct job_result){ .value = row });
	arena_free(ar);
}

void
listing_add_rows(struct printout *p, struct buf *out, const struct past_run *run)
{
	struct arena *ar = arena_new();
	struct value *cells = run_cells(ar, run);
	struct value *by_host = dict_new(ar);

	for (size_t i = 0; run->changes != NULL && i < run->changes->len; i++) {
		const struct value *hosts = dict_get(run->changes->items[i], "hosts");

		for (size_t k = 0; k < hosts->len; k++)
			list_add(dict_ensure(by_host, hosts->items[k]->str.ptr, VALUE_LIST),
			    run->changes->items[i]);
	}
	for (const struct past_host *host = run->hosts; host != NULL; host = host->next) {
		const struct value *changes = dict_find(by_host, host->name);

		if (changes == NULL)
			add_row(p, out, cells, host, NULL);
		for (size_t i = 0; changes != NULL && i < changes->len; i++)
			add_row(p, out, cells, host, changes->items[i]);
	}
	arena_free(ar);
}
