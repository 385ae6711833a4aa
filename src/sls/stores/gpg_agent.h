/*
 * The gpg-agent that gpg needs for decrypting. gpg would start one that stays for ever. Here one is
 * started only if none runs, and it ends when it is stopped or when this process dies.
 */
#ifndef THINCTL_SLS_STORES_GPG_AGENT_H
#define THINCTL_SLS_STORES_GPG_AGENT_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"

/* Start with `key_dir` and zeros. */
struct gpg_agent {
	const char *key_dir;
	struct proc keeper; /* its pid is 0 unless this process has started an agent */
};

/* The folder that is configured, or if that is NULL the user's own. */
const char *gpg_agent_home(struct arena *, const char *configured) NONNULL_RESULT;
/* As proc_run(), with an agent running for as long as the program does. */
int gpg_agent_run(struct arena *, struct gpg_agent *, const struct proc_spec *,
    struct proc_result *, struct err *);
/* Waits until an agent of ours has ended. Any other is left alone. */
void gpg_agent_stop(struct gpg_agent *);

#endif
