#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/run/hosts.h"
#include "cli/run/orchestration.h"
#include "cli/run/peers.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"
#include "sls/host/function.h"

#define OPTION "--orchestrate"
/* After that option, these look at the file with the ID and the pillar that a run of it has. */
#define INSPECTIONS "state.check state.graph"

static const struct refusal {
	const char *settings; /* globs */
	const char *reason;
} refusals[] = {
	{ "match_* shard preview_target delimiter", "each step has a target of its own" },
	{ "batch_size batch_wait", "a step's `batch` gives its waves" },
	{ "max_failures", "a step's `allow_fail` says how many of its hosts may fail" },
	{ "save_plan apply_plan", "a saved plan holds one state run for each host; use --confirm" },
};

int
orchestration_expand_option(struct arena *ar, struct command_line *line, struct err *e)
{
	struct words words = words_new(ar);
	size_t names = 0;

	if (dict_take(line->options, "orchestrate") == NULL)
		return 0;
	for (const char *const *name = WORDS("raw_shell", "async", "retry_failed"); *name != NULL;
	     name++)
		if (dict_get(line->options, *name) != NULL)
			return err_set(e, "%s does not go with --orchestrate",
			    dict_text(line->spellings, *name));
	for (size_t i = 0; i < line->words.len; i++)
		names += args_keyword_length(line->words.items[i]) == 0;
	bool inspects = names > 0 && str_among(line->words.items[0], INSPECTIONS);

	names -= inspects;
	if (names != 1)
		return err_set(e,
		    names == 0 ? "--orchestrate needs the name of an SLS file" :
				 "--orchestrate takes one SLS name, or several with commas, and "
				 "no target: each step has its own");
	if (!inspects)
		words_add(&words, "state.orchestrate");
	words_extend(&words, line->words.items);
	line->words = words;
	dict_set_bool(line->options, "local", true);
	dict_set_text(line->spellings, "local", OPTION);
	return 0;
}

static int
refuse_options(const struct config *c, const struct refusal *refusal, struct err *e)
{
	struct str glob;

	for (struct str rest = str_of(refusal->settings); str_next_word(&rest, &glob);)
		for (const struct setting *row = settings; row->name != NULL; row++)
			if (config_is_option(c, row->name) &&
			    str_glob(str_dup(c->arena, glob), row->name))
				return err_set(e, "%s does not go with an orchestration: %s",
				    config_origin(c, row->name), refusal->reason);
	return 0;
}

int
orchestration_read(const struct config *c, struct job *job, struct err *e)
{
	const struct sls_function *f = sls_function_find(job->function);

	if (f == NULL || (!f->needs_roster && strcmp(config_origin(c, "local"), OPTION) != 0))
		return 0;
	if (!config_flag(c, "local"))
		return err_set(e,
		    "%s runs on the master, and takes no target; use thinctl --local %s",
		    job->function, job->function);
	if (job->kind == JOB_DETACH)
		return err_set(
		    e, "an orchestration needs thinctl to the end, so --async cannot work");
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (refuse_options(c, &refusals[i], e) < 0)
			return -1;
	job->orchestrates = true;
	return 0;
}

/* As in Salt, so that the pillar's top file can tell it from the same machine as a host. */
static const char *
master_id(const struct config *c)
{
	char name[HOST_NAME_MAX + 1] = "";

	gethostname(name, HOST_NAME_MAX);
	return config_is_option(c, "id") ? config_text(c, "id") :
					   str_printf(c->arena, "%s_master", name);
}

/* Which hosts the steps will select is not known yet, so a mistake fails only its own host. */
static void
mark_faulty_hosts(struct inventory *inv)
{
	struct err e;

	for (size_t i = 0; !inv->is_ansibles && i < inv->entries->len; i++) {
		struct arena *ar = arena_new();
		struct value *opts = dict_get(
		    inventory_keys(ar, inv, inv->entries->keys[i]->str.ptr), "minion_opts");

		if (value_is(opts, VALUE_DICT) &&
		    settings_check_for_minion(inv->arena, opts, &e) < 0)
			container_replace(inv->entries, i, inventory_fault(inv->arena, e.text));
		arena_free(ar);
	}
}

int
orchestration_select(const struct config *c, struct job *job, const struct value *only,
    struct selection *s, struct err *e)
{
	struct arena *ar = c->arena;
	const char *id = master_id(c);

	*s = (struct selection){ .roster = { ARENA_NEW(ar, struct roster_host), 1 },
		.unknown = container_new(ar, VALUE_SET) };
	job->inventory = &s->inventory;
	job->roster_kind = config_text(c, "roster");
	if (hosts_read_roster(c, job->opts, &s->inventory, e) < 0 || peers_read(c, job, e) < 0)
		return -1;
	if (dict_get(s->inventory.entries, id) != NULL)
		return err_set(e, "'%s' is the master's ID, and a host's in %s; give another --id",
		    id, s->inventory.path);
	mark_faulty_hosts(&s->inventory);
	if (value_truthy(only) && value_is(only->items[0], VALUE_DICT) && only->items[0]->len > 0)
		dict_set(job->keywords, "resume", only->items[0]);
	return host_from_settings(ar, id, true, dict_new(ar), s->roster.hosts, e);
}

void
orchestration_lend_roster(const struct config *c, struct job *job)
{
	struct inventory *inv = ARENA_NEW(c->arena, struct inventory);
	struct err e;

	if (!config_flag(c, "local") || strcmp(job->function, "state.graph") != 0)
		return;
	if (hosts_read_roster(c, job->opts, inv, &e) < 0) {
		log_info("the graph is drawn without the roster: %s", e.text);
		return;
	}
	job->inventory = inv;
	job->orchestrates = true;
}
