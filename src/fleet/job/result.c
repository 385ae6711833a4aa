#include "base/arena.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/result.h"

#define SSH_FAILURE 255

struct job_result
job_error(struct arena *ar, const char *reason)
{
	struct value *text = value_text(ar, reason);

	return (
	    struct job_result){ .outcome = HOST_FAILED, .value = text, .reason = text->str.ptr };
}

struct job_result
job_failure(struct arena *ar, enum host_outcome outcome, const char *reason)
{
	struct value *failure = dict_new(ar);

	dict_set_text(failure, "stdout", "");
	dict_set_text(failure, "stderr", reason);
	dict_set_int(failure, "retcode", SSH_FAILURE);
	return (struct job_result){
		.outcome = outcome, .value = failure, .reason = dict_text(failure, "stderr")
	};
}

bool
job_is_bare_failure(struct job_result result)
{
	return result.outcome >= HOST_BUSY && result.reason != NULL &&
	    dict_int(result.value, "retcode", 0) == SSH_FAILURE;
}

struct value *
job_result_for_record(struct job_result result)
{
	return result.masked != NULL ? result.masked : result.value;
}

static void
collect_secrets(struct arena *ar, struct value *found, const struct value *v)
{
	if (!value_is_container(v))
		mask_collect_secrets(ar, found, value_is_string(v) ? v->str : value_show(ar, v));
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		collect_secrets(ar, found, v->items[i]);
	value_ascend();
}

struct value *
job_given_secrets(struct arena *ar, const struct value *keywords)
{
	struct value *found = container_new(ar, VALUE_SET);

	if (keywords != NULL)
		collect_secrets(ar, found, keywords);
	return found;
}

struct job_result
job_result_copy(struct arena *ar, struct job_result result)
{
	result.value = value_copy(ar, result.value);
	if (result.masked != NULL)
		result.masked = value_copy(ar, result.masked);
	if (result.evidence != NULL)
		result.evidence = value_copy(ar, result.evidence);
	if (result.given_secrets != NULL)
		result.given_secrets = value_copy(ar, result.given_secrets);
	if (result.reason != NULL)
		result.reason = str_dup(ar, str_of(result.reason));
	if (result.boot != NULL)
		result.boot = str_dup(ar, str_of(result.boot));
	return result;
}

struct value *
job_result_encode(struct arena *ar, struct job_result result)
{
	struct value *body = dict_new(ar);

	dict_set_int(body, "outcome", result.outcome);
	dict_set_bool(body, "changed", result.changed);
	dict_set_bool(body, "was_idle", result.was_idle);
	dict_set(body, "value", result.value);
	if (result.secrecy != SECRETS_INTERNAL && secret_count() > 0)
		dict_set(body, result.secrecy == SECRETS_SHOWN ? "masked" : "value",
		    value_mask(ar, result.value));
	if (result.evidence != NULL)
		dict_set(body, "evidence", result.evidence);
	if (value_truthy(result.given_secrets))
		dict_set(body, "given_secrets", result.given_secrets);
	if (result.reason != NULL)
		dict_set(body, "reason", value_str(ar, secret_mask(ar, str_of(result.reason))));
	dict_set_text(body, "boot", result.boot);
	return body;
}

struct job_result
job_result_decode(const struct value *body)
{
	return (struct job_result){
		.outcome = (enum host_outcome)dict_int(body, "outcome", HOST_FAILED),
		.changed = value_truthy(dict_get(body, "changed")),
		.was_idle = value_truthy(dict_get(body, "was_idle")),
		.value = dict_get(body, "value"),
		.reason = dict_text(body, "reason"),
		.boot = dict_text(body, "boot"),
		.evidence = dict_get(body, "evidence"),
		.given_secrets = dict_get(body, "given_secrets"),
		.masked = dict_get(body, "masked"),
	};
}

struct value *
job_progress_encode(struct arena *ar, const struct state_event *event)
{
	struct value *body = dict_new(ar);

	if (event->tag != NULL) {
		dict_set_text(body, "tag", event->tag);
		dict_set(body, "data", event->data);
	} else if (event->begun != NULL) {
		dict_set_text(body, "begun", event->begun);
		dict_set_int(body, "of", (int64_t)event->planned);
	} else {
		dict_set_text(body, "name", event->ended.key);
		dict_set(body, "result", result_to_entry(ar, &event->ended));
	}
	return value_mask(ar, body);
}

struct state_event
job_progress_decode(const struct value *body)
{
	return (struct state_event){ .output = result_decode_output(body),
		.tag = dict_text(body, "tag"),
		.data = dict_get(body, "data"),
		.begun = dict_text(body, "begun"),
		.planned = (size_t)dict_int(body, "of", 0),
		.ended = result_from_entry(dict_text(body, "name"), dict_get(body, "result")) };
}
