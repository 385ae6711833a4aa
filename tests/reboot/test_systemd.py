"""Reboots in the middle of a plan, on a real systemd."""
import signal
from pathlib import Path

import pytest

from box import sh, wait_until, write
from reboot.support import Host, log, note
from transport.support import Background

SIMPLE = f"""
    before: {note("before")}
    again: system.reboot
    after: {note("after")}
    """


@pytest.fixture
def host(box):
    host = Host(box)
    with host.stack:
        host.boot()
        yield host


def outcomes(run):
    return {name: state["result"] for name, state in run.states.items()}


def test_a_plan_goes_on_after_each_reboot(host):
    host.box.tree({"conf.jinja": "{{ grains.nodename }} {{ accumulator.lines | join(',') }}\n",
                   "name.jinja": "{{ grains.nodename }}\n",
                   "_modules/own.py": "def word():\n    return 'python'\n"})
    run = host.start(f"""
        first: {note("first")}
        python: {{module.run: [own.word: []]}}
        broken: test.fail_without_changes
        slow: {{cmd.run: [name: 'until grep -q drain /w/log; do sleep 0.1; done; sleep 0.5;
            echo slow $(hostname) >>/w/log', parallel: True]}}
        lines: {{file.accumulated: [filename: /w/conf, text: kept, require_in: [file: /w/conf]]}}
        kept: {{file.managed: [name: '__slot__:salt:test.echo(/w/d/kept)', makedirs: True]}}
        drain: {{cmd.run: [name: 'echo drain $(hostname) >>/w/log', prereq: [system: kernel]]}}
        needs it: {{cmd.run: [name: 'echo needs $(hostname) >>/w/log', onchanges: [kernel]]}}
        kernel:
          system.reboot:
            - onchanges: [first]
            - message: a new kernel
            - unless: test -e /w/conf
            - check_cmd: test $(hostname) = boot2
        /w/conf: {{file.managed: [source: salt://conf.jinja, template: jinja]}}
        /w/name: {{file.managed: [source: salt://name.jinja, template: jinja]}}
        /w/d: {{file.directory: [clean: True, require: [kept]]}}
        mended: {{cmd.run: [name: 'echo mended $(hostname) >>/w/log', onfail: [broken]]}}
        blocked: {{test.nop: [require: [broken]]}}
        python again: {{module.run: [own.word: []]}}
        unwatched: {{system.reboot: [watch: [lines]]}}
        heard: {{cmd.wait: [name: 'echo heard $(hostname) >>/w/log', listen: [first]]}}
        last: {{system.reboot: [listen: [first]]}}
        heard later: {{cmd.wait: [name: 'echo later $(hostname) >>/w/log', listen: [kernel]]}}
        """, "-w", "sudoer")
    host.await_down(run)
    assert sh("ls -A /w/tmp") == ""
    run = host.serve(run)
    assert log() == ("first boot1, drain boot1, slow boot1, needs boot2, mended boot2, "
                     "heard boot2, later boot3"), run.said
    assert [name for name, result in outcomes(run).items() if not result] == ["broken", "blocked"]
    assert sorted(state["__run_num__"] for state in run.states.values()) == list(range(22))
    assert sh("cat /w/conf /w/name; ls /w/d") == "boot2 kept\nboot2\nkept"
    assert run.states["python again"]["changes"] == {"own.word": "python"}
    for name in "kernel", "listener_last":
        state = run.states[name]
        assert state["changes"] == {"reboot": True} and "warnings" not in state
        assert state["comment"].split("\n")[-1].startswith("Rebooted, and back after")
    assert not run.states["unwatched"]["changes"] and host.boots == 3
    host.await_clean()


def test_runs_that_come_in_between_are_reported_and_waited_for(host):
    run = host.start(SIMPLE, "--cron", "web")
    host.await_down(run)
    assert sh("ls /w/tmp/.*_thin").startswith("thinctl-thin-") and "run" not in sh("ls -R /w/tmp")
    write("/w/slow", "")
    host.boot()
    assert host.box.thinctl("-W", "web", "state.single", "test.nop", "quick").status == 0
    host.box.tree({"other.sls": """
        rm /w/slow; until [ -e /w/go ]; do sleep 0.05; done; echo other >>/w/log: cmd.run"""})
    holder = Background(host.box, "-W", "web", "state.apply", "other")
    wait_until(lambda: "waiting: the host is busy" in run.err.read_text() + run.out.read_text()
               or host.container.run("pgrep", "-fc", "agent serve") == "3")
    write("/w/go", "")
    run = run.finish()
    assert (run.status, holder.finish().status) == (0, 0), run.said
    assert log() == "before boot1, other, after boot2"
    assert [text.split(" of ")[0] for text in run.states["again"]["warnings"]] == [
        f"Another run came in between, after the boot: {name}"
        for name in ("state.single", "state.apply")]


def test_runs_that_end_in_each_phase_leave_nothing(host):
    def assert_lost(run, status, why):
        assert run.status == status and why in run.states["again"]["comment"], run.said
        assert outcomes(run) == {"before": True, "again": False, "session": False}

    # Before the order.
    delayed = SIMPLE.replace("system.reboot", "{system.reboot: [timeout: 9, in_seconds: False]}")
    for number, status in (signal.SIGINT, 130), (signal.SIGKILL, -9):
        run = host.start(delayed, "-w", "web")
        wait_until(lambda: sh("cat /w/log", check=False))
        run.signal(number)
        assert run.finish().status == status
        host.await_clean()
        assert log() == "before boot1" and not host.is_down()

    # While the host is down.
    run = host.start(SIMPLE, "-w", "web")
    host.await_down(run)
    run.signal(signal.SIGINT)
    assert_lost(run.finish(), 130, "The reboot was ordered, but stopped waiting")
    host.await_clean()

    # While it comes up.
    host.boot()
    run = host.start(SIMPLE, "-w", "-l", "info", "web")
    host.await_down(run)
    write("/w/slow", "")
    host.boot()
    run.await_message("the state of its system is 'initializing'")
    run.signal(signal.SIGKILL)
    assert run.finish().status == -9
    sh("rm /w/slow")
    host.await_clean()

    # Once the plan has gone on.
    endless = SIMPLE.replace("echo after", "touch /w/resumed; sleep 1000; echo")
    run = host.start(endless, "-w", "web")
    host.await_down(run)
    host.boot()
    wait_until(Path("/w/resumed").exists)
    run.signal(signal.SIGKILL)
    host.await_clean()
    assert log() == "before boot1, before boot2, before boot3"

    # It comes back as another machine.
    sh("ssh-keygen -q -t ed25519 -N '' -f /run/other_key")
    run = host.start(SIMPLE, "-w", "-i", "-l", "info", "web")
    host.await_down(run)
    host.boot("/run/other_key")
    run.await_message("Host key verification failed")
    run.signal(signal.SIGTERM)
    assert_lost(run.finish(), 143, "stopped waiting")
    assert log() == "before boot4"
    host.await_clean()


def test_the_function_and_a_host_that_stays_down(host):
    run = host.box.thinctl("-w", "--out=json", "web", "system.reboot")
    assert (run.status, run.value) == (0, ""), run.said
    wait_until(host.is_down)
    host.await_clean()
    host.boot()
    run = host.start(SIMPLE, "-w", "--reboot-timeout=3", "web").finish()
    assert run.status == 20 and list(run.by_host) == ["web"]
    assert outcomes(run) == {"before": True, "again": False, "session": False}
    assert "the host is not back within 3 s" in run.states["again"]["comment"]
    host.await_clean()
