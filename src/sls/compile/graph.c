#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/graph.h"
#include "sls/compile/high.h"
#include "sls/compile/requisite_walk.h"
#include "sls/compile/requisites.h"

/* A label shows no more of a name, which may be a whole script, than its first line. */
static void
add_label_line(struct buf *out, struct str text)
{
	struct str line = STR("");

	text = secret_mask(out->arena, text);
	str_next_line(&text, &line);
	for (size_t i = 0; i < line.len; i++) {
		if (line.ptr[i] == '"' || line.ptr[i] == '\\')
			buf_add_char(out, '\\');
		buf_add_char(out, line.ptr[i]);
	}
}

/* For a step of an orchestration, such as "shop.web on web*". */
static struct str
work_and_target(struct arena *ar, const struct value *low)
{
	struct value *work = dict_get(low, value_truthy(dict_get(low, "top")) ? "top" : "sls");
	struct str what = value_truthy(dict_get(low, "highstate")) ?
	    STR("highstate") :
	    value_join(ar, list_of(ar, work), ", ");

	return str_trim(str_of(str_printf(ar, "%s on %s", what.ptr,
	    value_join(ar, list_of(ar, dict_get(low, "tgt")), ", ").ptr)));
}

static void
add_node(struct buf *out, size_t number, const struct value *low)
{
	struct arena *ar = out->arena;
	struct str name = value_show(ar, dict_get(low, "name"));

	buf_printf(out, "  s%zu [label=\"", number);
	add_label_line(out, str_of(dict_text(low, "__id__")));
	buf_add_text(out, "\\n");
	add_label_line(out, str_of(low_function(ar, low)));
	if (!str_is(name, dict_text(low, "__id__")) && !low_hides_result(low)) {
		buf_add_text(out, "\\n");
		add_label_line(out, name);
	}
	if (value_is_text(dict_get(low, "state"), STEP_MODULE) && dict_get(low, "tgt") != NULL) {
		buf_add_text(out, "\\n");
		add_label_line(out, work_and_target(ar, low));
	}
	buf_add_text(out, "\"];\n");
}

/* An edge leads from the state that runs first to the one that runs after it. */
static void
add_edges(struct buf *out, size_t number, const struct value *entry)
{
	/* The compiler makes `prerequired` from a `prereq`, whose edge is the same. */
	struct requisite_walk walk = requisite_walk_start(entry, "prerequired");

	while (requisite_walk_next(&walk)) {
		bool is_first = str_among(walk.kind, "prereq listen_in");

		buf_printf(out, "  s%zu -> s%zu [label=\"%s\"];\n", is_first ? number : walk.number,
		    is_first ? walk.number : number,
		    strcmp(walk.kind, "listen_in") == 0 ? "listen" : walk.kind);
	}
}

struct value *
graph_as_dot(struct arena *ar, struct lows lows, struct value *errors)
{
	static const char *const missing[] = { "missing", "missing_listen" };
	struct value *entries = list_new(ar);
	struct buf out = buf_new(ar);

	buf_add_text(&out, "digraph states {\n  rankdir=LR;\n  node [shape=box];\n");
	for (size_t i = 0; i < lows.len; i++) {
		list_add(entries, dict_new(ar));
		add_node(&out, i, lows.items[i].data);
	}
	requisites_resolve(ar, &lows, entries);
	for (size_t i = 0; i < lows.len; i++) {
		const struct value *entry = entries->items[i];

		add_edges(&out, i, entry);
		for (size_t k = 0; k < COUNT_OF(missing); k++)
			if (dict_text(entry, missing[k]) != NULL)
				list_add(errors,
				    high_describe(
					ar, &lows.items[i], dict_text(entry, missing[k])));
	}
	buf_add_char(&out, '}');
	return value_from_buf(&out);
}
