#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/config/config.h"
#include "cli/run/peers.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/target.h"
#include "fleet/roster/program.h"
#include "fleet/roster/roster.h"
#include "sls/host/match.h"

/* A host that is down cannot tell its grains, so the roster must decide. */
static int
skip_matching(struct job *job, struct value *expression, struct err *e)
{
	const struct value *ids = job->inventory->entries;
	const struct target_filter *filter = target_filter_new(
	    job->inventory->arena, job, &(struct target){ "compound", expression, ":" }, e);
	bool any = false;

	if (filter == NULL)
		return -1;
	for (size_t i = 0; i < ids->len; i++) {
		int matches = target_match_roster(filter, ids->keys[i]->str.ptr, NULL, e);

		if (matches == MATCH_UNKNOWN)
			return err_set(e, "the roster does not tell whether %s matches '%s'",
			    ids->keys[i]->str.ptr, expression->str.ptr);
		if (matches < 0)
			return -1;
		if (matches)
			set_add(job->mine.skipped, ids->keys[i]);
		any |= matches;
	}
	if (!any)
		log_warning("mine_skip: no host matches '%s'", expression->str.ptr);
	return 0;
}

/* Globs with commas between them, or else one compound, whose commas are its own. */
static struct value *
expressions_of(struct arena *ar, struct str text)
{
	struct value *globs = list_new(ar);
	struct str field;

	for (struct str rest = text; str_next_field(&rest, ",", &field);) {
		struct value *glob = value_str(ar, str_trim(field));

		if (strpbrk(glob->str.ptr, "@ ") != NULL)
			return list_of(ar, value_str(ar, text));
		if (glob->str.len > 0)
			list_add(globs, glob);
	}
	return globs;
}

int
peers_read(const struct config *c, struct job *job, struct err *e)
{
	struct arena *ar = c->arena;
	const char *path = job->inventory->path;
	const struct value *targets = list_of(ar, config_value(c, "mine_skip"));

	for (const char *const *name = WORDS("mine_stale", "mine_skip"); *name != NULL; name++)
		if (job->kind == JOB_RAW && config_is_option(c, *name))
			return err_set(e, "%s does not go with a raw command, which asks no peer",
			    config_origin(c, *name));
	job->mine = (struct mine_policy){ .stale = config_seconds(c, "mine_stale"),
		.skipped = container_new(ar, VALUE_SET),
		.roster = str_printf(ar, "%s\n%s", fs_real(ar, config_text(c, "config_dir")),
		    roster_source_of(path) == SOURCE_PIPE ? "" : fs_real(ar, path)) };
	for (size_t i = 0; i < targets->len; i++) {
		const struct value *each = expressions_of(ar, value_show(ar, targets->items[i]));

		for (size_t k = 0; k < each->len; k++)
			if (skip_matching(job, each->items[k], e) < 0)
				return err_wrap(e, "%s", config_origin(c, "mine_skip"));
	}
	return 0;
}
