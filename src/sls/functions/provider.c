/* Functions with which formulas ask about the host's package and service back ends. */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/* Salt's file for each module that has another name. The first row that fits counts. */
static const struct provider {
	const char *module;
	const char *file;
	const char *grain;
	const char *values;
} providers[] = {
	{ "acl", "linux_acl", NULL, NULL },
	{ "alias", "aliases", NULL, NULL },
	{ "cmd", "cmdmod", NULL, NULL },
	{ "debconf", "debconfmod", NULL, NULL },
	{ "docker", "dockermod", NULL, NULL },
	{ "group", "groupadd", NULL, NULL },
	{ "ini", "ini_manage", NULL, NULL },
	{ "locale", "localemod", NULL, NULL },
	{ "log", "logmod", NULL, NULL },
	{ "pkg", "aptpkg", "os_family", "Debian" },
	{ "pkg", "yumpkg", "os_family", "RedHat" },
	{ "pkg", "zypperpkg", "os_family", "Suse" },
	{ "pkg", "pacmanpkg", "os_family", "Arch" },
	{ "pkg", "apkpkg", "os_family", "Alpine" },
	{ "pkg", "", NULL, NULL },
	{ "random", "mod_random", NULL, NULL },
	{ "service", "systemd_service", "init", "systemd" },
	{ "service", "debian_service", "os_family", "Debian" },
	{ "service", "rh_service", "os_family", "RedHat Suse" },
	{ "service", "gentoo_service", "os_family", "Alpine Gentoo" },
	{ "service", "linux_service", NULL, NULL },
	{ "shadow", "linux_shadow", NULL, NULL },
	{ "sys", "sysmod", NULL, NULL },
	{ "sysctl", "linux_sysctl", NULL, NULL },
	{ "user", "useradd", NULL, NULL },
	{ "virtualenv", "virtualenv_mod", NULL, NULL },
};

struct provider_args {
	const char *module;
};

static const struct arg_spec provider_spec[] = {
	ARG(struct provider_args, module, ARG_TEXT, "a module, such as pkg", .required = true),
	{ 0 },
};

/* The call is one step of a function, so the session must go on after it. */
static struct value *
ask_host(struct sls_call *c, const char *function, struct value *positional)
{
	return sls_function_forward(c, function, positional, dict_new(c->arena));
}

static struct value *
test_provider(struct sls_call *c, const void *args)
{
	const char *module = ((const struct provider_args *)args)->module;
	struct value *name = value_text(c->arena, module);
	const struct value *functions = ask_host(c, "sys.list_functions", list_of(c->arena, name));

	if (functions == NULL)
		return NULL;
	if (functions->len == 0)
		return value_text(c->arena, "");
	for (const struct provider *p = providers; p < providers + COUNT_OF(providers); p++) {
		if (strcmp(p->module, module) != 0)
			continue;
		if (p->grain == NULL)
			return value_text(c->arena, p->file);
		const struct value *grains = sls_grains(c->host, p->grain, c->err);
		const char *found = dict_text(grains, p->grain);

		if (grains == NULL)
			return NULL;
		if (found != NULL && str_among(found, p->values))
			return value_text(c->arena, p->file);
	}
	return name;
}

struct compare_args {
	const char *ver1;
	const char *oper;
	const char *ver2;
	bool ignore_epoch;
};

static const struct arg_spec compare_spec[] = {
	ARG(struct compare_args, ver1, ARG_TEXT, "a version", .required = true),
	ARG(struct compare_args, oper, ARG_TEXT, "<, <=, ==, !=, >= or >", .required = true),
	ARG(struct compare_args, ver2, ARG_TEXT, "another", .required = true),
	ARG(struct compare_args, ignore_epoch, ARG_BOOL, "leave their epochs out"),
	{ 0 },
};

static struct value *
version_compare(struct sls_call *c, const void *args)
{
	const struct compare_args *a = args;
	struct value *positional = list_new(c->arena);
	int64_t order = 0;

	if (!str_among(a->oper, "< <= == != >= >"))
		return err_null(c->err, "'%s' is none of <, <=, ==, !=, >= and >", a->oper);
	list_add_text(positional, a->ver1);
	list_add_text(positional, a->ver2);
	list_add(positional, value_bool(a->ignore_epoch));
	const struct value *answer = ask_host(c, "pkg.version_cmp", positional);

	if (answer == NULL)
		return NULL;
	if (!value_as_int(answer, &order))
		return err_null(c->err, "pkg.version_cmp gave no number");
	if (order == 0)
		return value_bool(str_among(a->oper, "<= == >="));
	return value_bool(str_among(a->oper, order < 0 ? "< <= !=" : "> >= !="));
}

const struct sls_function sls_provider_functions[] = {
	DEFINE("pkg_resource.version_compare", "Compare versions as the package manager does.",
	    compare_spec, struct compare_args, version_compare),
	DEFINE("test.provider", "The name of Salt's back end for a module here, such as aptpkg.",
	    provider_spec, struct provider_args, test_provider),
	{ .run = NULL },
};
