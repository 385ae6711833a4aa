#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "states/lib/charset.h"

#define BYTE_ORDER_MARK 0xfeff
#define FIRST_SUPPLEMENTARY 0x10000

struct charset {
	const char *names; /* without dashes or underscores */
	int width; /* bytes in a unit; 0 for UTF-8 */
	uint32_t last;
	bool big_endian;
	bool marked;
	/* The characters that take the place of Latin-1's, from byte `first_changed` on. */
	uint32_t first_changed;
	const char *changed;
};

static const struct charset charsets[] = {
	{ .names = "utf8 u8 utf", .last = UTF8_LAST },
	{ .names = "utf8sig", .last = UTF8_LAST, .marked = true },
	{ .names = "ascii usascii", .width = 1, .last = 0x7f },
	{ .names = "latin1 latin l1 iso88591", .width = 1, .last = 0xff },
	{ .names = "latin9 l9 iso885915",
	    .width = 1,
	    .last = 0xff,
	    .first_changed = 0xa4,
	    .changed = "€¥Š§š©ª«¬\u00ad®¯°±²³Žµ¶·ž¹º»ŒœŸ" },
	{ .names = "cp1252 windows1252",
	    .width = 1,
	    .last = 0xff,
	    .first_changed = 0x80,
	    .changed = "€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž?"
		       "?‘’“”•–—˜™š›œ?žŸ" },
	{ .names = "utf16", .width = 2, .last = UTF8_LAST, .marked = true },
	{ .names = "utf16le", .width = 2, .last = UTF8_LAST },
	{ .names = "utf16be", .width = 2, .last = UTF8_LAST, .big_endian = true },
	{ .names = "utf32", .width = 4, .last = UTF8_LAST, .marked = true },
	{ .names = "utf32le", .width = 4, .last = UTF8_LAST },
	{ .names = "utf32be", .width = 4, .last = UTF8_LAST, .big_endian = true },
};

static void
add_unit(struct buf *out, const struct charset *set, uint32_t unit)
{
	for (int i = 0; i < set->width; i++)
		buf_add_char(
		    out, (int)(unit >> 8 * (set->big_endian ? set->width - 1 - i : i) & 0xff));
}

/* Returns false if the encoding lacks the character. */
static bool
add_character(struct buf *out, const struct charset *set, uint32_t character)
{
	struct str changed = str_of(set->changed != NULL && character >= 0x80 ? set->changed : "");
	uint32_t byte = set->first_changed;

	for (size_t at = 0; at < changed.len; byte++) {
		if (utf8_next(changed, &at) == character) {
			add_unit(out, set, byte);
			return true;
		}
	}
	if (character > set->last || (character >= set->first_changed && character < byte))
		return false;
	if (set->width == 0) {
		utf8_add(out, character);
	} else if (set->width == 2 && character >= FIRST_SUPPLEMENTARY) {
		add_unit(out, set, 0xd800 | (character - FIRST_SUPPLEMENTARY) >> 10);
		add_unit(out, set, 0xdc00 | (character & 0x3ff));
	} else {
		add_unit(out, set, character);
	}
	return true;
}

static bool
add_substitute(struct buf *out, const char *errors, uint32_t character)
{
	if (strcmp(errors, "replace") == 0)
		buf_add_char(out, '?');
	else if (strcmp(errors, "xmlcharrefreplace") == 0)
		buf_printf(out, "&#%" PRIu32 ";", character);
	else if (strcmp(errors, "backslashreplace") != 0)
		return strcmp(errors, "ignore") == 0;
	else if (character <= 0xff)
		buf_printf(out, "\\x%02" PRIx32, character);
	else if (character < FIRST_SUPPLEMENTARY)
		buf_printf(out, "\\u%04" PRIx32, character);
	else
		buf_printf(out, "\\U%08" PRIx32, character);
	return true;
}

int
charset_encode(struct arena *ar, struct str text, const char *encoding, const char *errors,
    struct str *out, struct err *e)
{
	const char *name = str_replace(ar, str_of(str_ascii_lower(ar, str_of(encoding))), "-", "");
	const struct charset *set = charsets;
	struct buf encoded = buf_new(ar);

	name = str_replace(ar, str_of(name), "_", "");
	while (!str_among(name, set->names))
		if (++set == charsets + COUNT_OF(charsets))
			return err_set(e,
			    "there is no encoding '%s'; thinctl has UTF-8, UTF-16, UTF-32, "
			    "ASCII, Latin-1, Latin-9 and cp1252",
			    encoding);
	if (set->marked)
		add_character(&encoded, set, BYTE_ORDER_MARK);
	for (size_t at = 0; at < text.len;) {
		uint32_t character = utf8_next(text, &at);

		if (!add_character(&encoded, set, character) &&
		    !add_substitute(&encoded, errors, character))
			return err_set(e, "%s has no character U+%04" PRIX32, encoding, character);
	}
	*out = buf_str(&encoded);
	return 0;
}
