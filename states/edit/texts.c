#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/texts.h"
#include "states/lib/paths.h"
#include "states/lib/source.h"
#include "thin/state.h"

const struct arg_spec texts_spec[] = {
	ARG(struct texts_args, source, ARG_ANY, "a URL or path that holds the text",
	    .roles = ROLE_SOURCE),
	ARG(struct texts_args, source_hash, ARG_TEXT, "its hash, or a file that has it",
	    .roles = ROLE_HASH),
	ARG(struct texts_args, template, ARG_TEXT, "what renders the sources", .fallback = "jinja",
	    .roles = ROLE_TEMPLATE),
	ARG(struct texts_args, sources, ARG_LIST, "several sources, all of which are used",
	    .roles = ROLE_EACH_SOURCE),
	ARG(struct texts_args, source_hashes, ARG_LIST, "their hashes", .roles = ROLE_HASH),
	ARG(struct texts_args, defaults, ARG_DICT, "variables that context overrides",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct texts_args, context, ARG_DICT, "variables for the templates",
	    .roles = ROLE_TEMPLATE_DATA),
	{ 0 },
};

static int
add_text(struct state *st, const struct texts_args *a, struct value *url, const char *hash,
    const char *path, struct value *texts)
{
	struct source_args fetch = SOURCE_UNHASHED;
	struct source source;
	struct str text;

	fetch.source_hash = hash;
	fetch.skip_verify = hash == NULL;
	fetch.trust_master = true;
	if (source_select(st, url, fetch, NULL, &source) < 0 ||
	    source_load(st->task, &source) < 0 ||
	    source_render(st, &source, a->template, NULL) < 0 ||
	    source_check_not_at(st->task, &source, paths_real(st->task, path)) < 0 ||
	    source_read(st, &source, &text) < 0)
		return -1;
	list_add(texts, value_str(st->arena, text));
	return 0;
}

struct value *
texts_read(struct state *st, const struct texts_args *a, const char *path)
{
	struct value *texts = list_new(st->arena);

	if (value_truthy(a->source) && a->sources->len > 0)
		return err_null(st->err, "only one of source and sources can be given");
	if (a->source_hash != NULL && a->source_hashes->len > 0)
		return err_null(st->err, "only one of source_hash and source_hashes can be given");
	if (!value_truthy(a->source) && a->source_hash != NULL)
		state_warn(st, "source_hash is not checked, since there is no source");
	if (a->source_hashes->len > a->sources->len)
		state_warn(
		    st, "source_hashes has more items than sources, and the rest are not checked");
	if (value_truthy(a->source) && add_text(st, a, a->source, a->source_hash, path, texts) < 0)
		return NULL;
	for (size_t i = 0; i < a->sources->len; i++) {
		const struct value *hash =
		    i < a->source_hashes->len ? a->source_hashes->items[i] : NULL;

		if (add_text(st, a, a->sources->items[i],
			value_given(hash) ? value_show_text(st->arena, hash) : NULL, path,
			texts) < 0)
			return NULL;
	}
	return texts;
}
