#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/command.h"
#include "states/lib/scratch.h"
#include "states/lib/script.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"

#define EXTENSION_MAX 16
#define FIRST_LINE_MAX 256

/* Some interpreters go by the extension. */
static const char *
file_name(struct arena *ar, const char *url)
{
	struct str name = str_of(url != NULL ? path_basename(url) : "");

	name = str_slice(name, 0, strcspn(name.ptr, "?"));
	size_t dot = str_find_last(name, STR("."));
	if (dot == STR_NOT_FOUND || name.len - dot > EXTENSION_MAX ||
	    !str_only(str_from(name, dot + 1), ASCII_ALNUM))
		return "script";
	return str_printf(ar, "script%.*s", STR_ARG(str_from(name, dot)));
}

/* Does what the kernel does with "#!", which it refuses to do on a noexec mount. */
static void
add_interpreter(struct task *t, const struct scratch *scratch, const char *name, const char *shell,
    struct words *words)
{
	int fd = openat(scratch->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char start[FIRST_LINE_MAX];
	ssize_t got = fd < 0 ? 0 : read(fd, start, sizeof(start));
	struct str rest = { start, (size_t)MAX_OF(got, 0) };
	struct str line;
	struct str program;

	fd_close(&fd);
	if (!str_skip(&rest, "#!") || !str_next_line(&rest, &line) ||
	    !str_next_word(&line, &program)) {
		words_add(words, shell);
		return;
	}
	words_add(words, str_dup(t->arena, program));
	if (str_trim(line).len > 0)
		words_add(words, str_dup(t->arena, str_trim(line)));
}

static struct value *
command_line(struct arena *ar, struct words *words, const struct value *args)
{
	for (size_t i = 0; value_is_sequence(args) && i < args->len; i++)
		words_add(words, value_show_text(ar, args->items[i]));
	const char *line = words_quote(ar, words->items);

	if (!value_truthy(args) || value_is_sequence(args))
		return value_text(ar, line);
	return value_printf(ar, "%s %s", line, value_show_text(ar, args));
}

int
script_run(struct task *t, const struct script *script, struct command command,
    struct command_result *result)
{

	const char *name = file_name(t->arena, script->source->url);
	struct words words = words_new(t->arena);
	struct scratch scratch;
	int rc = -1;

	if (scratch_open(t, command_user(t, &command.options), &scratch) < 0)
		return -1;
	const char *path = scratch_add(&scratch, name, script->source);

	source_release(script->source);
	if (path != NULL) {
		if (script->interpreter != NULL)
			words_add(&words, script->interpreter);
		else if (!scratch.executable)
			add_interpreter(
			    t, &scratch, name, command_shell(t, &command.options), &words);
		words_add(&words, path);
		command.line = command_line(t->arena, &words, script->args);
		command.leftover = path;
		rc = command_run(t, &command, result);
	}
	if (rc == 0 && result->in_background)
		scratch_detach(&scratch);
	scratch_close(&scratch);
	return rc;
}

struct value *
script_missing_value(struct arena *ar)
{
	struct value *all = command_result_value(
	    ar, &(struct command_result){ .retcode = 1, .out = STR(""), .err = STR("") });

	dict_set_bool(all, "cache_error", true);
	return all;
}
