#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/curl.h"
#include "base/fs.h"
#include "base/pulse.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/fields.h"
#include "thin/gate.h"
#include "thin/master.h"

#define DEFAULT_URL "unix:///var/run/docker.sock"
/* The version that this client is written for. An older server is asked in its own. */
#define API_VERSION "1.44"
#define GET_PATIENCE 60
#define NAME_CHARACTERS ASCII_ALNUM "_.-"

static const char *
format_path(struct task *t, const char *format, va_list ap)
{
	struct buf path = buf_new(t->arena);

	for (; *format != '\0'; format++) {
		if (*format != '%') {
			buf_add_char(&path, *format);
			continue;
		}
		const char *text = va_arg(ap, const char *);
		const char *allowed = *++format == 'N' ? NAME_CHARACTERS : NAME_CHARACTERS "/:@";

		if (text == NULL)
			text = "";
		if (*format != 'Q' &&
		    (strspn(text, ASCII_ALNUM) == 0 || !str_only(str_of(text), allowed) ||
			strstr(text, "/.") != NULL || strstr(text, "//") != NULL)) {
			err_format(t->err, "Docker does not allow the name %s",
			    value_repr(t->arena, value_text(t->arena, text)));
			t->err->sys = EINVAL;
			return NULL;
		}
		for (; *text != '\0'; text++)
			buf_printf(&path, strchr(allowed, *text) != NULL ? "%c" : "%%%02X",
			    (unsigned char)*text);
	}
	return buf_text(&path);
}

const char *
docker_path(struct task *t, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	const char *path = format_path(t, format, ap);
	va_end(ap);
	return path;
}

static int
open_socket(struct task *t)
{
	const struct value *setting = master_setting(t, "docker.url");
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (setting == NULL)
		return -1;
	const char *url =
	    value_truthy(setting) ? value_show_text(t->arena, setting) : getenv("DOCKER_HOST");
	struct str path = str_of(url != NULL && *url != '\0' ? url : DEFAULT_URL);

	if (!str_skip(&path, "unix://") || path.len + 1 >= sizeof(address.sun_path))
		return err_set(
		    t->err, "docker.url or DOCKER_HOST must be unix:// and a short path");
	/* People also write unix://var/run/docker.sock. */
	str_skip(&path, "/");
	address.sun_path[0] = '/';
	memcpy(address.sun_path + 1, path.ptr, path.len);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		err_format_sys(t->err, "cannot reach Docker at %s", address.sun_path);
		/* A missing socket must not pass for a missing container. */
		t->err->sys = 0;
		fd_close(&fd);
	}
	return fd;
}

struct connection {
	int fd;
	double patience;
};

static int
await(const struct connection *c, short event, struct err *e)
{
	int64_t deadline = clock_deadline(c->patience);
	struct pollfd ready = { .fd = c->fd, .events = event };

	while (pulse(e) == 0) {
		if (poll(&ready, 1, pulse_timeout(clock_poll_timeout(deadline))) > 0)
			return 0;
		if (clock_poll_timeout(deadline) == 0)
			return err_set(e, "Docker has not answered for %g seconds", c->patience);
	}
	return -1;
}

static int
send_piece(void *context, struct str piece, struct err *e)
{
	const struct connection *c = context;

	while (piece.len > 0) {
		if (await(c, POLLOUT, e) < 0)
			return -1;
		ssize_t sent = send(c->fd, piece.ptr, piece.len, MSG_NOSIGNAL);

		/* A server that hangs up early says why in its answer. */
		if (sent < 0 && errno != EAGAIN)
			return errno == EPIPE ? 0 : err_sys(e, "cannot write to Docker");
		piece = str_from(piece, (size_t)MAX_OF(sent, 0));
	}
	return 0;
}

static int
receive(const struct connection *c, struct buf *answer, struct err *e)
{
	while (answer->len <= FS_READ_MAX) {
		if (await(c, POLLIN, e) < 0)
			return -1;
		ssize_t got = read(c->fd, buf_room(answer, 16 * KIB), 16 * KIB);

		if (got == 0 || (got < 0 && errno == ECONNRESET))
			return 0;
		if (got < 0 && errno != EAGAIN)
			return err_sys(e, "cannot read from Docker");
		buf_commit(answer, (size_t)MAX_OF(got, 0));
	}
	return err_set(e, "Docker's answer is larger than %zu MiB", FS_READ_MAX / MIB);
}

static int
refusal(struct task *t, int status, struct str body)
{
	const char *message = dict_text(json_parse(t->arena, body, NULL, t->err), "message");
	struct str said = str_trim(message != NULL ? str_of(message) : body);

	err_format(t->err, "Docker answered %d: %.*s", status, STR_ARG(said));
	t->err->sys = status == 404 ? ENOENT : 0;
	return -1;
}

/* With HTTP/1.0 an answer is not chunked, and ends when the server hangs up. */
static int
exchange(struct task *t, const struct docker_request *q, struct str *head, struct str *body)
{
	struct buf json = buf_new(t->arena);
	struct buf text = buf_new(t->arena);
	struct stat archive = { 0 };

	if (q->json != NULL && json_write(&json, q->json, (struct json_format){ 0 }, t->err) < 0)
		return -1;
	if (q->archive != NULL && stat(q->archive, &archive) < 0)
		return err_sys(t->err, "cannot read %s", q->archive);
	buf_printf(&text, "%s %s HTTP/1.0\r\nHost: docker\r\n", q->method, q->path);
	if (q->header != NULL)
		buf_printf(&text, "%s\r\n", q->header);
	buf_printf(&text, "Content-Type: application/%s\r\nContent-Length: %lld\r\n\r\n%s",
	    q->archive != NULL ? "x-tar" : "json", (long long)json.len + archive.st_size,
	    buf_text(&json));

	struct connection c = { open_socket(t), q->patience };
	struct buf answer = buf_new(t->arena);
	bool failed = c.fd < 0 || send_piece(&c, buf_str(&text), t->err) < 0 ||
	    (q->archive != NULL &&
		fs_stream(q->archive, (struct sink){ send_piece, &c }, t->err) < 0) ||
	    receive(&c, &answer, t->err) < 0;
	int64_t status;

	fd_close(&c.fd);
	if (failed)
		return -1;
	if (!str_cut(buf_str(&answer), "\r\n\r\n", head, body) || !str_starts(*head, "HTTP/1.") ||
	    !str_to_int(str_slice(*head, 9, 12), 10, &status))
		return err_set(t->err, "Docker hung up without an answer");
	/* 304 means that a container is started or stopped already. */
	return status < 300 || status == 304 ? 0 : refusal(t, (int)status, *body);
}

/* A header of the server's answer to a ping, or NULL. */
static const char *
greeting(struct task *t, const char *header)
{
	const struct docker_request ping = { "GET", "/_ping", .patience = GET_PATIENCE };
	const struct value *known = gate_recall(t, "docker");
	struct str head;
	struct str name;
	struct str value;

	if (known != NULL)
		head = known->str;
	else if (exchange(t, &ping, &head, &value) == 0)
		gate_remember(t, "docker", value_bytes(t->arena, head));
	else
		return NULL;
	str_next_line(&head, &value);
	while (curl_next_header(&head, &name, &value))
		if (strcasecmp(str_dup(t->arena, name), header) == 0)
			return str_dup(t->arena, value);
	return err_null(t->err, "the server on Docker's socket names no %s", header);
}

bool
docker_is_podman(struct task *t)
{
	return greeting(t, "Libpod-API-Version") != NULL;
}

static const char *
api_version(struct task *t)
{
	const struct value *setting = master_setting(t, "docker.version");

	if (setting == NULL)
		return NULL;
	const char *version = value_truthy(setting) && !value_is_text(setting, "auto") ?
	    value_show_text(t->arena, setting) :
	    greeting(t, "API-Version");

	if (version == NULL) {
		t->err->sys = 0;
		return NULL;
	}
	return docker_path(t, "/v%N", strverscmp(version, API_VERSION) < 0 ? version : API_VERSION);
}

int
docker_send(struct task *t, struct docker_request q, struct str *body)
{
	struct str head;

	if (q.path == NULL || (strcmp(q.method, "GET") != 0 && gate_check(t, "Docker") < 0))
		return -1;
	const char *version = api_version(t);

	if (version == NULL)
		return -1;
	q.path = str_printf(t->arena, "%s%s", version, q.path);
	return exchange(t, &q, &head, body);
}

struct value *
docker_follow(struct task *t, struct docker_request q)
{
	struct value *messages = list_new(t->arena);
	struct str body;
	struct str line;

	if (docker_send(t, q, &body) < 0)
		return NULL;
	while (str_next_line(&body, &line)) {
		if (str_trim(line).len == 0)
			continue;
		struct value *message = json_parse(t->arena, line, "Docker's answer", t->err);
		const char *error = docker_text(message, "errorDetail.message");

		if (message == NULL)
			return NULL;
		if (*error != '\0' || *(error = docker_text(message, "error")) != '\0')
			return err_null(t->err, "%s", error);
		list_add(messages, message);
	}
	return messages;
}

static struct value *
ask(struct task *t, struct docker_request q, const char *format, va_list ap)
{
	struct str body;

	q.path = format_path(t, format, ap);
	if (docker_send(t, q, &body) < 0)
		return NULL;
	/* Podman answers some changes with a bare OK. */
	if (q.method[0] != 'G' && !str_starts(body, "{"))
		return value_none();
	return json_parse(t->arena, body, "Docker's answer", t->err);
}

struct value *
docker_get(struct task *t, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	struct value *answer =
	    ask(t, (struct docker_request){ "GET", .patience = GET_PATIENCE }, format, ap);
	va_end(ap);
	return answer;
}

struct value *
docker_post(struct task *t, const struct value *json, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	struct value *answer = ask(t, (struct docker_request){ "POST", .json = json }, format, ap);
	va_end(ap);
	return answer;
}

int
docker_delete(struct task *t, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	struct value *answer = ask(t, (struct docker_request){ .method = "DELETE" }, format, ap);
	va_end(ap);
	return answer != NULL ? 0 : -1;
}
