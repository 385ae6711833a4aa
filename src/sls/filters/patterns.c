/* The filters and the test that take regular expressions. */

#include "base/buf.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/text.h"
#include "sls/filters/filters.h"

/* `options` are the arguments ignorecase and multiline. */
static struct regex *
compile(struct builtin_call *c, struct value *const options[2])
{
	unsigned flags = (unsigned)c->variant | (value_truthy(options[0]) ? REGEX_IGNORECASE : 0) |
	    (value_truthy(options[1]) ? REGEX_MULTILINE : 0);

	return regex_compile(c->arena, c->arg[1]->str, flags, c->err);
}

static struct value *
filter_regex_search(struct builtin_call *c)
{
	struct regex *regex = compile(c, &c->arg[2]);
	int found = regex == NULL ? -1 : regex_search(regex, c->arg[0]->str, 0, c->err);
	struct value *groups = container_new(c->arena, VALUE_TUPLE);
	struct str group;

	if (found <= 0)
		return found < 0 ? NULL : value_none();
	/* Without groups it is the whole match, since an empty tuple would be false. */
	for (size_t i = regex_group_count(regex) > 0 ? 1 : 0; i <= regex_group_count(regex); i++)
		list_add(groups,
		    regex_group(regex, i, &group) ? value_str(c->arena, group) : value_none());
	return groups;
}

static struct value *
test_match(struct builtin_call *c)
{
	const struct value *groups = filter_regex_search(c);

	return groups == NULL ? NULL : value_bool(value_given(groups));
}

static struct value *
filter_regex_replace(struct builtin_call *c)
{
	struct regex *regex = compile(c, &c->arg[3]);
	struct str subject = c->arg[0]->str;
	struct buf out = buf_new(c->arena);
	struct str match;
	size_t done = 0;
	int found = regex == NULL ? -1 : regex_search(regex, subject, 0, c->err);

	for (; found > 0 && regex_group(regex, 0, &match);
	     found = regex_search_again(regex, c->err)) {
		size_t start = (size_t)(match.ptr - subject.ptr);

		if (text_add(c->jinja, &out, str_slice(subject, done, start)) < 0 ||
		    regex_expand(regex, c->arg[2]->str, &out, c->err) < 0)
			return NULL;
		done = start + match.len;
	}
	return found < 0 || text_add(c->jinja, &out, str_from(subject, done)) < 0 ?
	    NULL :
	    value_from_buf(&out);
}

static struct value *
filter_regex_escape(struct builtin_call *c)
{
	return value_str(c->arena, regex_escape(c->arena, c->arg[0]->str));
}

/* A pattern may be a glob or a regular expression, so an invalid regular expression is no error. */
static bool
matches_any(struct builtin_call *c, struct value *patterns)
{
	const struct value *text = c->arg[0];

	patterns = list_of(c->arena, patterns);
	for (size_t i = 0; text->kind == VALUE_STR && i < patterns->len; i++) {
		if (patterns->items[i]->kind != VALUE_STR)
			continue;
		const char *pattern = patterns->items[i]->str.ptr;
		if (str_glob(pattern, text->str.ptr) ||
		    regex_test(c->arena, str_of(str_printf(c->arena, "\\A%s\\Z", pattern)),
			REGEX_ANCHORED, text->str, c->err) > 0)
			return true;
	}
	return false;
}

static struct value *
filter_check_lists(struct builtin_call *c)
{
	return value_bool((!value_truthy(c->arg[1]) || matches_any(c, c->arg[1])) &&
	    !(value_truthy(c->arg[2]) && matches_any(c, c->arg[2])));
}

const struct jinja_builtin salt_pattern_filters[] = {
	{ "check_whitelist_blacklist", "value whitelist? blacklist?", filter_check_lists, 0 },
	{ "regex_escape", "value:s", filter_regex_escape, 0 },
	{ "regex_match", "txt:s rgx:s ignorecase? multiline?", filter_regex_search,
	    REGEX_ANCHORED },
	{ "regex_replace", "txt:s rgx:s val:s ignorecase? multiline?", filter_regex_replace, 0 },
	{ "regex_search", "txt:s rgx:s ignorecase? multiline?", filter_regex_search, 0 },
	{ 0 },
};

const struct jinja_builtin salt_pattern_tests[] = {
	{ "match", "txt:s rgx:s ignorecase? multiline?", test_match, REGEX_ANCHORED },
	{ 0 },
};
