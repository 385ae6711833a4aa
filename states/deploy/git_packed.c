#include <string.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "states/deploy/git.h"
#include "states/deploy/git_packed.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/tool.h"
#include "wire/packed_git.h"

/* It writes only to scratch space, so a dry run may do it too. */
static const char *
run_in(const struct git *g, const char *dir, const char *const *argv)
{
	return tool_check(g->task,
	    (struct tool){
		.argv = argv, .env = g->env.items, .cwd = dir, .user = g->user, .inspects = true });
}

/*
 * Git could fetch from the file itself, but that gives neither the default branch, nor the commits
 * of tags, nor a shallow clone.
 */
static const char *
unpack(const struct git *g, const char *dir, const char *file)
{
	struct arena *ar = g->task->arena;
	const char *copy = path_join(ar, dir, "repository");
	const char *refs =
	    run_in(g, dir, WORDS("git", "clone", "--quiet", "--bare", file, copy)) != NULL ?
	    run_in(g, copy, WORDS("git", "bundle", "list-heads", file)) :
	    NULL;
	struct str before;
	struct str branch;

	if (refs == NULL)
		return NULL;
	if (!str_cut(str_of(refs), " " PACKED_GIT_DEFAULT, &before, &branch))
		return copy;
	const char *head =
	    str_printf(ar, "refs/heads/%.*s", (int)strcspn(branch.ptr, "\n"), branch.ptr);

	return run_in(g, dir, WORDS("git", "--git-dir", copy, "symbolic-ref", "HEAD", head)) !=
		NULL ?
	    copy :
	    NULL;
}

/* Returns "" if the bundle lacks it. The copy belongs to git's user, and goes with the session. */
static const char *
make_copy(const struct git *g, const char *name)
{
	struct source source = { .kind = SOURCE_REMOTE, .url = name, .args = SOURCE_UNHASHED };
	struct scratch scratch;
	struct stat info;

	if (scratch_open_for_task(g->task, g->user, &scratch) < 0)
		return NULL;
	const char *file = scratch_add(&scratch, "packed", &source);

	fd_close(&scratch.fd);
	if (file == NULL)
		return NULL;
	return stat(file, &info) == 0 && info.st_size == 0 ? "" : unpack(g, scratch.dir, file);
}

/* Returns 1, 0 if the bundle lacks the repository, or -1. */
static int
redirect(struct git *g, const char *url)
{
	struct task *t = g->task;
	const char *name =
	    str_printf(t->arena, PACKED_GIT_PREFIX "%s", url_without_credentials(t->arena, url));
	const char *key = str_printf(t->arena, "%s for %s", name, g->user != NULL ? g->user : "");
	const char *copy = dict_text(t->agent->memory, key);

	if (copy == NULL && (copy = make_copy(g, name)) == NULL)
		return -1;
	dict_set_text(t->agent->memory, key, copy);
	if (*copy == '\0')
		return 0;
	const char *const *command = g->command.items;

	g->command = words_new(t->arena);
	words_extend(&g->command, command);
	/* A fetch would otherwise go on to the servers of submodules. */
	words_extend(&g->command,
	    WORDS("-c", str_printf(t->arena, "url.file://%s.insteadOf=%s", copy, url), "-c",
		"fetch.recurseSubmodules=no"));
	return 1;
}

int
git_packed_offer(struct git *g, const char *subcommand)
{
	if (!g->task->agent->options.offline || g->remote == NULL ||
	    !url_is_git_server(g->remote) || !str_among(subcommand, "clone fetch ls-remote pull"))
		return 0;
	return redirect(g, g->remote);
}

int
git_packed_offer_submodules(struct git *g)
{
	const char *listed =
	    git_query(g, WORDS("config", "--get-regexp", "^submodule\\..*\\.url$"));
	bool has_local = false;
	bool has_packed = false;
	struct str line;
	struct str key;

	for (struct str rest = str_of(listed != NULL ? listed : ""); str_next_line(&rest, &line);) {
		str_cut(line, ".url ", &key, &line);
		const char *url = str_dup(g->task->arena, line);
		int packed = url_is_git_server(url) ? redirect(g, url) : 0;

		if (packed < 0)
			return -1;
		has_packed |= packed > 0;
		has_local |= !url_is_git_server(url);
	}
	/* Git's ban on local submodules is lifted for the copies, not for one that names a path. */
	if (has_packed && !has_local)
		words_extend(&g->command, WORDS("-c", "protocol.file.allow=always"));
	return 0;
}
