/*
 * The arguments of state and execution functions. A function declares each in one row of a table,
 * in Salt's positional order, and the binder checks them and fills in the function's own struct.
 * None counts as not given, except for ARG_ANY and ARG_BOOL.
 */
#ifndef THINCTL_DATA_ARGS_H
#define THINCTL_DATA_ARGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "data/value.h"

enum arg_type {
	ARG_ANY, /* struct value *, NULL if not given */
	ARG_TEXT, /* const char *, from any scalar; NULL if not given */
	ARG_PATH, /* the same, but it must be absolute; a leading "~/" is the home directory */
	ARG_BOOL, /* bool, by Python's idea of truth */
	ARG_INT, /* int64_t */
	ARG_NUMBER, /* double */
	ARG_MODE, /* int, from octal digits such as 644 or '0644'; ARG_NO_MODE if not given */
	ARG_LIST, /* struct value *, never NULL; a single value is a list of one */
	ARG_DICT, /* struct value *, NULL if not given */
	ARG_REST, /* struct value *: a list of the further positional arguments */
	ARG_KEYWORDS, /* struct value *: a dict of the keywords that no row names */
	ARG_GROUP, /* the rows of another table, for a nested struct */
	ARG_INERT, /* has no effect here or in Salt on Linux; `help` says why */
	ARG_UNSUPPORTED, /* Salt has it and thinctl does not: refused unless it is false or None */
};

#define ARG_NO_MODE (-1)

/* What an argument is for, for code outside its function. A row can have several roles. */
enum arg_role {
	ROLE_SOURCE = 1 << 0, /* a URL to read, or a list of which the first that exists is read */
	ROLE_EACH_SOURCE = 1 << 1, /* a list of URLs, or of {name: URL}, which are all read */
	ROLE_TEMPLATE = 1 << 2, /* names the engine that renders the sources or the text */
	ROLE_TEMPLATE_DATA = 1 << 3, /* data for a template, in which a URL is only text */
	ROLE_SECRET = 1 << 4, /* its value is masked in all output */
	ROLE_MANAGED_PATH = 1 << 5, /* a path that the state manages, which `clean` keeps */
	ROLE_ASKS_MASTER = 1 << 6, /* if it is set, the function asks the master at its turn */
};

struct arg_spec {
	const char *name;
	enum arg_type type;
	unsigned roles;
	size_t offset;
	const char *help;
	const char *fallback; /* the default, as YAML */
	const char *alias; /* a second name */
	bool required;
	const struct arg_spec *group;
};

/* The type that a member must have to hold each kind of argument. */
#define HOLDS_ARG_ANY struct value *
#define HOLDS_ARG_TEXT const char *
#define HOLDS_ARG_PATH const char *
#define HOLDS_ARG_BOOL bool
#define HOLDS_ARG_INT int64_t
#define HOLDS_ARG_NUMBER double
#define HOLDS_ARG_MODE int
#define HOLDS_ARG_LIST struct value *
#define HOLDS_ARG_DICT struct value *
#define HOLDS_ARG_REST struct value *
#define HOLDS_ARG_KEYWORDS struct value *

/*
 * The rows of an argument table. One whose member has the wrong type does not compile.
 *
 *	ARG(struct f_args, force, ARG_BOOL, "replace what is there", .fallback = "False")
 */
#define ARG(holder, member, kind, ...) ARG_NAMED(#member, holder, member, kind, __VA_ARGS__)
#define ARG_NAMED(word, holder, member, kind, ...) \
	{ \
		.name = (word), \
		.type = _Generic(((holder *)0)->member, HOLDS_##kind \
				 : (kind)), \
		.offset = offsetof(holder, member), .help = __VA_ARGS__ \
	}
/* The rows of a table for a nested struct. */
#define ARGS_FROM(holder, member, table) \
	{ \
		.name = "", .type = ARG_GROUP, .offset = offsetof(holder, member), \
		.group = (table) \
	}
/* The rows of another table for the same struct. */
#define ARGS_OF(table) \
	{ \
		.name = "", .type = ARG_GROUP, .group = (table) \
	}
#define ARG_WITHOUT_EFFECT(word, reason) \
	{ \
		.name = (word), .type = ARG_INERT, .help = (reason) \
	}
#define ARG_REFUSED(word) \
	{ \
		.name = (word), .type = ARG_UNSUPPORTED \
	}

/* What all kinds of function have in common. `args` ends with a row of zeros, or is NULL. */
struct signature {
	const char *name;
	const char *summary;
	const struct arg_spec *args;
	size_t args_size;
};

#define SIGNATURE(word, text, table, holder) \
	{ \
		(word), (text), (table), sizeof(holder) \
	}

/*
 * The row of a state or an execution function. After `holder` come its function, and then any other
 * members by name:
 *
 *	DEFINE("cmd.run", "Runs a command.", run_spec, struct run_args, cmd_run, .watch = cmd_watch)
 */
#define DEFINE(word, text, table, holder, ...) \
	{ \
		.signature = SIGNATURE(word, text, table, holder), .run = __VA_ARGS__ \
	}
#define DEFINE_WITHOUT_ARGS(word, text, ...) \
	{ \
		.signature = { (word), (text), NULL, 0 }, .run = __VA_ARGS__ \
	}

/* Returns the filled-in struct. `positional` (a list) and `keywords` (a dict) may be NULL. */
void *args_bind(struct arena *, const struct signature *, const struct value *positional,
    const struct value *keywords, struct err *);

/* Every row of a static table, with groups spliced in and offsets absolute; ends with zeros. */
const struct arg_spec *args_rows(const struct signature *) NONNULL_RESULT;
/* The row that has this name or alias, or NULL. */
const struct arg_spec *args_find(const struct arg_spec *rows, const char *name);
void args_consider_names(const struct arg_spec *rows, struct spelling *);
/* The names of the arguments; that of an ARG_REST starts with "*", and ARG_KEYWORDS is left out. */
struct value *args_names(struct arena *, const struct signature *) NONNULL_RESULT;
/* The summary and a line for each argument, as text that is Markdown too. */
struct value *args_manual(struct arena *, const struct signature *) NONNULL_RESULT;
/* Reads what ARG_MODE reads. */
int args_parse_mode(struct arena *, const struct value *, int *mode, struct err *);

/*
 * Sorts the words of a command line into a list and a dict: KEY=VALUE is a keyword, and values are
 * read as YAML.
 */
void args_from_words(
    struct arena *, const char *const *words, struct value **positional, struct value **keywords);
/* The length of KEY in KEY=VALUE, or 0 if the word is no keyword. */
size_t args_keyword_length(const char *word);

#endif
