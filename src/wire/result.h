/*
 * A state's result. The agent sends it as a "report", and users see it as an "entry", the dict that
 * Salt prints for a state. The code in between works with this struct.
 */
#ifndef THINCTL_WIRE_RESULT_H
#define THINCTL_WIRE_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* The keys in an entry of `hosts` and `earlier`. */
#define RESULT_HOSTS "__hosts__"
#define RESULT_EARLIER "__earlier__"

/* A member that the result lacks is NULL. */
struct state_result {
	const char *key; /* such as file_|-motd_|-/etc/motd_|-managed */
	struct value *id;
	struct value *name;
	struct value *sls;
	struct value *result; /* True, False, or None for a change that a dry run would make */
	struct value *comment;
	struct value *changes;
	struct value *warnings;
	struct value *ran;
	struct value *number; /* its position in the order in which the states ran */
	struct value *start_time;
	struct value *duration;
	struct value *rolled_back; /* after a rollback: whether all its changes were undone */
	struct value *hosts; /* of a step: a dict from its hosts to their outcomes, in words */
	struct value *earlier; /* True if an orchestration has taken it over from an earlier run */
};

/* What a rollback has done with a state's changes. Both bits may be set. */
enum rollback_fate {
	ROLLBACK_UNDONE = 1,
	ROLLBACK_LEFT = 2,
};

/* A piece of what a command writes, for --stream. */
struct command_output {
	struct str text;
	int64_t pid;
	bool is_stderr;
};

/* The news that a state has begun or has ended, an event.send, or a command's output. */
struct state_event {
	struct command_output output; /* if its text is not NULL, the event has nothing else */
	const char *tag; /* of an event.send, which has only this and `data` */
	struct value *data;
	const char *begun; /* the state's ID; NULL if it has ended */
	size_t planned; /* with `begun`: the number of states in the plan */
	struct state_result ended;
};

/* Checks what the agent has reported of the state `low`. The result shares nothing with `report`.
 */
int result_from_report(struct arena *, const struct value *low, const struct value *report,
    struct state_result *, struct err *);
struct state_result result_from_entry(const char *key, const struct value *entry);
struct value *result_to_entry(struct arena *, const struct state_result *) NONNULL_RESULT;

struct value *result_encode_output(struct arena *, const struct command_output *) NONNULL_RESULT;
/* The text is NULL if the message is about something else. */
struct command_output result_decode_output(const struct value *message);

bool result_has_failed(const struct state_result *);
bool result_is_pending(const struct state_result *);
/* Whether the state has changed something, or would have. */
bool result_has_changed(const struct state_result *);
/* Whether the state has neither changed anything nor failed. */
bool result_is_clean(const struct state_result *);

/* What the orchestration that a salt.runner step has run gave, within its changes; or NULL. */
struct value *result_nested(const struct value *changes);

/* As in Salt, an execution function also fails by returning a dict that says so. */
bool result_says_failure(const struct value *returned);

#endif
