#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/words.h"
#include "bundle/build/plan.h"
#include "cli/bundle/prepare.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/trees.h"
#include "cli/run/hosts.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/roster.h"
#include "fleet/session/thin.h"
#include "sls/git/trees.h"

static void
add_path(struct value *paths, const char *path)
{
	if (path != NULL)
		list_add_text(paths, path);
}

static struct value *
private_paths(const struct config *c, const struct inventory *inventory)
{
	struct arena *ar = c->arena;
	struct value *paths = container_clone(ar, c->files);
	const char *beside =
	    fs_is_dir(inventory->path) ? inventory->path : path_dirname(ar, inventory->path);

	for (const char *const *name = WORDS("master.d", "roster", "gpgkeys"); *name != NULL;
	     name++)
		add_path(paths, path_join(ar, config_text(c, "config_dir"), *name));
	add_path(paths, "Saltfile");
	add_path(paths, derived_cache_dir(c));
	add_path(paths, derived_log_file(c));
	add_path(paths, inventory->path);
	add_path(paths, path_join(ar, beside, "host_vars"));
	add_path(paths, path_join(ar, beside, "group_vars"));
	add_path(paths, derived_pki_dir(c));
	add_path(paths, derived_salt_key(c));
	add_path(paths, dict_text(derived_host_keys(c, false), "priv"));
	for (size_t i = 0; i < inventory->entries->len; i++)
		add_path(paths, dict_text(inventory->entries->items[i], "priv"));
	return paths;
}

int
prepare_bundle(
    struct bundle_plan *plan, const struct config *c, const struct value *options, struct err *e)
{
	struct arena *ar = c->arena;
	size_t max_procs = (size_t)MAX_OF(config_count(c, "ssh_max_procs"), 1);
	struct selection selection;
	struct thins thins;

	*plan = (struct bundle_plan){
		.arena = ar, .options = options, .opts = derived_opts(c, e), .apply = list_new(ar)
	};
	if (plan->opts == NULL || trees_prepare(c, plan->opts, CLOCK_NEVER, &plan->git, e) < 0)
		return -1;
	git_trees_drop_pillars(&plan->git, plan->opts);
	for (size_t i = 1; i < c->line->words.len; i++)
		list_extend(
		    plan->apply, list_split(ar, value_text(ar, c->line->words.items[i]), ","));
	struct job job = { .kind = JOB_ON_MASTER,
		.function = "thin-bundle",
		.opts = plan->opts,
		.grains = derived_grains(c, plan->opts),
		.thins = &thins,
		.test = value_truthy(dict_get(plan->opts, "test")) };

	if (thins_open(ar, derived_cache_dir(c), &thins, e) < 0 ||
	    hosts_select(c, &job, NULL, &selection, e) < 0)
		return -1;
	if (selection.unknown->len > 0)
		return err_set(e, "%s has no host %s", selection.inventory.path,
		    value_join(ar, selection.unknown, ", ").ptr);
	plan->private_paths = private_paths(c, &selection.inventory);
	if (bundle_plan_compile(plan, &job, selection.roster, max_procs, e) < 0)
		return -1;
	return plan->hosts->len > 0 ? 0 :
				      err_set(e, "no host matches '%s'", c->line->words.items[0]);
}
