#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/gem/gem.h"
#include "states/lib/fields.h"
#include "states/lib/user_tool.h"
#include "thin/accounts.h"

const struct arg_spec gem_install_spec[] = {
	ARG(struct gem_args, version, ARG_TEXT, "a version, or a requirement such as '~> 1.2'"),
	ARG(struct gem_args, rdoc, ARG_BOOL, "build RDoc documentation"),
	ARG(struct gem_args, ri, ARG_BOOL, "build ri documentation"),
	ARG(struct gem_args, pre_releases, ARG_BOOL, "allow pre-releases"),
	ARG(struct gem_args, proxy, ARG_TEXT, "the URL of an HTTP proxy"),
	ARG(struct gem_args, source, ARG_TEXT, "the URL of a further gem server"),
	{ 0 },
};

/* The user's own rvm or rbenv, or else the system's; NULL if there is neither. */
static const char *
find_manager(struct task *t, const struct gem_args *a, const char *name)
{
	const char *user = a->user != NULL ? a->user : t->runas;
	const char *const places[] = {
		accounts_expand_home(
		    t, str_printf(t->arena, "~%s/.%s", user != NULL ? user : "", name)),
		path_join(t->arena, "/usr/local", name),
	};

	for (size_t i = 0; a->gem_bin == NULL && i < COUNT_OF(places); i++)
		if (fs_is_file(str_printf(t->arena, "%s/bin/%s", places[i], name)))
			return places[i];
	return NULL;
}

static int
prepare(struct task *t, const struct gem_args *a, const char *const *words, struct user_tool *tool)
{
	const char *rvm = find_manager(t, a, "rvm");
	const char *rbenv = find_manager(t, a, "rbenv");
	struct words argv = words_new(t->arena);
	struct value *env = dict_new(t->arena);

	if (fields_require_word(t, "a Ruby", a->ruby, "") < 0)
		return -1;
	if (rvm != NULL) {
		words_extend(&argv,
		    WORDS(path_join(t->arena, rvm, "bin/rvm"),
			a->ruby != NULL ? a->ruby : "default", "do"));
	} else if (rbenv != NULL) {
		words_extend(&argv, WORDS(path_join(t->arena, rbenv, "bin/rbenv"), "exec"));
		dict_set_text(env, "RBENV_ROOT", rbenv);
		if (a->ruby != NULL)
			dict_set_text(env, "RBENV_VERSION", a->ruby);
	} else if (a->ruby != NULL && a->gem_bin == NULL) {
		return err_set(t->err, "the Ruby %s needs rvm or rbenv, or its gem_bin", a->ruby);
	}
	if (a->proxy != NULL) {
		dict_set_text(env, "http_proxy", a->proxy);
		dict_set_text(env, "https_proxy", a->proxy);
	}
	words_add(&argv, a->gem_bin != NULL ? a->gem_bin : "gem");
	words_extend(&argv, words);
	*tool = (struct user_tool){ .argv = argv.items, .user = a->user, .env = env };
	return 0;
}

static const char *
run(struct task *t, const struct gem_args *a, const char *const *words, bool inspects)
{
	struct user_tool tool;

	if (prepare(t, a, words, &tool) < 0)
		return NULL;
	tool.inspects = tool.once = inspects;
	return user_tool_check(t, tool);
}

const char *
gem_query(struct task *t, const struct gem_args *a, const char *const *words)
{
	return run(t, a, words, true);
}

const char *
gem_change(struct task *t, const struct gem_args *a, const char *const *words)
{
	return run(t, a, words, false);
}

const char *
gem_change_each(
    struct task *t, const struct gem_args *a, const char *const *words, const struct value *gems)
{
	struct words all = words_new(t->arena);

	/* Without a name, `gem update` would update every gem. */
	if (gems->len == 0)
		return err_null(t->err, "no gem is named");
	words_extend(&all, words);
	for (size_t i = 0; i < gems->len; i++) {
		words_add(&all, value_show_text(t->arena, gems->items[i]));
		if (fields_require_word(t, "a gem", all.items[all.len - 1], "") < 0)
			return NULL;
	}
	return gem_change(t, a, all.items);
}

int
gem_check_url(struct task *t, const char *url)
{
	if (url != NULL && url_parse(url).credentials.len > 0)
		return err_set(t->err,
		    "gem would show the password of %s to every user; put the source into ~/.gemrc",
		    url_redacted(t->arena, url));
	return fields_require_word(t, "a gem source", url, "");
}

const char *
gem_install(struct task *t, const struct gem_args *a, const struct value *gems)
{
	struct words words = words_new(t->arena);

	if (gem_check_url(t, a->source) < 0)
		return NULL;
	words_extend(&words, WORDS("install", "--no-document"));
	if (a->rdoc)
		words_add(&words, a->ri ? "--document=rdoc,ri" : "--document=rdoc");
	else if (a->ri)
		words_add(&words, "--document=ri");
	if (a->version != NULL)
		words_add(&words, str_printf(t->arena, "--version=%s", a->version));
	if (a->pre_releases)
		words_add(&words, "--prerelease");
	if (a->source != NULL)
		words_extend(&words, WORDS("--source", a->source));
	return gem_change_each(t, a, words.items, gems);
}

const char *
gem_uninstall(struct task *t, const struct gem_args *a, const struct value *gems)
{
	return gem_change_each(
	    t, a, WORDS("uninstall", "--all", "--executables", "--abort-on-dependent"), gems);
}

const char *
gem_change_source(struct task *t, const struct gem_args *a, const char *option)
{
	if (gem_check_url(t, a->name) < 0)
		return NULL;
	return gem_change(t, a, WORDS("sources", option, a->name));
}

/* A line is such as "rake (13.0.6, default: 12.3.3)". */
struct value *
gem_list(struct task *t, const struct gem_args *a, const char *pattern)
{
	const char *said = gem_query(t, a, WORDS("list", "--local", "--quiet", pattern));
	struct value *gems = dict_new(t->arena);
	struct str line;
	struct str name;
	struct str versions;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);)
		if (str_cut(line, " (", &name, &versions) && str_ends(versions, ")"))
			dict_put(gems, value_str(t->arena, name),
			    list_split(t->arena,
				value_str(t->arena, str_slice(versions, 0, versions.len - 1)),
				","));
	return gems;
}

struct value *
gem_sources(struct task *t, const struct gem_args *a)
{
	const char *said = gem_query(t, a, WORDS("sources", "--list"));
	struct value *sources = list_new(t->arena);
	struct str line;

	if (said == NULL)
		return NULL;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);)
		if (line.len > 0 && !str_starts(line, "***"))
			list_add_text(sources, url_redacted_in(t->arena, line));
	return sources;
}

int
gem_meets(struct task *t, const struct gem_args *a, const char *pattern, const char *requirement)
{
	const char *option = str_printf(t->arena, "--version=%s", requirement);
	struct command_result result;
	struct user_tool tool;

	if (prepare(t, a, WORDS("list", "--installed", option, pattern), &tool) < 0)
		return -1;
	tool.inspects = tool.once = true;
	if (user_tool_run(t, tool, &result) < 0)
		return -1;
	if (!str_ends(result.out, "true") && !str_ends(result.out, "false"))
		return user_tool_failed(t, tool.argv, &result);
	return str_ends(result.out, "true");
}
