/* The init systems, behind one interface. */
#ifndef THINCTL_STATES_SERVICE_MANAGER_H
#define THINCTL_STATES_SERVICE_MANAGER_H

#include <stdbool.h>
#include <stdint.h>

#include "data/value.h"
#include "thin/agent.h"

struct service_manager;

/* One service, or with no name the init system as a whole. */
struct service {
	struct task *task;
	const struct service_manager *manager;
	const char *name;
	bool dry_run; /* a question must not make systemd reload */
	/* For systemd. */
	int64_t opened; /* tells this use of the service from others, by the clock */
	const char *root;
	bool no_block;
	/* For OpenRC: a list, or NULL or an empty one for the default. */
	const struct value *runlevels;
};

enum service_set {
	SERVICES_ALL,
	SERVICES_ENABLED,
	SERVICES_DISABLED,
	SERVICES_RUNNING,
};

struct service_manager {
	/* The questions return 1, 0 or -1. */
	int (*available)(const struct service *);
	int (*running)(const struct service *);
	int (*enabled)(const struct service *);
	/* `action` is start, stop, restart, reload, force-reload or OpenRC's zap. */
	int (*control)(const struct service *, const char *action);
	int (*set_enabled)(const struct service *, bool);
	/* A sorted list of names, or with OpenRC a dict of names and their runlevels. */
	struct value *(*list)(const struct service *, enum service_set);
};

extern const struct service_manager service_openrc;
extern const struct service_manager service_systemd;
extern const struct service_manager service_sysv;

/* Finds the init system, unless `provider` names one of Salt's modules. `name` may be NULL. */
int service_open(struct task *, const char *name, const char *provider, struct service *);
/* A `provider` with which service_open() finds the same init system again. */
const char *service_provider(const struct service *);
/* Whether systemd is installed but has not booted this system, as in an image being built. */
bool service_offline(struct task *);
/* With a `signature`, and except under systemd, whether a process's command line matches that. */
int service_running(const struct service *, const char *signature);

/* For back ends: whether a command succeeds, as 1, 0 or -1. */
int service_ask(const struct service *, const char *const *argv);
/* Runs a command that may leave a daemon behind. A status other than 0 is an error. */
int service_run_script(const struct service *, const char *const *argv);
/* The set of names for which `question` gives `answer`, as a sorted list. */
struct value *service_filter(const struct service *, const struct value *names,
    int (*question)(const struct service *), bool answer);

#endif
