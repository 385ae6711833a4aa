/* The states service.running, dead, enabled, disabled, masked and unmasked. */

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/image.h"
#include "states/service/family.h"
#include "states/service/manager.h"
#include "states/service/systemd.h"
#include "states/service/undo.h"
#include "thin/grains/grains.h"
#include "thin/state.h"

struct service_args {
	const char *name;
	struct value *enable;
	const char *sig;
	double init_delay;
	bool no_block;
	bool unmask;
	bool unmask_runtime;
	bool reload;
	bool force;
	bool runtime;
	const char *sfun;
	const char *provider;
	struct value *runlevels;
	struct value *others;
};

#define NAME_ROW ARG(struct service_args, name, ARG_TEXT, "the service", .required = true)

static const struct arg_spec common_spec[] = {
	ARG(struct service_args, no_block, ARG_BOOL,
	    "systemd: do not wait for the action to finish"),
	ARG(struct service_args, unmask, ARG_BOOL, "systemd: remove a mask first"),
	ARG(struct service_args, unmask_runtime, ARG_BOOL, "systemd: remove a runtime mask first"),
	ARG(struct service_args, runlevels, ARG_LIST, "OpenRC: the runlevels to start it in"),
	ARG(struct service_args, provider, ARG_TEXT,
	    "the init system's module, such as debian_service"),
	ARG_REFUSED("beacon"),
	ARG(struct service_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec running_spec[] = {
	NAME_ROW,
	ARG(struct service_args, enable, ARG_ANY,
	    "whether it starts at boot; by default, as it is"),
	ARG(struct service_args, sig, ARG_TEXT,
	    "a pattern for its process's command line, in place of its status"),
	ARG(struct service_args, init_delay, ARG_NUMBER, "seconds to wait after an action"),
	ARG(struct service_args, reload, ARG_BOOL,
	    "reload rather than restart when a watched state changes"),
	ARG(struct service_args, force, ARG_BOOL, "make that a force-reload"),
	ARG_WITHOUT_EFFECT("full_restart", "only Upstart tells it from a restart"),
	ARG_WITHOUT_EFFECT("timeout", "it is for Windows"),
	ARGS_OF(common_spec),
	{ 0 },
};

static const struct arg_spec watch_spec[] = {
	ARG(struct service_args, sfun, ARG_TEXT, "running or dead", .required = true),
	ARGS_OF(running_spec),
	{ 0 },
};

static const struct arg_spec enabled_spec[] = {
	NAME_ROW,
	ARGS_OF(common_spec),
	{ 0 },
};

static const struct arg_spec masked_spec[] = {
	NAME_ROW,
	ARG(struct service_args, runtime, ARG_BOOL, "a mask that lasts until the next boot"),
	{ 0 },
};

static int
open_service(struct state *st, const struct service_args *a, struct service *s)
{
	if (service_open(st->task, a->name, a->provider, s) < 0)
		return -1;
	s->dry_run = st->test;
	s->no_block = a->no_block;
	s->runlevels = a->runlevels;
	return 0;
}

/* In a dry run, an earlier state may yet install the service. */
static int
report_missing(struct state *st, const struct service *s, const char *verb)
{
	if (!state_may_change(st, "%s the service %s, if this run installs it", verb, s->name))
		return 0;
	return err_set(st->err, "there is no service '%s'", s->name);
}

static int
ensure_mask(struct state *st, const struct service *s, bool runtime, bool on)
{
	const char *kind = runtime ? "runtime masked" : "masked";

	state_plan_old_new(st, kind, value_bool(!on), value_bool(on));
	if (!state_may_change(st, "%s the service %s", on ? "mask" : "unmask", s->name))
		return 0;
	if (service_set_masked(s, runtime, on) < 0)
		return -1;
	return state_done(st, "Service %s is %s %s", s->name, on ? "now" : "no longer", kind);
}

static int
unmask_if_asked(struct state *st, const struct service_args *a, const struct service *s)
{
	if (a->unmask && systemd_masked(s, false) && ensure_mask(st, s, false, false) < 0)
		return -1;
	return a->unmask_runtime && systemd_masked(s, true) ? ensure_mask(st, s, true, false) : 0;
}

static int
ensure_boot(struct state *st, const struct service *s, bool on)
{
	const char *word = on ? "enabled" : "disabled";
	int enabled = s->manager->enabled(s);

	if (enabled < 0)
		return -1;
	if (enabled == on)
		return state_ok(st, "Service %s is already %s", s->name, word);
	int fixed = !on && s->manager == &service_systemd ? systemd_is_static(s) : 0;
	if (fixed < 0)
		return -1;
	if (fixed)
		return state_ok(st, "Service %s is static: only other units start it", s->name);
	if (!state_may_change(st, "%s the service %s", on ? "enable" : "disable", s->name))
		return 0;
	if (service_set_enabled(s, on) < 0 || (enabled = s->manager->enabled(s)) < 0)
		return -1;
	/* systemctl also counts as enabled the units that are generated, transient or indirect. */
	if (enabled && !on && s->manager == &service_systemd)
		return state_done(st, "Service %s is of a kind that cannot be disabled", s->name);
	if (enabled != on)
		return err_set(st->err, "the service %s is still not %s", s->name, word);
	state_plan(st, s->name, value_bool(true));
	return state_done(st, "Service %s has been %s", s->name, word);
}

/* Checks what `action` has achieved. With no_block, systemd has only queued it. */
static int
verify_activity(
    struct state *st, const struct service_args *a, const struct service *s, const char *action)
{
	bool up = strcmp(action, "stop") != 0;

	clock_sleep(a->init_delay);
	if (a->no_block && s->manager == &service_systemd)
		return 0;
	int running = service_running(s, a->sig);
	if (running >= 0 && running != up)
		return err_set(st->err, "the service %s was told to %s, but is %s running", s->name,
		    action, up ? "not" : "still");
	return running < 0 ? -1 : 0;
}

static int
act(struct state *st, const struct service_args *a, const struct service *s, const char *action)
{
	struct timespec began;

	clock_gettime(CLOCK_REALTIME, &began);
	if (service_control(s, action, a->sig) == 0 && verify_activity(st, a, s, action) == 0)
		return 0;
	if (s->manager == &service_systemd)
		systemd_add_journal(s, began);
	return -1;
}

static int
ensure_activity(struct state *st, const struct service_args *a, const struct service *s, bool up)
{
	const char *action = up ? "start" : "stop";
	int running = service_running(s, a->sig);

	/* A unit that keeps crashing is not running between its restarts, but must be stopped. */
	if (running == 0 && !up && s->manager == &service_systemd)
		running = systemd_is_starting(s);
	if (running < 0)
		return -1;
	if (running == up) {
		st->watch_too = up;
		return state_ok(
		    st, "The service %s is already %s", s->name, up ? "running" : "dead");
	}
	if (!state_may_change(st, "%s the service %s", action, s->name))
		return 0;
	if (act(st, a, s, action) < 0)
		return -1;
	state_plan(st, s->name, value_bool(up));
	return state_done(st, "%s service %s", up ? "Started" : "Stopped", s->name);
}

/* As in Salt, text counts as true only if it is "true", in any case, or a positive number. */
static bool
wants_boot(struct arena *ar, const struct value *enable)
{
	int64_t number;

	if (enable->kind != VALUE_STR)
		return value_truthy(enable);
	if (str_to_int(enable->str, 10, &number))
		return number > 0;
	return strcmp(str_ascii_lower(ar, enable->str), "true") == 0;
}

static int
report_offline(struct state *st)
{
	return state_ok(st, "Nothing was started or stopped: %s",
	    in_image(st->task) ? "this is an image" : "systemd has not booted this system");
}

/* In an image that is being built, all that can be settled is what happens at its first boot. */
static int
ensure_offline(struct state *st, const struct service_args *a, const struct service *s, bool up)
{
	bool may_run = !up && s->manager != &service_systemd && !in_image(st->task);
	int available = may_run || value_given(a->enable) ? s->manager->available(s) : 0;
	int running = may_run && available > 0 ? service_running(s, a->sig) : 0;

	if (available < 0 || running < 0)
		return -1;
	/* In a chroot, the script may well have found the daemon of the machine around it. */
	if (running)
		return err_set(st->err,
		    "the service %s is running, but nothing is stopped where systemd has not "
		    "booted; service.stop would stop it",
		    s->name);
	if (!available && in_image(st->task) && value_given(a->enable) &&
	    wants_boot(st->arena, a->enable))
		return report_missing(st, s, "enable");
	report_offline(st);
	if (!available || !value_given(a->enable))
		return 0;
	return ensure_boot(st, s, wants_boot(st->arena, a->enable));
}

static int
ensure_service(struct state *st, const struct service_args *a, bool up)
{
	struct service s;

	if (dict_get(a->others, "enabled") != NULL)
		return err_set(st->err, "there is no argument 'enabled'; did you mean 'enable'?");
	if (open_service(st, a, &s) < 0)
		return -1;
	if (service_offline(st->task))
		return ensure_offline(st, a, &s, up);
	int available = s.manager->available(&s);
	if (available < 0)
		return -1;
	if (!available)
		return up || st->test ? report_missing(st, &s, up ? "start" : "stop") :
					state_ok(st, "There is no service %s", s.name);
	if (up && unmask_if_asked(st, a, &s) < 0)
		return -1;

	/* What happens at boot is settled even if the service does not start or stop now. */
	if (ensure_activity(st, a, &s, up) < 0) {
		state_ok(st, "%s", st->err->text);
		st->result = STATE_FAILED;
	}
	return value_given(a->enable) ? ensure_boot(st, &s, wants_boot(st->arena, a->enable)) : 0;
}

static int
state_running(struct state *st, const void *args)
{
	return ensure_service(st, args, true);
}

static int
state_dead(struct state *st, const void *args)
{
	return ensure_service(st, args, false);
}

static const char *
watch_action(const struct service_args *a, bool up, bool running)
{
	if (!up)
		return "stop";
	if (!running)
		return "start";
	if (!a->reload)
		return "restart";
	return a->force ? "force-reload" : "reload";
}

static int
react(struct state *st, const struct service_args *a, bool up)
{
	struct service s;

	if (open_service(st, a, &s) < 0)
		return -1;
	if (in_image(st->task) || (s.manager == &service_systemd && !grains_systemd_booted()))
		return report_offline(st);
	int running = service_running(&s, a->sig);
	if (running < 0)
		return -1;
	if (!up && !running)
		return state_ok(st, "The service %s is already dead", s.name);
	const char *action = watch_action(a, up, running);
	if (up && !st->test && unmask_if_asked(st, a, &s) < 0)
		return -1;
	if (!state_may_change(st, "%s the service %s", action, s.name))
		return 0;
	/* This clears what a crash left behind, and may well fail. */
	if (!running)
		service_control(&s, "stop", a->sig);
	int rc = act(st, a, &s, action);
	state_plan(st, s.name, value_bool(rc == 0));
	if (rc == 0)
		return state_done(st, "Service %s: %s done", s.name, action);
	/* As in Salt, a script that failed counts as a change, and a unit that failed does not. */
	if (s.manager != &service_systemd)
		dict_extend(st->changes, st->planned);
	return -1;
}

static int
watch_running(struct state *st, const void *args)
{
	return react(st, args, true);
}

static int
watch_dead(struct state *st, const void *args)
{
	return react(st, args, false);
}

static int
watch_other(struct state *st, UNUSED const void *args)
{
	return err_set(st->err, "only service.running and service.dead can watch other states");
}

static int
state_mod_watch(struct state *st, const void *args)
{
	const struct service_args *a = args;

	if (!str_among(a->sfun, "running dead"))
		return watch_other(st, a);
	return react(st, a, strcmp(a->sfun, "running") == 0);
}

static int
set_boot(struct state *st, const struct service_args *a, bool on)
{
	struct service s;
	int available = open_service(st, a, &s) < 0 ? -1 : s.manager->available(&s);

	if (available < 0)
		return -1;
	if (!available)
		return on ? report_missing(st, &s, "enable") :
			    state_ok(st, "There is no service %s", s.name);
	return on && unmask_if_asked(st, a, &s) < 0 ? -1 : ensure_boot(st, &s, on);
}

static int
state_enabled(struct state *st, const void *args)
{
	return set_boot(st, args, true);
}

static int
state_disabled(struct state *st, const void *args)
{
	return set_boot(st, args, false);
}

static int
set_mask(struct state *st, const struct service_args *a, bool on)
{
	struct service s;

	if (open_service(st, a, &s) < 0 || systemd_require(st->task) < 0)
		return -1;
	if (systemd_masked(&s, a->runtime) == on)
		return state_ok(st, "Service %s is %s masked", s.name, on ? "already" : "not");
	return ensure_mask(st, &s, a->runtime, on);
}

static int
state_masked(struct state *st, const void *args)
{
	return set_mask(st, args, true);
}

static int
state_unmasked(struct state *st, const void *args)
{
	return set_mask(st, args, false);
}

const struct state_def service_states[] = {
	DEFINE("service.dead", "A service that is not running.", running_spec, struct service_args,
	    state_dead, .watch = watch_dead),
	DEFINE("service.disabled", "A service that does not start at boot.", enabled_spec,
	    struct service_args, state_disabled, .watch = watch_other),
	DEFINE("service.enabled", "A service that starts at boot.", enabled_spec,
	    struct service_args, state_enabled, .watch = watch_other),
	DEFINE("service.masked", "A systemd unit that cannot be started.", masked_spec,
	    struct service_args, state_masked, .watch = watch_other),
	DEFINE("service.mod_watch", "What a service does when a watched state changes.", watch_spec,
	    struct service_args, state_mod_watch, .watch = state_mod_watch),
	DEFINE("service.running", "A running service, restarted when a watched state changes.",
	    running_spec, struct service_args, state_running, .watch = watch_running),
	DEFINE("service.unmasked", "A systemd unit without a mask.", masked_spec,
	    struct service_args, state_unmasked, .watch = watch_other),
	{ .run = NULL },
};
