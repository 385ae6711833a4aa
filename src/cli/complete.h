/* For the shells' completion scripts, which all call "thinctl --complete WORD... PARTIAL". */
#ifndef THINCTL_CLI_COMPLETE_H
#define THINCTL_CLI_COMPLETE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"

/*
 * Adds the candidates for the last word, a line each. Returns false if they are the names of files.
 */
bool complete_words(struct buf *, char **words);

#endif
