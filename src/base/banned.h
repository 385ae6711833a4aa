/* Included in every source file by the build, so that calls of unsafe functions do not compile. */
#ifndef THINCTL_BASE_BANNED_H
#define THINCTL_BASE_BANNED_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef sprintf
#pragma GCC poison strcpy strcat strncpy strncat strtok sprintf vsprintf gets atoi atol
#pragma GCC poison popen mktemp tmpnam

#endif
