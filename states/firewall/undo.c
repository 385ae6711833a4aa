#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/firewall/firewall.h"
#include "states/firewall/merge.h"
#include "states/firewall/undo.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/tool.h"
#include "thin/undoable.h"

#define FIREWALLD_DIR "/etc/firewalld"

#define BOTH_FAMILIES " ufw netfilter-persistent"

/* The words of a command that changes rules, and the program that takes that back. */
static const struct {
	const char *words;
	const char *program;
} commands[] = {
	{ "nft", "nft" }, /* undone last, since it lists the others' tables too */
	{ "iptables iptables-restore" BOTH_FAMILIES, "iptables-restore" },
	{ "ip6tables ip6tables-restore" BOTH_FAMILIES, "ip6tables-restore" },
};

/* Each is a dict of the parts that are put back one by one: tables, entries of sets, or files. */
struct listings {
	const struct value *old;
	const struct value *new;
	const struct value *now;
};

static bool
is_run_by(const struct value *record, const char *program)
{
	return value_is_text(dict_get(record, "program"), program);
}

static struct value *
list_firewalld(struct task *t)
{
	struct value *files = dict_new(t->arena);
	struct str contents;

	for (const char *const *pattern = WORDS(FIREWALLD_DIR "/*", FIREWALLD_DIR "/*/*");
	     *pattern != NULL; pattern++) {
		const struct value *paths = paths_glob(t, *pattern);

		if (paths == NULL)
			return NULL;
		for (size_t i = 0; i < paths->len; i++) {
			if (!fs_is_file(paths->items[i]->str.ptr))
				continue;
			if (fs_read(t->arena, paths->items[i]->str.ptr, &contents, t->err) < 0)
				return NULL;
			dict_put(files, paths->items[i], value_str(t->arena, contents));
		}
	}
	return files;
}

static struct value *
split_tables(struct arena *ar, struct str text)
{
	struct value *tables = dict_new(ar);

	while (text.len > 0) {
		size_t end = str_find(text, STR("\ntable "));
		struct str table = str_slice(text, 0, end != STR_NOT_FOUND ? end + 1 : text.len);

		dict_put(tables, value_str(ar, str_slice(table, 0, str_find(table, STR(" {")))),
		    value_str(ar, table));
		text = str_from(text, table.len);
	}
	return tables;
}

/* By "create SET" or "add SET ENTRY". The rest of a line changes by itself, as a timeout does. */
static struct value *
split_sets(struct arena *ar, struct str text)
{
	struct value *lines = dict_new(ar);
	struct str line;
	struct str word;

	while (str_next_line(&text, &line)) {
		struct str rest = line;

		for (int count = str_starts(line, "add ") ? 3 : 2; count > 0; count--)
			str_next_word(&rest, &word);
		dict_put(lines, value_str(ar, str_trim(str_slice(line, 0, line.len - rest.len))),
		    value_str(ar, line));
	}
	return lines;
}

static struct value *
list(struct task *t, const struct value *record)
{
	struct arena *ar = t->arena;
	const char *table = dict_text(record, "table");
	const char *const *argv =
	    WORDS(str_replace(ar, str_of(dict_text(record, "program")), "-restore", "-save"), "-t",
		table);
	const char *const *for_nft = WORDS("nft", "--stateless", "list", "ruleset");
	const char *const *for_ipset = WORDS("ipset", "save");

	if (is_run_by(record, "firewall-cmd"))
		return list_firewalld(t);
	if (table == NULL)
		argv = is_run_by(record, "nft") ? for_nft : for_ipset;
	const char *text = tool_check(t, (struct tool){ .argv = argv, .inspects = true });

	if (text == NULL)
		return NULL;
	if (argv == for_ipset)
		return split_sets(ar, str_of(text));
	/* What iptables lists comes out as one table, under a name that is not used. */
	struct value *rules = value_text(ar, firewall_essence(ar, str_of(text)));
	struct value *whole = dict_new(ar);

	dict_set(whole, "", rules);
	return argv == for_nft ? split_tables(ar, rules->str) : whole;
}

/* Records the rules that `program` is about to change. */
static struct value *
record_rules(struct task *t, const char *program, const char *table)
{
	struct value *record = dict_new(t->arena);

	dict_set_text(record, "program", program);
	dict_set_text(record, "table", table);
	struct value *listing = list(t, record);

	if (listing == NULL)
		return err_null_wrap(t->err, "cannot keep the rules for a rollback");
	dict_set(record, "old", listing);
	int64_t number = undoable_record(t, &undo_firewall,
	    str_printf(t->arena, "the rules of %s",
		is_run_by(record, "firewall-cmd") ?
		    "firewalld" :
		    str_replace(t->arena, str_of(program), "-restore", "")),
	    record);

	return number < 0 ? NULL : record;
}

int
firewall_run_undoably(
    struct task *t, struct tool tool, const char *table, struct proc_result *result)
{
	if (t->undo == NULL)
		return tool_run(t, tool, result);
	const struct value *record = record_rules(t, tool.argv[0], table);
	struct task covered = undoable_cover(t);
	struct err ignored;

	if (record == NULL)
		return -1;
	int rc = tool_run(&covered, tool, result);

	covered.err = &ignored;
	struct value *listing = list(&covered, record);

	if (listing != NULL)
		undoable_seal(t, dict_int(record, "number", 0), listing);
	return rc;
}

/* The parts that the change has affected, and that are not yet as they were. */
static struct value *
parts_to_undo(struct arena *ar, const struct listings *l)
{
	struct value *all = container_clone(ar, l->old);
	struct value *due = list_new(ar);

	dict_extend(all, l->new);
	for (size_t i = 0; i < all->len; i++) {
		const struct value *old = dict_find(l->old, all->keys[i]);

		if (!value_equal(old, dict_find(l->new, all->keys[i])) &&
		    !value_equal(old, dict_find(l->now, all->keys[i])))
			list_add(due, all->keys[i]);
	}
	return due;
}

static int
undo_firewalld(struct task *t, const struct listings *l, const struct value *due)
{
	int rc = 0;

	for (size_t i = 0; i < due->len; i++) {
		const char *path = due->items[i]->str.ptr;
		const struct value *old = dict_get(l->old, path);

		if (!value_equal(dict_get(l->now, path), dict_get(l->new, path)))
			rc = err_set(t->err, "something else has changed %s since", path);
		else if ((old != NULL ? writer_replace(t, path, old->str, PERMS_ANY) :
					remove_path(t, path)) < 0)
			rc = -1;
	}
	return rc;
}

static int
undo_sets(struct task *t, const struct listings *l, const struct value *due)
{
	struct buf script = buf_new(t->arena);
	struct buf destroying = buf_new(t->arena);

	for (size_t i = 0; i < due->len; i++) {
		struct str key = due->items[i]->str;
		const char *old = dict_text(l->old, key.ptr);

		if (old != NULL && (str_starts(key, "add ") || dict_get(l->now, key.ptr) == NULL))
			buf_printf(&script, "%s\n", old);
		else if (old == NULL && str_skip(&key, "add "))
			buf_printf(&script, "del %s\n", key.ptr);
		else if (old == NULL && str_skip(&key, "create "))
			buf_printf(&destroying, "destroy %s\n", key.ptr);
	}
	buf_add(&script, buf_str(&destroying));
	return firewall_change(t, WORDS("ipset", "-exist", "restore"), NULL, buf_text(&script));
}

/* Replaces a table in one transaction. Unless it is `merging`, that becomes what it was. */
static int
load_table(struct task *t, const struct value *record, const struct listings *l, const char *table,
    bool merging)
{
	const char *program = dict_text(record, "program");
	bool is_nft = is_run_by(record, "nft");
	struct buf script = buf_new(t->arena);

	if (is_nft)
		buf_printf(&script, "add %s\ndelete %s\n", table, table);
	firewall_merge(&script, dict_text(l->old, table), dict_text(l->new, table),
	    dict_text(merging ? l->now : l->new, table));
	return firewall_change(t, is_nft ? WORDS(program, "-f", "-") : WORDS(program, "--wait"),
	    NULL, buf_text(&script));
}

/*
 * One by one, since nft cannot load all that it lists of iptables' tables. Others' rules may need a
 * chain that the run has made, but to get the host back matters more.
 */
static int
undo_tables(
    struct task *t, const struct value *record, const struct listings *l, const struct value *due)
{
	struct task merging = *t;
	struct err ignored;
	int rc = 0;

	merging.err = &ignored;
	for (size_t i = 0; i < due->len; i++) {
		const char *table = due->items[i]->str.ptr;

		if (load_table(&merging, record, l, table, true) == 0)
			continue;
		if (load_table(t, record, l, table, false) == 0)
			err_set(t->err,
			    "the old rules are back, but what others had changed in that table "
			    "could not be kept");
		rc = -1;
	}
	return rc;
}

static int
undo(struct task *t, const struct value *record)
{
	struct listings l = { dict_get(record, "old"), dict_get(record, "new"), list(t, record) };
	int rc;

	if (l.now == NULL)
		return -1;
	if (l.new == NULL)
		l.new = l.now;
	const struct value *due = parts_to_undo(t->arena, &l);

	if (due->len == 0)
		return 0;
	if (is_run_by(record, "firewall-cmd"))
		rc = undo_firewalld(t, &l, due);
	else
		rc = is_run_by(record, "ipset") ? undo_sets(t, &l, due) :
						  undo_tables(t, record, &l, due);
	return rc < 0 ? -1 : 1;
}

/* A reload gives firewalld its old files, and drops what the run has changed only for now. */
static int
finish(struct task *t, const struct value *records)
{
	if (!is_run_by(records->items[0], "firewall-cmd") ||
	    tool_output_optional(t, WORDS("firewall-cmd", "--state")) == NULL)
		return 0;
	return firewall_change(t, WORDS("firewall-cmd", "--reload"), NULL, "") < 0 ? -1 : 1;
}

static bool
names_any(const struct value *words, const char *wanted)
{
	for (size_t i = 0; i < words->len; i++)
		if (str_among(path_basename(words->items[i]->str.ptr), wanted))
			return true;
	return false;
}

/* To list a table can load it into the kernel, so only `filter` is listed without a reason. */
static void
expect(struct task *t, const struct value *words, struct value *records)
{
	const char *const *tables = WORDS("filter", "nat", "mangle", "raw");
	bool loads_file = names_any(words, "iptables-restore ip6tables-restore" BOTH_FAMILIES);

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		bool is_nft = strcmp(commands[i].program, "nft") == 0;

		for (size_t n = 0; tables[n] != NULL && names_any(words, commands[i].words); n++) {
			if (n > 0 && (is_nft || !(loads_file || names_any(words, tables[n]))))
				continue;
			struct value *record =
			    record_rules(t, commands[i].program, is_nft ? NULL : tables[n]);

			if (record != NULL)
				list_add(records, record);
		}
	}
}

static struct value *
outcome(struct task *t, const struct value *record)
{
	struct value *listing = list(t, record);

	return value_equal(listing, dict_get(record, "old")) ? NULL : listing;
}

const struct undo_kind undo_firewall = { "firewall", undo, finish, expect, outcome };
