/* The external pillar git. Its remotes have been checked out already: see sls/git/trees.h. */

#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/pillar/external.h"
#include "sls/pillar/pillar.h"

/* What one remote gives this host. */
struct source {
	const struct value *checkout;
	const char *env;
	const char *folder; /* NULL if the remote lacks the environment */
};

static struct source
source_for(const struct sls_host *h, const struct value *checkout)
{
	const struct value *folders = dict_get(checkout, "folders");
	const char *asked = sls_option(h, "pillarenv", sls_option(h, "saltenv", "base"));
	const char *folder = dict_text(folders, asked);

	if (!value_truthy(dict_get(checkout, "follows")) && folders->len > 0)
		return (struct source){ checkout, folders->keys[0]->str.ptr,
			folders->items[0]->str.ptr };
	return (struct source){ checkout,
		dict_text(checkout, "env") != NULL ? dict_text(checkout, "env") : asked,
		folder != NULL ? folder : dict_text(folders, ROOTS_ANY_ENV) };
}

/* A list of the folders of all remotes that have the same environment, its own first. */
static struct value *
folders_beside(const struct external_call *call, const struct source *own)
{
	const struct value *checkouts = dict_get(call->settings, "checkouts");
	struct value *folders = list_new(call->arena);

	if (own->folder != NULL)
		list_add_text(folders, own->folder);
	for (size_t i = 0; i < checkouts->len; i++) {
		struct source other = source_for(call->host, checkouts->items[i]);

		if (other.checkout != own->checkout && other.folder != NULL &&
		    strcmp(other.env, own->env) == 0)
			list_add_text(folders, other.folder);
	}
	return folders;
}

/* Salt goes on without the pillar, so that a typo applies every formula's defaults. */
static int
add_tree(const struct external_call *call, const struct source *s, struct value *trees)
{
	struct value *folders = folders_beside(call, s);
	const char *repository = dict_text(s->checkout, "repository");

	if (folders->len == 0)
		return err_set(
		    call->err, "%s has no branch for the environment '%s'", repository, s->env);
	if (s->folder != NULL && !fs_is_dir(s->folder))
		return err_set(
		    call->err, "%s has no folder '%s'", repository, dict_text(s->checkout, "root"));
	if (s->folder == NULL || value_truthy(dict_get(s->checkout, "mounted")))
		return 0;
	struct value *tree = dict_new(call->arena);

	dict_set(tree, s->env,
	    value_truthy(dict_get(call->settings, "includes")) ?
		folders :
		list_of(call->arena, folders->items[0]));
	list_add(trees, tree);
	return 0;
}

struct value *
git_pillar(const struct external_call *call)
{
	const struct value *checkouts = dict_get(call->settings, "checkouts");
	const char *only_env = pillar_environment(call->host);
	struct value *trees = list_new(call->arena);

	if (!value_is(checkouts, VALUE_LIST))
		return err_null(call->err,
		    "it is fetched once for all hosts, so it must be among the "
		    "master's settings");
	for (size_t i = 0; i < checkouts->len; i++) {
		struct source source = source_for(call->host, checkouts->items[i]);

		if ((only_env == NULL || strcmp(only_env, source.env) == 0) &&
		    add_tree(call, &source, trees) < 0)
			return NULL;
	}
	return pillar_of_trees(call->host, trees, call->err);
}
