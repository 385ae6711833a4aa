/* The Salt that is installed on the master. It is found and read without running Python. */
#ifndef THINCTL_SLS_PYTHON_SALT_INSTALL_H
#define THINCTL_SLS_PYTHON_SALT_INSTALL_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* The setting salt_path, or else the folder of a Salt that is installed. NULL for none. */
const char *salt_install_find(struct arena *, const struct value *opts);
/*
 * The files of Salt, its extensions and the libraries that it needs, as a dict from paths such as
 * "salt/states/lvm.py" to full paths. Compiled files are left out, since a host's Python differs.
 */
struct value *salt_install_files(
    struct arena *, const struct value *opts, const char *folder, struct err *);

#endif
