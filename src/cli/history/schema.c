#include "cli/history/schema.h"

#define TEXT_OF(number) #number
#define SET_VERSION(number) "PRAGMA user_version = " TEXT_OF(number)

/*
 * `results` and `changes` are the tables that grow large. They are ordered by host and then by
 * time, so one host's history is one stretch of each, and they need no index. What repeats in them
 * is a number that stands for a row of a small table.
 */
const char schema[] =
    "CREATE TABLE runs (\n"
    "  run INTEGER PRIMARY KEY, id TEXT NOT NULL,\n"
    "  started INTEGER, ended INTEGER, updated INTEGER NOT NULL, status INTEGER,\n"
    "  operator TEXT, user TEXT, function TEXT, test BOOLEAN, cron BOOLEAN,\n"
    "  words JSON_TEXT, roots JSON_TEXT, options JSON_TEXT, directory TEXT,\n"
    "  configuration JSON_TEXT, has_returns BOOLEAN NOT NULL);\n"
    "CREATE INDEX runs_with_returns ON runs (updated) WHERE has_returns;\n"
    "CREATE TABLE hosts (host INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);\n"
    "CREATE TABLE outcomes (outcome INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);\n"
    "CREATE TABLE results (\n"
    "  host INTEGER, run INTEGER, step INTEGER, position INTEGER,\n"
    "  outcome INTEGER, changed BOOLEAN, milliseconds INTEGER, states INTEGER,\n"
    "  PRIMARY KEY (host, run, step)) WITHOUT ROWID;\n"
    "CREATE TABLE changes (\n"
    "  host INTEGER, run INTEGER, step INTEGER, position INTEGER, detail INTEGER NOT NULL,\n"
    "  PRIMARY KEY (host, run, step, position)) WITHOUT ROWID;\n"
    "CREATE TABLE details (\n"
    "  detail INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, last_run INTEGER NOT NULL,\n"
    "  key TEXT, function TEXT, id TEXT, name TEXT, sls TEXT, entry JSON_TEXT NOT NULL);\n"
    "CREATE TABLE returns (\n"
    "  run INTEGER, host INTEGER, step INTEGER, size INTEGER NOT NULL,\n"
    "  padding BLOB, zstd BLOB NOT NULL, UNIQUE (run, host, step));\n"
    "CREATE TABLE damaged_records (\n"
    "  name TEXT, updated INTEGER NOT NULL, contents BLOB NOT NULL);\n" SET_VERSION(SCHEMA_VERSION);

const char schema_additions[] =
    "CREATE TABLE IF NOT EXISTS steps (\n"
    "  run INTEGER, step INTEGER, name TEXT NOT NULL, PRIMARY KEY (run, step)) WITHOUT ROWID";
