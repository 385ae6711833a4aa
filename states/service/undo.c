#include <string.h>

#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/service/manager.h"
#include "states/service/systemd.h"
#include "states/service/undo.h"
#include "thin/agent.h"
#include "thin/undoable.h"

#define RELOADS "reload force-reload"
#define ACTIONS RELOADS " start stop restart try-restart reload-or-restart try-reload-or-restart"
#define SUFFIX ".service"
/* A reload moves this too. */
#define LAST_CHANGE "StateChangeTimestampMonotonic"

/*
 * Records that `aspect` is about to change from `was`, which is -1 after an error. `covered` is
 * the service with which to make the change.
 */
static int
record_change(const struct service *s, const char *aspect, int was, struct value *record,
    struct service *covered)
{
	struct task *t = s->task;

	*covered = *s;
	if (t->undo == NULL)
		return 0;
	covered->task = ARENA_NEW(t->arena, struct task);
	*covered->task = undoable_cover(t);
	dict_set_text(record, "name", s->name);
	dict_set_text(record, "provider", service_provider(s));
	dict_set_text(record, "root", s->root);
	dict_set(record, "runlevels", list_of(t->arena, (struct value *)s->runlevels));
	dict_set_bool(record, aspect, was > 0);
	return was < 0 ||
		undoable_record(
		    t, &undo_service, str_printf(t->arena, "the service %s", s->name), record) < 0 ?
	    -1 :
	    0;
}

int
service_control(const struct service *s, const char *action, const char *signature)
{
	struct value *record = dict_new(s->task->arena);
	/* A script may have no status. Only to start it shows that it was not running. */
	bool is_presumed = s->manager != &service_systemd && !str_among(action, "start stop zap");
	int was = s->task->undo == NULL || is_presumed ? 1 : service_running(s, signature);
	struct service covered;

	dict_set_text(record, "action", action);
	dict_set_text(record, "signature", signature);
	return record_change(s, "running", was, record, &covered) < 0 ?
	    -1 :
	    s->manager->control(&covered, action);
}

int
service_set_enabled(const struct service *s, bool on)
{
	int was = s->task->undo != NULL ? s->manager->enabled(s) : 0;
	struct service covered;

	return record_change(s, "enabled", was, dict_new(s->task->arena), &covered) < 0 ?
	    -1 :
	    s->manager->set_enabled(&covered, on);
}

int
service_set_masked(const struct service *s, bool runtime, bool on)
{
	struct value *record = dict_new(s->task->arena);
	struct service covered;

	dict_set_bool(record, "runtime", runtime);
	return record_change(s, "masked", systemd_masked(s, runtime), record, &covered) < 0 ?
	    -1 :
	    systemd_set_masked(&covered, runtime, on);
}

static int
open_recorded(struct task *t, const struct value *record, struct service *s)
{
	int rc = service_open(t, dict_text(record, "name"), dict_text(record, "provider"), s);

	s->root = dict_text(record, "root");
	s->runlevels = dict_get(record, "runlevels");
	return rc;
}

/* A script that does not say that it runs may have no status, and may have run all along. */
static int
undo_start(const struct service *s, const char *signature)
{
	if (s->manager != &service_systemd && service_running(s, signature) == 0)
		return 0;
	return s->manager->control(s, "stop") == 0 || service_running(s, signature) == 0 ? 1 : -1;
}

/* What the run has started is stopped now, while its unit or script is still there. */
static int
undo(struct task *t, const struct value *record)
{
	const struct value *enabled = dict_get(record, "enabled");
	const struct value *masked = dict_get(record, "masked");
	bool runtime = value_truthy(dict_get(record, "runtime"));
	struct service s;

	if (open_recorded(t, record, &s) < 0)
		return -1;
	if (masked != NULL)
		return systemd_set_masked(&s, runtime, value_truthy(masked)) < 0 ? -1 : 1;
	if (enabled != NULL && s.manager->enabled(&s) != value_truthy(enabled))
		return s.manager->set_enabled(&s, value_truthy(enabled)) < 0 ? -1 : 1;
	if (enabled != NULL || value_truthy(dict_get(record, "running")) ||
	    value_is_text(dict_get(record, "action"), "stop"))
		return 0;
	return undo_start(&s, dict_text(record, "signature"));
}

/* A service that ran before gets its old configuration, by a reload if the run only reloaded it. */
static int
finish(struct task *t, const struct value *records)
{
	const struct value *first = NULL;
	const char *action = NULL;
	struct service s;

	for (size_t i = 0; i < records->len; i++) {
		const char *done = dict_text(records->items[i], "action");

		if (done == NULL)
			continue;
		action = str_among(done, RELOADS) && (first == NULL || str_among(action, RELOADS)) ?
		    done :
		    "restart";
		first = first != NULL ? first : records->items[i];
	}
	if (action == NULL || !value_truthy(dict_get(first, "running")))
		return 0;
	if (open_recorded(t, first, &s) < 0)
		return -1;
	const char *signature = dict_text(first, "signature");

	/* A unit that has kept crashing is refused for a while. */
	if (s.manager == &service_systemd)
		s.manager->control(&s, "reset-failed");
	if (service_running(&s, signature) > 0)
		return s.manager->control(&s, action) < 0 ? -1 : 1;
	/* This clears what a crash left behind, and may well fail. */
	s.manager->control(&s, "stop");
	return s.manager->control(&s, "start") < 0 ? -1 : 1;
}

/* NULL except under systemd. */
static const struct value *
properties(const struct service *s)
{
	return s->manager == &service_systemd ? systemd_show(s) : NULL;
}

static void
expect_action(struct task *t, const char *name, const char *action, struct value *records)
{
	struct value *record = dict_new(t->arena);
	struct service covered;
	struct service s;

	if (!str_among(action, ACTIONS) || *name == '-' || service_open(t, name, NULL, &s) < 0)
		return;
	s.dry_run = true;
	const struct value *unit = properties(&s);
	const char *id = dict_text(unit, "Id");

	if (s.manager == &service_systemd ? id == NULL : s.manager->available(&s) <= 0)
		return;
	/* An alias must not get a restart of its own. */
	if (id != NULL)
		s.name = str_ends(str_of(id), SUFFIX) ?
		    str_dup(t->arena, str_slice(str_of(id), 0, strlen(id) - strlen(SUFFIX))) :
		    id;
	int was = service_running(&s, NULL);

	dict_set_text(record, "action", action);
	dict_set_text(record, "since", dict_text(unit, LAST_CHANGE));
	if ((id != NULL || was == 0 || strcmp(action, "start") != 0) &&
	    record_change(&s, "running", was, record, &covered) == 0)
		list_add(records, record);
}

/* Finds `systemctl ACTION NAME...`, `service NAME ACTION` and `/etc/init.d/NAME ACTION`. */
static void
expect(struct task *t, const struct value *words, struct value *records)
{
	const char *before[2] = { "", "" };
	const char *action = NULL; /* empty between systemctl and its action */

	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->items[i]->str.ptr;

		if (strcmp(word, UNDO_END_OF_COMMAND) == 0)
			action = NULL;
		else if (action != NULL && str_among(word, ACTIONS))
			action = word;
		else if (action != NULL)
			expect_action(t, word, action, records);
		else if (strcmp(path_basename(word), "systemctl") == 0)
			action = "";
		else if (str_among(path_basename(before[1]), "service rc-service invoke-rc.d") ||
		    path_within(before[0], "/etc/init.d"))
			expect_action(t, path_basename(before[0]), word, records);
		before[1] = before[0];
		before[0] = word;
	}
}

static struct value *
outcome(struct task *t, const struct value *record)
{
	struct service s;

	return open_recorded(t, record, &s) == 0 &&
		value_equal(dict_get(properties(&s), LAST_CHANGE), dict_get(record, "since")) ?
	    NULL :
	    value_none();
}

const struct undo_kind undo_service = { "service", undo, finish, expect, outcome };
