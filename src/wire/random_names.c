#include <string.h>

#include "base/ascii.h"
#include "base/str.h"
#include "wire/random_names.h"

#define RANDOM_SIZE_MIN 16
#define SCRATCH_DIGITS 12

static size_t
span(struct str text, size_t at, const char *bytes)
{
	size_t end = at;

	while (str_only(str_slice(text, end, end + 1), bytes))
		end++;
	return end - at;
}

/* The tag that -W gives the thin's folder, as in .root_TAG_thin. */
static size_t
tag_length(struct str text, size_t at)
{
	size_t len = span(text, at, ASCII_HEX_LOWER);

	return len >= RANDOM_SIZE_MIN && str_starts(str_from(text, at + len), "_thin") ? len : 0;
}

size_t
random_names_length(struct str text, size_t at)
{
	struct str before = str_slice(text, 0, at);

	if (str_ends(before, "_"))
		return tag_length(text, at);
	if (!str_ends(before, "thinctl-") && !str_ends(before, "thinctl-run-"))
		return 0;
	size_t len = span(text, at, ASCII_HEX_LOWER "-");

	if (len < RANDOM_SIZE_MIN)
		return 0;
	/* A state's scratch folder is right below the run's. */
	if (str_starts(str_from(text, at + len), "/") &&
	    span(text, at + len + 1, ASCII_HEX_LOWER) == SCRATCH_DIGITS)
		len += strlen("/") + SCRATCH_DIGITS;
	return len;
}
