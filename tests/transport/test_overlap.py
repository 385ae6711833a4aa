"""Several runs on one host."""
import os
import signal
import sys
from pathlib import Path

import pytest

from box import wait_until
from transport.support import Background, await_no_traces, traces

TREE = {"hold.sls": "'touch /w/held; until [ -e /w/go ]; do sleep 0.01; done': cmd.run",
        "quick.sls": "touch /w/quick: cmd.run"}


def hold(box):
    box.start_sshd()
    box.tree(TREE)
    holder = Background(box, "box", "state.apply", "hold")
    wait_until(Path("/w/held").exists)
    return holder


@pytest.mark.parametrize("words", [
    ["test.ping"], ["state.single", "cmd.run", "mkdir /run/alone && sleep 0.01; rmdir /run/alone"]])
def test_twenty_cold_runs_at_once_half_of_them_wiping(box, words):
    box.start_sshd()
    before = traces()
    runs = [Background(box, "box", *words, *["-w"] * (n % 2)) for n in range(20)]
    outcomes = [run.finish() for run in runs]
    assert [outcome.said for outcome in outcomes if outcome.status != 0] == []
    assert box.thinctl("-w", "box", "test.ping").status == 0
    await_no_traces(before)


def test_state_runs_take_turns(box):
    holder = hold(box)
    waiter = Background(box, "box", "state.apply", "quick")
    waiter.await_message("waiting: the host is busy with state.apply of root@box")
    assert box.thinctl("box", "test.ping").status == 0
    assert not Path("/w/quick").exists()
    Path("/w/go").touch()
    assert (holder.finish().status, waiter.finish().status) == (0, 0)


@pytest.mark.parametrize("words", [["queue=False"], ["--queue-timeout=0.3"]])
def test_one_that_will_not_wait_names_the_holder(box, words):
    hold(box)
    run = box.thinctl("box", "state.apply", "quick", *words)
    assert run.status == 20 and "the host is busy with state.apply of root@box" in run.stdout
    assert " s now" in run.stdout and not Path("/w/quick").exists()
    assert box.thinctl("box", "state.apply", "quick", "concurrent=True").status == 0


def test_a_wait_can_be_interrupted(box):
    hold(box)
    waiter = Background(box, "-W", "box", "state.apply", "quick")
    waiter.await_message("waiting")
    waiter.signal(signal.SIGINT)
    assert waiter.finish().status == 130 and len(os.listdir("/var/tmp")) == 1


@pytest.mark.parametrize("listens", [True, False])
def test_another_user_cannot_hold_the_lock(box, listens):
    box.tree(TREE)
    box.spawn(sys.executable, "-c", f"""if True:
        import signal, socket
        lock = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        lock.bind("\\0thinctl-lock/0")
        {listens} and lock.listen()
        signal.pause()""", user="nobody")
    wait_until(lambda: "thinctl-lock" in Path("/proc/1/net/unix").read_text())
    run = box.local("state.apply", "quick")
    assert run.status == 0 and "and is ignored" in run.stderr


def test_the_lock_is_the_machines_whatever_id_reaches_it(box):
    holder = hold(box)
    for reach in (["root@127.0.0.1"], ["--local"], ["--local", "--async"]):
        run = box.thinctl("--cron", *reach, "state.apply", "quick")
        assert run.status == 20 and "the host is busy" in run.stdout, run.said
    jid = box.call("--async", "--id=other", "state.apply", "quick")
    wait_until(lambda: b"waiting: " in next(Path("/var/tmp").glob(".thinctl-job-*")).read_bytes())
    assert not Path("/w/quick").exists()
    Path("/w/go").touch()
    assert holder.finish().status == 0
    assert box.call("--id=other", "jobs.lookup", jid, "wait=True")["status"] == "succeeded"


def test_hosts_of_one_run_share_the_lock_until_the_last_one_ends(box):
    box.start_sshd(**{name: {"host": "127.0.0.1"} for name in "abc"})
    # The first to arrive has the lock first, and leaves first.
    box.tree({**TREE, "t.sls": """
        it:
          cmd.run:
            - name: |
                mkdir /w/first && first=1
                touch /w/{{ grains.id }}
                until [ -e /w/a -a -e /w/b -a -e /w/c ]; do sleep 0.01; done
                until [ "$first" -o -e /w/go ]; do sleep 0.01; done"""})
    run = Background(box, "-l", "info", "--cron", "*", "state.apply", "t")
    run.await_message(": succeeded")
    assert "the host is busy" in box.local("state.apply", "quick", "queue=False").stdout
    Path("/w/go").touch()
    assert run.finish().status == 0
    assert box.local("state.apply", "quick", "queue=False").status == 0
