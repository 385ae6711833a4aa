#include "states/families.h"
#include "thin/family.h"

const struct family *const agent_families[] = {
	&family_account,
	&family_ansible,
	&family_archive,
	&family_command,
	&family_deploy,
	&family_edit,
	&family_file,
	&family_grains,
	&family_jobs,
	&family_network,
	&family_pkg,
	&family_service,
	&family_system,
	&family_test,
	NULL,
};
