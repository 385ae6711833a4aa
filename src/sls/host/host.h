/* Everything that the master knows about one host while it compiles and renders for it. */
#ifndef THINCTL_SLS_HOST_HOST_H
#define THINCTL_SLS_HOST_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/facts.h"
#include "sls/host/render_state.h"
#include "sls/host/steps.h"

/* The way to an agent, which src/fleet supplies. */
struct sls_endpoint {
	/*
	 * Sends a call and returns the agent's answer, in the arena. While it waits it passes the
	 * agent's own messages to sls_serve().
	 */
	struct value *(*call)(void *context, struct arena *, struct value *request, struct err *);
	void *context;
};

struct state_event;

/* Hears of each state's start and of its result. */
struct sls_observer {
	void (*tell)(void *context, const struct state_event *);
	void *context;
};

struct sls_mine_query {
	const char *matcher;
	struct value *expression;
	struct value *functions; /* a list of names */
};

/* The way to the other hosts of the roster. */
struct sls_mine {
	/*
	 * The IDs that match, each with what mine_collect() gave there; None for the host itself.
	 */
	struct value *(*gather)(
	    void *context, struct arena *, const struct sls_mine_query *, struct err *);
	void *context;
	const char *roster; /* its kind */
};

struct lows;
struct python_tree;
struct sdb;
struct sls_host;

/* What takes the place of the network in a bundle. src/bundle supplies it. */
struct sls_stand_in {
	/* A list of the reasons why these states cannot run here; empty if they can. */
	struct value *(*refusals)(struct sls_host *, const struct lows *);
	int (*download)(
	    const struct sls_host *, struct arena *, const char *url, struct sink, struct err *);
};

/* What a bundle brings along in place of a master and a network. All zeros in a plain run. */
struct sls_offline {
	const struct sls_stand_in *stand_in;
	const char *unpacked; /* the private directory that holds all of a bundle, or NULL */
	struct value *pillar; /* compiled when the bundle was built */
	const struct value *answers; /* what sdb and Vault told its templates then */
	const char *downloads; /* the folder that holds every file that states download */
	bool has_peers; /* the roster had other hosts, which mine.get cannot reach */
	bool allow_network; /* states may contact servers themselves */
};

/* See sls/plan/reboots.h. */
struct sls_reboots {
	const char *obstacle; /* what cannot go on after a reboot, such as "--async"; or NULL */
	bool if_needed; /* --reboot-if-needed */
	double timeout; /* for a state that gives none */
};

struct sls_run;

/* Follows a state run that the operator approves. src/fleet supplies it. */
struct sls_review {
	/* Sees the plan before it goes to the agent, and may refuse it. */
	int (*planned)(
	    void *context, const struct sls_run *, const struct value *plan, struct err *);
	/* Sees the inputs (sls/plan/inputs.h) of an answer to the agent, and may withhold that. */
	int (*served)(void *context, const char *ask, const struct value *inputs, struct err *);
	void *context;
	int64_t
	    time; /* what templates take for the present, in seconds since 1970; 0: the clock's */
};

/* Takes the steps that the agent of a running orchestration hands over. */
struct sls_orchestration {
	struct value *(*serve)(
	    void *context, struct arena *, const struct value *question, struct err *);
	void *context;
	struct value *settled; /* by the number of a state that is not to run: its report */
};

struct sls_host {
	/* Holds the values that templates share, such as pillar. It is frozen during an attempt. */
	struct arena *arena;
	/* Holds the master's own data, which no template can reach. */
	struct arena *notes;

	const char *id;
	bool local; /* reached without ssh, as by --local */
	bool configured_test; /* the roster's minion_opts ask for a dry run */
	struct value *opts; /* the settings; read them with sls_setting() */
	struct sdb
	    *sdb; /* has the settings with the master's credentials too, which `opts` lacks */
	struct value *setting_errors; /* a set of messages, from sls_setting() */
	struct value *mine_functions; /* the roster's, or NULL */
	struct roots files;
	struct roots pillar_files;
	const char *push_dir; /* holds a folder for each host, for cp.push */
	struct sls_offline offline;
	struct sls_reboots reboots;

	struct sls_facts facts;
	struct grants *grants;
	struct ansible *ansible;
	struct python_tree *python; /* read it with sls_python() */
	struct sls_render_state render;

	struct sls_endpoint agent;
	struct sls_endpoint master_agent; /* runs the functions that pillar templates call */
	struct sls_observer observer; /* optional */
	struct sls_mine mine; /* optional */
	struct sls_review review; /* optional */
	struct sls_steps steps; /* all zeros unless this is an orchestration */
	struct sls_orchestration orchestration; /* all zeros unless state.orchestrate is running */
	/* Pillar is made of templates, and templates read pillar, so this is a callback. */
	void (*compile_pillar)(struct sls_host *);

	/* For state.diff: this host with the roots of another revision. NULL in any other job. */
	struct sls_host *at_revision;
	const struct roots
	    *working_files; /* in that host: the file roots that it is compared with */
	const struct value *detach; /* see detach.h; NULL for a job that is waited for */
	struct sls_run *run; /* the plan that the agent is working on */
	size_t serve_depth; /* how many of the agent's requests are being answered at once */
	bool ran_states; /* the result is that of a state run, whole or not */
	bool changed; /* a state has changed something, or would have */
};

void sls_host_free(struct sls_host *);

/* Call this before anything that has a side effect. It fails during an attempt at a template. */
int sls_host_allow_effect(struct sls_host *, struct err *);
/* Calls an execution function of an agent. `retcode` may be NULL. */
struct value *sls_host_call(struct sls_host *, const struct sls_endpoint *, struct arena *,
    struct value *request, int *retcode, struct err *);

/*
 * A setting, or NULL. An sdb reference that cannot be resolved gives NULL too, and from then on
 * sls_check_settings() fails, so nothing that was worked out without it takes effect.
 */
struct value *sls_setting(const struct sls_host *, const char *name);
int sls_check_settings(const struct sls_host *, struct err *);
/* A setting that is text, or `fallback`. */
const char *sls_option(const struct sls_host *, const char *name, const char *fallback);
bool sls_flag(const struct sls_host *, const char *name);

#endif
