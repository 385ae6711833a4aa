#include <inttypes.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/approval/plan_file.h"
#include "cli/approval/proposal.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "fleet/review/seal.h"

#define FORMAT "thinctl plan"
#define PLAN_VERSION 1
#define PLAN_SIZE_MAX (64 * MIB)
/* Hosts share results, so a small file could otherwise stand for output without end. */
#define RESULTS_SIZE_MAX (1024 * MIB)
#define KEY_NAME_DIGITS 16

static const char *
key_name(struct arena *ar, struct str key)
{
	return str_dup(ar, (struct str){ seal_digest(ar, key, STR("name")), KEY_NAME_DIGITS });
}

/* It is of the values, so that a change of line ends or of spacing does no harm. */
static const char *
signature_of(struct arena *ar, const struct value *members, struct str key)
{
	struct value *rest = container_clone(ar, members);
	struct buf text = buf_new(ar);

	dict_take(rest, "signature");
	output_json_line(&text, rest);
	return seal_digest(ar, seal_subkey(ar, key, "signature"), buf_str(&text));
}

static bool
is_plain_text(const struct value *v)
{
	return value_is(v, VALUE_STR) && !str_has_nul(v->str);
}

static bool
is_command(const struct value *command)
{
	const struct value *words = dict_get(command, "words");

	for (size_t i = 0; value_is(words, VALUE_LIST) && i < words->len; i++)
		if (!is_plain_text(words->items[i]))
			return false;
	return value_is(words, VALUE_LIST) && value_is(dict_get(command, "options"), VALUE_DICT) &&
	    is_plain_text(dict_get(command, "directory")) &&
	    is_plain_text(dict_get(command, "function"));
}

/* `sizes` has one for each of the `count` states. Adds the size of the host's to `*total`. */
static bool
is_host(const struct value *host, const size_t *sizes, size_t count, uint64_t *total)
{
	const struct value *numbers = dict_get(host, "states");

	if (numbers == NULL)
		return dict_get(host, "return") != NULL && dict_get(host, "sealed") == NULL;
	if (numbers->kind != VALUE_LIST || !is_plain_text(dict_get(host, "sealed")))
		return false;
	for (size_t i = 0; i < numbers->len; i++) {
		const struct value *number = numbers->items[i];

		if (number->kind != VALUE_INT || (uint64_t)number->integer >= count)
			return false;
		*total += sizes[number->integer];
	}
	return true;
}

static int
check_results(
    struct arena *ar, const struct value *states, const struct value *hosts, struct err *e)
{
	size_t *sizes = arena_array(ar, states->len + 1, sizeof(*sizes));
	struct buf text = buf_new(ar);
	uint64_t total = 0;

	for (size_t i = 0; i < states->len; i++) {
		if (!is_plain_text(dict_get(states->items[i], "key")))
			return err_set(e, "its state %zu is damaged", i);
		buf_truncate(&text, 0);
		output_json_line(&text, states->items[i]);
		sizes[i] = text.len;
	}
	for (size_t i = 0; i < hosts->len; i++)
		if (!is_plain_text(hosts->keys[i]) ||
		    !is_host(hosts->items[i], sizes, states->len, &total))
			return err_set(e, "its host '%.200s' is damaged", hosts->keys[i]->str.ptr);
	return total > RESULTS_SIZE_MAX ?
	    err_set(e, "its hosts' results add up to more than %zu MiB", RESULTS_SIZE_MAX / MIB) :
	    0;
}

static int
check_members(struct arena *ar, const struct value *members, struct err *e)
{
	const struct value *states = dict_get(members, "states");
	const struct value *hosts = dict_get(members, "hosts");
	int64_t version = dict_int(members, "version", 0);

	if (!value_is_text(dict_get(members, "format"), FORMAT))
		return err_set(e, "this is not a plan of thinctl's");
	if (version != PLAN_VERSION)
		return err_set(e,
		    "the plan has version %" PRId64 ", and this thinctl reads version %d", version,
		    PLAN_VERSION);
	if (!is_plain_text(dict_get(members, "id")) || dict_int(members, "created", 0) <= 0 ||
	    !is_command(dict_get(members, "command")) || !value_is(states, VALUE_LIST) ||
	    !value_is(hosts, VALUE_DICT))
		return err_set(e, "the plan is damaged");
	return check_results(ar, states, hosts, e);
}

static int
too_large(struct err *e)
{
	return err_set(e, "a plan may have %zu MiB at most", PLAN_SIZE_MAX / MIB);
}

static int
write_in(
    struct arena *ar, const char *path, const struct proposal *p, struct str key, struct err *e)
{
	struct value *members = dict_new_ordered(ar);
	struct buf text = buf_new(ar);

	dict_set_text(members, "format", FORMAT);
	dict_set_int(members, "version", PLAN_VERSION);
	dict_set_text(members, "key", key_name(ar, key));
	dict_extend(members, p->members);
	output_json_line(&text, members);
	/* JSON cannot hold every value, and the signature must be of what a reader finds. */
	if ((members = json_parse(ar, buf_str(&text), path, e)) == NULL ||
	    check_members(ar, members, e) < 0)
		return -1;
	dict_set_text(members, "signature", signature_of(ar, members, key));
	buf_truncate(&text, 0);
	output_json_line(&text, members);
	buf_add_char(&text, '\n');
	return text.len > PLAN_SIZE_MAX ? too_large(e) : fs_replace(path, buf_str(&text), 0600, e);
}

int
plan_file_write(const char *path, const struct proposal *p, struct str key, struct err *e)
{
	struct arena *ar = arena_new();
	int rc = write_in(ar, path, p, key, e);

	arena_free(ar);
	return rc;
}

static int
take_piece(void *context, struct str piece, struct err *e)
{
	struct buf *text = context;

	if (text->len + piece.len > PLAN_SIZE_MAX)
		return too_large(e);
	buf_add(text, piece);
	return 0;
}

int
plan_file_read(struct arena *ar, const char *path, struct proposal *p, struct err *e)
{
	struct buf text = buf_new(ar);
	struct stat info;

	if (stat(path, &info) == 0 && info.st_size > (off_t)PLAN_SIZE_MAX) {
		too_large(e);
		return err_wrap(e, "%s", path);
	}
	if (fs_stream(path, (struct sink){ take_piece, &text }, e) < 0)
		return e->sys != 0 ? -1 : err_wrap(e, "%s", path);
	if (!utf8_valid(buf_str(&text)) ||
	    !str_starts(str_trim(utf8_without_bom(buf_str(&text))), "{"))
		return err_set(e, "%s: this is not a plan of thinctl's", path);
	*p = (struct proposal){ .arena = ar,
		.members = json_parse(ar, utf8_without_bom(buf_str(&text)), path, e) };
	if (p->members == NULL) {
		/* The excerpt would be of a line that is the whole file. */
		e->text[strcspn(e->text, "\n")] = '\0';
		return err_wrap(e, "the plan is damaged");
	}
	return check_members(ar, p->members, e) < 0 ? err_wrap(e, "%s", path) : 0;
}

bool
plan_file_names_key(const struct proposal *p, struct str key)
{
	return value_is_text(dict_get(p->members, "key"), key_name(p->arena, key));
}

bool
plan_file_is_intact(const struct proposal *p, struct str key)
{
	struct arena *ar = arena_new();
	const char *given = dict_text(p->members, "signature");
	const char *right = signature_of(ar, p->members, key);
	bool is_intact = given != NULL && strlen(given) == strlen(right) &&
	    CRYPTO_memcmp(given, right, strlen(right)) == 0;

	arena_free(ar);
	return is_intact;
}
