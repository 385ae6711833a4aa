#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "states/mount/fstab.h"
#include "thin/agent.h"

enum field {
	FIELD_DEVICE,
	FIELD_NAME,
	FIELD_FSTYPE,
	FIELD_OPTS,
	FIELD_DUMP,
	FIELD_PASS,
	FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = { "device", "name", "fstype", "opts", "dump",
	"pass_num" };

/* One device of these types may be mounted in many places, so the place identifies the entry. */
#define TYPES_KNOWN_BY_PLACE \
	"btrfs cgroup debugfs devtmpfs fusectl glusterfs nfs nfs4 none proc securityfs sysfs " \
	"tmpfs"

static const char *const escapes[][2] = { { "\\040", " " }, { "\\011", "\t" }, { "\\012", "\n" } };

const char *
fstab_escape(struct arena *ar, const char *text)
{
	text = str_replace(ar, str_of(text), "\\ ", " ");
	for (size_t i = 0; i < COUNT_OF(escapes); i++)
		text = str_replace(ar, str_of(text), escapes[i][1], escapes[i][0]);
	return text;
}

const char *
fstab_unescape(struct arena *ar, const char *text)
{
	text = str_replace(ar, str_of(text), "\\ ", " ");
	for (size_t i = 0; i < COUNT_OF(escapes); i++)
		text = str_replace(ar, str_of(text), escapes[i][0], escapes[i][1]);
	return str_replace(ar, str_of(text), "\\134", "\\");
}

struct value *
fstab_options(struct arena *ar, const struct value *opts)
{
	return list_split(ar, value_str(ar, value_join(ar, opts, ",")), ",");
}

/* A list of FIELD_COUNT texts, or NULL if the line is no entry. */
static struct value *
parse_line(struct arena *ar, struct str line)
{
	struct value *fields = split_words(ar, line);

	/* A comment may follow the last field. */
	if (fields->len > FIELD_COUNT && str_starts(fields->items[FIELD_COUNT]->str, "#"))
		while (fields->len > FIELD_COUNT)
			container_remove_at(fields, fields->len - 1);
	if (fields->len <= FIELD_OPTS || fields->len > FIELD_COUNT ||
	    str_starts(fields->items[0]->str, "#"))
		return NULL;
	while (fields->len < FIELD_COUNT)
		list_add_text(fields, "0");
	return fields;
}

static struct value *
fields_of(struct task *t, const struct fstab_entry *entry)
{
	const char *opts = value_join(t->arena, fstab_options(t->arena, entry->opts), ",").ptr;
	const char *texts[FIELD_COUNT] = { entry->device, entry->name, entry->fstype,
		*opts != '\0' ? opts : "defaults", entry->dump, entry->pass_num };
	struct value *fields = list_new(t->arena);

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (require_line(t, field_names[i], texts[i]) < 0)
			return NULL;
		if (*texts[i] == '\0' || *texts[i] == '#')
			return err_null(
			    t->err, "%s must neither be empty nor start with '#'", field_names[i]);
		if (i >= FIELD_DUMP && !str_only(str_of(texts[i]), "0123456789"))
			return err_null(
			    t->err, "%s must be a number, not '%s'", field_names[i], texts[i]);
		list_add_text(fields, fstab_escape(t->arena, texts[i]));
	}
	return fields;
}

static struct value *
format_line(struct arena *ar, const struct value *fields)
{
	static const char *const gaps[FIELD_COUNT] = { "\t\t", "\t", "\t", "\t", " ", "" };
	struct buf line = buf_new(ar);

	for (size_t i = 0; i < FIELD_COUNT; i++)
		buf_printf(&line, "%s%s", fields->items[i]->str.ptr, gaps[i]);
	return value_from_buf(&line);
}

/* Fills in which fields identify the entry. */
static int
choose_keys(struct task *t, const struct fstab_request *request, bool keys[FIELD_COUNT])
{
	const struct value *names = list_of(t->arena, request->match_on);

	if (names->len == 0 || (names->len == 1 && value_is_text(names->items[0], "auto"))) {
		keys[str_among(request->entry.fstype, TYPES_KNOWN_BY_PLACE) ? FIELD_NAME :
									      FIELD_DEVICE] = true;
		return 0;
	}
	for (size_t i = 0; i < names->len; i++) {
		size_t field = 0;

		while (field < FIELD_COUNT && !value_is_text(names->items[i], field_names[field]))
			field++;
		if (field == FIELD_COUNT)
			return err_set(t->err,
			    "match_on takes device, name, fstype, opts, dump and pass_num, not %s",
			    value_repr(t->arena, names->items[i]));
		keys[field] = true;
	}
	return 0;
}

static bool
same_options(struct task *t, struct value *a, struct value *b)
{
	return value_equal(value_sorted(t->arena, fstab_options(t->arena, list_of(t->arena, a)),
			       NULL, false, t->err),
	    value_sorted(
		t->arena, fstab_options(t->arena, list_of(t->arena, b)), NULL, false, t->err));
}

/* Compares the fields in `keys`, or all if that is NULL. */
static bool
agree(struct task *t, const struct fstab_request *request, const struct value *found,
    const struct value *wanted, const bool *keys)
{
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if ((keys != NULL && !keys[i]) || value_equal(found->items[i], wanted->items[i]))
			continue;
		if (i != FIELD_OPTS ||
		    !(same_options(t, found->items[i], wanted->items[i]) ||
			same_options(t, found->items[i], request->equivalent_opts)))
			return false;
	}
	return true;
}

enum fstab_outcome
fstab_with(struct task *t, const struct fstab_request *request, struct value **lines)
{
	const struct value *wanted = fields_of(t, &request->entry);
	enum fstab_outcome outcome = FSTAB_NEW;
	bool keys[FIELD_COUNT] = { false };

	if (wanted == NULL || choose_keys(t, request, keys) < 0 ||
	    (*lines = lines_read(t, request->config)) == NULL)
		return FSTAB_FAILED;
	for (size_t i = 0; i < (*lines)->len; i++) {
		const struct value *found = parse_line(t->arena, (*lines)->items[i]->str);

		if (found == NULL || !agree(t, request, found, wanted, keys))
			continue;
		if (!request->not_change && !agree(t, request, found, wanted, NULL)) {
			container_replace(*lines, i, format_line(t->arena, wanted));
			outcome = FSTAB_CHANGED;
		} else if (outcome == FSTAB_NEW) {
			outcome = FSTAB_PRESENT;
		}
	}
	if (outcome == FSTAB_NEW)
		list_add(*lines, format_line(t->arena, wanted));
	return outcome;
}

int
fstab_without(
    struct task *t, const char *config, const char *name, const char *device, struct value **lines)
{
	bool removed = false;

	if ((*lines = lines_read(t, config)) == NULL)
		return -1;
	for (size_t i = (*lines)->len; i-- > 0;) {
		const struct value *found = parse_line(t->arena, (*lines)->items[i]->str);

		if (found != NULL &&
		    value_is_text(found->items[FIELD_NAME], fstab_escape(t->arena, name)) &&
		    (device == NULL ||
			value_is_text(
			    found->items[FIELD_DEVICE], fstab_escape(t->arena, device)))) {
			container_remove_at(*lines, i);
			removed = true;
		}
	}
	return removed;
}

struct value *
fstab_describe(struct task *t, const char *config)
{
	const struct value *lines = lines_read(t, config);
	struct value *entries = dict_new(t->arena);

	for (size_t i = 0; lines != NULL && i < lines->len; i++) {
		const struct value *fields = parse_line(t->arena, lines->items[i]->str);

		if (fields == NULL)
			continue;
		/* Several entries may have one name, as those for swap do. */
		const char *name = fields->items[FIELD_NAME]->str.ptr;
		while (dict_get(entries, name) != NULL)
			name = str_printf(t->arena, "%s_", name);
		struct value *entry = dict_ensure(entries, name, VALUE_DICT);

		dict_set(entry, "device", fields->items[FIELD_DEVICE]);
		dict_set(entry, "fstype", fields->items[FIELD_FSTYPE]);
		dict_set(entry, "opts", list_split(t->arena, fields->items[FIELD_OPTS], ","));
		dict_set(entry, "dump", fields->items[FIELD_DUMP]);
		dict_set(entry, "pass", fields->items[FIELD_PASS]);
	}
	return lines != NULL ? entries : NULL;
}
