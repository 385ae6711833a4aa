#include <limits.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/sdb/sdb.h"

void
sls_host_free(struct sls_host *h)
{
	roots_forget(&h->files);
	arena_free(h->arena);
	arena_free(h->notes);
}

int
sls_host_allow_effect(struct sls_host *h, struct err *e)
{
	if (sls_check_settings(h, e) < 0)
		return -1;
	if (h->render.attempting) {
		h->render.attempt_abandoned = true;
		return err_set(e, "the template must wait for its state's turn");
	}
	/* The effect may be on a file of the tree, if the host is the master. */
	roots_forget(&h->files);
	return 0;
}

static const char *
subject_of(struct arena *ar, const struct value *request)
{
	const char *function = dict_text(request, "function");

	if (function == NULL)
		function = dict_text(dict_get(request, "kwargs"), "name");
	return str_printf(ar, "the result of %s", function != NULL ? function : "this call");
}

struct value *
sls_host_call(struct sls_host *h, const struct sls_endpoint *endpoint, struct arena *ar,
    struct value *request, int *retcode, struct err *e)
{
	if (sls_host_allow_effect(h, e) < 0)
		return NULL;
	h->facts.needed_agent |= endpoint->call == NULL;
	if (endpoint->call == NULL)
		return sls_unknown(h, subject_of(h->notes, request), e);
	sls_python_announce(h, endpoint, request);
	const struct value *answer = endpoint->call(endpoint->context, ar, request, e);
	if (answer == NULL)
		return NULL;
	if (dict_get(answer, "return") == NULL)
		return err_null(e, "the agent's answer holds no result");
	if (retcode != NULL)
		*retcode = (int)MAX_OF(MIN_OF(dict_int(answer, "retcode", 1), INT_MAX), -INT_MAX);
	return dict_get(answer, "return");
}

struct value *
sls_setting(const struct sls_host *h, const char *name)
{
	struct value *setting = dict_get(h->opts, name);
	struct err e;

	if (setting == NULL || (setting = sdb_resolve(h->sdb, h->notes, name, setting, &e)) != NULL)
		return setting;
	set_add(h->setting_errors, value_text(h->notes, e.text));
	return NULL;
}

int
sls_check_settings(const struct sls_host *h, struct err *e)
{
	if (h->setting_errors->len == 0)
		return 0;
	return err_set(e, "%s", value_join(h->notes, h->setting_errors, "\n").ptr);
}

const char *
sls_option(const struct sls_host *h, const char *name, const char *fallback)
{
	const struct value *setting = sls_setting(h, name);

	return value_is(setting, VALUE_STR) ? setting->str.ptr : fallback;
}

bool
sls_flag(const struct sls_host *h, const char *name)
{
	return value_truthy(sls_setting(h, name));
}
