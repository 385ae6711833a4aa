/* Writes values as YAML through libyaml's emitter, in the form that PyYAML gives them. */

#include <math.h>
#include <string.h>
#include <yaml.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

#define BASE64_LINE 76

struct dumper {
	struct arena *arena;
	struct buf *out;
	struct yaml_format format;
	struct err *err;
	yaml_emitter_t emitter;
};

static int dump_value(struct dumper *, const struct value *);

static int
write_out(void *context, unsigned char *bytes, size_t size)
{
	struct buf *out = context;

	buf_add(out, (struct str){ (const char *)bytes, size });
	return out->len <= SHOW_SIZE_MAX;
}

/* `made` is the result of the call that filled in `event`. */
static int
emit(struct dumper *d, int made, yaml_event_t *event)
{
	if (!made)
		return err_set(d->err, "text that is not UTF-8 cannot be written as YAML");
	if (yaml_emitter_emit(&d->emitter, event))
		return 0;
	if (d->out->len > SHOW_SIZE_MAX)
		return err_set(d->err, "the YAML would be above %zu MiB", SHOW_SIZE_MAX / MIB);
	return err_set(d->err, "cannot write YAML: %s", d->emitter.problem);
}

static yaml_scalar_style_t
style_of(char quote)
{
	switch (quote) {
	case '"':
		return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
	case '\'':
		return YAML_SINGLE_QUOTED_SCALAR_STYLE;
	case '|':
		return YAML_LITERAL_SCALAR_STYLE;
	case '>':
		return YAML_FOLDED_SCALAR_STYLE;
	default:
		return YAML_PLAIN_SCALAR_STYLE;
	}
}

static int
dump_scalar(struct dumper *d, const char *type, struct str text)
{
	const char *tag = str_printf(d->arena, "tag:yaml.org,2002:%s", type);
	bool is_str = strcmp(type, "str") == 0;
	bool binary = strcmp(type, "binary") == 0;
	bool plain = is_str ? !yaml_needs_quotes(d->arena, text) : !binary;
	yaml_event_t event;

	return emit(d,
	    yaml_scalar_event_initialize(&event, NULL, (const yaml_char_t *)tag,
		(const yaml_char_t *)text.ptr, (int)text.len, plain, is_str,
		binary ? YAML_LITERAL_SCALAR_STYLE : style_of(d->format.quote)),
	    &event);
}

/* YAML 1.1 needs a point in every float. */
static struct str
float_text(struct arena *ar, const struct value *v)
{
	struct str text = value_show(ar, v);

	if (isnan(v->real))
		return STR(".nan");
	if (isinf(v->real))
		return str_of(v->real < 0 ? "-.inf" : ".inf");
	return strchr(text.ptr, '.') != NULL ? text : str_of(str_replace(ar, text, "e", ".0e"));
}

static struct str
binary_text(struct arena *ar, struct str bytes)
{
	struct str encoded = str_of(base64_encode(ar, bytes));
	struct buf lines = buf_new(ar);

	for (size_t at = 0; at < encoded.len; at += BASE64_LINE)
		buf_printf(&lines, "%.*s\n", STR_ARG(str_slice(encoded, at, at + BASE64_LINE)));
	return buf_str(&lines);
}

static bool
in_flow_style(const struct dumper *d, const struct value *v)
{
	if (d->format.layout != YAML_LAYOUT_MIXED)
		return d->format.layout == YAML_LAYOUT_FLOW;
	for (size_t i = 0; i < v->len; i++)
		if (value_is_container(v->items[i]) || v->items[i]->kind == VALUE_BYTES ||
		    d->format.quote != '\0')
			return false;
	return true;
}

static int
dump_sequence(struct dumper *d, const struct value *v)
{
	yaml_sequence_style_t style =
	    in_flow_style(d, v) ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE;
	yaml_event_t event;

	if (emit(d, yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style), &event) < 0)
		return -1;
	for (size_t i = 0; i < v->len; i++)
		if (dump_value(d, v->items[i]) < 0)
			return -1;
	return emit(d, yaml_sequence_end_event_initialize(&event), &event);
}

static int
dump_mapping(struct dumper *d, const struct value *v)
{
	yaml_mapping_style_t style =
	    in_flow_style(d, v) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
	const yaml_char_t *set_tag =
	    v->kind == VALUE_SET ? (const yaml_char_t *)"tag:yaml.org,2002:set" : NULL;
	bool sorted = v->flavor != FLAVOR_ORDERED && !d->format.keep_order;
	const struct value *keys = sorted ? value_sorted_keys(d->arena, v) : dict_keys(d->arena, v);
	yaml_event_t event;

	if (emit(d,
		yaml_mapping_start_event_initialize(&event, NULL, set_tag, set_tag == NULL, style),
		&event) < 0)
		return -1;
	for (size_t i = 0; i < keys->len; i++) {
		const struct value *item = set_tag == NULL ? dict_find(v, keys->items[i]) : NULL;

		if (dump_value(d, keys->items[i]) < 0 ||
		    dump_value(d, item != NULL ? item : value_none()) < 0)
			return -1;
	}
	return emit(d, yaml_mapping_end_event_initialize(&event), &event);
}

static int
dump_value(struct dumper *d, const struct value *v)
{
	switch (v->kind) {
	case VALUE_NONE:
		return dump_scalar(d, "null", STR("null"));
	case VALUE_OBJECT:
		return dump_scalar(d, "null", STR("NULL"));
	case VALUE_BOOL:
		return dump_scalar(d, "bool", str_of(v->boolean ? "true" : "false"));
	case VALUE_INT:
	case VALUE_BIGINT:
		return dump_scalar(d, "int", value_show(d->arena, v));
	case VALUE_FLOAT:
		return dump_scalar(d, "float", float_text(d->arena, v));
	case VALUE_STR:
		return dump_scalar(d, "str", v->str);
	case VALUE_BYTES:
		return dump_scalar(d, "binary", binary_text(d->arena, v->str));
	default:
		break;
	}
	if (!value_descend(v))
		return value_check_walk(d->err);
	int rc = value_is_sequence(v) ? dump_sequence(d, v) : dump_mapping(d, v);
	value_ascend();
	return rc;
}

int
yaml_dump(struct buf *out, const struct value *v, struct yaml_format format, struct err *e)
{
	struct dumper d = { .arena = arena_new(), .out = out, .format = format, .err = e };
	yaml_event_t event;

	if (!yaml_emitter_initialize(&d.emitter))
		log_fatal("out of memory");
	yaml_emitter_set_output(&d.emitter, write_out, out);
	yaml_emitter_set_unicode(&d.emitter, !format.ascii);
	yaml_emitter_set_indent(&d.emitter, format.indent);
	yaml_emitter_set_width(&d.emitter, format.width);

	bool failed =
	    emit(&d, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event) < 0 ||
	    emit(&d,
		yaml_document_start_event_initialize(
		    &event, NULL, NULL, NULL, !format.explicit_start),
		&event) < 0 ||
	    dump_value(&d, v) < 0 ||
	    emit(&d, yaml_document_end_event_initialize(&event, !format.explicit_end), &event) <
		0 ||
	    emit(&d, yaml_stream_end_event_initialize(&event), &event) < 0;

	yaml_emitter_delete(&d.emitter);
	arena_free(d.arena);
	return failed ? -1 : 0;
}
