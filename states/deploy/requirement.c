#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/url.h"
#include "states/deploy/requirement.h"

#define NAME "[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?"
#define CLAUSE "(?:===|[<>=!~]=|[<>])\\s*[^\\s,;()<>=]+"
#define NAMED \
	"\\s*(" NAME ")\\s*(?:\\[[^]]*\\])?\\s*(?:@\\s*[^\\s]+|\\(?\\s*((?:" CLAUSE \
	"\\s*,?\\s*)*)\\)?)\\s*(;.*)?$"
#define WHEEL "(?:^|/)([^/-]+)-([^/-]+)-[^/]+\\.whl(?:#.*)?$"
#define EGG "[#&]egg=(" NAME ")"
#define LOCATION "^\\.|/|\\.(?:tar\\.gz|tgz|tar\\.bz2|tar\\.xz|zip)$"
#define VERSION_PARTS \
	"v?(?:(\\d+)!)?(\\d+(?:\\.\\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\\d*))?" \
	"(?:(?|-(\\d+)|[-_.]?(?:post|rev|r)[-_.]?(\\d*)))?(?:[-_.]?dev[-_.]?(\\d*))?(?:\\+(.+))?$"

/* The parts of a version that follow its release, in the order in which they are compared. */
enum suffix {
	SUFFIX_PHASE,
	SUFFIX_PHASE_NUMBER,
	SUFFIX_POST,
	SUFFIX_DEV,
	SUFFIX_COUNT,
};

enum phase {
	PHASE_DEV,
	PHASE_ALPHA,
	PHASE_BETA,
	PHASE_CANDIDATE,
	PHASE_FINAL,
};

#define NO_POST (-1)
#define NO_DEV INT64_MAX

struct version {
	int64_t epoch; /* -1 for what is no version */
	struct str release;
	int64_t suffixes[SUFFIX_COUNT];
	struct str local;
};

/* The regular expression with its groups, or NULL if it does not match. */
static struct regex *
match(struct arena *ar, const char *pattern, unsigned flags, struct str text)
{
	struct err ignored;
	struct regex *regex =
	    regex_compile(ar, str_of(pattern), flags | REGEX_IGNORECASE | REGEX_BYTES, &ignored);

	return regex != NULL && regex_search(regex, text, 0, &ignored) > 0 ? regex : NULL;
}

static const char *
group_text(struct arena *ar, const struct regex *regex, size_t number)
{
	struct str group;

	return regex_group(regex, number, &group) ? str_dup(ar, group) : "";
}

int
requirement_parse(struct arena *ar, const char *text, struct requirement *r, struct err *e)
{
	struct str line = str_of(text);
	const struct regex *found = match(ar, WHEEL, 0, line);

	*r = (struct requirement){ .specifier = "" };
	if (found != NULL) {
		r->specifier = str_printf(ar, "==%s", group_text(ar, found, 2));
	} else if ((found = match(ar, EGG, 0, line)) == NULL) {
		if ((strchr(text, '@') == NULL || match(ar, NAMED, REGEX_ANCHORED, line) == NULL) &&
		    match(ar, LOCATION, 0, line) != NULL && *text != '-')
			return 0;
		if ((found = match(ar, NAMED, REGEX_ANCHORED, line)) == NULL)
			return err_set(e, "'%s' is not a requirement such as name or name==1.0",
			    url_redacted(ar, text));
		r->specifier = group_text(ar, found, 2);
		r->has_extras = text[strcspn(text, "[;@")] == '[';
		r->has_marker = *group_text(ar, found, 3) != '\0';
	}
	r->name = group_text(ar, found, 1);
	return 0;
}

const char *
requirement_key(struct arena *ar, const char *name)
{
	struct buf key = buf_new(ar);

	for (; *name != '\0'; name++) {
		if (strchr("-_.", *name) == NULL)
			buf_add_char(&key, tolower((unsigned char)*name));
		else if (!str_ends(buf_str(&key), "-"))
			buf_add_char(&key, '-');
	}
	return buf_text(&key);
}

static int64_t
number_of(struct str digits)
{
	int64_t number;

	return str_to_int(digits, 10, &number) ? number : 0;
}

static int64_t
group_number(const struct regex *regex, size_t number, int64_t absent)
{
	struct str digits;

	return regex_group(regex, number, &digits) ? number_of(digits) : absent;
}

static struct version
version_of(struct arena *ar, struct str text)
{
	const struct regex *parts = match(ar, VERSION_PARTS, REGEX_ANCHORED, str_trim(text));
	struct version v = { .epoch = -1, .release = STR(""), .local = text };
	struct str phase;

	if (parts == NULL)
		return v;
	v.epoch = group_number(parts, 1, 0);
	regex_group(parts, 2, &v.release);
	v.suffixes[SUFFIX_PHASE] = PHASE_FINAL;
	v.suffixes[SUFFIX_PHASE_NUMBER] = group_number(parts, 4, 0);
	v.suffixes[SUFFIX_POST] = group_number(parts, 5, NO_POST);
	v.suffixes[SUFFIX_DEV] = group_number(parts, 6, NO_DEV);
	v.local = str_of(requirement_key(ar, group_text(ar, parts, 7)));
	if (regex_group(parts, 3, &phase)) {
		int letter = tolower((unsigned char)*phase.ptr);

		v.suffixes[SUFFIX_PHASE] = letter == 'b' ? PHASE_BETA : PHASE_CANDIDATE;
		if (letter == 'a')
			v.suffixes[SUFFIX_PHASE] = PHASE_ALPHA;
	} else if (v.suffixes[SUFFIX_POST] == NO_POST && v.suffixes[SUFFIX_DEV] != NO_DEV) {
		v.suffixes[SUFFIX_PHASE] = PHASE_DEV;
	}
	return v;
}

static int
order_of(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

/* Takes the next number off a release, which goes on with zeros for ever. */
static int64_t
next_number(struct str *release)
{
	struct str digits;

	if (!str_cut(*release, ".", &digits, release))
		*release = STR("");
	return number_of(digits);
}

/* With `prefix`, only as far as `b` goes. */
static int
compare_releases(struct version a, struct version b, bool prefix)
{
	int order = order_of(a.epoch, b.epoch);

	while (order == 0 && (b.release.len > 0 || (a.release.len > 0 && !prefix)))
		order = order_of(next_number(&a.release), next_number(&b.release));
	return order;
}

/* Leaves the local parts aside. */
static int
compare_public(struct version a, struct version b)
{
	int order = compare_releases(a, b, false);

	for (size_t i = 0; order == 0 && i < SUFFIX_COUNT; i++)
		order = order_of(a.suffixes[i], b.suffixes[i]);
	return order;
}

int
requirement_compare_versions(struct arena *ar, const char *first, const char *second)
{
	struct version a = version_of(ar, str_of(first));
	struct version b = version_of(ar, str_of(second));
	int order = compare_public(a, b);

	return order != 0 ? order : strverscmp(str_dup(ar, a.local), str_dup(ar, b.local));
}

static bool
is_equal(struct arena *ar, struct version have, struct str wanted)
{
	if (str_ends(wanted, ".*"))
		return compare_releases(
			   have, version_of(ar, str_slice(wanted, 0, wanted.len - 2)), true) == 0;
	struct version other = version_of(ar, wanted);
	return compare_public(have, other) == 0 &&
	    (other.local.len == 0 || str_equal(have.local, other.local));
}

static bool
clause_allows(struct arena *ar, struct str clause, const char *version)
{
	struct version have = version_of(ar, str_of(version));
	struct str sign = str_slice(clause, 0, strspn(clause.ptr, "<>=!~"));
	struct str text = str_trim(str_from(clause, sign.len));
	struct version bound = version_of(ar, text);
	int order = compare_public(have, bound);

	if (str_is(sign, "==="))
		return str_is(text, version);
	if (str_is(sign, "==") || str_is(sign, "!="))
		return is_equal(ar, have, text) == str_is(sign, "==");
	if (str_is(sign, "~=")) {
		bound.release = str_slice(bound.release, 0, str_find_last(bound.release, STR(".")));
		return order >= 0 && compare_releases(have, bound, true) == 0;
	}
	if (order == 0)
		return str_ends(sign, "=");
	return (order < 0) == str_starts(sign, "<");
}

bool
requirement_allows(struct arena *ar, const struct requirement *r, const char *version)
{
	struct str rest = str_of(r->specifier);
	struct str clause;

	while (str_next_field(&rest, ",", &clause))
		if (str_trim(clause).len > 0 && !clause_allows(ar, str_trim(clause), version))
			return false;
	return true;
}
