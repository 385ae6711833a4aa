/* The files of src/python/runtime/, which the build embeds in the master. */
#ifndef THINCTL_PYTHON_RUNTIME_H
#define THINCTL_PYTHON_RUNTIME_H

struct python_file {
	const char *path;
	const char *text;
};

/* Ends with a row of zeros. */
extern const struct python_file python_runtime[];

#endif
