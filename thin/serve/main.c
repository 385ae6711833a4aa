/* The agent's main(). */

#include "thin/serve/start.h"

int
main(int argc, char **argv)
{
	return agent_main(argc, argv);
}
