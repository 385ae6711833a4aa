#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/firewall.h"
#include "states/firewall/iptables.h"
#include "states/firewall/iptables_rule.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/master.h"
#include "thin/tool.h"

/* How iptables says that a rule's set or target is missing. */
#define MISSING_PATTERN "does(n't| not) exist|Couldn't load target"

const struct arg_spec iptables_place_spec[] = {
	ARG_WITHOUT_EFFECT("name", "only a label"),
	IPTABLES_TABLE_ROW,
	IPTABLES_FAMILY_ROW,
	IPTABLES_CHAIN_ROW(false),
	ARG(struct iptables_args, save, ARG_ANY,
	    "True, or a file, to save all rules for the next boot"),
	{ 0 },
};

static bool
is_ipv6(const struct iptables_args *a)
{
	return strcmp(a->family, "ipv6") == 0;
}

const char *
iptables_program(struct task *t, const struct iptables_args *a, const char *suffix)
{
	if (!str_among(a->family, "ipv4 ipv6"))
		return err_null(t->err, "the family must be ipv4 or ipv6, not '%s'", a->family);
	if (fields_require_word(t, "a table", a->table, "\"'\\") < 0 ||
	    fields_require_word(t, "a chain", a->chain, "\"'\\") < 0)
		return NULL;
	return str_printf(t->arena, "%s%s", is_ipv6(a) ? "ip6tables" : "iptables", suffix);
}

struct value *
iptables_parse(struct arena *ar, struct str text)
{
	struct value *listing = dict_new(ar);
	struct value *tables = dict_ensure(listing, "tables", VALUE_DICT);
	struct value *chains = dict_new(ar);
	struct str line;
	struct str word;

	dict_set(listing, "text", value_str(ar, text));
	while (str_next_line(&text, &line)) {
		line = str_trim(line);
		/* A file that was saved with counters has them in front of each rule. */
		if (str_starts(line, "["))
			str_cut(line, "] ", &word, &line);
		bool is_rule = str_skip(&line, "-A ");

		if (!is_rule && str_skip(&line, "*"))
			chains = dict_ensure(tables, str_dup(ar, line), VALUE_DICT);
		else if ((is_rule || str_skip(&line, ":")) && str_next_word(&line, &word)) {
			struct value *chain = dict_ensure(chains, str_dup(ar, word), VALUE_DICT);
			struct value *lines = dict_ensure(chain, "lines", VALUE_LIST);
			struct value *forms = dict_ensure(chain, "forms", VALUE_LIST);

			if (is_rule) {
				list_add(lines, value_str(ar, str_trim(line)));
				list_add(
				    forms, iptables_rule_form(ar, iptables_rule_split(ar, line)));
			} else if (str_next_word(&line, &word)) {
				dict_set(chain, "policy", value_str(ar, word));
				dict_set(chain, "counters", value_str(ar, str_trim(line)));
			}
		}
	}
	return listing;
}

struct value *
iptables_read(struct task *t, const struct iptables_args *a)
{
	const char *program = iptables_program(t, a, "-save");

	return program != NULL ? firewall_read(t, WORDS(program), iptables_parse) : NULL;
}

const struct value *
iptables_chains(struct task *t, const struct iptables_args *a)
{
	const struct value *listing = iptables_read(t, a);

	/* A table that was never used is listed only on request. */
	if (listing != NULL && dict_get(dict_get(listing, "tables"), a->table) == NULL)
		listing = firewall_read(
		    t, WORDS(iptables_program(t, a, "-save"), "-t", a->table), iptables_parse);
	const struct value *chains = dict_get(dict_get(listing, "tables"), a->table);

	if (listing != NULL && chains == NULL)
		return err_null(t->err, "there is no table %s", a->table);
	return chains;
}

int
iptables_commit(struct task *t, const struct iptables_args *a, const char *commands)
{
	const char *program = iptables_program(t, a, "-restore");
	const char *script = str_printf(t->arena, "*%s\n%sCOMMIT\n", a->table, commands);

	return program != NULL ?
	    firewall_change(t, WORDS(program, "--wait", "--noflush"), a->table, script) :
	    -1;
}

static int
ask_iptables(
    struct task *t, const struct iptables_args *a, const char *const *words, bool to_be_added)
{
	struct words argv = words_new(t->arena);
	struct proc_result ended;

	words_extend(
	    &argv, WORDS(iptables_program(t, a, ""), "--wait", "-t", a->table, "-C", a->chain));
	words_extend(&argv, words);
	if (tool_run(t, (struct tool){ .argv = argv.items, .inspects = true }, &ended) < 0)
		return -1;
	if (ended.status == 0 || ended.status == 1)
		return ended.status == 0;
	if (!to_be_added &&
	    regex_test(t->arena, STR(MISSING_PATTERN), REGEX_BYTES, ended.err, t->err) > 0)
		return 0;
	return tool_failed(t, argv.items, &ended);
}

int
iptables_find(struct task *t, const struct iptables_args *a, const struct value *chain,
    const char *const *words, bool to_be_added, struct value *lines)
{
	const struct value *form = iptables_rule_form(t->arena, words);
	const struct value *certain = iptables_rule_certain(t->arena, form);
	const struct value *forms = dict_get(chain, "forms");
	size_t before = lines->len;
	/* For a new rule, the question also makes a dry run notice a mistake. */
	bool must_ask = to_be_added;

	for (size_t i = 0; i < forms->len; i++) {
		if (value_equal(forms->items[i], form))
			list_add(lines, dict_get(chain, "lines")->items[i]);
		else if (!must_ask)
			must_ask = !iptables_rule_differs(certain, forms->items[i]);
	}
	if (lines->len > before || !must_ask)
		return lines->len > before;
	int found = ask_iptables(t, a, words, to_be_added);

	if (found > 0)
		list_add_text(lines, iptables_rule_quote(t->arena, words));
	return found;
}

const char *
iptables_saved_path(struct task *t, const struct iptables_args *a, const char *path)
{
	static const char *const places[][3] = {
		{ "Debian", "/etc/iptables/rules.v4", "/etc/iptables/rules.v6" },
		{ "RedHat", "/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables" },
		{ "Arch Void", "/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules" },
		{ "Alpine", "/etc/iptables/rules-save", "/etc/iptables/rules6-save" },
		{ "Gentoo", "/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save" },
	};

	if (path != NULL)
		return *path == '/' ? path : err_null(t->err, "'%s' is no absolute path", path);
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (grains_family_among(t->agent->grains, places[i][0]))
			return places[i][is_ipv6(a) ? 2 : 1];
	return err_null(t->err, "this system has no usual file for saved rules; name one");
}

static const char *
without_matches(struct task *t, struct str text, struct str pattern)
{
	struct regex *filter = regex_compile(t->arena, pattern, REGEX_BYTES, t->err);
	struct buf kept = buf_new(t->arena);
	struct str line;

	if (filter == NULL)
		return err_null_wrap(t->err, IPTABLES_SETTINGS);
	while (str_next_line(&text, &line)) {
		int matches = regex_search(filter, line, 0, t->err);

		if (matches < 0)
			return NULL;
		if (!matches)
			buf_printf(&kept, "%.*s\n", STR_ARG(line));
	}
	return buf_text(&kept);
}

const char *
iptables_to_save(struct task *t, const struct iptables_args *a)
{
	struct value *setting = master_setting(t, IPTABLES_SETTINGS);
	const struct value *listing = setting != NULL ? iptables_read(t, a) : NULL;
	const struct value *filters = list_of(t->arena, value_truthy(setting) ? setting : NULL);

	if (listing == NULL)
		return NULL;
	const char *text = str_printf(t->arena, "%s\n", dict_text(listing, "text"));

	for (size_t i = 0; text != NULL && i < filters->len; i++)
		text = without_matches(t, str_of(text), value_show(t->arena, filters->items[i]));
	return text;
}

const char *
iptables_place(struct arena *ar, const struct iptables_args *a)
{
	return str_printf(ar, "%s%s%s (%s)", a->table, a->chain != NULL ? " " : "",
	    a->chain != NULL ? a->chain : "", a->family);
}

int
iptables_apply(struct resource *r, const struct iptables_args *a, int (*apply)(struct resource *),
    const char *(*own)(const struct resource *))
{
	struct text_file f;

	if (!value_truthy(a->save))
		return apply(r);
	const char *path = iptables_saved_path(r->task, a,
	    a->save->kind == VALUE_STR && !str_among(a->save->str.ptr, "True true") ?
		a->save->str.ptr :
		NULL);

	if (path == NULL || text_file_read(r->task, path, NULL, &f) < 0 || apply(r) < 0)
		return -1;
	const char *rules = r->state->result == STATE_PENDING ? "" : iptables_to_save(r->task, a);

	return rules != NULL ? firewall_save(r->state, path, rules, own != NULL ? own(r) : "") : -1;
}
