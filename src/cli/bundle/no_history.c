/* A bundle records nothing. This stands in for the keeper, so that the engine links no SQLite. */

#include "base/log.h"
#include "base/macros.h"
#include "cli/history/keeper.h"

void
keeper_main(UNUSED const struct config *c, UNUSED const struct job *job,
    UNUSED struct record *record, UNUSED int socket)
{
	log_fatal("a bundle has no history");
}
