#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/nft_rule.h"
#include "states/firewall/notation.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

#define PLAIN_VERDICTS "accept drop return continue"
#define PROTOCOLS_WITH_PORTS "tcp udp udplite sctp dccp"

enum member_kind {
	MEMBER_INTERFACE,
	MEMBER_ADDRESS,
	MEMBER_PORT,
	MEMBER_STATE,
	MEMBER_OTHER,
};

struct builder {
	struct task *task;
	const char *family;
	struct value *options; /* those that are still to be added */
	struct buf text;
	bool is_plain;
	bool failed;
};

/* Takes the first of the space-separated `keys` that the options have. */
static struct value *
take(struct builder *b, const char *keys)
{
	struct str key;

	for (struct str rest = str_of(keys); str_next_word(&rest, &key);) {
		struct value *v = dict_take(b->options, str_dup(b->task->arena, key));

		if (value_given(v))
			return v;
	}
	return NULL;
}

static const char *
take_text(struct builder *b, const char *keys)
{
	const struct value *v = take(b, keys);

	return v != NULL ? value_show_text(b->task->arena, v) : NULL;
}

static const char *
member_text(struct builder *b, enum member_kind kind, struct str text, bool alone)
{
	struct arena *ar = b->task->arena;
	const char *address = kind == MEMBER_ADDRESS ? notation_address(ar, text) : NULL;
	int64_t port = kind == MEMBER_PORT ? notation_port(ar, text) : -1;

	if (!str_only(text, ASCII_ALNUM ".:/-_*@"))
		b->failed |=
		    err_set(b->task->err, "'%.*s' is not valid in a rule", STR_ARG(text)) < 0;
	/* nft joins networks that adjoin in a set. */
	if (address != NULL && (alone || strchr(address, '/') == NULL))
		return address;
	if (port >= 0)
		return str_printf(ar, "%" PRId64, port);
	if (kind == MEMBER_STATE)
		return str_ascii_lower(ar, text);
	if (kind == MEMBER_INTERFACE && !str_starts(text, "@"))
		return str_printf(ar, "\"%.*s\"", STR_ARG(text));
	b->is_plain = false;
	return kind == MEMBER_PORT ? str_replace(ar, text, ":", "-") : str_dup(ar, text);
}

/* Adds such as "tcp dport { 80, 443 }". The value is a list, or text with commas. */
static void
add_match(struct builder *b, const char *selector, enum member_kind kind, struct value *v)
{
	struct arena *ar = b->task->arena;

	if (v == NULL)
		return;
	struct str text = value_join(ar, list_of(ar, v), ",");
	bool negated = notation_negated(&text);

	if (str_ends(text, "}") && str_skip(&text, "{"))
		text = str_slice(text, 0, text.len - 1);
	struct value *members = list_split(ar, value_str(ar, text), ",");

	for (size_t i = 0; i < members->len; i++)
		container_replace(members, i,
		    value_text(
			ar, member_text(b, kind, members->items[i]->str, members->len == 1)));
	b->is_plain &= !negated && members->len > 0;
	buf_printf(&b->text, members->len == 1 ? " %s %s%s" : " %s %s{ %s }", selector,
	    negated ? "!= " : "", value_join(ar, members, ", ").ptr);
}

static void
add_address(struct builder *b, const char *field, struct value *v)
{
	struct arena *ar = b->task->arena;
	bool is_ipv6 = strcmp(b->family, "ip6") == 0 ||
	    (v != NULL && strchr(value_show_text(ar, v), ':') != NULL);

	add_match(b, str_printf(ar, "%s %s", is_ipv6 ? "ip6" : "ip", field), MEMBER_ADDRESS, v);
}

/* Several protocols need a match of their own, and share the transport header's ports. */
static const char *
port_header(struct builder *b, const char *protocol)
{
	struct arena *ar = b->task->arena;
	struct value *names = list_split(ar, value_text(ar, protocol), ",");
	bool have_ports = names->len > 0;

	for (size_t i = 0; i < names->len; i++)
		have_ports &= str_among(value_show_text(ar, names->items[i]), PROTOCOLS_WITH_PORTS);
	if (!have_ports)
		b->failed |= err_set(b->task->err, "a port needs a proto, such as tcp") < 0;
	if (names->len == 1)
		return protocol;
	add_match(b, "meta l4proto", MEMBER_OTHER, names);
	return "th";
}

/* Salt's order, since a rule with the same parts in another order is another rule. */
static void
add_matches(struct builder *b)
{
	struct arena *ar = b->task->arena;
	struct value *given = take(b, "proto protocol");
	const char *protocol =
	    given != NULL ? str_ascii_lower(ar, value_join(ar, list_of(ar, given), ",")) : "";
	struct value *icmp_type = take(b, "icmp-type");
	struct value *destination = take(b, "dport dports");
	struct value *source = take(b, "sport sports");
	bool is_icmpv6 = strcmp(b->family, "ip6") == 0 || str_among(protocol, "icmpv6 ipv6-icmp");

	add_match(b, "iifname", MEMBER_INTERFACE, take(b, "if"));
	add_match(b, "oifname", MEMBER_INTERFACE, take(b, "of"));
	add_match(b, "ct state", MEMBER_STATE, take(b, "connstate"));
	add_match(b, is_icmpv6 ? "icmpv6 type" : "icmp type", MEMBER_OTHER, icmp_type);
	add_match(b, "meta pkttype", MEMBER_OTHER, take(b, "pkttype"));
	const struct value *counter = dict_take(b->options, "counter");

	if (counter != NULL && (counter->kind != VALUE_BOOL || counter->boolean))
		buf_add_text(&b->text, " counter");
	add_address(b, "saddr", take(b, "saddr source"));
	add_address(b, "daddr", take(b, "daddr destination"));
	if (destination == NULL && source == NULL) {
		bool is_implied = icmp_type != NULL && str_among(protocol, "icmp icmpv6 ipv6-icmp");

		if (given != NULL && !is_implied && strcmp(protocol, "all") != 0)
			add_match(b, "meta l4proto", MEMBER_OTHER, value_text(ar, protocol));
		return;
	}
	const char *header = port_header(b, protocol);

	add_match(b, str_printf(ar, "%s dport", header), MEMBER_PORT, destination);
	add_match(b, str_printf(ar, "%s sport", header), MEMBER_PORT, source);
	/* nft may list the two in the order of the packet's header. */
	b->is_plain &= destination == NULL || source == NULL;
}

/* Adds the argument of a `statement`, and the statement itself unless the verdict was that. */
static void
add_statement(struct builder *b, const char *statement, const char *joint, const char *text)
{
	if (text == NULL)
		return;
	if (!str_ends(buf_str(&b->text), statement) && !str_ends(buf_str(&b->text), joint))
		buf_add_text(&b->text, statement);
	if (!str_ends(buf_str(&b->text), joint))
		buf_add_text(&b->text, joint);
	buf_printf(&b->text, " %s", text);
	b->is_plain = false;
}

static void
add_verdict(struct builder *b)
{
	const char *verdict = take_text(b, "jump j target");

	if (verdict != NULL) {
		const char *lower = str_ascii_lower(b->task->arena, str_of(verdict));
		bool is_keyword = str_among(
		    lower, PLAIN_VERDICTS " reject log queue masquerade redirect snat dnat");

		buf_printf(&b->text, " %s", is_keyword ? lower : verdict);
		b->is_plain &= str_among(lower, PLAIN_VERDICTS);
	}
	bool masquerades = str_ends(buf_str(&b->text), " masquerade");

	add_statement(b, masquerades ? " masquerade" : " redirect", " to",
	    take_text(b, "redirect-to to-port to-ports"));
	add_statement(b, " snat", " to", take_text(b, "to-source"));
	add_statement(b, " dnat", " to", take_text(b, "to-destination"));
	add_statement(b, " reject", " with", take_text(b, "reject-with"));
}

int
nft_rule_build(
    struct task *t, const char *family, const struct value *options, struct nft_rule *rule)
{
	struct builder b = { t, family, container_clone(t->arena, options), buf_new(t->arena), true,
		false };
	const char *comment = take_text(&b, "comment");

	/* It names a module of iptables, and Salt's examples have it. */
	take(&b, "match");
	add_matches(&b);
	add_verdict(&b);
	if (b.failed)
		return -1;
	if (b.options->len > 0)
		return err_set(t->err,
		    "a rule cannot have the argument %s, or not together with the others",
		    value_repr(t->arena, b.options->keys[0]));
	if (comment != NULL && strchr(comment, '"') != NULL)
		return err_set(t->err, "a comment cannot hold a double quote");
	if (comment != NULL && b.text.len > 0)
		buf_printf(&b.text, " comment \"%s\"", comment);
	*rule = (struct nft_rule){ str_dup(t->arena, str_trim(buf_str(&b.text))), b.is_plain };
	return nft_rule_check(t, rule->text);
}

int
nft_rule_check(struct task *t, const char *text)
{
	bool quoted = false;

	if (str_trim(str_of(text)).len == 0)
		return err_set(t->err, "the rule is empty");
	for (const char *at = text; *at != '\0'; at++) {
		quoted ^= *at == '"';
		if (!quoted && strchr(";#\\", *at) != NULL)
			return err_set(t->err, "a rule cannot hold '%c' outside quotes", *at);
	}
	return quoted ? err_set(t->err, "the rule has an open quote") :
			fields_require_line(t, "a rule", text);
}

const char *
nft_rule_form(struct arena *ar, struct str text)
{
	static const char *const noise[][2] = { { ", ", "," }, { "{ ", "" }, { " }", "" },
		{ "\"", "" }, { NULL, NULL } };
	struct buf form = buf_new(ar);
	struct str word;

	text = str_slice(text, 0, str_find_last(text, STR(" comment \"")));
	for (size_t i = 0; noise[i][0] != NULL; i++)
		text = str_of(str_replace(ar, text, noise[i][0], noise[i][1]));
	while (str_next_word(&text, &word)) {
		buf_separate(&form, " ");
		buf_add_text(&form, notation_sorted(ar, value_str(ar, word)));
	}
	return buf_text(&form);
}
