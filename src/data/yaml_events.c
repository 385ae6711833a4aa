#include <stdint.h>
#include <string.h>
#include <yaml.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/yaml_events.h"

/* The texts follow it, each with its NUL. An absent one has the size 0. */
struct head {
	uint8_t type;
	uint8_t style;
	uint8_t plain_implicit;
	uint32_t start_line;
	uint32_t start_column;
	uint32_t end_line;
	uint32_t end_column;
	uint32_t anchor_size;
	uint32_t tag_size;
	uint32_t value_size;
};

static uint32_t
size_of(const yaml_char_t *text)
{
	return text != NULL ? (uint32_t)strlen((const char *)text) + 1 : 0;
}

/* All events of nodes begin with the anchor, and all but an alias go on with the tag. */
void
yaml_events_add(struct buf *record, const yaml_event_t *event)
{
	bool is_scalar = event->type == YAML_SCALAR_EVENT;
	bool has_tag = is_scalar || event->type == YAML_SEQUENCE_START_EVENT ||
	    event->type == YAML_MAPPING_START_EVENT;
	struct head head = { .type = (uint8_t)event->type,
		.start_line = (uint32_t)event->start_mark.line,
		.start_column = (uint32_t)event->start_mark.column,
		.end_line = (uint32_t)event->end_mark.line,
		.end_column = (uint32_t)event->end_mark.column };

	if (has_tag || event->type == YAML_ALIAS_EVENT)
		head.anchor_size = size_of(event->data.scalar.anchor);
	if (has_tag)
		head.tag_size = size_of(event->data.scalar.tag);
	if (is_scalar) {
		head.style = (uint8_t)event->data.scalar.style;
		head.plain_implicit = event->data.scalar.plain_implicit != 0;
		head.value_size = (uint32_t)event->data.scalar.length + 1;
	}
	buf_add(record, (struct str){ (const char *)&head, sizeof(head) });
	buf_add(record, (struct str){ (const char *)event->data.scalar.anchor, head.anchor_size });
	buf_add(record, (struct str){ (const char *)event->data.scalar.tag, head.tag_size });
	buf_add(record, (struct str){ (const char *)event->data.scalar.value, head.value_size });
}

static yaml_char_t *
take(struct str *record, size_t size)
{
	const char *start = record->ptr;

	*record = (struct str){ start + size, record->len - size };
	return size > 0 ? (yaml_char_t *)start : NULL;
}

void
yaml_events_take(struct str *record, yaml_event_t *event)
{
	struct head head;

	memcpy(&head, take(record, sizeof(head)), sizeof(head));
	*event = (yaml_event_t){ .type = head.type,
		.start_mark = { .line = head.start_line, .column = head.start_column },
		.end_mark = { .line = head.end_line, .column = head.end_column } };
	event->data.scalar.anchor = take(record, head.anchor_size);
	event->data.scalar.tag = take(record, head.tag_size);
	event->data.scalar.value = take(record, head.value_size);
	event->data.scalar.length = head.value_size - (head.value_size > 0);
	event->data.scalar.plain_implicit = head.plain_implicit;
	event->data.scalar.style = head.style;
}
