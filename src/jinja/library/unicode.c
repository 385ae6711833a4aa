#include <ctype.h>
#include <locale.h>
#include <wctype.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "jinja/library/unicode.h"

static const char *const class_patterns[] = {
	[UNICODE_ALPHA] = "\\p{L}",
	[UNICODE_ALNUM] = "[\\p{L}\\p{N}]",
	[UNICODE_DECIMAL] = "\\p{Nd}",
	[UNICODE_DIGIT] = ("[\\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨⑴-⑼⒈-⒐"
			   "⓪⓵-⓽⓿❶-❾➀-➈➊-➒]"),
	[UNICODE_NUMERIC] = "[\\p{N}零一二三四五六七八九十百千万億兆]",
	[UNICODE_LOWER] = "[\\p{Ll}ªºⅰ-ⅿⓐ-ⓩ]",
	[UNICODE_UPPER] = "[\\p{Lu}Ⅰ-ⅯⒶ-Ⓩ]",
	[UNICODE_TITLE] = "\\p{Lt}",
	[UNICODE_NAME_START] = "[\\p{L}\\p{Nl}_]",
	[UNICODE_NAME_REST] = "[\\p{L}\\p{Nl}\\p{Nd}\\p{Mn}\\p{Mc}\\p{Pc}·]",
};

/* Characters that grow when their case changes, in the order of enum unicode_case. */
static const struct {
	uint32_t character;
	const char *forms[4];
} expansions[] = {
	{ 0xdf, { "ß", "SS", "Ss", "ss" } },
	{ 0x130, { "i\u0307", "İ", "İ", "i\u0307" } },
	{ 0x131, { "ı", "I", "I", "ı" } },
	{ 0x149, { "ŉ", "ʼN", "ʼN", "ʼn" } },
	{ 0x1f0, { "ǰ", "J\u030c", "J\u030c", "j\u030c" } },
	{ 0x587, { "և", "ԵՒ", "Եւ", "եւ" } },
	{ 0x1e9e, { "ß", "ẞ", "ẞ", "ss" } },
	{ 0xfb00, { "ﬀ", "FF", "Ff", "ff" } },
	{ 0xfb01, { "ﬁ", "FI", "Fi", "fi" } },
	{ 0xfb02, { "ﬂ", "FL", "Fl", "fl" } },
	{ 0xfb03, { "ﬃ", "FFI", "Ffi", "ffi" } },
	{ 0xfb04, { "ﬄ", "FFL", "Ffl", "ffl" } },
	{ 0xfb05, { "ﬅ", "ST", "St", "st" } },
	{ 0xfb06, { "ﬆ", "ST", "St", "st" } },
};

static bool
is_in_ascii_class(int c, enum unicode_class class)
{
	switch (class) {
	case UNICODE_ALPHA:
		return isalpha(c);
	case UNICODE_ALNUM:
		return isalnum(c);
	case UNICODE_LOWER:
		return islower(c);
	case UNICODE_UPPER:
		return isupper(c);
	case UNICODE_TITLE:
		return false;
	case UNICODE_NAME_START:
		return isalpha(c) || c == '_';
	case UNICODE_NAME_REST:
		return isalnum(c) || c == '_';
	default:
		return isdigit(c);
	}
}

bool
unicode_is(uint32_t c, enum unicode_class class)
{
	static struct regex *compiled[COUNT_OF(class_patterns)];
	static struct buf encoded;
	struct err e;

	if (c < 0x80 || utf8_is_stray(c))
		return c < 0x80 && is_in_ascii_class((int)c, class);
	if (encoded.arena == NULL)
		encoded = buf_new(arena_new());
	if (compiled[class] == NULL)
		compiled[class] =
		    regex_compile(encoded.arena, str_of(class_patterns[class]), 0, &e);
	if (compiled[class] == NULL)
		log_fatal("%s", e.text);
	buf_truncate(&encoded, 0);
	utf8_add(&encoded, c);
	return regex_search(compiled[class], buf_str(&encoded), 0, &e) > 0;
}

bool
unicode_is_cased(uint32_t c)
{
	return unicode_is(c, UNICODE_LOWER) || unicode_is(c, UNICODE_UPPER) ||
	    unicode_is(c, UNICODE_TITLE);
}

static uint32_t
map_by_locale(uint32_t c, enum unicode_case wanted)
{
	static locale_t locale;

	if (locale == NULL && (locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)) == NULL)
		log_fatal("cannot change the case of text without the locale C.UTF-8");
	wctrans_t title = wanted == CASE_TITLE ? wctrans_l("totitle", locale) : 0;
	if (title != 0)
		return towctrans_l(c, title, locale);
	if (wanted != CASE_LOWER)
		c = towupper_l(c, locale);
	return wanted == CASE_LOWER || wanted == CASE_FOLDED ? towlower_l(c, locale) : c;
}

void
unicode_add_in_case(struct buf *out, uint32_t c, enum unicode_case wanted)
{
	if (c < 0x80) {
		buf_add_char(out,
		    wanted == CASE_UPPER || wanted == CASE_TITLE ? toupper((int)c) :
								   tolower((int)c));
		return;
	}
	for (size_t i = 0; i < COUNT_OF(expansions); i++) {
		if (expansions[i].character == c) {
			buf_add_text(out, expansions[i].forms[wanted]);
			return;
		}
	}
	utf8_add(out, utf8_is_stray(c) ? c : map_by_locale(c, wanted));
}
