"""What the tests of the history share."""
import json
import os
from pathlib import Path

from box import write
from records import query

CACHE = "/w/cache"
HISTORY = Path(CACHE) / "thinctl/history"
UP, DOWN = {"host": "127.0.0.1"}, {"host": "127.0.0.1", "port": 9}
FILES = ["history.db", "history.db-shm", "history.db-wal"]


def runs(box, *words):
    """What --history gives, by ID."""
    run = box.thinctl("--history", "--out=json", *words)
    assert run.status == 0, run.said
    return json.loads(run.stdout)


def commands(box, *words):
    return [run["command"] for run in runs(box, *words).values()]


def shown(box, name):
    run = box.thinctl("--show-run", name, "--out=json")
    assert run.status == 0, run.said
    return run.by_host


def age(seconds):
    """Make every run so much older."""
    query(HISTORY, "UPDATE runs SET updated = updated - ?", seconds)


def enqueue(lines):
    """Leave a file in the queue, as a run does that is killed."""
    write(HISTORY / f"{lines[0]['id']}.queue", "".join(json.dumps(line) + "\n" for line in lines))


def waiting():
    return [name for name in os.listdir(HISTORY) if name.endswith(".queue")]
