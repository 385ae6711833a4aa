/*
 * The families of states and execution functions. Each has a folder of its own, in which it defines
 * `family_NAME` from its tables:
 *
 *	const struct family family_alias = { STATE_TABLES(states), FUNCTION_TABLES(functions) };
 */
#ifndef THINCTL_STATES_FAMILIES_H
#define THINCTL_STATES_FAMILIES_H

#include <stddef.h>

#include "thin/family.h"

#define EACH_FAMILY(FAMILY) \
	FAMILY(account) \
	FAMILY(acl) \
	FAMILY(alias) \
	FAMILY(alternatives) \
	FAMILY(ansible) \
	FAMILY(archive) \
	FAMILY(blockdev) \
	FAMILY(cache) \
	FAMILY(command) \
	FAMILY(cron) \
	FAMILY(deploy) \
	FAMILY(docker) \
	FAMILY(edit) \
	FAMILY(event) \
	FAMILY(file) \
	FAMILY(firewall) \
	FAMILY(gem) \
	FAMILY(gpg) \
	FAMILY(grains) \
	FAMILY(hosts) \
	FAMILY(jobs) \
	FAMILY(keyboard) \
	FAMILY(kmod) \
	FAMILY(locale) \
	FAMILY(mount) \
	FAMILY(mysql) \
	FAMILY(network) \
	FAMILY(npm) \
	FAMILY(pkg) \
	FAMILY(postgres) \
	FAMILY(rabbitmq) \
	FAMILY(salt) \
	FAMILY(saltutil) \
	FAMILY(selinux) \
	FAMILY(service) \
	FAMILY(status) \
	FAMILY(supervisor) \
	FAMILY(sysctl) \
	FAMILY(system) \
	FAMILY(temp) \
	FAMILY(test) \
	FAMILY(timezone) \
	FAMILY(web) \
	FAMILY(x509)

#define DECLARE_FAMILY(name) extern const struct family family_##name;
EACH_FAMILY(DECLARE_FAMILY)

#define STATE_TABLES(...) ((const struct state_def *const[]){ __VA_ARGS__, NULL })
#define FUNCTION_TABLES(...) ((const struct function_def *const[]){ __VA_ARGS__, NULL })

#endif
