#include <string.h>

#include "base/buf.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/git.h"
#include "states/deploy/git_call.h"
#include "thin/agent.h"

/*
 * Wherever a password can be given, the first operand is the remote, by its URL or its name.
 * Returns the operand to give to git.
 */
static const char *
authorize(struct git *g, const struct git_call_args *a)
{
	const char *remote = a->first != NULL ? a->first : "origin";

	if (strstr(remote, "://") != NULL)
		return git_authorize(g, remote);
	if (a->access.https_user == NULL && a->access.https_pass == NULL &&
	    !g->task->agent->options.offline)
		return remote;
	const char *url = git_query(
	    g, WORDS("config", "--get", str_printf(g->task->arena, "remote.%s.url", remote)));

	return git_authorize(g, url != NULL ? url : remote) != NULL ? remote : NULL;
}

struct value *
git_call(struct task *t, const struct git_call_args *a, struct git_call call)
{
	struct words args = words_new(t->arena);
	struct buf output = buf_new(t->arena);
	struct proc_result result;
	struct git g;

	if (git_open(t, &a->access, &g) < 0)
		return NULL;
	for (const char *const *dir = call.creates; dir != NULL && *dir != NULL; dir++)
		if (git_check_path(&g, *dir) < 0)
			return NULL;
	if (a->cwd != NULL)
		g.dir = git_path(&g, a->cwd);
	words_extend(&args, call.start);
	if (git_check_word(&g, a->first) < 0 || git_check_word(&g, a->second) < 0 ||
	    git_add_options(t, a->opts, &args) < 0)
		return NULL;
	const char *first = authorize(&g, a);

	if (first == NULL)
		return NULL;
	if (a->first != NULL)
		words_add(&args, first);
	if (a->second != NULL)
		words_add(&args, a->second);
	if (call.end != NULL)
		words_extend(&args, call.end);
	if (git_connect(&g, args.items, &result) < 0)
		return NULL;
	if (call.with_stderr)
		buf_add(&output, result.err);
	buf_add(&output, result.out);
	return value_str(t->arena, utf8_repair(t->arena, str_trim_right(buf_str(&output))));
}

void
git_add_list(struct value *list, struct words *words)
{
	const struct value *items = list_split(words->arena, list, ",");

	for (size_t i = 0; i < items->len; i++)
		words_add(words, value_show_text(words->arena, items->items[i]));
}
