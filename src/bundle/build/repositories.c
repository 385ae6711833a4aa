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
#include "bundle/offline/servers.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/git/program.h"
#include "sls/git/repository.h"
#include "sls/git/submodules.h"
#include "wire/packed_git.h"

/* In the folder of downloads, while repositories are being fetched. */
#define CLONES ".partial.git"
#define NESTING_MAX 16
#define REMEDY "\"thin-bundle fetch\" and --sources would pack"

struct packer {
	struct arena *arena;
	const char *dir;
	double timeout;
	struct buf *out;
	struct err *err;
	struct value *clones; /* the set of the packed files whose clones are at hand */
};

static int
clone_into(const struct packer *p, const char *url, bool is_submodule, const char *copy)
{
	struct git_program g = git_in_work_tree(p->arena, "/");
	struct git_address address;

	g.timeout = p->timeout;
	/* A repository must not get one of the master's own packed, by naming its path. */
	if (is_submodule)
		words_setenv(&g.env, "GIT_PROTOCOL_FROM_USER", "0");
	if (git_address_parse(p->arena, url, &address, p->err) < 0 ||
	    git_address_apply(&address, &g, p->err) < 0)
		return -1;
	return git_output(&g,
		   WORDS("clone", "--quiet", "--bare", "--template=", "--", address.url, copy),
		   p->err) != NULL ?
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

/* Each repository is fetched only once. Returns its clone. */
static const char *
pack(const struct packer *p, const char *url, bool is_submodule)
{
	struct arena *ar = p->arena;
	const char *path = servers_file(ar, p->dir, url, NULL);
	const char *copy = str_printf(ar, "%s/" CLONES "/%s", p->dir, path_basename(path));

	if (dict_get(p->clones, path) != NULL)
		return copy;
	if (fs_remove(copy, p->err) < 0 || clone_into(p, url, is_submodule, copy) < 0 ||
	    write_packed(ar, copy, path, p->err) < 0)
		return NULL;
	buf_printf(p->out, "%s\n", path);
	set_add(p->clones, value_text(ar, path));
	return copy;
}

/* `urls` gains those of the submodules at any depth, without their credentials. */
static int
pack_submodules(
    const struct packer *p, const char *url, const char *rev, int depth, struct value *urls)
{
	struct arena *ar = p->arena;
	const char *copy = pack(p, url, depth > 0);
	const struct value *found =
	    copy != NULL ? git_submodules(ar, copy, url, rev, p->err) : NULL;

	if (found == NULL)
		return err_wrap(p->err, "%s", url_without_credentials(ar, url));
	if (depth > NESTING_MAX)
		return err_set(p->err, "submodules are nested more than %d deep", NESTING_MAX);
	for (size_t i = 0; i < found->len; i++) {
		const char *inner = dict_text(found->items[i], "url");

		if (pack_submodules(
			p, inner, dict_text(found->items[i], "commit"), depth + 1, urls) < 0)
			return -1;
		set_add(urls, value_text(ar, url_without_credentials(ar, inner)));
	}
	return 0;
}

/* The list is written last, so it says that all of them are there. */
static int
pack_with_list(const struct packer *p, const char *url, const char *rev)
{
	struct value *urls = container_new(p->arena, VALUE_SET);

	if (pack_submodules(p, url, rev, 0, urls) < 0)
		return -1;
	return fs_replace(servers_file(p->arena, p->dir, url, rev),
	    value_join(p->arena, urls, "\n"), 0644, p->err);
}

static struct packer
packer_open(const struct bundle_plan *plan, struct buf *out, struct err *e)
{
	return (struct packer){ plan->arena, dict_text(plan->options, "sources"),
		plan->git.limits.timeout, out, e, container_new(plan->arena, VALUE_SET) };
}

static int
packer_close(const struct packer *p, int rc)
{
	struct err ignored;

	fs_remove(path_join(p->arena, p->dir, CLONES), &ignored);
	return rc;
}

int
repositories_fetch(const struct bundle_plan *plan, const char *url, struct buf *out, struct err *e)
{
	struct packer p = packer_open(plan, out, e);

	return packer_close(&p, pack(&p, url, false) != NULL ? 0 : -1);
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

/* After a failure. `rev` is NULL unless it was that of a submodule. */
static int
fail_if_stale(const struct packer *p, const char *url, const char *rev)
{
	err_prepend(p->err, "cannot fetch %s%s", rev != NULL ? "the submodules of " : "",
	    url_without_credentials(p->arena, url));
	if (fs_exists(servers_file(p->arena, p->dir, url, rev)))
		return -1;
	log_warning("%s", p->err->text);
	return 0;
}

static int
pack_all(const struct packer *p, const struct value *needs)
{
	struct arena *ar = p->arena;
	const struct value *chosen = one_for_each(ar, needs);

	for (size_t i = 0; i < chosen->len; i++) {
		const char *url = dict_text(chosen->items[i], "git");

		if (pack(p, url, false) == NULL && fail_if_stale(p, url, NULL) < 0)
			return -1;
	}
	for (size_t i = 0; i < needs->len; i++) {
		const char *url = dict_text(needs->items[i], "git");
		const char *rev = dict_text(needs->items[i], "rev");

		if (rev == NULL || dict_get(p->clones, servers_file(ar, p->dir, url, NULL)) == NULL)
			continue;
		url = dict_text(dict_get(chosen, url_without_credentials(ar, url)), "git");
		if (pack_with_list(p, url, rev) < 0 && fail_if_stale(p, url, rev) < 0)
			return -1;
	}
	return 0;
}

int
repositories_fetch_all(const struct bundle_plan *plan, struct buf *out, struct err *e)
{
	const struct value *needs = bundle_plan_collect(plan, "servers");
	struct packer p = packer_open(plan, out, e);

	if (packer_close(&p, pack_all(&p, needs)) < 0)
		return -1;
	warn_of_servers(plan, needs);
	return 0;
}

static bool
add_file(struct arena *ar, struct value *members, const char *path)
{
	if (!fs_is_file(path))
		return false;
	dict_set_text(members, path_join(ar, TREE_SOURCES, path_basename(path)), path);
	return true;
}

/* The list goes along only if all that it names does, since the bundle relies on it. */
static void
add_submodules(struct arena *ar, const char *dir, const struct value *need, struct value *members)
{
	const char *url = dict_text(need, "git");
	const char *list = servers_file(ar, dir, url, dict_text(need, "rev"));
	const char *urls = fs_read_optional(ar, list);
	bool is_whole = urls != NULL && fs_is_file(servers_file(ar, dir, url, NULL));
	struct str line;

	for (struct str rest = str_of(is_whole ? urls : ""); str_next_line(&rest, &line);)
		is_whole &= add_file(ar, members, servers_file(ar, dir, str_dup(ar, line), NULL));
	if (is_whole)
		add_file(ar, members, list);
	else
		log_warning("the submodules of %s are not packed; " REMEDY " them",
		    url_without_credentials(ar, url));
}

void
repositories_add(const struct bundle_plan *plan, struct value *members)
{
	struct arena *ar = plan->arena;
	const char *dir = dict_text(plan->options, "sources");
	const struct value *needs = bundle_plan_collect(plan, "servers");
	const struct value *chosen = one_for_each(ar, needs);

	for (size_t i = 0; i < chosen->len; i++) {
		const char *url = chosen->keys[i]->str.ptr;

		if (dir == NULL || !add_file(ar, members, servers_file(ar, dir, url, NULL)))
			log_warning("%s is not packed; " REMEDY " it", url);
	}
	for (size_t i = 0; dir != NULL && i < needs->len; i++)
		if (dict_get(needs->items[i], "rev") != NULL)
			add_submodules(ar, dir, needs->items[i], members);
	warn_of_servers(plan, needs);
}
