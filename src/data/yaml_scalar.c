/* The types of unquoted scalars, by the patterns of YAML 1.1. */

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/str.h"
#include "data/value.h"
#include "data/yaml.h"

static bool
is_word(struct str s, const char *words)
{
	char word[8] = "";

	if (s.len == 0 || s.len >= sizeof(word) || str_has_nul(s))
		return false;
	memcpy(word, s.ptr, s.len);
	return str_among(word, words);
}

/* Takes the leading bytes that are in `set` off `*s`. */
static struct str
take(struct str *s, const char *set)
{
	size_t len = 0;

	while (len < s->len && s->ptr[len] != '\0' && strchr(set, s->ptr[len]) != NULL)
		len++;
	struct str taken = str_slice(*s, 0, len);
	*s = str_from(*s, len);
	return taken;
}

static struct str
without_underscores(struct arena *ar, struct str s)
{
	return str_of(str_replace(ar, s, "_", ""));
}

/*
 * Takes groups such as ":30" off `*s`, and folds them into `*total`. False if one is above 59.
 */
static bool
take_sixtieths(struct str *s, double *total)
{
	while (str_skip(s, ":")) {
		struct str group = take(s, ASCII_DIGITS);
		int64_t part;

		if (group.len > 2 || !str_to_int(group, 10, &part) || part > 59)
			return false;
		*total = *total * 60 + (double)part;
	}
	return true;
}

static struct value *
read_prefixed(struct arena *ar, struct str digits, int base, bool negative)
{
	const char *text = without_underscores(ar, digits).ptr;

	errno = 0;
	unsigned long long magnitude = strtoull(text, NULL, base);
	if (errno != 0)
		return NULL;
	return value_decimal(ar, str_of(str_printf(ar, "%s%llu", negative ? "-" : "", magnitude)));
}

/* Whether `rest`, the text after the decimal point, completes a float. */
static bool
ends_float(struct str rest)
{
	take(&rest, ASCII_DIGITS "_");
	if (rest.len == 0)
		return true;
	return rest.len > 2 && str_only(str_slice(rest, 0, 1), "eE") &&
	    str_only(str_slice(rest, 1, 2), "+-") && str_only(str_from(rest, 2), ASCII_DIGITS);
}

/* `body` is `text` without its sign, and starts with a digit. */
static struct value *
read_number(struct arena *ar, struct str text, struct str body)
{
	bool negative = text.ptr[0] == '-';
	struct str rest = body;

	if (str_skip(&rest, "0x"))
		return str_only(rest, ASCII_HEX "_") ? read_prefixed(ar, rest, 16, negative) :
						       value_str(ar, text);
	if (str_skip(&rest, "0b"))
		return str_only(rest, "01_") ? read_prefixed(ar, rest, 2, negative) :
					       value_str(ar, text);

	struct str whole = take(&rest, ASCII_DIGITS "_");
	bool leading_zero = whole.ptr[0] == '0';
	if (rest.len == 0) {
		if (leading_zero && !str_only(whole, "01234567_"))
			return value_str(ar, text);
		/* Salt strips leading zeros, but only from a number without a sign. */
		if (leading_zero && body.len < text.len)
			return read_prefixed(ar, whole, 8, negative);
		return value_decimal(ar, without_underscores(ar, text));
	}
	if (rest.ptr[0] == '.' && ends_float(str_from(rest, 1)))
		return value_float(ar, strtod(without_underscores(ar, text).ptr, NULL));

	double total = strtod(without_underscores(ar, whole).ptr, NULL);
	if (rest.ptr[0] != ':' || !take_sixtieths(&rest, &total))
		return value_str(ar, text);
	if (rest.len == 0 && !leading_zero)
		return total < 0x1p53 ? value_int(ar, (int64_t)(negative ? -total : total)) : NULL;
	if (!str_starts(rest, ".") ||
	    (rest.len > 1 && !str_only(str_from(rest, 1), ASCII_DIGITS "_")))
		return value_str(ar, text);
	total += strtod(without_underscores(ar, rest).ptr, NULL);
	return value_float(ar, negative ? -total : total);
}

struct value *
yaml_scalar(struct arena *ar, struct str text)
{
	/* Most scalars are words or paths, not numbers or one of the short words below. */
	if (text.len > strlen("false") && !str_only(str_slice(text, 0, 1), ASCII_DIGITS "+-."))
		return value_str(ar, text);
	if (text.len > 0 && isdigit((unsigned char)text.ptr[0]))
		return read_number(ar, text, text);
	if (text.len == 0 || is_word(text, "~ null Null NULL"))
		return value_none();
	if (is_word(text, "true True TRUE yes Yes YES on On ON"))
		return value_bool(true);
	if (is_word(text, "false False FALSE no No NO off Off OFF"))
		return value_bool(false);
	if (is_word(text, ".nan .NaN .NAN"))
		return value_float(ar, NAN);

	struct str body = str_from(text, text.ptr[0] == '-' || text.ptr[0] == '+');
	if (is_word(body, ".inf .Inf .INF"))
		return value_float(ar, text.ptr[0] == '-' ? -INFINITY : INFINITY);
	if (body.len > 0 && isdigit((unsigned char)body.ptr[0]))
		return read_number(ar, text, body);
	if (text.len > 1 && text.ptr[0] == '.' && isdigit((unsigned char)text.ptr[1]) &&
	    ends_float(str_from(text, 1)))
		return value_float(ar, strtod(without_underscores(ar, text).ptr, NULL));
	return value_str(ar, text);
}

static bool
take_digits(struct str *s, size_t least, size_t most, const char *then)
{
	size_t count = take(s, ASCII_DIGITS).len;

	return count >= least && count <= most && str_skip(s, then);
}

static bool
is_timestamp(struct str s)
{
	size_t len = s.len;

	if (!take_digits(&s, 4, 4, "-") || !take_digits(&s, 1, 2, "-") ||
	    !take_digits(&s, 1, 2, ""))
		return false;
	if (s.len == 0)
		return len == strlen("2001-02-03");
	if (!str_skip(&s, "T") && !str_skip(&s, "t") && take(&s, " \t").len == 0)
		return false;
	if (!take_digits(&s, 1, 2, ":") || !take_digits(&s, 2, 2, ":") ||
	    !take_digits(&s, 2, 2, ""))
		return false;
	if (str_skip(&s, "."))
		take(&s, ASCII_DIGITS);
	if (s.len == 0)
		return true;
	take(&s, " \t");
	if (take(&s, "+-").len != 1)
		return str_is(s, "Z");
	return take_digits(&s, 1, 2, "") && (!str_skip(&s, ":") || take_digits(&s, 2, 2, "")) &&
	    s.len == 0;
}

bool
yaml_needs_quotes(struct arena *ar, struct str text)
{
	return !value_is(yaml_scalar(ar, text), VALUE_STR) || is_word(text, "<< =") ||
	    is_timestamp(text);
}

struct value *
yaml_argument(struct arena *ar, struct str word)
{
	struct value *plain = value_str(ar, word);
	struct str trimmed = str_trim(word);
	struct err ignored;

	if (str_is(word, "None"))
		return value_none();
	if (trimmed.len == 0 || is_word(trimmed, "--- ... | ! >") ||
	    strpbrk(plain->str.ptr, "\t\r\n") != NULL)
		return plain;
	if (strchr(plain->str.ptr, '_') != NULL && str_only(trimmed, ASCII_DIGITS "_"))
		return plain;

	/* The parser would find nothing but this one scalar. */
	if (str_only(word, ASCII_ALNUM "_") && !isdigit((unsigned char)word.ptr[0]))
		return yaml_scalar(ar, word);

	struct value *parsed = yaml_load(ar, word, NULL, &ignored);
	if (parsed == NULL)
		return plain;
	if (value_is_container(parsed))
		return word.ptr[0] == (parsed->kind == VALUE_DICT ? '{' : '[') ? parsed : plain;
	if (strchr(plain->str.ptr, '#') != NULL &&
	    (parsed->kind == VALUE_STR || !value_given(parsed)))
		return plain;
	return parsed->kind == VALUE_BYTES ? plain : parsed;
}

struct value *
yaml_boolean(struct arena *ar, struct value *v)
{
	if (value_is(v, VALUE_STR))
		v = yaml_scalar(ar, str_trim(v->str));
	if (value_is(v, VALUE_INT) && (v->integer == 0 || v->integer == 1))
		return value_bool(v->integer == 1);
	return value_is(v, VALUE_BOOL) ? v : NULL;
}
