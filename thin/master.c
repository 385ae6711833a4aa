#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/roles.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/store.h"
#include "wire/channel.h"

/* How much may wait in memory for its state's turn. */
#define KEPT_MAX (8 * MIB)

/* Any function may ask these questions, since a detached job is given their answers beforehand. */
#define ANSWERED_AHEAD "describe inputs list module"

struct link_lock {
	pthread_mutex_t mutex;
};

/* Checks and passes on a file as it arrives. */
struct receiver {
	struct sink sink;
	struct digest digest;
};

int
master_share_link(struct agent *agent, struct err *e)
{
	if (agent->lock != NULL)
		return 0;
	void *shared = mmap(NULL, sizeof(struct link_lock), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return err_sys(e, "cannot share memory");
	agent->lock = shared;
	proc_share_mutex(&agent->lock->mutex);
	return 0;
}

static void
lock_link(struct agent *agent)
{
	/* A holder that died may have left half a frame. */
	if (agent->lock != NULL && pthread_mutex_lock(&agent->lock->mutex) != 0)
		agent->channel.broken = true;
}

static void
unlock_link(struct agent *agent)
{
	if (agent->lock != NULL)
		pthread_mutex_unlock(&agent->lock->mutex);
}

int
master_tell(struct agent *agent, enum message_type type, const struct value *body, struct err *e)
{
	struct arena *ar = agent->is_detached ? arena_new() : NULL;

	lock_link(agent);
	int rc = channel_send(
	    &agent->channel, type, ar != NULL ? value_mask(ar, (struct value *)body) : body, e);
	unlock_link(agent);
	arena_free(ar);
	return rc;
}

/* Reads on to the answer even if `data` fails, so that the connection stays in step. */
static struct value *
await_answer(struct task *t, const struct sink *data)
{
	struct channel *channel = &t->agent->channel;
	struct value *answer = NULL;
	struct err data_error = { 0 };
	bool data_failed = false;

	for (bool waiting = true; waiting;) {
		struct arena *ar = arena_new();
		struct message message;

		if (channel_expect(channel, ar, &message, t->err) < 0) {
			waiting = false;
		} else if (message.type == MESSAGE_CALL) {
			t->agent->template_calls += dict_get(message.body, "function") != NULL;
			waiting = agent_answer(t->agent, ar, message.body, t->err) >= 0;
		} else if (message.type == MESSAGE_DATA && data != NULL &&
		    message.body->kind == VALUE_BYTES) {
			data_failed = data_failed ||
			    data->write(data->context, message.body->str, &data_error) < 0;
		} else {
			answer = channel_outcome(channel, &message, t->err);
			answer = answer != NULL ? value_copy(t->arena, answer) : NULL;
			waiting = false;
		}
		arena_free(ar);
	}
	if (data_failed)
		*t->err = data_error;
	return data_failed ? NULL : answer;
}

static struct value *
exchange(struct task *t, const char *ask, struct value *question, const struct sink *data)
{
	if (t->agent->is_detached)
		return err_null(
		    t->err, "this needs the master, which a detached job does not have");
	dict_set_text(question, "ask", ask);
	dict_set_text(question, "saltenv", t->saltenv);
	lock_link(t->agent);
	struct value *answer = channel_send(&t->agent->channel, MESSAGE_ASK, question, t->err) < 0 ?
	    NULL :
	    await_answer(t, data);
	unlock_link(t->agent);
	return answer;
}

void
master_permit(struct task *t, const struct signature *signature, const struct value *given)
{
	t->settings = signature->settings;
	t->may_ask_master = signature->needs_master || roles_sets_grains(signature) ||
	    roles_row_given(signature, given, ROLE_ASKS_MASTER | ROLE_PILLAR_KEY) != NULL ||
	    roles_engine(t->arena, signature, given) != NULL;
}

struct value *
master_ask(struct task *t, const char *ask, struct value *question)
{
	if (!t->may_ask_master && !str_among(ask, ANSWERED_AHEAD))
		return err_null(t->err,
		    "internal error: a function asked the master for '%s', but is not marked as "
		    "needing it",
		    dict_text(question, "function") != NULL ? dict_text(question, "function") :
							      ask);
	if (str_starts(str_of(ask), "reload_")) {
		t->agent->prepared_outdated = true;
		t->agent->settings = NULL;
		t->agent->facts_version++;
	}
	return exchange(t, ask, question, NULL);
}

/* Calls a function of the master's that has one argument. */
static struct value *
call_with_text(struct task *t, const char *function, const char *argument)
{
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "function", function);
	dict_set(question, "args", list_of(t->arena, value_text(t->arena, argument)));
	dict_set(question, "kwargs", dict_new(t->arena));
	return dict_get(exchange(t, "function", question, NULL), "return");
}

struct value *
master_setting(struct task *t, const char *name)
{
	struct agent *agent = t->agent;
	struct value *setting = dict_get(agent->settings, name);

	if (t->settings == NULL || !str_among(name, t->settings))
		return err_null(t->err,
		    "internal error: the function's signature lacks the setting '%s'", name);
	if (setting != NULL)
		return setting;
	setting = strcmp(name, SETTING_GRAINS) == 0 ?
	    exchange(t, "configured_grains", dict_new(t->arena), NULL) :
	    call_with_text(t, "config.option", name);
	if (setting == NULL)
		return NULL;
	if (agent->settings == NULL)
		agent->settings = dict_new(agent->arena);
	dict_set(agent->settings, name, value_copy(agent->arena, setting));
	return setting;
}

void
master_log(struct task *t, const char *level, const char *text)
{
	struct task aside = *t;
	struct err ignored;

	aside.err = &ignored;
	if (t->agent->is_detached)
		log_error("%s", text);
	else
		call_with_text(&aside, str_printf(t->arena, "log.%s", level), text);
}

static struct value *
ask_about(struct task *t, const char *ask, const char *url)
{
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "url", url);
	return master_ask(t, ask, question);
}

struct master_file
master_file_of(const struct value *description)
{
	return (struct master_file){
		.is_dir = value_is_text(dict_get(description, "kind"), "dir"),
		.mode = (int)dict_int(description, "mode", 0),
		.size = dict_int(description, "size", 0),
		.digest = dict_text(description, "digest"),
		.template_version = dict_text(description, "template_version"),
	};
}

int
master_describe(struct task *t, const char *url, struct master_file *file)
{
	const struct value *description =
	    dict_get(t->agent->files, str_printf(t->arena, "%s|%s", t->saltenv, url));

	if (description == NULL && (description = ask_about(t, "describe", url)) == NULL)
		return -1;
	*file = master_file_of(description);
	return value_given(description);
}

struct value *
master_list(struct task *t, const char *url)
{
	struct value *known =
	    dict_get(t->agent->files, str_printf(t->arena, "%s|list:%s", t->saltenv, url));
	/* A host that has mounted the master's files may have changed the directory. */
	bool may_be_stale = t->agent->has_changed_host && !t->agent->is_detached;

	return known != NULL && !may_be_stale ? known : ask_about(t, "list", url);
}

void
master_keep(struct agent *agent, const char *digest, struct str contents)
{
	/* Starting afresh bounds the memory; what is lost is only fetched again. */
	if (agent->kept_arena == NULL || arena_size(agent->kept_arena) > 2 * KEPT_MAX) {
		arena_free(agent->kept_arena);
		agent->kept_arena = arena_new();
		agent->kept = dict_new(agent->kept_arena);
	}
	dict_set(agent->kept, digest, value_bytes(agent->kept_arena, contents));
}

bool
master_has_kept(const struct agent *agent, const struct master_file *file)
{
	return file->size == 0 || agent->is_detached || dict_get(agent->kept, file->digest) != NULL;
}

static int
receive_piece(void *context, struct str piece, struct err *e)
{
	struct receiver *receiver = context;

	digest_add(&receiver->digest, piece);
	return receiver->sink.write(receiver->sink.context, piece, e);
}

int
master_fetch(struct task *t, const struct master_file *file, struct sink sink)
{
	struct receiver receiver = { .sink = sink };
	struct sink checked = { receive_piece, &receiver };

	if (file->digest == NULL)
		return err_set(t->err, "the source is a directory, not a file");
	if (sink_expect(sink, file->size, t->err) < 0)
		return -1;
	const struct value *kept = dict_get(t->agent->kept, file->digest);
	struct value *question = dict_new(t->arena);
	const char *stored = kept == NULL ? store_find(t, file->digest) : NULL;
	int rc = 0;

	dict_set_text(question, "digests", file->digest);
	digest_start(&receiver.digest, DIGEST_SHA256);
	if (kept != NULL)
		rc = receive_piece(&receiver, kept->str, t->err);
	else if (stored != NULL)
		rc = fs_stream(stored, checked, t->err);
	else if (file->size > 0 && exchange(t, "fetch", question, &checked) == NULL)
		rc = -1;
	if (rc < 0)
		return -1;
	if (strcmp(digest_finish(t->arena, &receiver.digest), file->digest) != 0)
		return err_set(t->err, "the source changed on the master during the run");
	return 0;
}

int
master_prefetch(struct task *t, const struct master_file *files, size_t count)
{
	struct value *sizes = dict_new(t->arena);
	struct value *question = dict_new(t->arena);
	struct buf all = buf_new(t->arena);
	struct sink sink = sink_to_buf(&all);
	int64_t total = 0;

	for (size_t i = 0; i < count; i++) {
		if (files[i].digest == NULL || master_has_kept(t->agent, &files[i]) ||
		    dict_get(sizes, files[i].digest) != NULL ||
		    total + files[i].size > (int64_t)KEPT_MAX)
			continue;
		dict_set_int(sizes, files[i].digest, files[i].size);
		total += files[i].size;
	}
	dict_set(question, "digests", dict_keys(t->arena, sizes));
	buf_room(&all, (size_t)total);
	if (sizes->len > 0 && exchange(t, "fetch", question, &sink) == NULL)
		return -1;

	/* If a file has changed its size, the pieces cannot be told apart. */
	struct str rest = buf_str(&all);
	for (size_t i = 0; i < sizes->len && all.len == (size_t)total; i++) {
		size_t size = (size_t)sizes->items[i]->integer;

		master_keep(t->agent, sizes->keys[i]->str.ptr, str_slice(rest, 0, size));
		rest = str_from(rest, size);
	}
	return 0;
}

struct value *
master_stream(struct task *t, const char *ask, struct value *question, struct sink sink)
{
	return exchange(t, ask, question, &sink);
}

int
master_download(struct task *t, const char *url, bool verify_ssl, struct sink sink)
{
	struct value *question = dict_new(t->arena);

	dict_set_text(question, "url", url);
	dict_set_bool(question, "verify_ssl", verify_ssl);
	return exchange(t, "download", question, &sink) != NULL ? 0 : -1;
}
