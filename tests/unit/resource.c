/* The resource engine, on a made-up database that lives in a dict. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

static struct arena *ar;
static struct err e;
static struct agent agent;
static struct task task;

static struct value *database; /* None if it does not exist */
static struct buf calls;

static struct value *
yaml(const char *text)
{
	struct value *v = yaml_load(ar, str_of(text), NULL, &e);

	assert_non_null(v);
	return v;
}

static int
read_database(const struct resource *r, struct value *found)
{
	if (value_is_text(database, "down"))
		return err_set(r->task->err, "the server is down");
	dict_extend(found, database);
	return value_given(database);
}

static int
create_database(const struct resource *r)
{
	assert_true(r->task->gate_open);
	buf_add_text(&calls, "create;");
	database = container_clone(ar, r->wanted);
	dict_take(database, "template");
	return 0;
}

/* The server ignores the owner "ignored", and refuses the owner or last user "refused". */
static int
update_database(const struct resource *r)
{
	const struct value *owner = dict_get(r->changing, "owner");

	buf_printf(&calls, "update +%s -%s;", value_repr(ar, resource_gained(r, "users")),
	    value_repr(ar, resource_lost(r, "users")));
	dict_extend(database, r->changing);
	struct value *users = container_clone(ar, list_of(ar, dict_get(r->changing, "users")));

	if (list_has_text(users, "refused")) {
		container_remove_at(users, users->len - 1);
		dict_set(database, "users", users);
		return err_set(r->task->err, "no such user");
	}
	if (value_is_text(owner, "ignored") || value_is_text(owner, "refused"))
		dict_set(database, "owner", dict_get(r->found, "owner"));
	return value_is_text(owner, "refused") ? err_set(r->task->err, "no such role") : 0;
}

static int
remove_database(UNUSED const struct resource *r)
{
	buf_add_text(&calls, "remove;");
	database = value_none();
	return 0;
}

static const struct property properties[] = {
	{ .name = "owner" },
	{ .name = "port" },
	{ .name = "limits" },
	{ .name = "users", .flags = PROPERTY_SET },
	{ .name = "tags", .flags = PROPERTY_ADDS },
	{ .name = "password", .flags = PROPERTY_SECRET },
	{ .name = "template", .flags = PROPERTY_INITIAL },
	{ .name = "encoding", .flags = PROPERTY_FIXED },
	{ .name = "image", .flags = PROPERTY_RECREATES },
	{ 0 },
};

static const struct resource_type database_type = {
	.noun = "database",
	.properties = properties,
	.read = read_database,
	.create = create_database,
	.update = update_database,
	.remove = remove_database,
};

struct example {
	const char *before;
	const char *wanted; /* NULL for absent */
	const char *calls;
	const char *changes;
	const char *error;
};

static int
run(const struct example *x, bool test, struct state *st)
{
	task = (struct task){ .arena = ar, .err = &e, .agent = &agent };
	*st = state_for_function(&task);
	st->test = test;
	calls = buf_new(ar);
	struct resource r = resource_new(st, &database_type, "shop", NULL);

	if (x->wanted == NULL)
		return resource_absent(&r);
	dict_extend(r.wanted, yaml(x->wanted));
	return resource_present(&r);
}

static void
assert_outcome(const struct state *st, const char *changes, const char *called)
{
	assert_string_equal(value_repr(ar, st->changes), value_repr(ar, yaml(changes)));
	assert_string_equal(buf_text(&calls), called);
	assert_int_equal(str_find(buf_str(&st->comment), STR("sesame")), STR_NOT_FOUND);
}

static void
the_dry_run_foretells_the_change_and_the_state_settles(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "null", "{owner: ann, template: t}", "create;",
		    "{exists: {old: false, new: true}, owner: {old: null, new: ann}, "
		    "template: {old: null, new: t}}",
		    NULL },
		{ "{owner: ann, port: 1, users: [a, b], tags: [x, y]}",
		    "{owner: null, port: '1', users: [b, a, a], tags: [y], template: t}", "", "{}",
		    NULL },
		{ "{users: [a, b], tags: [x]}", "{users: [c, a], tags: [z]}",
		    "update +['c'] -['b'];",
		    "{users: {old: [a, b], new: [c, a]}, tags: {old: [x], new: [x, z]}}", NULL },
		{ "{password: sesame1, users: [a]}", "{password: sesame2}", "update +[] -[];",
		    "{password: {old: '**********', new: '**********'}}", NULL },
		{ "{image: a, port: 1}", "{image: b, port: 1}", "remove;create;",
		    "{image: {old: a, new: b}}", NULL },
		{ "{image: a, tags: [x]}", "{image: b, tags: [y]}", "remove;create;",
		    "{tags: {old: [x], new: [y]}, image: {old: a, new: b}}", NULL },
		{ "{limits: {a: '1', b: ['2']}, users: [{a: '1', b: x}], tags: {a: '1', b: x}}",
		    "{limits: {b: [2], a: 1}, users: [{b: x, a: 1}], tags: {a: 1}}", "", "{}",
		    NULL },
		{ "{tags: {a: 1, b: 2}}", "{tags: {b: 3}, limits: {}}", "update +[] -[];",
		    "{tags: {old: {a: 1, b: 2}, new: {a: 1, b: 3}}}", NULL },
		{ "{owner: ann}", NULL, "remove;", "{exists: {old: true, new: false}}", NULL },
	};
	struct state st;

	for (const struct example *x = examples; x < examples + COUNT_OF(examples); x++) {
		database = yaml(x->before);
		assert_int_equal(run(x, true, &st), 0);
		assert_outcome(&st, x->changes, "");
		assert_int_equal(st.result, *x->calls != '\0' ? STATE_PENDING : STATE_SUCCEEDED);
		assert_int_equal(run(x, false, &st), 0);
		assert_outcome(&st, x->changes, x->calls);
		assert_int_equal(run(x, false, &st), 0);
		assert_outcome(&st, "{}", "");
	}
}

static void
a_failure_reports_only_what_changed(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "down", NULL, "", "{}", "the server is down" },
		{ "{encoding: a, port: 1}", "{encoding: b, port: 2}", "", "{}",
		    "has encoding 'a', which cannot be changed to 'b'" },
		{ "{owner: ann}", "{owner: ignored}", "update +[] -[];", "{}",
		    "has owner 'ann', not 'ignored'" },
		{ "{owner: ann, port: 1}", "{owner: refused, port: 2}", "update +[] -[];",
		    "{port: {old: 1, new: 2}}", "no such role" },
		{ "{users: [a]}", "{users: [a, b, refused]}", "update +['b', 'refused'] -[];",
		    "{users: {old: [a], new: [a, b]}}", "no such user" },
	};
	struct state st;

	for (const struct example *x = examples; x < examples + COUNT_OF(examples); x++) {
		database = yaml(x->before);
		assert_int_equal(run(x, false, &st), -1);
		assert_non_null(strstr(e.text, x->error));
		assert_outcome(&st, x->changes, x->calls);
	}
}

static void
recreating_reports_what_was_lost(UNUSED void **state)
{
	struct state st;

	database = yaml("{image: a, port: 1}");
	assert_int_equal(run(&(struct example){ .wanted = "{image: b}" }, false, &st), 0);
	assert_outcome(
	    &st, "{port: {old: 1, new: null}, image: {old: a, new: b}}", "remove;create;");
}

static void
an_argument_that_is_left_out_is_not_wanted(UNUSED void **state)
{
	task = (struct task){ .arena = ar, .err = &e, .agent = &agent };
	struct state st = state_for_function(&task);
	struct resource r = resource_new(&st, &database_type, "shop", NULL);

	st.low = yaml("{tags: [], port: null}");
	resource_want(&r, "users", list_new(ar));
	resource_want(&r, "tags", list_new(ar));
	resource_want(&r, "port", value_int(ar, 0));
	assert_string_equal(value_repr(ar, r.wanted), "{'tags': []}");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_dry_run_foretells_the_change_and_the_state_settles),
		cmocka_unit_test(a_failure_reports_only_what_changed),
		cmocka_unit_test(recreating_reports_what_was_lost),
		cmocka_unit_test(an_argument_that_is_left_out_is_not_wanted),
	};

	ar = arena_new();
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	arena_free(ar);
	return failed;
}
