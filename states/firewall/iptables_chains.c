/* The states of iptables for whole chains: whether they exist, their policy, and flushing. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/iptables.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

#define OTHERS_ROW ARG(struct iptables_args, options, ARG_KEYWORDS, "Salt lets these pass")

static const struct arg_spec policy_spec[] = { ARGS_OF(iptables_place_spec), IPTABLES_POLICY_ROW,
	OTHERS_ROW, { 0 } };
static const struct arg_spec flush_spec[] = { ARGS_OF(iptables_place_spec), OTHERS_ROW, { 0 } };

static const struct arg_spec chain_spec[] = {
	ARG_NAMED("name", struct iptables_args, chain, ARG_TEXT, "the chain", .required = true),
	IPTABLES_TABLE_ROW,
	IPTABLES_FAMILY_ROW,
	{ 0 },
};

/* Reads a chain, or without one the whole table. */
static int
read_chain(const struct resource *r, struct value *found)
{
	const struct iptables_args *a = r->context;
	const struct value *chains = iptables_chains(r->task, a);
	struct value *rules = dict_ensure(found, "rules", VALUE_LIST);

	if (chains == NULL)
		return -1;
	for (size_t i = 0; i < chains->len; i++) {
		if (a->chain == NULL || value_is_text(chains->keys[i], a->chain)) {
			list_extend(rules, dict_get(chains->items[i], "lines"));
			dict_set_text(found, "policy", dict_text(chains->items[i], "policy"));
		}
	}
	if (a->policy != NULL && value_is_text(dict_get(found, "policy"), "-"))
		return err_set(
		    r->task->err, "the chain %s is not built in, and so has no policy", r->name);
	if (a->chain == NULL || dict_get(chains, a->chain) != NULL)
		return 1;
	/* A state that is about a chain's contents does not create it. */
	return r->wanted->len > 0 ? err_set(r->task->err, "there is no chain %s", r->name) : 0;
}

static int
create_chain(const struct resource *r)
{
	const struct iptables_args *a = r->context;

	return iptables_commit(r->task, a, str_printf(r->task->arena, "-N %s\n", a->chain));
}

static int
update_chain(const struct resource *r)
{
	const struct iptables_args *a = r->context;
	const char *chain = a->chain != NULL ? a->chain : "";

	if (a->policy != NULL)
		return iptables_commit(
		    r->task, a, str_printf(r->task->arena, "-P %s %s\n", chain, a->policy));
	return iptables_commit(r->task, a, str_printf(r->task->arena, "-F %s\n", chain));
}

static int
remove_chain(const struct resource *r)
{
	const struct iptables_args *a = r->context;

	return iptables_commit(
	    r->task, a, str_printf(r->task->arena, "-F %s\n-X %s\n", a->chain, a->chain));
}

static const struct resource_type chain_type = {
	.noun = "chain",
	.properties = (const struct property[]){ { .name = "policy" }, { .name = "rules" }, { 0 } },
	.read = read_chain,
	.create = create_chain,
	.update = update_chain,
	.remove = remove_chain,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

int
iptables_chain_present(struct state *st, const void *args)
{
	struct resource r = resource_new(st, &chain_type, iptables_place(st->arena, args), args);

	return resource_present(&r);
}

static int
iptables_chain_absent(struct state *st, const void *args)
{
	struct resource r = resource_new(st, &chain_type, iptables_place(st->arena, args), args);

	return resource_absent(&r);
}

static const char *
own_policy(const struct resource *r)
{
	const struct iptables_args *a = r->context;

	return str_printf(r->task->arena, ":%s %s", a->chain, a->policy);
}

int
iptables_set_policy(struct state *st, const void *args)
{
	const struct iptables_args *a = args;
	struct resource r = resource_new(st, &chain_type, iptables_place(st->arena, a), a);

	if (a->chain == NULL)
		return err_set(st->err, "the argument 'chain' is required");
	if (!str_among(a->policy, "ACCEPT DROP"))
		return err_set(st->err, "the policy must be ACCEPT or DROP, not '%s'", a->policy);
	dict_set_text(r.wanted, "policy", a->policy);
	return iptables_apply(&r, a, resource_present, own_policy);
}

int
iptables_flush(struct state *st, const void *args)
{
	struct iptables_args a = *(const struct iptables_args *)args;

	if (a.chain != NULL && *a.chain == '\0')
		a.chain = NULL;
	struct resource r = resource_new(st, &chain_type, iptables_place(st->arena, &a), &a);

	dict_set(r.wanted, "rules", list_new(st->arena));
	return iptables_apply(&r, &a, resource_present, NULL);
}

const struct state_def iptables_chain_states[] = {
	DEFINE("iptables.chain_absent", "No such chain.", chain_spec, struct iptables_args,
	    iptables_chain_absent),
	DEFINE("iptables.chain_present", "A chain.", chain_spec, struct iptables_args,
	    iptables_chain_present),
	IPTABLES_SAVING_STATE("iptables.flush", "No rules in a chain, or in a whole table.",
	    flush_spec, iptables_flush),
	IPTABLES_SAVING_STATE("iptables.set_policy", "The policy of a built-in chain.", policy_spec,
	    iptables_set_policy),
	{ .run = NULL },
};
