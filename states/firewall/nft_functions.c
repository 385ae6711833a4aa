/* The execution functions of nftables. Their values are Salt's, but a failure is an error. */

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "states/firewall/family.h"
#include "states/firewall/firewall.h"
#include "states/firewall/nft.h"
#include "states/firewall/nft_rule.h"
#include "thin/agent.h"
#include "thin/state.h"

#define RULE_ROW(needed) \
	ARG(struct nft_args, rule, ARG_TEXT, "as nft takes it", .required = (needed))
#define CHAIN_ROWS NFT_TABLE_ROW, NFT_CHAIN_ROW(true)

static const struct arg_spec family_spec[] = { NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec table_spec[] = {
	ARG(struct nft_args, table, ARG_TEXT, "the table", .required = true), NFT_FAMILY_ROW, { 0 }
};
static const struct arg_spec chain_spec[] = { CHAIN_ROWS, NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec new_chain_spec[] = { CHAIN_ROWS, ARGS_OF(nft_hook_spec),
	NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec flush_spec[] = { NFT_TABLE_ROW, NFT_CHAIN_ROW(false), NFT_FAMILY_ROW,
	{ 0 } };
static const struct arg_spec rule_spec[] = { CHAIN_ROWS, RULE_ROW(true), NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec position_spec[] = { CHAIN_ROWS, NFT_POSITION_ROW, RULE_ROW(false),
	NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec policy_spec[] = { CHAIN_ROWS, NFT_POLICY_ROW, NFT_FAMILY_ROW, { 0 } };
static const struct arg_spec save_spec[] = { NFT_FILE_ROW("filename"),
	ARG_WITHOUT_EFFECT("family", "all families are saved"), { 0 } };
static const struct arg_spec saved_spec[] = { NFT_FILE_ROW("conf_file"), { 0 } };

static const struct arg_spec build_spec[] = {
	NFT_TABLE_ROW,
	NFT_CHAIN_ROW(false),
	ARG(struct nft_args, command, ARG_TEXT, "add or insert"),
	ARG_REFUSED("position"),
	ARG(struct nft_args, full, ARG_BOOL, "give the whole command"),
	NFT_FAMILY_ROW,
	NFT_OPTIONS_ROW,
	{ 0 },
};

static struct value *
answer(struct task *t, bool result, const char *comment)
{
	struct value *dict = dict_new(t->arena);

	dict_set_text(dict, "comment", comment);
	dict_set_bool(dict, "result", result);
	return dict;
}

static struct value *
version(struct task *t, UNUSED const void *args)
{
	return firewall_version(t, "nft");
}

static struct value *
build_rule(struct task *t, const void *args)
{
	const struct nft_args *a = args;
	struct value *result = answer(t, true, "Successfully built rule");
	struct nft_place place;
	struct nft_rule rule;

	if (nft_name(t, a, &place) < 0 || nft_rule_of(t, a, place.family, &rule) < 0)
		return NULL;
	if (a->full && (a->chain == NULL || a->command == NULL))
		return err_null(t->err, "a full rule needs a chain and a command");
	dict_set_text(result, "rule",
	    a->full ? str_printf(t->arena, "nft %s rule %s %s", a->command, place.name, rule.text) :
		      rule.text);
	return result;
}

static struct value *
check_place(struct task *t, const void *args)
{
	const struct nft_args *a = args;
	struct nft_place place;

	if (nft_read(t, a, &place) < 0)
		return NULL;
	bool exists = (a->chain != NULL ? place.chain : place.table) != NULL;

	return answer(t, exists,
	    str_printf(t->arena, "%s %s", place.name, exists ? "exists" : "does not exist"));
}

static struct value *
check(struct task *t, const void *args)
{
	struct nft_place place;
	struct nft_rule rule;

	if (nft_read(t, args, &place) < 0 || nft_rule_of(t, args, place.family, &rule) < 0)
		return NULL;
	const struct value *copies = nft_find(t, &place, &rule);

	if (copies == NULL)
		return NULL;
	struct value *result = answer(
	    t, copies->len > 0, copies->len > 0 ? "The rule exists" : "The rule does not exist");

	if (copies->len > 0)
		dict_set(result, "handle", dict_get(copies->items[0], "handle"));
	return result;
}

static struct value *
get_policy(struct task *t, const void *args)
{
	struct nft_place place;

	return nft_read(t, args, &place) < 0 ?
	    NULL :
	    value_text(t->arena, dict_text(place.chain, "policy"));
}

static struct value *
list_as_json(struct task *t, const struct nft_args *a, const char *what)
{
	struct nft_place place;

	if (nft_name(t, a, &place) < 0)
		return NULL;
	const struct value *text = firewall_read(
	    t, WORDS("nft", "--json", "--numeric", "list", what, place.family), value_str);
	const struct value *parsed =
	    text != NULL ? json_parse(t->arena, text->str, "nft's output", t->err) : NULL;

	return parsed != NULL ? list_of(t->arena, dict_get(parsed, "nftables")) : NULL;
}

static struct value *
get_rules_json(struct task *t, const void *args)
{
	return list_as_json(t, args, "ruleset");
}

static struct value *
list_tables(struct task *t, const void *args)
{
	const struct value *items = list_as_json(t, args, "tables");
	struct value *tables = list_new(t->arena);

	for (size_t i = 0; items != NULL && i < items->len; i++)
		if (dict_get(items->items[i], "table") != NULL)
			list_add(tables, dict_get(items->items[i], "table"));
	return items != NULL ? tables : NULL;
}

static struct value *
get_rules(struct task *t, const void *args)
{
	struct value *tables = list_tables(t, args);

	for (size_t i = 0; tables != NULL && i < tables->len; i++) {
		const struct value *table = tables->items[i];
		struct value *text = firewall_read(t,
		    WORDS("nft", "--numeric", "list", "table", dict_text(table, "family"),
			dict_text(table, "name")),
		    value_str);

		if (text == NULL)
			return NULL;
		container_replace(tables, i, text);
	}
	return tables;
}

static struct value *
get_saved_rules(struct task *t, const void *args)
{
	struct value *lines = list_new(t->arena);
	struct str text;
	struct str line;

	if (fs_read_text(t->arena, nft_saved_path(t, ((const struct nft_args *)args)->path), &text,
		t->err) < 0)
		return NULL;
	while (str_next_line(&text, &line))
		if (str_trim(line).len > 0 && !str_starts(str_trim(line), "#"))
			list_add(lines, value_printf(t->arena, "%.*s\n", STR_ARG(line)));
	return lines;
}

static struct value *
save(struct task *t, const void *args)
{
	const char *rules = nft_to_save(t);

	if (rules == NULL ||
	    firewall_write(t, nft_saved_path(t, ((const struct nft_args *)args)->path), rules) < 0)
		return NULL;
	return value_text(t->arena, rules);
}

static struct value *
run_state(struct task *t, int (*run)(struct state *, const void *), const void *args)
{
	int changed = firewall_run_state(t, run, args);

	return changed < 0 ? NULL : answer(t, true, changed ? "Done" : "Nothing had to change");
}

static struct value *
append(struct task *t, const void *args)
{
	return run_state(t, nftables_append, args);
}

static struct value *
insert(struct task *t, const void *args)
{
	return run_state(t, nftables_insert, args);
}

static struct value *
delete_rule(struct task *t, const void *args)
{
	return run_state(t, nftables_delete, args);
}

static struct value *
flush(struct task *t, const void *args)
{
	return run_state(t, nftables_flush, args);
}

static struct value *
create(struct task *t, const void *args)
{
	return run_state(t, nftables_present, args);
}

static struct value *
delete_table(struct task *t, const void *args)
{
	return run_state(t, nftables_absent, args);
}

/* Unlike the state, this leaves a chain that has rules. */
static struct value *
delete_chain(struct task *t, const void *args)
{
	struct nft_place place;

	if (nft_read(t, args, &place) < 0)
		return NULL;
	if (value_truthy(dict_get(place.chain, "rules")))
		return err_null(t->err, "the chain %s is not empty", place.name);
	return run_state(t, nftables_absent, args);
}

static struct value *
set_policy(struct task *t, const void *args)
{
	return firewall_run_state(t, nftables_set_policy, args) < 0 ? NULL : value_bool(true);
}

#define FUNCTION(word, text, table, run) DEFINE("nftables." word, text, table, struct nft_args, run)

const struct function_def nftables_functions[] = {
	FUNCTION("append", "Add a rule at the end.", rule_spec, append),
	FUNCTION(
	    "build_rule", "A rule's text, from the arguments of a state.", build_spec, build_rule),
	FUNCTION("check", "Whether a chain has a rule.", rule_spec, check),
	FUNCTION("check_chain", "Whether a chain exists.", chain_spec, check_place),
	FUNCTION("check_table", "Whether a table exists.", table_spec, check_place),
	FUNCTION(
	    "delete", "Remove a rule, by its position or its text.", position_spec, delete_rule),
	FUNCTION("delete_chain", "Remove an empty chain.", chain_spec, delete_chain),
	FUNCTION("delete_table", "Remove a table.", table_spec, delete_table),
	FUNCTION("flush", "Remove the rules of a chain or a table.", flush_spec, flush),
	FUNCTION("get_policy", "A chain's policy.", chain_spec, get_policy),
	FUNCTION("get_rule_handle", "A rule's handle.", rule_spec, check),
	FUNCTION("get_rules", "The text of each table.", family_spec, get_rules),
	FUNCTION("get_rules_json", "All tables, chains and rules, as data.", family_spec,
	    get_rules_json),
	FUNCTION("get_saved_rules", "The lines of the saved rules.", saved_spec, get_saved_rules),
	FUNCTION("insert", "Add a rule at a position.", position_spec, insert),
	FUNCTION("list_tables", "The tables.", family_spec, list_tables),
	FUNCTION("new_chain", "Add a chain.", new_chain_spec, create),
	FUNCTION("new_table", "Add a table.", table_spec, create),
	FUNCTION("save", "Save all rules to a file.", save_spec, save),
	FUNCTION("set_policy", "Set a chain's policy.", policy_spec, set_policy),
	DEFINE_WITHOUT_ARGS("nftables.version", "The version of nft.", version),
	{ .run = NULL },
};
