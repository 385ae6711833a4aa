#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/host/match.h"

#define NESTING_MAX 64

enum comparison {
	BY_GLOB,
	BY_REGEX,
	BY_EQUALITY,
};

/* A compound expression, while it is read. */
struct compound {
	const struct match_subject *subject;
	const struct value *words;
	size_t at;
	size_t depth;
	size_t negations; /* how many "not" apply to the word at hand */
	bool exact_pillar;
};

static int match_data(const struct match_subject *, enum comparison, struct value *data,
    struct str expression, const char *delimiter);
static int read_or(struct compound *);

struct match_subject
match_subject(struct arena *ar, struct sls_host *h, struct err *e)
{
	return (struct match_subject){
		.arena = ar, .err = e, .host = h, .id = h->id, .delimiter = ":"
	};
}

static int
match_scalar(
    const struct match_subject *s, enum comparison how, const struct value *v, struct str pattern)
{
	const char *text = str_ascii_lower(s->arena, value_show(s->arena, v));

	if (how == BY_REGEX)
		return regex_test(
		    s->arena, pattern, REGEX_ANCHORED | REGEX_IGNORECASE, str_of(text), s->err);
	const char *wanted = str_ascii_lower(s->arena, pattern);
	return how == BY_GLOB ? str_glob(wanted, text) : strcmp(wanted, text) == 0;
}

static int match_value(
    const struct match_subject *, enum comparison, struct value *, struct str pattern);

/* A dict matches one of its keys, "key:pattern", or "*:pattern" for any of its values. */
static int
match_dict(
    const struct match_subject *s, enum comparison how, struct value *dict, struct str pattern)
{
	bool any_key = str_skip(&pattern, "*:");

	if (str_is(pattern, "*") || dict_get(dict, str_dup(s->arena, pattern)) != NULL)
		return 1;
	int found = match_data(s, how, dict, pattern, ":");
	for (size_t i = 0; found == 0 && any_key && i < dict->len; i++)
		found = match_value(s, how, dict->items[i], pattern);
	return found;
}

static int
match_value(const struct match_subject *s, enum comparison how, struct value *v, struct str pattern)
{
	int found = 0;

	if (!value_is_container(v))
		return match_scalar(s, how, v, pattern);
	if (!value_descend(v))
		return value_check_walk(s->err);
	if (v->kind == VALUE_DICT && v->len > 0)
		found = match_dict(s, how, v, pattern);
	for (size_t i = 0; found == 0 && v->kind != VALUE_DICT && i < v->len; i++)
		found = match_value(s, how, v->items[i], pattern);
	value_ascend();
	return found;
}

/* The pattern may hold the delimiter too, so every split is tried, the last one first. */
static int
match_data(const struct match_subject *s, enum comparison how, struct value *data,
    struct str expression, const char *delimiter)
{
	struct str path = expression;
	int found = 0;

	while (found == 0 && *delimiter != '\0' &&
	    (path.len = str_find_last(path, str_of(delimiter))) != STR_NOT_FOUND) {
		bool any_key = str_is(path, "*");
		struct value *v = any_key ?
		    data :
		    value_traverse(s->arena, data, str_dup(s->arena, path), delimiter);

		if (v != NULL)
			found = match_value(s, how, v,
			    any_key ? expression :
				      str_from(expression, path.len + strlen(delimiter)));
	}
	return found;
}

static int
match_address(const struct match_subject *s, const char *network)
{
	int family = strchr(network, ':') != NULL ? AF_INET6 : AF_INET;
	int64_t bits = family == AF_INET ? 32 : 128;
	int64_t prefix = bits;
	unsigned char wanted[16];
	unsigned char own[16];
	struct str address;
	struct str length;

	if ((str_cut(str_of(network), "/", &address, &length) &&
		!str_to_int(length, 10, &prefix)) ||
	    prefix < 0 || prefix > bits ||
	    inet_pton(family, str_dup(s->arena, address), wanted) != 1)
		return err_set(s->err, "'%s' is not an address or a network", network);

	const char *grain = family == AF_INET ? "ipv4" : "ipv6";
	const struct value *grains = sls_grains(s->host, grain, s->err);

	if (grains == NULL)
		return s->tolerant && !s->host->facts.greeted ? MATCH_UNKNOWN : -1;
	const struct value *addresses = list_of(s->arena, dict_get(grains, grain));
	size_t whole = (size_t)prefix / 8;
	for (size_t i = 0; i < addresses->len; i++)
		if (inet_pton(family, value_show_text(s->arena, addresses->items[i]), own) == 1 &&
		    memcmp(own, wanted, whole) == 0 &&
		    (prefix % 8 == 0 || (own[whole] ^ wanted[whole]) >> (8 - prefix % 8) == 0))
			return 1;
	return 0;
}

static struct value *
words_of(struct arena *ar, struct value *expression)
{
	const struct value *parts = list_of(ar, expression);
	struct value *words = list_new(ar);
	struct str word;

	for (size_t i = 0; i < parts->len; i++) {
		struct str rest = value_show(ar, parts->items[i]);

		while (expression->kind == VALUE_STR && str_next_word(&rest, &word))
			list_add(words, value_str(ar, word));
		if (expression->kind != VALUE_STR)
			list_add(words, value_str(ar, rest));
	}
	return words;
}

static int
match_compound(const struct match_subject *s, struct value *expression, size_t depth,
    size_t negations, bool exact_pillar)
{
	struct compound c = { s, words_of(s->arena, expression), 0, depth, negations,
		exact_pillar };
	int found = read_or(&c);

	if (found >= 0 && c.at < c.words->len)
		found = err_set(
		    s->err, "'and' or 'or' is missing before '%s'", c.words->items[c.at]->str.ptr);
	if (found < 0 && depth == 0)
		return err_wrap(
		    s->err, "the compound expression '%s'", value_join(s->arena, c.words, " ").ptr);
	return found;
}

static int
match_nodegroup(const struct match_subject *s, const char *name, size_t depth, size_t negations)
{
	struct value *group = dict_get(sls_setting(s->host, "nodegroups"), name);
	bool plain = value_is(group, VALUE_LIST);

	for (size_t i = 0; plain && i < group->len; i++) {
		const char *word = value_show_text(s->arena, group->items[i]);

		plain = strchr(word, '@') == NULL && strchr(word, '*') == NULL &&
		    !str_among(word, "and or not ( )");
	}
	if (group == NULL)
		return 0;
	return plain ? match_run(s, "list", group) :
		       match_compound(s, group, depth, negations, false);
}

/* A glob, or a letter, an optional delimiter, "@" and a pattern. */
static int
match_word(const struct compound *c, struct str word)
{
	static const char letters[] = "GPIJLSER";
	static const char *const matchers[] = { "grain", "grain_pcre", "pillar", "pillar_pcre",
		"list", "ipcidr", "pcre", "range" };
	struct match_subject s = *c->subject;
	const char *letter = word.len > 2 ? strchr(letters, word.ptr[0]) : NULL;
	const char *matcher = "glob";

	if (word.len > 2 && str_skip(&word, "N@")) {
		/* Otherwise a typo in "not N@db" would select every host. */
		if (c->negations > 0 &&
		    dict_get(sls_setting(s.host, "nodegroups"), word.ptr) == NULL)
			return err_set(s.err, "there is no nodegroup '%s'", word.ptr);
		return match_nodegroup(&s, word.ptr, c->depth + 1, c->negations);
	}
	s.delimiter = ":";
	if (letter != NULL && word.ptr[1] != '@' && word.ptr[2] == '@' &&
	    strchr("GPIJ", *letter) != NULL) {
		s.delimiter = str_dup(s.arena, str_slice(word, 1, 2));
		word = str_from(word, 1);
	}
	if (letter != NULL && word.ptr[1] == '@') {
		matcher = c->exact_pillar && strchr("IJ", *letter) != NULL ?
		    "pillar_exact" :
		    matchers[letter - letters];
		word = str_from(word, 2);
	}
	return match_run(&s, matcher, value_str(s.arena, word));
}

static bool
sees(const struct compound *c, const char *word)
{
	return c->at < c->words->len && value_is_text(c->words->items[c->at], word);
}

static bool
skip(struct compound *c, const char *word)
{
	bool seen = sees(c, word);

	c->at += seen;
	return seen;
}

static int
read_operand(struct compound *c)
{
	struct err *e = c->subject->err;
	int found;

	if (c->at == c->words->len || sees(c, "and") || sees(c, "or") || sees(c, ")"))
		return err_set(e, "a target is missing");
	if (++c->depth > NESTING_MAX)
		return err_set(
		    e, "it is nested more than %d deep, or a nodegroup holds itself", NESTING_MAX);
	if (skip(c, "not")) {
		c->negations++;
		found = read_operand(c);
		c->negations--;
		found = found < 0 || found == MATCH_UNKNOWN ? found : !found;
	} else if (!skip(c, "(")) {
		found = match_word(c, c->words->items[c->at++]->str);
	} else if ((found = read_or(c)) >= 0 && !skip(c, ")")) {
		found = err_set(e, "a ')' is missing; brackets need spaces around them");
	}
	c->depth--;
	return found;
}

/* One operand that is `decisive` settles it, whatever the other might be. */
static int
combine(int left, int right, int decisive)
{
	if (right < 0)
		return -1;
	if (left == decisive || right == decisive)
		return decisive;
	return left == MATCH_UNKNOWN || right == MATCH_UNKNOWN ? MATCH_UNKNOWN : !decisive;
}

static int
read_and(struct compound *c)
{
	int all = read_operand(c);

	/* "a not b" is "a and not b". */
	while (all >= 0 && (skip(c, "and") || sees(c, "not"))) {
		int next = read_operand(c);

		all = combine(all, next, 0);
	}
	return all;
}

static int
read_or(struct compound *c)
{
	int any = read_and(c);

	while (any >= 0 && skip(c, "or")) {
		int next = read_and(c);

		any = combine(any, next, 1);
	}
	return any;
}

static int
match_grain_or_pillar(const struct match_subject *s, struct str matcher, struct str expression)
{
	struct sls_host *h = s->host;
	enum comparison how = str_ends(matcher, "_pcre") ? BY_REGEX : BY_GLOB;
	bool is_grain = str_starts(matcher, "grain");
	bool in_doubt = s->tolerant && !h->facts.greeted;
	struct value *data = h->facts.pillar;

	if (s->tolerant && !is_grain && h->facts.pillar_withheld)
		return MATCH_UNKNOWN;
	if (in_doubt && !is_grain && data == NULL)
		h->facts.missing_grain = NULL;
	if (is_grain)
		data = sls_grains(h, expression.ptr, s->err);
	else
		data = sls_pillar(h, s->err);
	if (in_doubt && (is_grain ? data == NULL : h->facts.missing_grain != NULL))
		return MATCH_UNKNOWN;
	if (data == NULL)
		return -1;
	return match_data(
	    s, str_ends(matcher, "_exact") ? BY_EQUALITY : how, data, expression, s->delimiter);
}

int
match_run(const struct match_subject *s, const char *matcher, struct value *expression)
{
	if (strcmp(matcher, "list") == 0)
		return list_has_text(list_split(s->arena, expression, ","), s->id);
	struct str text = value_show(s->arena, expression);

	if (strcmp(matcher, "glob") == 0)
		return str_glob(text.ptr, s->id);
	if (strcmp(matcher, "pcre") == 0)
		return regex_test(s->arena, text, REGEX_ANCHORED, str_of(s->id), s->err);
	if (str_among(matcher, "grain grain_pcre pillar pillar_pcre pillar_exact"))
		return match_grain_or_pillar(s, str_of(matcher), text);
	if (strcmp(matcher, "ipcidr") == 0)
		return match_address(s, text.ptr);
	if (strcmp(matcher, "nodegroup") == 0)
		return match_nodegroup(s, text.ptr, 0, 0);
	if (str_among(matcher, "compound compound_pillar_exact"))
		return match_compound(s, expression, 0, 0, strcmp(matcher, "compound") != 0);
	return err_set(s->err, "thinctl has no matcher '%s'", matcher);
}
