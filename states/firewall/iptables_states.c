/* iptables.append, insert and delete: the states for rules. */

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/iptables.h"
#include "states/firewall/iptables_rule.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

static const struct arg_spec rule_spec[] = {
	ARGS_OF(iptables_place_spec),
	ARG(struct iptables_args, rules, ARG_LIST, "several rules, each a dict of these arguments"),
	IPTABLES_OPTIONS_ROW,
	{ 0 },
};

static const struct arg_spec append_spec[] = {
	ARGS_OF(rule_spec),
	ARG_WITHOUT_EFFECT("position", "a rule is appended at the end"),
	{ 0 },
};

static const struct arg_spec position_spec[] = {
	ARGS_OF(rule_spec),
	IPTABLES_POSITION_ROW,
	{ 0 },
};

/* One state's rules: there is one for each pair of a source and a destination. */
struct rules {
	const struct iptables_args *args;
	enum rule_action action;
	const char *const **words;
	size_t count;
	/* What read_rules() has found. */
	struct value *present;
	struct value *missing;
	size_t chain_length;
};

static int
read_rules(const struct resource *r, UNUSED struct value *found)
{
	struct rules *rules = (struct rules *)r->context;
	const struct iptables_args *a = rules->args;
	const struct value *chains = iptables_chains(r->task, a);
	const struct value *chain = dict_get(chains, a->chain);
	bool adds = rules->action != RULE_DELETE;

	rules->present = list_new(r->task->arena);
	rules->missing = list_new(r->task->arena);
	if (chains == NULL)
		return -1;
	if (chain == NULL)
		return adds ? err_set(r->task->err, "there is no chain %s",
				  iptables_place(r->task->arena, a)) :
			      0;
	rules->chain_length = dict_get(chain, "lines")->len;
	for (size_t i = 0; i < rules->count; i++) {
		int exists =
		    iptables_find(r->task, a, chain, rules->words[i], adds, rules->present);

		if (exists < 0)
			return -1;
		if (!exists)
			list_add_text(
			    rules->missing, iptables_rule_quote(r->task->arena, rules->words[i]));
	}
	if (rules->missing->len > 0 && rules->action == RULE_INSERT &&
	    a->position > (int64_t)rules->chain_length + 1)
		return err_set(
		    r->task->err, "the chain %s has no position %" PRId64, a->chain, a->position);
	return adds ? rules->missing->len == 0 : rules->present->len > 0;
}

/* A negative position counts from the end. */
static int64_t
position_in(const struct iptables_args *a, size_t length)
{
	return MAX_OF(a->position < 0 ? (int64_t)length + a->position + 1 : a->position, 1);
}

static int
add_rules(const struct resource *r)
{
	const struct rules *rules = r->context;
	const struct iptables_args *a = rules->args;
	int64_t position = position_in(a, rules->chain_length);
	struct buf commands = buf_new(r->task->arena);

	for (size_t i = 0; i < rules->missing->len; i++) {
		if (rules->action == RULE_INSERT)
			buf_printf(&commands, "-I %s %" PRId64, a->chain, position++);
		else
			buf_printf(&commands, "-A %s", a->chain);
		buf_printf(&commands, " %s\n", rules->missing->items[i]->str.ptr);
	}
	return iptables_commit(r->task, a, buf_text(&commands));
}

/* Where only iptables recognizes a rule, each round finds one copy of it. */
static int
delete_rules(const struct resource *r)
{
	const struct rules *rules = r->context;
	int left = 1;

	for (size_t rounds = rules->chain_length; left > 0 && rounds > 0; rounds--) {
		struct buf commands = buf_new(r->task->arena);

		for (size_t i = 0; i < rules->present->len; i++)
			buf_printf(&commands, "-D %s %s\n", rules->args->chain,
			    rules->present->items[i]->str.ptr);
		left = iptables_commit(r->task, rules->args, buf_text(&commands)) < 0 ?
		    -1 :
		    read_rules(r, NULL);
	}
	return left < 0 ? -1 : 0;
}

static void
report_rules(const struct resource *r)
{
	firewall_report_rule(
	    r->state, r->name, ((const struct rules *)r->context)->action != RULE_DELETE);
}

static const char *
own_rule(const struct resource *r)
{
	const struct rules *rules = r->context;

	if (rules->present->len == 0)
		return "";
	return str_printf(
	    r->task->arena, "-A %s %s\n", rules->args->chain, rules->present->items[0]->str.ptr);
}

static const struct resource_type rules_type = {
	.noun = "rule",
	.read = read_rules,
	.create = add_rules,
	.remove = delete_rules,
	.report = report_rules,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

/* A dict of options for each of the addresses that one of the `keys` has. */
static struct value *
for_each_address(struct arena *ar, const struct value *dicts, const char *keys)
{
	struct value *each = list_new(ar);

	for (size_t i = 0; i < dicts->len; i++) {
		struct value *options = dicts->items[i];
		size_t at = 0;

		while (
		    at < options->len && !str_among(value_show_text(ar, options->keys[at]), keys))
			at++;
		const struct value *addresses =
		    list_split(ar, at < options->len ? options->items[at] : NULL, ",");
		struct str all = value_join(ar, addresses, ",");

		/* iptables refuses to negate several addresses, and must get to see that. */
		if (addresses->len < 2 || strchr(all.ptr, '!') != NULL ||
		    strstr(all.ptr, "not ") != NULL) {
			list_add(each, options);
			continue;
		}
		for (size_t k = 0; k < addresses->len; k++) {
			if (list_find(addresses, addresses->items[k]) < k)
				continue;
			list_add(each, container_clone(ar, options));
			container_replace(each->items[each->len - 1], at, addresses->items[k]);
		}
	}
	return each;
}

static int
build_rules(struct task *t, struct rules *rules)
{
	struct arena *ar = t->arena;
	const struct iptables_args *a = rules->args;
	const struct value *each = list_of(ar, a->options);

	each =
	    for_each_address(ar, for_each_address(ar, each, "source s src"), "destination d dst");
	rules->count = MAX_OF(each->len, 1);
	rules->words = arena_array(ar, rules->count, sizeof(*rules->words));
	if (fields_require_line(t, "a rule", a->rule) < 0)
		return -1;
	for (size_t i = 0; i < rules->count; i++) {
		rules->words[i] = a->rule != NULL ? shell_split(ar, str_of(a->rule), t->err) :
						    iptables_rule_build(t, each->items[i]);
		if (rules->words[i] == NULL)
			return -1;
		if (rules->words[i][0] == NULL)
			return err_set(t->err, "the rule is empty");
	}
	return 0;
}

/* Whatever rule is at that place goes, so this does not settle. */
static int
delete_position(struct resource *r)
{
	const struct iptables_args *a = r->context;
	struct state *st = r->state;
	const struct value *chains = iptables_chains(st->task, a);
	const struct value *lines =
	    list_of(st->arena, dict_get(dict_get(chains, a->chain), "lines"));
	size_t position = (size_t)position_in(a, lines->len);

	if (chains == NULL)
		return resource_unreadable(st);
	if (position > lines->len)
		return state_ok(st, "The chain %s has no rule at that position", r->name);
	const char *rule =
	    str_printf(st->arena, "%s: %s", r->name, lines->items[position - 1]->str.ptr);

	if (!state_may_change(st, "remove the rule %s", rule))
		return 0;
	if (iptables_commit(st->task, a, str_printf(st->arena, "-D %s %zu\n", a->chain, position)) <
	    0)
		return -1;
	firewall_report_rule(st, rule, false);
	return state_done(st, "Removed the rule %s", rule);
}

static int
manage_rule(struct state *st, const struct iptables_args *a, enum rule_action action)
{
	struct rules rules = { .args = a, .action = action };
	struct resource r = resource_new(st, &rules_type, iptables_place(st->arena, a), &rules);
	struct buf name = buf_new(st->arena);

	if (a->chain == NULL)
		return err_set(st->err, "the argument 'chain' is required");
	if (action == RULE_DELETE && a->position != 0 && a->rule == NULL &&
	    !value_truthy(a->options)) {
		r.context = a;
		return iptables_apply(&r, a, delete_position, NULL);
	}
	if (build_rules(st->task, &rules) < 0)
		return -1;
	for (size_t i = 0; i < rules.count; i++) {
		buf_separate(&name, "; ");
		buf_add_text(&name, iptables_rule_quote(st->arena, rules.words[i]));
	}
	r.name = str_printf(st->arena, "%s: %s", r.name, buf_text(&name));
	return iptables_apply(
	    &r, a, action == RULE_DELETE ? resource_absent : resource_present, own_rule);
}

static int
manage_rules(struct state *st, const struct iptables_args *a, enum rule_action action)
{
	static const struct signature signature =
	    SIGNATURE("rules", "", position_spec, struct iptables_args);
	struct value *changes = list_new(st->arena);
	int rc = 0;

	if (!value_truthy(a->rules))
		return manage_rule(st, a, action);
	for (size_t i = 0; rc == 0 && i < a->rules->len; i++) {
		if (a->rules->items[i]->kind != VALUE_DICT)
			return err_set(st->err, "each of the rules must be a dict");
		struct iptables_args *one =
		    args_bind(st->arena, &signature, NULL, a->rules->items[i], st->err);

		if (one != NULL && one->save == NULL)
			one->save = a->save;
		rc = one != NULL ? manage_rule(st, one, action) : -1;
		if (st->changes->len > 0)
			list_add(changes, st->changes);
		st->changes = dict_new(st->arena);
	}
	if (changes->len > 0)
		dict_set(st->changes, "rules", changes);
	return rc;
}

int
iptables_append(struct state *st, const void *args)
{
	return manage_rules(st, args, RULE_APPEND);
}

int
iptables_insert(struct state *st, const void *args)
{
	return manage_rules(st, args, RULE_INSERT);
}

int
iptables_delete(struct state *st, const void *args)
{
	return manage_rules(st, args, RULE_DELETE);
}

const struct state_def iptables_rule_states[] = {
	IPTABLES_SAVING_STATE("iptables.append", "A rule, added at the end of its chain.",
	    append_spec, iptables_append),
	IPTABLES_SAVING_STATE("iptables.delete", "No such rule.", position_spec, iptables_delete),
	IPTABLES_SAVING_STATE(
	    "iptables.insert", "A rule, added at a position.", position_spec, iptables_insert),
	{ .run = NULL },
};
