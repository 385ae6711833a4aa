/* file.decode: a file whose contents are given in base64. */

#include <string.h>

#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/derivation.h"
#include "thin/runner/content.h"
#include "thin/state.h"

struct decode_args {
	const char *name;
	const char *encoded_data;
	const char *contents_pillar;
	const char *encoding_type;
	const char *checksum;
};

static const struct arg_spec decode_spec[] = {
	ARG(struct decode_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct decode_args, encoded_data, ARG_TEXT, "its contents, encoded"),
	ARG(struct decode_args, contents_pillar, ARG_TEXT, "a pillar key that holds them",
	    .roles = ROLE_PILLAR_KEY),
	ARG(struct decode_args, encoding_type, ARG_TEXT, "only base64", .fallback = "base64"),
	ARG(struct decode_args, checksum, ARG_TEXT, "the kind of hash to report",
	    .fallback = "md5"),
	{ 0 },
};

static struct value *
encoded_contents(struct state *st, const struct decode_args *a)
{
	if ((a->encoded_data == NULL) == (a->contents_pillar == NULL))
		return err_null(st->err, "give either encoded_data or contents_pillar");
	if (strcmp(a->encoding_type, "base64") != 0)
		return err_null(
		    st->err, "the only encoding_type is base64, not '%s'", a->encoding_type);
	return a->encoded_data != NULL ? value_text(st->arena, a->encoded_data) :
					 content_pillar(st, a->contents_pillar, ":");
}

static int
file_decode(struct state *st, const void *args)
{
	const struct decode_args *a = args;
	const char *path = paths_resolve(st->task, a->name);
	struct value *encoded = path != NULL ? encoded_contents(st, a) : NULL;
	const char *old = NULL;
	enum digest_kind kind;
	struct str contents;

	if (encoded == NULL ||
	    base64_decode(st->arena, value_show(st->arena, encoded), &contents, st->err) < 0 ||
	    digest_by_name(a->checksum, &kind, st->err) < 0 ||
	    (fs_is_file(path) && (old = digest_of_file(st->arena, kind, path, st->err)) == NULL))
		return -1;
	const char *new = digest_of(st->arena, kind, contents);

	if (old != NULL && strcmp(old, new) == 0)
		return state_ok(st, "File %s is in the correct state", a->name);
	if (old != NULL || !st->test) {
		derivation_report(st->task, value_text(st->arena, new), encoded);
		state_plan_text(st, "old", old);
		state_plan_text(st, "new", new);
	}
	if (!state_may_change(st, "write %s", a->name))
		return 0;
	return writer_replace(st->task, path, contents, PERMS_ANY) < 0 ?
	    -1 :
	    state_done(st, "File %s updated", a->name);
}

const struct state_def file_decode_states[] = {
	DEFINE("file.decode", "A file with contents that are given in base64.", decode_spec,
	    struct decode_args, file_decode),
	{ .run = NULL },
};
