#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "cli/bundle/passphrase.h"
#include "cli/output/prompt.h"
#include "fleet/pool/interrupt.h"

static const char *
ask(struct arena *ar, bool is_new, struct err *e)
{
	struct interrupt interrupt;
	struct prompter prompter = { .arena = ar, .interrupt = &interrupt };

	if (interrupt_start(&interrupt, CLOCK_NEVER, e) < 0)
		return NULL;
	const char *answer = prompt_ask(&prompter, NULL, "The bundle's passphrase: ", false, e);
	const char *again = answer != NULL && is_new ?
	    prompt_ask(&prompter, NULL, "The same again: ", false, e) :
	    answer;

	interrupt_end(&interrupt);
	if (answer == NULL || again == NULL)
		return err_null_wrap(e, "the passphrase needs --passphrase-file");
	return strcmp(answer, again) == 0 ? answer : err_null(e, "the two passphrases differ");
}

const char *
passphrase_get(struct arena *ar, const char *file, bool is_new, struct err *e)
{
	struct str text;

	if (file != NULL && fs_read_text(ar, file, &text, e) < 0)
		return NULL;
	const char *passphrase = file != NULL ?
	    str_dup(ar, str_slice(text, 0, strcspn(text.ptr, "\r\n"))) :
	    ask(ar, is_new, e);

	return passphrase == NULL || *passphrase != '\0' ? passphrase :
							   err_null(e, "the passphrase is empty");
}
