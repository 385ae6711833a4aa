#include <stdint.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "states/lib/text_file.h"
#include "states/mount/blkid.h"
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

#define ALL_FIELDS ((1U << FIELD_COUNT) - 1)

static const char *const field_names[FIELD_COUNT] = { "device", "name", "fstype", "opts", "dump",
	"pass_num" };

/* The fields of a line that is an entry. Those that it lacks have their default values. */
struct line {
	struct str text;
	struct str fields[FIELD_COUNT];
	size_t count; /* so many of them are slices of `text` */
};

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

static bool
parse_line(struct str text, struct line *line)
{
	struct str word;

	*line = (struct line){ .text = text,
		.fields = { [FIELD_OPTS] = STR("defaults"), STR("0"), STR("0") } };
	while (line->count < FIELD_COUNT && str_next_word(&text, &word) && !str_starts(word, "#"))
		line->fields[line->count++] = word;
	return line->count > FIELD_FSTYPE;
}

static int
line_of_entry(struct task *t, const struct fstab_entry *entry, struct line *line)
{
	const char *opts = value_join(t->arena, fstab_options(t->arena, entry->opts), ",").ptr;
	const char *texts[FIELD_COUNT] = { entry->device, entry->name, entry->fstype,
		*opts != '\0' ? opts : "defaults", entry->dump, entry->pass_num };
	/* The gaps that Salt leaves after each field. */
	static const char *const gaps[FIELD_COUNT] = { "\t\t", "\t", "\t", "\t", " ", "" };
	struct buf text = buf_new(t->arena);

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (fields_require_line(t, field_names[i], texts[i]) < 0)
			return -1;
		if (*texts[i] == '\0' || *texts[i] == '#')
			return err_set(
			    t->err, "%s must neither be empty nor start with '#'", field_names[i]);
		if (i >= FIELD_DUMP && !str_only(str_of(texts[i]), ASCII_DIGITS))
			return err_set(
			    t->err, "%s must be a number, not '%s'", field_names[i], texts[i]);
		buf_printf(&text, "%s%s", fstab_escape(t->arena, texts[i]), gaps[i]);
	}
	parse_line(buf_str(&text), line);
	return 0;
}

/* Such an entry has "none" or "swap" in place of a mount point. */
static bool
lacks_mount_point(const struct line *line)
{
	return str_is(line->fields[FIELD_FSTYPE], "swap") ||
	    str_is(line->fields[FIELD_NAME], "none");
}

static const char *
unescaped(struct arena *ar, struct str field)
{
	return fstab_unescape(ar, str_dup(ar, field));
}

static bool
same_mount_point(struct arena *ar, struct str a, struct str b)
{
	return strcmp(path_normalize(ar, unescaped(ar, a)), path_normalize(ar, unescaped(ar, b))) ==
	    0;
}

/* The path of a device without links, if the field leads to one; else the field itself. */
static const char *
device_path(struct task *t, struct str field)
{
	const char *device = unescaped(t->arena, field);
	const struct value *tagged = blkid_is_tag(device) ? blkid_search(t, device) : NULL;

	if (tagged != NULL && tagged->len == 1)
		device = tagged->keys[0]->str.ptr;
	return device[0] == '/' && device[1] != '/' ? fs_real(t->arena, device) : device;
}

/* For example, UUID=12-AB and /dev/sdb1 may be the same device. */
static bool
same_device(struct task *t, struct str a, struct str b)
{
	return str_equal(a, b) || strcmp(device_path(t, a), device_path(t, b)) == 0;
}

static struct value *
sorted_options(struct task *t, struct value *opts)
{
	return value_sorted(
	    t->arena, fstab_options(t->arena, list_of(t->arena, opts)), NULL, false, t->err);
}

static bool
same_field(struct task *t, const struct fstab_request *request, size_t field, struct str found,
    struct str wanted)
{
	if (field == FIELD_NAME)
		return same_mount_point(t->arena, found, wanted);
	if (field != FIELD_OPTS)
		return str_equal(found, wanted);
	const struct value *options = sorted_options(t, value_str(t->arena, found));

	return value_equal(options, sorted_options(t, value_str(t->arena, wanted))) ||
	    value_equal(options, sorted_options(t, request->equivalent_opts));
}

/* The fields in which the lines agree, with a bit for each. */
static unsigned
agreement(struct task *t, const struct fstab_request *request, const struct line *found,
    const struct line *wanted)
{
	unsigned same = 0;

	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (same_field(t, request, i, found->fields[i], wanted->fields[i]))
			same |= 1U << i;
	return same;
}

/* The fields that `match_on` names, with a bit for each. None stands for the usual identity. */
static int
parse_match_on(struct task *t, const struct fstab_request *request, unsigned *keys)
{
	const struct value *names = list_of(t->arena, request->match_on);

	*keys = 0;
	if (names->len == 1 && value_is_text(names->items[0], "auto"))
		return 0;
	for (size_t i = 0; i < names->len; i++) {
		size_t field = 0;

		while (field < FIELD_COUNT && !value_is_text(names->items[i], field_names[field]))
			field++;
		if (field == FIELD_COUNT)
			return err_set(t->err,
			    "match_on takes device, name, fstype, opts, dump and pass_num, not %s",
			    value_repr(t->arena, names->items[i]));
		*keys |= 1U << field;
	}
	return 0;
}

static bool
same_identity(struct task *t, const struct line *found, const struct line *wanted)
{
	if (lacks_mount_point(wanted))
		return lacks_mount_point(found) &&
		    same_device(t, found->fields[FIELD_DEVICE], wanted->fields[FIELD_DEVICE]);
	return same_mount_point(t->arena, found->fields[FIELD_NAME], wanted->fields[FIELD_NAME]);
}

/* Replaces the fields that are not in `same`. The gaps between them and a comment stay. */
static struct str
updated_line(struct arena *ar, const struct line *found, const struct line *wanted, unsigned same)
{
	struct buf text = buf_new(ar);
	const char *copied = found->text.ptr;

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		struct str field = found->fields[i];

		if (i < found->count) {
			buf_add(&text, (struct str){ copied, (size_t)(field.ptr - copied) });
			copied = field.ptr + field.len;
		} else if (same >> i == ALL_FIELDS >> i) {
			break;
		} else {
			buf_add_char(&text, ' ');
		}
		buf_add(&text, (same & 1U << i) ? field : wanted->fields[i]);
	}
	buf_add(&text, str_from(found->text, (size_t)(copied - found->text.ptr)));
	return buf_str(&text);
}

/* A last component that needs no escape is in every spelling of the path. */
static void
focus_on_mount_point(struct text_file *f, const char *name)
{
	struct str last = str_of(path_basename(path_normalize(f->task->arena, name)));

	if (str_only(last, ASCII_ALNUM "_-"))
		text_file_focus(f, last);
}

enum fstab_outcome
fstab_with(struct task *t, const struct fstab_request *request, struct text_file *f)
{
	const unsigned device_and_name = 1U << FIELD_DEVICE | 1U << FIELD_NAME;
	size_t chosen = SIZE_MAX;
	unsigned chosen_same = 0;
	struct line wanted;
	struct line found;
	unsigned keys;

	if (line_of_entry(t, &request->entry, &wanted) < 0 ||
	    parse_match_on(t, request, &keys) < 0 ||
	    text_file_open(t, request->config, NULL, f) < 0)
		return FSTAB_FAILED;
	if (keys == 0 && !lacks_mount_point(&wanted))
		focus_on_mount_point(f, request->entry.name);
	/* Of several lines that match, only one is updated: the closest, or else the last. */
	for (size_t i = 0; i < text_file_count(f); i++) {
		if (!parse_line(text_file_line(f, i), &found))
			continue;
		unsigned same = agreement(t, request, &found, &wanted);

		if (keys != 0 ? (same & keys) != keys : !same_identity(t, &found, &wanted))
			continue;
		if (same == ALL_FIELDS || request->not_change)
			return FSTAB_PRESENT;
		if ((same & device_and_name) >= (chosen_same & device_and_name)) {
			chosen = i;
			chosen_same = same;
		}
	}
	if (chosen == SIZE_MAX)
		return text_file_append(f, wanted.text) < 0 ? FSTAB_FAILED : FSTAB_NEW;
	parse_line(text_file_line(f, chosen), &found);
	if (text_file_replace(f, chosen, updated_line(t->arena, &found, &wanted, chosen_same)) < 0)
		return FSTAB_FAILED;
	return FSTAB_CHANGED;
}

int
fstab_without(
    struct task *t, const char *config, const char *name, const char *device, struct text_file *f)
{
	struct line found;

	if (text_file_open(t, config, NULL, f) < 0)
		return -1;
	for (size_t i = text_file_count(f); i-- > 0;) {
		if (!parse_line(text_file_line(f, i), &found))
			continue;
		bool named = lacks_mount_point(&found) ?
		    device != NULL &&
			(str_among(name, "none swap") || str_is(found.fields[FIELD_NAME], name)) :
		    same_mount_point(t->arena, found.fields[FIELD_NAME], str_of(name));

		if (named &&
		    (device == NULL || same_device(t, found.fields[FIELD_DEVICE], str_of(device))))
			text_file_remove(f, i);
	}
	return 0;
}

struct value *
fstab_describe(struct task *t, const char *config)
{
	struct arena *ar = t->arena;
	struct value *entries = dict_new(ar);
	struct text_file f;
	struct line line;

	if (text_file_read(t, config, NULL, &f) < 0)
		return NULL;
	for (size_t i = 0; i < text_file_count(&f); i++) {
		if (!parse_line(text_file_line(&f, i), &line))
			continue;
		/* Several entries may have one name, as those for swap do. */
		const char *name = str_dup(ar, line.fields[FIELD_NAME]);
		while (dict_get(entries, name) != NULL)
			name = str_printf(ar, "%s_", name);
		struct value *entry = dict_ensure(entries, name, VALUE_DICT);

		dict_set(entry, "device", value_str(ar, line.fields[FIELD_DEVICE]));
		dict_set(entry, "fstype", value_str(ar, line.fields[FIELD_FSTYPE]));
		dict_set(
		    entry, "opts", list_split(ar, value_str(ar, line.fields[FIELD_OPTS]), ","));
		dict_set(entry, "dump", value_str(ar, line.fields[FIELD_DUMP]));
		dict_set(entry, "pass", value_str(ar, line.fields[FIELD_PASS]));
	}
	return entries;
}
