/* The external pillar nodegroups: a list of the nodegroups that the host is in. */

#include "data/container.h"
#include "sls/host/match.h"
#include "sls/pillar/external.h"

struct settings {
	const char *pillar_name;
};

static const struct arg_spec settings_spec[] = {
	ARG(struct settings, pillar_name, ARG_TEXT, "the key of the list",
	    .fallback = "nodegroups"),
	{ 0 },
};

struct value *
external_nodegroups(struct sls_host *h, struct err *e)
{
	struct match_subject subject = match_subject(h->arena, h, e);
	const struct value *groups = dict_keys(h->arena, sls_setting(h, "nodegroups"));
	struct value *joined = list_new(h->arena);

	for (size_t i = 0; i < groups->len; i++) {
		int member = match_run(&subject, "nodegroup", groups->items[i]);

		if (member < 0)
			return NULL;
		if (member)
			list_add(joined, groups->items[i]);
	}
	return joined;
}

struct value *
nodegroups_pillar(const struct external_call *c)
{
	static const struct signature signature =
	    SIGNATURE("nodegroups", "", settings_spec, struct settings);
	const struct settings *s = external_settings(c, &signature);
	struct value *visible = c->host->facts.pillar;
	struct value *pillar = dict_new(c->arena);

	if (s == NULL)
		return NULL;
	/* A nodegroup may go by the pillar. */
	c->host->facts.pillar = c->pillar;
	struct value *joined = external_nodegroups(c->host, c->err);

	c->host->facts.pillar = visible;
	if (joined == NULL)
		return NULL;
	dict_set(pillar, s->pillar_name, joined);
	return pillar;
}
