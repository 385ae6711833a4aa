/* What the master knows about one host: its grains and its pillar. */
#ifndef THINCTL_SLS_HOST_FACTS_H
#define THINCTL_SLS_HOST_FACTS_H

#include <stdbool.h>

#include "base/err.h"
#include "data/value.h"

/* Starts a message about something that needs the host, where there is no login. */
#define NOT_CHECKED "Not checked: "

struct sls_host;

struct sls_facts {
	struct value *grains;
	struct value *reported_grains; /* as the agent gave them, which no template can change */
	struct value *slow_grains; /* names of grains that the agent works out only when asked */
	struct value *configured_grains; /* from the settings and roster; they beat the agent's */
	const char *grains_error; /* why the agent could not read them all, or NULL */
	bool has_program_grains; /* the programs in salt://_grains have added theirs */
	bool has_grains_about_python; /* the agent has been asked for them */
	const char *grain_files_error; /* why some Python in _grains did not run, or NULL */

	/*
	 * Until the agent has sent its greeting, only the configured grains are known. Reading
	 * another grain, or calling the agent, then fails, and is recorded here so that the caller
	 * can tell "the host must be asked" from a real error.
	 */
	bool greeted;
	const char *missing_grain; /* the last such grain; "*" if all were wanted */
	bool needed_agent;
	struct value
	    *unknowns; /* a list with the message of each such failure, see sls_unknown() */
	bool must_not_guess; /* no login will tell, so a render that has met an unknown fails */
	bool pillar_withheld; /* it is not to be compiled, so a pillar match stays unknown */

	struct value *pillar; /* NULL until it is needed */
	struct value *pillar_errors; /* a list of messages, set together with `pillar` */
	struct value *pillar_override; /* the command line's pillar=, or NULL */
};

/*
 * Fails, and records that only the host could tell `what`, such as "the grain 'os'". The record
 * stays whatever a template makes of the error.
 */
void *sls_unknown(struct sls_host *, const char *what, struct err *);
/* With `must_not_guess`, fails if there are more unknowns than `before`. */
int sls_check_unknowns(const struct sls_host *, size_t before, struct err *);
/* Whether the text of an error tells of an unknown, and so of no mistake in the tree. */
bool sls_is_unknown(const struct sls_host *, struct str error);

/* Takes the grains from an agent's greeting. */
int sls_host_set_grains(struct sls_host *, struct value *hello, struct err *);
/* Adds grains. Configured grains of the same name still win. */
void sls_host_add_grains(struct sls_host *, const struct value *grains);
/* Fails if the agent could not read all grains, since any one of them might then be wrong. */
int sls_check_grains(const struct sls_host *, struct err *);
/*
 * Returns the grains, after fetching the slow grain that `path` (such as "ip4_interfaces:eth0")
 * starts with. A NULL `path` fetches all of them.
 */
struct value *sls_grains(struct sls_host *, const char *path, struct err *);
/* Returns the pillar, which is compiled on first use. Fails if compiling it had errors. */
struct value *sls_pillar(struct sls_host *, struct err *);

#endif
