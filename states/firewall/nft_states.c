/* The states of nftables: tables, chains and rules. */

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/nft.h"
#include "states/firewall/nft_rule.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/state.h"

#define OTHERS_ROW ARG(struct nft_args, options, ARG_KEYWORDS, "Salt lets these pass")
#define NAMED_CHAIN_ROW \
	ARG_NAMED("name", struct nft_args, chain, ARG_TEXT, "the chain", .required = true)

static const struct arg_spec place_spec[] = {
	ARG_WITHOUT_EFFECT("name", "only a label"),
	NFT_FAMILY_ROW,
	NFT_TABLE_ROW,
	ARG(struct nft_args, save, ARG_BOOL, "save all rules to a file"),
	NFT_FILE_ROW("save_filename"),
	{ 0 },
};

static const struct arg_spec rule_spec[] = { ARGS_OF(place_spec), NFT_CHAIN_ROW(true),
	NFT_OPTIONS_ROW, { 0 } };
static const struct arg_spec append_spec[] = { ARGS_OF(rule_spec),
	ARG_WITHOUT_EFFECT("position", "a rule is appended at the end"), { 0 } };
static const struct arg_spec position_spec[] = { ARGS_OF(rule_spec), NFT_POSITION_ROW, { 0 } };
static const struct arg_spec policy_spec[] = { ARGS_OF(place_spec), NFT_CHAIN_ROW(true),
	NFT_POLICY_ROW, OTHERS_ROW, { 0 } };
static const struct arg_spec chain_spec[] = { NAMED_CHAIN_ROW, NFT_TABLE_ROW,
	ARGS_OF(nft_hook_spec), NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec no_chain_spec[] = { NAMED_CHAIN_ROW, NFT_TABLE_ROW, NFT_FAMILY_ROW,
	{ 0 } };

static const struct arg_spec flush_spec[] = {
	ARGS_OF(place_spec),
	NFT_CHAIN_ROW(false),
	ARG(struct nft_args, ignore_absence, ARG_BOOL, "a missing table or chain is no error"),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec table_spec[] = {
	ARG_NAMED("name", struct nft_args, table, ARG_TEXT, "the table", .required = true),
	NFT_FAMILY_ROW,
	OTHERS_ROW,
	{ 0 },
};

/* A state's table, chain or rule. */
struct subject {
	const struct nft_args *args;
	struct nft_place place; /* as it was last read */
	bool needs_table;
	enum rule_action action;
	struct nft_rule rule;
	struct value *copies; /* of the rule, in the chain */
};

static int
apply_and_save(struct resource *r, int (*apply)(struct resource *))
{
	const struct subject *s = r->context;
	struct text_file f;

	if (!s->args->save)
		return apply(r);
	const char *path = nft_saved_path(r->task, s->args->path);

	if (text_file_read(r->task, path, NULL, &f) < 0 || apply(r) < 0)
		return -1;
	const char *rules = r->state->result == STATE_PENDING ? "" : nft_to_save(r->task);
	const char *own = value_truthy(s->copies) ? dict_text(s->copies->items[0], "text") : "";

	return rules != NULL ? firewall_save(r->state, path, rules, own) : -1;
}

static const char *
noun(const struct nft_args *a)
{
	return a->chain != NULL ? "chain" : "table";
}

/* Returns whether the chain exists, or without one the table. */
static int
read_place(struct task *t, struct subject *s, bool must_exist)
{
	if (nft_read(t, s->args, &s->place) < 0)
		return -1;
	if ((s->args->chain != NULL ? s->place.chain : s->place.table) != NULL)
		return 1;
	return must_exist ? err_set(t->err, "there is no %s %s", noun(s->args), s->place.name) : 0;
}

/* The rule at the state's position, where 0 is the first too; or NULL. */
static struct value *
rule_at(const struct subject *s)
{
	const struct value *rules = dict_get(s->place.chain, "rules");
	size_t at = (size_t)MAX_OF(s->args->position, 1) - 1;

	return rules != NULL && at < rules->len ? rules->items[at] : NULL;
}

static int
read_rule(const struct resource *r, UNUSED struct value *found)
{
	struct subject *s = (struct subject *)r->context;

	if (read_place(r->task, s, s->action != RULE_DELETE) < 0 ||
	    (s->copies = nft_find(r->task, &s->place, &s->rule)) == NULL)
		return -1;
	if (s->copies->len == 0 && s->action == RULE_INSERT &&
	    s->args->position > (int64_t)dict_get(s->place.chain, "rules")->len + 1)
		return err_set(r->task->err, "the chain %s has no position %" PRId64, s->place.name,
		    s->args->position);
	return s->copies->len > 0;
}

static int
add_rule(const struct resource *r)
{
	const struct subject *s = r->context;
	const char *before = s->action == RULE_INSERT ? dict_text(rule_at(s), "handle") : NULL;
	struct arena *ar = r->task->arena;

	if (before == NULL)
		return nft_commit(
		    r->task, str_printf(ar, "add rule %s %s\n", s->place.name, s->rule.text));
	return nft_commit(r->task,
	    str_printf(ar, "insert rule %s position %s %s\n", s->place.name, before, s->rule.text));
}

static int
delete_copies(const struct resource *r)
{
	const struct subject *s = r->context;
	struct buf commands = buf_new(r->task->arena);

	for (size_t i = 0; i < s->copies->len; i++)
		buf_printf(&commands, "delete rule %s handle %s\n", s->place.name,
		    dict_text(s->copies->items[i], "handle"));
	return nft_commit(r->task, buf_text(&commands));
}

static void
report_rule(const struct resource *r)
{
	firewall_report_rule(
	    r->state, r->name, ((const struct subject *)r->context)->action != RULE_DELETE);
}

static const struct resource_type rule_type = {
	.noun = "rule",
	.read = read_rule,
	.create = add_rule,
	.remove = delete_copies,
	.report = report_rule,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

/* Whatever rule is at that place goes, so this does not settle. */
static int
delete_position(struct resource *r)
{
	struct subject *s = (struct subject *)r->context;

	if (read_place(r->task, s, false) < 0)
		return resource_unreadable(r->state);
	if (rule_at(s) == NULL)
		return state_ok(
		    r->state, "The chain %s has no rule at that position", s->place.name);
	const char *rule =
	    str_printf(r->task->arena, "%s: %s", s->place.name, dict_text(rule_at(s), "text"));

	s->copies = list_of(r->task->arena, rule_at(s));
	if (!state_may_change(r->state, "remove the rule %s", rule))
		return 0;
	if (delete_copies(r) < 0)
		return -1;
	firewall_report_rule(r->state, rule, false);
	return state_done(r->state, "Removed the rule %s", rule);
}

static int
manage_rule(struct state *st, const struct nft_args *a, enum rule_action action)
{
	struct subject s = { .args = a, .action = action };
	struct resource r = resource_new(st, &rule_type, NULL, &s);

	if (a->position < 0)
		return err_set(st->err, "the position cannot be negative");
	if (action == RULE_DELETE && a->position > 0 && a->rule == NULL &&
	    !value_truthy(a->options))
		return apply_and_save(&r, delete_position);
	if (nft_name(st->task, a, &s.place) < 0 ||
	    nft_rule_of(st->task, a, s.place.family, &s.rule) < 0)
		return -1;
	r.name = str_printf(st->arena, "%s: %s", s.place.name, s.rule.text);
	return apply_and_save(&r, action == RULE_DELETE ? resource_absent : resource_present);
}

int
nftables_append(struct state *st, const void *args)
{
	return manage_rule(st, args, RULE_APPEND);
}

int
nftables_insert(struct state *st, const void *args)
{
	return manage_rule(st, args, RULE_INSERT);
}

int
nftables_delete(struct state *st, const void *args)
{
	return manage_rule(st, args, RULE_DELETE);
}

static int
read_container(const struct resource *r, struct value *found)
{
	struct subject *s = (struct subject *)r->context;
	bool flushes = dict_get(r->wanted, "rules") != NULL;
	int exists =
	    read_place(r->task, s, flushes ? !s->args->ignore_absence : s->args->policy != NULL);
	const struct value *chains = dict_get(s->place.table, "chains");
	struct value *texts = list_new(r->task->arena);

	if (exists > 0 && s->args->policy != NULL && dict_get(s->place.chain, "hook") == NULL)
		return err_set(
		    r->task->err, "the chain %s has no hook, and so no policy", s->place.name);
	if (exists == 0 && s->needs_table && s->place.table == NULL)
		return err_set(
		    r->task->err, "there is no table %s %s", s->place.family, s->args->table);
	dict_extend(found, s->place.chain);
	dict_set(found, "rules", texts);
	for (size_t i = 0; flushes && exists > 0 && i < chains->len; i++) {
		const struct value *rules = dict_get(chains->items[i], "rules");

		for (size_t k = 0; k < rules->len &&
		     (s->args->chain == NULL || chains->items[i] == s->place.chain);
		     k++)
			list_add(texts, dict_get(rules->items[k], "text"));
	}
	return exists == 0 && flushes ? 1 : exists;
}

static int
create_container(const struct resource *r)
{
	const struct subject *s = r->context;
	const struct nft_args *a = s->args;
	struct buf command = buf_new(r->task->arena);

	buf_printf(&command, "add %s %s", noun(a), s->place.name);
	if (a->hook != NULL)
		buf_printf(&command, " { type %s hook %s priority %s; }", a->table_type, a->hook,
		    dict_text(r->wanted, "priority"));
	buf_add_char(&command, '\n');
	return nft_commit(r->task, buf_text(&command));
}

static int
update_container(const struct resource *r)
{
	const struct subject *s = r->context;
	struct arena *ar = r->task->arena;

	if (s->args->policy == NULL)
		return nft_commit(
		    r->task, str_printf(ar, "flush %s %s\n", noun(s->args), s->place.name));
	return nft_commit(r->task,
	    str_printf(ar, "add chain %s { policy %s; }\n", s->place.name,
		dict_text(r->wanted, "policy")));
}

static int
remove_container(const struct resource *r)
{
	const struct subject *s = r->context;
	const char *what = str_printf(r->task->arena, "%s %s", noun(s->args), s->place.name);

	return nft_commit(r->task, str_printf(r->task->arena, "flush %s\ndelete %s\n", what, what));
}

static const struct resource_type container_type = {
	.noun = "nftables",
	.properties = (const struct property[]){ { .name = "table_type", .flags = PROPERTY_FIXED },
	    { .name = "hook", .flags = PROPERTY_FIXED },
	    { .name = "priority", .flags = PROPERTY_FIXED }, { .name = "policy" },
	    { .name = "rules" }, { 0 } },
	.read = read_container,
	.create = create_container,
	.update = update_container,
	.remove = remove_container,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

/* The number for such as "10", "filter" or "dstnat - 5". */
static const char *
priority_number(struct task *t, const char *family, const char *priority)
{
	static const struct {
		const char *name;
		int number;
		int in_bridge;
	} names[] = { { "raw", -300, -300 }, { "mangle", -150, -150 }, { "dstnat", -100, -300 },
		{ "filter", 0, -200 }, { "security", 50, 50 }, { "out", 100, 100 },
		{ "srcnat", 100, 300 } };
	struct str text = str_of(str_replace(t->arena, str_of(priority), " ", ""));
	int64_t base = 0;
	int64_t offset = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_skip(&text, names[i].name))
			base = strcmp(family, "bridge") == 0 ? names[i].in_bridge : names[i].number;
	if (text.len > 0 &&
	    (!str_to_int(text, 10, &offset) || offset < INT32_MIN || offset > INT32_MAX))
		return err_null(t->err, "'%s' is not valid as a priority", priority);
	return str_printf(t->arena, "%" PRId64, base + offset);
}

/* `property` is one to change; without one, `wanted` is NULL. */
static int
manage_container(struct state *st, const struct nft_args *a, const char *property,
    struct value *wanted, int (*apply)(struct resource *))
{
	struct subject s = { .args = a,
		.needs_table =
		    a->chain != NULL && apply == resource_present && !a->ignore_absence };
	struct resource r = resource_new(st, &container_type, NULL, &s);

	if (nft_name(st->task, a, &s.place) < 0)
		return -1;
	r.name = str_printf(st->arena, "%s %s", noun(a), s.place.name);
	if (wanted != NULL)
		dict_set(r.wanted, property, wanted);
	if (a->table_type != NULL || a->hook != NULL || a->priority != NULL) {
		if (a->table_type == NULL || a->hook == NULL || a->priority == NULL)
			return err_set(
			    st->err, "table_type, hook and priority must be given together");
		const char *priority = priority_number(st->task, s.place.family, a->priority);

		if (priority == NULL)
			return -1;
		dict_set_text(r.wanted, "table_type", a->table_type);
		dict_set_text(r.wanted, "hook", a->hook);
		dict_set_text(r.wanted, "priority", priority);
	}
	return apply_and_save(&r, apply);
}

int
nftables_present(struct state *st, const void *args)
{
	return manage_container(st, args, NULL, NULL, resource_present);
}

int
nftables_absent(struct state *st, const void *args)
{
	return manage_container(st, args, NULL, NULL, resource_absent);
}

int
nftables_flush(struct state *st, const void *args)
{
	struct nft_args a = *(const struct nft_args *)args;

	if (a.chain != NULL && *a.chain == '\0')
		a.chain = NULL;
	return manage_container(st, &a, "rules", list_new(st->arena), resource_present);
}

int
nftables_set_policy(struct state *st, const void *args)
{
	const struct nft_args *a = args;
	const char *policy = str_ascii_lower(st->arena, str_of(a->policy));

	if (!str_among(policy, "accept drop"))
		return err_set(st->err, "the policy must be accept or drop, not '%s'", a->policy);
	return manage_container(st, a, "policy", value_text(st->arena, policy), resource_present);
}

#define STATE(word, text, table, run) DEFINE("nftables." word, text, table, struct nft_args, run)

const struct state_def nftables_states[] = {
	STATE("append", "A rule, added at the end of its chain.", append_spec, nftables_append),
	STATE("chain_absent", "No such chain.", no_chain_spec, nftables_absent),
	STATE("chain_present", "A chain.", chain_spec, nftables_present),
	STATE("delete", "No such rule.", position_spec, nftables_delete),
	STATE("flush", "No rules in a chain, or in a whole table.", flush_spec, nftables_flush),
	STATE("insert", "A rule, added at a position.", position_spec, nftables_insert),
	STATE("set_policy", "The policy of a base chain.", policy_spec, nftables_set_policy),
	STATE("table_absent", "No such table.", table_spec, nftables_absent),
	STATE("table_present", "A table.", table_spec, nftables_present),
	{ .run = NULL },
};
