/* The texts of --help, --help-all and --versions-report. */
#ifndef THINCTL_CLI_HELP_H
#define THINCTL_CLI_HELP_H

#include "base/buf.h"

void help_add_usage(struct buf *);
/* Every option, setting and roster key, as Markdown. The manuals are made from it. */
void help_add_reference(struct buf *);
void help_add_versions(struct buf *);

#endif
