#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/version.h"

static int
sign_of(int number)
{
	return (number > 0) - (number < 0);
}

/* The first byte, or 0 at the end. */
static int
peek(struct str s)
{
	return s.len > 0 ? (unsigned char)s.ptr[0] : 0;
}

static struct str
take_run(struct str *s, int (*belongs)(int))
{
	size_t len = 0;

	while (len < s->len && belongs((unsigned char)s->ptr[len]))
		len++;
	struct str run = str_slice(*s, 0, len);
	*s = str_from(*s, len);
	return run;
}

/* Takes the digits off both and compares them as numbers, which may be of any size. */
static int
take_numbers(struct str *a, struct str *b)
{
	struct str x = take_run(a, isdigit);
	struct str y = take_run(b, isdigit);

	while (peek(x) == '0')
		x = str_from(x, 1);
	while (peek(y) == '0')
		y = str_from(y, 1);
	if (x.len != y.len)
		return x.len < y.len ? -1 : 1;
	return sign_of(str_compare(x, y));
}

struct str
version_without_epoch(struct str version)
{
	size_t colon = str_find(version, STR(":"));

	return colon == STR_NOT_FOUND ? version : str_from(version, colon + 1);
}

struct parts {
	struct str epoch;
	struct str upstream;
	struct str release;
};

static struct parts
parts_of(struct str version)
{
	struct str rest = version_without_epoch(version);
	size_t dash = MIN_OF(str_find_last(rest, STR("-")), rest.len);

	return (struct parts){ str_slice(version, 0, version.len - rest.len),
		str_slice(rest, 0, dash), str_from(rest, dash + 1) };
}

static int
order_by_parts(struct str a, struct str b, version_order *order, bool release_is_optional)
{
	struct parts x = parts_of(a);
	struct parts y = parts_of(b);
	int result = take_numbers(&x.epoch, &y.epoch);

	if (result == 0)
		result = order(x.upstream, y.upstream);
	if (result != 0 || (release_is_optional && (x.release.len == 0 || y.release.len == 0)))
		return result;
	return order(x.release, y.release);
}

/* A tilde sorts before the end, and letters before all other signs. */
static int
deb_weight(int c)
{
	if (c == '~')
		return -1;
	if (c == 0 || isdigit(c))
		return 0;
	return isalpha(c) ? c : c + 256;
}

static int
order_deb_part(struct str a, struct str b)
{
	int result = 0;

	while (result == 0 && (a.len > 0 || b.len > 0)) {
		result = sign_of(deb_weight(peek(a)) - deb_weight(peek(b)));
		if (isdigit(peek(a)) || isdigit(peek(b))) {
			result = result != 0 ? result : take_numbers(&a, &b);
		} else {
			a = str_from(a, 1);
			b = str_from(b, 1);
		}
	}
	return result;
}

int
version_order_deb(struct str a, struct str b)
{
	return order_by_parts(a, b, order_deb_part, false);
}

/* Takes a number or a word off both. A number is later than a word. */
static int
take_segments(struct str *a, struct str *b)
{
	bool numeric = isdigit(peek(*a)) != 0;

	if (numeric != (isdigit(peek(*b)) != 0))
		return numeric ? 1 : -1;
	if (numeric)
		return take_numbers(a, b);
	return sign_of(str_compare(take_run(a, isalpha), take_run(b, isalpha)));
}

static int
is_rpm_separator(int c)
{
	return !isalnum(c) && c != '~' && c != '^';
}

/* A tilde, then the end, then a caret, then any segment. */
static int
rpm_weight(int c)
{
	if (c == '~')
		return -1;
	return c == '^' ? 1 : 2 * (c != 0);
}

static int
order_rpm_part(struct str a, struct str b)
{
	int result = 0;

	while (result == 0 && (a.len > 0 || b.len > 0)) {
		take_run(&a, is_rpm_separator);
		take_run(&b, is_rpm_separator);
		result = sign_of(rpm_weight(peek(a)) - rpm_weight(peek(b)));
		if (result == 0 && isalnum(peek(a))) {
			result = take_segments(&a, &b);
		} else {
			a = str_from(a, 1);
			b = str_from(b, 1);
		}
	}
	return result;
}

int
version_order_rpm(struct str a, struct str b)
{
	return order_by_parts(a, b, order_rpm_part, true);
}

static int
is_separator(int c)
{
	return !isalnum(c);
}

static int
order_pacman_part(struct str a, struct str b)
{
	while (a.len > 0 && b.len > 0) {
		size_t gap_a = take_run(&a, is_separator).len;
		size_t gap_b = take_run(&b, is_separator).len;

		if (a.len == 0 || b.len == 0)
			break;
		if (gap_a != gap_b)
			return gap_a < gap_b ? -1 : 1;
		int result = take_segments(&a, &b);
		if (result != 0)
			return result;
	}
	if (a.len == 0 && b.len == 0)
		return 0;
	/* Letters that are left over mark a pre-release: 1.0rc comes before 1.0. */
	return (a.len == 0 && !isalpha(peek(b))) || isalpha(peek(a)) ? -1 : 1;
}

int
version_order_pacman(struct str a, struct str b)
{
	return order_by_parts(a, b, order_pacman_part, true);
}

/* Takes off what introduces the next number, and returns its rank. A letter ranks as itself. */
static int
take_apk_mark(struct str *s)
{
	static const char *const marks[] = { "_alpha", "_beta", "_pre", "_rc", NULL, "-r", "~",
		"_cvs", "_svn", "_git", "_hg", "_p" };
	int end = 0;
	int c = peek(*s);

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		if (marks[i] == NULL)
			end = (int)i;
		else if (str_skip(s, marks[i]))
			return (int)i;
	}
	*s = str_from(*s, 1);
	if (c == 0)
		return end;
	return c == '.' ? UCHAR_MAX + 1 : c;
}

int
version_order_apk(struct str a, struct str b)
{
	int result = take_numbers(&a, &b);

	while (result == 0 && (a.len > 0 || b.len > 0)) {
		result = sign_of(take_apk_mark(&a) - take_apk_mark(&b));
		if (result == 0)
			result = take_numbers(&a, &b);
	}
	return result;
}

static bool
meets(struct arena *ar, struct version_rules rules, struct str version, struct str condition)
{
	/* Each operator with what it accepts, for an earlier, an equal and a later version. */
	static const struct comparison {
		const char *sign;
		bool accepts[3];
	} comparisons[] = {
		{ "<=", { true, true, false } },
		{ ">=", { false, true, true } },
		{ "!=", { true, false, true } },
		{ "<>", { true, false, true } },
		{ "<<", { true, false, false } },
		{ ">>", { false, false, true } },
		{ "<", { true, false, false } },
		{ ">", { false, false, true } },
		{ "==", { false, true, false } },
		{ "=", { false, true, false } },
		{ "", { false, true, false } },
	};
	const struct comparison *c = comparisons;

	while (!str_skip(&condition, c->sign))
		c++;
	condition = str_trim(condition);
	bool equality = !c->accepts[0] && !c->accepts[2];
	bool ranged = strpbrk(c->sign, "<>") != NULL || (equality && rules.allow_updates);

	if (value_given(rules.ignore_epoch) ?
		value_truthy(rules.ignore_epoch) :
		!ranged && str_find(condition, STR(":")) == STR_NOT_FOUND) {
		version = version_without_epoch(version);
		condition = version_without_epoch(condition);
	}
	if (equality && str_glob(str_dup(ar, condition), str_dup(ar, version)))
		return true;
	int order = rules.order(version, condition);
	return c->accepts[order + 1] || (equality && rules.allow_updates && order > 0);
}

static bool
satisfies(struct arena *ar, struct version_rules rules, struct str version, struct str conditions)
{
	struct str condition;

	rules.allow_updates &= str_find(conditions, STR(",")) == STR_NOT_FOUND;
	while (str_next_field(&conditions, ",", &condition))
		if (!meets(ar, rules, version, str_trim(condition)))
			return false;
	return true;
}

struct value *
version_newest(struct arena *ar, struct version_rules rules, const struct value *versions,
    const struct value *conditions)
{
	for (size_t i = versions != NULL ? versions->len : 0; i-- > 0;)
		if (!value_given(conditions) ||
		    satisfies(ar, rules, versions->items[i]->str, conditions->str))
			return versions->items[i];
	return NULL;
}

void
version_add(struct arena *ar, version_order *order, struct value *packages, struct str name,
    struct str version)
{
	struct value *versions = dict_ensure(packages, str_dup(ar, name), VALUE_LIST);
	struct value *added = value_str(ar, version);
	size_t at = 0;

	if (list_find(versions, added) != CONTAINER_NOT_FOUND)
		return;
	while (at < versions->len && order(versions->items[at]->str, version) < 0)
		at++;
	list_insert(versions, at, added);
}
