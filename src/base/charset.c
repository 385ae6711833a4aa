#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/charset.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"

#define BYTE_ORDER_MARK 0xfeff
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define FIRST_SUPPLEMENTARY 0x10000
#define NO_CHARACTER UINT32_MAX
#define NAME_MAX_LEN 31

struct charset {
	const char *names; /* in lower case, without dashes or underscores */
	size_t width; /* bytes in a unit; 0 for UTF-8 */
	uint32_t last;
	bool big_endian;
	bool marked; /* encoded text starts with a byte order mark */
	/* The characters that replace Latin-1's, from byte `first_changed` on; "?" for none. */
	uint32_t first_changed;
	const char *changed;
};

static const struct charset charsets[] = {
	{ "utf8 u8 utf", 0, .last = UTF8_LAST },
	{ "utf8sig", 0, UTF8_LAST, .marked = true },
	{ "utf16 u16", 2, UTF8_LAST, .marked = true },
	{ "utf16le", 2, .last = UTF8_LAST },
	{ "utf16be", 2, UTF8_LAST, .big_endian = true },
	{ "utf32 u32", 4, UTF8_LAST, .marked = true },
	{ "utf32le", 4, .last = UTF8_LAST },
	{ "utf32be", 4, UTF8_LAST, .big_endian = true },
	{ "ascii usascii", 1, .last = 0x7f },
	{ "iso88591 latin1 latin l1", 1, .last = 0xff },
	{ "iso88592 latin2 l2", 1, 0xff, .first_changed = 0xa1,
	    .changed = "Ą˘Ł¤ĽŚ§¨ŠŞŤŹ\u00adŽŻ°ą˛ł´ľśˇ¸"
		       "šşťź˝žżŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐ"
		       "ŃŇÓÔŐÖ×ŘŮÚŰÜÝŢßŕáâăäĺćçč"
		       "éęëěíîďđńňóôőö÷řůúűüýţ˙" },
	{ "iso88595 cyrillic", 1, 0xff, .first_changed = 0xa1,
	    .changed = "ЁЂЃЄЅІЇЈЉЊЋЌ\u00adЎЏАБВГДЕЖЗИ"
		       "ЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯа"
		       "бвгдежзийклмнопрстуфхцчш"
		       "щъыьэюя№ёђѓєѕіїјљњћќ§ўџ" },
	{ "iso88597 greek", 1, 0xff, .first_changed = 0xa1,
	    .changed = "‘’£€₯¦§¨©ͺ«¬\u00ad?―°±²³΄΅Ά·Έ"
		       "ΉΊ»Ό½ΎΏΐΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠ"
		       "Ρ?ΣΤΥΦΧΨΩΪΫάέήίΰαβγδεζηθ"
		       "ικλμνξοπρςστυφχψωϊϋόύώ?" },
	{ "iso88599 latin5 l5", 1, 0xff, .first_changed = 0xd0,
	    .changed = "ĞÑÒÓÔÕÖ×ØÙÚÛÜİŞßàáâãäåæç"
		       "èéêëìíîïğñòóôõö÷øùúûüış" },
	{ "iso885913 latin7 l7", 1, 0xff, .first_changed = 0xa1,
	    .changed = "”¢£¤„¦§Ø©Ŗ«¬\u00ad®Æ°±²³“µ¶·ø"
		       "¹ŗ»¼½¾æĄĮĀĆÄÅĘĒČÉŹĖĢĶĪĻŠ"
		       "ŃŅÓŌÕÖ×ŲŁŚŪÜŻŽßąįāćäåęēč"
		       "éźėģķīļšńņóōõö÷ųłśūüżž’" },
	{ "iso885915 latin9 l9", 1, 0xff, .first_changed = 0xa4,
	    .changed = "€¥Š§š©ª«¬\u00ad®¯°±²³Žµ¶·ž¹º»"
		       "ŒœŸ" },
	{ "cp1250 windows1250", 1, 0xff, .first_changed = 0x80,
	    .changed = "€?‚?„…†‡?‰Š‹ŚŤŽŹ?‘’“”•–—"
		       "?™š›śťžź\u00a0ˇ˘Ł¤Ą¦§¨©Ş«¬\u00ad®Ż"
		       "°±˛ł´µ¶·¸ąş»Ľ˝ľżŔÁÂĂÄĹĆÇ"
		       "ČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢß"
		       "ŕáâăäĺćçčéęëěíîďđńňóôőö÷"
		       "řůúűüýţ˙" },
	{ "cp1251 windows1251", 1, 0xff, .first_changed = 0x80,
	    .changed = "ЂЃ‚ѓ„…†‡€‰Љ‹ЊЌЋЏђ‘’“”•–—"
		       "?™љ›њќћџ\u00a0ЎўЈ¤Ґ¦§Ё©Є«¬\u00ad®Ї"
		       "°±Ііґµ¶·ё№є»јЅѕїАБВГДЕЖЗ"
		       "ИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯ"
		       "абвгдежзийклмнопрстуфхцч"
		       "шщъыьэюя" },
	{ "cp1252 windows1252", 1, 0xff, .first_changed = 0x80,
	    .changed = "€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž?\?‘’“”•–—"
		       "˜™š›œ?žŸ" },
	{ "cp1253 windows1253", 1, 0xff, .first_changed = 0x80,
	    .changed = "€?‚ƒ„…†‡?‰?‹?\??\??‘’“”•–—"
		       "?™?›?\??\?\u00a0΅Ά£¤¥¦§¨©?«¬\u00ad®―"
		       "°±²³΄µ¶·ΈΉΊ»Ό½ΎΏΐΑΒΓΔΕΖΗ"
		       "ΘΙΚΛΜΝΞΟΠΡ?ΣΤΥΦΧΨΩΪΫάέήί"
		       "ΰαβγδεζηθικλμνξοπρςστυφχ"
		       "ψωϊϋόύώ?" },
	{ "cp1254 windows1254", 1, 0xff, .first_changed = 0x80,
	    .changed = "€?‚ƒ„…†‡ˆ‰Š‹Œ?\??\?‘’“”•–—"
		       "˜™š›œ?\?Ÿ\u00a0¡¢£¤¥¦§¨©ª«¬\u00ad®¯"
		       "°±²³´µ¶·¸¹º»¼½¾¿ÀÁÂÃÄÅÆÇ"
		       "ÈÉÊËÌÍÎÏĞÑÒÓÔÕÖ×ØÙÚÛÜİŞß"
		       "àáâãäåæçèéêëìíîïğñòóôõö÷"
		       "øùúûüış" },
	{ "cp1257 windows1257", 1, 0xff, .first_changed = 0x80,
	    .changed = "€?‚?„…†‡?‰?‹?¨ˇ¸?‘’“”•–—"
		       "?™?›?¯˛?\u00a0?¢£¤?¦§Ø©Ŗ«¬\u00ad®Æ"
		       "°±²³´µ¶·ø¹ŗ»¼½¾æĄĮĀĆÄÅĘĒ"
		       "ČÉŹĖĢĶĪĻŠŃŅÓŌÕÖ×ŲŁŚŪÜŻŽß"
		       "ąįāćäåęēčéźėģķīļšńņóōõö÷"
		       "ųłśūüżž˙" },
	{ "cp437 ibm437", 1, 0xff, .first_changed = 0x80,
	    .changed = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûù"
		       "ÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»"
		       "░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟"
		       "╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
		       "αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈"
		       "°∙·√ⁿ²■\u00a0" },
	{ "cp850 ibm850", 1, 0xff, .first_changed = 0x80,
	    .changed = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûù"
		       "ÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»"
		       "░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐└┴┬├─┼ãÃ"
		       "╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀"
		       "ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u00ad±‗¾¶§÷¸"
		       "°¨·¹³²■\u00a0" },
	{ "cp866 ibm866", 1, 0xff, .first_changed = 0x80,
	    .changed = "АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧ"
		       "ШЩЪЫЬЭЮЯабвгдежзийклмноп"
		       "░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟"
		       "╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
		       "рстуфхцчшщъыьэюяЁёЄєЇїЎў"
		       "°∙·√№¤■\u00a0" },
	{ "koi8r", 1, 0xff, .first_changed = 0x80,
	    .changed = "─│┌┐└┘├┤┬┴┼▀▄█▌▐░▒▓⌠■∙√≈"
		       "≤≥\u00a0⌡°²·÷═║╒ё╓╔╕╖╗╘╙╚╛╜╝╞"
		       "╟╠╡Ё╢╣╤╥╦╧╨╩╪╫╬©юабцдефг"
		       "хийклмнопярстужвьызшэщчъ"
		       "ЮАБЦДЕФГХИЙКЛМНОПЯРСТУЖВ"
		       "ЬЫЗШЭЩЧЪ" },
	{ "koi8u", 1, 0xff, .first_changed = 0x80,
	    .changed = "─│┌┐└┘├┤┬┴┼▀▄█▌▐░▒▓⌠■∙√≈"
		       "≤≥\u00a0⌡°²·÷═║╒ёє╔ії╗╘╙╚╛ґ╝╞"
		       "╟╠╡ЁЄ╣ІЇ╦╧╨╩╪Ґ╬©юабцдефг"
		       "хийклмнопярстужвьызшэщчъ"
		       "ЮАБЦДЕФГХИЙКЛМНОПЯРСТУЖВ"
		       "ЬЫЗШЭЩЧЪ" },
};

/* A charset, prepared for a conversion. */
struct codec {
	struct charset set;
	uint32_t characters[256]; /* for a one-byte charset, the character of each byte */
};

static int
codec_open(struct codec *c, const char *encoding, struct err *e)
{
	const struct charset *set = charsets;
	char name[NAME_MAX_LEN + 1] = "";
	size_t len = 0;

	for (const char *p = encoding; *p != '\0' && len < NAME_MAX_LEN; p++)
		if (strchr("-_ ", *p) == NULL)
			name[len++] = (char)tolower((unsigned char)*p);
	while (!str_among(name, set->names))
		if (++set == charsets + COUNT_OF(charsets))
			return err_set(e,
			    "there is no encoding '%s'; thinctl has UTF-8, UTF-16, UTF-32, ASCII "
			    "and the common one-byte encodings, such as Latin-1 and cp1252",
			    encoding);
	c->set = *set;
	for (uint32_t byte = 0; byte < COUNT_OF(c->characters); byte++)
		c->characters[byte] = byte <= set->last ? byte : NO_CHARACTER;

	struct str changed = str_of(set->changed != NULL ? set->changed : "");
	for (size_t at = 0, byte = set->first_changed; at < changed.len; byte++) {
		uint32_t character = utf8_next(changed, &at);

		c->characters[byte] = character != '?' ? character : NO_CHARACTER;
	}
	return 0;
}

int
charset_check(const char *encoding, struct err *e)
{
	struct codec c;

	return codec_open(&c, encoding, e);
}

static bool
is_surrogate(uint32_t character, uint32_t half)
{
	return character >= half && character < half + 0x400;
}

static size_t
shift_of(const struct charset *set, size_t byte)
{
	return 8 * (set->big_endian ? set->width - 1 - byte : byte);
}

static void
add_unit(struct buf *out, const struct charset *set, uint32_t unit)
{
	for (size_t i = 0; i < set->width; i++)
		buf_add_char(out, (int)(unit >> shift_of(set, i) & 0xff));
}

static bool
add_byte_for(struct buf *out, const struct codec *c, uint32_t character)
{
	uint32_t byte = MIN_OF(character, 0x80);

	while (byte <= 0xff && c->characters[byte] != character)
		byte++;
	if (byte <= 0xff)
		buf_add_char(out, (int)byte);
	return byte <= 0xff;
}

/* Returns false if the encoding lacks the character. */
static bool
add_character(struct buf *out, const struct codec *c, uint32_t character)
{
	if (utf8_is_stray(character))
		return false;
	if (c->set.width == 1)
		return add_byte_for(out, c, character);
	if (c->set.width == 0) {
		utf8_add(out, character);
	} else if (c->set.width == 2 && character >= FIRST_SUPPLEMENTARY) {
		add_unit(out, &c->set, HIGH_SURROGATE | (character - FIRST_SUPPLEMENTARY) >> 10);
		add_unit(out, &c->set, LOW_SURROGATE | (character & 0x3ff));
	} else {
		add_unit(out, &c->set, character);
	}
	return true;
}

/* Adds the substitute that `errors` gives for an unencodable character. False if it gives none. */
static bool
add_substitute(struct buf *out, const char *errors, uint32_t character)
{
	if (strcmp(errors, "replace") == 0)
		buf_add_char(out, '?');
	else if (strcmp(errors, "surrogateescape") == 0 && utf8_is_stray(character))
		utf8_add(out, character);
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
	struct buf encoded = buf_new(ar);
	struct codec c;

	if (codec_open(&c, encoding, e) < 0)
		return -1;
	if (c.set.marked)
		add_character(&encoded, &c, BYTE_ORDER_MARK);
	for (size_t at = 0; at < text.len;) {
		uint32_t character = utf8_next(text, &at);

		/*
		 * A substitute is added as ASCII, which is safe: UTF-16 and UTF-32 never need one.
		 */
		if (!add_character(&encoded, &c, character) &&
		    (c.set.width > 1 || !add_substitute(&encoded, errors, character)))
			return utf8_is_stray(character) ?
			    err_set(e, "the text to encode in %s is not valid UTF-8", encoding) :
			    err_set(e, "%s has no character U+%04" PRIX32, encoding, character);
	}
	*out = buf_str(&encoded);
	return 0;
}

static uint32_t
next_unit(const struct charset *set, struct str bytes, size_t *at)
{
	struct str unit = str_slice(bytes, *at, *at + set->width);
	uint32_t number = 0;

	*at += unit.len;
	for (size_t i = 0; i < unit.len; i++)
		number |= (uint32_t)(unsigned char)unit.ptr[i] << shift_of(set, i);
	return unit.len == set->width ? number : NO_CHARACTER;
}

/* Decodes a character and moves `*at` past it. Skips invalid bytes, and returns NO_CHARACTER. */
static uint32_t
next_character(const struct codec *c, struct str bytes, size_t *at)
{
	if (c->set.width == 1)
		return c->characters[(unsigned char)bytes.ptr[(*at)++]];
	uint32_t first = c->set.width == 0 ? utf8_next(bytes, at) : next_unit(&c->set, bytes, at);
	size_t after = *at;

	if (c->set.width == 2 && is_surrogate(first, HIGH_SURROGATE)) {
		uint32_t second = next_unit(&c->set, bytes, &after);

		if (is_surrogate(second, LOW_SURROGATE)) {
			*at = after;
			return FIRST_SUPPLEMENTARY + ((first & 0x3ff) << 10 | (second & 0x3ff));
		}
	}
	bool valid = first <= UTF8_LAST && !is_surrogate(first, HIGH_SURROGATE) &&
	    !is_surrogate(first, LOW_SURROGATE);

	return valid ? first : NO_CHARACTER;
}

static bool
skip_mark(const struct codec *c, struct str *bytes)
{
	size_t at = 0;

	if (bytes->len == 0 || next_character(c, *bytes, &at) != BYTE_ORDER_MARK)
		return false;
	*bytes = str_from(*bytes, at);
	return true;
}

/* Without a mark, Python takes UTF-16 and UTF-32 to be little-endian. */
static void
follow_mark(struct codec *c, struct str *bytes)
{
	if (skip_mark(c, bytes) || !c->set.marked)
		return;
	c->set.big_endian = true;
	c->set.big_endian = skip_mark(c, bytes);
}

const char *
charset_skip_mark(const char *encoding, struct str *bytes, struct err *e)
{
	struct codec c;

	if (codec_open(&c, encoding, e) < 0)
		return NULL;
	follow_mark(&c, bytes);
	if (c.set.width == 2)
		return c.set.big_endian ? "utf16be" : "utf16le";
	if (c.set.width == 4)
		return c.set.big_endian ? "utf32be" : "utf32le";
	return c.set.width == 0 ? "utf8" : encoding;
}

/* Adds the substitute that `errors` gives for invalid bytes. Returns false if it gives none. */
static bool
add_for_invalid(struct buf *out, const char *errors, struct str invalid)
{
	if (strcmp(errors, "replace") == 0)
		utf8_add(out, UTF8_REPLACEMENT);
	else if (strcmp(errors, "surrogateescape") == 0)
		buf_add(out, invalid);
	else if (strcmp(errors, "backslashreplace") != 0)
		return strcmp(errors, "ignore") == 0;
	else
		for (size_t i = 0; i < invalid.len; i++)
			buf_printf(out, "\\x%02x", (unsigned char)invalid.ptr[i]);
	return true;
}

int
charset_decode(struct arena *ar, struct str bytes, const char *encoding, const char *errors,
    struct str *out, struct err *e)
{
	struct buf text = buf_new(ar);
	struct codec c;

	if (codec_open(&c, encoding, e) < 0)
		return -1;
	if (c.set.marked)
		follow_mark(&c, &bytes);
	for (size_t at = 0; at < bytes.len;) {
		size_t start = at;
		uint32_t character = next_character(&c, bytes, &at);

		if (character != NO_CHARACTER)
			utf8_add(&text, character);
		else if (!add_for_invalid(&text, errors, str_slice(bytes, start, at)))
			return err_set(e, "the byte 0x%02x is not valid in %s",
			    (unsigned char)bytes.ptr[start], encoding);
	}
	*out = buf_str(&text);
	return 0;
}
