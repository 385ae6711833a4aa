/* The differences between two snapshots, in the shape of the results of a dry run. */

#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/diff.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/host/facts.h"
#include "sls/snapshot/files.h"
#include "sls/snapshot/pairs.h"
#include "sls/snapshot/snapshot.h"
#include "wire/result.h"

/* One state in both snapshots. `old` is NULL if it was added, and `new` if it was removed. */
struct comparison {
	struct arena *arena;
	const struct value *old;
	const struct value *new;
	struct value *changes;
	struct buf problems;
	struct buf
	    unchecked; /* these lines follow the problems, so a comment starts with the worst */
	bool has_results; /* a file is a template's result, which a sealed snapshot never says */
};

static bool
hides(const struct comparison *c, const char *argument)
{
	return snapshot_hides(c->old, argument) || snapshot_hides(c->new, argument);
}

/* The keys of the second dict, and then those that only the first has. */
static struct value *
all_keys(struct arena *ar, const struct value *old, const struct value *new)
{
	struct value *both = dict_new(ar);

	dict_extend(both, new);
	dict_extend(both, old);
	return dict_keys(ar, both);
}

static struct value *
old_and_new(struct arena *ar, struct value *old, struct value *new)
{
	struct value *pair = dict_new_ordered(ar);

	dict_set(pair, "old", old != NULL ? old : value_none());
	dict_set(pair, "new", new != NULL ? new : value_none());
	return pair;
}

/* Texts of several lines are shown as a diff. Masked ones may be equal, and then have none. */
static struct value *
change_of(struct arena *ar, struct value *old, struct value *new)
{
	if (!value_is(old, VALUE_STR) || !value_is(new, VALUE_STR) || value_equal(old, new) ||
	    strchr(old->str.ptr, '\n') == NULL || strchr(new->str.ptr, '\n') == NULL)
		return old_and_new(ar, old, new);
	struct value *change = dict_new(ar);

	dict_set_text(change, "diff", diff_unified(ar, old->str, new->str));
	return change;
}

/* Of two dicts, it adds each value that differs, by a path such as context:app:port. */
static void
add_changed(
    struct arena *ar, struct value *changes, const char *path, struct value *old, struct value *new)
{
	/* Dicts that are equal differ in their order. */
	if (!value_is(old, VALUE_DICT) || !value_is(new, VALUE_DICT) || value_equal(old, new) ||
	    !value_descend(new)) {
		dict_put(changes, mask_distinct_key(ar, changes, value_text(ar, path)),
		    change_of(ar, old, new));
		return;
	}
	const struct value *keys = all_keys(ar, old, new);

	for (size_t i = 0; i < keys->len; i++) {
		struct value *key = keys->items[i];

		if (!value_equal(dict_find(old, key), dict_find(new, key)))
			add_changed(ar, changes,
			    str_printf(ar, "%s:%s", path, value_show_text(ar, key)),
			    dict_find(old, key), dict_find(new, key));
	}
	value_ascend();
}

/* The result's own members show these, or the diff of the file does. */
static bool
goes_without_saying(const struct comparison *c, const char *name)
{
	/* Formulas hand all their settings to each template, which reads few of them. */
	if (str_among(name, "context defaults"))
		return c->has_results && c->problems.len + c->unchecked.len == 0;
	if (str_among(name, "contents dataset"))
		return dict_get(c->changes, "diff") != NULL;
	return c->old == NULL && str_among(name, "name fun __env__");
}

static void
compare_arguments(struct comparison *c)
{
	struct arena *ar = c->arena;
	const struct value *old_digests = dict_get(c->old, "digests");
	const struct value *new_digests = dict_get(c->new, "digests");
	const struct value *names = all_keys(ar, old_digests, new_digests);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(ar, names->items[i]);
		struct value *old = dict_get(dict_get(c->old, "arguments"), name);
		struct value *new = dict_get(dict_get(c->new, "arguments"), name);

		if (value_equal(dict_get(old_digests, name), dict_get(new_digests, name)) ||
		    goes_without_saying(c, name))
			continue;
		struct value *changes = dict_ensure(c->changes, "arguments", VALUE_DICT);

		if (hides(c, name))
			dict_set_text(changes, name, SECRET_MASK);
		else if (c->old == NULL)
			dict_set(changes, name, new);
		else
			add_changed(ar, changes, name, old, new);
	}
}

static bool
is_unrendered(const struct value *file)
{
	return dict_get(file, "unknown") != NULL || dict_get(file, "error") != NULL;
}

static const char *
diff_of(const struct comparison *c, const struct value *old, const struct value *new)
{
	struct arena *scratch = arena_new();
	struct str texts[2] = { STR(""), STR("") };
	const char *diff = "The contents differ";
	struct err e;

	if (hides(c, "contents"))
		diff = "<show_changes=False>";
	else if ((old == NULL || snapshot_file_read(scratch, old, &texts[0], &e) > 0) &&
	    snapshot_file_read(scratch, new, &texts[1], &e) > 0)
		diff = diff_unified(c->arena, texts[0], texts[1]);
	arena_free(scratch);
	return diff;
}

static void
compare_member(struct arena *ar, struct value *change, const char *name, const struct value *old,
    const struct value *new)
{
	if (!value_equal(dict_get(old, name), dict_get(new, name)))
		dict_set(change, name, old_and_new(ar, dict_get(old, name), dict_get(new, name)));
}

static struct value *
file_change(const struct comparison *c, const struct value *old, const struct value *new)
{
	struct value *change = dict_new_ordered(c->arena);

	if (old == NULL || new == NULL)
		dict_set_text(change, "file", new == NULL ? "removed" : "added");
	if (new == NULL)
		return change;
	compare_member(c->arena, change, "link", old, new);
	if (old != NULL)
		compare_member(c->arena, change, "is_executable", old, new);
	/* A template is compared only with a template, and a result with a result. */
	if (old != NULL && is_unrendered(old) != is_unrendered(new))
		dict_set_text(change, "file", "rendered on one side only");
	else if (!value_equal(dict_get(old, "digest"), dict_get(new, "digest")))
		dict_set_text(
		    change, is_unrendered(new) ? "template" : "diff", diff_of(c, old, new));
	return change;
}

static void
note_problems(
    struct comparison *c, const char *label, const struct value *old, const struct value *new)
{
	const char *error = dict_text(new, "error");
	const char *why = error != NULL ? error : dict_text(new, "unknown");

	if (why == NULL && new != NULL)
		why = dict_text(old, "unknown");
	if (why == NULL)
		return;
	/* An error may quote the template. */
	if (hides(c, "contents"))
		why = str_dup(c->arena, (struct str){ why, strcspn(why, "\n") });
	struct buf *lines = error != NULL ? &c->problems : &c->unchecked;

	buf_separate(lines, "\n");
	buf_printf(lines, "%s%s: %s", error != NULL ? "" : NOT_CHECKED, label, why);
}

static void
compare_files(struct comparison *c)
{
	struct arena *ar = c->arena;
	const struct value *old_files = dict_get(c->old, "files");
	const struct value *new_files = dict_get(c->new, "files");
	const struct value *labels = all_keys(ar, old_files, new_files);

	for (size_t i = 0; i < labels->len; i++) {
		const struct value *old = dict_find(old_files, labels->items[i]);
		const struct value *new = dict_find(new_files, labels->items[i]);
		struct value *label =
		    hides(c, "name") ? value_text(ar, SECRET_MASK) : labels->items[i];

		c->has_results |= dict_get(new, "is_rendered") != NULL;
		note_problems(c, label->str.ptr, old, new);
		if (old != NULL && new != NULL &&
		    value_equal(snapshot_file_identity(ar, old), snapshot_file_identity(ar, new)))
			continue;
		if (value_equal(label, dict_get(c->new, "name")))
			dict_extend(c->changes, file_change(c, old, new));
		else
			dict_put(c->changes, mask_distinct_key(ar, c->changes, label),
			    file_change(c, old, new));
	}
}

static const char *
place_of(struct arena *ar, const struct value *snapshot, size_t number)
{
	if (number == 0)
		return "first";
	return str_printf(ar, "after %s", dict_text(snapshot->items[number - 1], "id"));
}

static void
add_result(struct comparison *c, struct value *results, struct value *key, const char *comment)
{
	const struct value *state = c->new != NULL ? c->new : c->old;
	struct value *outcome = c->changes->len > 0 ? value_none() : value_bool(true);

	if (c->unchecked.len > 0)
		buf_separate(&c->problems, "\n");
	buf_add(&c->problems, buf_str(&c->unchecked));
	bool has_failed = c->problems.len > 0;

	dict_put(results, mask_distinct_key(c->arena, results, key),
	    result_to_entry(c->arena,
		&(struct state_result){ .id = dict_get(state, "id"),
		    .name = dict_get(state, "name"),
		    .sls = dict_get(state, "sls"),
		    .result = has_failed ? value_bool(false) : outcome,
		    .comment = value_text(c->arena, has_failed ? buf_text(&c->problems) : comment),
		    .changes = c->changes,
		    .number = value_int(c->arena, (int64_t)results->len) }));
}

static struct comparison
comparison_new(struct arena *ar, const struct value *old, const struct value *new)
{
	return (struct comparison){ ar, old, new, dict_new_ordered(ar), buf_new(ar), buf_new(ar),
		false };
}

/* For a state that only one side has. Returns its comment. */
static const char *
compare_lone(struct comparison *c, bool other_is_partial)
{
	if (other_is_partial) {
		buf_add_text(&c->unchecked,
		    NOT_CHECKED "the other side may have this state in a file that did not "
				"compile");
		return "";
	}
	dict_set_text(c->changes, "state", c->new != NULL ? "added" : "removed");
	if (c->new == NULL)
		return "The state is removed. What it has made stays on the host";
	compare_files(c);
	compare_arguments(c);
	return "The state is new";
}

void
snapshot_review(
    struct arena *ar, struct snapshot_side old, struct snapshot_side new, struct value *results)
{
	struct pairs pairs = pairs_find(ar, old.snapshot, new.snapshot);

	for (size_t i = 0; i < new.snapshot->len; i++) {
		size_t number = pairs.old_of[i];
		struct comparison c = comparison_new(ar, NULL, new.snapshot->items[i]);

		if (number == CONTAINER_NOT_FOUND) {
			add_result(
			    &c, results, new.snapshot->keys[i], compare_lone(&c, old.is_partial));
			continue;
		}
		c.old = old.snapshot->items[number];
		compare_files(&c);
		compare_arguments(&c);
		if (pairs.has_moved[i]) {
			struct value *order = dict_ensure(c.changes, "order", VALUE_DICT);

			dict_set_text(order, "old", place_of(ar, old.snapshot, number));
			dict_set_text(order, "new", place_of(ar, new.snapshot, i));
		}
		add_result(&c, results, new.snapshot->keys[i],
		    c.changes->len > 0 ? "The state differs" : "The state is the same");
	}
	for (size_t i = 0; i < old.snapshot->len; i++) {
		struct comparison c = comparison_new(ar, old.snapshot->items[i], NULL);

		if (!pairs.is_kept[i])
			add_result(
			    &c, results, old.snapshot->keys[i], compare_lone(&c, new.is_partial));
	}
}

struct value *
snapshot_compare(struct arena *ar, const struct value *old, const struct value *new)
{
	struct value *all = dict_new_ordered(ar);
	struct value *differences = dict_new_ordered(ar);

	snapshot_review(
	    ar, (struct snapshot_side){ old, false }, (struct snapshot_side){ new, false }, all);
	for (size_t i = 0; i < all->len; i++)
		if (value_truthy(dict_get(all->items[i], "changes")))
			dict_put(differences, all->keys[i], all->items[i]);
	return differences;
}

static void
explain_change(
    struct buf *out, const char *id, const struct value *name, const struct value *change)
{
	struct arena *ar = out->arena;
	const struct value *old = dict_get(change, "old");
	const struct value *new = dict_get(change, "new");

	buf_separate(out, "\n");
	buf_printf(out, "%s: %s", id, value_is_text(name, "diff") ? "its file" : name->str.ptr);
	if (value_is_text(name, "state"))
		buf_printf(out, " %s", value_show_text(ar, change));
	else if (old == NULL || new == NULL || value_equal(old, new))
		buf_add_text(out, " has changed");
	else
		buf_printf(out, " was %s, and is now %s", value_repr(ar, old), value_repr(ar, new));
}

const char *
snapshot_explain(struct arena *ar, const struct value *differences)
{
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < differences->len; i++) {
		const char *id = dict_text(differences->items[i], "__id__");
		const struct value *changes = dict_get(differences->items[i], "changes");
		const struct value *arguments = dict_get(changes, "arguments");
		/* `state` comes first, and of an added or removed state it says all. */
		bool is_lone = dict_get(changes, "state") != NULL;

		for (size_t k = 0; k < (is_lone ? 1 : changes->len); k++)
			if (changes->items[k] != arguments)
				explain_change(&out, id, changes->keys[k], changes->items[k]);
		for (size_t k = 0; !is_lone && arguments != NULL && k < arguments->len; k++)
			explain_change(&out, id, arguments->keys[k], arguments->items[k]);
	}
	return buf_text(&out);
}
