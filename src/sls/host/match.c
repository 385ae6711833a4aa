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
#include "sls/host/match_clause.h"

enum comparison {
	BY_GLOB,
	BY_REGEX,
	BY_EQUALITY,
};

static int match_data(const struct match_subject *, enum comparison, struct value *data,
    struct str expression, const char *delimiter);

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

/* The clause's own matcher, apart from its IDs and alternatives. */
static int
match_term(const struct match_subject *subject, const struct match_clause *clause)
{
	struct match_subject s = *subject;

	s.delimiter = clause->delimiter;
	if (clause->regex != NULL)
		return regex_search(clause->regex, str_of(s.id), 0, s.err);
	if (strcmp(clause->matcher, "glob") == 0)
		return str_glob(clause->pattern.ptr, s.id);
	if (strcmp(clause->matcher, "ipcidr") == 0)
		return match_address(&s, clause->pattern.ptr);
	return match_grain_or_pillar(&s, str_of(clause->matcher), clause->pattern);
}

/* Every alternative is tried, so that a mistake in one shows whichever host is asked. */
int
match_test(const struct match_subject *s, const struct match_clause *clause)
{
	int found =
	    clause->matcher != NULL ? match_term(s, clause) : dict_get(clause->ids, s->id) != NULL;

	for (const struct match_clause *other = clause->first; found >= 0 && other != NULL;
	     other = other->next) {
		int next = match_test(s, other);

		if (next < 0 || (next != 0 && found != 1))
			found = next;
	}
	if (found < 0)
		return match_clause_blame(s, clause->words);
	return clause->is_negated && found != MATCH_UNKNOWN ? !found : found;
}

int
match_run(const struct match_subject *s, const char *matcher, struct value *expression)
{
	const struct match_clause *clause = match_clause_read(s, matcher, expression);

	return clause != NULL ? match_test(s, clause) : -1;
}
