#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/host/match_clause.h"
#include "sls/sdb/sdb.h"

#define NESTING_MAX 64

/* A compound expression, while it is read. */
struct compound {
	const struct match_subject *subject;
	const struct value *words;
	size_t at;
	size_t depth;
	size_t negations; /* how many "not" apply to the word at hand */
	bool exact_pillar;
};

static struct match_clause *read_or(struct compound *);

static struct match_clause *
negate(struct match_clause *clause)
{
	if (clause != NULL)
		clause->is_negated = !clause->is_negated;
	return clause;
}

static struct match_clause *
choice_of_ids(struct arena *ar, const struct value *ids)
{
	struct match_clause *choice = ARENA_NEW(ar, struct match_clause);

	choice->ids = container_new(ar, VALUE_SET);
	for (size_t i = 0; ids != NULL && i < ids->len; i++)
		if (ids->items[i]->kind == VALUE_STR)
			set_add(choice->ids, ids->items[i]);
	return choice;
}

/* "left or right", which takes both apart. NULL if `right` is. */
static struct match_clause *
either(struct arena *ar, struct match_clause *left, struct match_clause *right)
{
	if (right == NULL)
		return NULL;
	if (left->matcher != NULL || left->is_negated)
		left = either(ar, choice_of_ids(ar, NULL), left);
	bool dissolves = right->matcher == NULL && !right->is_negated;
	struct match_clause *first = dissolves ? right->first : right;

	left->needs_host |= right->needs_host;
	if (dissolves)
		dict_extend(left->ids, right->ids);
	if (first != NULL) {
		*(left->last != NULL ? &left->last->next : &left->first) = first;
		left->last = dissolves ? right->last : right;
	}
	return left;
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

int
match_clause_blame(const struct match_subject *s, const struct value *words)
{
	if (words == NULL)
		return -1;
	return err_wrap(
	    s->err, "the compound expression '%s'", value_join(s->arena, words, " ").ptr);
}

static struct match_clause *
read_compound(const struct match_subject *s, struct value *expression, size_t depth,
    size_t negations, bool exact_pillar)
{
	struct compound c = { s, words_of(s->arena, expression), 0, depth, negations,
		exact_pillar };
	const struct value *blamed = depth == 0 ? c.words : NULL;
	struct match_clause *clause = read_or(&c);

	if (clause != NULL && c.at < c.words->len)
		clause = err_null(
		    s->err, "'and' or 'or' is missing before '%s'", c.words->items[c.at]->str.ptr);
	if (clause == NULL)
		match_clause_blame(s, blamed);
	else
		clause->words = blamed;
	return clause;
}

static struct match_clause *
read_nodegroup(const struct match_subject *s, const char *name, size_t depth, size_t negations)
{
	struct sls_host *h = s->host;
	struct value *group = dict_get(dict_get(h->opts, "nodegroups"), name);

	/* sls_setting() would search every other group for sdb references too. */
	if (group == NULL)
		group = dict_get(sls_setting(h, "nodegroups"), name);
	else if ((group = sdb_resolve(h->sdb, s->arena, name, group, s->err)) == NULL)
		return NULL;
	/* Otherwise a typo in "not N@db" would select every host. */
	if (group == NULL && negations > 0)
		return err_null(s->err, "there is no nodegroup '%s'", name);
	bool plain = value_is(group, VALUE_LIST);

	for (size_t i = 0; plain && i < group->len; i++) {
		const char *word = value_show_text(s->arena, group->items[i]);

		plain = strchr(word, '@') == NULL && strchr(word, '*') == NULL &&
		    !str_among(word, "and or not ( )");
	}
	return plain || group == NULL ? choice_of_ids(s->arena, group) :
					read_compound(s, group, depth, negations, false);
}

/* A glob, or a letter, an optional delimiter, "@" and a pattern. */
static struct match_clause *
read_word(const struct compound *c, struct str word)
{
	static const char letters[] = "GPIJLSER";
	static const char *const matchers[] = { "grain", "grain_pcre", "pillar", "pillar_pcre",
		"list", "ipcidr", "pcre", "range" };
	struct match_subject s = *c->subject;
	const char *letter = word.len > 2 ? strchr(letters, word.ptr[0]) : NULL;
	const char *matcher = "glob";

	if (word.len > 2 && str_skip(&word, "N@"))
		return read_nodegroup(&s, word.ptr, c->depth + 1, c->negations);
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
	return match_clause_read(&s, matcher, value_str(s.arena, word));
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

static struct match_clause *
read_operand(struct compound *c)
{
	struct err *e = c->subject->err;
	struct match_clause *clause;

	if (c->at == c->words->len || sees(c, "and") || sees(c, "or") || sees(c, ")"))
		return err_null(e, "a target is missing");
	if (++c->depth > NESTING_MAX)
		return err_null(
		    e, "it is nested more than %d deep, or a nodegroup holds itself", NESTING_MAX);
	if (skip(c, "not")) {
		c->negations++;
		clause = negate(read_operand(c));
		c->negations--;
	} else if (!skip(c, "(")) {
		clause = read_word(c, c->words->items[c->at++]->str);
	} else if ((clause = read_or(c)) != NULL && !skip(c, ")")) {
		clause = err_null(e, "a ')' is missing; brackets need spaces around them");
	}
	c->depth--;
	return clause;
}

static struct match_clause *
read_and(struct compound *c)
{
	struct match_clause *all = read_operand(c);

	/* "a not b" is "a and not b". */
	while (all != NULL && (skip(c, "and") || sees(c, "not")))
		all = negate(either(c->subject->arena, negate(all), negate(read_operand(c))));
	return all;
}

static struct match_clause *
read_or(struct compound *c)
{
	struct match_clause *any = read_and(c);

	while (any != NULL && skip(c, "or"))
		any = either(c->subject->arena, any, read_and(c));
	return any;
}

struct match_clause *
match_clause_read(const struct match_subject *s, const char *matcher, struct value *expression)
{
	struct arena *ar = s->arena;

	if (strcmp(matcher, "list") == 0)
		return choice_of_ids(ar, list_split(ar, expression, ","));
	if (str_among(matcher, "compound compound_pillar_exact"))
		return read_compound(s, expression, 0, 0, strcmp(matcher, "compound") != 0);
	struct str text = value_show(ar, expression);

	if (strcmp(matcher, "nodegroup") == 0)
		return read_nodegroup(s, text.ptr, 0, 0);
	if (strcmp(matcher, "glob") == 0 && !str_is_glob(text.ptr))
		return choice_of_ids(ar, list_of(ar, value_str(ar, text)));
	struct match_clause *term = ARENA_NEW(ar, struct match_clause);

	*term = (struct match_clause){ .needs_host = !str_among(matcher, "glob pcre"),
		.matcher = matcher,
		.pattern = text,
		.delimiter = s->delimiter };
	if (term->needs_host &&
	    !str_among(matcher, "grain grain_pcre pillar pillar_pcre pillar_exact ipcidr"))
		return err_null(s->err, "thinctl has no matcher '%s'", matcher);
	if (strcmp(matcher, "pcre") == 0 &&
	    (term->regex = regex_compile(ar, text, REGEX_ANCHORED, s->err)) == NULL)
		return NULL;
	return term;
}
