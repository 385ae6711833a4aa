/*
 * The workers' side of mine.get. The asking host's worker sends its query to the parent, which
 * matches the roster against it (fleet/pool/surveys.c). The parent learns about another host by a
 * survey: a worker logs in there, and returns its grains and the values of its mine functions. A
 * host's pillar never leaves the worker that compiled it.
 */
#ifndef THINCTL_FLEET_JOB_MINE_H
#define THINCTL_FLEET_JOB_MINE_H

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/session/worker.h"
#include "sls/host/host.h"

/* In the asking host's worker. Returns what `struct sls_mine` describes. */
struct value *mine_gather(struct worker *, const struct job *, struct sls_host *, struct arena *,
    const struct sls_mine_query *, struct err *);
/*
 * JOB_SURVEY. Returns `facts` (the grains), `functions` (see mine_collect()) and `matches`, which
 * is a boolean, or the text of the error if the job's target cannot be matched.
 */
struct value *mine_survey(struct sls_host *, const struct job *, struct err *);
/*
 * A `job_task` whose input is a survey's `facts`. It compiles the host's pillar to match the
 * target, and fails if that needs a grain that the survey did not fetch.
 */
struct value *mine_match_pillar(
    struct sls_host *, const struct job *, const struct roster_host *, struct err *);

#endif
