#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/apt_stanza.h"
#include "thin/agent.h"

#define DIMENSIONS 3
#define FALSE_WORDS "0 no false without off disable"

static const char *const dimension_fields[DIMENSIONS] = { "Types", "URIs", "Suites" };

/* The options that apt reads from a stanza. It has no field for the others. */
static const struct {
	const char *field;
	const char *option;
} options[] = {
	{ "Architectures-Add", "arch+" },
	{ "Architectures-Remove", "arch-" },
	{ "Languages", "lang" },
	{ "Languages-Add", "lang+" },
	{ "Languages-Remove", "lang-" },
	{ "Targets", "target" },
	{ "Targets-Add", "target+" },
	{ "Targets-Remove", "target-" },
	{ "Trusted", "trusted" },
	{ "Check-Valid-Until", "check-valid-until" },
	{ "Valid-Until-Min", "valid-until-min" },
	{ "Valid-Until-Max", "valid-until-max" },
	{ "Check-Date", "check-date" },
	{ "Date-Max-Future", "date-max-future" },
	{ "PDiffs", "pdiffs" },
	{ "By-Hash", "by-hash" },
	{ "Snapshot", "snapshot" },
};

/* Lines that one stanza can stand for. */
struct block {
	struct value *dimensions[DIMENSIONS];
	struct value *fields; /* the others, each with its list of words */
	const struct apt_line *line; /* any one of them */
};

void
apt_lines_add(struct arena *ar, struct apt_lines *lines, const struct apt_line *line)
{
	lines->items =
	    arena_reserve(ar, lines->items, lines->len, &lines->capacity, sizeof(*lines->items));
	lines->items[lines->len++] = *line;
}

static struct str
line_at(const struct apt_stanza *s, size_t number)
{
	return text_file_line(s->file, number);
}

static bool
is_comment(struct str line)
{
	return str_starts(line, "#");
}

/* To apt, a line of blanks continues a field too, and does not end the stanza. */
static bool
is_continuation(struct str line)
{
	return str_starts(line, " ") || str_starts(line, "\t");
}

static bool
starts_field(struct str line)
{
	return line.len > 0 && !is_comment(line) && !is_continuation(line);
}

bool
apt_stanza_next(struct apt_stanza *s)
{
	size_t count = text_file_count(s->file);

	for (s->start = s->end; s->start < count && !starts_field(line_at(s, s->start));)
		s->start++;
	for (s->end = s->start; s->end < count && line_at(s, s->end).len > 0;)
		s->end++;
	return s->start < count;
}

/* The number of a field's first line, or `end`. Of two with one name, apt takes the last. */
static size_t
find_field(const struct apt_stanza *s, const char *name)
{
	struct arena *ar = s->file->task->arena;
	const char *wanted = str_ascii_lower(ar, str_of(name));
	struct str found;
	struct str value;

	for (size_t n = s->end; n-- > s->start;)
		if (starts_field(line_at(s, n)) && str_cut(line_at(s, n), ":", &found, &value) &&
		    strcmp(str_ascii_lower(ar, str_trim(found)), wanted) == 0)
			return n;
	return s->end;
}

/* The number of the line after a field's last word. Comments may stand between its lines. */
static size_t
field_end(const struct apt_stanza *s, size_t first)
{
	size_t end = first + 1;

	for (size_t n = end; n < s->end && !starts_field(line_at(s, n)); n++)
		if (!is_comment(line_at(s, n)) && str_trim(line_at(s, n)).len > 0)
			end = n + 1;
	return MIN_OF(end, s->end);
}

/* The part of a line that holds words. */
static struct str
value_in(struct str line)
{
	if (is_comment(line))
		return str_from(line, line.len);
	return starts_field(line) ? str_from(line, str_find(line, STR(":")) + 1) : line;
}

static struct value *
read_field(const struct apt_stanza *s, const char *name)
{
	struct arena *ar = s->file->task->arena;
	struct value *words = list_new(ar);
	size_t first = find_field(s, name);
	struct str word;

	for (size_t n = first, end = field_end(s, first); n < end; n++)
		for (struct str rest = value_in(line_at(s, n)); str_next_word(&rest, &word);)
			list_add(words, value_str(ar, word));
	return words;
}

static bool
has_comment(const struct apt_stanza *s)
{
	return s->end > s->start && is_comment(line_at(s, s->end - 1));
}

/* What all of its lines have in common. */
static struct apt_line
read_settings(const struct apt_stanza *s)
{
	struct arena *ar = s->file->task->arena;
	struct str enabled = value_join(ar, read_field(s, "Enabled"), " ");
	struct apt_line line = { .file = s->file->name,
		.valid = true,
		.disabled = enabled.len > 0 && str_among(str_ascii_lower(ar, enabled), FALSE_WORDS),
		.architectures = read_field(s, "Architectures"),
		.options = list_new(ar),
		.comps = read_field(s, "Components"),
		.signed_by = value_join(ar, read_field(s, "Signed-By"), ",").ptr,
		.comment = "" };

	if (str_starts(str_of(line.signed_by), "-----BEGIN"))
		line.signed_by = APT_EMBEDDED_KEY;
	if (has_comment(s))
		line.comment = str_dup(ar, str_trim(str_from(line_at(s, s->end - 1), 1)));
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		struct str words = value_join(ar, read_field(s, options[i].field), ",");

		if (words.len > 0)
			list_add(
			    line.options, value_printf(ar, "%s=%s", options[i].option, words.ptr));
	}
	return line;
}

struct apt_lines
apt_stanza_read(const struct apt_stanza *s)
{
	struct arena *ar = s->file->task->arena;
	const struct value *types = read_field(s, "Types");
	const struct value *uris = read_field(s, "URIs");
	const struct value *suites = read_field(s, "Suites");
	struct apt_line line = read_settings(s);
	struct apt_lines lines = { 0 };

	for (size_t n = 0; n < types->len * uris->len * suites->len; n++) {
		line.type = types->items[n / suites->len / uris->len]->str.ptr;
		line.uri = uris->items[n / suites->len % uris->len]->str.ptr;
		line.dist = suites->items[n % suites->len]->str.ptr;
		apt_line_format(ar, &line);
		apt_lines_add(ar, &lines, &line);
	}
	return lines;
}

static struct value *
words_of(struct arena *ar, const char *with_commas)
{
	return list_split(ar, value_text(ar, with_commas), ",");
}

/* The fields that say what a line does, apart from its type, address and suite. */
static struct value *
fields_of(struct task *t, const struct apt_line *line)
{
	struct value *fields = dict_new(t->arena);

	dict_set(fields, "Components", line->comps);
	dict_set(fields, "Architectures", line->architectures);
	dict_set(fields, "Signed-By", words_of(t->arena, line->signed_by));
	for (size_t k = 0; k < COUNT_OF(options); k++)
		dict_set(fields, options[k].field, list_new(t->arena));
	for (size_t i = 0; i < line->options->len; i++) {
		struct str name;
		struct str value = STR("");
		size_t k = 0;

		str_cut(line->options->items[i]->str, "=", &name, &value);
		while (k < COUNT_OF(options) && !str_is(name, options[k].option))
			k++;
		if (k == COUNT_OF(options))
			return err_null(t->err,
			    "apt does not read the option %.*s from a .sources file; use a .list "
			    "file",
			    STR_ARG(name));
		dict_set(fields, options[k].field, words_of(t->arena, str_dup(t->arena, value)));
	}
	dict_set(fields, "Enabled", words_of(t->arena, line->disabled ? "no" : "yes"));
	return fields;
}

static int
insert_line(struct apt_stanza *s, size_t number, const char *text)
{
	s->end++;
	return text_file_insert(s->file, number, str_of(text));
}

static void
remove_lines(struct apt_stanza *s, size_t start, size_t end)
{
	for (; end > start; end--, s->end--)
		text_file_remove(s->file, end - 1);
}

/* A line without the words that are not in `kept`, and with those in `added`. */
static struct str
edited(struct arena *ar, struct str line, const struct value *kept, const struct value *added)
{
	struct str rest = value_in(line);
	struct buf text = buf_new(ar);
	struct str word;

	buf_add(&text, str_slice(line, 0, line.len - rest.len));
	for (struct str from = rest; str_next_word(&rest, &word); from = rest)
		if (list_find(kept, value_str(ar, word)) != CONTAINER_NOT_FOUND)
			buf_add(&text, str_slice(from, 0, from.len - rest.len));
	for (size_t i = 0; added != NULL && i < added->len; i++)
		buf_printf(&text, " %s", added->items[i]->str.ptr);
	return str_equal(buf_str(&text), str_trim_right(line)) ? line : buf_str(&text);
}

static int
write_field(struct apt_stanza *s, const char *name, const struct value *words)
{
	struct arena *ar = s->file->task->arena;
	const struct value *present = read_field(s, name);
	struct value *added = list_new(ar);
	size_t first = find_field(s, name);

	if (words->len == 0) {
		for (; first < s->end; first = find_field(s, name))
			remove_lines(s, first, field_end(s, first));
		return 0;
	}
	if (first == s->end)
		return insert_line(s, s->end - has_comment(s),
		    str_printf(ar, "%s: %s", name, value_join(ar, words, " ").ptr));
	for (size_t i = 0; i < words->len; i++)
		if (list_find(present, words->items[i]) == CONTAINER_NOT_FOUND)
			list_add(added, words->items[i]);
	for (size_t n = field_end(s, first); n-- > first; added = NULL) {
		struct str line = edited(ar, line_at(s, n), words, added);

		if (line.len == 0)
			remove_lines(s, n, n + 1);
		else if (text_file_replace(s->file, n, line) < 0)
			return -1;
	}
	return 0;
}

static int
write_block(struct apt_stanza *s, const struct block *block)
{
	struct task *t = s->file->task;
	struct apt_line old = read_settings(s);
	const struct value *present = fields_of(t, &old);
	const struct value *fields = block->fields;

	for (size_t d = 0; d < DIMENSIONS; d++)
		if (write_field(s, dimension_fields[d], block->dimensions[d]) < 0)
			return -1;
	for (size_t i = 0; i < fields->len; i++)
		if (!value_equal(fields->items[i], dict_find(present, fields->keys[i])) &&
		    write_field(s, fields->keys[i]->str.ptr, fields->items[i]) < 0)
			return -1;
	if (strcmp(old.comment, block->line->comment) == 0)
		return 0;
	remove_lines(s, s->end - has_comment(s), s->end);
	return insert_line(s, s->end, str_printf(t->arena, "# %s", block->line->comment));
}

static int
block_of(struct task *t, const struct apt_line *line, struct block *block)
{
	const char *const words[DIMENSIONS] = { line->type, line->uri, line->dist };

	*block = (struct block){ .fields = fields_of(t, line), .line = line };
	for (size_t d = 0; d < DIMENSIONS; d++)
		block->dimensions[d] = list_of(t->arena, value_text(t->arena, words[d]));
	return block->fields != NULL ? 0 : -1;
}

static bool
differ_only_in(const struct block *a, const struct block *b, size_t dimension)
{
	for (size_t d = 0; d < DIMENSIONS; d++)
		if (d != dimension && !value_equal(a->dimensions[d], b->dimensions[d]))
			return false;
	return value_equal(a->fields, b->fields) && strcmp(a->line->comment, b->line->comment) == 0;
}

/* Joins the blocks that differ in one dimension only, and returns how many are left. */
static size_t
join_blocks(struct block *blocks, size_t count, size_t dimension)
{
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		size_t k = 0;

		while (k < left && !differ_only_in(&blocks[k], &blocks[i], dimension))
			k++;
		if (k == left)
			blocks[left++] = blocks[i];
		else
			list_extend(
			    blocks[k].dimensions[dimension], blocks[i].dimensions[dimension]);
	}
	return left;
}

/* One of the empty lines beside it goes too, unless comments above it still need that. */
static void
remove_stanza(struct apt_stanza *s)
{
	bool after_gap = s->start > 0 && line_at(s, s->start - 1).len == 0;

	remove_lines(s, s->start, s->end);
	if (s->start < text_file_count(s->file) && (s->start == 0 || after_gap))
		text_file_remove(s->file, s->start);
	else if (after_gap)
		text_file_remove(s->file, s->start - 1);
}

static int
write_copy(const struct apt_stanza *s, const struct block *block)
{
	struct apt_stanza copy = { s->file, s->end + 1, s->end + 1 };

	if (text_file_insert(s->file, s->end, STR("")) < 0)
		return -1;
	for (size_t n = s->start; n < s->end; n++)
		if (insert_line(&copy, copy.end, str_dup(s->file->task->arena, line_at(s, n))) < 0)
			return -1;
	return write_block(&copy, block);
}

int
apt_stanza_write(struct apt_stanza *s, const struct apt_lines *lines)
{
	struct task *t = s->file->task;
	size_t count = lines->len;

	if (count == 0) {
		remove_stanza(s);
		return 0;
	}
	struct block *blocks = arena_alloc(t->arena, count * sizeof(*blocks));

	for (size_t i = 0; i < count; i++)
		if (block_of(t, &lines->items[i], &blocks[i]) < 0)
			return -1;
	for (size_t d = DIMENSIONS; d-- > 0;)
		count = join_blocks(blocks, count, d);
	while (--count > 0)
		if (write_copy(s, &blocks[count]) < 0)
			return -1;
	return write_block(s, &blocks[0]);
}

int
apt_stanza_append(struct text_file *file, const struct apt_line *line)
{
	size_t count = text_file_count(file);
	struct block block;

	if (block_of(file->task, line, &block) < 0 ||
	    (count > 0 && text_file_line(file, count - 1).len > 0 &&
		text_file_append(file, STR("")) < 0))
		return -1;
	count = text_file_count(file);
	return write_block(&(struct apt_stanza){ file, count, count }, &block);
}
