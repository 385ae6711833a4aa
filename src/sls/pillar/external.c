#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "data/container.h"
#include "sls/pillar/external.h"

static const struct external_pillar externals[] = {
	{ "cmd_json", cmd_json_pillar, false },
	{ "cmd_yaml", cmd_yaml_pillar, false },
	{ "file_tree", file_tree_pillar, false },
	{ "git", git_pillar, false },
	{ "nodegroups", nodegroups_pillar, true },
	{ "stack", stack_pillar, true },
	{ "vault", vault_pillar, true },
};

const struct external_pillar *
external_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(externals); i++)
		if (strcmp(externals[i].name, name) == 0)
			return &externals[i];
	return NULL;
}

const char *
external_names(struct arena *ar)
{
	struct buf names = buf_new(ar);

	for (size_t i = 0; i < COUNT_OF(externals); i++)
		buf_printf(&names, "%s%s", i > 0 ? ", " : "", externals[i].name);
	return buf_str(&names).ptr;
}

void *
external_settings(const struct external_call *c, const struct signature *signature)
{
	if (value_is(c->settings, VALUE_DICT))
		return args_bind(c->arena, signature, NULL, c->settings, c->err);
	return args_bind(c->arena, signature, list_of(c->arena, c->settings), NULL, c->err);
}
