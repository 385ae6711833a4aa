/* The execution functions of gem. */

#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "states/gem/gem.h"
#include "states/lib/fields.h"

#define GEMS_ROW \
	ARG(struct gem_args, gems, ARG_ANY, "gems, as a list or as words", .required = true)

static const struct arg_spec program_spec[] = {
	GEM_RUBY_ROW,
	GEM_USER_ROW("runas"),
	GEM_BIN_ROW,
	{ 0 },
};

static const struct arg_spec install_spec[] = {
	GEMS_ROW,
	GEM_RUBY_ROW,
	GEM_BIN_ROW,
	GEM_USER_ROW("runas"),
	ARGS_OF(gem_install_spec),
	{ 0 },
};

static const struct arg_spec gems_spec[] = {
	GEMS_ROW,
	ARGS_OF(program_spec),
	{ 0 },
};

static const struct arg_spec system_spec[] = {
	ARG(struct gem_args, version, ARG_TEXT, "by default the newest"),
	ARGS_OF(program_spec),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ARG_NAMED("prefix", struct gem_args, name, ARG_TEXT, "a regular expression for the names"),
	ARGS_OF(program_spec),
	{ 0 },
};

static const struct arg_spec source_spec[] = {
	ARG_NAMED("source_uri", struct gem_args, name, ARG_TEXT, "the URL of a gem server",
	    .required = true),
	ARGS_OF(program_spec),
	{ 0 },
};

static struct value *
printed(struct task *t, const char *said)
{
	return said != NULL ? value_text(t->arena, said) : NULL;
}

static struct value *
gems_of(struct task *t, const struct gem_args *a)
{
	return list_split(t->arena, a->gems, " ");
}

static struct value *
install(struct task *t, const void *args)
{
	return printed(t, gem_install(t, args, gems_of(t, args)));
}

static struct value *
uninstall(struct task *t, const void *args)
{
	return printed(t, gem_uninstall(t, args, gems_of(t, args)));
}

static struct value *
update(struct task *t, const void *args)
{
	return printed(t, gem_change_each(t, args, WORDS("update"), gems_of(t, args)));
}

static struct value *
update_system(struct task *t, const void *args)
{
	const struct gem_args *a = args;
	const char *version = a->version != NULL && *a->version != '\0' ? a->version : NULL;

	if (fields_require_word(t, "a version", version, "") < 0)
		return NULL;
	return printed(t, gem_change(t, a, WORDS("update", "--system", version)));
}

static struct value *
version(struct task *t, const void *args)
{
	return printed(t, gem_query(t, args, WORDS("--version")));
}

static struct value *
list(struct task *t, const void *args)
{
	const struct gem_args *a = args;

	return gem_list(t, a, str_printf(t->arena, "(%s)", a->name != NULL ? a->name : ""));
}

/* A line is such as "rake (12.3.3 < 13.0.6)". */
static struct value *
list_upgrades(struct task *t, const void *args)
{
	const char *said = gem_query(t, args, WORDS("outdated"));
	struct value *upgrades = dict_new(t->arena);
	struct str line;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);) {
		struct value *words = fields_split(t->arena, str_slice(line, 0, line.len - 1));

		if (words->len == 4 && value_is_text(words->items[2], "<"))
			dict_put(upgrades, words->items[0], words->items[3]);
	}
	return upgrades;
}

static struct value *
sources_add(struct task *t, const void *args)
{
	return printed(t, gem_change_source(t, args, "--add"));
}

static struct value *
sources_remove(struct task *t, const void *args)
{
	return printed(t, gem_change_source(t, args, "--remove"));
}

static struct value *
sources_list(struct task *t, const void *args)
{
	return gem_sources(t, args);
}

const struct function_def gem_functions[] = {
	DEFINE("gem.install", "Install gems.", install_spec, struct gem_args, install),
	DEFINE("gem.list", "The installed gems, with their versions.", list_spec, struct gem_args,
	    list),
	DEFINE("gem.list_upgrades", "The gems that have a newer version.", program_spec,
	    struct gem_args, list_upgrades),
	DEFINE("gem.sources_add", "Add a source.", source_spec, struct gem_args, sources_add),
	DEFINE("gem.sources_list", "The sources.", program_spec, struct gem_args, sources_list),
	DEFINE(
	    "gem.sources_remove", "Remove a source.", source_spec, struct gem_args, sources_remove),
	DEFINE("gem.uninstall", "Remove gems.", gems_spec, struct gem_args, uninstall),
	DEFINE("gem.update", "Update gems.", gems_spec, struct gem_args, update),
	DEFINE("gem.update_system", "Update RubyGems itself.", system_spec, struct gem_args,
	    update_system),
	DEFINE("gem.version", "The version of RubyGems.", program_spec, struct gem_args, version),
	{ .run = NULL },
};
