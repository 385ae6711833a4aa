#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/clean.h"
#include "states/file/tree.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static void
keep(struct arena *ar, struct clean *clean, const char *path)
{
	for (path = path_normalize(ar, path);
	     strlen(path) > 1 && dict_get(clean->kept, path) == NULL; path = path_dirname(ar, path))
		set_add(clean->kept, value_text(ar, path));
}

void
clean_keep_tree(struct arena *ar, struct clean *clean, const char *top, const struct tree *tree)
{
	const struct value *const lists[] = { dict_keys(ar, tree->files),
		dict_keys(ar, tree->links), tree->dirs };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t k = 0; k < lists[i]->len; k++)
			keep(ar, clean, path_join(ar, top, lists[i]->items[k]->str.ptr));
}

static int
keep_recursed(struct state *st, struct clean *clean, const struct step *step, const char *top)
{
	static const struct signature signature =
	    SIGNATURE("file.recurse", "", tree_spec, struct tree_args);
	struct value *keywords = dict_new(st->arena);
	struct task theirs = *st->task;
	struct tree tree;

	for (const struct arg_spec *row = tree_spec; row->name != NULL; row++)
		if (dict_get(step->low, row->name) != NULL)
			dict_set(keywords, row->name, dict_get(step->low, row->name));
	const struct tree_args *args = args_bind(st->arena, &signature, NULL, keywords, st->err);

	theirs.saltenv = step->saltenv;
	if (args == NULL || tree_list(&theirs, args, &tree) < 0)
		return -1;
	clean_keep_tree(st->arena, clean, top, &tree);
	return 0;
}

int
clean_start(struct state *st, const char *top, const struct value *exclude_pat, struct clean *clean)
{
	const struct value *required = order_requisites(&st->plan->steps[st->number], "require");

	*clean = (struct clean){ .task = st->task,
		.top = path_normalize(st->arena, top),
		.exclude_pat = exclude_pat,
		.kept = container_new(st->arena, VALUE_SET),
		.kept_whole = container_new(st->arena, VALUE_SET) };
	if (strcmp(paths_real(st->task, top), "/") == 0)
		return err_set(st->err, "the root directory is never cleaned");
	for (size_t i = 0; i < required->len; i++) {
		const struct step *step = &st->plan->steps[required->items[i]->integer];
		const char *path = path_normalize(st->arena, paths_expand(st->task, step->name));

		if (!path_within(path, clean->top))
			continue;
		keep(st->arena, clean, path);
		if (strcmp(step->function, "file.recurse") != 0)
			set_add(clean->kept_whole, value_text(st->arena, path));
		else if (keep_recursed(st, clean, step, path) < 0)
			return -1;
	}
	return 0;
}

static int
visit(const struct walk_entry *entry, void *context)
{
	struct clean *clean = context;
	int stays = entry->depth == 0 || dict_get(clean->kept, entry->path) != NULL ?
	    1 :
	    tree_matches(clean->task, clean->exclude_pat, entry->relative);

	if (stays < 0)
		return -1;
	if (stays)
		return dict_get(clean->kept_whole, entry->path) != NULL ?
		    0 :
		    walk_children(entry, visit, clean);
	if (clean->removing && remove_entry(clean->task, entry, NULL) < 0)
		return -1;
	list_add_text(clean->found, entry->path);
	return 0;
}

int
clean_run(struct state *st, struct clean *clean, bool removing)
{
	clean->found = list_new(st->arena);
	clean->removing = removing;
	return fs_is_dir(clean->top) ? paths_walk(st->task, clean->top, true, visit, clean) : 0;
}
