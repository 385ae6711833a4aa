"""Reads the history's database, as somebody who queries it would."""
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

DEFAULT_DIR = Path("/var/cache/salt/master/thinctl/history")


def query(folder, sql, *parameters):
    with closing(sqlite3.connect(f"file:{folder}/history.db?mode=rw", uri=True)) as db, db:
        return db.execute(sql, parameters).fetchall()


def recorded_text(folder=DEFAULT_DIR):
    """The bytes of every file, and the full returns unpacked, for a search for leaks."""
    files = b"".join(path.read_bytes() for path in folder.iterdir())
    packed = b"".join(blob for (blob,) in query(folder, "SELECT zstd FROM returns"))
    returns = packed and subprocess.run(["zstd", "-d"], input=packed, capture_output=True,
                                        check=True).stdout
    return (files + returns).decode(errors="replace")
