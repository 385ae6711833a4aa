#include <stdio.h>

#include "base/arena.h"
#include "base/clock.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/result.h"

struct tally
tally_new(struct arena *ar)
{
	return (
	    struct tally){ .arena = ar, .index = dict_new(ar), .started = clock_microseconds() };
}

struct host_tally *
tally_host(struct tally *t, const char *id)
{
	size_t position = (size_t)dict_int(t->index, id, (int64_t)t->len);

	if (position == t->len) {
		t->hosts =
		    arena_reserve(t->arena, t->hosts, t->len, &t->capacity, sizeof(*t->hosts));
		t->hosts[t->len++].id = id;
		dict_set_int(t->index, id, (int64_t)position);
	}
	return &t->hosts[position];
}

void
tally_start(struct tally *t, const char *id)
{
	struct host_tally *host = tally_host(t, id);

	host->running = true;
	host->states = host->states_done = host->states_changed = host->states_failed = 0;
	host->started = clock_microseconds();
	t->running++;
}

void
tally_progress(struct tally *t, const char *id, const struct state_event *event)
{
	struct host_tally *host = tally_host(t, id);

	if (event->tag != NULL || event->output.text.ptr != NULL)
		return;
	if (event->begun != NULL) {
		snprintf(host->doing, sizeof(host->doing), "%s", event->begun);
		host->states = event->planned;
		return;
	}
	host->states_done++;
	host->states_changed += result_has_changed(&event->ended);
	host->states_failed += result_has_failed(&event->ended);
}

double
tally_seconds_since(int64_t started)
{
	return (double)(clock_microseconds() - started) / 1e6;
}

void
tally_put_back(struct tally *t, const char *id)
{
	struct host_tally *host = tally_host(t, id);

	if (host->running)
		host->seconds = tally_seconds_since(host->started);
	t->running -= host->running;
	host->running = false;
}

void
tally_finish(struct tally *t, const char *id, struct job_result result)
{
	struct host_tally *host = tally_host(t, id);

	tally_put_back(t, id);
	t->counts[tally_group(host)] -= host->finished;
	host->finished = true;
	host->outcome = result.outcome;
	host->changed = result.changed;
	t->counts[tally_group(host)]++;
}

size_t
tally_group(const struct host_tally *host)
{
	return host->outcome == HOST_SUCCEEDED && host->changed ? TALLY_CHANGED : host->outcome;
}

const char *
tally_group_name(size_t group)
{
	static const char *const names[TALLY_GROUPS] = { [HOST_SUCCEEDED] = "succeeded",
		[HOST_FAILED] = "failed",
		[HOST_NOT_CHECKED] = "not checked",
		[HOST_BUSY] = "busy",
		[HOST_UNREACHABLE] = "unreachable",
		[HOST_LOST] = "lost",
		[HOST_SKIPPED] = "skipped",
		[HOST_NOT_SELECTED] = "not selected",
		[TALLY_CHANGED] = "changed" };

	return names[group];
}

enum host_outcome
tally_outcome_named(const struct value *name)
{
	for (size_t outcome = 0; outcome < HOST_OUTCOME_COUNT; outcome++)
		if (value_is_text(name, tally_group_name(outcome)))
			return (enum host_outcome)outcome;
	return HOST_FAILED;
}

size_t
tally_total(const struct tally *t)
{
	return t->len - t->counts[HOST_NOT_SELECTED];
}

size_t
tally_unsuccessful(const struct tally *t)
{
	size_t count = 0;

	for (size_t outcome = HOST_FAILED; outcome <= HOST_SKIPPED; outcome++)
		count += t->counts[outcome];
	return count;
}

size_t
tally_unreachable(const struct tally *t)
{
	return t->counts[HOST_UNREACHABLE] + t->counts[HOST_LOST];
}
