/*
 * What a job gave on one host, and its way from the worker to the parent. A worker has no other way
 * to report a result, so this is the one place where its secrets are masked.
 */
#ifndef THINCTL_FLEET_JOB_RESULT_H
#define THINCTL_FLEET_JOB_RESULT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "wire/result.h"

enum host_outcome {
	HOST_SUCCEEDED,
	HOST_FAILED,
	HOST_NOT_CHECKED, /* a preview found no error, but could not look at everything */
	HOST_BUSY, /* another run holds its run lock */
	HOST_UNREACHABLE, /* the job never started there */
	HOST_LOST, /* the job may have started, and its result is not complete */
	HOST_SKIPPED, /* the run ended before its turn */
	HOST_NOT_SELECTED, /* it was asked, and does not match the target */
	HOST_OUTCOME_COUNT,
};

/* What happens to the secrets in a result when it leaves the worker. */
enum secrecy {
	SECRETS_MASKED,
	SECRETS_SHOWN, /* the operator asked for the value; only the record gets it masked */
	SECRETS_INTERNAL, /* the value is for thinctl itself, and is neither printed nor recorded */
};

struct job_result {
	enum host_outcome outcome;
	bool changed; /* or would have, in a dry run */
	struct value *value;
	const char *reason; /* why the host failed; NULL if it did not, or the function said so */
	struct value *evidence; /* of a reviewed dry run, or NULL: see fleet/review/review.h */
	struct value *given_secrets; /* what job_given_secrets() has found, or NULL */
	const char *boot; /* the one that the job began in, or has ended; NULL without a login */
	bool was_idle; /* a kept login was lost before this job began, so another may do it */
	enum secrecy secrecy; /* set in the worker */
	struct value *masked; /* set in the parent: `value` without secrets, if that differs */
};

/* A failure whose value is its reason. */
struct job_result job_error(struct arena *, const char *reason);
/* The result of a host that gave none. Its value has salt-ssh's stdout, stderr and retcode. */
struct job_result job_failure(struct arena *, enum host_outcome, const char *reason);
/* Whether its value is job_failure()'s, and so says no more than its reason. */
bool job_is_bare_failure(struct job_result);
/* The value as the run's record may hold it. */
struct value *job_result_for_record(struct job_result) NONNULL_RESULT;
/*
 * In a worker: the secrets within a job's keywords, as a set. The parent may not know them, since
 * only the states show that a value is a secret, by using it as one.
 */
struct value *job_given_secrets(struct arena *, const struct value *keywords) NONNULL_RESULT;
struct job_result job_result_copy(struct arena *, struct job_result);

/* The body of a worker's message, with secrets masked as `secrecy` says. */
struct value *job_result_encode(struct arena *, struct job_result) NONNULL_RESULT;
struct job_result job_result_decode(const struct value *body);
/* The same for the news that a state has begun or ended, which is always masked. */
struct value *job_progress_encode(struct arena *, const struct state_event *) NONNULL_RESULT;
struct state_event job_progress_decode(const struct value *body);

#endif
