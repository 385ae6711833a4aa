#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "bundle/build/plan.h"
#include "bundle/build/repositories.h"
#include "bundle/format/tree.h"
#include "bundle/offline/downloads.h"
#include "bundle/offline/servers.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/git/program.h"
#include "sls/git/repository.h"
#include "wire/packed_git.h"

static int
clone_into(const struct bundle_plan *plan, const char *url, const char *copy, struct err *e)
{
	struct git_program g = git_in_work_tree(plan->arena, "/");
	struct git_address address;

	g.timeout = plan->git.timeout;
	if (git_address_parse(plan->arena, url, &address, e) < 0 ||
	    git_address_apply(&address, &g, e) < 0)
		return -1;
	return git_output(&g,
		   WORDS("clone", "--quiet", "--bare", "--template=", "--", address.url, copy),
		   e) != NULL ?
	    0 :
	    -1;
}

static int
write_packed(struct arena *ar, const char *copy, const char *path, struct err *e)
{
	struct git_program g = git_in_bare(ar, copy);
	const char *draft = path_join(ar, copy, "packed");
	const char *head = git_output(&g, WORDS("symbolic-ref", "HEAD"), e);
	struct str branch = str_of(head != NULL ? head : "");

	/* This fails for a repository without a default branch, which then has none on the host. */
	if (str_skip(&branch, GIT_BRANCHES))
		git_output(&g,
		    WORDS("update-ref", str_printf(ar, PACKED_GIT_DEFAULT "%s", branch.ptr), head),
		    e);
	if (git_output(&g, WORDS("bundle", "create", draft, "--all"), e) == NULL)
		return -1;
	return rename(draft, path) < 0 ? err_sys(e, "cannot write %s", path) : 0;
}

int
repositories_fetch(const struct bundle_plan *plan, const char *url, struct buf *out, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	const char *copy = path_join(ar, dir, ".partial.git");
	const char *path =
	    path_join(ar, dir, downloads_file_name(ar, downloads_of_repository(ar, url)));
	struct err ignored;
	bool failed = fs_remove(copy, e) < 0 || clone_into(plan, url, copy, e) < 0 ||
	    write_packed(ar, copy, path, e) < 0;

	fs_remove(copy, &ignored);
	if (!failed)
		buf_printf(out, "%s\n", path);
	return failed ? -1 : 0;
}

static void
warn_of_servers(const struct bundle_plan *plan, const struct value *needs)
{
	const struct value *lines =
	    servers_unmet(plan->arena, dict_text(plan->options, "sources"), needs);

	for (size_t i = 0; i < lines->len; i++)
		log_warning("%s, so the bundle will run only with --allow-network",
		    lines->items[i]->str.ptr);
}

/* One need for each repository: that with a password, if any has one. */
static const struct value *
one_for_each(struct arena *ar, const struct value *needs)
{
	struct value *chosen = dict_new(ar);

	for (size_t i = 0; i < needs->len; i++) {
		const char *url = dict_text(needs->items[i], "git");
		const char *name = url != NULL ? url_without_credentials(ar, url) : NULL;

		if (name != NULL && (dict_get(chosen, name) == NULL || strcmp(name, url) != 0))
			dict_set(chosen, name, needs->items[i]);
	}
	return chosen;
}

int
repositories_fetch_all(const struct bundle_plan *plan, struct buf *out, struct err *e)
{
	struct arena *ar = plan->arena;
	const struct value *needs = bundle_plan_collect(plan, "servers");
	const struct value *chosen = one_for_each(ar, needs);

	for (size_t i = 0; i < chosen->len; i++) {
		if (repositories_fetch(plan, dict_text(chosen->items[i], "git"), out, e) == 0)
			continue;
		err_prepend(e, "cannot fetch %s", chosen->keys[i]->str.ptr);
		if (servers_packed(ar, dict_text(plan->options, "sources"), chosen->items[i]) !=
		    NULL)
			return -1;
		log_warning("%s", e->text);
	}
	warn_of_servers(plan, needs);
	return 0;
}

void
repositories_add(const struct bundle_plan *plan, struct value *members)
{
	struct arena *ar = plan->arena;
	const struct value *needs = bundle_plan_collect(plan, "servers");
	const struct value *chosen = one_for_each(ar, needs);

	for (size_t i = 0; i < chosen->len; i++) {
		const char *path =
		    servers_packed(ar, dict_text(plan->options, "sources"), chosen->items[i]);

		if (path != NULL)
			dict_set_text(
			    members, path_join(ar, TREE_SOURCES, path_basename(path)), path);
		else
			log_warning(
			    "%s is not packed; \"thin-bundle fetch\" and --sources would pack it",
			    chosen->keys[i]->str.ptr);
	}
	warn_of_servers(plan, needs);
}
