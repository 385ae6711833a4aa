#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/grouping/host_list.h"
#include "data/container.h"
#include "data/value.h"

/* A longer number is not a count, and may not fit in an integer. */
#define DIGITS_MAX 18

/* A name, split at the number by which it is folded. `digits` is empty if it has none. */
struct name {
	struct str before;
	struct str digits;
	struct str after;
};

static struct str
digits_at(struct str text, size_t at)
{
	size_t end = at;

	while (end < text.len && isdigit((unsigned char)text.ptr[end]))
		end++;
	return str_slice(text, at, end);
}

int
host_list_compare(struct str a, struct str b)
{
	size_t at = 0;

	while (at < a.len && at < b.len) {
		struct str first = digits_at(a, at);
		struct str second = digits_at(b, at);

		if (first.len > 0 && second.len > 0 && first.len != second.len)
			return first.len < second.len ? -1 : 1;
		size_t end = at + MAX_OF(MIN_OF(first.len, second.len), 1);
		int order = str_compare(str_slice(a, at, end), str_slice(b, at, end));

		if (order != 0)
			return order;
		at = end;
	}
	return str_compare(a, b);
}

static int
compare_values(const void *a, const void *b)
{
	return host_list_compare(
	    (*(struct value *const *)a)->str, (*(struct value *const *)b)->str);
}

struct value *
host_list_sorted(struct arena *ar, const struct value *names)
{
	struct value *sorted = container_clone(ar, names);

	if (sorted->len > 1)
		qsort(sorted->items, sorted->len, sizeof(struct value *), compare_values);
	return sorted;
}

/* Splits at the next number from `*at` on, if there is one. */
static bool
next_split(struct str text, size_t *at, struct name *name)
{
	while (*at < text.len) {
		struct str digits = digits_at(text, *at);
		size_t start = *at;

		*at += MAX_OF(digits.len, 1);
		if (digits.len > 0 && digits.len <= DIGITS_MAX) {
			*name =
			    (struct name){ str_slice(text, 0, start), digits, str_from(text, *at) };
			return true;
		}
	}
	return false;
}

static const char *
pattern_of(struct arena *ar, const struct name *name)
{
	return str_printf(
	    ar, "%zu %.*s%.*s", name->before.len, STR_ARG(name->before), STR_ARG(name->after));
}

static int
compare_names(const void *first, const void *second)
{
	const struct name *a = first;
	const struct name *b = second;
	int order = host_list_compare(a->before, b->before);

	if (order == 0)
		order = host_list_compare(a->after, b->after);
	return order != 0 ? order : host_list_compare(a->digits, b->digits);
}

/* Of several numbers, as in web07.dc2, a name is split at the one that folds the most names. */
static struct name *
split_names(struct arena *ar, const struct value *texts)
{
	struct name *names = arena_array(ar, texts->len, sizeof(*names));
	struct value *counts = dict_new(ar);
	struct name name;

	for (size_t i = 0; i < texts->len; i++)
		for (size_t at = 0; next_split(texts->items[i]->str, &at, &name);) {
			const char *pattern = pattern_of(ar, &name);

			dict_set_int(counts, pattern, dict_int(counts, pattern, 0) + 1);
		}
	for (size_t i = 0; i < texts->len; i++) {
		int64_t most = 0;

		names[i] = (struct name){ texts->items[i]->str, STR(""), STR("") };
		for (size_t at = 0; next_split(texts->items[i]->str, &at, &name);) {
			int64_t count = dict_int(counts, pattern_of(ar, &name), 0);

			if (count >= most)
				names[i] = name;
			most = MAX_OF(most, count);
		}
	}
	qsort(names, texts->len, sizeof(*names), compare_names);
	return names;
}

static bool
fold_together(const struct name *a, const struct name *b)
{
	return a->digits.len > 0 && b->digits.len > 0 && str_equal(a->before, b->before) &&
	    str_equal(a->after, b->after);
}

/* 10 follows both 9 and 09, but 010 follows neither. */
static bool
follows(const struct name *a, const struct name *b)
{
	int64_t first;
	int64_t second;

	return fold_together(a, b) && str_to_int(a->digits, 10, &first) &&
	    str_to_int(b->digits, 10, &second) && second == first + 1 &&
	    (a->digits.len == b->digits.len ||
		(b->digits.ptr[0] != '0' && str_only(a->digits, "9")));
}

/* Folds the first name with those that go with it and fit. Returns how many that were. */
static size_t
add_folded(struct buf *out, const struct name *names, size_t len, size_t room)
{
	struct buf ranges = buf_new(out->arena);
	size_t around = out->len + names->before.len + strlen("[]") + names->after.len;
	size_t done = 0;

	do {
		size_t last = done;
		size_t fitted = ranges.len;

		while (last + 1 < len && follows(&names[last], &names[last + 1]))
			last++;
		buf_separate(&ranges, ",");
		buf_add(&ranges, names[done].digits);
		if (last > done)
			buf_printf(&ranges, "-%.*s", STR_ARG(names[last].digits));
		if (done > 0 && around + ranges.len > room) {
			buf_truncate(&ranges, fitted);
			break;
		}
		done = last + 1;
	} while (done < len && fold_together(names, &names[done]));
	buf_add(out, names->before);
	buf_printf(out, done > 1 ? "[%s]" : "%s", buf_text(&ranges));
	buf_add(out, names->after);
	return done;
}

/* Returns how many names were left out. */
static size_t
add_names(struct buf *out, const struct name *names, size_t len, size_t room)
{
	size_t done = 0;

	while (done < len) {
		size_t fitted = out->len;

		buf_separate(out, ", ");
		size_t count = add_folded(out, names + done, len - done, room);

		if (done > 0 && out->len > room) {
			buf_truncate(out, fitted);
			break;
		}
		done += count;
	}
	return len - done;
}

const char *
host_list_fold(struct arena *ar, const struct value *texts, size_t room)
{
	struct arena *scratch = arena_new();
	const struct name *names = split_names(scratch, texts);
	size_t ending = strlen(str_printf(scratch, " and %zu more", texts->len));
	struct buf list = buf_new(scratch);
	struct buf safe = buf_new(ar);

	if (add_names(&list, names, texts->len, room) > 0) {
		buf_truncate(&list, 0);
		size_t left = add_names(&list, names, texts->len, room - MIN_OF(room, ending));

		buf_printf(&list, " and %zu more", left);
	}
	utf8_add_for_terminal(&safe, str_of(str_replace(scratch, buf_str(&list), "\n", "\\n")));
	arena_free(scratch);
	return buf_text(&safe);
}
