/* The exit statuses of thinctl's programs. docs/usage.md says when each is given. */
#ifndef THINCTL_BASE_EXIT_STATUS_H
#define THINCTL_BASE_EXIT_STATUS_H

#define EXIT_HOST_FAILED 20
#define EXIT_USAGE 64
#define EXIT_SOFTWARE 70
#define EXIT_SIGNAL_BASE 128

#endif
