#include "base/err.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "states/lib/command.h"
#include "states/lib/user_tool.h"

int
user_tool_run(struct task *t, struct user_tool tool, struct command_result *result)
{
	struct command command = { .line = list_new(t->arena),
		.inspects = tool.inspects,
		.once = tool.once,
		.delicate = !tool.inspects,
		.options = { .cwd = tool.cwd != NULL ? tool.cwd : "/",
		    .runas = tool.user,
		    .env = tool.env,
		    .rstrip = true,
		    .umask = ARG_NO_MODE,
		    .reset_system_locale = true } };

	for (const char *const *word = tool.argv; *word != NULL; word++)
		list_add_text(command.line, *word);
	return command_run(t, &command, result);
}

int
user_tool_failed(struct task *t, const char *const *argv, const struct command_result *result)
{
	const char *message =
	    str_printf(t->arena, "%s failed with status %d:\n%.*s", words_quote(t->arena, argv),
		result->retcode, STR_ARG(result->err.len > 0 ? result->err : result->out));

	return err_set(t->err, "%s", url_redacted_in(t->arena, str_of(message)));
}

const char *
user_tool_check(struct task *t, struct user_tool tool)
{
	struct command_result result;

	if (user_tool_run(t, tool, &result) < 0 ||
	    (result.retcode != 0 && user_tool_failed(t, tool.argv, &result) < 0))
		return NULL;
	return str_dup(t->arena, result.out);
}
