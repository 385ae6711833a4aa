#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"

struct str
str_of(const char *text)
{
	return (struct str){ text, strlen(text) };
}

struct str
str_slice(struct str s, size_t start, size_t end)
{
	end = MIN_OF(end, s.len);
	start = MIN_OF(start, end);
	return (struct str){ s.ptr == NULL ? "" : s.ptr + start, end - start };
}

struct str
str_from(struct str s, size_t start)
{
	return str_slice(s, start, s.len);
}

char *
str_dup(struct arena *ar, struct str s)
{
	char *copy = arena_alloc(ar, s.len + 1);

	if (s.len > 0)
		memcpy(copy, s.ptr, s.len);
	return copy;
}

char *
str_printf(struct arena *ar, const char *fmt, ...)
{
	struct buf out = buf_new(ar);
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&out, fmt, ap);
	va_end(ap);
	return buf_text(&out);
}

char *
str_ascii_lower(struct arena *ar, struct str s)
{
	char *copy = str_dup(ar, s);

	for (size_t i = 0; i < s.len; i++)
		copy[i] = (char)tolower((unsigned char)copy[i]);
	return copy;
}

char *
str_replace(struct arena *ar, struct str s, const char *old, const char *replacement)
{
	struct buf out = buf_new(ar);
	struct str before;

	while (*old != '\0' && str_cut(s, old, &before, &s)) {
		buf_add(&out, before);
		buf_add_text(&out, replacement);
		if (s.len == 0)
			return buf_text(&out);
	}
	buf_add(&out, *old == '\0' ? s : before);
	return buf_text(&out);
}

int
str_compare(struct str a, struct str b)
{
	size_t common = MIN_OF(a.len, b.len);
	int order = common == 0 ? 0 : memcmp(a.ptr, b.ptr, common);

	return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

bool
str_equal(struct str a, struct str b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

bool
str_is(struct str s, const char *text)
{
	return str_equal(s, str_of(text));
}

bool
str_starts(struct str s, const char *prefix)
{
	for (size_t i = 0; prefix[i] != '\0'; i++)
		if (i == s.len || s.ptr[i] != prefix[i])
			return false;
	return true;
}

bool
str_ends(struct str s, const char *suffix)
{
	size_t len = strlen(suffix);

	return s.len >= len && str_is(str_from(s, s.len - len), suffix);
}

bool
str_has_nul(struct str s)
{
	return s.len > 0 && memchr(s.ptr, '\0', s.len) != NULL;
}

bool
str_only(struct str s, const char *set)
{
	for (size_t i = 0; i < s.len; i++)
		if (s.ptr[i] == '\0' || strchr(set, s.ptr[i]) == NULL)
			return false;
	return s.len > 0;
}

size_t
str_find(struct str s, struct str needle)
{
	if (needle.len == 0)
		return 0;
	const char *found = s.len == 0 ? NULL : memmem(s.ptr, s.len, needle.ptr, needle.len);
	return found == NULL ? STR_NOT_FOUND : (size_t)(found - s.ptr);
}

size_t
str_find_last(struct str s, struct str needle)
{
	for (size_t end = s.len + 1; end-- > needle.len;)
		if (str_equal(str_slice(s, end - needle.len, end), needle))
			return end - needle.len;
	return STR_NOT_FOUND;
}

struct str
str_trim_right(struct str s)
{
	while (s.len > 0 && isspace((unsigned char)s.ptr[s.len - 1]))
		s.len--;
	return s;
}

static struct str
trim_left(struct str s)
{
	size_t start = 0;

	while (start < s.len && isspace((unsigned char)s.ptr[start]))
		start++;
	return str_from(s, start);
}

struct str
str_trim(struct str s)
{
	return str_trim_right(trim_left(s));
}

bool
str_skip(struct str *s, const char *prefix)
{
	if (!str_starts(*s, prefix))
		return false;
	*s = str_from(*s, strlen(prefix));
	return true;
}

bool
str_cut(struct str s, const char *separator, struct str *before, struct str *after)
{
	size_t at = str_find(s, str_of(separator));

	*before = str_slice(s, 0, at);
	*after = str_from(s, at == STR_NOT_FOUND ? s.len : at + strlen(separator));
	return at != STR_NOT_FOUND;
}

bool
str_next_field(struct str *rest, const char *separator, struct str *field)
{
	if (rest->ptr == NULL)
		return false;
	if (!str_cut(*rest, separator, field, rest) || *separator == '\0')
		*rest = (struct str){ NULL, 0 };
	return true;
}

bool
str_next_line(struct str *rest, struct str *line)
{
	if (rest->len == 0)
		return false;
	str_cut(*rest, "\n", line, rest);
	return true;
}

bool
str_next_word(struct str *rest, struct str *word)
{
	struct str s = trim_left(*rest);
	size_t end = 0;

	while (end < s.len && !isspace((unsigned char)s.ptr[end]))
		end++;
	*word = str_slice(s, 0, end);
	*rest = str_from(s, end);
	return end > 0;
}

bool
str_to_int(struct str s, int base, int64_t *out)
{
	bool negative = str_skip(&s, "-");
	int64_t number = 0;

	if (!negative)
		str_skip(&s, "+");
	for (size_t i = 0; i < s.len; i++) {
		int c = tolower((unsigned char)s.ptr[i]);
		int digit = isdigit(c) ? c - '0' : c - 'a' + 10;

		if (!isalnum(c) || digit >= base || __builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, negative ? -digit : digit, &number))
			return false;
	}
	if (s.len > 0)
		*out = number;
	return s.len > 0;
}

bool
str_glob(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}

bool
str_is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[") != NULL;
}

bool
str_among(const char *word, const char *words)
{
	size_t len = strlen(word);

	if (len == 0 || strchr(word, ' ') != NULL)
		return false;
	for (const char *at = words; (at = strstr(at, word)) != NULL; at++)
		if ((at == words || at[-1] == ' ') && (at[len] == ' ' || at[len] == '\0'))
			return true;
	return false;
}
