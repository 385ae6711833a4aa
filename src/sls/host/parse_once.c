#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/str.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/jinja.h"
#include "jinja/packed.h"
#include "sls/host/host.h"
#include "sls/host/parse_once.h"

/* The shared form is several times as large as the text. */
#define SHARED_TEXT_MAX (256 * KIB)

struct yaml_text {
	struct arena *arena;
	struct str text;
	struct yaml_source source;
	struct value **loaded;
};

static bool
may_share(const struct sls_host *h, struct str text)
{
	return text.len <= SHARED_TEXT_MAX && sls_flag(h, "shortcuts");
}

static struct str
key_of(struct arena *ar, const char *kind, const char *detail)
{
	return str_of(str_printf(ar, "%s %s", kind, detail));
}

static int
pack_template(struct arena *ar, const void *context, struct str *packed, struct err *e)
{
	const struct template_text *t = context;
	const struct jinja_template *parsed = jinja_parse(ar, t->env, t->name, t->file, t->text, e);

	if (parsed == NULL)
		return -1;
	*packed = jinja_pack(ar, parsed);
	return 0;
}

struct jinja_template *
parse_template_once(
    struct sls_host *h, struct arena *ar, const struct template_text *t, struct err *e)
{
	if (!may_share(h, t->text))
		return jinja_parse(ar, t->env, t->name, t->file, t->text, e);
	struct arena *scratch = arena_new();
	struct str key = str_of(str_printf(
	    scratch, "jinja %s %s", digest_of(scratch, DIGEST_SHA256, t->text), t->syntax_key));
	struct jinja_template *parsed = NULL;
	struct str packed;

	if (memo_ask_cheap(scratch, (struct memo_question){ key, pack_template, t }, &packed, e) ==
	    0)
		parsed = jinja_unpack(ar, t->name, t->file, packed);
	arena_free(scratch);
	return parsed;
}

static int
offer_digest(UNUSED struct arena *ar, const void *digest, struct str *answer, UNUSED struct err *e)
{
	*answer = str_of(digest);
	return 0;
}

/* Returns 1 if the file's first text in this run had this digest, 0 if not, or -1. */
static int
is_first_text(struct arena *ar, const char *file, const char *digest, struct err *e)
{
	struct memo_question question = { key_of(ar, "first text", file), offer_digest, digest };
	struct str first;

	return memo_ask_cheap(ar, question, &first, e) < 0 ? -1 : str_is(first, digest);
}

static int
record_events(struct arena *ar, const void *context, struct str *events, struct err *e)
{
	const struct yaml_text *y = context;
	struct yaml_source source = y->source;
	struct buf record = buf_new(ar);

	source.record = &record;
	*y->loaded = yaml_load(y->arena, y->text, &source, e);
	*events = buf_str(&record);
	return *y->loaded != NULL ? 0 : -1;
}

struct value *
parse_yaml_once(
    struct sls_host *h, struct arena *ar, struct str text, struct yaml_source source, struct err *e)
{
	if (!may_share(h, text))
		return yaml_load(ar, text, &source, e);
	struct arena *scratch = arena_new();
	struct value *loaded = NULL;
	const char *digest = digest_of(scratch, DIGEST_SHA256, text);
	struct yaml_text y = { ar, text, source, &loaded };
	struct memo_question question = { key_of(scratch, "yaml", digest), record_events, &y };
	int rc = source.file != NULL ? is_first_text(scratch, source.file, digest, e) : 1;

	if (rc > 0)
		rc = memo_ask_cheap(scratch, question, &source.recorded, e);
	if (rc == 0 && loaded == NULL)
		loaded = yaml_load(ar, text, &source, e);
	arena_free(scratch);
	return loaded;
}
