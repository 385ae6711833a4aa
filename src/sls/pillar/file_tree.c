/*
 * The external pillar file_tree: the files in hosts/ID and nodegroups/NAME below a directory, as
 * nested dicts of their contents.
 */

#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/pillar/external.h"
#include "sls/render/renderer.h"
#include "sls/render/sealed.h"
#include "sls/render/template.h"
#include "sls/stores/backend.h"

#define DEPTH_MAX 64

struct settings {
	const char *root_dir;
	bool follow_dir_links;
	struct value *keep_newline;
	const char *render_default;
	bool template;
};

static const struct arg_spec settings_spec[] = {
	ARG(struct settings, root_dir, ARG_TEXT, "holds hosts/ and nodegroups/", .required = true),
	ARG(struct settings, follow_dir_links, ARG_BOOL, "enter linked directories"),
	ARG(struct settings, keep_newline, ARG_ANY,
	    "True, or globs of files whose last newline stays"),
	ARG(struct settings, render_default, ARG_TEXT, "the renderers for a file that names none"),
	ARG(struct settings, template, ARG_BOOL, "render the files"),
	ARG_WITHOUT_EFFECT("debug", "it only logs"),
	ARG_REFUSED("renderer_blacklist"),
	ARG_REFUSED("renderer_whitelist"),
	{ 0 },
};

struct tree {
	struct sls_host *host;
	struct arena *arena;
	struct err *err;
	const struct settings *settings;
};

static bool
keeps_newline(const struct tree *t, const char *path)
{
	struct value *setting = t->settings->keep_newline;
	const struct value *patterns = list_of(t->arena, setting);

	if (value_is(setting, VALUE_BOOL))
		return setting->boolean;
	for (size_t i = 0; i < patterns->len; i++)
		if (str_glob(value_show_text(t->arena, patterns->items[i]), path))
			return true;
	return false;
}

static struct value *
read_file(const struct tree *t, const char *file, const char *path)
{
	struct sls_source source = {
		.host = t->host, .caller = CALLER_PILLAR, .env = "base", .sls = "", .file = file
	};
	struct sops_file sealed;
	struct str contents;

	if (fs_read(t->arena, file, &contents, t->err) < 0)
		return NULL;
	if (!t->settings->template && sops_recognize(t->arena, file, contents, &sealed)) {
		struct value *opened = sealed_open(t->arena, &source, &sealed, t->err);

		if (!value_is_string(opened))
			return opened;
		backend_note(t->arena, opened);
		contents = opened->str;
	}
	/* A binary file, such as a keytab, keeps a last byte that happens to be a newline. */
	bool is_text = utf8_valid(contents) && !str_has_nul(contents);

	if (is_text && str_ends(contents, "\n") && !keeps_newline(t, path))
		contents.len -= str_ends(contents, "\r\n") ? 2 : 1;
	if (!utf8_valid(contents))
		return value_bytes(t->arena, contents);
	if (t->settings->template)
		return renderer_run(
		    t->arena, &source, &contents, t->settings->render_default, t->err);
	return value_str(t->arena, contents);
}

/* `path` is relative to the host's or the nodegroup's own directory. */
static struct value *
read_dir(const struct tree *t, const char *dir, const char *path, size_t depth)
{
	struct value *contents = dict_new(t->arena);
	char **names = depth < DEPTH_MAX ?
	    fs_list(t->arena, dir, t->err) :
	    err_null(t->err, "%s is nested more than %d deep", dir, DEPTH_MAX);

	for (; names != NULL && *names != NULL; names++) {
		const char *child = path_join(t->arena, dir, *names);
		const char *child_path = path_join(t->arena, path, *names);
		struct stat info;
		struct value *v;
		int exists = roots_is_editor_lock(child) ? 0 : fs_probe(child, &info, t->err);

		if (exists < 0)
			return NULL;
		if (!exists || (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)))
			continue;
		if (S_ISREG(info.st_mode))
			v = read_file(t, child, child_path);
		else if (t->settings->follow_dir_links ||
		    fs_read_link(t->arena, child, t->err) == NULL)
			v = read_dir(t, child, child_path, depth + 1);
		else
			v = dict_new(t->arena);
		if (v == NULL)
			return NULL;
		dict_set(contents, *names, v);
	}
	return names != NULL ? contents : NULL;
}

static int
merge_dir(const struct tree *t, struct value *pillar, const char *root, const char *kind,
    const char *name)
{
	const char *dir = str_printf(t->arena, "%s/%s/%s", root, kind, name);
	struct stat info;

	if (strchr(name, '/') != NULL || str_among(name, ". ..") || !roots_may_be(dir, ROOTS_DIR))
		return 0;
	const struct value *contents =
	    fs_probe(dir, &info, t->err) < 0 ? NULL : read_dir(t, dir, "", 0);

	if (contents != NULL)
		merge_update(t->arena, pillar, contents, false);
	return contents != NULL ? 0 : -1;
}

static int
merge_root(const struct tree *t, struct value *pillar, const char *root)
{
	const struct value *groups = external_nodegroups(t->host, t->err);

	if (groups == NULL)
		return -1;
	for (size_t i = 0; i < groups->len; i++)
		if (merge_dir(t, pillar, root, "nodegroups",
			value_show_text(t->arena, groups->items[i])) < 0)
			return -1;
	return merge_dir(t, pillar, root, "hosts", t->host->id);
}

struct value *
file_tree_pillar(const struct external_call *call)
{
	static const struct signature signature =
	    SIGNATURE("file_tree", "", settings_spec, struct settings);
	struct sls_host *h = call->host;
	struct err *e = call->err;
	struct tree t = { h, h->arena, e, external_settings(call, &signature) };
	struct value *pillar = dict_new(h->arena);

	if (t.settings == NULL)
		return NULL;
	if (*t.settings->root_dir == '/' && !roots_may_be(t.settings->root_dir, ROOTS_DIR))
		return err_null(e, "the directory %s does not exist", t.settings->root_dir);
	if (*t.settings->root_dir == '/')
		return merge_root(&t, pillar, t.settings->root_dir) < 0 ? NULL : pillar;

	/* A relative directory lies in each of the environment's pillar roots. */
	const struct value *roots =
	    roots_dirs(h->arena, &h->pillar_files, sls_option(h, "pillarenv", "base"));
	for (size_t i = 0; i < roots->len; i++)
		if (merge_root(&t, pillar,
			path_join(h->arena, roots->items[i]->str.ptr, t.settings->root_dir)) < 0)
			return NULL;
	return pillar;
}
