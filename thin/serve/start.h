/* The agent's entry point, for its own program and for a bundle's engine. */
#ifndef THINCTL_THIN_SERVE_START_H
#define THINCTL_THIN_SERVE_START_H

/* Returns the exit status. */
int agent_main(int argc, char **argv);

#endif
