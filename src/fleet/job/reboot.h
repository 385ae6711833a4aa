/*
 * The master's part in a reboot. An agent that wants one says so in its answer. Its session then
 * ends, and a plan goes on in a new session, from the checkpoint that only the master has kept.
 */
#ifndef THINCTL_FLEET_JOB_REBOOT_H
#define THINCTL_FLEET_JOB_REBOOT_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/roster/host_settings.h"
#include "sls/host/host.h"

struct sls_reboots reboot_terms(struct arena *, const struct job *, const struct roster_host *);
/* An `sls_endpoint`: session_call(), across any reboots. The session may be over afterwards. */
struct value *reboot_call(void *session, struct arena *, struct value *request, struct err *);

#endif
