/* x509.pem_managed, and the functions that tidy PEM without looking into it. */

#include <string.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "states/lib/paths.h"
#include "states/x509/der.h"
#include "states/x509/family.h"
#include "states/x509/key.h"
#include "states/x509/store.h"

#define SHOWN_DIGITS 12

struct pem_args {
	const char *name;
	struct value *text;
	const char *pem_type;
	bool overwrite;
	struct store_args store;
	struct value *others;
};

#define TEXT_ROW ARG(struct pem_args, text, ARG_ANY, "PEM, or a path", .required = true)
#define TYPE_ROW ARG(struct pem_args, pem_type, ARG_TEXT, "take the first with such a label")

static const struct arg_spec managed_spec[] = {
	STORE_NAME_ROW(struct pem_args),
	TEXT_ROW,
	ARGS_FROM(struct pem_args, store, store_spec),
	ARG(struct pem_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};
static const struct arg_spec entry_spec[] = { TEXT_ROW, TYPE_ROW, { 0 } };
static const struct arg_spec entries_spec[] = {
	ARG_NAMED("glob_path", struct pem_args, name, ARG_PATH, "a pattern", .required = true),
	{ 0 },
};
static const struct arg_spec write_spec[] = {
	TEXT_ROW,
	ARG_NAMED("path", struct pem_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct pem_args, overwrite, ARG_BOOL, "replace the file", .fallback = "True"),
	TYPE_ROW,
	{ 0 },
};

/* Every block, or the first whose label matches `type`. The result is empty if there is none. */
static int
tidy(struct task *t, struct str text, const char *type, struct str *tidied)
{
	struct arena *ar = t->arena;
	struct buf out = buf_new(ar);

	for (struct pem pem; (type == NULL || out.len == 0) && pem_next(ar, &text, &pem);) {
		int matches = type == NULL ? 1 :
					     regex_test(ar, str_of(str_printf(ar, "(?:%s)$", type)),
						 REGEX_ANCHORED, str_of(pem.label), t->err);

		if (matches < 0)
			return -1;
		if (matches)
			buf_add(&out, pem_text(ar, pem));
	}
	*tidied = buf_str(&out);
	return 0;
}

static struct value *
get_pem_entry(struct task *t, const void *args)
{
	const struct pem_args *a = args;
	struct str text;

	if (material_read(t, "text", a->text, &text) < 0 || tidy(t, text, a->pem_type, &text) < 0)
		return NULL;
	if (text.len == 0)
		return err_null(t->err, "text has no whole block of PEM%s",
		    a->pem_type != NULL ? " of that type" : "");
	return value_str(t->arena, text);
}

static struct value *
get_pem_entries(struct task *t, const void *args)
{
	const struct value *paths = paths_glob(t, ((const struct pem_args *)args)->name);
	struct value *entries = dict_new(t->arena);
	struct str text;

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		if (!fs_is_file(paths->items[i]->str.ptr))
			continue;
		if (store_read(t, paths->items[i]->str.ptr, &text) < 0 ||
		    tidy(t, text, NULL, &text) < 0)
			return NULL;
		if (text.len > 0)
			dict_put(entries, paths->items[i], value_str(t->arena, text));
	}
	return paths != NULL ? entries : NULL;
}

static struct value *
write_pem(struct task *t, const void *args)
{
	const struct pem_args *a = args;
	const struct value *text = get_pem_entry(t, a);
	struct str key = NOTHING;
	struct str old;
	int exists = text != NULL ? store_read(t, a->name, &old) : -1;

	if (exists > 0 && !a->overwrite)
		return value_printf(t->arena, "%s exists already", a->name);
	/* A key that shares its file with a certificate stays. */
	if (exists < 0 || (!material_has_key(text->str) && tidy(t, old, ".*PRIVATE KEY", &key) < 0))
		return NULL;
	struct str contents = der_concat(t->arena, key, text->str);
	bool has_key = material_has_key(contents);

	if (store_write(t, a->name, contents, has_key, has_key) < 0)
		return NULL;
	return value_printf(t->arena, "PEM written to %s", a->name);
}

static struct value *
summary(struct arena *ar, struct str contents)
{
	return value_printf(
	    ar, "sha256:%.*s", SHOWN_DIGITS, digest_of(ar, DIGEST_SHA256, contents));
}

static int
describe_pem(const struct resource *r, UNUSED void *job, struct str contents, struct value *found)
{
	dict_set(found, "contents", summary(r->task->arena, contents));
	return 0;
}

static int
produce_pem(UNUSED const struct resource *r, void *job, struct str *contents)
{
	*contents = ((const struct value *)job)->str;
	return 0;
}

static int
pem_managed(struct state *st, const void *args)
{
	const struct pem_args *a = args;
	struct value *text = get_pem_entry(st->task, a);
	struct value *wanted = dict_new(st->arena);

	if (text == NULL)
		return st->err->sys != 0 ? resource_unreadable(st) : -1;
	dict_set(wanted, "contents", summary(st->arena, text->str));
	return store_manage(st,
	    &(struct store){ .noun = "PEM file",
		.path = a->name,
		.args = &a->store,
		.is_private = material_has_key(text->str),
		.may_replace_key = material_has_key(text->str),
		.describe = describe_pem,
		.produce = produce_pem,
		.job = text },
	    wanted);
}

const struct state_def pem_states[] = {
	DEFINE("x509.pem_managed", "A file of PEM, with its line ends put right.", managed_spec,
	    struct pem_args, pem_managed),
	{ .run = NULL },
};

const struct function_def pem_functions[] = {
	DEFINE("x509.get_pem_entries", "The PEM in each file that matches.", entries_spec,
	    struct pem_args, get_pem_entries),
	DEFINE("x509.get_pem_entry", "PEM, with its line ends put right.", entry_spec,
	    struct pem_args, get_pem_entry),
	DEFINE("x509.write_pem", "Writes PEM to a file.", write_spec, struct pem_args, write_pem),
	{ .run = NULL },
};
