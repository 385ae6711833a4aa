/* What the stores of secrets share: running their programs, and keeping track of their values. */
#ifndef THINCTL_SLS_STORES_BACKEND_H
#define THINCTL_SLS_STORES_BACKEND_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/stores/gpg_agent.h"

struct backend_program {
	const char *const *argv;
	const struct value *variables; /* a dict of texts to add to the environment, or NULL */
	struct str input;
	struct gpg_agent *agent; /* for a program that runs gpg, or else NULL */
};

/*
 * Gives the program's output. A status other than 0 is an error, which quotes the program's stderr
 * and never its output. Equal calls share one outcome among all workers of a run, a failure too:
 * a wrong password must not be tried once for each host.
 */
int backend_run(struct arena *, struct backend_program, struct str *output, struct err *);
/* A str without a byte order mark or line ends at its end. What is not UTF-8 stays, as bytes. */
struct value *backend_text(struct arena *, struct str output) NONNULL_RESULT;

/* Whether a name has ".." between its slashes, or a control character. */
bool backend_name_escapes(const char *name);
/*
 * Puts `word` in place of each %s in a command. It fails for a word that a shell, or a program,
 * could take for more than a name, since there is no telling how the command will use it.
 */
const char *backend_fill_in(struct arena *, const char *command, const char *word, struct err *);
/* Replaces an error about a secret text, which may quote it, by one that gives only the line. */
void backend_hide_text(const char *file, const char *problem, struct err *);

/* Makes secrets of all texts and numbers in the value. */
void backend_note(struct arena *, const struct value *);
/* How often this process has called backend_note(). */
size_t backend_note_count(void);
/* Whether the text holds one of those secrets. */
bool backend_secret_found_in(struct str text);

#endif
