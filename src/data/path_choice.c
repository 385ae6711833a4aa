#include "base/arena.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/path_choice.h"
#include "data/show.h"
#include "data/value.h"

int
path_choice_matches(const struct value *patterns, const char *path, struct err *e)
{
	struct arena *ar = arena_new();
	int matches = 0;

	for (size_t i = 0; matches == 0 && i < patterns->len; i++) {
		struct str pattern = value_show(ar, patterns->items[i]);

		matches = str_skip(&pattern, "E@") ?
		    regex_test(ar, pattern, 0, utf8_repair(ar, str_of(path)), e) :
		    str_glob(pattern.ptr, path);
	}
	arena_free(ar);
	return matches;
}

int
path_choice_takes(struct path_choice choice, const char *path, struct err *e)
{
	int64_t depth = 0;

	for (const char *at = path; *at != '\0'; at++)
		depth += *at == '/';
	if (choice.maxdepth >= 0 && depth > choice.maxdepth)
		return 0;
	int included =
	    choice.include_pat->len > 0 ? path_choice_matches(choice.include_pat, path, e) : 1;
	if (included <= 0)
		return included;
	int excluded = path_choice_matches(choice.exclude_pat, path, e);
	return excluded < 0 ? -1 : !excluded;
}
