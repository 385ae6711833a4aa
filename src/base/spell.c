#include <string.h>
#include <strings.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"

#define LONGEST_NAME 64

/* The number of edits between two names, ignoring case. Swapping two neighbours is one edit. */
static size_t
edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

	for (size_t i = 0; i <= a_len; i++) {
		for (size_t j = 0; j <= b_len; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = (unsigned char)(i + j);
				continue;
			}
			int best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
			best = MIN_OF(best, MIN_OF(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN_OF(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (unsigned char)best;
		}
	}
	return cost[a_len][b_len];
}

struct spelling
spell_start(const char *written)
{
	size_t len = strlen(written);

	/* One more than the largest distance that still looks like a typo. */
	return (struct spelling){ .written = written,
		.distance = 1 + (size_t)(len > 2) + (size_t)(len > 6) };
}

void
spell_consider(struct spelling *s, const char *candidate)
{
	size_t written_len = strlen(s->written);
	size_t candidate_len = strlen(candidate);

	if (written_len > LONGEST_NAME || candidate_len > LONGEST_NAME ||
	    strcmp(s->written, candidate) == 0)
		return;
	size_t distance = edit_distance(s->written, written_len, candidate, candidate_len);
	if (distance < s->distance) {
		s->distance = distance;
		s->best = candidate;
	}
}

void
spell_consider_words(struct arena *ar, struct spelling *s, const char *words)
{
	struct str rest = str_of(words);
	struct str word;

	while (str_next_word(&rest, &word))
		spell_consider(s, str_dup(ar, word));
}

void
spell_suggest(const struct spelling *s, struct err *e)
{
	if (s->best != NULL)
		err_append(e, "; did you mean '%s'?", s->best);
}
