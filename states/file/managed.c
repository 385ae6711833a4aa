/* file.managed: works out the contents that a file must have. install.c then puts them there. */

#include <sys/stat.h>

#include "base/charset.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/file/install.h"
#include "states/lib/diff.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "thin/derivation.h"
#include "thin/runner/content.h"
#include "thin/state.h"

struct managed_args {
	const char *name;
	struct value *source;
	struct source_args fetch;
	struct value *mode;
	const char *attrs;
	bool makedirs;
	bool create;
	struct value *contents;
	struct value *contents_pillar;
	struct value *contents_grains;
	bool contents_newline;
	const char *contents_delimiter;
	const char *encoding;
	const char *encoding_errors;
	bool allow_empty;
	struct install_args install;
	struct diff_filter ignored;
	bool new_file_diff;
	struct value *others;
};

static const struct arg_spec managed_spec[] = {
	ARG(struct managed_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct managed_args, source, ARG_ANY, "a URL or path, or a list to take the first of",
	    .roles = ROLE_SOURCE),
	ARGS_FROM(struct managed_args, fetch, source_spec),
	ARGS_FROM(struct managed_args, fetch, signed_spec),
	ARG(struct managed_args, mode, ARG_ANY, "its mode, or keep for that of the source"),
	ARG(struct managed_args, attrs, ARG_TEXT, "all its attributes, as chattr's letters"),
	ARG(struct managed_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct managed_args, create, ARG_BOOL, "make it if it is missing", .fallback = "True"),
	ARG(struct managed_args, contents, ARG_ANY, "text, or a list of lines",
	    .roles = ROLE_TEMPLATE_TEXT | ROLE_TEMPLATE_DATA),
	ARG(struct managed_args, contents_pillar, ARG_LIST, "pillar keys that hold the contents",
	    .roles = ROLE_PILLAR_KEY | ROLE_TEMPLATE_TEXT),
	ARG(struct managed_args, contents_grains, ARG_LIST, "grains that hold the contents",
	    .roles = ROLE_ASKS_MASTER),
	ARG(struct managed_args, contents_newline, ARG_BOOL, "end with a newline",
	    .fallback = "True", .roles = ROLE_FINAL_NEWLINE),
	ARG(struct managed_args, contents_delimiter, ARG_TEXT,
	    "what separates the parts of those keys", .fallback = ":", .roles = ROLE_KEY_DELIMITER),
	ARG(struct managed_args, encoding, ARG_TEXT, "write the contents in this encoding"),
	ARG(struct managed_args, encoding_errors, ARG_TEXT,
	    "strict, ignore, replace, xmlcharrefreplace or backslashreplace", .fallback = "strict"),
	ARG(struct managed_args, allow_empty, ARG_BOOL, "accept empty contents",
	    .fallback = "True"),
	ARGS_FROM(struct managed_args, install, install_spec),
	ARGS_FROM(struct managed_args, ignored, diff_filter_spec),
	ARG(struct managed_args, new_file_diff, ARG_BOOL,
	    "give a diff for a new file in a real run too"),
	ARG_REFUSED("beacon"),
	ARG(struct managed_args, others, ARG_KEYWORDS, "further variables for the template"),
	{ 0 },
};

static struct value *
looked_up(struct state *st, const struct managed_args *a)
{
	bool pillar = a->contents_pillar->len > 0;
	const struct value *keys = pillar ? a->contents_pillar : a->contents_grains;
	struct value *parts = list_new(st->arena);

	for (size_t i = 0; i < keys->len; i++) {
		const char *key = value_show_text(st->arena, keys->items[i]);
		struct value *part = pillar ? content_pillar(st, key, a->contents_delimiter) :
					      content_grain(st, key, a->contents_delimiter);

		if (part == NULL)
			return NULL;
		list_add(parts, part);
	}
	return contents_of_keys(st->arena, parts);
}

/* Leaves `*text` NULL if the state gives no contents, as with a pillar key that holds None. */
static int
given_text(struct state *st, const struct managed_args *a, const struct value **text)
{
	struct value *contents = a->contents;

	if (a->contents_pillar->len + a->contents_grains->len > 0 &&
	    (contents = looked_up(st, a)) == NULL)
		return -1;
	if (!value_given(contents))
		return 0;
	if (!a->allow_empty && !value_truthy(contents))
		return err_set(st->err, "the contents are empty, and allow_empty is off");
	if (value_is_sequence(contents) && contents->len == 0)
		return err_set(st->err, "the contents are a list without any line");
	*text = contents_text(st->arena, contents, a->contents_newline, st->err);
	return *text != NULL ? 0 : -1;
}

static int
render(struct state *st, const struct managed_args *a, struct source *source)
{
	if (!install_is_template(&a->install))
		return 0;
	return source_render(st, source, a->install.template, install_variables(st, a->name));
}

static int
from_text(
    struct state *st, const struct managed_args *a, const struct value *text, struct source *source)
{
	struct str plain;
	struct str bytes;

	*source = source_of_text(st->arena, text->str);
	if (text->kind == VALUE_BYTES)
		return !install_is_template(&a->install) ?
		    0 :
		    err_set(st->err, "binary contents cannot be a template");
	if (render(st, a, source) < 0)
		return -1;
	if (a->encoding == NULL)
		return 0;
	if (source_read(st, source, &plain) < 0 ||
	    charset_encode(st->arena, plain, a->encoding, a->encoding_errors, &bytes, st->err) < 0)
		return -1;
	/* A diff shows the encoded text as well as it can, unless that is binary. */
	if (!str_equal(bytes, plain) && !str_has_nul(bytes))
		derivation_report(st->task, value_str(st->arena, utf8_repair(st->arena, bytes)),
		    value_str(st->arena, plain));
	*source = source_of_text(st->arena, bytes);
	return 0;
}

static int
from_source(struct state *st, const struct managed_args *a, struct source *source)
{
	struct source_args fetch = a->fetch;

	fetch.trust_master = true;
	if (source_select(st, a->source, fetch, a->name, source) < 0)
		return -1;
	return render(st, a, source);
}

static int
check_arguments(struct state *st, const struct managed_args *a, bool keep_mode)
{
	int texts = value_given(a->contents) + (a->contents_pillar->len > 0) +
	    (a->contents_grains->len > 0);

	if (texts + value_truthy(a->source) > 1)
		return err_set(st->err,
		    "only one of source, contents, contents_pillar and contents_grains can be "
		    "given");
	if (texts == 0 && value_is_sequence(a->source) && a->source->len == 0)
		return err_set(st->err, "source is an empty list, so there is nothing to copy");
	if (!value_truthy(a->source) && a->fetch.source_hash != NULL &&
	    *a->fetch.source_hash != '\0')
		state_warn(st, "source_hash is not checked, since there is no source");
	if (keep_mode && texts > 0)
		return err_set(st->err, "'mode: keep' needs a source to take the mode from");
	if (dict_get(a->others, "file_mode") != NULL)
		state_warn(st, "'file_mode' has no effect here; file.managed calls it 'mode'");
	if (texts > 0 && value_truthy(a->fetch.source_hash_sig))
		return err_set(st->err, "source_hash_sig needs a source");
	return signed_check_arguments(st->task, &a->fetch);
}

static int
file_managed(struct state *st, const void *args)
{
	const struct managed_args *a = args;
	struct install file = { .args = &a->install,
		.path = a->name,
		.attrs = a->attrs,
		.makedirs = a->makedirs,
		.signing = &a->fetch,
		.ignored = &a->ignored,
		.shows_new_contents = a->new_file_diff || st->test };
	const struct value *text = NULL;
	struct source source = { .mode = ARG_NO_MODE };
	struct stat info;
	bool keep_mode;
	int mode;

	if (perms_parse_mode(st->task, a->mode, &mode, &keep_mode) < 0 ||
	    check_arguments(st, a, keep_mode) < 0 || given_text(st, a, &text) < 0)
		return -1;
	int exists = paths_inspect_target(st->task, a->name, &info);

	if (exists < 0)
		return -1;
	if (!a->create && (!exists || !S_ISREG(info.st_mode)))
		return state_ok(st, "File %s is not present, and create is off", a->name);
	if (perms_resolve(st, a->install.user, a->install.group, mode, &file.perms) < 0)
		return -1;

	int rc = 0;
	if ((a->install.replace || !exists) && (text != NULL || value_truthy(a->source))) {
		file.source = &source;
		rc = text != NULL ? from_text(st, a, text, &source) : from_source(st, a, &source);
	}
	if (keep_mode)
		file.perms.mode = source.mode;
	if (rc == 0)
		rc = install_file(st, file);
	source_release(&source);
	return rc;
}

const struct state_def file_managed_states[] = {
	DEFINE("file.managed", "A file with these contents, owner and mode.", managed_spec,
	    struct managed_args, file_managed, .signature.writes_source = true),
	{ .run = NULL },
};
