/* The functions of `slsutil` that write text for configuration files. */

#include <inttypes.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"

#define BANNER_WIDTH_MAX 10000

struct boolstr_args {
	bool value;
	struct value *yes;
	struct value *no;
};

static const struct arg_spec boolstr_spec[] = {
	ARG(struct boolstr_args, value, ARG_BOOL, "any value", .required = true),
	ARG_NAMED("true", struct boolstr_args, yes, ARG_ANY, "if it is true", .fallback = "'true'"),
	ARG_NAMED(
	    "false", struct boolstr_args, no, ARG_ANY, "if it is false", .fallback = "'false'"),
	{ 0 },
};

static struct value *
slsutil_boolstr(UNUSED struct sls_call *c, const void *args)
{
	const struct boolstr_args *a = args;

	return a->value ? a->yes : a->no;
}

struct banner_args {
	int64_t width;
	const char *commentchar;
	const char *borderchar;
	const char *blockstart;
	const char *blockend;
	const char *title;
	const char *text;
	bool newline;
};

static const struct arg_spec banner_spec[] = {
	ARG(struct banner_args, width, ARG_INT, "of each line", .fallback = "72"),
	ARG(struct banner_args, commentchar, ARG_TEXT, "starts and ends each line",
	    .fallback = "'#'"),
	ARG(struct banner_args, borderchar, ARG_TEXT, "fills the first and the last",
	    .fallback = "'#'"),
	ARG(struct banner_args, blockstart, ARG_TEXT, "a line to put above"),
	ARG(struct banner_args, blockend, ARG_TEXT, "a line to put below"),
	ARG(struct banner_args, title, ARG_TEXT, "is centred",
	    .fallback = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"),
	ARG(struct banner_args, text, ARG_TEXT, "is wrapped",
	    .fallback =
		"The contents of this file are managed by Salt. Any changes to this file may be "
		"overwritten automatically and without warning."),
	ARG(struct banner_args, newline, ARG_BOOL, "end with a newline"),
	{ 0 },
};

/* The engine wraps and pads as Python does, so the layout is left to it. */
static const char banner_template[] =
    "{% set left, right = edge.rstrip(), edge.strip() %}"
    "{% set inner = width - left|length - right|length %}"
    "{% macro paragraph(words, align) %}"
    "{{ edge ~ ' ' * (width - 2 * edge|length) ~ edge }}\n"
    "{% for line in (words.replace('\\n', ' ') | wordwrap(inner - 2)).splitlines() %}"
    "{{ left }} {{ line[align](inner - 2) }} {{ right }}\n"
    "{% endfor %}"
    "{% endmacro %}"
    "{{ edge ~ fill[:1] * inner ~ right }}\n"
    "{{ paragraph(title, 'center') }}{{ paragraph(text, 'ljust') }}"
    "{{ edge ~ fill[:1] * inner ~ right }}";

static struct value *
slsutil_banner(struct sls_call *c, const void *args)
{
	const struct banner_args *a = args;
	struct str edge = str_of(a->commentchar);
	int64_t narrowest =
	    (int64_t)(utf8_length(str_trim_right(edge)) + utf8_length(str_trim(edge))) + 3;
	const struct jinja_env plain = { 0 };
	struct value *variables = dict_new(c->arena);
	struct buf banner = buf_new(c->arena);
	struct jinja_output box;

	if (a->width < narrowest || a->width > BANNER_WIDTH_MAX)
		return err_null(c->err, "slsutil.banner: the width must be from %" PRId64 " to %d",
		    narrowest, BANNER_WIDTH_MAX);
	dict_set_int(variables, "width", a->width);
	dict_set_text(variables, "edge", a->commentchar);
	dict_set_text(variables, "fill", a->borderchar);
	dict_set_text(variables, "title", a->title);
	dict_set_text(variables, "text", a->text);
	const struct jinja_template *layout =
	    jinja_parse(c->arena, &plain, "", "slsutil.banner", str_of(banner_template), c->err);
	if (layout == NULL ||
	    jinja_render(c->arena, &plain, layout, variables, NULL, &box, c->err) < 0)
		return NULL;

	if (a->blockstart != NULL)
		buf_printf(&banner, "%s\n", a->blockstart);
	buf_add(&banner, box.text);
	if (a->blockend != NULL)
		buf_printf(&banner, "\n%s", a->blockend);
	if (a->newline)
		buf_add_char(&banner, '\n');
	return value_from_buf(&banner);
}

const struct sls_function sls_text_functions[] = {
	DEFINE("slsutil.banner", "A comment that says that a file is managed.", banner_spec,
	    struct banner_args, slsutil_banner),
	DEFINE("slsutil.boolstr", "One of two words, by the truth of a value.", boolstr_spec,
	    struct boolstr_args, slsutil_boolstr),
	{ .run = NULL },
};
