/* The execution functions service.*, for every init system. */

#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/service/family.h"
#include "states/service/manager.h"
#include "states/service/systemd.h"
#include "states/service/undo.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/master.h"

struct call_args {
	const char *name;
	const char *sig;
	bool no_block;
	bool unmask;
	bool unmask_runtime;
	bool runtime;
	const char *root;
	struct value *runlevels;
	struct value *others;
};

#define NAME_ROW ARG(struct call_args, name, ARG_TEXT, "the service", .required = true)
#define ROOT_ROW \
	ARG(struct call_args, root, ARG_PATH, "systemd: the root directory of another system")
#define NO_BLOCK_ROW \
	ARG(struct call_args, no_block, ARG_BOOL, "systemd: do not wait for the action to finish")
#define RUNLEVELS_ROW ARG(struct call_args, runlevels, ARG_LIST, "OpenRC: the runlevels")
#define OTHERS_ROW ARG(struct call_args, others, ARG_KEYWORDS, "any other arguments")

static const struct arg_spec name_spec[] = { NAME_ROW, { 0 } };
static const struct arg_spec root_spec[] = { ROOT_ROW, { 0 } };
static const struct arg_spec unit_spec[] = { NAME_ROW, ROOT_ROW, { 0 } };
static const struct arg_spec stop_spec[] = { NAME_ROW, NO_BLOCK_ROW, { 0 } };
static const struct arg_spec enabled_spec[] = { NAME_ROW, ROOT_ROW, RUNLEVELS_ROW, OTHERS_ROW,
	{ 0 } };

static const struct arg_spec start_spec[] = {
	NAME_ROW,
	NO_BLOCK_ROW,
	ARG(struct call_args, unmask, ARG_BOOL, "systemd: remove a mask first"),
	ARG(struct call_args, unmask_runtime, ARG_BOOL, "systemd: remove a runtime mask first"),
	{ 0 },
};

static const struct arg_spec enable_spec[] = {
	ARGS_FROM(struct call_args, name, start_spec),
	ROOT_ROW,
	RUNLEVELS_ROW,
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec disable_spec[] = {
	NAME_ROW,
	NO_BLOCK_ROW,
	ROOT_ROW,
	RUNLEVELS_ROW,
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec status_spec[] = {
	ARG(struct call_args, name, ARG_TEXT, "the service, or a glob for several",
	    .required = true),
	ARG(struct call_args, sig, ARG_TEXT,
	    "a pattern for its process's command line, in place of its status"),
	{ 0 },
};

static const struct arg_spec mask_spec[] = {
	NAME_ROW,
	ARG(struct call_args, runtime, ARG_BOOL, "a mask that lasts until the next boot"),
	ROOT_ROW,
	{ 0 },
};

static int
open_service(struct task *t, const struct call_args *a, struct service *s)
{
	if (service_open(t, a->name, a->root != NULL ? "systemd_service" : NULL, s) < 0)
		return -1;
	s->root = a->root;
	s->no_block = a->no_block;
	s->runlevels = a->runlevels;
	if (a->unmask && service_set_masked(s, false, false) < 0)
		return -1;
	return a->unmask_runtime ? service_set_masked(s, true, false) : 0;
}

static int
open_unit(struct task *t, const struct call_args *a, struct service *s)
{
	return systemd_require(t) < 0 ? -1 : open_service(t, a, s);
}

/* Turns a back end's 1, 0 or -1 into a result: True if it is `wanted`, and NULL for -1. */
static struct value *
answer_is(int answer, bool wanted)
{
	return answer < 0 ? NULL : value_bool(answer == wanted);
}

/* In Salt a failure is an error with systemd, and False with scripts. */
static struct value *
outcome(const struct service *s, int rc)
{
	struct task *t = s->task;

	if (rc == 0 || s->manager == &service_systemd)
		return answer_is(rc, false);
	master_log(t, "error", t->err->text);
	t->retcode = 1;
	return value_bool(false);
}

static struct value *
control(struct task *t, const struct call_args *a, const char *action)
{
	struct service s;

	return open_service(t, a, &s) < 0 ? NULL : outcome(&s, service_control(&s, action, NULL));
}

static struct value *
call_start(struct task *t, const void *args)
{
	return control(t, args, "start");
}

static struct value *
call_stop(struct task *t, const void *args)
{
	return control(t, args, "stop");
}

static struct value *
call_restart(struct task *t, const void *args)
{
	return control(t, args, "restart");
}

static struct value *
call_reload(struct task *t, const void *args)
{
	return control(t, args, "reload");
}

static struct value *
call_force_reload(struct task *t, const void *args)
{
	return control(t, args, "force-reload");
}

static struct value *
call_zap(struct task *t, const void *args)
{
	return control(t, args, "zap");
}

static struct value *
call_enable(struct task *t, const void *args)
{
	struct service s;

	return open_service(t, args, &s) < 0 ? NULL : outcome(&s, service_set_enabled(&s, true));
}

static struct value *
call_disable(struct task *t, const void *args)
{
	struct service s;

	return open_service(t, args, &s) < 0 ? NULL : outcome(&s, service_set_enabled(&s, false));
}

static struct value *
call_available(struct task *t, const void *args)
{
	struct service s;

	return open_service(t, args, &s) < 0 ? NULL : answer_is(s.manager->available(&s), true);
}

static struct value *
call_missing(struct task *t, const void *args)
{
	struct service s;

	return open_service(t, args, &s) < 0 ? NULL : answer_is(s.manager->available(&s), false);
}

static struct value *
call_enabled(struct task *t, const void *args)
{
	struct service s;

	return open_service(t, args, &s) < 0 ? NULL : answer_is(s.manager->enabled(&s), true);
}

static struct value *
call_disabled(struct task *t, const void *args)
{
	struct service s;

	if (open_service(t, args, &s) < 0)
		return NULL;
	/* Salt counts what does not exist as disabled only with systemd. */
	if (s.manager != &service_systemd && s.manager->available(&s) == 0)
		return value_bool(false);
	return answer_is(s.manager->enabled(&s), false);
}

static struct value *
call_status(struct task *t, const void *args)
{
	const struct call_args *a = args;
	struct value *statuses = dict_new(t->arena);
	struct service s;

	if (open_service(t, a, &s) < 0)
		return NULL;
	if (!str_is_glob(a->name) || a->sig != NULL)
		return answer_is(service_running(&s, a->sig), true);
	s.name = NULL;
	const struct value *all = s.manager->list(&s, SERVICES_ALL);
	if (all == NULL)
		return NULL;
	for (size_t i = 0; i < all->len; i++) {
		s.name = (all->kind == VALUE_DICT ? all->keys : all->items)[i]->str.ptr;
		if (!str_glob(a->name, s.name))
			continue;
		int running = s.manager->running(&s);
		if (running < 0)
			return NULL;
		dict_set_bool(statuses, s.name, running);
	}
	return statuses;
}

static struct value *
list(struct task *t, const struct call_args *a, enum service_set set)
{
	struct service s;

	return open_service(t, a, &s) < 0 ? NULL : s.manager->list(&s, set);
}

static struct value *
call_get_all(struct task *t, const void *args)
{
	return list(t, args, SERVICES_ALL);
}

static struct value *
call_get_enabled(struct task *t, const void *args)
{
	return list(t, args, SERVICES_ENABLED);
}

static struct value *
call_get_disabled(struct task *t, const void *args)
{
	return list(t, args, SERVICES_DISABLED);
}

static struct value *
call_get_running(struct task *t, UNUSED const void *args)
{
	return list(t, &(struct call_args){ 0 }, SERVICES_RUNNING);
}

static struct value *
call_get_static(struct task *t, const void *args)
{
	struct service s;
	const struct value *names =
	    open_unit(t, args, &s) < 0 ? NULL : systemd_unit_files(&s, "static");

	return names != NULL ? value_sorted_keys(t->arena, names) : NULL;
}

static struct value *
set_mask(struct task *t, const struct call_args *a, bool on)
{
	struct service s;

	return open_unit(t, a, &s) < 0 || service_set_masked(&s, a->runtime, on) < 0 ?
	    NULL :
	    value_bool(true);
}

static struct value *
call_mask(struct task *t, const void *args)
{
	return set_mask(t, args, true);
}

static struct value *
call_unmask(struct task *t, const void *args)
{
	return set_mask(t, args, false);
}

static struct value *
call_masked(struct task *t, const void *args)
{
	const struct call_args *a = args;
	struct service s;

	return open_unit(t, a, &s) < 0 ? NULL : value_bool(systemd_masked(&s, a->runtime));
}

static struct value *
call_show(struct task *t, const void *args)
{
	struct service s;

	return open_unit(t, args, &s) < 0 ? NULL : systemd_show(&s);
}

static struct value *
call_execs(struct task *t, const void *args)
{
	struct value *programs = dict_new(t->arena);
	struct service s;
	const struct value *all =
	    open_unit(t, args, &s) < 0 ? NULL : service_systemd.list(&s, SERVICES_ALL);

	if (all == NULL)
		return NULL;
	for (size_t i = 0; i < all->len; i++) {
		s.name = all->items[i]->str.ptr;
		/* Templates cannot be shown, and so are left out. */
		struct value *path = dict_get(dict_get(systemd_show(&s), "ExecStart"), "path");
		if (path != NULL)
			dict_set(programs, s.name, path);
	}
	return programs;
}

static struct value *
call_systemctl_reload(struct task *t, UNUSED const void *args)
{
	return systemd_require(t) < 0 || systemd_reload(t) < 0 ? NULL : value_bool(true);
}

static struct value *
call_offline(struct task *t, UNUSED const void *args)
{
	return value_bool(service_offline(t));
}

const struct function_def service_functions[] = {
	DEFINE("service.available", "Whether a service exists.", name_spec, struct call_args,
	    call_available),
	DEFINE("service.disable", "Do not start a service at boot.", disable_spec, struct call_args,
	    call_disable),
	DEFINE("service.disabled", "Whether a service does not start at boot.", unit_spec,
	    struct call_args, call_disabled),
	DEFINE("service.enable", "Start a service at boot.", enable_spec, struct call_args,
	    call_enable),
	DEFINE("service.enabled", "Whether a service starts at boot.", enabled_spec,
	    struct call_args, call_enabled),
	DEFINE("service.execs", "The program that each systemd unit starts.", root_spec,
	    struct call_args, call_execs),
	DEFINE("service.force_reload", "Reload a service, or restart it if it cannot reload.",
	    start_spec, struct call_args, call_force_reload),
	DEFINE("service.get_all", "All services.", root_spec, struct call_args, call_get_all),
	DEFINE("service.get_disabled", "The services that do not start at boot.", root_spec,
	    struct call_args, call_get_disabled),
	DEFINE("service.get_enabled", "The services that start at boot.", root_spec,
	    struct call_args, call_get_enabled),
	DEFINE("service.get_running", "The services that are running.", NULL, struct call_args,
	    call_get_running),
	DEFINE("service.get_static", "The systemd units that only other units start.", root_spec,
	    struct call_args, call_get_static),
	DEFINE("service.mask", "Keep a systemd unit from being started.", mask_spec,
	    struct call_args, call_mask),
	DEFINE("service.masked", "Whether a systemd unit is masked.", mask_spec, struct call_args,
	    call_masked),
	DEFINE("service.missing", "Whether a service does not exist.", name_spec, struct call_args,
	    call_missing),
	DEFINE("service.offline", "Whether systemd is installed but has not booted the system.",
	    NULL, struct call_args, call_offline),
	DEFINE("service.reload", "Have a service read its configuration again.", start_spec,
	    struct call_args, call_reload),
	DEFINE("service.restart", "Restart a service.", start_spec, struct call_args, call_restart),
	DEFINE(
	    "service.show", "A systemd unit's properties.", unit_spec, struct call_args, call_show),
	DEFINE("service.start", "Start a service.", start_spec, struct call_args, call_start),
	DEFINE("service.status", "Whether a service is running.", status_spec, struct call_args,
	    call_status),
	DEFINE("service.stop", "Stop a service.", stop_spec, struct call_args, call_stop),
	DEFINE("service.systemctl_reload", "Have systemd read its units again.", NULL,
	    struct call_args, call_systemctl_reload),
	DEFINE("service.unmask", "Remove a systemd unit's mask.", mask_spec, struct call_args,
	    call_unmask),
	DEFINE("service.zap", "Have OpenRC take a service for stopped.", name_spec,
	    struct call_args, call_zap),
	{ .run = NULL },
};
