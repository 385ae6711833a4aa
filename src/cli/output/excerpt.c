#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "cli/output/excerpt.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/variants.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/value.h"

/* The place where the two part ways is kept too, since `v` may only lack a line. */
static void
keep_differences(bool *kept, const struct variant *v, const struct variant *other, size_t limit)
{
	struct arena *ar = arena_new();
	const struct value *theirs = variants_line_set(ar, other);
	size_t parting = 0;

	while (parting < v->len - 1 && parting < other->len &&
	    str_equal(v->lines[parting].text, other->lines[parting].text))
		parting++;
	kept[parting] = true;
	kept[parting - MIN_OF(parting, 1)] = true;
	for (size_t i = parting; i < v->len && limit > 0; i++)
		if (!kept[i] && dict_find(theirs, value_str(ar, v->lines[i].text)) == NULL) {
			kept[i] = true;
			limit--;
		}
	arena_free(ar);
}

struct variant
excerpt_of(struct arena *ar, const struct section *s, const struct variant *v, size_t limit)
{
	struct variant cut = *v;

	if (!output_is_too_long(v->len, limit) || v->form == FORM_BRIEF)
		return cut;
	bool *kept = arena_array(ar, v->len, sizeof(*kept));
	size_t count = 0;

	for (size_t i = 0; i < v->len; i++)
		kept[i] = output_keeps_line(i, v->len, limit) || v->lines[i].varies;
	if (s->len > 1 && v->form == FORM_WHOLE && s->variants[v == s->variants].form == FORM_WHOLE)
		keep_differences(kept, v, &s->variants[v == s->variants], limit);
	for (size_t i = 0; i < v->len; i++)
		count += kept[i];
	cut.lines = arena_array(ar, 2 * count + 1, sizeof(*cut.lines));
	cut.len = 0;
	for (size_t i = 0; i < v->len;) {
		size_t gap = 0;

		while (i + gap < v->len && !kept[i + gap])
			gap++;
		cut.lines[cut.len++] = gap > 1 ?
		    (struct shown_line){ LINE_NOTE, .text = output_gap(ar, gap) } :
		    v->lines[i];
		i += MAX_OF(gap, 1);
	}
	return cut;
}

const char *
excerpt_verdict(enum verdict verdict)
{
	static const char *const words[VERDICT_COUNT] = { [VERDICT_RETURNED] = "",
		[VERDICT_CHANGED] = "changed",
		[VERDICT_PENDING] = "would change",
		[VERDICT_UNDONE] = "rolled back",
		[VERDICT_WARNED] = "warning",
		[VERDICT_FAILED] = "failed",
		[VERDICT_NOT_CHECKED] = "not checked",
		[VERDICT_BLOCKED] = "not run, since a requisite failed",
		[VERDICT_REFUSED] = "failed to compile",
		[VERDICT_BUSY] = "busy",
		[VERDICT_UNREACHABLE] = "unreachable",
		[VERDICT_LOST] = "lost",
		[VERDICT_SKIPPED] = "skipped" };

	return words[verdict];
}

static const char *
hosts_text(struct arena *ar, size_t count)
{
	return str_printf(ar, "%zu host%s", count, count == 1 ? "" : "s");
}

const char *
excerpt_host_count(struct arena *ar, const struct section *s, const struct variant *v)
{
	const char *hosts = hosts_text(ar, v->hosts->len);

	if (!v->rare)
		return hosts;
	if (s->len == 1)
		return str_printf(ar, "only %s", hosts);
	return str_printf(ar, "%s differ%s", hosts, v->hosts->len == 1 ? "s" : "");
}

const char *
excerpt_form(const struct section *s, const struct variant *v)
{
	if (v->form == FORM_CONTRAST)
		return "like the first group, but with the lines `>` in place of the lines `<`";
	return v->form == FORM_BRIEF && s->variants->form == FORM_WHOLE ?
	    "like the first group, except for these lines" :
	    NULL;
}

const char *
excerpt_totals(struct arena *ar, const struct groups *g, struct sections all)
{
	static const enum verdict counted[] = { VERDICT_CHANGED, VERDICT_PENDING, VERDICT_UNDONE,
		VERDICT_FAILED, VERDICT_NOT_CHECKED };
	size_t counts[VERDICT_COUNT] = { 0 };
	struct buf text = buf_new(ar);

	if (g->state_hosts == 0)
		return NULL;
	for (const struct section *s = all.items; s < all.items + all.len; s++)
		counts[s->verdict] += s->title.len > 0 ? s->hosts : 0;
	buf_printf(&text, "States on %s: ", hosts_text(ar, g->state_hosts));
	for (size_t i = 0; i < COUNT_OF(counted); i++)
		if (counts[counted[i]] > 0)
			buf_printf(
			    &text, "%zu %s, ", counts[counted[i]], excerpt_verdict(counted[i]));
	if (g->blocked > 0)
		buf_printf(&text, "%zu not run, ", g->blocked);
	buf_printf(&text, "%zu unchanged", g->unchanged);
	return buf_text(&text);
}
