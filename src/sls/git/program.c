#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "sls/git/program.h"

#define SHA1_DIGITS 40
#define SHA256_DIGITS 64

/* Git sets these for its hooks, from which thinctl may be run. They are about that repository. */
#define INHERITED_REPOSITORY \
	WORDS("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", \
	    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", \
	    "GIT_PREFIX", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE")

void
git_configure(struct git_program *g, const char *setting)
{
	words_extend(&g->command, WORDS("-c", setting));
}

static struct git_program
program_with(struct arena *ar, const char *option, const char *dir)
{
	struct git_program g = { ar, words_new(ar), words_environment(ar), 0 };

	words_extend(&g.command, WORDS("git", "--literal-pathspecs", option, dir));
	git_configure(&g, "core.hooksPath=/dev/null");
	git_configure(&g, "core.fsmonitor=");
	for (const char *const *name = INHERITED_REPOSITORY; *name != NULL; name++)
		words_setenv(&g.env, *name, NULL);
	words_setenv(&g.env, "GIT_TERMINAL_PROMPT", "0");
	words_setenv(&g.env, "GIT_OPTIONAL_LOCKS", "0");
	return g;
}

struct git_program
git_in_work_tree(struct arena *ar, const char *dir)
{
	return program_with(ar, "-C", dir);
}

struct git_program
git_in_bare(struct arena *ar, const char *dir)
{
	return program_with(ar, "--git-dir", dir);
}

const char *
git_output(const struct git_program *g, const char *const *args, struct err *e)
{
	struct arena *ar = g->arena;
	struct words argv = words_new(ar);
	struct buf out = buf_new(ar);
	struct sink sink = sink_to_buf(&out);
	struct proc_result result;

	words_extend(&argv, g->command.items);
	words_extend(&argv, args);
	/* A state can ask for the mode of its source, which must not depend on the user's umask. */
	struct proc_spec spec = { .argv = argv.items,
		.env = g->env.items,
		.umask = &(const mode_t){ 022 },
		.die_with_parent = true,
		.timeout = g->timeout,
		.output = &sink };

	if (proc_run(ar, &spec, &result, e) < 0)
		return NULL;
	if (result.timed_out)
		return err_null(e, "git %s did not finish in %g seconds", args[0], g->timeout);
	if (result.status != 0)
		return err_null(e, "git %s ended with %s: %.*s", args[0],
		    proc_describe(ar, result.status),
		    STR_ARG(secret_mask(ar, str_trim(result.err))));
	if (str_ends(buf_str(&out), "\n"))
		buf_truncate(&out, out.len - 1);
	return buf_text(&out);
}

const char *
git_find_commit(const struct git_program *g, const char *revision, struct err *e)
{
	if (*revision == '-' || *revision == '\0')
		return err_null(e, "'%s' cannot name a commit", revision);
	/* In two steps, since a suffix would become part of the pattern in ":/TEXT". */
	const char *object = git_output(g, WORDS("rev-parse", "--verify", revision), e);

	if (object != NULL && !git_is_commit(object))
		return err_null(e, "'%s' cannot name a commit", revision);
	return object == NULL ?
	    NULL :
	    git_output(
		g, WORDS("rev-parse", "--verify", str_printf(g->arena, "%s^{commit}", object)), e);
}

bool
git_is_commit(const char *text)
{
	return (strlen(text) == SHA1_DIGITS || strlen(text) == SHA256_DIGITS) &&
	    str_only(str_of(text), ASCII_HEX);
}
