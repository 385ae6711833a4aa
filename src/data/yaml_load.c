/* Builds values from the events of libyaml's parser, with anchors, merge keys and tags. */

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "data/yaml_events.h"

#define STANDARD_TAG "tag:yaml.org,2002:"
#define SECRET_AS_SYNTAX "YAML takes a part of a secret for syntax; quote it with the filter json"

struct loader {
	struct arena *arena;
	struct err *err;
	struct str text;
	const struct yaml_source *source;
	yaml_parser_t parser;
	yaml_event_t event;
	struct str recorded; /* the events that are left; or no pointer, to use the parser */
	struct value *anchors; /* name: (value, how many values it holds) */
	int64_t value_count; /* counting what aliases stand for */
	int64_t expansion;
	size_t depth;
	struct value *fragile; /* by number: the rendered lines in which a secret has " #" */
};

static struct value *read_node(struct loader *);

static struct origin
origin_of(const struct loader *l, size_t line)
{
	if (l->source->trace != NULL)
		return l->source->trace(l->source->context, line);
	return (struct origin){ l->source->file, line };
}

static size_t
offset_of(struct str text, yaml_mark_t mark)
{
	struct str rest = text;
	struct str line;

	for (size_t i = 0; i < mark.line; i++)
		str_next_line(&rest, &line);
	return text.len - rest.len + utf8_offset(rest, mark.column);
}

/* Whether a secret has the byte at `offset` in it. */
static bool
is_in_secret(struct str text, size_t offset)
{
	struct str before;
	struct str secret;

	for (struct str rest = text; secret_set_cut(secret_all(), &rest, &before, &secret);)
		if (offset < text.len - rest.len)
			return offset >= text.len - rest.len - secret.len;
	return false;
}

/* Puts the file and line number before the error's text, and an excerpt after it. */
static void *
fail_at(struct loader *l, yaml_mark_t mark)
{
	struct origin origin = origin_of(l, mark.line + 1);

	/* The error may quote a piece of the secret, which masking would not find. */
	if (l->source->trace != NULL && is_in_secret(l->text, offset_of(l->text, mark)))
		err_format(l->err, SECRET_AS_SYNTAX);
	if (origin.file == NULL)
		err_prepend(l->err, "line %zu of the YAML", origin.line);
	else
		err_prepend(l->err, "%s:%zu", origin.file, origin.line);
	if (l->source->trace != NULL)
		err_append(l->err, "\n  in line %zu of the rendered text:", mark.line + 1);
	err_show_source(l->err, l->text, offset_of(l->text, mark));
	return NULL;
}

/* A no-break space looks like a space, and libyaml often reports an error only in the next line. */
static void
note_no_break_space(struct loader *l, yaml_mark_t mark)
{
	struct str rest = l->text;
	struct str line;

	for (size_t number = 0; number <= mark.line && str_next_line(&rest, &line); number++)
		if (number + 1 >= mark.line && str_find(line, STR("\xc2\xa0")) != STR_NOT_FOUND)
			err_append(l->err,
			    "; line %zu has a no-break space, which is no space to YAML",
			    origin_of(l, number + 1).line);
}

static void
report_syntax_error(struct loader *l)
{
	const yaml_parser_t *p = &l->parser;
	yaml_mark_t mark = p->problem_mark;

	if (p->error == YAML_READER_ERROR) {
		struct str before = str_slice(l->text, 0, p->problem_offset);
		struct str line = STR("");

		for (mark.line = 0; str_cut(before, "\n", &line, &before);)
			mark.line++;
		mark.column = utf8_length(line);
	}
	struct str at = str_from(l->text, offset_of(l->text, mark));
	if (str_starts(at, "\t"))
		err_format(l->err, "a tab stands where YAML allows only spaces");
	else
		err_format(l->err, "%s", p->problem != NULL ? p->problem : "bad YAML");
	if (p->context != NULL)
		err_append(l->err, ", %s that starts in line %zu", p->context,
		    origin_of(l, p->context_mark.line + 1).line);
	if (str_starts(str_of(l->err->text), "mapping values are not allowed"))
		err_append(l->err, "; quote text that holds \": \", or check the indentation");
	note_no_break_space(l, mark);
	fail_at(l, mark);
}

static int
advance(struct loader *l)
{
	if (l->recorded.ptr != NULL) {
		yaml_events_take(&l->recorded, &l->event);
		return 0;
	}
	yaml_event_delete(&l->event);
	if (!yaml_parser_parse(&l->parser, &l->event)) {
		report_syntax_error(l);
		return -1;
	}
	if (l->source->record != NULL)
		yaml_events_add(l->source->record, &l->event);
	return 0;
}

static struct value *
read_tagged(struct loader *l, struct str text, const char *tag)
{
	struct str type = str_of(tag);
	struct value *v = yaml_scalar(l->arena, text);
	struct str bytes;
	char *end;

	if (l->source->ansible && str_among(tag, "!vault !vault-encrypted"))
		return yaml_vault_value(l->arena, l->source->vaults, text);
	if (l->source->ansible && str_is(type, "!unsafe")) {
		set_add(l->source->unsafe, v = value_str(l->arena, text));
		return v;
	}
	if (!str_skip(&type, STANDARD_TAG))
		return err_null(
		    l->err, "the tag %s is not known; quote text that starts with '!'", tag);
	if (str_among(type.ptr, "str timestamp python/unicode"))
		return value_str(l->arena, text);
	if (str_is(type, "null"))
		return value_none();
	if (str_is(type, "binary"))
		return base64_decode(l->arena, text, &bytes, l->err) < 0 ?
		    NULL :
		    value_bytes(l->arena, bytes);
	if (str_is(type, "bool") && value_is(v, VALUE_BOOL))
		return v;
	if (str_is(type, "int") && (value_is(v, VALUE_INT) || value_is(v, VALUE_BIGINT)))
		return v;
	if (str_is(type, "float") && value_is_number(v))
		return value_float(l->arena, value_as_float(v));
	double real = strtod(text.ptr, &end);
	if (str_is(type, "float") && text.len > 0 && *end == '\0')
		return value_float(l->arena, real);
	return err_null(l->err, "'%s' cannot be read as !!%s", text.ptr, type.ptr);
}

static struct value *
fragile_lines(struct arena *ar, struct str text)
{
	struct value *lines = dict_new(ar);
	struct str line;

	for (int64_t number = 0; str_next_line(&text, &line); number++)
		if (str_find(line, STR(" #")) != STR_NOT_FOUND && secret_found_in(line))
			dict_put(lines, value_int(ar, number), value_str(ar, line));
	return lines;
}

/* Its start would become the value, and would no longer be masked. */
static bool
comment_cuts_secret(const struct loader *l)
{
	yaml_mark_t end = l->event.end_mark;

	if (!value_truthy(l->fragile) || l->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return false;
	const struct value *line = dict_find(l->fragile, value_int(l->arena, (int64_t)end.line));
	size_t at = line != NULL ? utf8_offset(line->str, end.column) : 0;

	return line != NULL && is_in_secret(line->str, at) &&
	    str_starts(str_trim(str_from(line->str, at)), "#");
}

static struct value *
read_scalar(struct loader *l)
{
	struct str text = { (const char *)l->event.data.scalar.value, l->event.data.scalar.length };
	const char *tag = (const char *)l->event.data.scalar.tag;
	struct value *v;
	int64_t octal;

	if (comment_cuts_secret(l)) {
		err_format(l->err, SECRET_AS_SYNTAX);
		return fail_at(l, l->event.start_mark);
	}
	if (tag != NULL && strcmp(tag, "!") != 0)
		v = read_tagged(l, text, tag);
	else if (l->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		v = value_str(l->arena, text);
	else if (l->source->ansible && str_starts(text, "0") && str_to_int(text, 8, &octal))
		v = value_int(l->arena, octal);
	else if ((v = yaml_scalar(l->arena, text)) == NULL)
		err_format(l->err, "this integer is too large; quote it to keep it as text");
	return v != NULL ? v : fail_at(l, l->event.start_mark);
}

static struct value *
read_alias(struct loader *l)
{
	const char *name = (const char *)l->event.data.alias.anchor;
	const struct value *anchor = dict_get(l->anchors, name);

	if (anchor == NULL) {
		err_format(l->err,
		    "no anchor &%s is complete before this alias; quote text that starts with '*'",
		    name);
		return fail_at(l, l->event.start_mark);
	}
	l->value_count += anchor->items[1]->integer;
	l->expansion += anchor->items[1]->integer;
	if (l->expansion > YAML_EXPANSION_MAX) {
		err_format(l->err, "the aliases stand for more than %d values", YAML_EXPANSION_MAX);
		return fail_at(l, l->event.start_mark);
	}
	return anchor->items[0];
}

static struct value *
read_sequence(struct loader *l)
{
	struct value *list = list_new(l->arena);

	while (advance(l) == 0) {
		if (l->event.type == YAML_SEQUENCE_END_EVENT)
			return list;
		struct value *item = read_node(l);
		if (item == NULL)
			break;
		list_add(list, item);
	}
	return NULL;
}

/* Of several mappings under one "<<", the first wins. */
static int
collect_merged(struct loader *l, struct value *merged, struct value *v)
{
	const struct value *mappings = v->kind == VALUE_LIST ? v : tuple_pair(l->arena, v, v);

	for (size_t i = mappings->len; i-- > 0;) {
		if (mappings->items[i]->kind != VALUE_DICT)
			return err_set(l->err, "<< takes a mapping or a list of mappings");
		dict_extend(merged, mappings->items[i]);
	}
	return 0;
}

static int
add_pair(struct loader *l, struct value *dict, struct value *key, struct value *item, size_t line)
{
	if (value_is_container(key))
		return err_set(l->err, "a %s cannot be a key%s", value_type_name(key),
		    key->kind == VALUE_DICT ? "; is this a {{ }} that was not rendered?" : "");
	size_t earlier = dict_index(dict, key);
	if (earlier != CONTAINER_NOT_FOUND && !l->source->ansible) {
		const struct origin *first = dict->keys[earlier]->origin;

		err_format(l->err, "the key %s appears twice", value_repr(l->arena, key));
		if (first != NULL)
			err_append(l->err, ", first in line %zu", first->line);
		return -1;
	}
	if (l->source->file != NULL && key->kind > VALUE_BOOL) {
		struct origin *origin = ARENA_NEW(l->arena, struct origin);

		*origin = origin_of(l, line);
		key->origin = origin;
	}
	dict_put(dict, key, item);
	return 0;
}

/* Merged keys come first, except those that the mapping sets itself. */
static struct value *
with_merged(struct value *dict, struct value *merged)
{
	if (merged == NULL)
		return dict;
	for (size_t i = 0; i < dict->len; i++)
		container_remove_at(merged, dict_index(merged, dict->keys[i]));
	dict_extend(merged, dict);
	return merged;
}

static struct value *
read_mapping(struct loader *l)
{
	struct value *dict = l->source->ordered ? dict_new_ordered(l->arena) : dict_new(l->arena);
	struct value *merged = NULL;

	while (advance(l) == 0) {
		if (l->event.type == YAML_MAPPING_END_EVENT)
			return with_merged(dict, merged);
		yaml_mark_t mark = l->event.start_mark;
		bool plain =
		    l->event.type == YAML_SCALAR_EVENT && l->event.data.scalar.plain_implicit;
		struct value *key = read_node(l);
		struct value *item = key == NULL || advance(l) < 0 ? NULL : read_node(l);

		if (item == NULL)
			break;
		bool merges = plain && value_is_text(key, "<<");
		if (merges && merged == NULL) {
			merged = dict_new(l->arena);
			merged->flavor = dict->flavor;
		}
		if ((merges ? collect_merged(l, merged, item) :
			      add_pair(l, dict, key, item, mark.line + 1)) < 0)
			return fail_at(l, mark);
	}
	return NULL;
}

static struct value *
read_collection(struct loader *l, const yaml_char_t *tag)
{
	if (l->source->ansible && tag != NULL && strcmp((const char *)tag, "!unsafe") == 0)
		tag = NULL;
	struct str type = str_of(tag == NULL ? "!" : str_dup(l->arena, str_of((const char *)tag)));
	bool mapping = l->event.type == YAML_MAPPING_START_EVENT;

	str_skip(&type, STANDARD_TAG);
	if (tag != NULL && !str_among(type.ptr, mapping ? "! map omap set" : "! seq omap pairs")) {
		err_format(l->err, "the tag %s is not known", (const char *)tag);
		return fail_at(l, l->event.start_mark);
	}
	if (++l->depth > YAML_DEPTH_MAX) {
		err_format(l->err, "the data is nested more than %d deep", YAML_DEPTH_MAX);
		return fail_at(l, l->event.start_mark);
	}
	struct value *v = mapping ? read_mapping(l) : read_sequence(l);
	l->depth--;
	if (v == NULL || !str_is(type, "set"))
		return v;

	struct value *set = container_new(l->arena, VALUE_SET);
	for (size_t i = 0; i < v->len; i++)
		set_add(set, v->keys[i]);
	return set;
}

static struct value *
read_node(struct loader *l)
{
	const yaml_event_t *event = &l->event;
	const yaml_char_t *anchor = event->data.mapping_start.anchor;
	const yaml_char_t *tag = event->data.mapping_start.tag;
	int64_t count_before = l->value_count++;

	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(l);
	/* The three kinds of node event begin with the same two members. */
	struct value *name = anchor == NULL ? NULL : value_text(l->arena, (const char *)anchor);
	struct value *v =
	    event->type == YAML_SCALAR_EVENT ? read_scalar(l) : read_collection(l, tag);

	if (v != NULL && name != NULL)
		dict_put(l->anchors, name,
		    tuple_pair(l->arena, v, value_int(l->arena, l->value_count - count_before)));
	return v;
}

static struct value *
read_stream(struct loader *l)
{
	struct value *v = NULL;

	while (advance(l) == 0) {
		if (l->event.type == YAML_STREAM_END_EVENT)
			return v != NULL ? v : value_none();
		if (l->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (v != NULL) {
			err_format(
			    l->err, "a second document starts here, and a file holds only one");
			return fail_at(l, l->event.start_mark);
		}
		if (advance(l) < 0 || (v = read_node(l)) == NULL)
			break;
	}
	return NULL;
}

struct value *
yaml_load(struct arena *ar, struct str text, const struct yaml_source *source, struct err *e)
{
	static const struct yaml_source nameless = { 0 };
	struct loader l = { .arena = ar,
		.err = e,
		.text = str_from(utf8_without_bom(text), 0),
		.source = source != NULL ? source : &nameless,
		.anchors = dict_new(ar) };

	if (l.source->trace != NULL && secret_count() > 0)
		l.fragile = fragile_lines(ar, l.text);
	l.recorded = l.source->recorded;
	if (l.recorded.ptr != NULL)
		return read_stream(&l);
	if (!yaml_parser_initialize(&l.parser))
		log_fatal("out of memory");
	yaml_parser_set_input_string(&l.parser, (const unsigned char *)l.text.ptr, l.text.len);
	struct value *v = read_stream(&l);
	yaml_event_delete(&l.event);
	yaml_parser_delete(&l.parser);
	return v;
}

struct value *
yaml_load_file(struct arena *ar, const char *path, struct err *e)
{
	struct yaml_source source = { .file = str_dup(ar, str_of(path)), .ordered = true };
	struct str text;

	return fs_read(ar, path, &text, e) < 0 ? NULL : yaml_load(ar, text, &source, e);
}

struct value *
yaml_vault_value(struct arena *ar, struct value *vaults, struct str encrypted)
{
	struct value *closed = value_str(ar, encrypted);
	struct value *opened = dict_find(vaults, closed);

	if (opened == NULL)
		dict_put(vaults, closed, value_none());
	if (opened == NULL || opened->kind != VALUE_STR)
		return value_text(ar, YAML_VAULT_VALUE);
	secret_note(opened->str);
	return opened;
}
