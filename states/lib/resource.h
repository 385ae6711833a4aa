/*
 * The resource engine, for states that manage a thing with properties: a database, a role, a mail
 * alias. A `struct resource_type` says how to read, create, update and remove such a thing. The
 * engine compares what is there with what is wanted, passes the gate, makes the change, reads the
 * thing again to verify it, and writes the comment and the changes:
 *
 *	struct resource r = resource_new(st, &database_type, a->name, a);
 *
 *	dict_set_text(r.wanted, "owner", a->owner);
 *	resource_want(&r, "users", a->users);
 *	return resource_present(&r);
 *
 * A property that `wanted` lacks, or has as None, is left alone. docs/development.md has a whole
 * example.
 */
#ifndef THINCTL_STATES_LIB_RESOURCE_H
#define THINCTL_STATES_LIB_RESOURCE_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

struct resource;

enum property_flag {
	PROPERTY_SET = 1 << 0, /* a list in which order and repeats do not matter */
	PROPERTY_ADDS = 1 << 1, /* a set or dict that keeps what the state does not name */
	PROPERTY_SECRET = 1 << 2, /* neither its old nor its new value is shown */
	PROPERTY_INITIAL = 1 << 3, /* only `create` uses it, as a database's template */
	PROPERTY_FIXED = 1 << 4, /* it cannot change, so a difference fails the state */
	PROPERTY_RECREATES = 1 << 5, /* to change it, the thing is removed and created again */
};

struct property {
	const char *name;
	unsigned flags;
	/*
	 * Returns 1 if what was found will do, 0 if not, or -1. `found` is None if `read` gave no
	 * value. Without this function values are compared as text, so that 5432 matches "5432",
	 * inside lists and dicts too.
	 */
	int (*matches)(
	    const struct resource *, const struct value *found, const struct value *wanted);
};

struct resource_type {
	const char *noun; /* for messages, such as "database" */
	const struct property *properties; /* ends with a row of zeros; may be NULL */

	/*
	 * Puts the properties into the dict `found`. Returns 1, 0 if the thing does not exist, or
	 * -1 if that cannot be told. It runs again after a change, so whatever caches its answers
	 * must be cleared by the three functions below.
	 */
	int (*read)(const struct resource *, struct value *found);
	/*
	 * These run with the gate open. `create` works from `wanted`, and `update` from `changing`.
	 * To recreate a thing, the engine calls `remove` and `create`, with the old one in `found`.
	 * Leave out those that the type's states never need.
	 */
	int (*create)(const struct resource *);
	int (*update)(const struct resource *);
	int (*remove)(const struct resource *);

	/* For a state whose `changes` are Salt's own: calls state_plan() in place of the engine. */
	void (*report)(const struct resource *);
	/* As in many of Salt's states, a dry run has no `changes`. Its comment still lists them. */
	bool dry_run_omits_changes;
	/* `read` needs a program or server that a state may provide; see resource_unreadable(). */
	bool needs_provider;
};

struct resource {
	struct state *state;
	struct task *task;
	const struct resource_type *type;
	const char *name; /* NULL if a host has only one such thing */
	const void *context; /* for the type's functions; often the state's arguments */
	struct value *wanted;
	const char *forced; /* a property to set even if it seems right; it is not verified */

	/* The engine fills in these two dicts. */
	struct value *found;
	struct value *changing; /* the new value of each property that differs */
};

struct resource resource_new(
    struct state *, const struct resource_type *, const char *name, const void *context);
/*
 * Puts `value` into `wanted` only if the state gives an argument with the property's name. Use it
 * for lists, dicts, booleans and numbers, which are bound as empty or zero when they are left out.
 */
void resource_want(struct resource *, const char *property, struct value *value);

/*
 * Each is the whole of a state function. The changes are {old, new} for each property, and for
 * `exists` if the thing was created or removed. A state that fails halfway reports what did change.
 */
int resource_present(struct resource *);
int resource_absent(struct resource *);

/*
 * Ends a state that could not inspect the host, with the error set. In a dry run in which an
 * earlier state is pending, that one may yet provide what is missing, so this one is pending too.
 * It cannot mend a bad argument, for which the error has EINVAL.
 */
int resource_unreadable(struct state *);

/* Runs a state function for an execution function. Returns whether it changed anything, or NULL. */
struct value *resource_call(
    struct task *, int (*state)(struct state *, const void *), const void *args);

/* For `update`: the members that a set gains and loses. Both lists are empty if it is right. */
struct value *resource_gained(const struct resource *, const char *property) NONNULL_RESULT;
struct value *resource_lost(const struct resource *, const char *property) NONNULL_RESULT;

/* A `report` that gives only the new value of each property that changes. */
void resource_report_new(const struct resource *);

#endif
