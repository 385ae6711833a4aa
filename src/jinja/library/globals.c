/* Jinja's global functions, such as range, namespace and cycler. */

#include <ctype.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/random.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/library/text.h"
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

struct value *
library_dict(struct builtin_call *c)
{
	struct value *from = c->arg[0]->len > 0 ? c->arg[0]->items[0] : NULL;
	bool is_copy = value_is(from, VALUE_DICT);
	struct value *dict = is_copy ? container_share(c->arena, from) : dict_new(c->arena);

	dict->flavor = FLAVOR_PLAIN;
	if (c->arg[0]->len > 1)
		return err_null(c->err, "a dict is made from at most one value, and from keywords");
	if (from != NULL && !is_copy && jinja_update(c->jinja, dict, from) < 0)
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
namespace_assign(struct value *self, struct value *name, struct value *v)
{
	dict_put(self->self, name, v);
}

static void
show_namespace(struct buf *out, const struct value *self)
{
	buf_add_text(out, "<Namespace ");
	value_add_repr(out, self->self);
	buf_add_char(out, '>');
}

static const struct jinja_class namespace_class = {
	.base = { .name = "namespace", .show = show_namespace },
	.attribute = namespace_attribute,
	.assign = namespace_assign,
};

static struct value *
global_namespace(struct builtin_call *c)
{
	struct value *attributes = library_dict(c);

	return attributes != NULL ? value_object(c->arena, &namespace_class.base, attributes) :
				    NULL;
}

struct cycler {
	struct arena *arena;
	struct value *items;
	size_t position;
};

static struct value *
cycler_next(struct builtin_call *c)
{
	struct cycler *cycler = c->arg[0]->self;
	struct value *item = cycler->items->items[cycler->position];

	if (arena_may_write(cycler->arena))
		cycler->position = (cycler->position + 1) % cycler->items->len;
	return item;
}

static struct value *
cycler_reset(struct builtin_call *c)
{
	struct cycler *cycler = c->arg[0]->self;

	if (arena_may_write(cycler->arena))
		cycler->position = 0;
	return value_none();
}

static struct value *
cycler_attribute(struct jinja *j, struct value *self, struct value *name)
{
	static const struct jinja_builtin next = { "next", "self", cycler_next, 0 };
	static const struct jinja_builtin reset = { "reset", "self", cycler_reset, 0 };
	const struct cycler *cycler = self->self;

	if (value_is_text(name, "next") || value_is_text(name, "reset"))
		return builtin_bind(j, value_is_text(name, "next") ? &next : &reset, self);
	if (value_is_text(name, "current"))
		return cycler->items->items[cycler->position];
	if (value_is_text(name, "pos"))
		return value_int(j->arena, (int64_t)cycler->position);
	return value_is_text(name, "items") ? cycler->items : jinja_missing(j, self, name);
}

static struct value *
global_cycler(struct builtin_call *c)
{
	static const struct jinja_class class = { .base = { .name = "cycler" },
		.attribute = cycler_attribute };
	struct cycler *cycler = ARENA_NEW(c->arena, struct cycler);

	if (c->arg[0]->len == 0)
		return err_null(c->err, "a cycler needs at least one item");
	cycler->arena = c->arena;
	cycler->items = c->arg[0];
	cycler->items->kind = VALUE_TUPLE;
	return value_object(c->arena, &class.base, cycler);
}

struct joiner {
	struct arena *arena;
	struct value *separator;
	bool used;
};

static struct value *
call_joiner(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	struct joiner *joiner = self->self;
	bool used = joiner->used;

	if (positional->len > 0 || keywords->len > 0)
		return err_null(j->err, "a joiner takes no arguments");
	if (!used && arena_may_write(joiner->arena))
		joiner->used = true;
	return used ? joiner->separator : value_text(j->arena, "");
}

static struct value *
global_joiner(struct builtin_call *c)
{
	static const struct jinja_class class = { .base = { .name = "joiner" },
		.call = call_joiner };
	struct joiner *joiner = ARENA_NEW(c->arena, struct joiner);

	joiner->arena = c->arena;
	joiner->separator = c->arg[0] != NULL ? c->arg[0] : value_text(c->arena, ", ");
	return value_object(c->arena, &class.base, joiner);
}

static void
add_filler_paragraph(struct buf *out, size_t count)
{
	static const char *const words[] = { "lorem", "ipsum", "dolor", "sit", "amet", "elit",
		"sed", "tempor", "ut", "labore", "et", "magna", "aliqua", "enim", "ad", "minim",
		"veniam", "quis" };
	bool starts_sentence = true;

	for (size_t i = 0; i < count; i++) {
		const char *word = words[random_below(COUNT_OF(words))];

		buf_printf(out, "%s%c%s", i > 0 ? " " : "",
		    starts_sentence ? toupper(*word) : *word, word + 1);
		starts_sentence = i + 1 == count || random_below(12) == 0;
		buf_add_text(out, starts_sentence ? "." : "");
	}
}

static struct value *
global_lipsum(struct builtin_call *c)
{
	int64_t paragraphs = builtin_int(c->arg[0], 5);
	bool html = c->arg[1] == NULL || value_truthy(c->arg[1]);
	int64_t least = builtin_int(c->arg[2], 20);
	int64_t most = builtin_int(c->arg[3], 100);
	struct buf out = buf_new(c->arena);

	if (least < 0 || least >= most)
		return err_null(c->err, "lipsum: min must be from 0 to below max");
	if (jinja_check_items(c->jinja, (double)paragraphs * (double)most) < 0)
		return NULL;
	for (int64_t i = 0; i < paragraphs; i++) {
		buf_separate(&out, html ? "\n" : "\n\n");
		buf_add_text(&out, html ? "<p>" : "");
		add_filler_paragraph(&out, (size_t)least + random_below((uint64_t)(most - least)));
		buf_add_text(&out, html ? "</p>" : "");
	}
	return (html ? text_markup : value_str)(c->arena, buf_str(&out));
}

const struct jinja_builtin library_globals[] = {
	{ "cycler", "*items", global_cycler, 0 },
	{ "dict", "*from **keywords", library_dict, 0 },
	{ "joiner", "sep?", global_joiner, 0 },
	{ "lipsum", "n:i? html? min:i? max:i?", global_lipsum, 0 },
	{ "namespace", "*from **keywords", global_namespace, 0 },
	{ "range", "start:i stop:i? step:i?", global_range, 0 },
	{ 0 },
};
