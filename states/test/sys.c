/* sys.*: what thinctl has, from the tables that declare it. */

#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "python/claims.h"
#include "thin/agent.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/state.h"

struct sys_args {
	struct value *patterns;
};

static const struct arg_spec sys_spec[] = {
	ARG(struct sys_args, patterns, ARG_REST, "modules, full names or globs; by default all"),
	{ 0 },
};

/* Adds the docstrings of the tree's own Python. A host without Python has none of it. */
static struct value *
with_python(struct task *t, struct value *manuals, const char *kind)
{
	if (manuals == NULL || !python_may_have(python_description(t->agent), kind) ||
	    !python_is_installed(t))
		return manuals;
	struct value *keywords = dict_new(t->arena);

	dict_set_text(keywords, "kind", kind);
	const struct value *own = python_request(t, "loader.manuals", keywords);

	for (size_t i = manuals->len; i-- > 0;)
		if (python_claim(python_description(t->agent), kind, manuals->keys[i]->str.ptr) ==
		    CLAIM_MODULE)
			container_remove_at(manuals, i);
	dict_extend(manuals, own);
	return own != NULL ? manuals : NULL;
}

static struct value *
function_manuals(struct task *t)
{
	struct value *manuals = master_ask(t, "manuals", dict_new(t->arena));
	const struct value *names = function_names(t->arena);

	for (size_t i = 0; manuals != NULL && i < names->len; i++)
		if (dict_find(manuals, names->items[i]) == NULL)
			dict_put(manuals, names->items[i],
			    args_manual(
				t->arena, &function_find(names->items[i]->str.ptr)->signature));
	return manuals;
}

static struct value *
state_manuals(struct task *t)
{
	struct value *manuals = dict_new(t->arena);

	for (const struct family *const *family = agent_families; *family != NULL; family++)
		for (const struct state_def *const *table = (*family)->states;
		     table != NULL && *table != NULL; table++)
			for (const struct state_def *def = *table; def->run != NULL; def++)
				dict_set(manuals, def->signature.name,
				    args_manual(t->arena, &def->signature));
	return manuals;
}

static struct value *
module_of(struct arena *ar, const struct value *name)
{
	return value_str(ar, str_slice(name->str, 0, str_find(name->str, STR("."))));
}

/* In the order of their names. */
static struct value *
selected(struct task *t, const struct value *manuals, const struct sys_args *a)
{
	if (manuals == NULL)
		return NULL;
	const struct value *names = value_sorted_keys(t->arena, manuals);
	struct value *chosen = dict_new(t->arena);

	for (size_t i = 0; i < names->len; i++) {
		bool wanted = a->patterns->len == 0;

		for (size_t k = 0; !wanted && k < a->patterns->len; k++) {
			const char *pattern = value_show_text(t->arena, a->patterns->items[k]);

			wanted = str_glob(pattern, names->items[i]->str.ptr) ||
			    str_glob(pattern, module_of(t->arena, names->items[i])->str.ptr);
		}
		if (wanted)
			dict_put(chosen, names->items[i], dict_find(manuals, names->items[i]));
	}
	return chosen;
}

static struct value *
names_in(struct task *t, const struct value *manuals, bool modules_only)
{
	struct value *names = container_new(t->arena, VALUE_SET);

	for (size_t i = 0; manuals != NULL && i < manuals->len; i++)
		set_add(
		    names, modules_only ? module_of(t->arena, manuals->keys[i]) : manuals->keys[i]);
	return manuals != NULL ? dict_keys(t->arena, names) : NULL;
}

static struct value *
sys_doc(struct task *t, const void *args)
{
	return selected(t, with_python(t, function_manuals(t), "modules"), args);
}

static struct value *
sys_state_doc(struct task *t, const void *args)
{
	return selected(t, with_python(t, state_manuals(t), "states"), args);
}

static struct value *
sys_list_functions(struct task *t, const void *args)
{
	return names_in(t, sys_doc(t, args), false);
}

static struct value *
sys_list_modules(struct task *t, const void *args)
{
	return names_in(t, sys_doc(t, args), true);
}

static struct value *
sys_list_state_functions(struct task *t, const void *args)
{
	return names_in(t, sys_state_doc(t, args), false);
}

static struct value *
sys_list_state_modules(struct task *t, const void *args)
{
	return names_in(t, sys_state_doc(t, args), true);
}

const struct function_def sys_functions[] = {
	DEFINE("sys.doc", "What execution functions do and take.", sys_spec, struct sys_args,
	    sys_doc, .signature.needs_master = true),
	DEFINE("sys.list_functions", "The execution functions.", sys_spec, struct sys_args,
	    sys_list_functions, .signature.needs_master = true),
	DEFINE("sys.list_modules", "The execution modules.", sys_spec, struct sys_args,
	    sys_list_modules, .signature.needs_master = true),
	DEFINE("sys.list_state_functions", "The state functions.", sys_spec, struct sys_args,
	    sys_list_state_functions),
	DEFINE("sys.list_state_modules", "The state modules.", sys_spec, struct sys_args,
	    sys_list_state_modules),
	DEFINE("sys.state_doc", "What state functions do and take.", sys_spec, struct sys_args,
	    sys_state_doc),
	{ .run = NULL },
};
