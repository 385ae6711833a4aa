#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/build/plan.h"
#include "bundle/build/withheld.h"
#include "bundle/format/keys.h"
#include "bundle/format/launcher.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/git/checkout.h"

#define START_SIZE (4 * KIB)

const char *
withheld_name_of(const struct bundle_plan *plan, const char *path)
{
	struct arena *ar = plan->arena;
	const char *real = fs_real(ar, path);
	struct git_origin origin;

	if (!git_checkout_origin(ar, fs_real(ar, plan->git.cache_dir), real, &origin) ||
	    origin.below == NULL)
		return real;
	return str_printf(ar, "%s%s", origin.repository, origin.below);
}

static void
withhold(struct arena *ar, struct value *paths, const char *path)
{
	if (path != NULL)
		list_add_text(paths, fs_real(ar, path));
}

/* Each text in the settings of the ext_pillar stack is a file at the top of a stack's folder. */
static void
withhold_stacks(struct arena *ar, struct value *paths, const struct value *settings)
{
	if (value_is(settings, VALUE_STR))
		withhold(ar, paths, path_dirname(ar, fs_absolute(ar, settings->str.ptr)));
	for (size_t i = 0; settings != NULL && i < settings->len; i++)
		withhold_stacks(ar, paths, settings->items[i]);
}

static void
withhold_profile(struct arena *ar, struct value *paths, const struct value *profile)
{
	const struct value *files = list_of(ar, dict_get(profile, "files"));

	if (dict_get(profile, "driver") == NULL)
		return;
	for (size_t i = 0; i < files->len; i++)
		withhold(ar, paths, value_show_text(ar, files->items[i]));
	withhold(ar, paths, dict_text(profile, "pass_dir"));
	withhold(ar, paths, dict_text(profile, "pass_gnupghome"));
}

struct value *
withheld_paths(const struct bundle_plan *plan, const char *work)
{
	struct arena *ar = plan->arena;
	const struct value *pillar_roots = dict_get(plan->opts, "pillar_roots");
	const struct value *externals = list_of(ar, dict_get(plan->opts, "ext_pillar"));
	const char *output = dict_text(plan->options, "bundle_file");
	struct value *paths = list_new(ar);

	for (size_t i = 0; i < pillar_roots->len; i++)
		for (size_t k = 0; k < pillar_roots->items[i]->len; k++)
			withhold(ar, paths,
			    withheld_name_of(plan, pillar_roots->items[i]->items[k]->str.ptr));
	for (size_t i = 0; i < externals->len; i++) {
		withhold(
		    ar, paths, dict_text(dict_get(externals->items[i], "file_tree"), "root_dir"));
		withhold_stacks(ar, paths, dict_get(externals->items[i], "stack"));
	}
	for (size_t i = 0; i < plan->private_paths->len; i++)
		withhold(ar, paths, plan->private_paths->items[i]->str.ptr);
	for (const char *const *name =
		 WORDS("signing_key", "passphrase_file", "grains_file", "sources", "packages");
	     *name != NULL; name++)
		withhold(ar, paths, dict_text(plan->options, *name));
	for (const char *const *name =
		 WORDS("age_identity_file", "gpg_keydir", "pass_dir", "pass_gnupghome");
	     *name != NULL; name++)
		withhold(ar, paths, dict_text(plan->opts, *name));
	for (size_t i = 0; i < plan->opts->len; i++)
		withhold_profile(ar, paths, plan->opts->items[i]);
	withhold(ar, paths, work);
	withhold(ar, paths, output);
	withhold(ar, paths, str_printf(ar, "%s.sig", output));
	return paths;
}

struct value *
withheld_from_git(const struct bundle_plan *plan)
{
	const struct value *pillars = plan->git.pillar_paths;
	struct value *paths = list_new(plan->arena);

	for (size_t i = 0; i < pillars->len; i++)
		withhold(plan->arena, paths, pillars->items[i]->str.ptr);
	return paths;
}

static bool
holds_private_key(struct str start)
{
	return str_find(start, STR("PRIVATE KEY-----")) != STR_NOT_FOUND ||
	    str_find(start, STR("AGE-SECRET-KEY-1")) != STR_NOT_FOUND;
}

bool
withheld_is_private_key(const char *file)
{
	char start[START_SIZE];

	return holds_private_key(fs_read_start(file, start, sizeof(start)));
}

static bool
is_from_keygen(struct arena *ar, const char *file)
{
	struct err ignored;
	struct str key;

	return str_ends(str_of(file), ".key") &&
	    (keys_read(ar, KEY_FOR_SIGNING, true, file, &key, &ignored) == 0 ||
		keys_read(ar, KEY_FOR_A_HOST, true, file, &key, &ignored) == 0) &&
	    fs_exists(str_printf(ar, "%.*s.pub", (int)(strlen(file) - strlen(".key")), file));
}

bool
withheld_by_contents(const struct bundle_plan *plan, const char *file)
{
	char room[START_SIZE];
	struct str start = fs_read_start(file, room, sizeof(room));

	if (str_starts(start, LAUNCHER_START)) {
		log_info("%s is a bundle, and is left out", file);
		return true;
	}
	if (!holds_private_key(start))
		return false;
	if (is_from_keygen(plan->arena, file)) {
		log_info("%s is a private key from keygen, and is left out", file);
		return true;
	}
	if (dict_get(plan->options, "encrypt_tree") == NULL)
		log_warning("%s holds a private key, which whoever has the bundle can read; see "
			    "--exclude and --encrypt-tree",
		    file);
	return false;
}
