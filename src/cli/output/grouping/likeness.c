#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/grouping/likeness.h"
#include "wire/random_names.h"

/*
 * A slot is SLOT_OPEN, its kind, its text and SLOT_CLOSE. Escaped text has neither byte. The kind
 * is in upper case once hosts have differed in the slot.
 */
#define SLOT_OPEN '\001'
#define SLOT_CLOSE '\002'

#define DAY ((int64_t)24 * 60 * 60)
/* For clocks that are slightly apart. More would hide a clock that is wrong. */
#define SLACK_SECONDS ((int64_t)2)
#define EPOCH_DIGITS 10
/* A lower process ID could as well be a count in the command's output. */
#define PID_DIGITS_MIN 3

enum slot_kind {
	SLOT_NAME = 'n',
	SLOT_SHORT_NAME = 's',
	SLOT_ADDRESS = 'a',
	SLOT_TIME = 't',
	SLOT_PID = 'p',
	SLOT_RANDOM = 'r',
};

struct slot {
	enum slot_kind kind;
	bool varies;
	struct str text;
};

struct scan {
	const struct incidentals *known;
	struct str line;
	bool of_file;
	bool dated; /* the line has a year */
	bool is_remark; /* a comment in a file, or a line of a log */
	bool has_had_time;
};

/* The byte at `at`, or NUL outside the text, which includes the position before 0. */
static unsigned char
byte_at(struct str text, size_t at)
{
	return at < text.len ? (unsigned char)text.ptr[at] : '\0';
}

static size_t
count_digits(struct str text, size_t at)
{
	size_t count = 0;

	while (isdigit(byte_at(text, at + count)))
		count++;
	return count;
}

static size_t
fraction_length(struct str text, size_t at)
{
	size_t digits = count_digits(text, at + 1);

	return digits > 0 && (byte_at(text, at) == '.' || byte_at(text, at) == ',') ? digits + 1 :
										      0;
}

/* Reads HH:MM:SS, but not from a longer row such as a MAC address. Returns its length, or 0. */
static size_t
read_clock(struct str text, size_t at, int64_t *seconds)
{
	size_t len = strlen("HH:MM:SS");

	*seconds = 0;
	for (size_t i = at; i < at + len; i += 3) {
		int64_t part = 0;

		if (count_digits(text, i) != 2 || (i + 2 < at + len && byte_at(text, i + 2) != ':'))
			return 0;
		str_to_int(str_slice(text, i, i + 2), 10, &part);
		*seconds = *seconds * 60 + part;
	}
	if ((byte_at(text, at - 1) == ':' && isxdigit(byte_at(text, at - 2))) ||
	    (byte_at(text, at + len) == ':' && isxdigit(byte_at(text, at + len + 1))))
		return 0;
	return len + fraction_length(text, at + len);
}

struct incidentals
incidentals_of(struct str host, int64_t started, int64_t ended)
{
	struct incidentals known = { .name = host,
		.started = started - SLACK_SECONDS,
		.ended = ended + SLACK_SECONDS,
		.pid = STR("") };
	struct tm local = { 0 };
	struct str rest;

	localtime_r(&(time_t){ (time_t)started }, &local);
	known.spans[CLOCK_UTC] =
	    (struct day_span){ known.started, known.ended - known.started + 1 };
	known.spans[CLOCK_MASTER] = known.spans[CLOCK_UTC];
	known.spans[CLOCK_MASTER].start += local.tm_gmtoff;
	str_cut(str_from(host, str_find_last(host, STR("@")) + 1), ":", &known.short_name, &rest);
	if (!str_only(known.short_name, ASCII_DIGITS "."))
		str_cut(known.short_name, ".", &known.short_name, &rest);
	return known;
}

void
incidentals_set_host_clock(struct incidentals *known, struct str start_time, double milliseconds)
{
	struct day_span *span = &known->spans[CLOCK_HOST];

	*span = (struct day_span){ 0, 0 };
	if (milliseconds >= 0 && milliseconds < DAY * 1000.0 &&
	    read_clock(start_time, 0, &span->start) > 0)
		span->seconds = (int64_t)(milliseconds / 1000) + SLACK_SECONDS;
}

static bool
is_during_run(const struct incidentals *known, int64_t clock)
{
	for (const struct day_span *span = known->spans; span < known->spans + CLOCK_COUNT; span++)
		if (((clock - span->start) % DAY + DAY) % DAY < span->seconds)
			return true;
	return false;
}

/* A time in a file may be a setting, so there it must be part of a date. */
static size_t
time_length(const struct scan *s, size_t at)
{
	size_t digits = count_digits(s->line, at);
	int64_t seconds;
	size_t len = read_clock(s->line, at, &seconds);

	if (len > 0 && (!s->of_file || s->dated) &&
	    (s->is_remark || is_during_run(s->known, seconds)))
		return len;
	if (digits >= EPOCH_DIGITS && (digits - EPOCH_DIGITS) % 3 == 0 &&
	    str_to_int(str_slice(s->line, at, at + EPOCH_DIGITS), 10, &seconds) &&
	    seconds >= s->known->started && seconds <= s->known->ended)
		return digits + fraction_length(s->line, at + digits);
	return 0;
}

static bool
comes_after(struct str text, size_t at, const char *words)
{
	size_t len = strlen(words);

	return at >= len && strncasecmp(text.ptr + at - len, words, len) == 0 &&
	    !isalnum(byte_at(text, at - len - 1));
}

static bool
has_word_at(struct str text, size_t at, struct str word)
{
	return word.len > 0 && !isalnum(byte_at(text, at - 1)) &&
	    !isalnum(byte_at(text, at + word.len)) &&
	    str_equal(str_slice(text, at, at + word.len), word);
}

static size_t
pid_length(const struct scan *s, size_t at)
{
	static const char *const labels[] = { "pid ", "pid=", "pid: ", "by process " };
	size_t digits = count_digits(s->line, at);

	if (s->of_file || isalnum(byte_at(s->line, at + digits)))
		return 0;
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (comes_after(s->line, at, labels[i]))
			return digits;
	if (s->has_had_time && byte_at(s->line, at - 1) == '[' &&
	    str_starts(str_from(s->line, at + digits), "]:"))
		return digits;
	return digits >= PID_DIGITS_MIN && has_word_at(s->line, at, s->known->pid) ? digits : 0;
}

/* A name that is a plain number cannot be told from a value. */
static size_t
name_length(struct str line, size_t at, struct str name)
{
	return has_word_at(line, at, name) && !str_only(name, ASCII_DIGITS) ? name.len : 0;
}

static size_t
address_length(const struct scan *s, size_t at)
{
	if (s->known->unreached &&
	    (comes_after(s->line, at, "connect to host ") ||
		comes_after(s->line, at, "resolve hostname ")))
		return strspn(s->line.ptr + at, ASCII_ALNUM ".-_");
	return 0;
}

/* The length of the slot that starts at `at`, or 0. */
static size_t
find_slot(const struct scan *s, size_t at, enum slot_kind *kind)
{
	bool is_number = isdigit(byte_at(s->line, at)) && !isdigit(byte_at(s->line, at - 1));
	size_t len;

	if ((len = address_length(s, at)) > 0)
		*kind = SLOT_ADDRESS;
	else if (!s->of_file && (len = random_names_length(s->line, at)) > 0)
		*kind = SLOT_RANDOM;
	else if ((len = name_length(s->line, at, s->known->name)) > 0)
		*kind = SLOT_NAME;
	else if ((len = name_length(s->line, at, s->known->short_name)) > 0)
		*kind = SLOT_SHORT_NAME;
	else if (is_number && (len = time_length(s, at)) > 0)
		*kind = SLOT_TIME;
	else if (is_number && (len = pid_length(s, at)) > 0)
		*kind = SLOT_PID;
	return len;
}

static bool
has_year(struct str line)
{
	for (size_t at = 0; at < line.len; at += MAX_OF(count_digits(line, at), 1))
		if (count_digits(line, at) == 4 && str_starts(str_from(line, at), "20"))
			return true;
	return false;
}

static bool
is_comment(struct str line)
{
	static const char *const openers[] = { "#", ";", "//", "/*", "<!--" };

	for (size_t i = 0; i < COUNT_OF(openers); i++)
		if (str_starts(str_trim(line), openers[i]))
			return true;
	return false;
}

/* As in "Dec 31 05:41:02 web1 nginx[812]: ...". */
static bool
is_logged(struct str line)
{
	size_t end = str_find(line, STR("]: "));

	return end != STR_NOT_FOUND && isdigit(byte_at(line, end - 1));
}

void
likeness_mark(struct buf *out, const struct incidentals *known, struct str line, bool of_file)
{
	struct scan s = { .known = known,
		.line = str_of(str_dup(out->arena, line)),
		.of_file = of_file,
		.dated = of_file && has_year(line),
		.is_remark = of_file ? is_comment(line) : is_logged(line) };
	size_t done = 0;

	s.line.len = line.len;
	for (size_t at = 0; at < line.len;) {
		enum slot_kind kind;
		size_t len = find_slot(&s, at, &kind);

		if (len > 0) {
			utf8_add_for_terminal(out, str_slice(line, done, at));
			buf_printf(out, "%c%c", SLOT_OPEN, kind);
			utf8_add_for_terminal(out, str_slice(line, at, at + len));
			buf_add_char(out, SLOT_CLOSE);
			done = at + len;
			s.has_had_time |= kind == SLOT_TIME;
			/* Only a log line's own stamp is incidental, not a time in its message. */
			s.is_remark &= of_file || !s.has_had_time;
		}
		at += MAX_OF(len, 1);
	}
	utf8_add_for_terminal(out, str_from(line, done));
}

/* If a slot starts at `at`, reads it and returns the position after it. Otherwise returns 0. */
static size_t
read_slot(struct str marked, size_t at, struct slot *slot)
{
	if (byte_at(marked, at) != SLOT_OPEN)
		return 0;
	size_t end = at + str_find(str_from(marked, at), (struct str){ &(char){ SLOT_CLOSE }, 1 });

	*slot = (struct slot){ (enum slot_kind)tolower(byte_at(marked, at + 1)),
		isupper(byte_at(marked, at + 1)) != 0, str_slice(marked, at + 2, end) };
	return end + 1;
}

static bool
is_name(const struct slot *slot)
{
	return slot->kind == SLOT_NAME || slot->kind == SLOT_SHORT_NAME;
}

/* Puts placeholders for the slots that vary, and for those of the `kinds`. */
static struct str
fill_slots(struct arena *ar, struct str marked, const char *kinds)
{
	struct buf out = buf_new(ar);

	for (size_t at = 0; at < marked.len;) {
		struct slot slot;
		size_t end = read_slot(marked, at, &slot);

		if (end == 0)
			buf_add_char(&out, marked.ptr[at]);
		else if (!slot.varies && strchr(kinds, (int)slot.kind) == NULL)
			buf_add(&out, slot.text);
		else if (slot.kind == SLOT_TIME || slot.kind == SLOT_PID)
			buf_add_text(&out, slot.kind == SLOT_TIME ? "<time>" : "<pid>");
		else if (slot.kind == SLOT_RANDOM)
			buf_add_text(&out, RANDOM_NAMES_PLACEHOLDER);
		else
			buf_add_text(&out, "<host>");
		at = MAX_OF(end, at + 1);
	}
	return buf_str(&out);
}

struct str
likeness_key(struct arena *ar, struct str marked, bool with_name)
{
	static const char all[] = { SLOT_NAME, SLOT_SHORT_NAME, SLOT_ADDRESS, SLOT_TIME, SLOT_PID,
		SLOT_RANDOM, 0 };

	return fill_slots(ar, marked, with_name ? strchr(all, SLOT_ADDRESS) : all);
}

struct str
likeness_show(struct arena *ar, struct str sample)
{
	return fill_slots(ar, sample, "");
}

struct str
likeness_show_nameless(struct arena *ar, struct str sample)
{
	return fill_slots(ar, sample, (const char[]){ SLOT_NAME, SLOT_SHORT_NAME, 0 });
}

/* Steps over the edge of a slot, so that its text is compared as any other. */
static size_t
edge_length(struct str marked, size_t at)
{
	return byte_at(marked, at) == SLOT_OPEN ? 2 : byte_at(marked, at) == SLOT_CLOSE;
}

/* With `noted`, which is the sample's own bytes, it marks the slots that differ. */
static bool
align(struct str sample, struct str marked, bool of_one_host, char *noted)
{
	size_t i = 0;
	size_t k = 0;

	while (i < sample.len || k < marked.len) {
		struct slot ours;
		struct slot theirs;
		size_t our_end = read_slot(sample, i, &ours);
		size_t their_end = read_slot(marked, k, &theirs);

		if (our_end > 0 && their_end > 0 && ours.kind == theirs.kind &&
		    (ours.varies || of_one_host || !is_name(&ours))) {
			if (noted != NULL && !str_equal(ours.text, theirs.text))
				noted[i + 1] = (char)toupper((int)ours.kind);
			i = our_end;
			k = their_end;
			continue;
		}
		size_t our_edge = edge_length(sample, i);
		size_t their_edge = edge_length(marked, k);

		if ((our_end > 0 && ours.varies) ||
		    (our_edge + their_edge == 0 && byte_at(sample, i++) != byte_at(marked, k++)))
			return false;
		i += our_edge;
		k += their_edge;
	}
	return true;
}

bool
likeness_join(struct buf *sample, struct str marked, bool of_one_host)
{
	return align(buf_str(sample), marked, of_one_host, NULL) &&
	    align(buf_str(sample), marked, of_one_host, sample->ptr);
}
