/*
 * Keeps the names in an archive as the bytes that they are. libarchive converts those that are
 * marked as UTF-8 to the locale's character set with iconv(), and the static agent has neither
 * locales nor iconv's modules. So the agent has an iconv() of its own, which converts nothing.
 */
#ifndef THINCTL_STATES_ARCHIVE_NAMES_H
#define THINCTL_STATES_ARCHIVE_NAMES_H

#include <stdbool.h>

/*
 * Whether that iconv() copies its input or refuses it. After a refusal, the tar reader takes the
 * name from the archive untouched, which is best; the zip reader would lose it.
 */
void names_let_through(bool);

#endif
