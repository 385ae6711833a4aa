/* The states of gem: Ruby's packages and their sources. */

#include <string.h>

#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "states/families.h"
#include "states/gem/gem.h"
#include "states/lib/fields.h"
#include "states/lib/resource.h"

static const struct arg_spec installed_spec[] = {
	ARG(struct gem_args, name, ARG_TEXT, "a gem, or the path of a .gem file", .required = true,
	    .roles = ROLE_NEEDS_NETWORK),
	GEM_RUBY_ROW,
	GEM_BIN_ROW,
	GEM_USER_ROW("user"),
	ARGS_OF(gem_install_spec),
	{ 0 },
};

static const struct arg_spec removed_spec[] = {
	ARG(struct gem_args, name, ARG_TEXT, "the gem", .required = true),
	GEM_RUBY_ROW,
	GEM_USER_ROW("user"),
	GEM_BIN_ROW,
	{ 0 },
};

static const struct arg_spec source_spec[] = {
	ARG(struct gem_args, name, ARG_TEXT, "the URL of a gem server", .required = true),
	GEM_RUBY_ROW,
	GEM_USER_ROW("user"),
	{ 0 },
};

static const char *
exactly(const struct resource *r)
{
	struct arena *ar = r->task->arena;

	return str_printf(ar, "^%.*s$", STR_ARG(regex_escape(ar, str_of(r->name))));
}

static int
read_gem(const struct resource *r, struct value *found)
{
	const struct value *gems = gem_list(r->task, r->context, exactly(r));
	struct value *versions = dict_get(gems, r->name);

	if (versions != NULL)
		dict_set(found, "version", versions);
	return gems != NULL ? versions != NULL : -1;
}

static int
meets_requirement(
    const struct resource *r, UNUSED const struct value *found, const struct value *wanted)
{
	return gem_meets(r->task, r->context, exactly(r), wanted->str.ptr);
}

static struct value *
named(const struct resource *r)
{
	const struct gem_args *a = r->context;

	return list_of(r->task->arena, value_text(r->task->arena, a->name));
}

static int
install_gem(const struct resource *r)
{
	return gem_install(r->task, r->context, named(r)) != NULL ? 0 : -1;
}

static int
remove_gem(const struct resource *r)
{
	return gem_uninstall(r->task, r->context, named(r)) != NULL ? 0 : -1;
}

static const struct resource_type gem_type = {
	.noun = "gem",
	.properties =
	    (const struct property[]){ { .name = "version", .matches = meets_requirement }, { 0 } },
	.read = read_gem,
	.create = install_gem,
	.update = install_gem,
	.remove = remove_gem,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

/* The name or version in a .gem file, which is the last word of the YAML that gem prints. */
static const char *
field_of_file(struct task *t, const struct gem_args *a, const char *field)
{
	const char *said = gem_query(t, a, WORDS("specification", a->name, field));
	struct str last = STR("");
	struct str word;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_word(&rest, &word);)
		if (!str_is(word, "..."))
			last = word;
	return str_replace(t->arena, last, "'", "");
}

static int
gem_installed(struct state *st, const void *args)
{
	const struct gem_args *a = args;
	struct resource r = resource_new(st, &gem_type, a->name, a);
	const char *version = a->version;

	if (fields_require_word(st->task, "a gem", a->name, "") < 0 ||
	    gem_check_url(st->task, a->source) < 0)
		return -1;
	if (str_ends(str_of(a->name), ".gem") &&
	    ((r.name = field_of_file(st->task, a, "name")) == NULL ||
		(version = field_of_file(st->task, a, "version")) == NULL))
		return resource_unreadable(st);
	dict_set_text(r.wanted, "version", version);
	return resource_present(&r);
}

static int
gem_removed(struct state *st, const void *args)
{
	const struct gem_args *a = args;
	struct resource r = resource_new(st, &gem_type, a->name, a);

	return resource_absent(&r);
}

/* gem takes a URL with or without a last slash for the same source. */
static int
read_source(const struct resource *r, UNUSED struct value *found)
{
	struct arena *ar = r->task->arena;
	const struct value *sources = gem_sources(r->task, r->context);

	for (size_t i = 0; sources != NULL && i < sources->len; i++)
		if (strcmp(path_trim(ar, sources->items[i]->str.ptr), path_trim(ar, r->name)) == 0)
			return 1;
	return sources != NULL ? 0 : -1;
}

static int
add_source(const struct resource *r)
{
	return gem_change_source(r->task, r->context, "--add") != NULL ? 0 : -1;
}

static int
remove_source(const struct resource *r)
{
	return gem_change_source(r->task, r->context, "--remove") != NULL ? 0 : -1;
}

static const struct resource_type source_type = {
	.noun = "gem source",
	.read = read_source,
	.create = add_source,
	.remove = remove_source,
	.dry_run_omits_changes = true,
	.needs_provider = true,
};

static int
gem_sources_add(struct state *st, const void *args)
{
	const struct gem_args *a = args;
	struct resource r = resource_new(st, &source_type, a->name, a);

	return gem_check_url(st->task, a->name) < 0 ? -1 : resource_present(&r);
}

static int
gem_sources_remove(struct state *st, const void *args)
{
	const struct gem_args *a = args;
	struct resource r = resource_new(st, &source_type, a->name, a);

	return gem_check_url(st->task, a->name) < 0 ? -1 : resource_absent(&r);
}

static const struct state_def states[] = {
	DEFINE("gem.installed", "A Ruby gem.", installed_spec, struct gem_args, gem_installed),
	DEFINE("gem.removed", "No version of a gem.", removed_spec, struct gem_args, gem_removed),
	DEFINE(
	    "gem.sources_add", "A source of gems.", source_spec, struct gem_args, gem_sources_add),
	DEFINE("gem.sources_remove", "No such source of gems.", source_spec, struct gem_args,
	    gem_sources_remove),
	{ .run = NULL },
};

const struct family family_gem = { STATE_TABLES(states), FUNCTION_TABLES(gem_functions) };
