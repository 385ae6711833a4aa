#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "states/gpg/call.h"
#include "states/lib/paths.h"
#include "states/lib/writer.h"
#include "thin/function.h"

#define SECRET_MODE 0600

int
call_input(struct task *t, const struct call_args *a, struct str *input)
{
	if (value_given(a->text) == (a->filename != NULL))
		return err_set(t->err, "give either a text or a file");
	if (a->filename != NULL)
		return paths_resolve(t, a->filename) == NULL ?
		    -1 :
		    fs_read(t->arena, a->filename, input, t->err);
	*input = value_is_string(a->text) ? a->text->str : value_show(t->arena, a->text);
	return 0;
}

struct value *
call_run(struct task *t, const struct call_args *a, const char *const *words, struct str input)
{
	struct words all = words_new(t->arena);
	struct buf sent = buf_new(t->arena);
	struct keyring k;

	if (a->use_passphrase) {
		const struct value *passphrase = function_call(t, "pillar.get",
		    list_of(t->arena, value_text(t->arena, "gpg_passphrase")), NULL);

		if (!value_truthy(passphrase))
			return passphrase != NULL ?
			    err_null(t->err, "the pillar has no gpg_passphrase") :
			    NULL;
		buf_add(&sent, value_show(t->arena, passphrase));
		if (str_find(buf_str(&sent), STR("\n")) != STR_NOT_FOUND)
			return err_null(t->err, "gpg_passphrase has more than one line");
	}
	buf_add_char(&sent, '\n');
	buf_add(&sent, input);
	words_extend(&all, WORDS("--armor", "--pinentry-mode", "loopback", "--passphrase-fd", "0"));
	words_extend(&all, words);
	return keyring_open(t, &a->where, &k) < 0 ?
	    NULL :
	    keyring_run(&k, all.items, buf_str(&sent), false);
}

struct value *
call_output(struct task *t, const struct call_args *a, struct value *made, bool is_secret)
{
	struct value *result = dict_new(t->arena);
	struct perms perms = PERMS_ANY;

	if (is_secret)
		perms.mode = SECRET_MODE;
	if (made == NULL ||
	    (a->output != NULL && writer_replace(t, a->output, made->str, perms) < 0))
		return NULL;
	if (utf8_valid(made->str))
		made = value_str(t->arena, made->str);
	dict_set_bool(result, "res", true);
	dict_set(result, "comment",
	    a->output != NULL ? value_printf(t->arena, "Written to %s", a->output) : made);
	return a->bare ? made : result;
}

struct value *
call_result(struct task *t, bool succeeded, const char *message)
{
	struct value *result = dict_new(t->arena);

	dict_set_bool(result, "res", succeeded);
	dict_set_text(result, "message", message);
	t->retcode = !succeeded;
	return result;
}
