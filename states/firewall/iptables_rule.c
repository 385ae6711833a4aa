#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/iptables_rule.h"
#include "states/firewall/notation.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

/* Options whose value is one word of free text. */
#define TEXT_OPTIONS "comment log-prefix nflog-prefix ulog-prefix string hex-string"
/* iptables cuts a longer comment short. */
#define COMMENT_MAX 255

/* The options of targets, which must follow the target. They are never negated. */
static const char target_options[] =
    "j jump goto add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents "
    "ctmask del-set ecn-tcp-remove exist expevents gateway hash-init hashmode helper label "
    "local-node log-ip-options log-level log-prefix log-tcp-options log-tcp-sequence log-uid mask "
    "new nfmask nflog-group nflog-prefix nflog-range nflog-size nflog-threshold nodst notrack "
    "on-ip on-port or-mark or-tos persistent queue-balance queue-bypass queue-num random "
    "random-fully rateest-ewmalog rateest-interval rateest-name reject-with restore restore-mark "
    "save-mark selctx set-class set-dscp set-dscp-class set-mark set-mss set-tos set-xmark "
    "strip-options timeout to to-destination to-ports to-source total-nodes tproxy-mark ttl-dec "
    "ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix ulog-qthreshold xor-mark xor-tos "
    "zone dst-pfx hl-dec hl-inc hl-set hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset "
    "hmark-proto-mask hmark-rnd hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple "
    "led-always-blink led-delay led-trigger-id queue-cpu-fanout src-pfx to-port addr and-mask "
    "delude honeypot or-mask prefix reset reuse set-mac shift static tarpit tname ttl";

struct builder {
	struct task *task;
	struct value *options; /* those that are still to be added */
	struct words words;
	struct value *modules;
	bool failed;
};

/* A list is joined by commas, and is negated if any of its members is. */
static struct str
option_text(struct arena *ar, struct value *v, bool *negated)
{
	const struct value *items = list_of(ar, value_is(v, VALUE_BOOL) ? NULL : v);
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < items->len; i++) {
		struct str item = value_show(ar, items->items[i]);

		if (negated != NULL && notation_negated(&item))
			*negated = true;
		buf_separate(&text, ",");
		buf_add(&text, item);
	}
	return str_of(buf_text(&text));
}

/* A value may be several words, as that of tcp-flags is, but only a match brings options along. */
static void
add_value(struct builder *b, const char *option, struct str text)
{
	struct task *t = b->task;

	if (fields_require_line(t, option, text.ptr) < 0) {
		b->failed = true;
	} else if (str_among(option, TEXT_OPTIONS)) {
		/* Salt needs quotes around these two. */
		if (str_ends(str_of(option), "string") && text.len >= 2 &&
		    strchr("\"'", text.ptr[0]) != NULL && text.ptr[text.len - 1] == text.ptr[0])
			text = str_slice(text, 1, text.len - 1);
		words_add(&b->words, str_dup(t->arena, text));
	} else {
		const char **words = shell_split(t->arena, text, t->err);

		b->failed |= words == NULL;
		for (size_t i = 0; words != NULL && words[i] != NULL; i++) {
			if (words[i][0] == '-' && (i == 0 || strcmp(option, "m") != 0))
				b->failed |= err_set(t->err, "%s cannot have the value '%s'",
						 option, text.ptr) < 0;
			words_add(&b->words, words[i]);
		}
	}
}

static void
add_option(struct builder *b, const char *option, struct value *v)
{
	struct arena *ar = b->task->arena;
	bool negated = false;

	if (v == NULL || (v->kind == VALUE_BOOL && !v->boolean))
		return;
	bool negates = !str_among(option, target_options) && strcmp(option, "comment") != 0;
	struct str text = option_text(ar, v, negates ? &negated : NULL);

	if (*option == '-' || !str_only(str_of(option), ASCII_ALNUM "-_"))
		b->failed |= err_set(b->task->err, "'%s' is no option of iptables", option) < 0;
	if (negated)
		words_add(&b->words, "!");
	words_add(&b->words, str_printf(ar, "%s%s", strlen(option) == 1 ? "-" : "--", option));
	add_value(b, option, text);
}

static void
add_module(struct builder *b, struct value *name)
{
	add_option(b, "m", name);
	list_add(b->modules, name);
}

/* Adds the argument `key`, if it is there, after the `module` that it needs; that may be NULL. */
static void
take(struct builder *b, const char *key, const char *option, const char *module)
{
	struct value *v = dict_take(b->options, key);

	if (v != NULL && module != NULL && !list_has_text(b->modules, module))
		add_module(b, value_text(b->task->arena, module));
	add_option(b, option, v);
}

static void
add_modules(struct builder *b)
{
	struct arena *ar = b->task->arena;
	const struct value *modules = list_split(ar, dict_take(b->options, "match"), ",");
	const struct value *sets = list_of(ar, dict_take(b->options, "match-set"));

	for (size_t i = 0; i < modules->len; i++) {
		add_module(b, modules->items[i]);
		if (str_among(value_show_text(ar, modules->items[i]), "pknock quota2 recent"))
			take(b, "name_", "name", NULL);
	}
	take(b, "proto", "proto", NULL);
	for (size_t i = 0; i < sets->len; i++) {
		add_module(b, value_text(ar, "set"));
		add_option(b, "match-set", sets->items[i]);
	}
}

const char *const *
iptables_rule_build(struct task *t, const struct value *options)
{
	struct arena *ar = t->arena;
	struct builder b = { t, container_clone(ar, options), words_new(ar), list_new(ar), false };
	struct str name;

	if (dict_get(b.options, "target") != NULL)
		dict_set(b.options, "jump", dict_take(b.options, "target"));
	/* After `match: policy`, proto is that module's own option. */
	if (dict_get(b.options, "proto") != NULL &&
	    !value_is_text(dict_get(b.options, "match"), "policy"))
		dict_set(b.options, "protocol", dict_take(b.options, "proto"));
	take(&b, "if", "i", NULL);
	take(&b, "of", "o", NULL);
	take(&b, "protocol", "p", NULL);
	add_modules(&b);
	take(&b, "connstate", "state", "state");
	take(&b, "dport", "dport", NULL);
	take(&b, "sport", "sport", NULL);
	take(&b, "dports", "dports", "multiport");
	take(&b, "sports", "sports", "multiport");
	take(&b, "comment", "comment", "comment");
	/* Without a value, it is the option of the module recent. */
	if (value_truthy(dict_get(b.options, "set")) && dict_text(b.options, "set") != NULL)
		take(&b, "set", "match-set", NULL);
	take(&b, "name_", "name", NULL);
	for (size_t i = 0; i < b.options->len; i++) {
		const char *key = value_show_text(ar, b.options->keys[i]);

		if (!str_among(key, target_options))
			add_option(&b, key, b.options->items[i]);
	}
	for (struct str rest = str_of(target_options); str_next_word(&rest, &name);)
		take(&b, str_dup(ar, name), str_dup(ar, name), NULL);
	return b.failed ? NULL : b.words.items;
}

const char *
iptables_rule_quote(struct arena *ar, const char *const *words)
{
	struct buf line = buf_new(ar);

	for (; *words != NULL; words++) {
		const char *escaped = str_replace(ar, str_of(*words), "\\", "\\\\");

		buf_separate(&line, " ");
		if (**words != '\0' && strpbrk(*words, " \t\"'\\") == NULL)
			buf_add_text(&line, *words);
		else
			buf_printf(&line, "\"%s\"", str_replace(ar, str_of(escaped), "\"", "\\\""));
	}
	return buf_text(&line);
}

const char *const *
iptables_rule_split(struct arena *ar, struct str line)
{
	struct err ignored;
	/* Unlike a shell, iptables escapes a single quote between double ones. */
	const char **words = shell_split(ar, str_of(str_replace(ar, line, "\\'", "'")), &ignored);

	if (words != NULL)
		return words;
	struct words plain = words_new(ar);

	for (struct str word; str_next_word(&line, &word);)
		words_add(&plain, str_dup(ar, word));
	return plain.items;
}

static const char *
long_name(const char *option)
{
	static const char *const names[][2] = {
		{ "s src", "source" },
		{ "d dst", "destination" },
		{ "p", "protocol" },
		{ "i", "in-interface" },
		{ "o", "out-interface" },
		{ "j", "jump" },
		{ "g", "goto" },
		{ "m", "match" },
		{ "dport destination-port", "destination_port" },
		{ "sport source-port", "source_port" },
		{ "dports", "destination-ports" },
		{ "sports", "source-ports" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_among(option, names[i][0]))
			return names[i][1];
	return option;
}

struct value *
iptables_rule_options(struct arena *ar, const char *const *words)
{
	struct value *options = dict_new(ar);

	while (*words != NULL) {
		struct buf text = buf_new(ar);

		if (strcmp(*words, "!") == 0 && words[1] != NULL)
			buf_add_text(&text, *words++);
		const char *name = long_name(*words + strspn(*words, "-"));
		bool takes_any = str_among(name, TEXT_OPTIONS);

		for (words++;
		     *words != NULL && (takes_any || (**words != '-' && strcmp(*words, "!") != 0));
		     words++) {
			buf_separate(&text, " ");
			buf_add_text(&text, *words);
			takes_any = false;
		}
		list_add_text(dict_ensure(options, name, VALUE_LIST), buf_text(&text));
	}
	return options;
}

/* The value as iptables-save lists it, as far as that is known. NULL if it is the default. */
static const char *
listed_value(struct arena *ar, const char *name, struct str text)
{
	if (str_among(name, "source destination")) {
		const char *sign = str_skip(&text, "! ") ? "! " : "";
		const char *address = notation_address(ar, text);

		if (address != NULL && *sign == '\0' && str_ends(str_of(address), "/0"))
			return NULL;
		return str_printf(ar, "%s%s", sign, address != NULL ? address : text.ptr);
	}
	if (str_among(name, "source_port destination_port")) {
		int64_t port = notation_port(ar, text);

		return port >= 0 ? str_printf(ar, "%" PRId64, port) : text.ptr;
	}
	if (str_among(name, "protocol state ctstate") && !str_starts(text, "!"))
		return str_is(text, "all") ?
		    NULL :
		    notation_sorted(ar, value_text(ar, str_ascii_lower(ar, text)));
	if (strcmp(name, "reject-with") == 0 &&
	    str_among(text.ptr, "icmp-port-unreachable icmp6-port-unreachable"))
		return NULL;
	return text.ptr;
}

struct value *
iptables_rule_form(struct arena *ar, const char *const *words)
{
	struct value *options = iptables_rule_options(ar, words);
	struct value *modules = list_of(ar, dict_take(options, "match"));
	struct value *form = dict_new(ar);

	for (size_t i = 0; i < options->len; i++) {
		const char *name = options->keys[i]->str.ptr;
		const char *text = listed_value(ar, name, value_join(ar, options->items[i], "\n"));

		if (text != NULL)
			dict_set_text(form, name, text);
	}
	/* A protocol brings its own module along. */
	if (dict_get(form, "protocol") != NULL)
		list_add(modules, dict_get(form, "protocol"));
	dict_set_text(form, "match", notation_sorted(ar, modules));
	return form;
}

static bool
has_one_spelling(struct arena *ar, const char *name, struct str text)
{
	if (str_among(name, "source destination"))
		return notation_address(ar, text) != NULL;
	if (str_among(name, "source_port destination_port"))
		return notation_port(ar, text) >= 0;
	return str_among(name, "jump in-interface out-interface comment") &&
	    text.len <= COMMENT_MAX;
}

struct value *
iptables_rule_certain(struct arena *ar, const struct value *form)
{
	struct value *certain = dict_new(ar);

	for (size_t i = 0; i < form->len; i++)
		if (has_one_spelling(ar, form->keys[i]->str.ptr, form->items[i]->str))
			dict_put(certain, form->keys[i], form->items[i]);
	return certain;
}

bool
iptables_rule_differs(const struct value *certain, const struct value *listed_form)
{
	for (size_t i = 0; i < certain->len; i++) {
		const struct value *listed = dict_find(listed_form, certain->keys[i]);

		/* In the module multiport, --dport is short for --dports. */
		if (listed != NULL ? !value_equal(listed, certain->items[i]) :
				     !str_ends(certain->keys[i]->str, "_port") ||
			    strstr(dict_text(listed_form, "match"), "multiport") == NULL)
			return true;
	}
	return false;
}
