#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/firewall.h"
#include "states/firewall/nft.h"
#include "states/firewall/nft_rule.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

#define LIST_OPTIONS "--handle", "--stateless", "--terse", "--numeric-priority"
#define HANDLE_MARK " # handle "
/* The chain that holds a rule in a rehearsal. */
#define REHEARSAL_CHAIN "thinctl-rehearsal"

const struct arg_spec nft_hook_spec[] = {
	ARG(struct nft_args, table_type, ARG_TEXT, "filter, nat or route"),
	ARG(struct nft_args, hook, ARG_TEXT, "such as input"),
	ARG(struct nft_args, priority, ARG_TEXT, "a number, or a name such as filter"),
	{ 0 },
};

/* Such as "type filter hook input priority 0; policy accept;". */
static void
parse_hook(struct arena *ar, struct value *chain, struct str line)
{
	const struct value *words = fields_split(ar, str_of(str_replace(ar, line, ";", "")));

	for (size_t i = 0; i + 1 < words->len; i++)
		if (str_among(words->items[i]->str.ptr, "type hook priority policy"))
			dict_set(chain, i == 0 ? "table_type" : words->items[i]->str.ptr,
			    words->items[i + 1]);
}

static void
parse_in_chain(struct arena *ar, struct value *chain, struct str line)
{
	size_t mark = str_find_last(line, STR(HANDLE_MARK));

	if (str_starts(line, "type ")) {
		parse_hook(ar, chain, line);
	} else if (mark != STR_NOT_FOUND) {
		struct value *rule = dict_new(ar);

		dict_set(rule, "text", value_str(ar, str_slice(line, 0, mark)));
		dict_set_text(rule, "form", nft_rule_form(ar, str_slice(line, 0, mark)));
		dict_set(rule, "handle", value_str(ar, str_from(line, mark + strlen(HANDLE_MARK))));
		list_add(dict_get(chain, "rules"), rule);
	}
}

/* A dict of tables by "FAMILY NAME". Each keeps the lines of its sets and the like in `objects`. */
static struct value *
parse_ruleset(struct arena *ar, struct str text)
{
	struct value *tables = dict_new(ar);
	struct value *table = dict_new(ar);
	struct value *chain = NULL;
	bool in_object = false;
	struct str line;
	struct str after;

	while (str_next_line(&text, &line)) {
		if (str_skip(&line, "table ") && str_cut(line, " {", &line, &after)) {
			table = dict_ensure(tables, str_dup(ar, line), VALUE_DICT);
			dict_ensure(table, "chains", VALUE_DICT);
		} else if (str_skip(&line, "\tchain ") && str_cut(line, " {", &line, &after)) {
			chain = dict_ensure(dict_ensure(table, "chains", VALUE_DICT),
			    str_dup(ar, line), VALUE_DICT);
			dict_ensure(chain, "rules", VALUE_LIST);
		} else if (chain != NULL && str_skip(&line, "\t\t")) {
			parse_in_chain(ar, chain, line);
		} else {
			chain = NULL;
			in_object |= str_find(line, STR("{" HANDLE_MARK)) != STR_NOT_FOUND &&
			    !str_starts(line, "\tflowtable ");
			if (in_object)
				list_add(
				    dict_ensure(table, "objects", VALUE_LIST), value_str(ar, line));
			in_object &= !str_is(line, "\t}");
		}
	}
	return tables;
}

static int
check_name(struct task *t, const char *what, const char *name)
{
	if (name != NULL && (!str_only(str_of(name), ASCII_ALNUM "_-./") || *name == '-'))
		return err_set(t->err, "'%s' is not valid as %s", name, what);
	return 0;
}

int
nft_name(struct task *t, const struct nft_args *a, struct nft_place *place)
{
	*place = (struct nft_place){ .family = a->family };
	if (str_among(a->family, "ipv4 ip4"))
		place->family = "ip";
	else if (strcmp(a->family, "ipv6") == 0)
		place->family = "ip6";
	else if (!str_among(a->family, "ip ip6 inet arp bridge netdev"))
		return err_set(t->err, "nftables has no family '%s'", a->family);
	if (check_name(t, "a table", a->table) < 0 || check_name(t, "a chain", a->chain) < 0 ||
	    check_name(t, "a type", a->table_type) < 0 || check_name(t, "a hook", a->hook) < 0)
		return -1;
	place->name =
	    str_printf(t->arena, "%s %s%s%s", place->family, a->table != NULL ? a->table : "",
		a->chain != NULL ? " " : "", a->chain != NULL ? a->chain : "");
	return 0;
}

int
nft_read(struct task *t, const struct nft_args *a, struct nft_place *place)
{
	if (nft_name(t, a, place) < 0)
		return -1;
	const struct value *tables =
	    firewall_read(t, WORDS("nft", LIST_OPTIONS, "list", "ruleset"), parse_ruleset);

	place->table = dict_get(tables, str_printf(t->arena, "%s %s", place->family, a->table));
	if (a->chain != NULL)
		place->chain = dict_get(dict_get(place->table, "chains"), a->chain);
	return tables != NULL ? 0 : -1;
}

int
nft_rule_of(struct task *t, const struct nft_args *a, const char *family, struct nft_rule *rule)
{
	if (a->options != NULL)
		return nft_rule_build(t, family, a->options, rule);
	*rule = (struct nft_rule){ .text = a->rule != NULL ? a->rule : "" };
	return nft_rule_check(t, rule->text);
}

/* The form of the rule as nft lists it, in a table with the same sets and with empty chains. */
static const char *
rehearsed_form(struct task *t, const struct nft_place *place, const char *text)
{
	const struct value *chains = dict_get(place->table, "chains");
	const struct value *objects = list_of(t->arena, dict_get(place->table, "objects"));
	struct buf script = buf_new(t->arena);

	buf_printf(&script, "table %s t {\n", place->family);
	for (size_t i = 0; i < objects->len; i++)
		buf_printf(&script, "%s\n", objects->items[i]->str.ptr);
	buf_printf(&script, "chain " REHEARSAL_CHAIN " {\n}\n");
	/* Only those that the rule may name, since a table can have thousands. */
	for (size_t i = 0; i < chains->len; i++)
		if (strstr(text, str_printf(t->arena, " %s", chains->keys[i]->str.ptr)) != NULL)
			buf_printf(&script, "chain %s {\n}\n", chains->keys[i]->str.ptr);
	buf_printf(&script, "}\nadd rule %s t " REHEARSAL_CHAIN " %s\n", place->family, text);
	const char *command = str_printf(t->arena, "nft -f - && %s",
	    words_quote(t->arena, WORDS("nft", LIST_OPTIONS, "list", "ruleset")));
	const char *listed = firewall_rehearse(t, command, buf_text(&script));

	if (listed == NULL)
		return NULL;
	const struct value *table = dict_get(
	    parse_ruleset(t->arena, str_of(listed)), str_printf(t->arena, "%s t", place->family));
	const struct value *rules =
	    dict_get(dict_get(dict_get(table, "chains"), REHEARSAL_CHAIN), "rules");

	if (!value_truthy(rules))
		return err_null(t->err, "nft does not list the rule '%s'", text);
	return dict_text(rules->items[0], "form");
}

static struct value *
with_form(struct arena *ar, const struct value *rules, const char *form)
{
	struct value *same = list_new(ar);

	for (size_t i = 0; i < rules->len; i++)
		if (value_is_text(dict_get(rules->items[i], "form"), form))
			list_add(same, rules->items[i]);
	return same;
}

struct value *
nft_find(struct task *t, const struct nft_place *place, const struct nft_rule *rule)
{
	const struct value *rules = list_of(t->arena, dict_get(place->chain, "rules"));
	struct value *same =
	    with_form(t->arena, rules, nft_rule_form(t->arena, str_of(rule->text)));

	if (same->len > 0 || rules->len == 0 || rule->is_plain)
		return same;
	const char *form = rehearsed_form(t, place, rule->text);

	return form != NULL ? with_form(t->arena, rules, form) : NULL;
}

int
nft_commit(struct task *t, const char *commands)
{
	return firewall_change(t, WORDS("nft", "-f", "-"), NULL, commands);
}

const char *
nft_saved_path(struct task *t, const char *path)
{
	return fs_is_dir(path) ? path_join(t->arena, path, "salt-all-in-one.nft") : path;
}

const char *
nft_to_save(struct task *t)
{
	const struct value *text =
	    firewall_read(t, WORDS("nft", "--stateless", "list", "ruleset"), value_str);

	return text != NULL ? str_printf(t->arena, "#! nft -f\n%s\n", text->str.ptr) : NULL;
}
