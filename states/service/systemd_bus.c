#include <endian.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/fs.h"
#include "base/local_socket.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/service/systemd_bus.h"
#include "thin/agent.h"

#define SOCKET_PATH "/run/systemd/private"
#define GREETING "\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n"
#define WELCOME "DATA\r\nOK "
#define WELCOME_SIZE (sizeof(WELCOME) - 1 + 32 + 2) /* with the server's ID, and CRLF */
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define PATIENCE_SECONDS 5
#define MESSAGE_MAX MIB
#define OWN_BYTE_ORDER (BYTE_ORDER == LITTLE_ENDIAN ? 'l' : 'B')
#define HEADER_ALIGNMENT 8

enum message_kind {
	KIND_CALL = 1,
	KIND_RETURN = 2,
	KIND_SIGNAL = 4,
};

enum header_field {
	FIELD_PATH = 1,
	FIELD_INTERFACE = 2,
	FIELD_MEMBER = 3,
	FIELD_SIGNATURE = 8,
};

/* The start of every message. Its fields follow, and then its body. */
struct header {
	char byte_order;
	uint8_t kind;
	uint8_t flags;
	uint8_t version;
	uint32_t body_size;
	uint32_t serial;
	uint32_t fields_size;
};

struct bus {
	struct arena *arena;
	int fd;
	uint32_t serial;
};

static bool
receive(const struct bus *bus, void *room, size_t size)
{
	return size == 0 || recv(bus->fd, room, size, MSG_WAITALL) == (ssize_t)size;
}

/* In a chroot or a container that shares /run, the socket is that of another system. */
static bool
is_own_systemd(int fd)
{
	struct ucred peer;
	struct stat own;
	struct stat its;

	return local_socket_peer(fd, &peer) && peer.pid == 1 && stat("/", &own) == 0 &&
	    stat("/proc/1/root", &its) == 0 && own.st_dev == its.st_dev && own.st_ino == its.st_ino;
}

/* The caller closes the descriptor, also after a failure. */
static bool
bus_open(struct task *t, const char *unit, struct bus *bus)
{
	static const struct sockaddr_un address = { AF_UNIX, SOCKET_PATH };
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	char welcome[WELCOME_SIZE];

	*bus = (struct bus){ .arena = t->arena, .fd = -1 };
	/* systemctl takes other names for patterns or paths, or escapes them. */
	if (!t->agent->options.shortcuts || !str_only(str_of(unit), ASCII_ALNUM ":_.@-") ||
	    getenv("SYSTEMD_OFFLINE") != NULL)
		return false;
	bus->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setsockopt(bus->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(bus->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	/* systemd would overlook a call that comes in one piece with the greeting. */
	return connect(bus->fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    is_own_systemd(bus->fd) && fd_write(bus->fd, STR(GREETING)) == 0 &&
	    receive(bus, welcome, sizeof(welcome)) &&
	    str_starts((struct str){ welcome, sizeof(welcome) }, WELCOME);
}

static void
align(struct buf *b, size_t to)
{
	buf_repeat(b, STR("\0"), (to - b->len % to) % to);
}

/* The length of a signature takes one byte, and that of any other text four. */
static void
add_text(struct buf *b, char type, const char *text)
{
	uint32_t len = (uint32_t)strlen(text);

	if (type == 'g') {
		buf_add_char(b, (int)len);
	} else {
		align(b, sizeof(len));
		buf_add(b, (struct str){ (const char *)&len, sizeof(len) });
	}
	buf_add(b, (struct str){ text, len + 1 });
}

static void
add_field(struct buf *b, enum header_field field, const char *type, const char *text)
{
	align(b, HEADER_ALIGNMENT);
	buf_add_char(b, (int)field);
	add_text(b, 'g', type);
	add_text(b, *type, text);
}

/* One call is made at a time, so the next message that is no signal answers it. */
static struct str
receive_answer(const struct bus *bus)
{
	struct header h;

	while (receive(bus, &h, sizeof(h)) && h.byte_order == OWN_BYTE_ORDER &&
	    MAX_OF(h.fields_size, h.body_size) <= MESSAGE_MAX) {
		size_t skipped = (h.fields_size + HEADER_ALIGNMENT - 1) & ~(HEADER_ALIGNMENT - 1U);
		char *rest = arena_array(bus->arena, skipped + h.body_size, 1);

		if (!receive(bus, rest, skipped + h.body_size))
			break;
		if (h.kind != KIND_SIGNAL)
			return (
			    struct str){ rest + skipped, h.kind == KIND_RETURN ? h.body_size : 0 };
	}
	return STR("");
}

/* Calls a method that takes only texts. Returns the answer's body, which is empty on failure. */
static struct str
call(struct bus *bus, const char *path, const char *interface, const char *method,
    const char *const *arguments)
{
	struct header h = { OWN_BYTE_ORDER, KIND_CALL, .version = 1, .serial = ++bus->serial };
	struct buf signature = buf_new(bus->arena);
	struct buf message = buf_new(bus->arena);
	struct buf body = buf_new(bus->arena);

	for (; *arguments != NULL; arguments++) {
		buf_add_char(&signature, 's');
		add_text(&body, 's', *arguments);
	}
	buf_repeat(&message, STR("\0"), sizeof(h));
	add_field(&message, FIELD_PATH, "o", path);
	add_field(&message, FIELD_INTERFACE, "s", interface);
	add_field(&message, FIELD_MEMBER, "s", method);
	add_field(&message, FIELD_SIGNATURE, "g", buf_text(&signature));
	h.fields_size = (uint32_t)(message.len - sizeof(h));
	h.body_size = (uint32_t)body.len;
	memcpy(message.ptr, &h, sizeof(h));
	align(&message, HEADER_ALIGNMENT);
	buf_add(&message, buf_str(&body));
	return fd_write(bus->fd, buf_str(&message)) == 0 ? receive_answer(bus) : STR("");
}

/* Decodes the only value in `bytes`, a text or a boolean. NULL for anything else. */
static const char *
decode(char type, struct str bytes)
{
	uint32_t number;

	if (bytes.len < sizeof(number))
		return NULL;
	memcpy(&number, bytes.ptr, sizeof(number));
	bytes = str_from(bytes, sizeof(number));
	if (type == 'b')
		return number != 0 ? "yes" : "no";
	return type == 's' && number < bytes.len && bytes.ptr[number] == '\0' ? bytes.ptr : NULL;
}

static const char *
read_property(struct bus *bus, const char *unit, const char *name)
{
	struct buf path = buf_new(bus->arena);

	buf_add_text(&path, MANAGER_PATH "/unit/");
	for (; *unit != '\0'; unit++)
		buf_printf(&path, "_%02x", (unsigned)*unit);
	struct str variant = call(bus, buf_text(&path), "org.freedesktop.DBus.Properties", "Get",
	    WORDS("org.freedesktop.systemd1.Unit", name));

	/* A signature of one letter fills four bytes, with its length, its NUL and the padding. */
	return variant.len > 4 && *variant.ptr == 1 ? decode(variant.ptr[1], str_from(variant, 4)) :
						      NULL;
}

static struct value *
read_unit(struct bus *bus, const char *unit, const char *names)
{
	struct value *state = dict_new(bus->arena);
	struct str rest = str_of(names);
	struct str field;

	while (str_next_field(&rest, ",", &field)) {
		const char *name = str_dup(bus->arena, field);
		const char *value = read_property(bus, unit, name);

		if (value == NULL)
			return NULL;
		dict_set_text(state, name, value);
	}
	/* The property UnitFileState would not do, since it misses links that were made by hand. */
	struct str answer = call(
	    bus, MANAGER_PATH, "org.freedesktop.systemd1.Manager", "GetUnitFileState", WORDS(unit));

	dict_set_text(state, SYSTEMD_BUS_FILE_STATE, decode('s', answer));
	return state;
}

/* The connection is not kept: systemd queues its signals there, and stalls if nobody reads them. */
struct value *
systemd_bus_ask(struct task *t, const char *unit, const char *names)
{
	struct bus bus;
	struct value *state = bus_open(t, unit, &bus) ? read_unit(&bus, unit, names) : NULL;

	fd_close(&bus.fd);
	return state;
}
