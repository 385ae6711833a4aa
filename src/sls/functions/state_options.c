#include "base/log.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/pillar/pillar.h"

const struct arg_spec state_options_spec[] = {
	ARG(struct run_options, test, ARG_ANY, "report what would change, and change nothing"),
	ARG(struct run_options, exclude, ARG_ANY,
	    "SLS names with commas, or a list of id: and sls: items"),
	ARG(struct run_options, pillar, ARG_DICT, "merged over the compiled pillar"),
	ARG(struct run_options, saltenv, ARG_TEXT, "the environment of the states"),
	ARG(struct run_options, pillarenv, ARG_TEXT, "the only environment of the pillar"),
	ARG(struct run_options, failhard, ARG_ANY, "stop at the first state that fails"),
	ARG(struct run_options, force, ARG_BOOL, "run even if the pillar has errors"),
	ARG_WITHOUT_EFFECT("sync_mods", "there are no Python modules to send"),
	ARG_WITHOUT_EFFECT("state_events", "there is no event bus"),
	ARG_WITHOUT_EFFECT("extra_filerefs", "every file is found when it is needed"),
	ARG(struct run_options, queue, ARG_ANY, QUEUE_HELP),
	ARG(struct run_options, concurrent, ARG_ANY, CONCURRENT_HELP),
	ARG_REFUSED("localconfig"),
	ARG_REFUSED("mock"),
	ARG_REFUSED("pillar_enc"),
	ARG_REFUSED("cache"),
	{ 0 },
};

/* `test` is not taken from here: it came with the options package, before the login. */
void
state_options_start(struct sls_call *c, const struct run_options *o, struct high *high)
{
	struct sls_host *h = c->host;

	if (o->saltenv != NULL)
		dict_set_text(h->opts, "saltenv", o->saltenv);
	if (o->pillarenv != NULL)
		dict_set_text(h->opts, "pillarenv", o->pillarenv);
	if (value_given(o->failhard))
		dict_set_bool(h->opts, "failhard", value_truthy(o->failhard));
	h->facts.pillar_override = o->pillar;
	pillar_compile(h);

	*high = high_new(h);
	list_extend(high->excludes, list_split(h->arena, o->exclude, ","));
	for (size_t i = 0; o->force && i < h->facts.pillar_errors->len; i++)
		log_warning("%s", h->facts.pillar_errors->items[i]->str.ptr);
	if (o->force)
		container_clear(h->facts.pillar_errors);
	list_extend(high->errors, h->facts.pillar_errors);
}

/*
 * On a minion, `test: True` in the pillar, the grains or its settings makes a dry run. thinctl
 * decides that before it logs in, so it refuses such a run unless the command line gives test=.
 */
void
state_options_check_dry_run(struct high *high, const struct run_options *o)
{
	const struct sls_host *h = high->host;
	const char *where = NULL;
	struct err e;

	if (sls_check_grains(h, &e) < 0)
		list_add_text(high->errors, e.text);
	if (value_equal(dict_get(h->facts.pillar, "test"), value_bool(true)))
		where = "pillar";
	if (value_equal(dict_get(h->facts.grains, "test"), value_bool(true)))
		where = "grains";
	if (h->configured_test)
		where = "minion_opts";
	if (where != NULL && !value_given(o->test) && !sls_flag(h, "test"))
		location_add_error(high->arena, high->errors, NULL,
		    "'test' is True in this host's %s, which asks for a dry run; "
		    "say test=True or test=False",
		    where);
}
