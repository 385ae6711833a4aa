/* The external pillars cmd_json and cmd_yaml: what a command prints, with %s for the host's ID. */

#include <string.h>

#include "base/encode.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/json.h"
#include "data/yaml.h"
#include "sls/pillar/external.h"
#include "sls/stores/backend.h"

#define OUTPUT "its output"

struct settings {
	const char *command;
	bool public;
};

static const struct arg_spec settings_spec[] = {
	ARG(struct settings, command, ARG_TEXT, "with %s for the host's ID", .required = true),
	ARG(struct settings, public, ARG_BOOL, "its values are no secrets"),
	{ 0 },
};

struct format {
	struct signature signature;
	bool uses_shell;
	const char *problem;
	struct value *(*parse)(struct arena *, struct str, const char *file, struct err *);
};

static int
run(const struct external_call *c, const struct format *format, const char *command,
    struct str *output)
{
	if (strstr(command, "%s") != NULL && strchr(c->host->id, '/') != NULL)
		return err_set(c->err, "an ID with a slash cannot take the place of %%s");
	const char *line = backend_fill_in(c->arena, command, c->host->id, c->err);
	struct backend_program program = { .argv = WORDS("sh", "-c", line) };

	if (line == NULL ||
	    (!format->uses_shell &&
		(program.argv = shell_split(c->arena, str_of(line), c->err)) == NULL))
		return -1;
	if (*program.argv == NULL)
		return err_set(c->err, "the command is empty");
	if (backend_run(c->arena, program, output, c->err) < 0)
		return -1;
	*output = str_trim_right(utf8_without_bom(*output));
	return output->len > 0 ? 0 : err_set(c->err, "it has printed nothing; {} means no data");
}

static struct value *
read_output(const struct external_call *c, const struct format *format)
{
	const struct settings *s = external_settings(c, &format->signature);
	struct str output;

	if (s == NULL || run(c, format, s->command, &output) < 0)
		return NULL;
	struct value *data = format->parse(c->arena, output, OUTPUT, c->err);

	if (data == NULL && !s->public)
		backend_hide_text(OUTPUT, format->problem, c->err);
	if (data == NULL)
		return NULL;
	if (data->kind != VALUE_DICT)
		return err_null(c->err, "it must print a mapping, not a %s", value_type_name(data));
	if (!s->public && data->len > 0)
		backend_note(c->arena, data);
	return data;
}

static struct value *
parse_yaml(struct arena *ar, struct str text, const char *file, struct err *e)
{
	return yaml_load(ar, text, &(struct yaml_source){ .file = file }, e);
}

struct value *
cmd_json_pillar(const struct external_call *c)
{
	static const struct format json = { SIGNATURE(
						"cmd_json", "", settings_spec, struct settings),
		false, "is not valid JSON", json_parse };

	return read_output(c, &json);
}

struct value *
cmd_yaml_pillar(const struct external_call *c)
{
	static const struct format yaml = { SIGNATURE(
						"cmd_yaml", "", settings_spec, struct settings),
		true, "is not valid YAML", parse_yaml };

	return read_output(c, &yaml);
}
