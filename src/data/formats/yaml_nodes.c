#include <yaml.h>

#include "base/line.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/formats/rewrite.h"
#include "data/formats/yaml_nodes.h"
#include "data/value.h"
#include "data/yaml.h"

struct scanner {
	struct arena *arena;
	struct str text;
	yaml_parser_t parser;
	yaml_event_t event;
	size_t index; /* in characters, as libyaml counts; the same position as `offset` */
	size_t offset;
};

static size_t
offset_of(struct scanner *s, yaml_mark_t mark)
{
	for (; s->index < mark.index && s->offset < s->text.len; s->index++)
		utf8_next(s->text, &s->offset);
	for (; s->index > mark.index; s->index--)
		utf8_previous(s->text, &s->offset);
	return s->offset;
}

/* Returns whether the next event starts a node. */
static bool
advance(struct scanner *s)
{
	yaml_event_delete(&s->event);
	if (!yaml_parser_parse(&s->parser, &s->event))
		return false;
	return s->event.type == YAML_SCALAR_EVENT || s->event.type == YAML_ALIAS_EVENT ||
	    s->event.type == YAML_SEQUENCE_START_EVENT || s->event.type == YAML_MAPPING_START_EVENT;
}

static struct value *
key_of(const struct scanner *s)
{
	if (s->event.type != YAML_SCALAR_EVENT)
		return NULL;
	struct str text = { (const char *)s->event.data.scalar.value, s->event.data.scalar.length };

	return s->event.data.scalar.plain_implicit ? yaml_scalar(s->arena, text) :
						     value_str(s->arena, text);
}

/* Whether the event is a block such as "|+", whose last blank lines belong to its value. */
static bool
keeps_blank_lines(const struct scanner *s)
{
	if (s->event.type != YAML_SCALAR_EVENT)
		return false;
	struct str text = { (const char *)s->event.data.scalar.value, s->event.data.scalar.length };

	return str_ends(text, "\n\n") || str_is(text, "\n");
}

static struct node *scan_node(struct scanner *);

static struct node *
scan_member(struct scanner *s, const struct node *container)
{
	struct value *key = key_of(s);
	struct node *first = scan_node(s);

	if (container->kind == NODE_DICT && advance(s)) {
		struct node *member = scan_node(s);

		member->key = key;
		member->key_start = first->start;
		member->key_end = first->end;
		return member;
	}
	/* libyaml has no mark for the dash in front of a list's member. */
	struct str before = str_trim_right(str_slice(s->text, 0, first->start));

	if (!container->has_brackets && str_ends(before, "-"))
		first->key_start = first->key_end = before.len - 1;
	return first;
}

static struct node *
scan_node(struct scanner *s)
{
	struct node *node = node_new(s->arena, NODE_OTHER, offset_of(s, s->event.start_mark));

	if (s->event.type == YAML_SEQUENCE_START_EVENT) {
		node->kind = NODE_LIST;
		node->has_brackets = s->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
	} else if (s->event.type == YAML_MAPPING_START_EVENT) {
		node->kind = NODE_DICT;
		node->has_brackets = s->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
	}
	while (node->kind != NODE_OTHER && advance(s))
		node_add(s->arena, node, scan_member(s, node));
	/* The end mark of a block lies beyond the comments and blank lines that follow it. */
	if (node->len > 0 && !node->has_brackets)
		node->end = node->members[node->len - 1]->end;
	else
		node->end = node->start +
		    (keeps_blank_lines(s) ? text_chomp : str_trim_right)(
			str_slice(s->text, node->start, offset_of(s, s->event.end_mark)))
			.len;
	return node;
}

struct node *
yaml_nodes(struct arena *ar, struct str text)
{
	struct scanner s = { .arena = ar, .text = text };
	bool found;

	if (!yaml_parser_initialize(&s.parser))
		log_fatal("out of memory");
	yaml_parser_set_input_string(&s.parser, (const unsigned char *)text.ptr, text.len);
	do
		found = advance(&s);
	while (
	    s.event.type == YAML_STREAM_START_EVENT || s.event.type == YAML_DOCUMENT_START_EVENT);
	struct node *root = found ? scan_node(&s) : node_new(ar, NODE_OTHER, text.len);

	yaml_event_delete(&s.event);
	yaml_parser_delete(&s.parser);
	return root;
}
