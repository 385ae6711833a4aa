/* archive.extracted: compares an archive with a directory, and unpacks it if need be. */

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/url.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/family.h"
#include "states/archive/owners.h"
#include "states/archive/reader.h"
#include "states/archive/recipe.h"
#include "states/archive/record.h"
#include "states/archive/unpack.h"
#include "states/lib/cache.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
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
	ARGS_FROM(struct extracted_args, fetch, signed_spec),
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
	    "apply user and group only to this path and the members below it"),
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
	struct members members;
	struct value *wrong_type; /* a set of the members that exist as another type of file */
	bool incomplete; /* a member is missing */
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
		return err_unmet(st->err, "%s exists and is not a directory", a->name);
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

/* Whether a directory on the way to the path is something else on the host. */
static bool
is_below_wrong_type(const struct extraction *x, const char *path)
{
	while (x->wrong_type->len > 0 && *(path = path_dirname(x->st->arena, path)) != '\0')
		if (dict_get(x->wrong_type, path) != NULL)
			return true;
	return false;
}

/* Compares the members of one type with what is there. S_IFREG stands for all but the other two. */
static int
survey_members(struct extraction *x, const struct value *names, mode_t type)
{
	for (size_t i = 0; i < names->len; i++) {
		const char *path = reader_safe_path(x->st->task, names->items[i]->str.ptr);
		struct stat info;

		if (path == NULL)
			return -1;
		if (strcmp(path, ".") == 0)
			continue;
		int found = is_below_wrong_type(x, path) ?
		    0 :
		    destination_inspect(&x->destination, path, &info);

		if (found < 0)
			return -1;
		if (found == 0)
			x->incomplete = true;
		else if ((S_ISDIR(info.st_mode) || S_ISLNK(info.st_mode) ? info.st_mode & S_IFMT :
									   S_IFREG) != type)
			set_add(x->wrong_type, value_text(x->st->arena, path));
	}
	return 0;
}

static int
take_members(struct extraction *x, const struct listing *listing)
{
	struct state *st = x->st;

	for (size_t i = 0; i < listing->members->len; i++) {
		const char *path = reader_safe_path(st->task, listing->members->items[i]->str.ptr);

		if (path == NULL)
			return -1;
		members_add(st->arena, &x->members, path);
		state_note_managed(st->task, path_join(st->arena, x->args->name, path));
	}
	for (size_t i = 0; i < listing->linked->len; i++) {
		const char *path = reader_safe_path(st->task, listing->linked->items[i]->str.ptr);

		if (path == NULL)
			return -1;
		if (dict_get(x->members.names, path) == NULL)
			return err_set(st->err,
			    "%s has a hard link to %s, which is no member and so leads out of it",
			    x->label, path);
	}
	return 0;
}

static int
survey(struct extraction *x, const char *archive)
{
	const struct extracted_args *a = x->args;
	struct state *st = x->st;
	struct listing listing;

	if (reader_list(st->task, archive, x->label, &x->recipe, &listing) < 0 ||
	    take_members(x, &listing) < 0)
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
	if (x->wrong_type->len > 0 && !a->force && !a->clean && !a->clean_parent)
		return err_set(st->err,
		    "these exist in %s, but not as the type of file that the archive has: %s; set "
		    "force to replace them",
		    a->name, value_join(st->arena, x->wrong_type, ", ").ptr);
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

/* The list of what `clean`, `clean_parent` or `force` must remove first. */
static struct value *
find_obstacles(struct extraction *x, const char *archive)
{
	struct task *t = x->st->task;
	struct destination *d = &x->destination;
	const struct value *names = x->args->clean ? x->members.tops : x->wrong_type;
	struct value *paths = list_new(t->arena);
	struct stat info;

	if (x->args->clean_parent && d->root >= 0)
		list_add_text(paths, d->path);
	for (size_t i = 0; !x->args->clean_parent && i < names->len; i++) {
		int found = destination_inspect(d, names->items[i]->str.ptr, &info);

		if (found < 0)
			return NULL;
		if (found > 0)
			list_add_text(
			    paths, path_join(t->arena, d->path, names->items[i]->str.ptr));
	}
	/* What is unpacked of a signed archive on the host is only a copy. */
	if (url_local_path(x->source.url) != NULL)
		archive = url_local_path(x->source.url);
	archive = paths_real(t, archive);
	for (size_t i = 0; i < paths->len; i++)
		if (path_within(archive, paths->items[i]->str.ptr))
			return err_null(t->err, "%s is not removed, since the archive lies in it",
			    paths->items[i]->str.ptr);
	return paths;
}

/* Reports the removal at once, so that a failure after it still shows it. */
static int
remove_obstacles(struct extraction *x, struct value *paths)
{
	struct state *st = x->st;

	if (paths->len == 0)
		return 0;
	fd_close(&x->destination.latest_fd);
	if (remove_paths(st, paths) < 0)
		return -1;
	if (x->args->clean_parent) {
		destination_close(&x->destination);
		paths = value_printf(st->arena, "Directory %s/ was removed prior to the extraction",
		    x->destination.path);
	}
	dict_set(st->changes, "removed", paths);
	return 0;
}

static int
extract(struct extraction *x, const char *archive)
{
	struct state *st = x->st;
	struct value *names = list_new(st->arena);

	if (x->members.tops->len == 0)
		return err_set(st->err, "%s holds nothing to unpack", x->label);
	struct value *obstacles = find_obstacles(x, archive);
	const struct value *going = obstacles != NULL ? remove_preview(st->task, obstacles) : NULL;

	if (going == NULL || unpack_check(st->task, archive, x->label, &x->recipe) < 0)
		return -1;
	if (!state_may_change(st, "extract %s to %s%s%s", x->label, x->args->name,
		going->len > 0 ? ", after removing " : "", value_join(st->arena, going, ", ").ptr))
		return 0;
	if (remove_obstacles(x, obstacles) < 0 || create_destination(x) < 0 ||
	    (x->recipe.shared_dirs = members_shared_dirs(&x->members, &x->destination)) == NULL)
		return -1;
	int rc = unpack(&x->destination, archive, x->label, &x->recipe, names);

	if (rc == 0 || names->len > 0)
		dict_set(st->changes, "extracted_files",
		    unpack_trim(st->task, names, x->args->trim_output, &x->recipe));
	return rc < 0 ? -1 : state_done(st, "%s extracted to %s", x->label, x->args->name);
}

static int
enforce_owner(struct extraction *x)
{
	const struct extracted_args *a = x->args;
	struct arena *ar = x->st->arena;
	const char *only = a->enforce_ownership_on;

	if (a->user == NULL && a->group == NULL)
		return 0;
	if (only != NULL) {
		only = path_normalize(ar, only) + strlen(path_normalize(ar, a->name));
		only = path_normalize(ar, only + strspn(only, "/"));
	}
	return owners_enforce(x->st, &x->destination, &x->members, &x->perms, only);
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
	const char *archive = signed_source_path(st, &x->source);

	if (archive == NULL || survey(x, archive) < 0)
		return -1;
	bool tracked = a->source_hash_update && expected != NULL;
	bool recorded = x->recorded != NULL && strcmp(x->recorded, x->source.digest) == 0;

	if (!a->overwrite && !x->incomplete && x->wrong_type->len == 0 &&
	    x->members.tops->len > 0 && !(tracked && x->recorded != NULL && !recorded))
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
		.members = members_new(st->arena),
		.wrong_type = container_new(st->arena, VALUE_SET) };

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
