#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"

/*
 * A longer secret is kept as pieces of this size. That bounds the work for each byte of a text, and
 * still finds most of a secret that a message has cut short.
 */
#define PIECE_SIZE 64

/* A radix tree: the labels on the way from the root to a node that ends a secret spell it. */
struct secret_node {
	struct str label;
	bool ends_secret;
	size_t count;
	size_t capacity;
	char *initials; /* the first byte of each child's label */
	struct secret_node *children;
};

struct secret_set {
	struct arena *arena;
	struct secret_node root;
	size_t count;
};

enum escape_style {
	ESCAPE_NONE,
	ESCAPE_JSON, /* \t and \u0001 for controls, and nothing above ASCII */
	ESCAPE_JSON_ASCII, /* the same, and \u00e9 */
	ESCAPE_YAML, /* \t and \xE9 */
	ESCAPE_URL, /* %C3%A9 */
	ESCAPE_STRAY, /* U+FFFD for a byte that is not UTF-8, as a diff shows it */
	ESCAPE_LEGACY, /* U+FFFD for all above ASCII: the same for a file in Latin-1 or the like */
};

/* A way to write text between quotes: each byte of `special` has a replacement. */
static const struct quoting {
	const char *special;
	const char *replacements[4];
	enum escape_style others;
} quotings[] = {
	{ "\\", { "\\\\" }, ESCAPE_JSON },
	{ "\\'", { "\\\\", "\\'" }, ESCAPE_JSON },
	{ "\\\"", { "\\\\", "\\\"" }, ESCAPE_JSON },
	{ "\\\"", { "\\\\", "\\\"" }, ESCAPE_JSON_ASCII },
	{ "\\\"", { "\\\\", "\\\"" }, ESCAPE_YAML },
	{ "\\\"$`", { "\\\\", "\\\"", "\\$", "\\`" }, ESCAPE_NONE },
	{ "'", { "''" }, ESCAPE_NONE },
	{ "'", { "'\"'\"'" }, ESCAPE_NONE },
	{ "'", { "'\\''" }, ESCAPE_NONE },
	{ "&<>", { "&amp;", "&lt;", "&gt;" }, ESCAPE_NONE },
	{ "", { NULL }, ESCAPE_URL },
	{ "", { NULL }, ESCAPE_STRAY },
	{ "", { NULL }, ESCAPE_LEGACY },
};

static struct secret_set of_process;

struct secret_set *
secret_set_new(struct arena *ar)
{
	struct secret_set *set = ARENA_NEW(ar, struct secret_set);

	set->arena = ar;
	return set;
}

static struct secret_node *
find_child(const struct secret_node *node, char initial)
{
	const char *found = node->count > 0 ? memchr(node->initials, initial, node->count) : NULL;

	return found != NULL ? &node->children[found - node->initials] : NULL;
}

static struct secret_node *
add_child(struct arena *ar, struct secret_node *node, struct secret_node child)
{
	size_t capacity = node->capacity;

	node->initials = arena_reserve(ar, node->initials, node->count, &capacity, 1);
	node->children =
	    arena_reserve(ar, node->children, node->count, &node->capacity, sizeof(child));
	node->initials[node->count] = *child.label.ptr;
	node->children[node->count] = child;
	return &node->children[node->count++];
}

static size_t
common_prefix(struct str a, struct str b)
{
	size_t size = 0;

	while (size < a.len && size < b.len && a.ptr[size] == b.ptr[size])
		size++;
	return size;
}

static void
insert(struct secret_set *set, struct str rest)
{
	struct secret_node *node = &set->root;

	while (rest.len > 0) {
		struct secret_node *child = find_child(node, *rest.ptr);

		if (child == NULL)
			child = add_child(set->arena, node,
			    (struct secret_node){
				.label = { str_dup(set->arena, rest), rest.len } });
		size_t common = common_prefix(child->label, rest);

		if (common < child->label.len) {
			struct secret_node lower = *child;

			*child = (struct secret_node){ .label = str_slice(lower.label, 0, common) };
			lower.label = str_from(lower.label, common);
			add_child(set->arena, child, lower);
		}
		node = child;
		rest = str_from(rest, common);
	}
	set->count += !node->ends_secret;
	node->ends_secret = true;
}

/* The last piece overlaps the one before it, so that it is not short. */
static void
insert_pieces(struct secret_set *set, struct str secret)
{
	size_t last = secret.len > PIECE_SIZE ? secret.len - PIECE_SIZE : 0;

	for (size_t at = 0; at < last; at += PIECE_SIZE)
		insert(set, str_slice(secret, at, at + PIECE_SIZE));
	insert(set, str_from(secret, last));
}

/* `bytes` is the encoding of the character `c` in the secret. */
static void
add_escaped(struct buf *out, struct str bytes, uint32_t c, enum escape_style style)
{
	static const char controls[] = "\b\f\n\r\t";
	bool has_escapes = style != ESCAPE_NONE && style != ESCAPE_STRAY && style != ESCAPE_LEGACY;

	if ((style == ESCAPE_STRAY && utf8_is_stray(c)) || (style == ESCAPE_LEGACY && c >= 0x80))
		utf8_add(out, UTF8_REPLACEMENT);
	else if (style == ESCAPE_URL && !str_only(bytes, ASCII_ALNUM "_.-~"))
		for (size_t i = 0; i < bytes.len; i++)
			buf_printf(out, "%%%02X", (unsigned char)bytes.ptr[i]);
	else if (!has_escapes || (c >= ' ' && (c < 0x7f || style == ESCAPE_JSON)))
		buf_add(out, bytes);
	else if (str_only(bytes, controls))
		buf_printf(out, "\\%c", "bfnrt"[strchr(controls, (int)c) - controls]);
	else if (style == ESCAPE_YAML)
		buf_printf(out, c < 0x100 ? "\\x%02X" : c < 0x10000 ? "\\u%04X" : "\\U%08X", c);
	else if (c < 0x10000)
		buf_printf(out, "\\u%04x", c);
	else
		buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
}

static void
add_quoted(struct buf *out, struct str secret, const struct quoting *q)
{
	for (size_t at = 0, next = 0; at < secret.len; at = next) {
		uint32_t c = utf8_next(secret, &next);
		const char *special = c > 0 && c < 0x80 ? strchr(q->special, (int)c) : NULL;

		if (special != NULL)
			buf_add_text(out, q->replacements[special - q->special]);
		else
			add_escaped(out, str_slice(secret, at, next), c, q->others);
	}
}

static void
insert_forms(struct secret_set *set, struct buf *scratch, struct str secret, size_t shortest)
{
	if (secret.len < MAX_OF(shortest, 1))
		return;
	insert_pieces(set, secret);
	if (str_only(secret, ASCII_ALNUM "_.-"))
		return;
	for (size_t i = 0; i < COUNT_OF(quotings); i++) {
		buf_truncate(scratch, 0);
		add_quoted(scratch, secret, &quotings[i]);
		if (!str_equal(buf_str(scratch), secret))
			insert_pieces(set, buf_str(scratch));
	}
}

void
secret_set_add(struct secret_set *set, struct str secret, size_t shortest)
{
	struct buf scratch = buf_new(arena_new());
	struct str whole = str_trim(secret);

	insert_forms(set, &scratch, whole, shortest);
	for (struct str line, rest = whole; str_next_line(&rest, &line) && line.len < whole.len;)
		insert_forms(set, &scratch, str_trim(line), shortest);
	arena_free(scratch.arena);
}

/* The size of the longest secret that starts at byte `at` of the text, or 0. */
static size_t
longest_at(const struct secret_set *set, struct str text, size_t at)
{
	const struct secret_node *node = &set->root;
	size_t longest = 0;

	for (size_t end = at; end < text.len && (node = find_child(node, text.ptr[end])) != NULL;) {
		if (node->label.len > text.len - end ||
		    memcmp(node->label.ptr, text.ptr + end, node->label.len) != 0)
			break;
		end += node->label.len;
		if (node->ends_secret)
			longest = end - at;
	}
	return longest;
}

bool
secret_set_cut(
    const struct secret_set *set, struct str *rest, struct str *before, struct str *secret)
{
	size_t start = set->count > 0 ? 0 : rest->len;

	while (start < rest->len && longest_at(set, *rest, start) == 0)
		start++;
	size_t end = start;

	for (size_t at = start; at <= end; at++) {
		size_t reach = at + longest_at(set, *rest, at);

		end = MAX_OF(end, reach);
	}
	*before = str_slice(*rest, 0, start);
	*secret = str_slice(*rest, start, end);
	*rest = str_from(*rest, end);
	return end > start;
}

bool
secret_set_found_in(const struct secret_set *set, struct str text)
{
	struct str before;
	struct str secret;

	return secret_set_cut(set, &text, &before, &secret);
}

struct str
secret_set_mask(struct arena *ar, const struct secret_set *set, struct str text)
{
	struct buf masked = buf_new(ar);
	struct str before;
	struct str secret;

	for (struct str rest = text; secret_set_cut(set, &rest, &before, &secret);) {
		buf_add(&masked, before);
		buf_add_text(&masked, SECRET_MASK);
	}
	if (masked.len == 0)
		return text;
	buf_add(&masked, before);
	return buf_str(&masked);
}

struct secret_set *
secret_all(void)
{
	if (of_process.arena == NULL)
		of_process.arena = arena_new();
	return &of_process;
}

size_t
secret_count(void)
{
	return of_process.count;
}

void
secret_note(struct str secret)
{
	secret_set_add(secret_all(), secret, SECRET_MIN);
}

bool
secret_found_in(struct str text)
{
	return secret_set_found_in(&of_process, text);
}

struct str
secret_mask(struct arena *ar, struct str text)
{
	return secret_set_mask(ar, &of_process, text);
}

/* Whether the text ends before it is clear which secrets it starts with. */
static bool
is_undecided(const struct secret_set *set, struct str text)
{
	const struct secret_node *node = &set->root;

	while (text.len > 0 && (node = find_child(node, *text.ptr)) != NULL) {
		size_t common = common_prefix(node->label, text);

		if (common < node->label.len)
			return common == text.len;
		text = str_from(text, common);
	}
	return node != NULL && node->count > 0;
}

size_t
secret_mask_flow(struct buf *out, struct secret_flow *flow, struct str text, bool is_last)
{
	size_t at = 0;

	for (; at < text.len && (is_last || !is_undecided(&of_process, str_from(text, at))); at++) {
		size_t size = longest_at(&of_process, text, at);

		flow->covered = MAX_OF(flow->covered, size);
		if (flow->covered == 0)
			buf_add_char(out, text.ptr[at]);
		else if (!flow->in_mask)
			buf_add_text(out, SECRET_MASK);
		flow->in_mask = flow->covered > 0;
		flow->covered -= flow->in_mask;
	}
	return at;
}
