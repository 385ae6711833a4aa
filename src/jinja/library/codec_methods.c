/* The methods that convert between str and bytes, such as encode, decode and hex. */

#include <ctype.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/charset.h"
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
	bool decoding = c->arg[0]->kind == VALUE_BYTES;
	struct str encoding = builtin_str(c->arg[1], "utf-8");
	struct str converted;

	if (str_among(str_ascii_lower(c->arena, encoding), "unicode-escape unicode_escape"))
		return decoding ? decode_escapes(c) : encode_escapes(c);
	if ((decoding ? charset_decode : charset_encode)(c->arena, c->arg[0]->str, encoding.ptr,
		builtin_str(c->arg[2], "strict").ptr, &converted, c->err) < 0 ||
	    jinja_check_text(c->jinja, (double)converted.len) < 0)
		return NULL;
	return (decoding ? value_str : value_bytes)(c->arena, converted);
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
