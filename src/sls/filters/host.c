/* The filters that inspect the host. Each calls an execution function. */

#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/text.h"
#include "sls/filters/filters.h"
#include "sls/filters/ip.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/source.h"

#define TEXT_BLOCK 512
#define BINARY_BLOCK 2048

/* The positional arguments end at the first NULL. */
#define ASK(c, name, ...) \
	ask((c), (name), (struct value *const[]){ __VA_ARGS__, NULL }, dict_new((c)->arena))

static struct value *
ask(struct builtin_call *c, const char *name, struct value *const *arguments,
    struct value *keywords)
{
	struct sls_call call = template_call(c->jinja);
	struct value *positional = list_new(c->arena);

	for (; *arguments != NULL; arguments++)
		list_add(positional, *arguments);
	return sls_function_call(&call, name, positional, keywords);
}

static struct value *
filter_which(struct builtin_call *c)
{
	return value_truthy(c->arg[0]) ? ASK(c, "cmd.which", c->arg[0]) : value_none();
}

static struct value *
filter_get_uid(struct builtin_call *c)
{
	const struct value *account = c->arg[0] != NULL ?
	    ASK(c, "user.info", c->arg[0]) :
	    sls_grains(template_call(c->jinja).host, "uid", c->err);

	if (account == NULL)
		return NULL;
	return dict_get(account, "uid") != NULL ? dict_get(account, "uid") : value_none();
}

static struct value *
filter_file_hashsum(struct builtin_call *c)
{
	return ASK(c, "file.get_hash", c->arg[0], c->arg[1]);
}

static struct value *
filter_list_files(struct builtin_call *c)
{
	struct value *found = ASK(c, "file.find", c->arg[0]);

	return found != NULL && found->len == 0 ? list_of(c->arena, c->arg[0]) : found;
}

/* The start of a regular file, or False if there is none. */
static struct value *
read_start(struct builtin_call *c, int64_t size)
{
	struct value *exists = ASK(c, "file.file_exists", c->arg[0]);

	if (!value_truthy(exists))
		return exists;
	return ASK(
	    c, "file.seek_read", c->arg[0], value_int(c->arena, size), value_int(c->arena, 0));
}

static struct value *
filter_is_empty(struct builtin_call *c)
{
	struct value *start = read_start(c, 1);

	return value_is_string(start) ? value_bool(start->str.len == 0) : start;
}

/* Whether more than three characters in ten are not plain ASCII. */
static bool
is_mostly_unusual(const struct value *block)
{
	size_t unusual = 0;

	for (size_t at = 0; at < block->str.len;) {
		uint32_t c = text_next(block, &at);

		unusual += c > '~' ||
		    (c < ' ' && !str_only(str_slice(block->str, at - 1, at), "\b\t\n\f\r"));
	}
	return 10 * unusual > 3 * text_length(block);
}

static struct value *
read_start_on_master(struct builtin_call *c, int64_t size)
{
	const char *path = value_show_text(c->arena, c->arg[0]);
	size_t room = size < 0 || size > (int64_t)MIB ? MIB : (size_t)size;

	if (!fs_is_file(path) || access(path, R_OK) < 0)
		return value_bool(false);
	return value_bytes(c->arena, fs_read_start(path, arena_alloc(c->arena, room + 1), room));
}

/* A top file can only mean the master's files, as that of Qubes OS does, and as in salt-ssh. */
static struct value *
filter_is_text_file(struct builtin_call *c)
{
	const struct sls_source *source = c->jinja->context;
	struct value *block = (source->is_top ? read_start_on_master : read_start)(
	    c, builtin_int(c->arg[1], TEXT_BLOCK));

	if (!value_is_string(block))
		return block;
	return value_bool(
	    !str_has_nul(block->str) && (utf8_valid(block->str) || !is_mostly_unusual(block)));
}

static struct value *
filter_is_bin_file(struct builtin_call *c)
{
	struct value *block = read_start(c, BINARY_BLOCK);

	if (!value_is_string(block))
		return block;
	return value_bool(str_has_nul(block->str) || !utf8_valid(block->str) ||
	    is_mostly_unusual(value_str(c->arena, block->str)));
}

static struct value *
filter_http_query(struct builtin_call *c)
{
	if (c->arg[1] != NULL)
		dict_set(c->arg[2], "method", c->arg[1]);
	return ask(c, "http.query", (struct value *const[]){ c->arg[0], NULL }, c->arg[2]);
}

static int
add_resolved(struct builtin_call *c, struct value *addresses, const char *function)
{
	const struct value *found = ASK(c, function, c->arg[0]);

	/* For a name that it cannot resolve, dnsutil returns a message instead of a list. */
	if (value_is_sequence(found))
		list_extend(addresses, found);
	return found != NULL ? 0 : -1;
}

/*
 * Returns the first address. `port` and `safe` are ignored: in Salt, `port` only prefers an address
 * that accepts a connection, and `safe` only chooses between two kinds of exception.
 */
static struct value *
filter_dns_check(struct builtin_call *c)
{
	struct value *addresses = list_new(c->arena);
	const struct value *ipv6 = c->arg[3];
	struct ip_address address;

	if (ip_parse(c->arg[0]->str, &address) && !address.has_prefix)
		list_add(addresses, c->arg[0]);
	else if (value_truthy(ipv6) && add_resolved(c, addresses, "dnsutil.AAAA") < 0)
		return NULL;
	if (addresses->len == 0 &&
	    (add_resolved(c, addresses, "dnsutil.A") < 0 ||
		(!value_given(ipv6) && add_resolved(c, addresses, "dnsutil.AAAA") < 0)))
		return NULL;
	if (addresses->len == 0)
		return err_null(c->err, "cannot resolve '%s'", c->arg[0]->str.ptr);
	return filters_bracket(c->arena, addresses->items[0]);
}

const struct jinja_builtin salt_host_filters[] = {
	{ "dns_check", "addr:s port safe? ipv6?", filter_dns_check, 0 },
	{ "file_hashsum", "path:s form:s?", filter_file_hashsum, 0 },
	{ "get_uid", "user:s?", filter_get_uid, 0 },
	{ "http_query", "url:s method:s? **kwargs", filter_http_query, 0 },
	{ "is_bin_file", "path:s", filter_is_bin_file, 0 },
	{ "is_empty", "filename:s", filter_is_empty, 0 },
	{ "is_text_file", "fp_:s blocksize:i?", filter_is_text_file, 0 },
	{ "list_files", "directory:s", filter_list_files, 0 },
	{ "which", "exe", filter_which, 0 },
	{ 0 },
};
