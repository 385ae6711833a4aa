/* Running RubyGems' `gem`: the system's own, or the one that rvm or rbenv has for a Ruby. */
#ifndef THINCTL_STATES_GEM_GEM_H
#define THINCTL_STATES_GEM_GEM_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"

struct gem_args {
	const char *name;
	struct value *gems;
	const char *ruby;
	const char *gem_bin;
	const char *user;
	const char *version;
	bool rdoc;
	bool ri;
	bool pre_releases;
	const char *proxy;
	const char *source;
};

#define GEM_RUBY_ROW ARG(struct gem_args, ruby, ARG_TEXT, "with rvm or rbenv: the Ruby to use")
#define GEM_BIN_ROW ARG(struct gem_args, gem_bin, ARG_TEXT, "the path of the gem program")
#define GEM_USER_ROW(word) ARG_NAMED(word, struct gem_args, user, ARG_TEXT, "run gem as this user")

extern const struct arg_spec gem_install_spec[];
extern const struct function_def gem_functions[];

/* These return what gem printed. `words` follow the program's name. */
const char *gem_query(struct task *, const struct gem_args *, const char *const *words);
const char *gem_change(struct task *, const struct gem_args *, const char *const *words);
/* Runs a command such as `uninstall` on a list of gems. */
const char *gem_change_each(
    struct task *, const struct gem_args *, const char *const *words, const struct value *gems);
const char *gem_install(struct task *, const struct gem_args *, const struct value *gems);
const char *gem_uninstall(struct task *, const struct gem_args *, const struct value *gems);
/* `option` is --add or --remove. */
const char *gem_change_source(struct task *, const struct gem_args *, const char *option);

/* The versions of each installed gem whose name matches a regular expression. */
struct value *gem_list(struct task *, const struct gem_args *, const char *pattern);
struct value *gem_sources(struct task *, const struct gem_args *);
/* Whether an installed version meets a requirement such as "~> 1.2": 1, 0 or -1. */
int gem_meets(struct task *, const struct gem_args *, const char *pattern, const char *requirement);
/* Fails if a URL holds a password, which gem takes only as an argument. */
int gem_check_url(struct task *, const char *url);

#endif
