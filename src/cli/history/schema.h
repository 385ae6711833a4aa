/* The tables of the history. docs/history.md describes them for the people who query them. */
#ifndef THINCTL_CLI_HISTORY_SCHEMA_H
#define THINCTL_CLI_HISTORY_SCHEMA_H

/* Version 1 was a JSON file for each run. */
#define SCHEMA_VERSION 2

/* SQL that makes them in an empty database. */
extern const char schema[];
/* What a database of this version may still lack. It does nothing in one that has it. */
extern const char schema_additions[];

#endif
