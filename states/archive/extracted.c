#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/family.h"
#include "states/archive/reader.h"
#include "states/archive/recipe.h"
#include "states/archive/record.h"
#include "states/archive/unpack.h"
#include "states/lib/cache.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/source.h"
#include "states/lib/url.h"
#include "thin/state.h"

struct extracted_args {
	const char *name;
	struct value *source;
	struct source_args fetch;
	bool keep;
	bool source_hash_update;
	bool skip_files_list_verify;
	const char *password;
	const char *options;
	bool force;
	bool overwrite;
	bool clean;
	bool clean_parent;
	const char *user;
	const char *group;
	const char *if_missing;
	struct value *trim_output;
	bool extract_perms;
	bool enforce_toplevel;
	const char *enforce_ownership_on;
	const char *archive_format;
	struct value *others;
};

static const struct arg_spec extracted_spec[] = {
	ARG(struct extracted_args, name, ARG_PATH, "the directory to unpack into",
	    .required = true),
	ARG(struct extracted_args, source, ARG_ANY, "a URL or path, or a list to take the first of",
	    .required = true, .roles = ROLE_SOURCE),
	ARGS_FROM(struct extracted_args, fetch, source_spec),
	ARG(struct extracted_args, keep, ARG_BOOL, "an older name of keep_source",
	    .fallback = "True"),
	ARG(struct extracted_args, source_hash_update, ARG_BOOL,
	    "unpack again when the archive changes"),
	ARG(struct extracted_args, skip_files_list_verify, ARG_BOOL,
	    "do nothing if source_hash is that of the archive that was unpacked last"),
	ARG(struct extracted_args, password, ARG_TEXT, "for a zip file", .roles = ROLE_SECRET),
	ARG(struct extracted_args, options, ARG_TEXT, "options of tar or unzip"),
	ARG_WITHOUT_EFFECT("list_options", "the compression is recognised without a program"),
	ARG(struct extracted_args, force, ARG_BOOL, "remove what is there but of another type"),
	ARG(struct extracted_args, overwrite, ARG_BOOL, "unpack even if nothing is missing"),
	ARG(struct extracted_args, clean, ARG_BOOL,
	    "remove the archive's top level before unpacking"),
	ARG(struct extracted_args, clean_parent, ARG_BOOL,
	    "remove the whole directory before unpacking"),
	ARG(struct extracted_args, user, ARG_TEXT, "the owner of what is unpacked"),
	ARG(struct extracted_args, group, ARG_TEXT, "its group"),
	ARG(struct extracted_args, if_missing, ARG_PATH, "do nothing if this path exists"),
	ARG(struct extracted_args, trim_output, ARG_ANY, "list only so many names; True for 100"),
	ARG_WITHOUT_EFFECT("use_cmd_unzip", "zip files are unpacked without a program"),
	ARG(struct extracted_args, extract_perms, ARG_BOOL, "keep a zip file's modes",
	    .fallback = "True"),
	ARG(struct extracted_args, enforce_toplevel, ARG_BOOL, "require a single top directory",
	    .fallback = "True"),
	ARG(struct extracted_args, enforce_ownership_on, ARG_PATH,
	    "the path that user and group apply to"),
	ARG(struct extracted_args, archive_format, ARG_TEXT,
	    "tar or zip, if the name does not tell"),
	ARG(struct extracted_args, others, ARG_KEYWORDS, "ignored, as in Salt"),
	{ 0 },
};

struct extraction {
	struct state *st;
	const struct extracted_args *args;
	struct perms perms;
	struct source source;
	const char *label;
	struct recipe recipe;
	struct destination destination;
	const char *recorded; /* the digest of what was unpacked last, or NULL */
	/* Relative paths. */
	struct value *tops; /* the set of the members' first components */
	struct value *misfits; /* those that exist as another type of file */
	bool holds_dot; /* the archive has the directory itself as a member */
	bool incomplete;
};

static int
check_arguments(struct state *st, const struct extracted_args *a)
{
	if (a->skip_files_list_verify && a->fetch.skip_verify)
		return err_set(
		    st->err, "only one of skip_files_list_verify and skip_verify can be set");
	if (a->clean && a->clean_parent)
		return err_set(st->err, "only one of clean and clean_parent can be set");
	if (a->enforce_ownership_on != NULL &&
	    !path_within(path_normalize(st->arena, a->enforce_ownership_on),
		path_normalize(st->arena, a->name)))
		return err_set(st->err, "enforce_ownership_on must lie within %s", a->name);
	if (fs_is_file(a->name))
		return err_set(st->err, "%s exists and is not a directory", a->name);
	if (a->source_hash_update && a->fetch.source_hash == NULL)
		state_warn(st, "source_hash_update has no effect without source_hash");
	return 0;
}

static int
prepare(struct extraction *x)
{
	const struct extracted_args *a = x->args;
	struct state *st = x->st;
	struct source_args fetch = a->fetch;

	fetch.keep_source &= a->keep;
	if (destination_open(st->task, a->name, &x->destination) < 0 ||
	    perms_resolve(st, a->user, a->group, ARG_NO_MODE, &x->perms) < 0 ||
	    source_select(st, a->source, fetch, NULL, &x->source) < 0 ||
	    recipe_start(st->task, a->archive_format, x->source.url, &x->recipe) < 0 ||
	    (a->options != NULL && recipe_add_options(st->task, &x->recipe, a->options) < 0) ||
	    unpack_trim(st->task, list_new(st->arena), a->trim_output, &x->recipe) == NULL)
		return -1;
	if (a->password != NULL && x->recipe.format != RECIPE_ZIP)
		return err_set(st->err, "only zip files have a password");
	if (a->clean_parent && strcmp(x->destination.path, "/") == 0)
		return err_set(st->err, "clean_parent would remove the root directory");
	x->recipe.password = a->password;
	x->recipe.default_modes = x->recipe.format == RECIPE_ZIP && !a->extract_perms;
	x->label = url_redacted(st->arena, x->source.url);
	x->recorded = record_read(st->task, x->source.url, x->destination.path);
	return 0;
}

static bool
below_misfit(const struct extraction *x, const char *path)
{
	for (size_t i = 0; i < x->misfits->len; i++)
		if (path_within(path, x->misfits->items[i]->str.ptr))
			return true;
	return false;
}

/* Compares the members of one type with what is there. S_IFREG stands for all but the other two. */
static int
survey_members(struct extraction *x, const struct value *names, mode_t type)
{
	struct arena *ar = x->st->arena;

	for (size_t i = 0; i < names->len; i++) {
		const char *path = reader_safe_path(x->st->task, names->items[i]->str.ptr);
		struct stat info;

		if (path == NULL)
			return -1;
		if (strcmp(path, ".") == 0) {
			x->holds_dot = true;
			continue;
		}
		set_add(x->tops, value_str(ar, (struct str){ path, strcspn(path, "/") }));
		int found =
		    below_misfit(x, path) ? 0 : destination_inspect(&x->destination, path, &info);

		if (found < 0)
			return -1;
		if (found == 0)
			x->incomplete = true;
		else if ((S_ISDIR(info.st_mode) || S_ISLNK(info.st_mode) ? info.st_mode & S_IFMT :
									   S_IFREG) != type)
			list_add_text(x->misfits, path);
	}
	return 0;
}

static int
survey(struct extraction *x, const char *archive)
{
	const struct extracted_args *a = x->args;
	struct state *st = x->st;
	struct listing listing;

	if (reader_list(st->task, archive, x->label, &x->recipe, &listing) < 0)
		return -1;
	const struct value *levels = listing_describe(st->arena, &listing);

	if (listing.encrypted && a->password == NULL)
		return err_set(st->err, "%s is encrypted, and no password is given", x->label);
	if (a->enforce_toplevel &&
	    (dict_get(levels, "top_level_dirs")->len > 1 ||
		dict_get(levels, "top_level_files")->len > 0))
		return err_set(st->err,
		    "%s has no single top directory; set enforce_toplevel to False to unpack it "
		    "all the same",
		    x->label);
	if (survey_members(x, listing.dirs, S_IFDIR) < 0 ||
	    survey_members(x, listing.files, S_IFREG) < 0 ||
	    survey_members(x, listing.links, S_IFLNK) < 0)
		return -1;
	if (x->misfits->len > 0 && !a->force && !a->clean && !a->clean_parent)
		return err_set(st->err,
		    "these exist in %s, but not as the type of file that the archive has: %s; set "
		    "force to replace them",
		    a->name, value_join(st->arena, x->misfits, ", ").ptr);
	return 0;
}

/* Reports each removal at once, so that a failure after it still shows it. */
static int
clear_the_way(struct extraction *x)
{
	struct state *st = x->st;
	struct destination *d = &x->destination;
	const struct value *doomed = x->args->clean ? x->tops : x->misfits;

	if (x->args->clean_parent && d->root >= 0) {
		if (remove_path(st->task, d->path) < 0)
			return -1;
		destination_close(d);
		dict_set(st->changes, "removed",
		    value_printf(
			st->arena, "Directory %s/ was removed prior to the extraction", d->path));
	}
	for (size_t i = 0; i < doomed->len; i++) {
		const char *path = doomed->items[i]->str.ptr;
		int found = destination_remove(d, path);

		if (found < 0)
			return -1;
		if (found > 0)
			list_add_text(dict_ensure(st->changes, "removed", VALUE_LIST),
			    path_join(st->arena, d->path, path));
	}
	return 0;
}

static int
create_destination(struct extraction *x)
{
	struct state *st = x->st;
	const char *path = x->destination.path;
	struct perms owner = PERMS_ANY;

	if (x->destination.root >= 0)
		return 0;
	owner.uid = x->perms.uid;
	if (perms_make_dirs(st->task, &owner, path) < 0 ||
	    destination_open(st->task, path, &x->destination) < 0)
		return -1;
	list_add(dict_ensure(st->changes, "directories_created", VALUE_LIST),
	    value_printf(st->arena, "%s/", path_normalize(st->arena, x->args->name)));
	return 0;
}

static int
extract(struct extraction *x, const char *archive)
{
	struct state *st = x->st;

	if (x->tops->len == 0)
		return err_set(st->err, "%s holds nothing to unpack", x->label);
	if (unpack_check(st->task, archive, x->label, &x->recipe) < 0)
		return -1;
	if (!state_may_change(st, "extract %s to %s", x->label, x->args->name))
		return 0;
	if (clear_the_way(x) < 0 || create_destination(x) < 0)
		return -1;
	struct value *names = unpack(&x->destination, archive, x->label, &x->recipe);

	if (names == NULL)
		return -1;
	state_plan(
	    st, "extracted_files", unpack_trim(st->task, names, x->args->trim_output, &x->recipe));
	return state_done(st, "%s extracted to %s", x->label, x->args->name);
}

/* The relative paths of the trees that `user` and `group` apply to. */
static const struct value *
owned_paths(const struct extraction *x)
{
	struct arena *ar = x->st->arena;
	const char *path = "";

	if (x->args->enforce_ownership_on == NULL && !x->holds_dot)
		return x->tops;
	if (x->args->enforce_ownership_on != NULL)
		path = path_normalize(ar, x->args->enforce_ownership_on) +
		    strlen(path_normalize(ar, x->args->name));
	return list_of(ar, value_text(ar, path_normalize(ar, path + strspn(path, "/"))));
}

/* Returns whether any owner differed, or -1. */
static int
own_all(struct extraction *x, bool change)
{
	const struct value *paths = owned_paths(x);
	bool differed = false;
	struct stat info;

	for (size_t i = 0; i < paths->len; i++) {
		const char *path = paths->items[i]->str.ptr;

		/* What a dry run does not find, an earlier state may yet make. */
		if (x->st->test && destination_inspect(&x->destination, path, &info) == 0)
			continue;
		int rc = destination_own(&x->destination, path, &x->perms, change);

		if (rc < 0)
			return -1;
		differed |= rc > 0;
	}
	return differed;
}

static int
enforce_owner(struct extraction *x)
{
	struct state *st = x->st;
	int differs = x->args->user != NULL || x->args->group != NULL ? own_all(x, false) : 0;

	if (differs <= 0)
		return differs;
	state_plan(st, "updated ownership", value_bool(true));
	if (!state_may_change(st, "change owners in %s", x->args->name))
		return 0;
	return own_all(x, true) < 0 ? -1 : state_done(st, "Changed owners in %s", x->args->name);
}

static int
converge(struct extraction *x)
{
	const struct extracted_args *a = x->args;
	struct state *st = x->st;
	const char *expected = x->source.expected.hex;

	if (a->skip_files_list_verify && expected != NULL && x->recorded != NULL &&
	    strcmp(expected, x->recorded) == 0)
		return state_ok(st, "%s has the hash that it had when it was extracted", x->label);
	const char *archive = source_path(st->task, &x->source);

	if (archive == NULL || survey(x, archive) < 0)
		return -1;
	bool tracked = a->source_hash_update && expected != NULL;
	bool recorded = x->recorded != NULL && strcmp(x->recorded, x->source.digest) == 0;

	if (!a->overwrite && !x->incomplete && x->misfits->len == 0 && x->tops->len > 0 &&
	    !(tracked && x->recorded != NULL && !recorded))
		state_ok(st, "All files of %s are present", x->label);
	else if (extract(x, archive) < 0)
		return -1;
	if (st->result == STATE_PENDING)
		return 0;
	if (tracked && !recorded && !st->test &&
	    record_write(st->task, x->source.url, x->destination.path, x->source.digest) < 0)
		return -1;
	return enforce_owner(x);
}

/* Without keep_source, a copy that an earlier run kept goes as well. */
static void
drop_kept_copy(const struct extraction *x)
{
	const struct source *source = &x->source;

	if (x->st->test || source->args.keep_source || url_local_path(source->url) != NULL)
		return;
	const char *kept = cache_path(x->st->task, source->url);

	if (kept != NULL)
		unlink(kept);
}

static int
archive_extracted(struct state *st, const void *args)
{
	const struct extracted_args *a = args;
	struct extraction x = { .st = st,
		.args = a,
		.tops = container_new(st->arena, VALUE_SET),
		.misfits = list_new(st->arena) };

	if (check_arguments(st, a) < 0)
		return -1;
	if (a->if_missing != NULL && fs_exists(a->if_missing))
		return state_ok(st, "Path %s exists", a->if_missing);
	int rc = prepare(&x) < 0 ? -1 : converge(&x);

	if (rc == 0)
		drop_kept_copy(&x);
	destination_close(&x.destination);
	source_release(&x.source);
	return rc;
}

const struct state_def archive_states[] = {
	DEFINE("archive.extracted", "A directory with the contents of a tar or zip file.",
	    extracted_spec, struct extracted_args, archive_extracted),
	{ .run = NULL },
};
