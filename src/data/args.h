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
	ARG_PATH, /* the same, but it must be absolute; it may start with "~" or "~USER" */
	ARG_BOOL, /* bool, by Python's truthiness */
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

/*
 * What an argument is for. The master and the state runner find arguments by role, so they need not
 * know the argument names of any module. A row can have several roles.
 */
enum arg_role {
	/* A URL to read, or a list of URLs of which the first that exists is read. */
	ROLE_SOURCE = 1 << 0,
	/* A list of URLs, or of {name: URL}, which are all read. */
	ROLE_EACH_SOURCE = 1 << 1,
	/* The argument's first word is the source, unless one with ROLE_SOURCE is given. */
	ROLE_DEFAULT_SOURCE = 1 << 2,
	/* The source's hash, or the URL of a file of hashes. A list has one for each source. */
	ROLE_HASH = 1 << 3,
	/* The source's name in that file of hashes. */
	ROLE_HASH_NAME = 1 << 4,
	/* If the argument is true, the source's hash is not checked. */
	ROLE_SKIP_HASH = 1 << 5,

	/* Names the engine that renders the sources and the arguments with ROLE_TEMPLATE_TEXT. */
	ROLE_TEMPLATE = 1 << 6,
	/* The argument's own text is a template, if an engine is named. */
	ROLE_TEMPLATE_TEXT = 1 << 7,
	/* Data for a template. A URL in it does not give the host access to that file. */
	ROLE_TEMPLATE_DATA = 1 << 8,
	/* Unless the argument is false, the ROLE_TEMPLATE_TEXT text gets a final newline. */
	ROLE_FINAL_NEWLINE = 1 << 9,

	/* One or more pillar keys for content_pillar(). The master sends their values along. */
	ROLE_PILLAR_KEY = 1 << 10,
	/* What separates the parts of those keys; ":" if there is no such row. */
	ROLE_KEY_DELIMITER = 1 << 11,
	/* If the argument is given, the function makes requests to the master while it runs. */
	ROLE_ASKS_MASTER = 1 << 12,

	/*
	 * Names an execution function to call. On the ARG_KEYWORDS row, each keyword with a dot
	 * names a function, as in module.run's `test.echo: [hello]`. If there is such a keyword,
	 * other rows with this role are ignored.
	 */
	ROLE_FUNCTION = 1 << 13,
	/*
	 * On the ARG_KEYWORDS row: the function uses extra keywords, so no warning is given.
	 */
	ROLE_USED_KEYWORDS = 1 << 14,
	/* The argument's value is masked in all output. */
	ROLE_SECRET = 1 << 15,
	/* A path that the state manages, which `clean` keeps. */
	ROLE_MANAGED_PATH = 1 << 16,

	/* A server that the function contacts by itself, unless the value is a local path. */
	ROLE_SERVER = 1 << 17,
	/* If the argument is given, the function contacts a server, such as pip's index. */
	ROLE_NEEDS_NETWORK = 1 << 18,
	/* If the argument is given, the function installs from the host's package repositories. */
	ROLE_NEEDS_REPOSITORY = 1 << 19,
	/* If the argument is given, ROLE_NEEDS_NETWORK and ROLE_NEEDS_REPOSITORY do not apply. */
	ROLE_STAYS_OFFLINE = 1 << 20,

	/* The URL of a detached signature, which is read as it is. True names no file. */
	ROLE_SIGNATURE = 1 << 21,
	/* If the argument is true, every ROLE_SOURCE that exists is read, not just the first. */
	ROLE_MERGES_SOURCES = 1 << 22,
};

struct arg_spec {
	const char *name;
	enum arg_type type;
	unsigned roles;
	size_t offset;
	const char *help;
	const char *fallback; /* the default, as YAML */
	const char *alias; /* a second name */
	const char *setting; /* for a state: the master's setting that gives the default */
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
	/* The settings that the function reads with master_setting(), space-separated; or NULL. */
	const char *settings;
	/* The function needs the master whatever its arguments are, so it cannot run detached. */
	bool needs_master;
	/*
	 * The state writes its one source or text to the file `name`. So the master can render its
	 * template before the run, and the agent can fetch its source along with others.
	 */
	bool writes_source;
};

#define SIGNATURE(word, text, table, holder) \
	{ \
		.name = (word), .summary = (text), .args = (table), .args_size = sizeof(holder) \
	}

/*
 * The row of a state or an execution function. After `holder` come its function, and then any other
 * members by name:
 *
 *	DEFINE("cmd.run", "Runs a command.", run_spec, struct run_args, cmd_run, .watch = cmd_watch)
 *	DEFINE("sys.doc", "Help.", doc_spec, struct doc_args, doc, .signature.needs_master = true)
 */
#define DEFINE(word, text, table, holder, ...) \
	{ \
		.signature.name = (word), .signature.summary = (text), .signature.args = (table), \
		.signature.args_size = sizeof(holder), .run = __VA_ARGS__ \
	}
#define DEFINE_WITHOUT_ARGS(word, text, ...) \
	{ \
		.signature.name = (word), .signature.summary = (text), .run = __VA_ARGS__ \
	}

/* Only the agent knows the home directories. Until it has said how, "~" stays in an ARG_PATH. */
typedef const char *home_expander(void *context, struct arena *, const char *path, struct err *);
void args_set_home_expander(home_expander *, void *context);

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
/* Parses a file mode, as the binder does for ARG_MODE. */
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
