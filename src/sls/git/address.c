/* Where a repository is, and how git logs in to it. */

#include <string.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/git_login.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "sls/git/program.h"
#include "sls/git/repository.h"

/* Forges take a token in the place of the user. People's names are shorter than this. */
#define TOKEN_MIN 20

int
git_address_parse(struct arena *ar, const char *given, struct git_address *a, struct err *e)
{
	struct url url = url_parse(given);
	bool is_http = str_is(url.scheme, "http") || str_is(url.scheme, "https");
	struct str user;
	struct str password = STR("");
	bool has_password = str_cut(url.credentials, ":", &user, &password);

	*a = (struct git_address){ .url = given };
	/* No message shows the URL, since it cannot be told which part is the password. */
	if (*given == '\0' || *given == '-' || strpbrk(given, "\r\n") != NULL)
		return err_set(e, "a URL must be one line, and cannot start with a dash");
	if (is_http && url.credentials.len == 0 && str_find(url.host, STR(":")) != STR_NOT_FOUND &&
	    strchr(given, '@') != NULL)
		return err_set(e, "in a URL, write /, ?, # and @ as %%2F, %%3F, %%23 and %%40");
	if (has_password && !is_http)
		return err_set(e, "only an http or https URL can hold a password");
	/* As for git, without a colon before the first slash it is a local path. */
	if (given[strcspn(given, ":/")] != ':')
		a->url = fs_absolute(ar, given);
	if (!is_http || (!has_password && user.len < TOKEN_MIN))
		return 0;
	a->url = url_without_credentials(ar, given);
	a->user = str_dup(ar, url_unescape(ar, user));
	a->password = str_dup(ar, url_unescape(ar, password));
	secret_note(password);
	secret_note(str_of(a->password));
	if (user.len >= TOKEN_MIN)
		secret_note(user);
	return 0;
}

int
git_address_apply(const struct git_address *a, struct git_program *g, struct err *e)
{
	if (a->skips_verification)
		git_configure(g, "http.sslVerify=false");
	if (a->ssh_key != NULL)
		words_setenv(&g->env, "GIT_SSH_COMMAND",
		    str_printf(g->arena, "ssh -oIdentitiesOnly=yes -i %s",
			shell_quote(g->arena, str_of(a->ssh_key))));
	return a->user == NULL ?
	    0 :
	    git_login_offer(&g->command, &g->env, a->url, str_of(a->user), str_of(a->password), e);
}
