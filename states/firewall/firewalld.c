#include <string.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/firewalld.h"
#include "states/firewall/notation.h"
#include "states/firewall/undo.h"
#include "states/lib/fields.h"
#include "thin/agent.h"
#include "thin/tool.h"

struct value *
firewalld_parse(struct arena *ar, struct str text)
{
	struct value *listing = dict_new(ar);
	struct value *settings = dict_new(ar);
	struct value *lines = list_new(ar);
	struct str line;
	struct str key;

	while (str_next_line(&text, &line)) {
		if (str_trim(line).len == 0)
			continue;
		if (!str_starts(line, " ") && !str_starts(line, "\t")) {
			settings = dict_ensure(listing, str_dup(ar, str_trim(line)), VALUE_DICT);
			continue;
		}
		if (str_starts(line, " ") && str_cut(line, ":", &key, &line))
			lines = dict_ensure(settings, str_dup(ar, str_trim(key)), VALUE_LIST);
		list_add(lines, value_str(ar, str_trim(line)));
	}
	return listing;
}

const struct value *
firewalld_settings(const struct value *listing, const char *name)
{
	for (size_t i = 0; listing != NULL && i < listing->len; i++) {
		struct str heading = listing->keys[i]->str;

		if (str_skip(&heading, name) && (heading.len == 0 || str_starts(heading, " ")))
			return listing->items[i];
	}
	return NULL;
}

struct value *
firewalld_members(struct arena *ar, const struct value *settings, const char *key)
{
	struct str text = value_join(ar, list_of(ar, dict_get(settings, key)), "\n");

	return strcmp(key, "rich rules") == 0 ? list_split(ar, value_str(ar, text), "\n") :
						fields_split(ar, text);
}

/*
 * firewalld lists the parts of a rich rule in an order of its own, and with its own quotes. So each
 * word is named after the part that it belongs to, and the words are sorted.
 */
static const char *
rich_rule_form(struct arena *ar, struct str rule)
{
	struct value *form = list_new(ar);
	const char *part = "";
	struct err ignored;
	const char **words = shell_split(ar, rule, &ignored);

	for (; words != NULL && *words != NULL; words++) {
		struct str word = str_of(strcmp(*words, "NOT") == 0 ? "not" : *words);
		bool of_rule = str_starts(word, "family=") || str_starts(word, "priority=");

		if (strchr(word.ptr, '=') == NULL && !str_among(word.ptr, "not limit"))
			part = word.ptr;
		/* A limit of 1/minute is listed as 1/m. */
		if (str_starts(word, "value=") && strchr(word.ptr, '/') != NULL)
			word = str_slice(word, 0, str_find(word, STR("/")) + 2);
		if (str_starts(word, "mac="))
			word = str_of(str_ascii_lower(ar, word));
		if (!str_is(word, "priority=0") && !str_ends(word, "="))
			list_add(
			    form, value_printf(ar, "%s %.*s", of_rule ? "" : part, STR_ARG(word)));
	}
	return words != NULL ? notation_sorted(ar, form) : rule.ptr;
}

struct port_range {
	int64_t first;
	int64_t last;
	struct str protocol;
};

/* Reads such as "80/tcp", "https/tcp" or "6000-6010/udp". */
static bool
parse_ports(struct arena *ar, struct str text, struct port_range *range)
{
	struct str first;
	struct str last;

	str_cut(text, "/", &text, &range->protocol);
	range->first = range->last = notation_port(ar, text);
	if (range->first < 0 && str_cut(text, "-", &first, &last)) {
		range->first = notation_port(ar, first);
		range->last = notation_port(ar, last);
	}
	return range->first >= 0 && range->last >= range->first;
}

/* firewalld joins ranges that overlap, and adds no port that a range already has. */
static bool
ports_are_covered(struct arena *ar, struct str ports, const struct value *others)
{
	struct port_range left;
	struct port_range other;

	if (!parse_ports(ar, ports, &left))
		return false;
	for (bool advanced = true; advanced && left.first <= left.last;) {
		advanced = false;
		for (size_t i = 0; i < others->len; i++) {
			if (parse_ports(ar, others->items[i]->str, &other) &&
			    str_equal(other.protocol, left.protocol) && other.first <= left.first &&
			    left.first <= other.last) {
				left.first = other.last + 1;
				advanced = true;
			}
		}
	}
	return left.first > left.last;
}

static struct value *
member_form(struct arena *ar, const char *key, struct value *member)
{
	if (strcmp(key, "rich rules") == 0)
		return value_text(ar, rich_rule_form(ar, member->str));
	/* A source may be a MAC address. */
	if (strcmp(key, "sources") == 0 && !str_starts(member->str, "ipset:"))
		return value_text(ar, str_ascii_lower(ar, member->str));
	return member;
}

struct value *
firewalld_lacking(
    struct arena *ar, const char *key, const struct value *these, const struct value *those)
{
	struct value *forms = container_new(ar, VALUE_SET);
	struct value *lacking = list_new(ar);

	for (size_t i = 0; i < those->len; i++)
		set_add(forms, member_form(ar, key, those->items[i]));
	for (size_t i = 0; i < these->len; i++) {
		struct value *form = member_form(ar, key, these->items[i]);

		if (dict_find(forms, form) == NULL &&
		    (strcmp(key, "ports") != 0 || !ports_are_covered(ar, form->str, those)))
			list_add(lacking, these->items[i]);
		set_add(forms, form);
	}
	return lacking;
}

const char *
firewalld_run(struct task *t, const char *const *options, bool permanent)
{
	struct words argv = words_new(t->arena);
	struct proc_result ended;

	words_extend(&argv, WORDS("firewall-cmd", permanent ? "--permanent" : NULL));
	words_extend(&argv, options);
	if (firewall_run_undoably(
		t, (struct tool){ .argv = argv.items, .delicate = true }, NULL, &ended) < 0)
		return NULL;
	/* Of several options, one that succeeds is enough for a status of 0. */
	bool rejected =
	    strstr(ended.err.ptr, "INVALID_") != NULL || strstr(ended.err.ptr, "_CONFLICT") != NULL;

	if ((ended.status != 0 || rejected) && tool_failed(t, argv.items, &ended) < 0)
		return NULL;
	return str_dup(t->arena, str_trim(ended.out));
}
