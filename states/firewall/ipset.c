#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/firewall.h"
#include "states/firewall/ipset.h"
#include "states/firewall/notation.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

#define ENTRY_OPTIONS "timeout packets bytes skbmark skbprio skbqueue"

static struct value *
parse_set(struct arena *ar, struct str text)
{
	struct value *set = dict_new(ar);
	struct value *members = dict_ensure(set, "members", VALUE_DICT);
	struct str line;
	struct str command;
	struct str word;

	dict_ensure(set, "header", VALUE_LIST);
	while (str_next_line(&text, &line)) {
		if (!str_next_word(&line, &command) || !str_next_word(&line, &word))
			continue;
		if (str_is(command, "create"))
			dict_set(set, "header", fields_split(ar, line));
		else if (str_next_word(&line, &word))
			dict_put(members, value_str(ar, word), value_str(ar, str_trim(line)));
	}
	return set;
}

int
ipset_read(struct task *t, const char *name, const struct value **set)
{
	*set = NULL;
	if (fields_require_word(t, "a set", name, "\"") < 0)
		return -1;
	const struct value *names = firewall_read(t, WORDS("ipset", "list", "-name"), fields_split);

	if (names == NULL || !list_has_text(names, name))
		return names != NULL ? 0 : -1;
	*set = firewall_read(t, WORDS("ipset", "save", name), parse_set);
	return *set != NULL ? 1 : -1;
}

int
ipset_restore(struct task *t, const char *commands)
{
	return firewall_change(t, WORDS("ipset", "-exist", "restore"), NULL, commands);
}

static const char *
listed_part(struct arena *ar, const char *type, struct str kind, struct str text)
{
	if (str_is(kind, "ip") || str_is(kind, "net")) {
		const char *address = notation_address(ar, text);

		return address != NULL && (str_is(kind, "net") || strchr(address, '/') == NULL) ?
		    address :
		    NULL;
	}
	if (!str_is(kind, "port"))
		return str_is(kind, "set") || str_is(kind, "iface") ? str_dup(ar, text) : NULL;
	const char *protocol = str_skip(&text, "udp:") ? "udp:" : "tcp:";

	str_skip(&text, protocol);
	int64_t port = notation_port(ar, text);

	return port < 0 ?
	    NULL :
	    str_printf(ar, "%s%" PRId64, str_starts(str_of(type), "hash:") ? protocol : "", port);
}

/* The element as ipset lists it, or NULL if only ipset can tell. */
static const char *
listed_element(struct arena *ar, const struct value *header, struct str element)
{
	const char *type = header->items[0]->str.ptr;
	struct buf listed = buf_new(ar);
	struct str kinds;
	struct str kind;
	struct str part;

	if (list_has_text(header, "netmask") || list_has_text(header, "bitmask"))
		return NULL;
	str_cut(str_of(type), ":", &kind, &kinds);
	while (str_next_field(&kinds, ",", &kind)) {
		const char *text =
		    str_next_field(&element, ",", &part) ? listed_part(ar, type, kind, part) : NULL;

		if (text == NULL)
			return NULL;
		buf_separate(&listed, ",");
		buf_add_text(&listed, text);
	}
	return str_next_field(&element, ",", &part) ? NULL : buf_text(&listed);
}

static struct value *
listed_elements(struct task *t, const struct value *header, struct str element)
{
	const char *listed = listed_element(t->arena, header, element);

	if (listed != NULL)
		return list_of(t->arena, value_text(t->arena, listed));
	listed = firewall_rehearse(t, "ipset restore && ipset save",
	    str_printf(t->arena, "create s %s\nadd s %.*s\n", value_join(t->arena, header, " ").ptr,
		STR_ARG(element)));
	if (listed == NULL)
		return err_null_wrap(t->err, "the entry %.*s", STR_ARG(element));
	return dict_keys(t->arena, dict_get(parse_set(t->arena, str_of(listed)), "members"));
}

/* An entry's `own` options and then the state's, with the comment last, where ipset lists it. */
static struct value *
entry_options(struct task *t, const struct value *options, struct str own)
{
	struct buf text = buf_new(t->arena);
	struct str comment;
	bool has_comment = str_cut(own, "comment ", &own, &comment);
	struct value *words = fields_split(t->arena, own);

	comment = str_trim(comment);
	if (str_ends(comment, "\"") && str_skip(&comment, "\""))
		comment = str_slice(comment, 0, comment.len - 1);
	for (size_t i = 0; options != NULL && i < options->len; i++) {
		const char *key = value_show_text(t->arena, options->keys[i]);
		struct value *v = options->items[i];

		if (!str_among(key, ENTRY_OPTIONS " comment nomatch"))
			return err_null(t->err, "an entry has no option '%s'", key);
		if (!value_given(v) || list_has_text(words, key))
			continue;
		if (str_among(key, ENTRY_OPTIONS))
			list_extend(words, tuple_pair(t->arena, options->keys[i], v));
		else if (strcmp(key, "nomatch") == 0 && value_truthy(v))
			list_add_text(words, key);
		else if (strcmp(key, "comment") == 0 && !has_comment)
			comment = value_show(t->arena, v);
	}
	for (size_t i = 0; i < words->len; i++)
		if (fields_require_word(
			t, "an option", value_show_text(t->arena, words->items[i]), "\"") < 0)
			return NULL;
	if (strpbrk(str_dup(t->arena, comment), "\"\r\n") != NULL)
		return err_null(t->err, "a comment must be a single line without double quotes");
	buf_add(&text, value_join(t->arena, words, " "));
	if (comment.len > 0)
		buf_printf(&text, " comment \"%.*s\"", STR_ARG(comment));
	return value_from_buf(&text);
}

struct value *
ipset_elements(struct task *t, const struct ipset_args *a, const struct value *set)
{
	struct value *elements = dict_new(t->arena);
	struct str element;
	struct str own;

	for (size_t i = 0; i < a->entries->len; i++) {
		str_cut(str_trim(value_show(t->arena, a->entries->items[i])), " ", &element, &own);
		if (fields_require_word(t, "an entry", str_dup(t->arena, element), "\"") < 0)
			return NULL;
		struct value *options = entry_options(t, a->options, own);
		const struct value *listed =
		    options != NULL ? listed_elements(t, dict_get(set, "header"), element) : NULL;

		if (listed == NULL)
			return NULL;
		for (size_t k = 0; k < listed->len; k++)
			dict_put(elements, listed->items[k], options);
	}
	return elements;
}
