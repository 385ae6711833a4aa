#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"

#define REPLACED_MAX (256 * MIB >> LIMIT_SHIFT)
#define BACKTRACK_HEAP_KIB (256 * 1024)

struct regex {
	struct arena *arena;
	struct str pattern; /* in PCRE2's syntax */
	uint32_t options;
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	struct str subject;
	uint32_t group_count;
};

static void *
allocate(size_t size, void *arena)
{
	return arena_alloc(arena, size);
}

static void
release(UNUSED void *memory, UNUSED void *arena)
{
}

/* Rewrites the few pieces of Python's syntax that mean something else to PCRE2. */
static struct str
translate(struct arena *ar, struct str pattern, uint32_t *options)
{
	struct buf out = buf_new(ar);
	struct str rest = pattern;
	size_t class_start = 0;

	if (str_skip(&rest, "(?a)"))
		*options &= ~PCRE2_UCP;
	str_skip(&rest, "(?u)");
	while (rest.len > 0) {
		bool in_class = class_start > 0;

		if (str_skip(&rest, "\\Z")) {
			buf_add_text(&out, "\\z");
		} else if (str_skip(&rest, "\\v")) {
			buf_add_text(&out, "\\x0b");
		} else if (rest.len >= 6 && str_starts(rest, "\\u")) {
			buf_printf(&out, "\\x{%.4s}", rest.ptr + 2);
			rest = str_from(rest, 6);
		} else if (rest.len >= 10 && str_starts(rest, "\\U")) {
			buf_printf(&out, "\\x{%.8s}", rest.ptr + 2);
			rest = str_from(rest, 10);
		} else if (str_starts(rest, "\\")) {
			buf_add(&out, str_slice(rest, 0, 2));
			rest = str_from(rest, 2);
		} else if (in_class && str_skip(&rest, "[")) {
			buf_add_text(&out, "\\[");
		} else if (str_skip(&rest, "[")) {
			buf_add_text(&out, str_skip(&rest, "^") ? "[^" : "[");
			class_start = out.len;
			if (str_skip(&rest, ":"))
				buf_add_text(&out, "\\:");
		} else if (!in_class && rest.len > 2 && isdigit((unsigned char)rest.ptr[2]) &&
		    str_skip(&rest, "{,")) {
			buf_add_text(&out, "{0,");
		} else {
			if (rest.ptr[0] == ']' && out.len > class_start)
				class_start = 0;
			buf_add_char(&out, rest.ptr[0]);
			rest = str_from(rest, 1);
		}
	}
	return buf_str(&out);
}

static int
explain(int code, struct err *e)
{
	PCRE2_UCHAR message[256];

	pcre2_get_error_message(code, message, sizeof(message));
	return err_set(e, "%s", (const char *)message);
}

static int
compile(struct regex *re, struct err *e)
{
	pcre2_general_context *memory = pcre2_general_context_create(allocate, release, re->arena);
	size_t offset;
	int code;

	re->code = pcre2_compile((PCRE2_SPTR)re->pattern.ptr, re->pattern.len, re->options, &code,
	    &offset, pcre2_compile_context_create(memory));
	if (re->code == NULL)
		return explain(code, e);
	pcre2_pattern_info(re->code, PCRE2_INFO_CAPTURECOUNT, &re->group_count);
	re->match = pcre2_match_data_create_from_pattern(re->code, memory);
	re->limits = pcre2_match_context_create(memory);
	pcre2_set_heap_limit(re->limits, BACKTRACK_HEAP_KIB);
	return 0;
}

struct regex *
regex_compile(struct arena *ar, struct str pattern, unsigned flags, struct err *e)
{
	struct regex *re = ARENA_NEW(ar, struct regex);

	re->arena = ar;
	re->options = PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
	re->options |= flags & REGEX_BYTES ? 0 : PCRE2_UTF | PCRE2_UCP;
	re->options |= flags & REGEX_IGNORECASE ? PCRE2_CASELESS : 0;
	re->options |= flags & REGEX_MULTILINE ? PCRE2_MULTILINE : 0;
	re->options |= flags & REGEX_DOTALL ? PCRE2_DOTALL : 0;
	re->options |= flags & REGEX_VERBOSE ? PCRE2_EXTENDED : 0;
	re->options |= flags & REGEX_ANCHORED ? PCRE2_ANCHORED : 0;
	re->pattern = translate(ar, pattern, &re->options);
	if (compile(re, e) < 0)
		return err_null_wrap(e, "bad regular expression '%.*s'", STR_ARG(pattern));
	return re;
}

static int
match_from(struct regex *re, size_t start, uint32_t options, struct err *e)
{
	/* regex_search() has made that check, once for all matches. */
	options |= re->options & PCRE2_UTF ? PCRE2_NO_UTF_CHECK : 0;
	int code = pcre2_match(re->code, (PCRE2_SPTR)re->subject.ptr, re->subject.len, start,
	    options, re->match, re->limits);

	if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
		return code >= 0;
	explain(code, e);
	return err_wrap(e, "cannot apply the regular expression");
}

int
regex_search(struct regex *re, struct str subject, size_t start, struct err *e)
{
	re->subject = str_from(subject, 0);
	/* Only if need be: with this option, each match reads all the rest of the subject. */
	if ((re->options & (PCRE2_UTF | PCRE2_MATCH_INVALID_UTF)) == PCRE2_UTF &&
	    (start > 0 || !utf8_valid(subject))) {
		re->options |= PCRE2_MATCH_INVALID_UTF;
		if (compile(re, e) < 0)
			return -1;
	}
	return match_from(re, start, 0, e);
}

int
regex_search_again(struct regex *re, struct err *e)
{
	const size_t *span = pcre2_get_ovector_pointer(re->match);

	return match_from(re, span[1], span[0] >= span[1] ? PCRE2_NOTEMPTY_ATSTART : 0, e);
}

int
regex_test(struct arena *ar, struct str pattern, unsigned flags, struct str subject, struct err *e)
{
	struct regex *re = regex_compile(ar, pattern, flags, e);

	return re == NULL ? -1 : regex_search(re, subject, 0, e);
}

size_t
regex_group_count(const struct regex *re)
{
	return re->group_count;
}

bool
regex_group(const struct regex *re, size_t number, struct str *group)
{
	const size_t *spans = pcre2_get_ovector_pointer(re->match);

	*group = STR("");
	if (number > re->group_count || spans[2 * number] == PCRE2_UNSET)
		return false;
	*group = str_slice(re->subject, spans[2 * number], spans[2 * number + 1]);
	return true;
}

static int
add_group(struct regex *re, struct str name, struct buf *out, struct err *e)
{
	struct str group;
	int64_t number;

	if (!str_to_int(name, 10, &number))
		number = pcre2_substring_number_from_name(
		    re->code, (PCRE2_SPTR)str_dup(re->arena, name));
	if (number < 0 || number > re->group_count)
		return err_set(
		    e, "the replacement names group %.*s, which the pattern lacks", STR_ARG(name));
	regex_group(re, (size_t)number, &group);
	buf_add(out, group);
	return 0;
}

static size_t
count_digits(struct str s, size_t most, const char *digits)
{
	size_t count = 0;

	while (count < most && str_only(str_slice(s, count, count + 1), digits))
		count++;
	return count;
}

/* `*rest` starts after a backslash. */
static int
expand_escape(struct regex *re, struct str *rest, struct buf *out, struct err *e)
{
	static const char letters[] = "abfnrtv\\";
	static const char meanings[] = "\a\b\f\n\r\t\v\\";
	size_t octal = count_digits(*rest, 3, "01234567");
	size_t decimal = count_digits(*rest, 2, ASCII_DIGITS);
	struct str whole = *rest;
	struct str name;
	int64_t code = 0;

	if (rest->len == 0)
		return err_set(e, "the replacement ends with a backslash");
	if (str_skip(rest, "g<")) {
		if (!str_cut(*rest, ">", &name, rest))
			return err_set(e, "the replacement has \\g< without >");
		return add_group(re, name, out, e);
	}
	if (whole.ptr[0] == '0' || octal == 3) {
		str_to_int(str_slice(whole, 0, octal), 8, &code);
		utf8_add(out, (uint32_t)code);
		*rest = str_from(whole, octal);
		return 0;
	}
	*rest = str_from(whole, MAX_OF(decimal, 1));
	if (decimal > 0)
		return add_group(re, str_slice(whole, 0, decimal), out, e);

	const char *letter = memchr(letters, whole.ptr[0], sizeof(letters) - 1);
	if (letter != NULL)
		buf_add_char(out, meanings[letter - letters]);
	else if (isalpha((unsigned char)whole.ptr[0]))
		return err_set(e, "the replacement has the unknown escape \\%c", whole.ptr[0]);
	else
		buf_add(out, (struct str){ whole.ptr - 1, 2 });
	return 0;
}

int
regex_expand(struct regex *re, struct str replacement, struct buf *out, struct err *e)
{
	for (;;) {
		struct str literal;
		bool escaped = str_cut(replacement, "\\", &literal, &replacement);

		buf_add(out, literal);
		if (out->len > REPLACED_MAX)
			return err_set(e, "the replaced text is above %zu MiB", REPLACED_MAX / MIB);
		if (!escaped)
			return 0;
		if (expand_escape(re, &replacement, out, e) < 0)
			return -1;
	}
}

int64_t
regex_replace(struct regex *re, struct str subject, struct str replacement, int64_t limit,
    struct buf *out, struct err *e)
{
	int found = regex_search(re, subject, 0, e);
	int64_t count = 0;
	size_t copied = 0;

	while (found > 0) {
		const size_t *span = pcre2_get_ovector_pointer(re->match);

		buf_add(out, str_slice(subject, copied, span[0]));
		copied = span[1];
		if (regex_expand(re, replacement, out, e) < 0)
			return -1;
		found = ++count == limit ? 0 : regex_search_again(re, e);
	}
	buf_add(out, str_from(subject, copied));
	return found < 0 ? -1 : count;
}

struct str
regex_escape(struct arena *ar, struct str s)
{
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < s.len; i++) {
		if (str_only(str_slice(s, i, i + 1), "()[]{}?*+-|^$\\.&~# \t\n\r\v\f"))
			buf_add_char(&out, '\\');
		buf_add_char(&out, s.ptr[i]);
	}
	return buf_str(&out);
}
