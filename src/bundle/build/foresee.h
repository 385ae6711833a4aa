/* Compiles a host's states without the host, to find out what its bundle must bring along. */
#ifndef THINCTL_BUNDLE_BUILD_FORESEE_H
#define THINCTL_BUNDLE_BUILD_FORESEE_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

/*
 * `names` is a list of SLS names, or is empty for the top file. Adds these to `result`:
 *
 *	sls		the names of the SLS files that were loaded
 *	needed		the full paths in the file roots that were looked for, found or not
 *	sources		the full paths whose contents are needed too, if they are directories
 *	python		what is needed of Ansible, Salt and module_dirs, as in installed_used()
 *	downloads	see downloads_of()
 *	servers		see servers_needed()
 *	repositories	see repositories_needed()
 *	unsupported	a line for each state that thinctl cannot run
 *	foreseen	false if some states compile only on the host, so that all this is partial
 */
int foresee_states(struct sls_host *, struct value *names, struct value *result, struct err *);

#endif
