#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/str.h"
#include "data/show.h"
#include "states/x509/der.h"

#define MORE 0x80 /* marks a long length, or that a further byte of an arc follows */
#define LENGTH_BYTES_MAX 4
#define ARCS_PER_ROOT 40
#define YEAR_1950 (-631152000LL)
#define YEAR_2050 2524608000LL
#define PEM_COLUMNS 64
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct der
der_next(struct str *rest)
{
	const unsigned char *p = (const unsigned char *)rest->ptr;
	struct der none = { DER_NONE, NOTHING, NOTHING };
	size_t start = 2;

	if (rest->len < start)
		return none;
	size_t len = p[1];

	if (len & MORE) {
		start += len - MORE;
		if (len == MORE || len - MORE > LENGTH_BYTES_MAX || start > rest->len)
			return none;
		len = (size_t)der_read_number(str_slice(*rest, 2, start));
	}
	if (len > rest->len - start)
		return none;
	struct str whole = str_slice(*rest, 0, start + len);

	*rest = str_from(*rest, whole.len);
	return (struct der){ p[0], str_from(whole, start), whole };
}

struct der
der_first(struct str s)
{
	return der_next(&s);
}

struct der
der_optional(struct str *rest, int tag)
{
	return der_first(*rest).tag == tag ? der_next(rest) : der_first(NOTHING);
}

struct der
der_member(struct str s, size_t index)
{
	struct str rest = der_first(s).body;

	while (index-- > 0)
		der_next(&rest);
	return der_first(rest);
}

struct str
der_concat(struct arena *ar, struct str a, struct str b)
{
	struct buf out = buf_new(ar);

	buf_add(&out, a);
	buf_add(&out, b);
	return buf_str(&out);
}

struct str
der_wrap(struct arena *ar, int tag, struct str body)
{
	struct buf out = buf_new(ar);
	int bytes = 0;

	for (size_t len = body.len; body.len >= MORE && len > 0; len >>= 8)
		bytes++;
	buf_add_char(&out, tag);
	buf_add_char(&out, bytes > 0 ? MORE | bytes : (int)body.len);
	while (bytes-- > 0)
		buf_add_char(&out, (unsigned char)(body.len >> 8 * bytes));
	buf_add(&out, body);
	return buf_str(&out);
}

struct str
der_pair(struct arena *ar, int tag, struct str a, struct str b)
{
	return der_wrap(ar, tag, der_concat(ar, a, b));
}

struct str
der_unsigned(struct arena *ar, int tag, struct str bytes)
{
	while (bytes.len > 0 && bytes.ptr[0] == 0)
		bytes = str_from(bytes, 1);
	return der_pair(
	    ar, tag, bytes.len == 0 || (bytes.ptr[0] & MORE) ? STR("\0") : NOTHING, bytes);
}

struct str
der_number(struct arena *ar, int tag, uint64_t n)
{
	return der_unsigned(
	    ar, tag, hex_decode(ar, str_of(str_printf(ar, "%016llx", (unsigned long long)n))));
}

int64_t
der_read_number(struct str body)
{
	uint64_t n = 0;

	for (size_t i = 0; i < body.len; i++)
		n = n << 8 | (unsigned char)body.ptr[i];
	return (int64_t)n;
}

struct str
der_oid(struct arena *ar, const char *dotted)
{
	struct str rest = str_of(dotted);
	struct buf out = buf_new(ar);
	struct str field;
	int64_t root = 0;
	int64_t arc;

	for (int i = 0; str_next_field(&rest, ".", &field); i++) {
		if (!str_only(field, "0123456789") || !str_to_int(field, 10, &arc) ||
		    (i == 0 && arc > 2) || (i == 1 && root < 2 && arc >= ARCS_PER_ROOT))
			return NOTHING;
		if (i == 0) {
			root = arc;
			continue;
		}
		uint64_t n = (uint64_t)arc + (uint64_t)(i == 1 ? root * ARCS_PER_ROOT : 0);

		for (int shift = 63; shift >= 0; shift -= 7)
			if (n >> shift > 0 || shift == 0)
				buf_add_char(&out, (int)(n >> shift & 0x7f) | (shift ? MORE : 0));
	}
	return out.len > 0 ? der_wrap(ar, DER_OID, buf_str(&out)) : NOTHING;
}

const char *
der_read_oid(struct arena *ar, struct str body)
{
	struct buf out = buf_new(ar);
	unsigned long long arc = 0;

	for (size_t i = 0; i < body.len; i++) {
		arc = arc << 7 | (body.ptr[i] & 0x7f);
		if (body.ptr[i] & MORE)
			continue;
		if (out.len == 0) {
			unsigned long long root = arc / ARCS_PER_ROOT < 2 ? arc / ARCS_PER_ROOT : 2;

			buf_printf(&out, "%llu", root);
			arc -= root * ARCS_PER_ROOT;
		}
		buf_printf(&out, ".%llu", arc);
		arc = 0;
	}
	return buf_text(&out);
}

struct value *
time_show(struct arena *ar, int64_t seconds, const char *format)
{
	struct tm parts = { 0 };
	char text[256] = "";

	gmtime_r(&(time_t){ (time_t)seconds }, &parts);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	size_t len = strftime(text, sizeof(text), format, &parts);
#pragma GCC diagnostic pop

	return value_str(ar, (struct str){ text, len });
}

/* From the digits of YYYYMMDDHHMMSS, whatever stands between them. */
static int64_t
time_of_digits(struct str text)
{
	int fields[6] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < text.len && count < 14; i++) {
		if (text.ptr[i] < '0' || text.ptr[i] > '9')
			continue;
		int *field = &fields[count < 4 ? 0 : count / 2 - 1];

		*field = *field * 10 + text.ptr[i] - '0';
		count++;
	}
	return timegm(&(struct tm){ .tm_year = fields[0] - 1900,
	    .tm_mon = fields[1] - 1,
	    .tm_mday = fields[2],
	    .tm_hour = fields[3],
	    .tm_min = fields[4],
	    .tm_sec = fields[5] });
}

int
time_parse(struct arena *ar, const struct value *v, int64_t *seconds, struct err *e)
{
	struct str text = value_show(ar, v);

	*seconds = time_of_digits(text);
	if (!str_equal(time_show(ar, *seconds, TIME_FORMAT)->str, text))
		return err_set(e, "'%s' is not a time such as 2030-12-31 23:59:59", text.ptr);
	return 0;
}

struct str
der_time(struct arena *ar, int64_t seconds, bool generalized)
{
	struct str text = time_show(ar, seconds, "%Y%m%d%H%M%SZ")->str;

	if (generalized || seconds < YEAR_1950 || seconds >= YEAR_2050)
		return der_wrap(ar, DER_TIME, text);
	return der_wrap(ar, DER_UTC_TIME, str_from(text, 2));
}

int64_t
der_read_time(struct arena *ar, struct der time)
{
	if (time.tag != DER_UTC_TIME)
		return time_of_digits(time.body);
	return time_of_digits(der_concat(
	    ar, str_compare(time.body, STR("50")) < 0 ? STR("20") : STR("19"), time.body));
}

const char *
octets_show(struct arena *ar, struct str bytes)
{
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < bytes.len; i++)
		buf_printf(&out, "%s%02X", i > 0 ? ":" : "", (unsigned char)bytes.ptr[i]);
	return buf_text(&out);
}

struct str
octets_parse(struct arena *ar, struct str text)
{
	struct str digits = str_of(str_ascii_lower(ar, str_of(str_replace(ar, text, ":", ""))));

	if (!str_only(digits, HEX_DIGITS))
		return NOTHING;
	return hex_decode(ar, der_concat(ar, digits.len % 2 ? STR("0") : NOTHING, digits));
}

bool
pem_next(struct arena *ar, struct str *rest, struct pem *pem)
{
	struct str label;
	struct str body;
	struct str before;
	struct err ignored;

	if (!str_cut(*rest, "-----BEGIN ", &before, rest) ||
	    !str_cut(*rest, "-----", &label, rest) || !str_cut(*rest, "-----END ", &body, rest))
		return false;
	*pem = (struct pem){ .label = str_dup(ar, label), .headers = NOTHING };
	body = str_of(str_replace(ar, body, "\\n", "\n"));
	if (str_cut(body, "DEK-Info:", &before, &label)) {
		body = label;
		str_next_word(&body, &label);
		pem->headers = str_of(
		    str_printf(ar, "Proc-Type: 4,ENCRYPTED\nDEK-Info: %.*s\n\n", STR_ARG(label)));
	}
	return base64_decode(ar, body, &pem->der, &ignored) == 0 && pem->der.len > 0;
}

struct str
pem_text(struct arena *ar, struct pem pem)
{
	struct str digits = str_of(base64_encode(ar, pem.der));
	struct buf out = buf_new(ar);

	buf_printf(&out, "-----BEGIN %s-----\n%s", pem.label, pem.headers.ptr);
	for (size_t i = 0; i < digits.len; i += PEM_COLUMNS)
		buf_printf(&out, "%.*s\n", STR_ARG(str_slice(digits, i, i + PEM_COLUMNS)));
	buf_printf(&out, "-----END %s-----\n", pem.label);
	return buf_str(&out);
}

struct str
pem_encode(struct arena *ar, const char *label, struct str der)
{
	return pem_text(ar, (struct pem){ label, NOTHING, der });
}

int
pem_strangers(
    struct arena *ar, struct str contents, const char *encoding, struct str *kept, struct err *e)
{
	struct buf out = buf_new(ar);
	struct pem pem;

	while (pem_next(ar, &contents, &pem)) {
		/* EC PARAMETERS only repeat the curve of the key. */
		if (str_glob("*PRIVATE KEY", pem.label) || str_glob("*CERTIFICATE*", pem.label) ||
		    strcmp(pem.label, "EC PARAMETERS") == 0 || strcmp(pem.label, "PKCS7") == 0)
			continue;
		if (strcmp(encoding, "pem") != 0)
			return err_set(
			    e, "it has %s too, which %s cannot hold", pem.label, encoding);
		buf_add(&out, pem_text(ar, pem));
	}
	*kept = buf_str(&out);
	return 0;
}
