#include <string.h>
#include <time.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/random.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/approval/proposal.h"
#include "cli/history/description.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/result.h"
#include "fleet/review/review.h"
#include "fleet/review/seal.h"

#define ID_BYTES 16

struct proposal
proposal_new(struct arena *ar)
{
	struct proposal p = { ar, dict_new_ordered(ar), dict_new(ar) };

	dict_set_text(p.members, "id", random_hex(ar, ID_BYTES));
	dict_set_int(p.members, "created", time(NULL));
	dict_set(p.members, "command", value_none());
	dict_set(p.members, "states", list_new(ar));
	dict_set(p.members, "hosts", dict_new_ordered(ar));
	return p;
}

static struct value *
number_of(struct proposal *p, struct value *key, const struct value *entry)
{
	struct arena *ar = arena_new();
	struct value *states = dict_get(p->members, "states");
	struct value *state = container_clone(ar, entry);
	struct buf text = buf_new(ar);

	dict_take(state, "start_time");
	dict_take(state, "duration");
	dict_set(state, "key", key);
	output_json_line(&text, state);
	const char *digest = digest_of(ar, DIGEST_SHA256, buf_str(&text));

	if (dict_get(p->numbers, digest) == NULL) {
		dict_set_int(p->numbers, digest, (int64_t)states->len);
		list_add(states, value_copy(p->arena, state));
	}
	struct value *number = dict_get(p->numbers, digest);

	arena_free(ar);
	return number;
}

void
proposal_add(struct proposal *p, const char *id, struct job_result result)
{
	struct value *host = dict_new_ordered(p->arena);
	/* A session that ended badly may leave evidence, but nothing that could be approved. */
	bool is_whole = result.evidence != NULL && result.reason == NULL;

	if (result.outcome == HOST_NOT_SELECTED)
		return;
	dict_set(dict_get(p->members, "hosts"), id, host);
	dict_set_text(host, "outcome", tally_group_name(result.outcome));
	dict_set_bool(host, "changed", result.changed);
	if (result.reason != NULL)
		dict_set_text(host, "reason", result.reason);
	if (!is_whole) {
		dict_set(host, "return", value_copy(p->arena, job_result_for_record(result)));
		return;
	}
	struct value *numbers = dict_ensure(host, "states", VALUE_LIST);

	for (size_t i = 0; i < result.value->len; i++)
		list_add(numbers, number_of(p, result.value->keys[i], result.value->items[i]));
	dict_set(host, "sealed", value_copy(p->arena, result.evidence));
}

void
proposal_complete(struct proposal *p, struct value *command, const struct value *order)
{
	const struct value *hosts = proposal_hosts(p);
	const struct value *ids = output_hosts_in_order(p->arena, hosts, order);
	struct value *sorted = dict_new_ordered(p->arena);

	for (size_t i = 0; i < ids->len; i++)
		dict_put(sorted, ids->items[i], dict_find(hosts, ids->items[i]));
	dict_set(p->members, "hosts", sorted);
	dict_set(p->members, "command", command);
}

const struct value *
proposal_hosts(const struct proposal *p)
{
	return dict_get(p->members, "hosts");
}

static struct value *
states_of(struct arena *ar, const struct proposal *p, const struct value *numbers)
{
	const struct value *states = dict_get(p->members, "states");
	struct value *results = dict_new_ordered(ar);

	for (size_t i = 0; i < numbers->len; i++) {
		struct value *entry =
		    container_clone(ar, states->items[numbers->items[i]->integer]);

		dict_put(results, dict_take(entry, "key"), entry);
	}
	return results;
}

struct job_result
proposal_result(struct arena *ar, const struct proposal *p, const char *id)
{
	const struct value *host = dict_get(proposal_hosts(p), id);
	const struct value *numbers = dict_get(host, "states");

	return (struct job_result){ .outcome = tally_outcome_named(dict_get(host, "outcome")),
		.changed = value_truthy(dict_get(host, "changed")),
		.value = numbers != NULL ? states_of(ar, p, numbers) : dict_get(host, "return"),
		.reason = dict_text(host, "reason"),
		.evidence = dict_get(host, "sealed") };
}

struct review_terms
proposal_terms(const struct proposal *p, struct str key)
{
	const char *purpose = str_printf(p->arena, "plan %s", dict_text(p->members, "id"));

	return (struct review_terms){ .key = seal_subkey(p->arena, key, purpose),
		.time = dict_int(p->members, "created", 0) };
}

struct value *
proposal_evidence(const struct proposal *p)
{
	const struct value *hosts = proposal_hosts(p);
	struct value *evidence = dict_new(p->arena);

	for (size_t i = 0; i < hosts->len; i++)
		if (dict_get(hosts->items[i], "sealed") != NULL)
			dict_put(evidence, hosts->keys[i], dict_get(hosts->items[i], "sealed"));
	return evidence;
}

static void
add_field(struct buf *out, const char *label, const char *text)
{
	buf_printf(out, "%-9s", label);
	utf8_add_for_terminal(out, str_of(str_replace(out->arena, str_of(text), "\n", "\\n")));
	buf_add_char(out, '\n');
}

void
proposal_add_heading(struct buf *out, const struct proposal *p)
{
	const struct value *command = dict_get(p->members, "command");
	const struct value *options = dict_get(command, "options");
	time_t created = (time_t)dict_int(p->members, "created", 0);
	struct buf listed = buf_new(out->arena);
	char date[64] = "";
	struct tm parts;

	if (gmtime_r(&created, &parts) != NULL)
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S UTC", &parts);
	output_json_line(&listed, options);
	add_field(out, "Plan:", description_command(out->arena, command));
	if (options->len > 0)
		add_field(out, "Options:", buf_text(&listed));
	add_field(out,
	    "Made:", str_printf(out->arena, "%s, in %s", date, dict_text(command, "directory")));
	buf_add_char(out, '\n');
}

void
proposal_set_style(const struct proposal *p, struct output_style *style)
{
	style->lines = 0;
	/* Every template has seen this very time. */
	style->started = dict_int(p->members, "created", 0);
	style->ended = style->started;
}

void
proposal_print_host(
    const struct proposal *p, struct printout *printout, struct buf *out, const char *id)
{
	struct arena *ar = arena_new();

	printout_add(printout, out, id, proposal_result(ar, p, id));
	arena_free(ar);
}
