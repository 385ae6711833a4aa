#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/environment.h"

#define SYSTEM_FILE "/etc/environment"
#define USER_FILE ".pam_environment"
#define MEMORY_KEY "environment.files"
#define NAME_BYTES ASCII_ALNUM "_"
#define FILE_MAX (64 * KIB)

/* Root must not read what a user links to and hand it to that user, nor wait at a pipe. */
static struct str
read_owned(struct arena *ar, const char *path, uid_t owner)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct buf text = buf_new(ar);
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
	    (info.st_uid == owner || owner == geteuid())) {
		size_t size = (size_t)MIN_OF(info.st_size, (off_t)FILE_MAX);
		ssize_t got = read(fd, buf_room(&text, size), size);

		buf_commit(&text, (size_t)MAX_OF(got, 0));
	}
	fd_close(&fd);
	return buf_str(&text);
}

static struct str
unquoted(struct str text)
{
	if (text.len == 0 || (*text.ptr != '"' && *text.ptr != '\''))
		return text;
	return str_slice(text, 1, text.len - (text.len > 1 && text.ptr[text.len - 1] == *text.ptr));
}

/* The value of DEFAULT= or OVERRIDE=, with ${NAME} and @{NAME} filled in. */
static struct str
option_value(struct arena *ar, struct str line, const char *option, const struct value *known,
    const char *home)
{
	struct buf value = buf_new(ar);
	struct str text;
	struct str name;

	if (!str_cut(line, option, &name, &line))
		return STR("");
	if (str_skip(&line, "\""))
		str_cut(line, "\"", &text, &line);
	else if (str_starts(line, " ") || !str_next_word(&line, &text))
		return STR("");
	while (text.len > 0) {
		if (!str_skip(&text, "${") && !str_skip(&text, "@{")) {
			buf_add_char(&value, *text.ptr);
			text = str_from(text, 1);
			continue;
		}
		str_cut(text, "}", &name, &text);
		const char *found = dict_text(known, str_dup(ar, name));

		found = str_is(name, "HOME") ? home : found;
		found = found != NULL ? found : getenv(str_dup(ar, name));
		buf_add_text(&value, found != NULL ? found : "");
	}
	return buf_str(&value);
}

/* Lines are NAME=VALUE, or NAME DEFAULT=VALUE OVERRIDE=VALUE, as pam_env has them. */
static void
add_lines(struct arena *ar, struct value *variables, struct str text, const char *home)
{
	struct str line;
	struct str name;
	struct str value;

	while (str_next_line(&text, &line)) {
		str_cut(line, "#", &line, &value);
		line = str_trim(line);
		str_skip(&line, "export ");
		if (str_has_nul(line) || !str_cut(line, "=", &name, &value))
			continue;
		value = unquoted(value);
		if (!str_only(name, NAME_BYTES) && str_next_word(&line, &name)) {
			value = option_value(ar, line, "OVERRIDE=", variables, home);
			if (value.len == 0)
				value = option_value(ar, line, "DEFAULT=", variables, home);
			if (value.len == 0)
				continue;
		}
		if (str_only(name, NAME_BYTES))
			dict_put(variables, value_str(ar, name), value_str(ar, value));
	}
}

/* A variable that does not have the file's old value came from elsewhere, and stays. */
static void
follow(const struct value *names, const struct value *old, const struct value *new)
{
	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->keys[i]->str.ptr;
		const char *before = dict_text(old, name);
		const char *current = getenv(name);

		if (value_equal(dict_get(old, name), dict_get(new, name)) ||
		    (current != NULL && (before == NULL || strcmp(current, before) != 0)))
			continue;
		if (dict_text(new, name) != NULL)
			setenv(name, dict_text(new, name), 1);
		else
			unsetenv(name);
	}
}

static const char *
own_home(void)
{
	const char *home = getenv("HOME");

	return home != NULL ? home : "/";
}

static void
refresh(struct task *t)
{
	struct arena *ar = t->arena;
	const char *home = own_home();
	const struct value *last = dict_get(t->agent->memory, MEMORY_KEY);
	struct value *now = dict_new(ar);
	struct buf text = buf_new(ar);

	buf_add(&text, read_owned(ar, SYSTEM_FILE, geteuid()));
	buf_add_char(&text, '\n');
	buf_add(&text, read_owned(ar, path_join(ar, home, USER_FILE), geteuid()));
	dict_set(now, "text", value_from_buf(&text));
	if (value_equal(dict_get(last, "text"), dict_get(now, "text")))
		return;
	struct value *new = dict_ensure(now, "variables", VALUE_DICT);
	const struct value *old = dict_get(last, "variables");

	add_lines(ar, new, dict_get(now, "text")->str, home);
	if (old != NULL) {
		follow(old, old, new);
		follow(new, old, new);
	}
	dict_set(t->agent->memory, MEMORY_KEY, value_copy(t->agent->arena, now));
}

struct words
environment_current(struct task *t)
{
	refresh(t);
	return words_environment(t->arena);
}

static struct value *
read_variables(struct arena *ar, const char *path, uid_t owner, const char *home)
{
	struct value *variables = dict_new(ar);

	add_lines(ar, variables, read_owned(ar, path, owner), home);
	return variables;
}

static bool
has_value(const struct words *env, const char *name, const char *value)
{
	const char *current = words_getenv(env->items, name);

	return current != NULL && value != NULL && strcmp(current, value) == 0;
}

void
environment_drop_agents(struct task *t, struct words *env)
{
	struct arena *ar = t->arena;
	const char *home = own_home();
	const struct value *system = read_variables(ar, SYSTEM_FILE, geteuid(), home);
	const struct value *own =
	    read_variables(ar, path_join(ar, home, USER_FILE), geteuid(), home);

	for (size_t i = 0; i < own->len; i++) {
		const char *name = own->keys[i]->str.ptr;

		if (has_value(env, name, own->items[i]->str.ptr))
			words_setenv(env, name, dict_text(system, name));
	}
}

void
environment_add_own(struct task *t, const struct user *user, struct words *env)
{
	struct arena *ar = t->arena;
	const struct value *system = read_variables(ar, SYSTEM_FILE, geteuid(), user->home);
	const struct value *own =
	    read_variables(ar, path_join(ar, user->home, USER_FILE), user->uid, user->home);

	for (size_t i = 0; i < own->len; i++) {
		const char *name = own->keys[i]->str.ptr;

		if (words_getenv(env->items, name) == NULL ||
		    has_value(env, name, dict_text(system, name)))
			words_setenv(env, name, own->items[i]->str.ptr);
	}
}
