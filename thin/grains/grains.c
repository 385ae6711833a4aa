#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/merge.h"
#include "data/value.h"
#include "data/yaml.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/grains/grains.h"

#define SYSTEM_GRAINS "/etc/salt/grains"
#define USER_GRAINS ".local/state/thinctl/grains"

/* Slow grains are collected on demand: they need a program or the network, or are rarely read. */
static const struct slow_group {
	const char *names;
	void (*add)(struct task *, struct value *grains);
} slow_groups[] = {
	{ "fqdn domain", grains_add_fqdn },
	{ "fqdn_ip4 fqdn_ip6", grains_add_fqdn_addresses },
	{ "fqdns", grains_add_fqdns },
	{ "hwaddr_interfaces ip_interfaces ip4_interfaces ip6_interfaces", grains_add_interfaces },
	{ "ip_gw ip4_gw ip6_gw", grains_add_gateways },
	{ "osarch", grains_ask_dpkg },
	{ "biosreleasedate biosvendor biosversion boardname cpu_flags cpu_model efi "
	  "efi-secure-boot "
	  "kernelparams manufacturer productname serialnumber uuid",
	    grains_add_hardware },
	{ "gpus num_gpus", grains_add_gpus },
	{ "disks fibre_channel_host ssds zfs_support", grains_add_storage },
	{ "systemd", grains_add_systemd },
	{ "virtual virtual_subtype", grains_add_virtual },
};

/* The version of Salt, and of its Python, whose behaviour templates can count on. */
static const char salt_identity[] =
    "{master: salt, saltversion: '3006.0', saltversioninfo: [3006, 0], "
    "pythonversion: [3, 10, 0, final, 0], package: thinctl, ca_truststore: os}";

const char *
grains_own_file(struct task *t)
{
	struct user user;

	if (geteuid() == 0)
		return SYSTEM_GRAINS;
	if (!accounts_user(t, str_printf(t->arena, "%u", (unsigned)geteuid()), &user))
		user.home = getenv("HOME") != NULL ? getenv("HOME") : "/";
	return path_join(t->arena, user.home, USER_GRAINS);
}

struct value *
grains_read_file(struct task *t, const char *path)
{
	struct stat info;
	int exists = fs_probe(path, &info, t->err);

	if (exists < 0)
		return NULL;
	struct value *grains = exists ? yaml_load_file(t->arena, path, t->err) : value_none();
	if (grains == NULL || grains->kind == VALUE_DICT)
		return grains;
	if (grains->kind != VALUE_NONE)
		return err_null(
		    t->err, "%s must hold a mapping, not a %s", path, value_type_name(grains));
	return dict_new(t->arena);
}

static void
add_file(struct task *t, struct value *message, const char *path)
{
	const struct value *custom = grains_read_file(t, path);

	if (custom == NULL)
		dict_set_text(message, "grains_error", t->err->text);
	dict_extend(dict_get(message, "grains"), custom);
}

/* The last 31 bits of the SHA-256 of the host's ID. */
static int64_t
server_id(struct arena *ar, const char *id)
{
	struct str digest = str_of(digest_of(ar, DIGEST_SHA256, str_of(id)));
	int64_t number = 0;

	str_to_int(str_from(digest, digest.len - 8), 16, &number);
	return number & INT32_MAX;
}

static struct value *
slow_names(struct arena *ar, const struct value *known)
{
	struct value *names = list_new(ar);
	struct str name;

	for (size_t i = 0; i < COUNT_OF(slow_groups); i++)
		for (struct str rest = str_of(slow_groups[i].names); str_next_word(&rest, &name);)
			if (dict_find(known, value_str(ar, name)) == NULL)
				list_add(names, value_str(ar, name));
	return names;
}

struct value *
grains_refresh(struct task *t)
{
	struct value *message = dict_new(t->arena);
	struct value *grains = dict_ensure(message, "grains", VALUE_DICT);

	dict_set_text(grains, "id", t->agent->options.id);
	dict_set_int(grains, "server_id", server_id(t->arena, t->agent->options.id));
	dict_extend(grains, yaml_argument(t->arena, str_of(salt_identity)));
	grains_add_kernel(t, grains);
	grains_add_os(t, grains);
	grains_add_system(t, grains);
	grains_add_process(t, grains);
	grains_add_network(t, grains);
	add_file(t, message, SYSTEM_GRAINS);
	if (geteuid() != 0)
		add_file(t, message, grains_own_file(t));
	if (accounts_check(t) < 0)
		dict_set_text(message, "grains_error", t->err->text);

	dict_set(message, "slow_grains", slow_names(t->arena, grains));
	if (t->agent->grains == NULL)
		t->agent->grains = dict_new(t->agent->arena);
	merge_mirror(t->agent->arena, t->agent->grains, grains);
	return message;
}

struct value *
grains_collect_named(struct task *t, const struct value *names)
{
	struct value *grains = dict_new(t->arena);

	for (size_t i = 0; i < COUNT_OF(slow_groups); i++) {
		bool wanted = false;

		for (size_t k = 0; k < names->len; k++)
			wanted |= str_among(
			    value_show_text(t->arena, names->items[k]), slow_groups[i].names);
		if (wanted)
			slow_groups[i].add(t, grains);
	}
	return grains;
}

void
grains_add_custom(struct task *t, struct value *grains)
{
	const struct value *stored = grains_read_file(t, grains_own_file(t));

	for (size_t i = 0; stored != NULL && i < stored->len; i++)
		dict_take(grains, value_show_text(t->arena, stored->keys[i]));
	dict_extend(t->agent->grains, value_copy(t->agent->arena, grains));
}

bool
grains_family_among(const struct value *grains, const char *families)
{
	const char *family = dict_text(grains, "os_family");

	return family != NULL && str_among(family, families);
}
