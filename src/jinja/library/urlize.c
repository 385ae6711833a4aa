/* Turns the addresses in a text into links. It works on the text after escaping it. */

#include <stdint.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

#define WEB_ADDRESS \
	"(?:(?:https?://|www\\.)(?:[\\w%-]+\\.)*(?:[a-z]{2,63}|xn--[\\w%]{2,59})" \
	"|(?:[\\w%-]{2,63}\\.)+(?:com|net|int|edu|gov|org|info|mil)" \
	"|https?://" \
	"(?:\\d{1,3}(?:\\.\\d{1,3}){3}|\\[(?:[\\da-f]{0,4}:){2}(?:[\\da-f]{0,4}:?){1,6}\\]))" \
	"(?::\\d{1,5})?(?:[/?#]\\S*)?$"
#define MAIL_ADDRESS "\\S+@\\w[\\w.-]*\\.\\w+$"
/* White space and opening brackets, a word, and closing brackets and punctuation. */
#define WORD "(\\s*(?:[(<]|&lt;)*)(\\S*?)((?:[)>.,]|&gt;)*)(?=\\s|$)"

struct linker {
	struct builtin_call *call;
	struct regex *web;
	struct regex *mail;
	const char *attributes;
	struct buf out;
};

static size_t
count_of(struct str s, const char *piece)
{
	return text_count(&(struct value){ .kind = VALUE_STR, .str = s }, str_of(piece));
}

/* Moves closing brackets from `tail` to the word before it, if the word has unclosed brackets. */
static void
balance(struct str *word, struct str *tail, const char *open, const char *close)
{
	size_t opened = count_of(*word, open);
	struct str before;
	struct str after;

	if (opened <= count_of(*word, close))
		return;
	for (; opened > 0 && str_cut(*tail, close, &before, &after); opened--) {
		word->len += tail->len - after.len;
		*tail = after;
	}
}

static bool
matches(struct linker *l, struct regex *pattern, struct str word)
{
	return regex_search(pattern, word, 0, l->call->err) > 0;
}

static bool
has_extra_scheme(const struct value *schemes, struct str word)
{
	for (size_t i = 0; schemes != NULL && i < schemes->len; i++)
		if (word.len > schemes->items[i]->str.len &&
		    str_starts(word, schemes->items[i]->str.ptr))
			return true;
	return false;
}

static void
add_word(struct linker *l, struct str word)
{
	const struct value *limit = l->call->arg[1];
	struct str mail = word;
	bool bare_mail =
	    !str_starts(word, "www.") && !str_starts(word, "@") && count_of(word, ":") == 0;

	if (matches(l, l->web, word)) {
		bool has_scheme = str_starts(word, "http://") || str_starts(word, "https://");
		struct str shown =
		    str_slice(word, 0, utf8_offset(word, (size_t)builtin_int(limit, INT64_MAX)));

		buf_printf(&l->out, "<a href=\"%s%.*s\"%s>%.*s%s</a>", has_scheme ? "" : "https://",
		    STR_ARG(word), l->attributes, STR_ARG(shown),
		    shown.len < word.len ? "..." : "");
	} else if ((str_skip(&mail, "mailto:") || bare_mail) && matches(l, l->mail, mail)) {
		buf_printf(
		    &l->out, "<a href=\"mailto:%.*s\">%.*s</a>", STR_ARG(mail), STR_ARG(mail));
	} else if (has_extra_scheme(l->call->arg[5], word)) {
		buf_printf(&l->out, "<a href=\"%.*s\"%s>%.*s</a>", STR_ARG(word), l->attributes,
		    STR_ARG(word));
	} else {
		buf_add(&l->out, word);
	}
}

static const char *
link_attributes(struct builtin_call *c)
{
	struct value *relations = container_new(c->arena, VALUE_SET);
	struct str rest = builtin_str(c->arg[4], "");
	struct str word;
	struct buf out = buf_new(c->arena);

	while (str_next_word(&rest, &word))
		set_add(relations, value_str(c->arena, word));
	if (value_truthy(c->arg[2]))
		set_add(relations, value_text(c->arena, "nofollow"));
	set_add(relations, value_text(c->arena, "noopener"));
	struct str joined = value_join(c->arena, value_sorted_keys(c->arena, relations), " ");
	buf_printf(
	    &out, " rel=\"%s\"", jinja_escape(c->jinja, value_str(c->arena, joined))->str.ptr);
	if (value_truthy(c->arg[3]))
		buf_printf(&out, " target=\"%s\"", jinja_escape(c->jinja, c->arg[3])->str.ptr);
	return buf_text(&out);
}

struct value *
library_urlize(struct builtin_call *c)
{
	struct regex *words = regex_compile(c->arena, STR(WORD), 0, c->err);
	struct linker l = { .call = c,
		.web = regex_compile(
		    c->arena, STR(WEB_ADDRESS), REGEX_ANCHORED | REGEX_IGNORECASE, c->err),
		.mail = regex_compile(c->arena, STR(MAIL_ADDRESS), REGEX_ANCHORED, c->err),
		.attributes = link_attributes(c),
		.out = buf_new(c->arena) };
	struct str parts[3];

	if (words == NULL || l.web == NULL || l.mail == NULL)
		return NULL;
	for (size_t i = 0; c->arg[5] != NULL && i < c->arg[5]->len; i++)
		if (c->arg[5]->items[i]->kind != VALUE_STR ||
		    count_of(c->arg[5]->items[i]->str, ":") != 1)
			return err_null(
			    c->err, "urlize: an extra scheme must look like 'ftp://' or 'tel:'");
	int found = regex_search(words, jinja_escape(c->jinja, c->arg[0])->str, 0, c->err);
	for (; found > 0; found = regex_search_again(words, c->err)) {
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			regex_group(words, i + 1, &parts[i]);
		balance(&parts[1], &parts[2], "(", ")");
		balance(&parts[1], &parts[2], "<", ">");
		balance(&parts[1], &parts[2], "&lt;", "&gt;");
		buf_add(&l.out, parts[0]);
		add_word(&l, parts[1]);
		if (text_add(c->jinja, &l.out, parts[2]) < 0)
			return NULL;
	}
	return found < 0 ?
	    NULL :
	    (c->jinja->autoescape ? text_markup : value_str)(c->arena, buf_str(&l.out));
}
