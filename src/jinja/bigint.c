#include <inttypes.h>
#include <openssl/bn.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/bigint.h"
#include "jinja/operators.h"

/* A few more bits than a number of VALUE_DIGITS_MAX decimal digits needs. */
#define BITS_MAX 14300

static void
must(bool succeeded)
{
	if (!succeeded)
		log_fatal("out of memory in arithmetic");
}

static BIGNUM *
load(struct arena *ar, const struct value *v)
{
	BIGNUM *number = NULL;
	int64_t small;

	must(BN_dec2bn(&number,
		 value_as_int(v, &small) ? str_printf(ar, "%" PRId64, small) : v->str.ptr) > 0);
	return number;
}

/* Frees `number`, which is NULL for a result that was too large to work out. */
static struct value *
store(struct arena *ar, BIGNUM *number, struct err *e)
{
	char *digits = number == NULL ? NULL : BN_bn2dec(number);
	struct value *v = digits == NULL ? NULL : value_decimal(ar, str_of(digits));

	OPENSSL_free(digits);
	BN_free(number);
	return v != NULL ? v :
			   err_null(e, "an integer may have at most %d digits", VALUE_DIGITS_MAX);
}

struct value *
bigint_parse(struct arena *ar, struct str text, int base, struct err *e)
{
	struct str digits = text;
	int64_t small;

	if (str_to_int(text, base, &small))
		return value_int(ar, small);
	bool negative = str_skip(&digits, "-");
	if (!negative)
		str_skip(&digits, "+");

	BIGNUM *number = BN_new();
	must(number != NULL);
	for (size_t i = 0; i < MAX_OF(digits.len, 1) && BN_num_bits(number) <= BITS_MAX; i++) {
		if (!str_to_int(str_slice(digits, i, i + 1), base, &small)) {
			BN_free(number);
			return err_null(
			    e, "'%.*s' is not an integer in base %d", STR_ARG(text), base);
		}
		must(BN_mul_word(number, (BN_ULONG)base) && BN_add_word(number, (BN_ULONG)small));
	}
	BN_set_negative(number, negative);
	return store(ar, number, e);
}

const char *
bigint_digits(struct arena *ar, const struct value *v, int base)
{
	BIGNUM *number = load(ar, v);
	size_t at = (size_t)BN_num_bits(number) + 1;
	char *text = arena_alloc(ar, at + 1);

	BN_set_negative(number, 0);
	do
		text[--at] = ASCII_DIGITS ASCII_LOWER[BN_div_word(number, (BN_ULONG)base)];
	while (!BN_is_zero(number));
	BN_free(number);
	return text + at;
}

/* Python rounds a quotient down; OpenSSL rounds it towards zero. */
static void
divide(BIGNUM *result, bool want_remainder, const BIGNUM *a, const BIGNUM *b, BN_CTX *scratch)
{
	BIGNUM *other = BN_new();
	BIGNUM *quotient = want_remainder ? other : result;
	BIGNUM *remainder = want_remainder ? result : other;

	must(other != NULL && BN_div(quotient, remainder, a, b, scratch));
	if (!BN_is_zero(remainder) && BN_is_negative(remainder) != BN_is_negative(b))
		must(BN_sub_word(quotient, 1) && BN_add(remainder, remainder, b));
	BN_free(other);
}

static bool
power_fits(const BIGNUM *base, const BIGNUM *exponent)
{
	int bits = BN_num_bits(base) - 1;

	return bits <= 0 ||
	    (BN_num_bits(exponent) < 16 && (BN_ULONG)bits * BN_get_word(exponent) <= BITS_MAX);
}

struct value *
bigint_arithmetic(struct arena *ar, enum jinja_op op, const struct value *left,
    const struct value *right, struct err *e)
{
	BN_CTX *scratch = BN_CTX_new();
	BIGNUM *a = load(ar, left);
	BIGNUM *b = load(ar, right);
	BIGNUM *result = NULL;

	must(scratch != NULL);
	if (op != OP_POWER || power_fits(a, b)) {
		result = BN_new();
		must(result != NULL);
		if (op == OP_ADD)
			must(BN_add(result, a, b));
		else if (op == OP_SUBTRACT)
			must(BN_sub(result, a, b));
		else if (op == OP_MULTIPLY)
			must(BN_mul(result, a, b, scratch));
		else if (op == OP_POWER)
			must(BN_exp(result, a, b, scratch));
		else
			divide(result, op == OP_REMAINDER, a, b, scratch);
	}
	BN_free(a);
	BN_free(b);
	BN_CTX_free(scratch);
	return store(ar, result, e);
}
