#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "states/lib/fields.h"
#include "states/lib/paths.h"
#include "states/lib/user_tool.h"
#include "states/npm/npm.h"

/* Without --prefix, npm would look upwards for a project, and might change a parent directory's. */
static struct user_tool
tool_of(struct task *t, const struct npm_args *a, const char *const *words, bool inspects)
{
	struct words argv = words_new(t->arena);
	struct value *layers = list_new(t->arena);
	struct value *own = dict_new(t->arena);

	words_add(&argv, "npm");
	words_add(&argv, a->dir != NULL ? str_printf(t->arena, "--prefix=%s", a->dir) : "--global");
	words_extend(&argv, words);
	dict_set_text(own, "npm_config_update_notifier", "false");
	if (inspects)
		dict_set_text(own, "npm_config_logs_max", "0");
	if (a->registry != NULL)
		dict_set_text(own, "npm_config_registry", a->registry);
	list_extend(layers, list_of(t->arena, a->env));
	list_add(layers, own);
	return (
	    struct user_tool){ argv.items, a->user, layers, a->dir, inspects, .once = inspects };
}

const char *
npm_query(struct task *t, const struct npm_args *a, const char *const *words)
{
	return user_tool_check(t, tool_of(t, a, words, true));
}

const char *
npm_change(struct task *t, const struct npm_args *a, const char *const *words)
{
	if (a->dir != NULL &&
	    paths_check_for_program(t, a->user != NULL ? a->user : t->runas, a->dir) < 0)
		return NULL;
	return user_tool_check(t, tool_of(t, a, words, false));
}

/* Lines from install scripts may come before the JSON object, which starts in the first column. */
static struct value *
parse_report(struct task *t, struct str said)
{
	size_t start = str_find_last(said, STR("\n{"));

	return json_parse(
	    t->arena, str_from(said, start != STR_NOT_FOUND ? start : 0), "npm's output", t->err);
}

/* npm also has the status 1 if nothing matches, or if a package is missing or out of place. */
struct value *
npm_list(struct task *t, const struct npm_args *a, const char *filter, const char *depth)
{
	const char *extent = depth != NULL ? str_printf(t->arena, "--depth=%s", depth) : "--all";
	struct user_tool tool = tool_of(t, a, WORDS("ls", "--json", extent, "--", filter), true);
	struct command_result result;

	if (user_tool_run(t, tool, &result) < 0)
		return NULL;
	struct value *report = parse_report(t, result.out);
	const struct value *error = dict_get(report, "error");
	const char *code = dict_text(error, "code");

	/* A global directory that does not exist yet has no packages. */
	if (!value_is(report, VALUE_DICT) ||
	    (error != NULL && (code == NULL || !str_among(code, "ELSPROBLEMS ENOENT")))) {
		user_tool_failed(t, tool.argv, &result);
		return NULL;
	}
	return dict_ensure(report, "dependencies", VALUE_DICT);
}

int
npm_check_package(struct task *t, const char *package)
{
	if (str_find(url_parse(package).credentials, STR(":")) != STR_NOT_FOUND)
		return err_set(t->err, "npm would show the password of %s to every user",
		    url_redacted(t->arena, package));
	if (*package == '\0')
		return err_set(t->err, "a package's name must not be empty");
	return fields_require_line(t, "a package", package);
}

struct value *
npm_install(struct task *t, const struct npm_args *a, const struct value *packages, bool dry_run)
{
	struct words words = words_new(t->arena);

	words_extend(&words, WORDS("install", "--json"));
	/* A project's own scripts would run in a dry run too. */
	if (dry_run)
		words_extend(&words, WORDS("--dry-run", "--ignore-scripts"));
	words_add(&words, "--");
	for (size_t i = 0; i < packages->len; i++) {
		words_add(&words, value_show_text(t->arena, packages->items[i]));
		if (npm_check_package(t, words.items[words.len - 1]) < 0)
			return NULL;
	}
	const char *said = (dry_run ? npm_query : npm_change)(t, a, words.items);
	return said != NULL ? parse_report(t, str_of(said)) : NULL;
}

int
npm_uninstall(struct task *t, const struct npm_args *a)
{
	return npm_change(t, a, WORDS("uninstall", "--", a->name)) != NULL ? 0 : -1;
}

struct value *
npm_cache_keys(struct task *t, const struct npm_args *a)
{
	const char *said = npm_query(t, a, WORDS("cache", "ls", "--", a->name));

	return said != NULL ? list_split(t->arena, value_text(t->arena, said), "\n") : NULL;
}

int
npm_cache_clean(struct task *t, const struct npm_args *a)
{
	const struct value *keys = a->name != NULL ? npm_cache_keys(t, a) : list_new(t->arena);
	struct words words = words_new(t->arena);

	if (keys == NULL)
		return -1;
	if (a->name != NULL && keys->len == 0)
		return 0;
	words_extend(&words, WORDS("cache", "clean", a->force ? "--force" : "--no-force", "--"));
	for (size_t i = 0; i < keys->len; i++)
		words_add(&words, keys->items[i]->str.ptr);
	return npm_change(t, a, words.items) != NULL ? 0 : -1;
}
