#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "data/yaml.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/tool.h"

static void
add_kernel(struct task *t, struct value *grains)
{
	struct utsname system;

	uname(&system);
	dict_set_text(grains, "kernel", system.sysname);
	dict_set_text(grains, "kernelrelease", system.release);
	dict_set_text(grains, "kernelversion", system.version);
	dict_set_text(grains, "cpuarch", system.machine);
	dict_set_text(grains, "nodename", system.nodename);
	dict_set_text(grains, "localhost", system.nodename);
	dict_set(grains, "host",
	    value_str(t->arena, (struct str){ system.nodename, strcspn(system.nodename, ".") }));
	dict_set_int(grains, "num_cpus", sysconf(_SC_NPROCESSORS_ONLN));
	dict_set_int(grains, "mem_total",
	    (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (int64_t)MIB);
}

static void
add_addresses(struct value *grains)
{
	struct value *ipv4 = dict_ensure(grains, "ipv4", VALUE_LIST);
	struct ifaddrs *all;
	char text[INET_ADDRSTRLEN];

	if (getifaddrs(&all) < 0)
		return;
	for (const struct ifaddrs *one = all; one != NULL; one = one->ifa_next) {
		if (one->ifa_addr == NULL || one->ifa_addr->sa_family != AF_INET)
			continue;
		inet_ntop(AF_INET, &((const struct sockaddr_in *)one->ifa_addr)->sin_addr, text,
		    sizeof(text));
		list_add_text(ipv4, text);
		list_add_text(dict_ensure(dict_ensure(grains, "ip4_interfaces", VALUE_DICT),
				  one->ifa_name, VALUE_LIST),
		    text);
	}
	freeifaddrs(all);
}

struct value *
grains_refresh(struct task *t)
{
	struct value *message = dict_new(t->arena);
	struct value *grains = dict_ensure(message, "grains", VALUE_DICT);

	dict_set_text(grains, "id", t->agent->options.id);
	dict_set_text(grains, "shell", getenv("SHELL") != NULL ? getenv("SHELL") : "/bin/sh");
	dict_set_text(grains, "saltversion", "3006.0");
	dict_set(grains, "saltversioninfo", yaml_argument(t->arena, STR("[3006, 0]")));
	add_kernel(t, grains);
	add_addresses(grains);
	grains_add_os(t, grains);
	dict_set(
	    message, "slow_grains", list_split(t->arena, value_text(t->arena, "fqdn,domain"), ","));
	t->agent->grains = value_copy(t->agent->arena, grains);
	return message;
}

struct value *
grains_collect_slow(struct task *t)
{
	struct value *grains = dict_new(t->arena);
	const char *fqdn = tool_output_optional(t, WORDS("hostname", "-f"));

	if (fqdn == NULL)
		fqdn = dict_text(t->agent->grains, "nodename");
	dict_set_text(grains, "fqdn", fqdn);
	dict_set_text(grains, "domain", strchr(fqdn, '.') != NULL ? strchr(fqdn, '.') + 1 : "");
	return grains;
}
