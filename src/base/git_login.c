#include <string.h>

#include "base/err.h"
#include "base/git_login.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"

/* The secrets stay in the environment, which only the same user can read. */
#define CREDENTIAL_HELPER \
	"!f() { test \"$1\" != get || printf 'username=%s\\npassword=%s\\n' " \
	"\"$THINCTL_GIT_USER\" \"$THINCTL_GIT_PASSWORD\"; }; f"

static int
set_line(struct words *env, const char *name, struct str value, struct err *e)
{
	const char *text = str_dup(env->arena, value);

	if (strcspn(text, "\r\n") != value.len)
		return err_set(e, "a user name and a password must each be one line");
	words_setenv(env, name, text);
	return 0;
}

int
git_login_offer(struct words *command, struct words *env, const char *url, struct str user,
    struct str password, struct err *e)
{
	struct arena *ar = command->arena;
	struct url server = url_parse(url);
	const char *none = str_printf(
	    ar, "credential.%.*s://%.*s.helper=", STR_ARG(server.scheme), STR_ARG(server.host));

	if (set_line(env, "THINCTL_GIT_USER", user, e) < 0 ||
	    set_line(env, "THINCTL_GIT_PASSWORD", password, e) < 0)
		return -1;
	/* The empty one turns off the user's own helpers, which might store the password. */
	words_extend(
	    command, WORDS("-c", none, "-c", str_printf(ar, "%s%s", none, CREDENTIAL_HELPER)));
	return 0;
}
