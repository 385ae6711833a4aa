/* The module `log`, which writes to the master's log. */

#include "base/log.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

struct log_args {
	struct value *message;
};

static const struct arg_spec log_spec[] = {
	ARG(struct log_args, message, ARG_ANY, "what to say", .required = true),
	{ 0 },
};

static struct value *
say(struct sls_call *c, const struct log_args *a, enum log_level level)
{
	/* A template that is only being attempted may be rendered again, and would warn twice. */
	if (level <= LOG_LEVEL_WARNING && sls_host_allow_effect(c->host, c->err) < 0)
		return NULL;
	log_say(level, "%s", value_show_text(c->arena, a->message));
	return value_bool(true);
}

static struct value *
say_debug(struct sls_call *c, const void *args)
{
	return say(c, args, LOG_LEVEL_DEBUG);
}

static struct value *
say_info(struct sls_call *c, const void *args)
{
	return say(c, args, LOG_LEVEL_INFO);
}

static struct value *
say_warning(struct sls_call *c, const void *args)
{
	return say(c, args, LOG_LEVEL_WARNING);
}

static struct value *
say_error(struct sls_call *c, const void *args)
{
	return say(c, args, LOG_LEVEL_ERROR);
}

const struct sls_function sls_log_functions[] = {
	DEFINE("log.critical", "Log an error on the master.", log_spec, struct log_args, say_error),
	DEFINE("log.debug", "Log a detail on the master.", log_spec, struct log_args, say_debug),
	DEFINE("log.error", "Log an error on the master.", log_spec, struct log_args, say_error),
	DEFINE(
	    "log.exception", "Log an error on the master.", log_spec, struct log_args, say_error),
	DEFINE("log.info", "Log a note on the master.", log_spec, struct log_args, say_info),
	DEFINE(
	    "log.warning", "Log a warning on the master.", log_spec, struct log_args, say_warning),
	{ .run = NULL },
};
