#include <arpa/inet.h>
#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "states/x509/der.h"
#include "states/x509/names.h"

#define PRINTABLE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 '()+,-./:=?"
#define COMMON_NAME_MAX 64
#define IPV4_BYTES 4
#define IPV6_BYTES 16

enum general_name {
	NAME_EMAIL = 1,
	NAME_DNS,
	NAME_DIRECTORY = 4,
	NAME_URI = 6,
	NAME_ADDRESS,
	NAME_REGISTERED,
};

const char name_attributes[] = "2.5.4.6 C countryName\n"
			       "2.5.4.8 ST stateOrProvinceName SP\n"
			       "2.5.4.7 L localityName\n"
			       "2.5.4.9 STREET\n"
			       "2.5.4.10 O organizationName\n"
			       "2.5.4.11 OU organizationUnitName organizationalUnitName\n"
			       "2.5.4.3 CN commonName\n"
			       "1.2.840.113549.1.9.1 MAIL Email emailAddress\n"
			       "2.5.4.4 SN surname\n"
			       "2.5.4.42 GN givenName\n"
			       "0.9.2342.19200300.100.1.1 UID\n"
			       "2.5.4.5 SERIALNUMBER\n"
			       "0.9.2342.19200300.100.1.25 DC\n";

static const char general_names[] =
    "1 email mail\n2 DNS\n4 dirName\n6 URI\n7 IP IPAddress\n8 RID\n";

struct str
encoder_reject(struct encoder *e, struct str text, const char *what)
{
	if (!e->failed)
		err_format(e->task->err, "%s is not %s",
		    value_repr(e->arena, value_str(e->arena, text)), what);
	e->failed = true;
	return NOTHING;
}

const char *
term_code(struct arena *ar, const char *vocabulary, struct str name)
{
	const char *wanted = str_replace(ar, name, " ", "");
	struct str lines = str_of(vocabulary);
	struct str line;
	struct str code;
	struct str word;

	while (str_next_line(&lines, &line) && str_next_word(&line, &code))
		while (str_next_word(&line, &word))
			if (word.len == strlen(wanted) &&
			    strncasecmp(word.ptr, wanted, word.len) == 0)
				return str_dup(ar, code);
	return NULL;
}

const char *
term_name(struct arena *ar, const char *vocabulary, const char *code)
{
	struct str lines = str_of(vocabulary);
	struct str line;
	struct str word;

	while (code != NULL && str_next_line(&lines, &line))
		if (str_next_word(&line, &word) && str_is(word, code) &&
		    str_next_word(&line, &word))
			return str_dup(ar, word);
	return NULL;
}

const char *
term_of_oid(struct arena *ar, const char *vocabulary, struct str body)
{
	const char *dotted = der_read_oid(ar, body);
	const char *name = term_name(ar, vocabulary, dotted);

	return name != NULL ? name : dotted;
}

struct str
term_encode_oid(struct encoder *e, const char *vocabulary, struct str name)
{
	const char *code = term_code(e->arena, vocabulary, name);
	struct str oid = der_oid(e->arena, code != NULL ? code : str_dup(e->arena, str_trim(name)));

	return oid.len > 0 ? oid : encoder_reject(e, name, "a known name or an object identifier");
}

static bool
is_visible_ascii(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((unsigned char)text.ptr[i] <= ' ' || (unsigned char)text.ptr[i] > '~')
			return false;
	return text.len > 0;
}

static struct str
encode_attribute(struct encoder *e, struct str type, struct str text)
{
	struct str oid = term_encode_oid(e, name_attributes, type);
	const char *name = term_of_oid(e->arena, name_attributes, der_first(oid).body);
	int tag = str_among(name, "C SERIALNUMBER") ? DER_PRINTABLE :
	    str_among(name, "MAIL DC")              ? DER_IA5 :
						      DER_UTF8;

	if (text.len == 0 || str_has_nul(text) || !utf8_valid(text) ||
	    (tag == DER_PRINTABLE && !str_only(text, PRINTABLE)) ||
	    (tag == DER_IA5 && !is_visible_ascii(text)) ||
	    (strcmp(name, "C") == 0 && text.len != 2) ||
	    (strcmp(name, "CN") == 0 && utf8_length(text) > COMMON_NAME_MAX))
		encoder_reject(e, text, str_printf(e->arena, "valid as %s", name));
	return der_pair(e->arena, DER_SEQUENCE, oid, der_wrap(e->arena, tag, text));
}

/* Takes a value off `*rest`, up to a comma or plus sign that is not escaped. */
static struct str
unescape(struct arena *ar, struct str *rest)
{
	struct buf out = buf_new(ar);

	while (rest->len > 0 && *rest->ptr != ',' && *rest->ptr != '+') {
		bool is_escaped = str_skip(rest, "\\");
		struct str piece = str_slice(*rest, 0, 2);
		bool is_hex =
		    is_escaped && piece.len == 2 && str_only(piece, "0123456789abcdefABCDEF");

		buf_add(&out, is_hex ? octets_parse(ar, piece) : str_slice(piece, 0, 1));
		*rest = str_from(*rest, is_hex ? 2 : 1);
	}
	return buf_str(&out);
}

/* DER wants the members of a set in order. */
static struct str
insert_sorted(struct arena *ar, struct str members, struct str member)
{
	struct str after = members;

	while (after.len > 0 && str_compare(der_first(after).whole, member) < 0)
		der_next(&after);
	return der_concat(
	    ar, der_concat(ar, str_slice(members, 0, members.len - after.len), member), after);
}

/* The text has the last part first. */
static struct str
encode_parts(struct encoder *e, struct str rest)
{
	struct str parts = NOTHING;
	struct str members = NOTHING;
	struct str type;

	while (rest.len > 0 && !e->failed) {
		if (!str_cut(rest, "=", &type, &rest))
			return encoder_reject(e, type, "a name such as CN=example.org");
		members = insert_sorted(
		    e->arena, members, encode_attribute(e, type, unescape(e->arena, &rest)));
		if (str_skip(&rest, "+") && rest.len > 0)
			continue;
		str_skip(&rest, ",");
		parts = der_concat(e->arena, der_wrap(e->arena, DER_SET, members), parts);
		members = NOTHING;
	}
	return parts;
}

struct str
name_encode(struct encoder *e, const struct value *name)
{
	struct arena *ar = e->arena;
	struct str lines = str_of(name_attributes);
	struct buf parts = buf_new(ar);
	struct str line;
	struct str word;

	if (!value_is_container(name))
		buf_add(&parts, encode_parts(e, value_show(ar, name)));
	for (size_t i = 0; value_is_sequence(name) && i < name->len; i++)
		buf_add(&parts, encode_parts(e, value_show(ar, name->items[i])));
	while (str_next_line(&lines, &line)) {
		str_next_word(&line, &word);
		str_next_word(&line, &word);
		const struct value *v = dict_get(name, str_dup(ar, word));

		if (value_is_container(v) || value_is(v, VALUE_BOOL))
			encoder_reject(e, value_show(ar, v),
			    str_printf(ar, "text; put the value of %.*s in quotes", STR_ARG(word)));
		if (value_given(v))
			buf_add(&parts,
			    der_wrap(ar, DER_SET, encode_attribute(e, word, value_show(ar, v))));
	}
	return der_wrap(ar, DER_SEQUENCE, buf_str(&parts));
}

static struct value *
attribute_text(struct arena *ar, struct der string)
{
	struct buf text = buf_new(ar);
	size_t width = string.tag == DER_BMP ? 2 : 1;

	if (string.tag != DER_BMP && utf8_valid(string.body))
		return value_str(ar, string.body);
	for (size_t i = 0; i < string.body.len; i += width)
		utf8_add(&text, (uint32_t)der_read_number(str_slice(string.body, i, i + width)));
	return value_from_buf(&text);
}

struct value *
name_show(struct arena *ar, struct str name, struct value *attributes)
{
	struct str parts = der_first(name).body;
	struct value *shown = list_new(ar);

	for (struct der part; (part = der_next(&parts)).tag != DER_NONE;) {
		struct buf out = buf_new(ar);

		for (struct der pair; (pair = der_next(&part.body)).tag != DER_NONE;) {
			const char *type =
			    term_of_oid(ar, name_attributes, der_first(pair.body).body);
			struct value *text = attribute_text(ar, der_member(pair.whole, 1));

			buf_separate(&out, "+");
			buf_printf(&out, "%s=", type);
			for (size_t i = 0; i < text->str.len; i++) {
				if (str_only(str_slice(text->str, i, i + 1), "\"+,;<>\\"))
					buf_add_char(&out, '\\');
				buf_add_char(&out, text->str.ptr[i]);
			}
			if (attributes != NULL)
				dict_set(attributes, type, text);
		}
		list_insert(shown, 0, value_from_buf(&out));
	}
	return value_str(ar, value_join(ar, shown, ","));
}

static struct str
address_bytes(struct arena *ar, struct str text)
{
	char *bytes = arena_array(ar, IPV6_BYTES, 1);
	bool is_v6 = str_find(text, STR(":")) != STR_NOT_FOUND;

	if (inet_pton(is_v6 ? AF_INET6 : AF_INET, str_dup(ar, text), bytes) != 1)
		return NOTHING;
	return (struct str){ bytes, is_v6 ? IPV6_BYTES : IPV4_BYTES };
}

/* An address and its mask, which may be given as a number of bits. */
static struct str
network_bytes(struct arena *ar, struct str text)
{
	struct buf mask = buf_new(ar);
	struct str suffix;
	int64_t bits;

	if (!str_cut(text, "/", &text, &suffix))
		return NOTHING;
	struct str address = address_bytes(ar, text);

	if (!str_to_int(suffix, 10, &bits))
		buf_add(&mask, address_bytes(ar, suffix));
	else if (bits >= 0 && bits <= (int64_t)address.len * 8)
		for (; mask.len<address.len; bits = bits> 8 ? bits - 8 : 0)
			buf_add_char(&mask, bits >= 8 ? 0xff : 0xff00 >> bits & 0xff);
	return mask.len == address.len ? der_concat(ar, address, buf_str(&mask)) : NOTHING;
}

struct str
general_name_encode(struct encoder *e, struct str text, bool is_constraint)
{
	struct arena *ar = e->arena;
	struct str type;
	struct str name = NOTHING;
	const char *code =
	    str_cut(text, ":", &type, &name) ? term_code(ar, general_names, type) : NULL;
	int kind = code != NULL ? *code - '0' : 0;

	name = str_trim(name);
	if (kind == NAME_DIRECTORY)
		return der_wrap(ar, DER_NESTED + kind, name_encode(e, value_str(ar, name)));
	if (kind == NAME_ADDRESS)
		name = is_constraint ? network_bytes(ar, name) : address_bytes(ar, name);
	else if (kind == NAME_REGISTERED)
		name = der_first(term_encode_oid(e, "", name)).body;
	else if (kind == 0 || !is_visible_ascii(name) ||
	    (kind == NAME_DNS && strpbrk(str_dup(ar, name), ",:/") != NULL))
		name = NOTHING;
	if (name.len == 0)
		return encoder_reject(
		    e, text, "an ASCII name such as DNS:example.org or IP:192.0.2.1");
	return der_wrap(ar, DER_FIELD + kind, name);
}

struct value *
general_names_show(struct arena *ar, struct str names)
{
	struct value *shown = list_new(ar);
	char address[INET6_ADDRSTRLEN];

	for (struct der name; (name = der_next(&names)).tag != DER_NONE;) {
		int kind = name.tag & 0x1f;
		const char *type = term_name(ar, general_names, str_printf(ar, "%d", kind));
		const char *text = octets_show(ar, name.body);
		size_t len = name.body.len;

		if (kind == NAME_ADDRESS && (len == IPV4_BYTES || len == IPV6_BYTES))
			text = inet_ntop(len == IPV4_BYTES ? AF_INET : AF_INET6, name.body.ptr,
			    address, sizeof(address));
		else if (kind == NAME_DIRECTORY)
			text = name_show(ar, name.body, NULL)->str.ptr;
		else if (kind == NAME_REGISTERED)
			text = der_read_oid(ar, name.body);
		else if (is_visible_ascii(name.body))
			text = str_dup(ar, name.body);
		list_add(shown, value_printf(ar, "%s:%s", type != NULL ? type : "other", text));
	}
	return shown;
}
