/*
 * Asking and telling a RabbitMQ node. Its users, virtual hosts, policies and parameters are read
 * as one export of its definitions, and written by importing one on standard input. So no password
 * is ever an argument.
 */
#ifndef THINCTL_STATES_RABBITMQ_BROKER_H
#define THINCTL_STATES_RABBITMQ_BROKER_H

#include <stdbool.h>

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

/* The arguments of the whole family. */
struct rabbit_args {
	const char *name;
	const char *runas;
	const char *vhost;
	const char *password;
	bool force;
	struct value *tags;
	struct value *perms;
	const char *configure;
	const char *write;
	const char *read;
	const char *pattern;
	struct value *definition;
	int64_t priority;
	const char *apply_to;
	const char *host;
	bool ram_node;
};

#define RABBIT_NAME_ROW(word, what) \
	ARG_NAMED(word, struct rabbit_args, name, ARG_TEXT, what, .required = true)
#define RABBIT_VHOST_ROW(...) \
	ARG(struct rabbit_args, vhost, ARG_TEXT, "the virtual host", __VA_ARGS__)
#define RABBIT_RUNAS_ROW \
	ARG(struct rabbit_args, runas, ARG_TEXT, "run RabbitMQ's tools as this user")

/* Only `runas`; and `name` before it. */
extern const struct arg_spec rabbit_runas_spec[];
extern const struct arg_spec rabbit_named_spec[];

/* These run rabbitmqctl, and return what it printed. */
const char *broker_query(struct task *, const char *runas, const char *const *words);
const char *broker_change(struct task *, const char *runas, const char *const *words);
/* For a function: {key: what it printed}. */
struct value *broker_report(
    struct task *, const char *runas, const char *key, const char *const *words);

/* A list of the definitions of one kind, such as "users". States share one export. */
const struct value *broker_list(struct task *, const char *runas, const char *kind);
/* Looks for one by name and, unless that is NULL, virtual host. Returns 1, 0 or -1. */
int broker_find(struct task *, const char *runas, const char *kind, const char *vhost,
    const char *name, struct value *found);
/* Creates or replaces a definition, or a list of them. */
int broker_define(struct task *, const char *runas, const char *kind, struct value *definitions);

/* {key: name} if `rc` is 0, as the functions that change something answer; otherwise NULL. */
struct value *broker_answer(struct task *, int rc, const char *key, const char *name);

#endif
