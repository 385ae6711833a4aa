#include "base/buf.h"
#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

static struct value *
global_range(struct builtin_call *c)
{
	int64_t at = c->arg[1] != NULL ? c->arg[0]->integer : 0;
	int64_t stop = builtin_int(c->arg[1], c->arg[0]->integer);
	int64_t step = builtin_int(c->arg[2], 1);
	struct value *range = list_new(c->arena);

	if (step == 0)
		return err_null(c->err, "the step of a range cannot be zero");
	if (jinja_check_items(c->jinja, ((double)stop - (double)at) / (double)step) < 0)
		return NULL;
	range->flavor = FLAVOR_RANGE;
	while (step > 0 ? at < stop : at > stop) {
		list_add(range, value_int(c->arena, at));
		if (__builtin_add_overflow(at, step, &at))
			break;
	}
	return range;
}

static struct value *
global_dict(struct builtin_call *c)
{
	struct value *dict = dict_new(c->arena);

	if (c->arg[0]->len > 1)
		return err_null(c->err, "a dict is made from at most one value, and from keywords");
	if (c->arg[0]->len == 1 && jinja_update(c->jinja, dict, c->arg[0]->items[0]) < 0)
		return NULL;
	dict_extend(dict, c->arg[1]);
	return dict;
}

static struct value *
namespace_attribute(struct jinja *j, struct value *self, struct value *name)
{
	struct value *found = dict_find(self->self, name);

	return found != NULL ? found : jinja_missing(j, self, name);
}

static void
show_namespace(struct buf *out, const struct value *self)
{
	buf_add_text(out, "<Namespace ");
	value_add_repr(out, self->self);
	buf_add_char(out, '>');
}

static const struct jinja_class namespace_class = {
	.base = { .name = "namespace", .show = show_namespace }, .attribute = namespace_attribute
};

static struct value *
global_namespace(struct builtin_call *c)
{
	struct value *attributes = global_dict(c);

	return attributes != NULL ? value_object(c->arena, &namespace_class.base, attributes) :
				    NULL;
}

struct value *
library_namespace(const struct value *v)
{
	return v->kind == VALUE_OBJECT && v->class == &namespace_class.base ? v->self : NULL;
}

const struct jinja_builtin library_globals[] = {
	{ "dict", "*from **keywords", global_dict, 0 },
	{ "namespace", "*from **keywords", global_namespace, 0 },
	{ "range", "start:i stop:i? step:i?", global_range, 0 },
	{ 0 },
};
