#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/secret.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/url.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/signatures/signatures.h"
#include "sls/signatures/table.h"

/* Room for a member of any type that args_bind() stores. */
#define MEMBER_SIZE 8

static const char *
text_at(uint32_t offset)
{
	return offset != 0 ? packed_texts + offset : NULL;
}

static const struct signature *
unpack(struct arena *ar, const struct packed_signature *packed)
{
	struct signature *signature = ARENA_NEW(ar, struct signature);
	struct arg_spec *rows = arena_array(ar, packed->row_count + 1, sizeof(*rows));

	for (size_t i = 0; i < packed->row_count; i++) {
		const struct packed_row *row = &packed_rows[packed->first_row + i];

		rows[i] = (struct arg_spec){ .name = text_at(row->name),
			.type = row->type,
			.roles = row->roles,
			.offset = i * MEMBER_SIZE,
			.help = text_at(row->help),
			.fallback = text_at(row->fallback),
			.alias = text_at(row->alias),
			.setting = text_at(row->setting),
			.required = row->required };
	}
	*signature = (struct signature){ .name = text_at(packed->name),
		.args = rows,
		.args_size = (size_t)packed->row_count * MEMBER_SIZE,
		.settings = text_at(packed->settings),
		.needs_master = packed->needs_master,
		.writes_source = packed->writes_source };
	return signature;
}

static int
compare_name(const void *name, const void *packed)
{
	return strcmp(name, packed_texts + ((const struct packed_signature *)packed)->name);
}

/* `*unpacked` keeps those that were asked for, as long as the process lives. */
static const struct signature *
find(const struct packed_signature *table, size_t count, const struct signature ***unpacked,
    const char *name)
{
	static struct arena *lasting;
	const struct packed_signature *packed =
	    bsearch(name, table, count, sizeof(*table), compare_name);

	if (packed == NULL)
		return NULL;
	if (lasting == NULL)
		lasting = arena_new();
	if (*unpacked == NULL)
		*unpacked = arena_array(lasting, count, sizeof(const struct signature *));
	if ((*unpacked)[packed - table] == NULL)
		(*unpacked)[packed - table] = unpack(lasting, packed);
	return (*unpacked)[packed - table];
}

const struct signature *
signature_of_state(const char *name)
{
	static const struct signature **unpacked;
	const struct signature *found = find(packed_states, packed_states_count, &unpacked, name);

	if (found != NULL)
		return found;
	struct arena *ar = arena_new();

	found = find(packed_states, packed_states_count, &unpacked,
	    str_printf(ar, "%.*s.*", (int)strcspn(name, "."), name));
	arena_free(ar);
	return found;
}

const struct signature *
signature_of_function(const char *name)
{
	static const struct signature **unpacked;

	return find(packed_functions, packed_functions_count, &unpacked, name);
}

const struct signature *
signature_of_low(struct arena *ar, const struct value *low)
{
	static const struct signature unknown = { .name = "" };
	const struct signature *signature =
	    dict_get(low, "fun") != NULL ? signature_of_state(low_function(ar, low)) : NULL;

	return signature != NULL ? signature : &unknown;
}

bool
signatures_have_prefix(const char *prefix)
{
	for (size_t i = 0; i < packed_functions_count; i++)
		if (str_starts(str_of(text_at(packed_functions[i].name)), prefix))
			return true;
	return false;
}

void
signatures_consider_states(struct spelling *spelling)
{
	for (size_t i = 0; i < packed_states_count; i++)
		spell_consider(spelling, text_at(packed_states[i].name));
}

void
signatures_consider_functions(struct spelling *spelling)
{
	for (size_t i = 0; i < packed_functions_count; i++)
		spell_consider(spelling, text_at(packed_functions[i].name));
}

static void
note_texts(struct arena *ar, const struct value *v)
{
	if (value_is_container(v) && value_descend(v)) {
		for (size_t i = 0; i < v->len; i++)
			note_texts(ar, v->items[i]);
		value_ascend();
	} else if (v->kind > VALUE_BOOL && v->kind <= VALUE_BYTES && !slot_is(v)) {
		secret_note(v->kind == VALUE_BYTES ? v->str : value_show(ar, v));
	}
}

static void
note_url_password(struct arena *ar, const struct value *v)
{
	struct str user;
	struct str password;

	if (v->kind != VALUE_STR ||
	    !str_cut(url_parse(v->str.ptr).credentials, ":", &user, &password))
		return;
	secret_note(password);
	secret_note(url_unescape(ar, password));
}

void
signature_note_secrets(
    const struct signature *signature, const struct value *positional, const struct value *keywords)
{
	if (signature == NULL || roles_row(signature, ROLE_SECRET | ROLE_SERVER) == NULL)
		return;
	struct arena *ar = arena_new();
	const struct value *given = roles_by_name(ar, signature, positional, keywords);

	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++) {
		const struct value *argument = roles_given(row, given);

		if ((row->roles & ROLE_SECRET) != 0 && argument != NULL)
			note_texts(ar, argument);
		if ((row->roles & ROLE_SERVER) != 0 && argument != NULL)
			note_url_password(ar, argument);
	}
	arena_free(ar);
}
