#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "states/rabbitmq/broker.h"
#include "thin/accounts.h"
#include "thin/gate.h"
#include "thin/tool.h"

const struct arg_spec rabbit_runas_spec[] = { RABBIT_RUNAS_ROW, { 0 } };
const struct arg_spec rabbit_named_spec[] = {
	RABBIT_NAME_ROW("name", "its name"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

/*
 * Started by root, Debian's rabbitmqctl hands its arguments to `su -c`, where a shell expands any $
 * in them. Started by the broker's own user, it does not.
 */
static const char *
user_for(struct task *t, const char *runas)
{
	struct user user;

	if (runas != NULL && accounts_user(t, runas, &user) && user.uid != 0)
		return runas;
	return geteuid() == 0 && accounts_user(t, "rabbitmq", &user) ? "rabbitmq" : runas;
}

static const char *
run(struct task *t, const char *runas, const char *const *words, struct tool tool)
{
	struct words argv = words_new(t->arena);

	words_extend(&argv, WORDS("rabbitmqctl", "--quiet"));
	words_extend(&argv, words);
	tool.argv = argv.items;
	tool.user = user_for(t, runas);
	/* In any other locale, Erlang takes arguments for Latin-1. */
	tool.env = WORDS("LC_ALL=C.UTF-8");
	const char *said = tool_check(t, tool);

	if (said == NULL)
		err_format(t->err, "%s", url_redacted_in(t->arena, str_of(t->err->text)));
	return said;
}

const char *
broker_query(struct task *t, const char *runas, const char *const *words)
{
	return run(t, runas, words, (struct tool){ .inspects = true });
}

const char *
broker_change(struct task *t, const char *runas, const char *const *words)
{
	return run(t, runas, words, (struct tool){ .delicate = true });
}

struct value *
broker_answer(struct task *t, int rc, const char *key, const char *name)
{
	struct value *answer = dict_new(t->arena);

	dict_set_text(answer, key, name);
	return rc == 0 ? answer : NULL;
}

struct value *
broker_report(struct task *t, const char *runas, const char *key, const char *const *words)
{
	const char *said = broker_change(t, runas, words);

	return broker_answer(t, said != NULL ? 0 : -1, key, said);
}

const struct value *
broker_list(struct task *t, const char *runas, const char *kind)
{
	const char *key = str_printf(t->arena, "rabbitmq %s", runas != NULL ? runas : "");
	struct value *all = gate_recall(t, key);

	if (all == NULL) {
		const char *said = broker_query(t, runas, WORDS("export_definitions", "-"));

		if (said == NULL)
			return NULL;
		/* The parser's own message would quote password hashes. */
		if ((all = json_parse(t->arena, str_of(said), NULL, t->err)) == NULL)
			return err_null(t->err, "rabbitmqctl export_definitions printed no JSON");
		gate_remember(t, key, all);
	}
	return list_of(t->arena, dict_get(all, kind));
}

int
broker_find(struct task *t, const char *runas, const char *kind, const char *vhost,
    const char *name, struct value *found)
{
	const struct value *all = broker_list(t, runas, kind);

	for (size_t i = 0; all != NULL && i < all->len; i++) {
		if (value_is_text(dict_get(all->items[i], "name"), name) &&
		    (vhost == NULL || value_is_text(dict_get(all->items[i], "vhost"), vhost))) {
			dict_extend(found, all->items[i]);
			return 1;
		}
	}
	return all != NULL ? 0 : -1;
}

int
broker_define(struct task *t, const char *runas, const char *kind, struct value *definitions)
{
	struct value *document = dict_new(t->arena);
	struct buf json = buf_new(t->arena);

	dict_set(document, kind, list_of(t->arena, definitions));
	if (json_write(&json, document, (struct json_format){ .ascii = true }, t->err) < 0)
		return -1;
	struct tool tool = { .input = buf_str(&json), .delicate = true };
	return run(t, runas, WORDS("import_definitions"), tool) != NULL ? 0 : -1;
}
