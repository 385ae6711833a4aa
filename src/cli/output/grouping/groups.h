/*
 * Hosts, grouped by what was found on them. A finding's text is kept once, however many hosts have
 * it. groups.c collects the findings, and sections.c arranges them for printing.
 */
#ifndef THINCTL_CLI_OUTPUT_GROUPING_GROUPS_H
#define THINCTL_CLI_OUTPUT_GROUPING_GROUPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* In the order of printing: the worst comes last, where a terminal keeps it in sight. */
enum verdict {
	VERDICT_RETURNED, /* a function's value */
	VERDICT_CHANGED,
	VERDICT_PENDING,
	VERDICT_UNDONE, /* changed, and then rolled back */
	VERDICT_WARNED,
	VERDICT_FAILED,
	VERDICT_NOT_CHECKED,
	VERDICT_BLOCKED, /* the states that did not run, since a requisite had failed */
	VERDICT_REFUSED, /* the states did not compile */
	VERDICT_BUSY,
	VERDICT_UNREACHABLE,
	VERDICT_LOST,
	VERDICT_SKIPPED,
	VERDICT_COUNT,
};

/* The first byte of each line of a finding. */
enum line_kind {
	LINE_PLAIN = '=',
	LINE_COMMENT = '#',
	LINE_ADDED = '+',
	LINE_REMOVED = '-',
	LINE_CONTEXT = ' ',
	LINE_HUNK = '@',
	LINE_WARNING = '!',
	LINE_LACKED = '<', /* in a contrast: a line that only the first variant has */
	LINE_OWN = '>',
	LINE_NOTE = '(', /* thinctl's own words */
	LINE_UNSEEN = '?', /* it is not printed, and tells apart values that print alike */
};

struct finding {
	enum verdict verdict;
	const char *subject; /* a state's key, or "" */
	int64_t position; /* of that state in the run */
	struct str text; /* marked as in likeness.h: a title, which may be empty, and then lines */
};

struct group {
	enum verdict verdict;
	int64_t position;
	struct buf sample;
	struct value *hosts;
	size_t earlier; /* 1 + the index of the previous group with this subject, or 0 */
};

struct groups {
	struct arena *arena;
	struct group *items;
	size_t len;
	size_t capacity;
	struct value *by_text; /* digest of a key: 1 + a group's index */
	struct value *by_subject; /* the same for the latest group */

	struct value *hosts; /* a list of all */
	struct value *sound; /* those that ran states, of which none failed */
	size_t state_hosts;
	bool has_steps; /* of an orchestration, so a host is no exception for lacking a state */
	size_t unchanged; /* states, over all hosts */
	size_t blocked;
};

struct groups *groups_new(struct arena *) NONNULL_RESULT;
/* Returns the name to pass with the host's findings. */
struct value *groups_add_host(struct groups *, const char *id) NONNULL_RESULT;
/* Copies what it keeps. */
void groups_add(struct groups *, struct arena *scratch, struct value *host, const struct finding *);

struct shown_line {
	enum line_kind kind;
	bool varies; /* brief variants have another line in its place */
	struct str text;
};

enum variant_form {
	FORM_WHOLE,
	FORM_BRIEF, /* only the lines that replace those of the section's first variant */
	FORM_CONTRAST, /* a comparison with that variant */
};

/* What some hosts have in common. */
struct variant {
	struct value *hosts; /* sorted */
	struct shown_line *lines;
	size_t len;
	size_t capacity;
	bool rare;
	enum variant_form form;
};

/* One verdict on one state, or on hosts as a whole. */
struct section {
	enum verdict verdict;
	struct str title;
	int64_t position;
	struct variant *variants; /* the common ones first */
	size_t len;
	size_t capacity;
	size_t hosts;
};

struct sections {
	struct section *items;
	size_t len;
};

struct sections groups_arrange(struct arena *, const struct groups *);

#endif
