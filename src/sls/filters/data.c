#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/builtin.h"
#include "sls/filters/filters.h"

static struct value *
filter_yaml(struct builtin_call *c)
{
	struct yaml_format format = { .layout = c->arg[1] == NULL || value_truthy(c->arg[1]) ?
		    YAML_LAYOUT_FLOW :
		    YAML_LAYOUT_BLOCK };
	struct buf out = buf_new(c->arena);

	if (value_is(c->arg[1], VALUE_NONE))
		format.layout = YAML_LAYOUT_MIXED;
	if (yaml_dump(&out, c->arg[0], format, c->err) < 0)
		return NULL;
	struct str text = str_trim(buf_str(&out));
	return value_str(
	    c->arena, str_slice(text, 0, text.len - (str_ends(text, "\n...") ? 4 : 0)));
}

static struct value *
filter_json(struct builtin_call *c)
{
	struct json_format format = { .sort_keys = c->arg[1] == NULL || value_truthy(c->arg[1]) };
	struct buf out = buf_new(c->arena);

	if (c->arg[2] != NULL)
		format.indent = str_printf(
		    c->arena, "%*s", (int)MAX_OF(MIN_OF(c->arg[2]->integer, 1000), 0), "");
	return json_write(&out, c->arg[0], format, c->err) < 0 ? NULL : value_from_buf(&out);
}

static struct value *
filter_load_yaml(struct builtin_call *c)
{
	return yaml_load(c->arena, c->arg[0]->str, NULL, c->err);
}

static struct value *
filter_load_json(struct builtin_call *c)
{
	return json_parse(c->arena, c->arg[0]->str, NULL, c->err);
}

static struct value *
filter_load_text(struct builtin_call *c)
{
	return c->arg[0];
}

static struct value *
filter_sequence(struct builtin_call *c)
{
	struct value *list = list_new(c->arena);

	list_add(list, c->arg[0]);
	return value_is_container(c->arg[0]) ? c->arg[0] : list;
}

const struct jinja_builtin salt_data_filters[] = {
	{ "json", "value sort_keys? indent:i?", filter_json, 0 },
	{ "load_json", "value:t", filter_load_json, 0 },
	{ "load_text", "value:t", filter_load_text, 0 },
	{ "load_yaml", "value:t", filter_load_yaml, 0 },
	{ "sequence", "value", filter_sequence, 0 },
	{ "yaml", "value flow_style?", filter_yaml, 0 },
	{ 0 },
};
