"""The history outlasts what happens to its runs and its file, and forgets what has expired."""
import json
import os
import random
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from box import sh, wait_until, write
from history.support import CACHE, FILES, HISTORY, UP, age, commands, enqueue, runs, shown, waiting
from records import query, recorded_text
from transport.support import Background, kill, pids, processes

# A build of the release 0.1.0 wrote these. The last is of a run that was killed.
VERSION1 = sorted(Path(__file__).with_name("version1").iterdir())
OLD = Path(CACHE) / "thinctl/runs"
YEAR = 365 * 86400


def raw_bytes():
    return b"".join(path.read_bytes() for path in HISTORY.iterdir())


def test_records_of_version_1_are_taken_over_whole(box):
    box.start_sshd(a=UP, b=UP)
    records = {path.stem: json.loads(write(OLD / path.name, path.read_bytes()).read_text())
               for path in VERSION1}
    box.call("test.ping")
    wait_until(lambda: runs(box) and not OLD.exists())
    for name, record in records.items():
        stored = shown(box, name)
        assert list(stored) == record["selected"]
        for host, result in record["hosts"].items():
            assert stored[host] == result["return"]
            assert query(HISTORY, """
                SELECT outcomes.name, changed, milliseconds / 1000.0 FROM results JOIN runs
                USING (run) JOIN hosts USING (host) JOIN outcomes USING (outcome)
                WHERE id = ? AND hosts.name = ?""", name, host) == [
                    (result["outcome"], result["changed"], result["seconds"])]
        plain = ["started", "ended", "status", "function", "test", "directory"]
        ((*values, options, words),) = query(
            HISTORY, f"SELECT {', '.join(plain)}, options, words FROM runs WHERE id = ?", name)
        assert values == [record.get(member) for member in plain]
        assert (json.loads(options), json.loads(words)) == (record["options"], record["words"])
    killed = VERSION1[-1].stem
    assert runs(box)[killed]["hosts"] == {"a": "succeeded", "b": "unfinished"}
    assert list(runs(box, "a", "--state=/w/a.txt")) == [path.stem for path in VERSION1[:2]]
    assert box.thinctl("--retry-failed", killed, "--out=json").by_host == {"b": ""}


def test_no_record_is_removed_before_it_is_stored(box):
    cut, holed, junk, foreign, written = (write(OLD / path.name, path.read_bytes())
                                          for path in VERSION1[:5])
    cut.write_bytes(cut.read_bytes()[:-200])
    holed.write_bytes(holed.read_bytes().replace(b'"a": {"outcome"', b"\0" * 20))
    junk.write_bytes(b"\xff{")
    damaged = {path.name: path.read_bytes() for path in (cut, holed, junk)}
    shutil.chown(foreign, "nobody")
    write(OLD / "notes", "mine")
    sh(f"mkdir {HISTORY}; mount -t tmpfs -o size=16k small {HISTORY}")
    assert box.thinctl("--history").status == 64 and len(os.listdir(OLD)) == 6
    sh(f"mount -o remount,size=9m {HISTORY}")
    with written.open("a"):
        said = box.thinctl("--history").stderr
    assert sorted(os.listdir(OLD)) == [foreign.name, written.name, "notes"]
    assert said.count("is damaged") == 3 and "another user's" in said
    assert dict(query(HISTORY, "SELECT name, contents FROM damaged_records")) == damaged
    found = runs(box)
    assert list(found) == [cut.stem, holed.stem, written.stem]
    assert found[holed.stem]["hosts"] == {"a": "unfinished", "b": "failed", "gone": "unreachable"}
    assert found[cut.stem]["hosts"]["gone"] == "unreachable"


def test_what_has_expired_is_gone_from_the_files(box):
    for _ in range(2):
        box.apply("marker-of-a-change: cmd.run", "--id=old")
    box.call("cmd.run", "head -c 30000 /dev/urandom | base64")
    assert query(HISTORY, "SELECT count(*) FROM details") == [(1,)]
    pieces = [blob[at:at + 24] for (blob,) in query(HISTORY, "SELECT zstd FROM returns")
              for at in range(16, len(blob) - 24, 100)]
    assert sum(piece in raw_bytes() for piece in pieces) > 200
    age(86401)
    with closing(sqlite3.connect(HISTORY / "history.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        box.call("test.ping")
        reader.rollback()
        wait_until(lambda: box.call("test.ping") and not (HISTORY / "unerased").exists())
        sh(f"cat {HISTORY}/* >/w/copy")
    assert not any(piece in Path("/w/copy").read_bytes() for piece in pieces)
    assert len(runs(box, "--state=marker*")) == 2

    age(YEAR)
    for keep in ({"keep_history": 0}, {"keep_jobs_seconds": 0}, {"keep_history": "400d"}):
        box.configure(cachedir=CACHE, **keep)
        box.call("test.true")
        assert len(runs(box, "old")) == 2
    box.configure(cachedir=CACHE)
    wait_until(lambda: box.call("test.true") and "test.ping" not in commands(box))
    assert "marker-of" not in recorded_text(HISTORY)
    assert query(HISTORY, "SELECT name FROM hosts") == [("box",)]


def test_no_return_is_in_a_page_that_rows_move_between(box):
    """There, SQLite's secure_delete leaves a piece of about one return in 400."""
    chance, leaf, zstd_magic = random.Random(1), b"\x0d", b"\x28\xb5\x2f\xfd"
    enqueue([{"id": "20261201000000000000", "directory": "/", "options": {}, "words": []},
             *({"host": f"h{size}", "outcome": "succeeded", "return": chance.randbytes(size).hex()}
               for size in range(0, 9000, 47))])
    assert len(runs(box)) == 1
    query(HISTORY, "PRAGMA wal_checkpoint(TRUNCATE)")
    file = (HISTORY / "history.db").read_bytes()
    pages = [file[at:at + 4096] for at in range(0, len(file), 4096)]
    assert {page.startswith(leaf) for page in pages if zstd_magic in page} == {False}


def test_runs_at_once_are_all_kept(box):
    os.umask(0)
    started = [Background(box, "--local", "test.echo", f"n{n}") for n in range(12)]
    assert [(run.status, run.stderr) for run in map(Background.finish, started)] == [(0, "")] * 12
    assert sorted(shown(box, name)["local"] for name in runs(box)) == sorted(
        f"n{n}" for n in range(12))
    assert sorted(os.listdir(HISTORY)) == FILES and not pids("thinctl")
    assert {path.stat().st_mode & 0o777 for path in HISTORY.iterdir()} == {0o600}
    (HISTORY / "history.db").chmod(0o666)
    assert "others can write" in box.thinctl("--retry-failed").stderr


def test_a_killed_run_keeps_the_hosts_that_had_finished(box):
    box.start_sshd(a=UP, b=UP)
    box.call("test.ping")
    run = Background(box, "-b1", "*", "cmd.run", "mkdir /w/once || sleep 901")
    wait_until(lambda: pids("sleep 901"))
    own = [pid for pid, line in processes().items() if line.startswith("/opt/thinctl/thinctl")]
    (keeper,) = wait_until(
        lambda: [pid for pid in own if "history.db" in sh(f"ls -l /proc/{pid}/fd")])
    assert len(own) > 2 and not sh(f"pgrep -P {keeper}", check=False)
    name = list(runs(box))[-1]
    assert "no result of this host yet" in shown(box, name)["b"]["stderr"]
    kill([keeper])
    run.signal(signal.SIGKILL)
    run.finish()
    with (HISTORY / f"{name}.queue").open("a") as queue:
        queue.write('{"host": "b", "outc')
    killed = runs(box)[name]
    assert (killed["hosts"], killed["status"]) == ({"a": "succeeded", "b": "unfinished"}, None)
    assert len(runs(box)) == 2 and not waiting()


def test_a_locked_database_holds_no_run_up(box):
    box.call("test.echo", "before")
    with closing(sqlite3.connect(HISTORY / "history.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        run = box.local("cmd.run", "exit 1")
        assert (run.status, run.stderr, len(waiting())) == (20, "", 1)
        listing = box.thinctl("--history")
        assert "before" in listing.stdout and "some runs are missing" in listing.stderr
        assert "database is locked" in box.thinctl("--retry-failed").stderr
    wait_until(lambda: box.call("test.ping") and not waiting())
    assert commands(box)[:3] == ["test.echo before", "cmd.run 'exit 1'", "test.ping"]


def test_a_full_disk_fails_the_run_but_stops_and_loses_nothing(box):
    sh(f"mkdir {HISTORY}; mount -t tmpfs -o size=1m small {HISTORY}")
    box.call("test.echo", "before")
    sh(f"cat /dev/zero >{HISTORY}/filler || truncate -s -4096 {HISTORY}/filler")
    run = box.local("test.echo", "queued")
    assert run.status == 0 and "a later one will store it" in run.stderr
    run = box.local("test.ping")
    assert (run.status, run.value) == (20, True) and "cannot write the record" in run.stderr
    assert commands(box) == ["test.echo before"]
    sh(f"truncate -s -8192 {HISTORY}/filler")
    run = box.local("cmd.run", "seq 9999")
    assert run.status == 20 and run.value.endswith("9999")
    sh(f"rm {HISTORY}/filler")
    assert [(run["command"], run["hosts"]["box"]) for run in runs(box).values()] == [
        ("test.echo before", "succeeded"), ("test.echo queued", "succeeded"),
        ("cmd.run 'seq 9999'", "unfinished")]
    sh(f"mount -o remount,ro {HISTORY}")
    assert box.local("test.ping").status == 20


@pytest.mark.parametrize("table, left", [("returns", 2), ("sqlite_schema", 0)])
def test_a_damaged_database_is_set_aside_and_read_as_far_as_it_goes(box, table, left):
    box.apply("/w/d: file.directory")
    box.call("test.echo", "before")
    pages = dict(query(HISTORY, "SELECT name, rootpage FROM sqlite_schema"))
    query(HISTORY, "PRAGMA wal_checkpoint(TRUNCATE)")
    with (HISTORY / "history.db").open("r+b") as file:
        file.seek((pages.get(table, 1) - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged = (HISTORY / "history.db").read_bytes()
    run = box.local("test.echo", "after")
    assert run.status == 0 and "it is kept as" in run.stderr
    assert commands(box) == ["state.apply t", "test.echo before"][:left] + ["test.echo after"]
    assert len(runs(box, "--state=/w/d")) == left // 2
    (kept,) = HISTORY.glob("damaged-*.db")
    assert table == "returns" or kept.read_bytes() == damaged


def test_a_newer_schema_is_left_alone(box):
    box.call("test.ping")
    query(HISTORY, "PRAGMA user_version = 3")
    run = box.local("test.ping")
    assert run.status == 0 and "has version 3" in run.stderr and len(waiting()) == 1
    assert box.thinctl("--history").status == 64


def test_a_git_that_hangs_is_not_waited_for(box):
    write("/usr/local/bin/git", "#!/bin/sh\nexec sleep 902\n").chmod(0o755)
    sh("mkdir /srv/salt/.git")
    box.call("test.ping")
    assert commands(box) == ["test.ping"]
    wait_until(lambda: not pids("sleep 902"))
