#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/runtime.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/settings.h"
#include "sls/host/source.h"
#include "sls/host/variables.h"
#include "sls/render/objects.h"
#include "sls/sdb/sdb.h"

/* A module or a function of `salt` is an object whose `self` is its dotted name. */
static const struct jinja_class name_class;

static struct value *
name_attribute(struct jinja *j, struct value *self, struct value *name)
{
	const char *prefix = self->self;

	if (strchr(prefix, '.') != NULL)
		return jinja_missing(j, self, name);
	return value_object(j->arena, &name_class.base,
	    str_printf(j->arena, "%s%s%s", prefix, *prefix != '\0' ? "." : "", name->str.ptr));
}

static int
function_exists(struct jinja *j, const char *name)
{
	struct sls_call call = template_call(j);

	return sls_function_exists(&call, name);
}

/* salt.get('a.b'), as on a dict. */
static struct value *
get_function(struct jinja *j, const struct value *positional)
{
	if (positional->len == 0 || positional->items[0]->kind != VALUE_STR)
		return err_null(j->err, "salt.get takes the name of a function");
	char *name = str_dup(j->arena, positional->items[0]->str);
	int exists = function_exists(j, name);

	if (exists != 0)
		return exists > 0 ? value_object(j->arena, &name_class.base, name) : NULL;
	return positional->len > 1 ? positional->items[1] : value_none();
}

/* An undefined value may pass as a default that is never used, but not as the first argument. */
static bool
fails_on_undefined(struct jinja *j, const char *name, struct value *arguments)
{
	bool all = sls_function_find(name) == NULL;

	for (size_t i = 0; i < arguments->len && (all || (i == 0 && arguments->kind == VALUE_LIST));
	     i++) {
		struct value *v = jinja_defined(j, arguments->items[i]);

		if (v == NULL)
			return true;
		container_replace(arguments, i, v);
	}
	return false;
}

static struct value *
name_call(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	struct sls_call call = template_call(j);
	const char *name = self->self;

	if (strcmp(name, "get") == 0)
		return get_function(j, positional);
	if (fails_on_undefined(j, name, positional) || fails_on_undefined(j, name, keywords))
		return NULL;
	return sls_function_call(&call, name, positional, keywords);
}

static int
name_contains(struct jinja *j, struct value *self, struct value *part)
{
	if (part->kind != VALUE_STR)
		return 0;
	const struct value *function = name_attribute(j, self, part);
	return jinja_is_undefined(function) ? 0 : function_exists(j, function->self);
}

static int
name_exists(struct jinja *j, struct value *self)
{
	struct sls_call call = template_call(j);
	const char *name = self->self;

	if (strchr(name, '.') != NULL)
		return function_exists(j, name);
	return *name == '\0' || strcmp(name, "get") == 0 || sls_module_may_exist(&call, name);
}

static const struct jinja_class name_class = {
	.base = { .name = "function" },
	.attribute = name_attribute,
	.call = name_call,
	.contains = name_contains,
	.exists = name_exists,
};

struct value *
salt_object(struct arena *ar)
{
	return value_object(ar, &name_class.base, str_dup(ar, STR("")));
}

static struct value *
resolve_grains(struct jinja *j, UNUSED struct value *self, const struct value *key)
{
	struct sls_call call = template_call(j);

	return sls_share(j->arena, call.caller,
	    sls_grains(call.host, value_is(key, VALUE_STR) ? key->str.ptr : NULL, j->err));
}

static const struct jinja_class grains_class = { .base = { .name = "dict" },
	.resolve = resolve_grains };

struct value *
grains_object(struct arena *ar)
{
	return value_object(ar, &grains_class.base, NULL);
}

static struct value *
resolve_opts(struct jinja *j, UNUSED struct value *self, const struct value *key)
{
	struct sls_call call = template_call(j);
	struct value *opts = call.host->opts;
	struct value *wanted = value_is(key, VALUE_STR) ? dict_find(opts, key) : NULL;

	if (key == NULL && call.caller == CALLER_HOST) {
		opts = sls_settings_granted(call.host, j->arena, j->err);
	} else if (key == NULL) {
		opts = sdb_resolve(call.host->sdb, j->arena, "a setting", opts, j->err);
	} else if (wanted != NULL && sdb_references(j->arena, wanted)->len > 0) {
		if (call.caller == CALLER_HOST &&
		    sls_settings_check_grant(call.host, j->arena, key->str.ptr, j->err) < 0)
			return NULL;
		if ((wanted = sdb_resolve(
			 call.host->sdb, j->arena, key->str.ptr, wanted, j->err)) == NULL)
			return NULL;
		opts = container_clone(j->arena, opts);
		dict_set(opts, key->str.ptr, wanted);
	}
	if (opts == NULL)
		return NULL;
	return sls_share(j->arena, call.caller, variables_with_settings(j->arena, opts));
}

static const struct jinja_class opts_class = { .base = { .name = "dict" },
	.resolve = resolve_opts };

struct value *
opts_object(struct arena *ar)
{
	return value_object(ar, &opts_class.base, NULL);
}
