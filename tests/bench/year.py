"""Makes a year of half-hourly runs on 100 hosts out of one real run on the host h0."""
import sqlite3
from contextlib import closing

RUNS = 365 * 48
HOSTS = 100
# About once a day a run changes these many files on every host, each in a new way.
CHANGING_EVERY = 50
CHANGED_FILES = 3

SCRIPT = f"""
    CREATE TEMP TABLE earlier AS
      WITH RECURSIVE ago(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ago WHERE n < {RUNS} - 1)
      SELECT n, run - n * 1800000000 AS run, n % {CHANGING_EVERY} = 0 AS changed FROM ago, runs
      ORDER BY run;
    CREATE TEMP TABLE result AS SELECT * FROM results;
    CREATE TEMP TABLE sample AS SELECT * FROM details WHERE function = 'file.managed'
      LIMIT {CHANGED_FILES};
    WITH RECURSIVE other(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM other WHERE n < {HOSTS} - 1)
      INSERT INTO hosts (name) SELECT 'h' || n FROM other;
    INSERT INTO runs SELECT earlier.run,
      strftime('%Y%m%d%H%M%S', earlier.run / 1000000, 'unixepoch') || substr(id, 15),
      started - n * 1800, ended - n * 1800, updated - n * 1800, status, operator, user, function,
      test, 1, words, json_array(json_object('repository', '/srv/site', 'dirty', json('false'),
                                             'commit', printf('%040x', n / {CHANGING_EVERY}))),
      options, directory, configuration, n < 48 FROM runs CROSS JOIN earlier;
    INSERT INTO details SELECT NULL, lower(hex(randomblob(16))), run, key, function, id, name, sls,
      json_set(entry, '$.changes.diff', hex(randomblob(150))) FROM earlier, sample WHERE changed;
    INSERT INTO changes SELECT host, last_run, 0, detail % {CHANGED_FILES}, detail
      FROM details CROSS JOIN hosts WHERE last_run IN (SELECT run FROM earlier);
    INSERT INTO returns SELECT earlier.run, hosts.host, 0, size, padding, zstd
      FROM returns, earlier, hosts WHERE n < 48;
    -- In the order of real runs, which decides how full the pages get.
    INSERT INTO results SELECT hosts.host, earlier.run, 0, hosts.host, outcome, earlier.changed,
      milliseconds, states FROM result CROSS JOIN earlier CROSS JOIN hosts;
"""


def fill(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"BEGIN; {SCRIPT} COMMIT;")
        assert db.execute("SELECT count(*) FROM results").fetchone()[0] > (RUNS - 1) * HOSTS
