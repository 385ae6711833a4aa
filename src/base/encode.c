#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"

/* OpenSSL's base64 is part of EVP, which would more than double the size of the agent. */
static const char base64_digits[] = ASCII_ALNUM "+/";

char *
hex_encode(struct arena *ar, struct str s)
{
	static const char digits[] = ASCII_HEX_LOWER;
	char *text = arena_array(ar, s.len + 1, 2);

	for (size_t i = 0; i < s.len; i++) {
		text[2 * i] = digits[(unsigned char)s.ptr[i] >> 4];
		text[2 * i + 1] = digits[s.ptr[i] & 0xf];
	}
	return text;
}

struct str
hex_decode(struct arena *ar, struct str digits)
{
	char *bytes = arena_alloc(ar, digits.len / 2 + 1);
	int64_t byte = 0;

	for (size_t i = 0; i < digits.len / 2; i++) {
		str_to_int(str_slice(digits, 2 * i, 2 * i + 2), 16, &byte);
		bytes[i] = (char)byte;
	}
	return (struct str){ bytes, digits.len / 2 };
}

char *
base64_encode(struct arena *ar, struct str s)
{
	struct buf out = buf_new(ar);

	for (size_t at = 0; at < s.len; at += 3) {
		size_t size = MIN_OF(s.len - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < size; i++)
			group |= (uint32_t)(unsigned char)s.ptr[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buf_add_char(
			    &out, i <= size ? base64_digits[group >> (18 - 6 * i) & 63] : '=');
	}
	return buf_text(&out);
}

int
base64_decode(struct arena *ar, struct str s, struct str *out, struct err *e)
{
	struct buf bytes = buf_new(ar);
	uint32_t bits = 0;
	size_t digits = 0;
	size_t padding = 0;

	for (size_t i = 0; i < s.len && (padding == 0 || (digits + padding) % 4 != 0); i++) {
		const char *digit = memchr(base64_digits, s.ptr[i], sizeof(base64_digits) - 1);

		if (s.ptr[i] == '=' && digits % 4 >= 2)
			padding++;
		if (digit == NULL)
			continue;
		padding = 0;
		bits = (bits << 6 | (uint32_t)(digit - base64_digits)) & 0xffff;
		if (digits++ % 4 != 0)
			buf_add_char(&bytes, (int)(bits >> (8 - 2 * (digits % 4)) % 8 & 0xff));
	}
	if ((digits + padding) % 4 != 0)
		return err_set(e, "the base64 text is cut short or lacks its padding");
	*out = buf_str(&bytes);
	return 0;
}

char *
shell_quote(struct arena *ar, struct str s)
{
	if (str_only(s, ASCII_ALNUM "_@%+=:,./-"))
		return str_dup(ar, s);
	return str_printf(ar, "'%s'", str_replace(ar, s, "'", "'\"'\"'"));
}

static int
read_word(struct str line, size_t *at, struct buf *word, struct err *e)
{
	char quote = '\0';

	while (*at < line.len && (quote != '\0' || !isspace((unsigned char)line.ptr[*at]))) {
		char c = line.ptr[(*at)++];

		if (c == '\\' && quote != '\'') {
			if (*at == line.len)
				return err_set(e, "the command line ends with a backslash");
			c = line.ptr[(*at)++];
			if (quote == '"' && c != '"' && c != '\\')
				buf_add_char(word, '\\');
			buf_add_char(word, c);
		} else if (quote == '\0' && (c == '\'' || c == '"')) {
			quote = c;
		} else if (c == quote) {
			quote = '\0';
		} else {
			buf_add_char(word, c);
		}
	}
	return quote == '\0' ? 0 : err_set(e, "the command line lacks a closing %c", quote);
}

const char **
shell_split(struct arena *ar, struct str line, struct err *e)
{
	struct words words = words_new(ar);

	for (size_t at = 0; at < line.len;) {
		struct buf word = buf_new(ar);

		if (isspace((unsigned char)line.ptr[at])) {
			at++;
			continue;
		}
		if (read_word(line, &at, &word, e) < 0)
			return NULL;
		words_add(&words, buf_text(&word));
	}
	return words.items;
}
