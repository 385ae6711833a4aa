/* The functions with which templates and other states find, check and render sources. */

#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/checksum.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct helper_args {
	const char *file_name;
	const char *url;
	struct value *sources;
	struct source_args fetch;
	const char *saltenv;
	const char *contents;
	const char *template;
	struct value *context;
	struct value *defaults;
};

#define SALTENV_ROW \
	ARG(struct helper_args, saltenv, ARG_TEXT, "the environment", .fallback = "base")

static const struct arg_spec sum_spec[] = {
	ARG(struct helper_args, file_name, ARG_TEXT, "the file that the source is for"),
	ARG_NAMED(
	    "source", struct helper_args, url, ARG_TEXT, "the source's URL", .roles = ROLE_SOURCE),
	ARG_NAMED("source_hash", struct helper_args, fetch.source_hash, ARG_TEXT,
	    "a hash, or the URL of a file of hashes", .required = true, .roles = ROLE_HASH),
	ARG_NAMED("source_hash_name", struct helper_args, fetch.source_hash_name, ARG_TEXT,
	    "the source's name in that file", .roles = ROLE_HASH_NAME),
	SALTENV_ROW,
	ARG_NAMED("verify_ssl", struct helper_args, fetch.verify_ssl, ARG_BOOL,
	    "check the server's certificate", .fallback = "True"),
	ARGS_FROM(struct helper_args, fetch, signed_hash_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG_NAMED("source", struct helper_args, sources, ARG_ANY, "URLs", .required = true,
	    .roles = ROLE_SOURCE),
	ARG_NAMED("source_hash", struct helper_args, fetch.source_hash, ARG_TEXT,
	    "the hash of those that have none of their own", .roles = ROLE_HASH),
	SALTENV_ROW,
	{ 0 },
};

static const struct arg_spec template_spec[] = {
	ARG(struct helper_args, contents, ARG_TEXT, "the template", .required = true,
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct helper_args, template, ARG_TEXT, "the engine", .required = true,
	    .roles = ROLE_TEMPLATE),
	ARG(struct helper_args, context, ARG_DICT, "its variables", .fallback = "{}",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct helper_args, defaults, ARG_DICT, "variables that context overrides",
	    .fallback = "{}", .roles = ROLE_TEMPLATE_DATA),
	SALTENV_ROW,
	{ 0 },
};

static struct value *
file_get_source_sum(struct task *t, const void *args)
{
	const struct helper_args *a = args;
	struct task within = *t;
	struct checksum sum;

	within.saltenv = a->saltenv;
	if (signed_check_arguments(t, &a->fetch) < 0 ||
	    source_checksum(&within, a->url, a->fetch, a->file_name, &sum) < 0)
		return NULL;
	return checksum_to_value(t->arena, sum);
}

static struct value *
file_source_list(struct task *t, const void *args)
{
	const struct helper_args *a = args;
	struct source_args fetch = SOURCE_UNHASHED;
	struct task within = *t;
	struct source source;

	if (!value_is_sequence(a->sources))
		return tuple_pair(t->arena, a->sources, value_text(t->arena, a->fetch.source_hash));
	within.saltenv = a->saltenv;
	fetch.source_hash = a->fetch.source_hash;
	if (source_locate(&within, a->sources, fetch, NULL, &source) < 0)
		return NULL;
	source_release(&source);
	return tuple_pair(t->arena, value_text(t->arena, source.url),
	    value_text(t->arena, source.args.source_hash));
}

static struct value *
file_apply_template_on_contents(struct task *t, const void *args)
{
	const struct helper_args *a = args;
	struct source source = source_of_text(t->arena, str_of(a->contents));
	struct value *variables = dict_new(t->arena);
	struct task within = *t;
	struct state st = state_for_function(&within);
	struct str text;

	within.saltenv = a->saltenv;
	dict_set(variables, "context", a->context);
	dict_set(variables, "defaults", a->defaults);
	if (source_render(&st, &source, a->template, variables) < 0 ||
	    source_read(&st, &source, &text) < 0)
		return NULL;
	return value_str(t->arena, text);
}

const struct function_def file_source_functions[] = {
	DEFINE("file.apply_template_on_contents", "Renders a text.", template_spec,
	    struct helper_args, file_apply_template_on_contents),
	DEFINE("file.get_source_sum", "The type and digits that a source_hash stands for.",
	    sum_spec, struct helper_args, file_get_source_sum),
	DEFINE("file.source_list", "The first source that exists, and its source_hash.", list_spec,
	    struct helper_args, file_source_list),
	{ .run = NULL },
};
