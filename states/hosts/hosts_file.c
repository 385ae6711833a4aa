#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/hosts_file.h"
#include "states/lib/lines.h"
#include "states/lib/machine.h"
#include "thin/agent.h"

#define GAP "\t\t"

struct entry {
	struct str address; /* empty for a line that is blank or only a comment */
	struct str names;
	struct str comment;
};

static struct entry
parse_line(struct str line)
{
	struct entry entry = { .address = STR("") };

	if (!str_cut(line, "#", &entry.names, &entry.comment))
		entry.comment = STR("");
	entry.comment = str_trim(entry.comment);
	if (!str_next_word(&entry.names, &entry.address))
		entry.address = STR("");
	return entry;
}

static void
take_lines(struct hosts *h, struct value *lines)
{
	struct arena *ar = h->task->arena;
	size_t comments = 0;

	h->lines = lines;
	h->table = dict_new(ar);
	for (size_t i = 0; i < lines->len; i++) {
		struct str line = str_trim(lines->items[i]->str);
		struct entry entry = parse_line(line);

		if (str_starts(line, "#"))
			dict_set(h->table, str_printf(ar, "comment-%zu", comments++),
			    list_of(ar, value_str(ar, line)));
		if (entry.address.len == 0)
			continue;
		struct value *host = dict_ensure(h->table, str_dup(ar, entry.address), VALUE_DICT);
		list_extend(dict_ensure(host, "aliases", VALUE_LIST), split_words(ar, entry.names));
		if (entry.comment.len > 0)
			dict_set(host, "comment", value_str(ar, entry.comment));
	}
}

static void
change_lines(struct hosts *h, struct value *lines)
{
	h->changed = h->changed || !value_equal(h->lines, lines);
	take_lines(h, lines);
}

int
hosts_load(struct task *t, struct hosts *h)
{
	*h = (struct hosts){ .task = t,
		.path = machine_configured_path(t, "hosts.file", "/etc/hosts") };
	struct value *lines = h->path != NULL ? lines_read(t, h->path) : NULL;

	if (lines == NULL)
		return -1;
	take_lines(h, lines);
	return 0;
}

int
hosts_save(const struct hosts *h)
{
	return h->changed ? lines_write(h->task, h->path, h->lines) : 0;
}

struct value *
hosts_names(const struct hosts *h, const char *address)
{
	return list_of(h->task->arena, dict_get(dict_get(h->table, address), "aliases"));
}

bool
hosts_has(const struct hosts *h, const char *address, const char *names)
{
	const struct value *wanted = split_words(h->task->arena, str_of(names));

	for (size_t i = 0; i < wanted->len; i++)
		if (list_find(hosts_names(h, address), wanted->items[i]) == CONTAINER_NOT_FOUND)
			return false;
	return wanted->len > 0;
}

static struct value *
format_line(struct arena *ar, const char *address, const char *names, const char *comment)
{
	if (comment != NULL && *comment != '\0')
		return value_printf(ar, "%s" GAP "%s" GAP "# %s", address, names, comment);
	return value_printf(ar, "%s%s%s", address, *names != '\0' ? GAP : "", names);
}

static void
lay_out_table(struct hosts *h)
{
	struct arena *ar = h->task->arena;
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < h->table->len; i++) {
		const struct value *item = h->table->items[i];

		if (item->kind == VALUE_LIST)
			list_extend(lines, item);
		else
			list_add(lines,
			    format_line(ar, h->table->keys[i]->str.ptr,
				value_join(ar, dict_get(item, "aliases"), " ").ptr,
				dict_text(item, "comment")));
	}
	change_lines(h, lines);
}

static int
check_entry(struct task *t, const char *address, const char *names)
{
	/* An IPv6 address may name its interface. */
	const char *bare = str_dup(t->arena, str_slice(str_of(address), 0, strcspn(address, "%")));
	struct in6_addr binary;

	if (require_word(t, "an IP address", address, "#") < 0 ||
	    require_line(t, "a host name", names) < 0)
		return -1;
	if (inet_pton(AF_INET, address, &binary) != 1 && inet_pton(AF_INET6, bare, &binary) != 1)
		return err_set(t->err, "'%s' is not valid as an IP address", address);
	if (strchr(names, '#') != NULL)
		return err_set(t->err, "'%s' is not valid as a host name", names);
	return 0;
}

int
hosts_add(struct hosts *h, const char *address, const char *names)
{
	const struct value *wanted = split_words(h->task->arena, str_of(names));

	if (hosts_has(h, address, names))
		return 0;
	if (check_entry(h->task, address, names) < 0)
		return -1;
	if (wanted->len == 0)
		return err_set(h->task->err, "the host name is empty");
	struct value *known =
	    dict_ensure(dict_ensure(h->table, address, VALUE_DICT), "aliases", VALUE_LIST);
	for (size_t i = 0; i < wanted->len; i++)
		if (list_find(known, wanted->items[i]) == CONTAINER_NOT_FOUND)
			list_add(known, wanted->items[i]);
	lay_out_table(h);
	return 0;
}

int
hosts_set_comment(struct hosts *h, const char *address, const char *comment)
{
	struct value *host = dict_get(h->table, address);

	comment = str_dup(h->task->arena, str_trim(str_of(comment)));
	if (require_line(h->task, "the comment", comment) < 0)
		return -1;
	if (value_is(host, VALUE_DICT) && !value_is_text(dict_get(host, "comment"), comment)) {
		dict_set_text(host, "comment", comment);
		lay_out_table(h);
	}
	return 0;
}

int
hosts_replace(struct hosts *h, const char *address, const char *names, const char *comment)
{
	struct arena *ar = h->task->arena;
	struct value *lines = list_new(ar);
	bool pending = str_trim(str_of(names)).len > 0;

	if (pending &&
	    (check_entry(h->task, address, names) < 0 ||
		require_line(h->task, "the comment", comment) < 0))
		return -1;
	for (size_t i = 0; i < h->lines->len; i++) {
		if (*address == '\0' ||
		    !str_is(parse_line(h->lines->items[i]->str).address, address)) {
			list_add(lines, h->lines->items[i]);
		} else if (pending) {
			list_add(lines, format_line(ar, address, names, comment));
			pending = false;
		}
	}
	if (pending)
		list_add(lines, format_line(ar, address, names, comment));
	change_lines(h, lines);
	return 0;
}

/* NULL if no name is left. */
static struct value *
line_without(struct arena *ar, struct entry entry, const struct value *unwanted)
{
	const struct value *names = split_words(ar, entry.names);
	struct buf kept = buf_new(ar);

	for (size_t i = 0; i < names->len; i++)
		if (list_find(unwanted, names->items[i]) == CONTAINER_NOT_FOUND)
			buf_printf(&kept, "%s ", names->items[i]->str.ptr);
	if (kept.len == 0)
		return NULL;
	return value_printf(ar, "%.*s" GAP "%s%s%.*s", STR_ARG(entry.address), buf_text(&kept),
	    entry.comment.len > 0 ? "# " : "", STR_ARG(entry.comment));
}

void
hosts_remove(struct hosts *h, const char *address, const char *name)
{
	struct arena *ar = h->task->arena;
	struct value *lines = list_new(ar);

	if (!hosts_has(h, address, name))
		return;
	for (size_t i = 0; i < h->lines->len; i++) {
		struct value *line = h->lines->items[i];
		struct entry entry = parse_line(line->str);

		if (str_is(entry.address, address))
			line = line_without(ar, entry, split_words(ar, str_of(name)));
		if (line != NULL)
			list_add(lines, line);
	}
	change_lines(h, lines);
}
