#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/ascii.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/checksum.h"

int
checksum_parse(struct arena *ar, const char *text, struct checksum *sum, struct err *e)
{
	size_t split = strcspn(text, "=:");
	bool typed = text[split] != '\0';
	struct str hex = str_trim(str_of(typed ? text + split + 1 : text));
	enum digest_kind named;

	if (!str_only(hex, ASCII_HEX) || !digest_by_length(hex.len, &sum->kind))
		return err_set(e,
		    "the hash '%s' is invalid: give the digits of an MD5, SHA-1 or SHA-2 "
		    "hash, TYPE=DIGITS, or the URL of a file of hashes",
		    url_redacted(ar, text));
	sum->hex = str_ascii_lower(ar, hex);
	if (!typed)
		return 0;
	if (digest_by_name(str_dup(ar, str_trim((struct str){ text, split })), &named, e) < 0)
		return -1;
	if (named != sum->kind)
		return err_set(
		    e, "the hash '%s' has the length of %s", text, digest_name(sum->kind));
	return 0;
}

/* The first word of a line that can be a hash. */
static struct checksum
hash_in(struct arena *ar, struct str line)
{
	struct checksum sum = { .hex = NULL };

	for (size_t start = 0; start < line.len && sum.hex == NULL;) {
		size_t end = start;

		while (end < line.len && isalnum((unsigned char)line.ptr[end]))
			end++;
		struct str word = str_slice(line, start, end);
		if (str_only(word, ASCII_HEX) && digest_by_length(word.len, &sum.kind))
			sum.hex = str_ascii_lower(ar, word);
		start = end + 1;
	}
	return sum;
}

/* A line ends with the short name, starts with the full one, or is BSD's "SHA256 (name) = ...". */
static bool
line_names(struct arena *ar, struct str line, const char *full, const char *short_name)
{
	size_t len = strlen(short_name);
	struct str rest = line;

	if (line.len > len && str_ends(line, short_name) &&
	    strchr(" \t\\/*", line.ptr[line.len - len - 1]) != NULL)
		return true;
	if (str_skip(&rest, full) && rest.len > 0 && isspace((unsigned char)rest.ptr[0]))
		return true;
	return str_find(line, str_of(str_printf(ar, "(%s) = ", short_name))) != STR_NOT_FOUND;
}

/* Lower is better. */
static int
rank_of(struct arena *ar, struct str line, const struct checksum_names *names)
{
	if (names->given != NULL && line_names(ar, line, names->given, names->given))
		return 0;
	if (names->destination != NULL &&
	    line_names(ar, line, names->destination, path_basename(names->destination)))
		return 1;
	if (names->source != NULL &&
	    line_names(ar, line, names->source, url_basename(ar, names->source)))
		return 2;
	return 3;
}

int
checksum_find(struct arena *ar, struct str list, struct checksum_names names, struct checksum *sum,
    struct err *e)
{
	int best = INT_MAX;
	struct str line;

	while (str_next_line(&list, &line)) {
		struct checksum found = hash_in(ar, line);
		int rank = found.hex != NULL ? rank_of(ar, str_trim(line), &names) : INT_MAX;

		if (rank < best) {
			best = rank;
			*sum = found;
		}
	}
	return best < INT_MAX ? 0 : err_set(e, "there is no hash in it");
}

bool
checksum_matches(struct arena *ar, struct checksum sum, const char *path)
{
	struct err ignored;
	const char *hex = fs_is_file(path) ? digest_of_file(ar, sum.kind, path, &ignored) : NULL;

	return hex != NULL && strcmp(hex, sum.hex) == 0;
}

const char *
checksum_of_file(struct arena *ar, const char *type, const char *path, struct err *e)
{
	enum digest_kind kind;

	return digest_by_name(type, &kind, e) < 0 ? NULL : digest_of_file(ar, kind, path, e);
}

struct value *
checksum_to_value(struct arena *ar, struct checksum sum)
{
	struct value *v = dict_new(ar);

	dict_set_text(v, "hash_type", digest_name(sum.kind));
	dict_set_text(v, "hsum", sum.hex);
	return v;
}
