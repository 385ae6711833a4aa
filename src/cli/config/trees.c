#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/trees.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/git/local.h"
#include "sls/git/trees.h"
#include "sls/pillar/secrets.h"

static int
choose_back_ends(const struct config *c, struct value *opts, struct git_trees *t, struct err *e)
{
	const struct value *names = list_of(c->arena, config_value(c, "fileserver_backend"));
	const char *origin = config_origin(c, "fileserver_backend");
	bool has_roots = names->len == 0 || config_value(c, "file_root") != NULL;
	bool has_git = names->len == 0;

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(c->arena, names->items[i]);

		if (str_among(name, "git gitfs")) {
			t->before_roots |= i == 0 && list_has_text(names, "roots");
			has_git = true;
		} else if (value_is_text(names->items[i], "roots")) {
			has_roots = true;
		} else {
			return err_set(e,
			    "%s: thinctl has no fileserver_backend %s, only roots and gitfs",
			    origin, name);
		}
	}
	if (!has_roots)
		dict_set(opts, "file_roots", dict_new(c->arena));
	if (has_git)
		t->file_remotes = config_value(c, "gitfs_remotes");
	else if (value_truthy(config_value(c, "gitfs_remotes")))
		log_warning(
		    "%s: gitfs_remotes is not used, since fileserver_backend lacks gitfs", origin);
	return 0;
}

static int
go_back(const struct config *c, struct value *opts, struct err *e)
{
	const char *revision = config_text(c, "revision");

	if (revision == NULL)
		return 0;
	const struct value *earlier =
	    git_opts_at_revision(c->arena, derived_cache_dir(c), opts, revision, e);

	if (earlier == NULL)
		return err_wrap(e, "--revision");
	dict_extend(opts, earlier);
	return 0;
}

/* A raw command needs no tree unless its target does, so it works while a git server is down. */
static bool
needs_tree(const struct config *c)
{
	return !config_flag(c, "raw_shell") || config_flag(c, "match_pillar") ||
	    config_flag(c, "match_pillar_pcre") || config_flag(c, "match_compound") ||
	    config_flag(c, "match_nodegroup");
}

int
trees_prepare(const struct config *c, struct value *opts, int64_t deadline, struct git_trees *t,
    struct err *e)
{
	*t = (struct git_trees){ .arena = c->arena,
		.cache_dir = derived_cache_dir(c),
		.sdb = { .settings = c->values, .note_plain = pillar_note_secrets },
		.limits = { config_seconds(c, "git_timeout"), deadline } };
	if (!needs_tree(c))
		return config_text(c, "revision") != NULL ?
		    err_set(e, "a raw command uses no tree that --revision could change") :
		    0;
	if (choose_back_ends(c, opts, t, e) < 0 || go_back(c, opts, e) < 0)
		return -1;
	return git_trees_add(t, opts, e);
}
