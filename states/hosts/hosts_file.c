#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/hosts/hosts_file.h"
#include "states/lib/fields.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/master.h"

/* What Salt puts between the parts of a line. */
#define GAP "\t\t"

/* The slices of a line, each without white space around it. */
struct entry {
	struct str line;
	struct str address; /* empty for a line that is blank or only a comment */
	struct str names;
	struct str tail; /* all that follows the names */
	struct str comment; /* without its "#" */
};

static struct entry
parse_line(const struct text_file *f, size_t number)
{
	struct entry entry = { .line = text_file_line(f, number) };
	size_t hash = str_find(entry.line, STR("#"));
	struct str words = str_trim_right(str_slice(entry.line, 0, hash));

	entry.tail = str_from(entry.line, words.len);
	entry.comment = hash != STR_NOT_FOUND ? str_trim(str_from(entry.line, hash + 1)) : STR("");
	if (!str_next_word(&words, &entry.address))
		entry.address = STR("");
	entry.names = words.len > 0 ? str_trim(words) : str_slice(entry.tail, 0, 0);
	return entry;
}

static bool
parse_ipv6(struct str text, struct in6_addr *binary)
{
	char copy[INET6_ADDRSTRLEN] = "";

	if (text.len >= sizeof(copy) || str_find(text, STR(":")) == STR_NOT_FOUND)
		return false;
	memcpy(copy, text.ptr, text.len);
	return inet_pton(AF_INET6, copy, binary) == 1;
}

bool
hosts_same_address(struct str a, struct str b)
{
	struct in6_addr first;
	struct in6_addr second;

	if (parse_ipv6(b, &second) && parse_ipv6(a, &first))
		return memcmp(&first, &second, sizeof(first)) == 0;
	return a.len > 0 && str_equal(a, b);
}

/* Finds the address's next line, from `*number` on. */
static bool
find_line(const struct text_file *f, const char *address, size_t *number, struct entry *entry)
{
	for (; *number < text_file_count(f); ++*number) {
		*entry = parse_line(f, *number);
		if (hosts_same_address(entry->address, str_of(address)))
			return true;
	}
	return false;
}

/* Finds the first word of `names` that `wanted` has too. */
static bool
find_name(struct str names, struct str wanted, struct str *name)
{
	struct str other;

	while (str_next_word(&names, name))
		for (struct str rest = wanted; str_next_word(&rest, &other);)
			if (name->len == other.len &&
			    strncasecmp(name->ptr, other.ptr, other.len) == 0)
				return true;
	return false;
}

int
hosts_open(struct task *t, struct text_file *f)
{
	const struct value *path = master_setting(t, "hosts.file");

	if (path == NULL)
		return -1;
	return text_file_open(
	    t, value_truthy(path) ? value_show_text(t->arena, path) : "/etc/hosts", NULL, f);
}

/* Adds words, one of which is in every spelling of the address. */
static void
add_clues(struct buf *words, struct str address)
{
	struct in6_addr binary;
	const unsigned char *bytes = binary.s6_addr;
	size_t at = sizeof(binary) - 2;

	if (!parse_ipv6(address, &binary)) {
		buf_printf(words, " %.*s", STR_ARG(address));
		return;
	}
	/* Groups of zeros may be left out, and "1" is in most lines. */
	while (at > 0 && bytes[at] == 0 && bytes[at + 1] <= 1)
		at -= 2;
	unsigned group = (unsigned)bytes[at] << 8 | bytes[at + 1];

	buf_printf(words, " %s %d.%d.%d.%d",
	    group != 0 ? str_printf(words->arena, "%x", group) : ":", bytes[12], bytes[13],
	    bytes[14], bytes[15]);
}

void
hosts_focus(struct text_file *f, const struct value *addresses, const char *names)
{
	struct buf words = buf_new(f->task->arena);

	buf_add_text(&words, names);
	for (size_t i = 0; i < addresses->len; i++)
		add_clues(&words, value_show(words.arena, addresses->items[i]));
	text_file_focus(f, buf_str(&words));
}

struct value *
hosts_describe(const struct text_file *f)
{
	struct arena *ar = f->task->arena;
	struct value *table = dict_new(ar);
	size_t comments = 0;

	for (size_t i = 0; i < text_file_count(f); i++) {
		struct entry entry = parse_line(f, i);

		if (str_starts(str_trim(entry.line), "#"))
			dict_set(table, str_printf(ar, "comment-%zu", comments++),
			    list_of(ar, value_str(ar, str_trim(entry.line))));
		if (entry.address.len == 0)
			continue;
		struct value *host = dict_ensure(table, str_dup(ar, entry.address), VALUE_DICT);
		list_extend(
		    dict_ensure(host, "aliases", VALUE_LIST), fields_split(ar, entry.names));
		if (entry.comment.len > 0)
			dict_set(host, "comment", value_str(ar, entry.comment));
	}
	return table;
}

struct value *
hosts_names(const struct text_file *f, const char *address)
{
	struct value *names = list_new(f->task->arena);
	struct entry entry;

	for (size_t i = 0; find_line(f, address, &i, &entry); i++)
		list_extend(names, fields_split(f->task->arena, entry.names));
	return names;
}

struct value *
hosts_addresses(const struct text_file *f, const char *names)
{
	struct value *addresses = container_new(f->task->arena, VALUE_SET);
	struct str name;

	for (size_t i = 0; i < text_file_count(f); i++) {
		struct entry entry = parse_line(f, i);

		if (find_name(entry.names, str_of(names), &name))
			set_add(addresses, value_str(f->task->arena, entry.address));
	}
	return dict_keys(f->task->arena, addresses);
}

/* Finds the address's next line that has one of the names. */
static bool
find_pair(const struct text_file *f, const char *address, struct str names, size_t *number,
    struct str *name)
{
	struct entry entry;

	for (; find_line(f, address, number, &entry); ++*number)
		if (find_name(entry.names, names, name))
			return true;
	return false;
}

static bool
has_name(const struct text_file *f, const char *address, struct str name)
{
	size_t number = 0;

	return find_pair(f, address, name, &number, &name);
}

bool
hosts_has(const struct text_file *f, const char *address, const char *names)
{
	struct str name;

	for (struct str rest = str_of(names); str_next_word(&rest, &name);)
		if (!has_name(f, address, name))
			return false;
	return str_trim(str_of(names)).len > 0;
}

static int
check_entry(struct task *t, const char *address, const char *names)
{
	/* An IPv6 address may name its interface. */
	const char *bare = str_dup(t->arena, str_slice(str_of(address), 0, strcspn(address, "%")));
	struct in6_addr binary;

	if (fields_require_word(t, "an IP address", address, "#") < 0 ||
	    fields_require_line(t, "a host name", names) < 0)
		return -1;
	if (inet_pton(AF_INET, address, &binary) != 1 && inet_pton(AF_INET6, bare, &binary) != 1)
		return err_set(t->err, "'%s' is not valid as an IP address", address);
	if (strchr(names, '#') != NULL)
		return err_set(t->err, "'%s' is not valid as a host name", names);
	return 0;
}

/* Puts `text` in place of a slice of a line. Returns whether that differs, or -1. */
static int
edit_line(struct text_file *f, size_t number, struct str part, const char *text)
{
	struct str line = fields_replace(f->task->arena, text_file_line(f, number), part, text);

	return text_file_replace(f, number, line) < 0 ? -1 : !str_is(part, text);
}

static int
append_names(struct text_file *f, const char *address, struct str names, const char *comment)
{
	struct arena *ar = f->task->arena;
	struct entry entry;
	size_t number = 0;

	for (; find_line(f, address, &number, &entry); number++)
		if (comment == NULL || *comment == '\0' || entry.comment.len == 0 ||
		    str_equal(entry.comment, str_trim(str_of(comment))))
			return edit_line(f, number, str_slice(entry.tail, 0, 0),
			    str_printf(ar, " %.*s", STR_ARG(names)));
	const char *line = str_printf(ar, "%s" GAP "%.*s", address, STR_ARG(names));
	return text_file_append(f, str_of(line)) < 0 ? -1 : 1;
}

int
hosts_add(struct text_file *f, const char *address, const char *names, const char *comment)
{
	struct str name;

	if (hosts_has(f, address, names))
		return 0;
	if (check_entry(f->task, address, names) < 0)
		return -1;
	if (str_trim(str_of(names)).len == 0)
		return err_set(f->task->err, "the host name is empty");
	for (struct str rest = str_of(names); str_next_word(&rest, &name);)
		if (!has_name(f, address, name) && append_names(f, address, name, comment) < 0)
			return -1;
	return 1;
}

/* A name with the white space before it or, if it is the first of several, after it. */
static struct str
with_its_gap(struct str names, struct str name)
{
	size_t start = (size_t)(name.ptr - names.ptr);

	if (start == 0)
		return str_slice(names, 0, names.len - str_trim(str_from(names, name.len)).len);
	return str_slice(names, str_trim_right(str_slice(names, 0, start)).len, start + name.len);
}

int
hosts_remove(struct text_file *f, const char *address, const char *names)
{
	int changed = 0;
	struct str name;

	for (size_t i = 0; find_pair(f, address, str_of(names), &i, &name); changed = 1) {
		struct entry entry = parse_line(f, i);

		if (name.len == entry.names.len)
			text_file_remove(f, i);
		else if (edit_line(f, i, with_its_gap(entry.names, name), "") < 0)
			return -1;
	}
	return changed;
}

int
hosts_replace(struct text_file *f, const char *address, const char *names)
{
	bool keep_line = str_trim(str_of(names)).len > 0;
	struct entry entry;
	size_t number = 0;
	int changed = 0;

	if (keep_line && check_entry(f->task, address, names) < 0)
		return -1;
	if (keep_line && (!find_line(f, address, &number, &entry) || entry.names.len == 0))
		changed = append_names(f, address, str_of(names), NULL);
	else if (keep_line)
		changed = edit_line(f, number, entry.names, names);
	for (number += keep_line; changed >= 0 && find_line(f, address, &number, &entry);
	     changed = 1)
		text_file_remove(f, number);
	return changed;
}

int
hosts_set_comment(struct text_file *f, const char *address, const char *names, const char *comment)
{
	struct arena *ar = f->task->arena;
	struct entry entry;
	size_t number = 0;
	struct str name;

	comment = str_dup(ar, str_trim(str_of(comment)));
	if (fields_require_line(f->task, "the comment", comment) < 0)
		return -1;
	if (names != NULL ? !find_pair(f, address, str_of(names), &number, &name) :
			    !find_line(f, address, &number, &entry))
		return 0;
	entry = parse_line(f, number);
	if (str_is(entry.comment, comment))
		return 0;
	if (entry.comment.len > 0 && *comment != '\0')
		return edit_line(f, number, entry.comment, comment);
	return edit_line(
	    f, number, entry.tail, *comment != '\0' ? str_printf(ar, GAP "# %s", comment) : "");
}
