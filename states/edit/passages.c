/*
 * A passage and the lines that hold it are the same bytes but for white space. So a hash of those
 * bytes tells where to compare, and all passages of one length take a single pass over the lines.
 */

#include <ctype.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/line.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/passages.h"

#define WHITE_SPACE " \t\r\n\v\f"
#define MULTIPLIER 0x9e3779b97f4a7c15

/* The number and the polynomial hash of the bytes so far that are not white space. */
struct sum {
	size_t len;
	uint64_t hash;
};

/* The start of a line, or the end of the file. */
struct mark {
	size_t offset;
	struct sum sum;
};

struct search {
	struct arena *arena;
	struct str file;
	const struct value *passages;
	bool exact;
	struct mark *marks;
	size_t mark_count;
	bool *found;
};

/* Whether `file` starts with the words of `text`, and a line ends after them. */
static bool
starts_with_words(struct str file, struct str text)
{
	struct str word;

	while (str_next_word(&text, &word)) {
		file = text_strip_left(file, WHITE_SPACE);
		if (!str_equal(str_slice(file, 0, word.len), word))
			return false;
		file = str_from(file, word.len);
	}
	file = text_strip_left(file, " \t\r\v\f");
	return file.len == 0 || file.ptr[0] == '\n';
}

bool
passages_is_start(struct str file, struct str lines)
{
	struct str wanted;
	struct str present;

	while (text_next_line(&lines, &wanted))
		if (!text_next_line(&file, &present) ||
		    !str_equal(text_chomp(wanted), text_chomp(present)))
			return false;
	return true;
}

static bool
is_at(const struct search *s, size_t number, const struct mark *start)
{
	struct str text = value_show(s->arena, s->passages->items[number]);
	struct str rest = str_from(s->file, start->offset);

	if (!s->exact)
		return starts_with_words(rest, text);
	return passages_is_start(rest, text) ||
	    passages_is_start(text_strip_left(rest, TEXT_BLANKS), text);
}

static struct sum
sum_with(struct sum sum, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		unsigned char byte = (unsigned char)text.ptr[i];

		if (byte > ' ' || !isspace(byte))
			sum = (struct sum){ sum.len + 1, sum.hash * MULTIPLIER + byte };
	}
	return sum;
}

static void
mark_lines(struct search *s)
{
	struct str line;

	for (struct str rest = s->file; text_next_line(&rest, &line);)
		s->mark_count++;
	struct mark *mark = s->marks = arena_array(s->arena, ++s->mark_count, sizeof(*mark));

	for (struct str rest = s->file; text_next_line(&rest, &line); mark++)
		mark[1] = (struct mark){ mark->offset + line.len, sum_with(mark->sum, line) };
}

/* `by_hash` has lists of the numbers of the passages of this length that are still sought. */
static void
find_of_length(const struct search *s, size_t len, const struct value *by_hash)
{
	const struct mark *last = s->marks + s->mark_count - 1;
	const struct mark *end = s->marks;
	uint64_t shift = 1;

	for (size_t i = 0; i < len; i++)
		shift *= MULTIPLIER;
	for (const struct mark *start = s->marks; start <= last; start++) {
		while (end < last && end->sum.len < start->sum.len + len)
			end++;
		if (end->sum.len != start->sum.len + len)
			continue;
		struct value hash = { .kind = VALUE_INT,
			.integer = (int64_t)(end->sum.hash - start->sum.hash * shift) };
		struct value *sought = dict_find(by_hash, &hash);

		for (size_t i = sought != NULL ? sought->len : 0; i-- > 0;) {
			size_t number = (size_t)sought->items[i]->integer;

			s->found[number] = is_at(s, number, start);
			if (s->found[number])
				container_remove_at(sought, i);
		}
	}
}

static struct value *
group_of(struct arena *ar, struct value *groups, uint64_t number, enum value_kind kind)
{
	struct value *key = value_int(ar, (int64_t)number);

	if (dict_find(groups, key) == NULL)
		dict_put(groups, key, container_new(ar, kind));
	return dict_find(groups, key);
}

const bool *
passages_find(struct arena *ar, struct str file, const struct value *passages, bool exact)
{
	struct search s = { ar, file, passages, exact,
		.found = arena_array(ar, passages->len, sizeof(bool)) };
	struct value *by_length = dict_new(ar);

	for (size_t i = 0; i < passages->len; i++) {
		struct sum sum = sum_with((struct sum){ 0 }, value_show(ar, passages->items[i]));
		struct value *by_hash = group_of(ar, by_length, sum.len, VALUE_DICT);

		list_add(group_of(ar, by_hash, sum.hash, VALUE_LIST), value_int(ar, (int64_t)i));
	}
	mark_lines(&s);
	for (size_t i = 0; i < by_length->len; i++)
		find_of_length(&s, (size_t)by_length->keys[i]->integer, by_length->items[i]);
	return s.found;
}
