"""A package manager may finish when a run is cut short. A command may only if its state says so."""
import os
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from transport.support import (ENDINGS, RELAY_PORT, Background, agent_pids, await_no_traces, kill,
                               pids, processes, start_relay, traces)

# It talks all the while, so that a closed pipe would end it.
SLOW = "touch /run/begun; until [ -e /run/go ]; do seq 9999; sleep 0.01; done; touch /run/ended"


def start_install(box, **host):
    box.start_sshd(box={"host": "127.0.0.1", "port": RELAY_PORT, **host})
    write("/run/slow/DEBIAN/control", """
        Package: slow
        Version: 1
        Architecture: all
        Maintainer: none
        Description: waits in its postinst
        """)
    write("/run/slow/DEBIAN/postinst", f"#!/bin/sh -e\n{SLOW}\n").chmod(0o755)
    sh("dpkg-deb -b /run/slow /srv/salt/slow.deb")
    box.tree({"t.sls": """
        slow: {pkg.installed: [sources: [slow: salt://slow.deb], refresh: False]}
        touch /run/next: cmd.run""", "u.sls": "a: test.nop"})
    relay = start_relay(box)
    before = traces()
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(Path("/run/begun").exists)
    return run, relay, before


@pytest.mark.parametrize("ending", ["link cut", "SIGTERM", "SIGKILL"])
def test_dpkg_finishes_under_the_lock_and_then_the_wipe_follows(box, ending):
    run, relay, before = start_install(box)
    end, status = ENDINGS[ending]
    end(run, relay)
    outcome = run.finish()
    assert outcome.status == status
    assert ending != "SIGTERM" or "left to finish" in outcome.stdout
    assert "is busy" in box.local("-W", "state.apply", "u", "queue=False").stdout
    Path("/run/go").touch()
    await_no_traces(before)
    assert sh("dpkg --audit slow") == "" and Path("/run/ended").exists()
    assert not Path("/run/next").exists()


def test_dpkg_outlives_a_killed_agent(box):
    run, relay, before = start_install(box)
    ENDINGS["agent killed"][0](run, relay)
    Path("/run/go").touch()
    assert run.finish().status == 20
    await_no_traces(before)
    assert sh("dpkg --audit slow") == "" and Path("/run/ended").exists()


def test_the_lock_and_the_wipe_wait_for_it_after_a_killed_janitor(box):
    box.start_sshd()
    quiet = SLOW.replace("seq 9999;", "")
    box.tree({"t.sls": f"careful: {{cmd.run: [name: '{quiet}', stop_grace: 600]}}"})
    before = traces()
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(Path("/run/begun").exists)
    kill(agent_pids()[:1])
    wait_until(lambda: any(" recover " in line and "sh -c" not in line
                           for line in processes().values()))
    wait_until(lambda: "thinctl-lock" in Path("/proc/1/net/unix").read_text())
    assert "is busy" in box.local("-W", "state.apply", "t", "queue=False").stdout
    Path("/run/go").touch()
    assert run.finish().status == 20 and Path("/run/ended").exists()
    await_no_traces(before)


@pytest.mark.parametrize("how", ["second Ctrl-C", "stop_grace"])
def test_it_is_ended_by(box, how):
    run, _, before = start_install(box, **({"stop_grace": 0.5} if how == "stop_grace" else {}))
    if how == "stop_grace":
        run.signal(signal.SIGTERM)
    else:
        run.interrupt_twice()
    run.finish()
    await_no_traces(before)
    assert not Path("/run/ended").exists()


def test_a_state_can_give_its_command_a_grace_that_the_others_lack(box):
    box.start_sshd()
    box.tree({"t.sls": f"""
        careful: {{cmd.run: [name: '{SLOW}', stop_grace: 600, parallel: True]}}
        sleep 901: cmd.run"""})
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(lambda: Path("/run/begun").exists() and pids("sleep 901"))
    run.signal(signal.SIGTERM)
    run.finish()
    wait_until(lambda: not pids("sleep 901"))
    Path("/run/go").touch()
    wait_until(lambda: not os.listdir("/var/tmp"))
    assert Path("/run/ended").exists()
    assert "number of seconds" in box.fails("cmd.run", "true", stop_grace="long")
