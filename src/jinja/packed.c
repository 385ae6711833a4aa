/*
 * The bytes hold the count of nodes, the source, and then each node with its links and its value.
 * Several links may lead to one node, so a link is a node's number, from 1.
 */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/jinja.h"
#include "jinja/packed.h"

#define BYTES_OF(object) ((struct str){ (const char *)&(object), sizeof(object) })

struct packer {
	struct arena *arena;
	struct buf out;
	struct value *addresses; /* a set, in the order of `nodes` */
	struct node *nodes; /* copies of those that links have led to so far */
	size_t count;
	size_t capacity;
};

static const size_t links[] = { offsetof(struct node, left), offsetof(struct node, right),
	offsetof(struct node, test), offsetof(struct node, items), offsetof(struct node, body),
	offsetof(struct node, otherwise), offsetof(struct node, next) };

static struct node **
link_of(struct node *n, size_t index)
{
	return (struct node **)((char *)n + links[index]);
}

static bool
has_text(const struct value *v)
{
	return value_is_string(v) || v->kind == VALUE_BIGINT;
}

/* Returns the node's number, and gives it the next one if it is new. */
static size_t
number_of(struct packer *p, const struct node *n)
{
	if (n == NULL)
		return 0;
	struct value *address = value_int(p->arena, (int64_t)(uintptr_t)n);

	set_add(p->addresses, address);
	if (p->addresses->len == p->count)
		return dict_index(p->addresses, address) + 1;
	p->nodes = arena_reserve(p->arena, p->nodes, p->count, &p->capacity, sizeof(*p->nodes));
	p->nodes[p->count++] = *n;
	return p->count;
}

static void
add_link(struct packer *p, const struct node *n)
{
	uint32_t number = (uint32_t)number_of(p, n);

	buf_add(&p->out, BYTES_OF(number));
}

struct str
jinja_pack(struct arena *ar, const struct jinja_template *t)
{
	struct packer p = {
		.arena = ar, .out = buf_new(ar), .addresses = container_new(ar, VALUE_SET)
	};

	buf_add(&p.out, BYTES_OF(p.count));
	buf_add(&p.out, BYTES_OF(t->source.len));
	buf_add(&p.out, t->source);
	add_link(&p, t->body);
	add_link(&p, t->blocks);
	for (size_t i = 0; i < p.count; i++) {
		struct node n = p.nodes[i];

		buf_add(&p.out, BYTES_OF(n));
		for (size_t k = 0; k < COUNT_OF(links); k++)
			if (*link_of(&n, k) != NULL)
				add_link(&p, *link_of(&n, k));
		if (n.value != NULL)
			buf_add(&p.out, BYTES_OF(*n.value));
		if (n.value != NULL && has_text(n.value))
			buf_add(&p.out, n.value->str);
	}
	memcpy(p.out.ptr, &p.count, sizeof(p.count));
	return buf_str(&p.out);
}

static struct str
take(struct str *rest, size_t size)
{
	struct str taken = str_slice(*rest, 0, size);

	*rest = str_from(*rest, size);
	return taken;
}

static void
take_into(struct str *rest, void *object, size_t size)
{
	memcpy(object, take(rest, size).ptr, size);
}

/* The parser makes only scalars. */
static struct value *
take_value(struct arena *ar, struct str *rest)
{
	struct value v;

	take_into(rest, &v, sizeof(v));
	switch (v.kind) {
	case VALUE_NONE:
		return value_none();
	case VALUE_BOOL:
		return value_bool(v.boolean);
	case VALUE_INT:
		return value_int(ar, v.integer);
	case VALUE_FLOAT:
		return value_float(ar, v.real);
	case VALUE_BIGINT:
		return value_decimal(ar, take(rest, v.str.len));
	case VALUE_BYTES:
		return value_bytes(ar, take(rest, v.str.len));
	default:
		return value_str(ar, take(rest, v.str.len));
	}
}

static struct node *
take_link(struct str *rest, struct node *nodes)
{
	uint32_t number;

	take_into(rest, &number, sizeof(number));
	return number > 0 ? &nodes[number - 1] : NULL;
}

struct jinja_template *
jinja_unpack(struct arena *ar, const char *name, const char *file, struct str packed)
{
	struct jinja_template *t = ARENA_NEW(ar, struct jinja_template);
	size_t count;

	take_into(&packed, &count, sizeof(count));
	struct node *nodes = arena_array(ar, count, sizeof(*nodes));

	*t = (struct jinja_template){ .name = name, .file = file };
	take_into(&packed, &t->source.len, sizeof(t->source.len));
	t->source.ptr = str_dup(ar, take(&packed, t->source.len));
	t->body = take_link(&packed, nodes);
	t->blocks = take_link(&packed, nodes);
	for (struct node *n = nodes; n < nodes + count; n++) {
		take_into(&packed, n, sizeof(*n));
		for (size_t k = 0; k < COUNT_OF(links); k++)
			if (*link_of(n, k) != NULL)
				*link_of(n, k) = take_link(&packed, nodes);
		if (n->value != NULL)
			n->value = take_value(ar, &packed);
	}
	return t;
}
