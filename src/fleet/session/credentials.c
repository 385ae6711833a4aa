#include <string.h>

#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/session/credentials.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/askpass.h"
#include "fleet/ssh/client.h"

#define SUDO_KEY "sudo"

struct credentials
credentials_new(struct arena *ar, struct worker *w, const struct roster_host *host)
{
	return (struct credentials){ ar, w, host, .answered = container_new(ar, VALUE_SET),
		.trials = dict_new(ar) };
}

/* An answer with a `key` is asked for once, and then serves every host. */
static const char *
ask_operator(struct credentials *c, const char *key, const char *prompt, bool echo, struct err *e)
{
	struct worker *w = c->worker;
	struct value *question = worker_question(c->arena, QUESTION_OPERATOR);
	struct value *kind = value_text(w->arena, key);

	if (dict_find(w->asked, kind) == NULL &&
	    w->asking >= (value_is_text(kind, SUDO_KEY) ? ASKING_FOR_SSH : ASKING_NOTHING_NEW))
		return err_null(e, "the first login did not need that");
	set_add(w->asked, kind);
	dict_set_text(question, "key", key);
	dict_set_text(question, "prompt", prompt);
	dict_set_bool(question, "echo", echo);
	const struct value *answer = worker_ask(c->worker, c->arena, question, e);
	return answer != NULL ? answer->str.ptr : NULL;
}

/* A prompt that comes again says that its secret was wrong. */
static bool
is_repeated(struct credentials *c, const char *prompt)
{
	bool repeated = dict_get(c->answered, prompt) != NULL;

	set_add(c->answered, value_text(c->arena, prompt));
	return repeated;
}

static const char *
answer_password(struct credentials *c, struct err *e)
{
	if (c->password != NULL)
		return err_null(e, "the host refused the password");
	c->password = c->host->passwd != NULL ?
	    c->host->passwd :
	    ask_operator(c, "password", "ssh password, for every host that asks: ", false, e);
	return c->password != NULL ?
	    c->password :
	    err_null_wrap(e, "the host accepted no key and asks for a password");
}

/*
 * A token's PIN, or a jump host's password, goes to the same place for every host, where a few
 * wrong ones would lock it. So the parent lets one host try it before all do.
 */
static const char *
answer_shared(struct credentials *c, const struct askpass_request *request, const char *known,
    const char *what, struct err *e)
{
	struct value *question = worker_question(c->arena, QUESTION_TRIAL);

	if (is_repeated(c, str_printf(c->arena, "%d%s", request->direct, request->prompt))) {
		dict_set_bool(c->trials, request->prompt, true);
		return err_null(e, "%s was refused", what);
	}
	dict_set_text(question, "prompt", request->prompt);
	if (dict_get(c->trials, request->prompt) == NULL &&
	    worker_ask(c->worker, c->arena, question, e) == NULL)
		return err_null_wrap(e, "%s", what);
	dict_set_bool(c->trials, request->prompt, false);
	const char *answer = known != NULL && request->direct ?
	    known :
	    ask_operator(c, request->prompt, request->prompt, false, e);

	return answer != NULL ? answer : err_null_wrap(e, "ssh asks for %s", what);
}

/* Without one ssh goes on to its next key, so that is no failure. */
static const char *
answer_passphrase(struct credentials *c, const struct askpass_request *request)
{
	struct err e;

	if (is_repeated(c, str_printf(c->arena, "%d%s", request->direct, request->prompt))) {
		log_warning("the passphrase is wrong: %s", request->prompt);
		return NULL;
	}
	if (request->direct && c->host->priv_passwd != NULL)
		return c->host->priv_passwd;
	const char *passphrase = ask_operator(c, request->prompt, request->prompt, false, &e);

	if (passphrase == NULL)
		log_warning("a key is skipped, since %s: %s", e.text, request->prompt);
	return passphrase;
}

static const char *
answer_other(struct credentials *c, const char *prompt, struct err *e)
{
	size_t question_at = str_find(str_of(prompt), STR("Are you sure you want to continue"));
	bool is_host_key = question_at != STR_NOT_FOUND;
	const char *answer = ask_operator(c, NULL, prompt,
	    is_host_key || strstr(prompt, "(yes/no") != NULL || strstr(prompt, "'yes'") != NULL, e);

	if (answer == NULL && is_host_key)
		return err_null_wrap(e, "%.*s\nThe host key is not known, and -i would accept it",
		    STR_ARG(str_trim((struct str){ prompt, question_at })));
	return answer != NULL ? answer : err_null_wrap(e, "ssh asks \"%s\"", prompt);
}

/* A server's own prompts come with "(user@host) " in front, so it cannot pose as the others. */
int
credentials_answer_ssh(struct credentials *c, struct askpass_request *request, struct err *e)
{
	struct str prompt = str_of(request->prompt);
	const char *lower = str_ascii_lower(c->arena, str_trim(prompt));
	const char *answer = NULL;
	bool needed = true;

	if (!request->notice && !c->prompts_checked) {
		if (client_check_prompts(c->arena, c->host->ssh_program, e) < 0)
			return err_wrap(e, "\"%.*s\" is not answered", STR_ARG(str_trim(prompt)));
		c->prompts_checked = true;
	}
	if (request->notice) {
		log_warning("%s", request->prompt);
		needed = false;
	} else if (str_starts(prompt, "Enter passphrase for ")) {
		answer = answer_passphrase(c, request);
		needed = false;
	} else if (str_starts(prompt, "Enter PIN ")) {
		answer = answer_shared(c, request, c->host->priv_passwd, "the token's PIN", e);
	} else if ((str_ends(str_of(lower), "password:") ||
		       strstr(lower, ") password for ") != NULL) &&
	    strstr(lower, " new ") == NULL && strstr(lower, "one-time") == NULL) {
		answer = request->direct ?
		    answer_password(c, e) :
		    answer_shared(c, request, NULL, "a jump host's password", e);
	} else {
		answer = answer_other(c, request->prompt, e);
	}
	if (answer == NULL && needed)
		return -1;
	askpass_reply(request, answer);
	return 0;
}

const char *
credentials_for_sudo(struct credentials *c, struct err *e)
{
	const struct roster_host *host = c->host;
	const char *const known[] = { host->sudo_passwd, host->passwd, c->password };

	if (c->sudo_answered)
		return err_null(e, "%s refused the password", host->sudo_method);
	c->sudo_answered = true;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i] != NULL)
			return known[i];
	const char *answer = ask_operator(c, SUDO_KEY,
	    str_printf(c->arena, "%s password, for every host that asks: ", host->sudo_method),
	    false, e);
	return answer != NULL ?
	    answer :
	    err_null_wrap(
		e, "%s asks for a password, and no sudo_passwd is set", host->sudo_method);
}

void
credentials_settle(struct credentials *c, bool logged_in, struct str said)
{
	bool token_refused = str_find(said, STR("login failed")) != STR_NOT_FOUND ||
	    str_find(said, STR("C_Login")) != STR_NOT_FOUND ||
	    str_find(said, STR("incorrect passphrase")) != STR_NOT_FOUND;
	struct err ignored;

	for (size_t i = 0; i < c->trials->len; i++) {
		bool refused = c->trials->items[i]->boolean ||
		    (token_refused && str_starts(c->trials->keys[i]->str, "Enter PIN "));
		struct value *news = worker_question(c->arena, QUESTION_TRIAL);

		dict_set(news, "prompt", c->trials->keys[i]);
		dict_set_text(news, "verdict", refused ? "wrong" : logged_in ? "right" : "untried");
		worker_tell(c->worker, MESSAGE_ASK, news, &ignored);
	}
	container_clear(c->trials);
}
