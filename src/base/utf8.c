#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"

struct range {
	uint32_t first;
	uint32_t last;
};

static const struct range spaces[] = { { 0x09, 0x0d }, { 0x1c, 0x20 }, { 0x85, 0x85 },
	{ 0xa0, 0xa0 }, { 0x1680, 0x1680 }, { 0x2000, 0x200a }, { 0x2028, 0x2029 },
	{ 0x202f, 0x202f }, { 0x205f, 0x205f }, { 0x3000, 0x3000 } };

/* Controls, format characters, surrogates and private use. */
static const struct range invisibles[] = { { 0x00, 0x1f }, { 0x7f, 0x9f }, { 0xad, 0xad },
	{ 0x61c, 0x61c }, { 0x180e, 0x180e }, { 0x200b, 0x200f }, { 0x202a, 0x202e },
	{ 0x2060, 0x206f }, { 0xd800, 0xf8ff }, { 0xfeff, 0xfeff }, { 0xfff0, 0xfffb },
	{ 0xfffe, 0xffff }, { 0xe0000, 0xe00ff }, { 0xf0000, UTF8_LAST } };

static const struct range terminal_controls[] = { { 0x00, 0x08 }, { 0x0b, 0x1f }, { 0x7f, 0x9f },
	{ 0x202a, 0x202e }, { 0x2066, 0x2069 } };

static bool
in_ranges(uint32_t c, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count && ranges[i].first <= c; i++)
		if (c <= ranges[i].last)
			return true;
	return false;
}

uint32_t
utf8_next(struct str s, size_t *at)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)s.ptr + *at;
	uint32_t lead = bytes[0];

	(*at)++;
	if (lead < 0x80)
		return lead;
	size_t more = 1 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
	if (lead < 0xc0 || lead > 0xf4 || more > s.len - *at)
		return UTF8_STRAY_BYTE + lead;

	uint32_t c = lead & (0x3fU >> more);
	for (size_t i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UTF8_STRAY_BYTE + lead;
		c = c << 6 | (bytes[i] & 0x3fU);
	}
	if (c < smallest[more] || c > UTF8_LAST || (c >= 0xd800 && c <= 0xdfff))
		return UTF8_STRAY_BYTE + lead;
	*at += more;
	return c;
}

uint32_t
utf8_previous(struct str s, size_t *at)
{
	for (size_t size = 2; size <= 4 && size <= *at; size++) {
		size_t end = *at - size;
		uint32_t c = utf8_next(s, &end);

		if (end == *at) {
			*at -= size;
			return c;
		}
	}
	uint32_t byte = (unsigned char)s.ptr[--*at];
	return byte < 0x80 ? byte : UTF8_STRAY_BYTE + byte;
}

void
utf8_add(struct buf *b, uint32_t c)
{
	if (c < 0x80 || utf8_is_stray(c)) {
		buf_add_char(b, (int)(c & 0xff));
		return;
	}
	if (c > UTF8_LAST || (c >= 0xd800 && c <= 0xdfff))
		c = UTF8_REPLACEMENT;
	int more = 1 + (c >= 0x800) + (c >= 0x10000);
	buf_add_char(b, (int)((0xff80U >> more & 0xff) | c >> 6 * more));
	while (more-- > 0)
		buf_add_char(b, (int)(0x80 | (c >> 6 * more & 0x3f)));
}

bool
utf8_is_stray(uint32_t c)
{
	return c >= UTF8_STRAY_BYTE + 0x80 && c <= UTF8_STRAY_BYTE + 0xff;
}

bool
utf8_is_space(uint32_t c)
{
	return in_ranges(c, spaces, COUNT_OF(spaces));
}

bool
utf8_is_printable(uint32_t c)
{
	return c == ' ' || !(utf8_is_space(c) || in_ranges(c, invisibles, COUNT_OF(invisibles)));
}

/* How many bytes from `start` on are ASCII, counted in whole words. */
static size_t
ascii_words(struct str s, size_t start)
{
	size_t at = start;

	for (uint64_t word; s.len - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, s.ptr + at, sizeof(word));
		if ((word & 0x8080808080808080) != 0)
			break;
	}
	return at - start;
}

bool
utf8_valid(struct str s)
{
	for (size_t at = 0; (at += ascii_words(s, at)) < s.len;)
		if (utf8_is_stray(utf8_next(s, &at)))
			return false;
	return true;
}

size_t
utf8_length(struct str s)
{
	size_t count = 0;

	for (size_t at = 0; at < s.len;) {
		size_t plain = ascii_words(s, at);

		at += plain;
		count += plain;
		if (at < s.len) {
			utf8_next(s, &at);
			count++;
		}
	}
	return count;
}

size_t
utf8_offset(struct str s, size_t index)
{
	size_t at = 0;

	while (at < s.len && index-- > 0)
		utf8_next(s, &at);
	return at;
}

struct str
utf8_without_bom(struct str s)
{
	str_skip(&s, "\xef\xbb\xbf");
	return s;
}

struct str
utf8_repair(struct arena *ar, struct str s)
{
	struct buf out = buf_new(ar);

	if (utf8_valid(s))
		return s;
	for (size_t at = 0; at < s.len;) {
		uint32_t c = utf8_next(s, &at);

		utf8_add(&out, utf8_is_stray(c) ? UTF8_REPLACEMENT : c);
	}
	return buf_str(&out);
}

void
utf8_add_for_terminal(struct buf *b, struct str s)
{
	for (size_t at = 0; at < s.len;) {
		size_t start = at;

		while (at < s.len && s.ptr[at] >= ' ' && s.ptr[at] < 0x7f)
			at++;
		buf_add(b, str_slice(s, start, at));
		if (at == s.len)
			break;
		uint32_t c = utf8_next(s, &at);

		if (utf8_is_stray(c))
			buf_printf(b, "\\x%02x", c & 0xff);
		else if (in_ranges(c, terminal_controls, COUNT_OF(terminal_controls)))
			buf_printf(b, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
		else
			utf8_add(b, c);
	}
}
