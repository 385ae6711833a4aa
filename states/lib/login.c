#include <unistd.h>

#include "base/encode.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "states/lib/login.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* A profile that never returns must not hold up the run. */
#define LOGIN_SECONDS 60

/* NAME=value entries, each ended by a NUL. Empty if there is no way to log in. */
static struct str
entries_after_login(struct task *t, const struct user *user, const char *shell)
{
	const char *cat = proc_which(t->arena, "cat", NULL);
	/* Profiles print things too. The command is one that csh and fish also understand. */
	const char *marker = str_printf(t->arena, "environment-%s\n", t->agent->run_tag);
	struct proc_result ended;
	struct str before;
	struct str entries;

	if (geteuid() != 0 || cat == NULL)
		return STR("");
	const char *command = str_printf(t->arena, "echo %sexec %s /proc/self/environ", marker,
	    shell_quote(t->arena, str_of(cat)));
	struct proc_spec spec = { .argv = WORDS("su", "-s", shell, "-", user->name, "-c", command),
		.env = words_environment(t->arena).items,
		.cwd = "/",
		.timeout = LOGIN_SECONDS };

	if (agent_ask_once(t, spec, &ended) < 0 || !str_cut(ended.out, marker, &before, &entries))
		return STR("");
	return entries;
}

static bool
has_locale(const struct words *login)
{
	for (const char *const *name = WORDS("LC_ALL", "LC_CTYPE", "LANG"); *name != NULL; name++) {
		const char *locale = words_getenv(login->items, *name);

		if (locale != NULL && *locale != '\0')
			return !str_among(locale, "C POSIX");
	}
	return false;
}

void
login_environment(struct task *t, const struct user *user, const char *shell, struct words *env)
{
	struct str rest = entries_after_login(t, user, shell);
	struct words login = words_new(t->arena);
	struct str name;
	struct str value;

	words_setenv(env, "HOME", user->home);
	words_setenv(env, "USER", user->name);
	words_setenv(env, "LOGNAME", user->name);
	for (size_t end; (end = str_find(rest, STR("\0"))) != STR_NOT_FOUND;
	     rest = str_from(rest, end + 1)) {
		if (!str_cut(str_slice(rest, 0, end), "=", &name, &value) || name.len == 0)
			continue;
		words_add(&login, rest.ptr);
		words_setenv(env, str_dup(t->arena, name), value.ptr);
	}
	/* Salt's commands get this from Python, and so can handle UTF-8 without any setting. */
	if (!has_locale(&login))
		words_setenv(env, "LC_CTYPE", "C.UTF-8");
}
