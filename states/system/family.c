#include "states/families.h"
#include "states/system/family.h"
#include "thin/family.h"
#include "thin/function.h"
#include "thin/state.h"

static const struct state_def *const states[] = {
	alias_states,
	alternatives_states,
	cron_file_states,
	cron_states,
	host_states,
	kmod_states,
	locale_states,
	mount_states,
	sysctl_states,
	timezone_states,
	NULL,
};

static const struct function_def *const functions[] = {
	alias_functions,
	alternatives_functions,
	cron_functions,
	disk_functions,
	hosts_functions,
	kmod_functions,
	locale_functions,
	mount_functions,
	status_functions,
	sysctl_functions,
	system_functions,
	timezone_functions,
	NULL,
};

const struct family family_system = { states, functions };
