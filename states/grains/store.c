#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/formats/serializer.h"
#include "data/merge.h"
#include "data/roles.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/grains/store.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/master.h"

/* The sources are tried in the order in which the master lets them override each other. */
static struct value *
find_top_level(struct task *t, const struct value *configured, struct value *name)
{
	struct value *found = value_is_text(name, "id") ?
	    value_text(t->arena, t->agent->options.id) :
	    dict_find(configured, name);

	if (found == NULL)
		found = dict_find(t->agent->grains, name);
	if (found == NULL)
		found = dict_find(grains_collect_named(t, list_of(t->arena, name)), name);
	return found;
}

int
grain_open(struct task *t, const char *path, const char *delimiter, struct grain *g)
{
	const struct value *configured = master_setting(t, SETTING_GRAINS);
	struct str step;

	if (configured == NULL)
		return -1;
	if (*path == '\0' || *delimiter == '\0')
		return err_set(t->err, "neither a grain's name nor the delimiter can be empty");
	*g = (struct grain){ t, path, delimiter, list_new(t->arena), dict_new(t->arena), NULL,
		false };
	for (struct str rest = str_of(path); str_next_field(&rest, delimiter, &step);)
		list_add(g->steps, value_str(t->arena, step));

	struct value *name = g->steps->items[0];
	struct value *found = find_top_level(t, configured, name);

	if (found != NULL)
		dict_put(g->top, name, value_copy(t->arena, found));
	g->is_overridden = dict_find(configured, name) != NULL || value_is_text(name, "id");
	g->value = value_traverse_by(t->arena, g->top, g->steps, delimiter);
	return 0;
}

/* The key that `step` stands for in a dict: "80" finds the number too. */
static struct value *
key_in(struct arena *ar, const struct value *dict, struct value *step)
{
	struct value *typed = yaml_argument(ar, step->str);

	return dict_find(dict, step) == NULL && dict_find(dict, typed) != NULL ? typed : step;
}

/* In a list, a step is a key of one of its dicts. A member that equals it becomes such a dict. */
static struct value *
parent_in_list(struct arena *ar, struct value *list, struct value *step)
{
	struct value *parent = dict_new(ar);
	size_t at = list_find(list, step);

	for (size_t i = 0; i < list->len; i++)
		if (dict_find(list->items[i], key_in(ar, list->items[i], step)) != NULL)
			return list->items[i];
	if (at != CONTAINER_NOT_FOUND)
		container_replace(list, at, parent);
	else
		list_add(list, parent);
	return parent;
}

/* The dict that has, or is to get, the last step of the path as a key. */
static struct value *
find_or_make_parent(struct grain *g, bool force)
{
	struct arena *ar = g->task->arena;
	struct value *parent = g->top;

	for (size_t i = 0; i + 1 < g->steps->len; i++) {
		struct value *key = key_in(ar, parent, g->steps->items[i]);
		struct value *next = g->steps->items[i + 1];
		struct value *inner = dict_find(parent, key);

		if (value_is(inner, VALUE_LIST)) {
			inner = parent_in_list(ar, inner, next);
		} else if (!value_is(inner, VALUE_DICT)) {
			if (inner != NULL && !force && !value_equal(inner, next))
				return err_null(g->task->err,
				    "setting the grain %s would lose the value of '%s'; force=True "
				    "allows that",
				    g->path, g->steps->items[i]->str.ptr);
			inner = dict_new(ar);
			dict_put(parent, key, inner);
		}
		parent = inner;
	}
	return parent;
}

static struct value *
last_key(const struct grain *g, const struct value *parent)
{
	return key_in(g->task->arena, parent, g->steps->items[g->steps->len - 1]);
}

int
grain_set(struct grain *g, struct value *value, bool force)
{
	if (!force && value_is_container(g->value))
		return err_set(g->task->err, "the grain %s is a %s; force=True allows replacing it",
		    g->path, value_type_name(g->value));
	if (!force && value_given(g->value) && value_is_container(value))
		return err_set(g->task->err,
		    "the grain %s is a single value; force=True allows replacing it with a %s",
		    g->path, value_type_name(value));
	struct value *parent = find_or_make_parent(g, force);
	if (parent == NULL)
		return -1;
	dict_put(parent, last_key(g, parent), value);
	g->value = value;
	return 0;
}

int
grain_delete(struct grain *g, bool force)
{
	if (grain_set(g, value_none(), force) < 0)
		return -1;
	struct value *parent = find_or_make_parent(g, force);
	if (parent == NULL)
		return -1;
	container_remove_at(parent, dict_index(parent, last_key(g, parent)));
	g->value = NULL;
	return 0;
}

struct value *
grain_outcome(const struct grain *g)
{
	struct value *outcome = dict_new(g->task->arena);

	dict_put(outcome, g->steps->items[0], g->top->len > 0 ? g->top->items[0] : value_none());
	return outcome;
}

int
grain_save(const struct grain *g)
{
	return grains_store(g->task, grain_outcome(g), g->top->len == 0);
}

/*
 * The master runs the programs in _grains again when it is told of new grains. A detached job has
 * no master, so it keeps what they gave before.
 */
static int
reload(struct task *t, const struct value *changed)
{
	struct value *grains = container_clone(t->arena, t->agent->grains);
	struct value *message = grains_refresh(t);

	if (!t->agent->is_detached)
		return master_ask(t, "reload_grains", message) != NULL ? 0 : -1;
	for (size_t i = 0; i < grains->len; i++)
		if (dict_find(changed, grains->keys[i]) == NULL)
			dict_put(t->agent->grains, grains->keys[i], grains->items[i]);
	return 0;
}

int
grains_store(struct task *t, const struct value *grains, bool destructive)
{
	const char *path = grains_own_file(t);
	struct perms public = { .uid = PERMS_ANY_ID, .gid = PERMS_ANY_ID, .mode = 0755 };
	struct value *kept = grains_read_file(t, path);
	struct text_file file;

	if (kept == NULL || text_file_open(t, path, NULL, &file) < 0)
		return err_wrap(t->err, "the grains file is left as it is");
	for (size_t i = 0; i < grains->len; i++) {
		size_t at = dict_index(kept, grains->keys[i]);

		if (!destructive || value_given(grains->items[i]))
			dict_put(kept, grains->keys[i], grains->items[i]);
		else if (at != CONTAINER_NOT_FOUND)
			container_remove_at(kept, at);
	}
	struct str text = file.old;

	if (serializer_update_yaml(t->arena, &text, kept, t->err) < 0)
		return err_wrap(t->err, "%s is left as it is", path);
	text_file_set(&file, text);
	if (perms_make_parent(t, &public, file.path, true) < 0 ||
	    text_file_write(&file, PERMS_ANY) < 0)
		return -1;
	return reload(t, grains);
}
