/* Between str and bytes. */

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdint.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/format.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
#include "jinja/literal.h"
#include "jinja/runtime.h"

#define CHUNK 256

struct conversion {
	struct builtin_call *call;
	bool decoding;
	const char *encoding;
	const char *errors;
	iconv_t descriptor;
	struct buf out;
};

/* Python's names for what iconv calls otherwise, without their dashes and underscores. */
static const struct {
	const char *names;
	const char *iconv_name;
} aliases[] = {
	{ "utf8 u8 utf", "UTF-8" },
	{ "ascii usascii", "ASCII" },
	{ "latin1 latin l1 iso88591", "ISO-8859-1" },
	{ "utf16le", "UTF-16LE" },
	{ "utf16be", "UTF-16BE" },
	{ "utf32le", "UTF-32LE" },
	{ "utf32be", "UTF-32BE" },
};

static const char *
iconv_name(struct arena *ar, struct str name)
{
	const char *dashed = str_replace(ar, str_of(str_ascii_lower(ar, name)), "_", "-");
	const char *bare = str_replace(ar, str_of(dashed), "-", "");

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (str_among(bare, aliases[i].names))
			return aliases[i].iconv_name;
	return dashed;
}

/* Converts as far as it can, and returns the rest. */
static struct str
convert_valid(struct conversion *conversion, struct str input)
{
	union {
		const char *constant;
		char *variable;
	} from = { input.ptr };
	size_t done;

	do {
		char *to = buf_room(&conversion->out, CHUNK);
		size_t room = CHUNK;

		done = iconv(conversion->descriptor, &from.variable, &input.len, &to, &room);
		buf_commit(&conversion->out, CHUNK - room);
	} while (done == (size_t)-1 && errno == E2BIG);
	return (struct str){ from.constant, input.len };
}

/* Deals with the character or byte that `*rest` starts with, as the argument `errors` says. */
static int
convert_invalid(struct conversion *conversion, struct str *rest)
{
	struct builtin_call *c = conversion->call;
	struct str errors = str_of(conversion->errors);
	size_t size = conversion->decoding;
	uint32_t bad = conversion->decoding ? (unsigned char)rest->ptr[0] : utf8_next(*rest, &size);
	const char *substitute = "";

	if (str_is(errors, "replace"))
		substitute = conversion->decoding ? "\ufffd" : "?";
	else if (str_is(errors, "backslashreplace"))
		substitute = format_escape_character(c->arena, bad);
	else if (str_is(errors, "xmlcharrefreplace") && !conversion->decoding)
		substitute = str_printf(c->arena, "&#%" PRIu32 ";", bad);
	else if (str_is(errors, "surrogateescape") && size == 1)
		buf_add_char(&conversion->out, rest->ptr[0]);
	else if (!str_is(errors, "ignore"))
		return err_set(c->err, "the %s 0x%02" PRIx32 " is not valid in %s",
		    conversion->decoding ? "byte" : "character", bad, conversion->encoding);
	if (conversion->decoding)
		buf_add_text(&conversion->out, substitute);
	else
		convert_valid(conversion, str_of(substitute));
	*rest = str_from(*rest, size);
	return jinja_check_text(c->jinja, (double)conversion->out.len);
}

static struct value *
encode_escapes(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf out = buf_new(c->arena);

	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);

		if (character == '\t' || character == '\n' || character == '\r')
			buf_printf(&out, "\\%c", "tn..r"[character - '\t']);
		else if (character < ' ' || character > '~')
			buf_add_text(&out, format_escape_character(c->arena, character));
		else
			buf_repeat(&out, str_slice(s, at - 1, at), character == '\\' ? 2 : 1);
	}
	return jinja_check_text(c->jinja, (double)out.len) < 0 ?
	    NULL :
	    value_bytes(c->arena, buf_str(&out));
}

/* The bytes are Latin-1, with the escapes of a string literal. */
static struct value *
decode_escapes(struct builtin_call *c)
{
	struct str s = c->arg[0]->str;
	struct buf quoted = buf_new(c->arena);
	bool escaped = false;

	buf_add_char(&quoted, '"');
	for (size_t i = 0; i < s.len; i++) {
		buf_add_text(&quoted, s.ptr[i] == '"' && !escaped ? "\\" : "");
		utf8_add(&quoted, (unsigned char)s.ptr[i]);
		escaped = s.ptr[i] == '\\' && !escaped;
	}
	if (text_add(c->jinja, &quoted, STR("\"")) < 0)
		return NULL;
	s = buf_str(&quoted);
	return literal_string(c->arena, &s, c->err);
}

static struct value *
method_convert(struct builtin_call *c)
{
	struct conversion conversion = { .call = c,
		.decoding = c->arg[0]->kind == VALUE_BYTES,
		.encoding = iconv_name(c->arena, builtin_str(c->arg[1], "utf-8")),
		.errors = builtin_str(c->arg[2], "strict").ptr,
		.out = buf_new(c->arena) };
	struct str rest = c->arg[0]->str;
	int rc = 0;

	if (strcmp(conversion.encoding, "unicode-escape") == 0)
		return conversion.decoding ? decode_escapes(c) : encode_escapes(c);
	/* A slash would pass options to iconv, and an empty name means the locale's. */
	if (!str_only(str_of(str_ascii_lower(c->arena, str_of(conversion.encoding))),
		"abcdefghijklmnopqrstuvwxyz0123456789-"))
		return err_null(c->err, "there is no encoding '%s'", conversion.encoding);
	conversion.descriptor = conversion.decoding ? iconv_open("UTF-8", conversion.encoding) :
						      iconv_open(conversion.encoding, "UTF-8");
	if ((intptr_t)conversion.descriptor == -1)
		return err_null(c->err, "there is no encoding '%s'", conversion.encoding);
	while (rc == 0 && (rest = convert_valid(&conversion, rest)).len > 0)
		rc = convert_invalid(&conversion, &rest);
	iconv_close(conversion.descriptor);
	if (rc < 0 || jinja_check_text(c->jinja, (double)conversion.out.len) < 0)
		return NULL;
	return (conversion.decoding ? value_str : value_bytes)(c->arena, buf_str(&conversion.out));
}

static struct value *
method_hex(struct builtin_call *c)
{
	struct str bytes = c->arg[0]->str;
	int64_t group = MAX_OF(builtin_int(c->arg[2], 1), -INT64_MAX);
	struct buf out = buf_new(c->arena);

	if (c->arg[1] != NULL && c->arg[1]->str.len != 1)
		return err_null(c->err, "hex: the separator must be one character");
	if (jinja_check_text(c->jinja, 3.0 * (double)bytes.len) < 0)
		return NULL;
	for (size_t i = 0; i < bytes.len; i++) {
		/* A positive size counts its groups from the right. */
		if (group != 0 && (int64_t)(group > 0 ? bytes.len - i : i) % group == 0)
			buf_separate(&out, builtin_str(c->arg[1], "").ptr);
		buf_printf(&out, "%02x", (unsigned char)bytes.ptr[i]);
	}
	return value_from_buf(&out);
}

static struct value *
method_fromhex(struct builtin_call *c)
{
	struct buf out = buf_new(c->arena);
	int64_t byte = 0;

	for (struct str rest = str_trim(c->arg[1]->str); rest.len > 0;
	     rest = str_trim(str_from(rest, 2))) {
		if (rest.len < 2 || !isxdigit((unsigned char)rest.ptr[0]) ||
		    !str_to_int(str_slice(rest, 0, 2), 16, &byte))
			return err_null(c->err, "fromhex needs pairs of hexadecimal digits");
		buf_add_char(&out, (int)byte);
	}
	return value_bytes(c->arena, buf_str(&out));
}

const struct jinja_builtin library_encode_methods[] = {
	{ "encode", "self encoding:s? errors:s?", method_convert, 0 },
	{ 0 },
};

const struct jinja_builtin library_bytes_methods[] = {
	{ "decode", "self encoding:s? errors:s?", method_convert, 0 },
	{ "fromhex", "self string:s", method_fromhex, 0 },
	{ "hex", "self sep:s? bytes_per_sep:i?", method_hex, 0 },
	{ 0 },
};
